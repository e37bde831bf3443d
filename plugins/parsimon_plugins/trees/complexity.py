"""Measures of a tree's complexity, beside the `size` that any representation has."""

from collections.abc import Callable
from typing import Any

import numpy as np

from parsimon_core import Array, Complexity, Population, Search
from parsimon_plugins.trees.genome import VARIABLE, Trees
from parsimon_plugins.trees.representation import TreeRepresentation


class Depth(Complexity):
    """The number of levels in a tree."""

    name = "depth"
    needs = frozenset({"trees"})

    def measure(self, population: Population, representation: TreeRepresentation) -> Array:
        return representation.shapes(population.genomes)["depth"]


class Variables(Complexity):
    """The number of distinct columns that a tree uses."""

    name = "variables"
    needs = frozenset({"trees"})

    def measure(self, population: Population, representation: TreeRepresentation) -> Array:
        trees, width = Trees.join([population.genomes]), representation.n_columns
        places = np.repeat(np.arange(len(trees)), trees.length) * width + trees.nodes["column"]
        used = np.unique(places[trees.nodes["symbol"] == VARIABLE])
        return np.bincount(used // width, minlength=len(trees))


class _Walked(Complexity):
    needs = frozenset({"trees"})

    def start(self, search: Search) -> None:
        from parsimon_plugins.trees.kernels import measures

        self._kernels = measures

    def walk(self, kernel: Callable[..., None], trees: Trees, *tables: Any) -> Array:
        totals = np.empty(len(trees))
        kernel(*trees.arrays, *tables, np.empty(trees.length.max(initial=0)), totals)
        return totals


class VisitationLength(_Walked):
    """The sum of the sizes of all subtrees (Keijzer and Foster, 2007)."""

    name = "visitation_length"

    def measure(self, population: Population, representation: TreeRepresentation) -> Array:
        return self.walk(self._kernels.visitation, population.genomes)


class Kommenda(_Walked):
    """A recursive measure that grows fast with nested nonlinearity (Kommenda et al., 2015).

    A constant is 1 and a variable 2. A sum adds its arguments; a product or quotient multiplies
    them, each plus one; a square squares and a root cubes. Any other gives 2 to their sum.
    """

    name = "kommenda"

    def measure(self, population: Population, representation: TreeRepresentation) -> Array:
        tables = representation.primitives.steps, representation.primitives.first_step
        return self.walk(self._kernels.kommenda, population.genomes, *tables)
