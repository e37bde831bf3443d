"""The steps that schemes share: choose parents, cross them, mutate the children."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.random import Generator

from parsimon_core import Array, Genomes, Population, Search


def choose_parents(
    population: Population, n: int, search: Search, rng: Generator
) -> tuple[Array, Array]:
    """The indices of n mothers and n fathers. Of two selections, the first draws the mothers."""
    selections = search.recipe["selection"]
    share = 2 * n // len(selections)

    def draw() -> Array:  # shuffled, since a selection may return its draws in order
        return np.concatenate(
            [rng.permutation(selection.select(population, share, rng)) for selection in selections]
        )

    drawing: Callable[[], Array] = draw
    for control in search.recipe["bloat_control"]:
        drawing = partial(control.mate, population, drawing, search, rng)
    parents = drawing()
    return parents[:n], parents[n:]


def cross(mothers: Genomes, fathers: Genomes, chosen: Array, search: Search, rng: Generator) -> Any:
    """A child for each pair where `chosen` is true, and the mother elsewhere."""

    def apply(operator: Any, some: Array) -> Genomes:
        return operator.cross(mothers[some], fathers[some], search.representation, rng)

    return _vary(mothers, chosen, search.recipe["crossover"], apply, rng)


def mutate(genomes: Genomes, chosen: Array, search: Search, rng: Generator) -> Any:
    """A mutant of each genome where `chosen` is true, and the genome itself elsewhere."""

    def apply(operator: Any, some: Array) -> Genomes:
        parents = search.representation.checked(genomes[some], "A crossover")
        return operator.mutate(parents, search.representation, rng)

    return _vary(genomes, chosen, search.recipe["mutation"], apply, rng)


def _vary(
    genomes: Genomes,
    chosen: Array,
    operators: Sequence[Any],
    apply: Callable[[Any, Array], Genomes],
    rng: Generator,
) -> Genomes:
    """Deal the chosen genomes among the operators by weight, and put the results in place."""
    places = chosen.nonzero()[0]
    if not (operators and len(places)):
        return genomes
    groups = [places]
    if len(operators) > 1:
        weights = np.array([operator.weight for operator in operators])
        dealt = rng.choice(len(operators), len(places), p=weights / weights.sum())
        groups = [places[dealt == i] for i in range(len(operators))]
    parts, origins = [], []
    for operator, group in zip(operators, groups, strict=True):
        if len(group):
            parts.append(apply(operator, group))
            origins.append(group)
    if len(places) < len(genomes):
        origins.append((~chosen).nonzero()[0])
        parts.append(genomes[origins[-1]])
    if len(parts) == 1:
        return parts[0]
    source = np.empty(len(genomes), int)
    source[np.concatenate(origins)] = np.arange(len(genomes))
    return np.concatenate(parts)[source]
