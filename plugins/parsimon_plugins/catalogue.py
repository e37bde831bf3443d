"""The entry point of the built-ins, which arrive as any other package's components do."""

from pathlib import Path

from parsimon_core import Component, hookimpl
from parsimon_plugins import ending, generic, schemes, selection
from parsimon_plugins.bloat import limits, mating, pruning, ranking
from parsimon_plugins.sums import objective as least_squares
from parsimon_plugins.sums import patterns, scheme
from parsimon_plugins.sums import representation as sums
from parsimon_plugins.trees import complexity, functions, losses, mutations, objective, seeding
from parsimon_plugins.trees import operators as tree_operators
from parsimon_plugins.trees import representation as trees
from parsimon_plugins.vectors import catalogue as vectors

MODULES = (
    *(ending, generic, schemes, selection, limits, mating, pruning, ranking),
    *(complexity, functions, losses, mutations, objective, seeding, tree_operators, trees),
    *(sums, least_squares, patterns, scheme),
    *vectors.MODULES,
)


@hookimpl
def parsimon_components() -> list[type[Component]]:
    """Every public, complete component that those modules define."""
    return [
        item
        for module in MODULES
        for name, item in vars(module).items()
        if isinstance(item, type)
        and issubclass(item, Component)
        and item.__module__ == module.__name__
        and not (name.startswith("_") or item.__abstractmethods__)
    ]


@hookimpl
def parsimon_recipes() -> list[Path]:
    return sorted(Path(__file__).with_name("recipes").glob("*.toml"))
