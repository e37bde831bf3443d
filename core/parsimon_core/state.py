"""A search's whole state between two generations, as arrays and JSON values."""

from collections import Counter
from typing import Any

from parsimon_core.population import Population
from parsimon_core.search import Search

PLAIN = ("history", "swaps", "evaluations", "tolerance", "stop_reason", "stopped_at", "seconds")
POPULATIONS = ("population", "front", "best")


def snapshot(search: Search) -> dict[str, Any]:
    state = {name: getattr(search, name) for name in PLAIN}
    for name in POPULATIONS:
        population = getattr(search, name)
        genomes = search.representation.to_arrays(population.genomes)
        state[name] = {"genomes": genomes, "columns": population.columns, "order": population.order}
    return state | {
        "rng": search.rng.bit_generator.state,
        "failures": dict(search.failures),
        "components": [part.state for part in search.recipe],
    }


def restore(search: Search, state: dict[str, Any]) -> None:
    """Into a new search with the same problem, recipe and seed."""
    for swap in state["swaps"]:
        search.swap(**swap["changes"])
    for name in PLAIN:
        setattr(search, name, state[name])
    for name in POPULATIONS:
        genomes = search.representation.from_arrays(state[name]["genomes"])
        setattr(search, name, Population(genomes, state[name]["columns"], state[name]["order"]))
    search.rng.bit_generator.state = state["rng"]
    search.failures = Counter(state["failures"])
    for part, own in zip(search.recipe, state["components"], strict=True):
        part.state.update(own)
