"""The tree representation."""

from typing import Annotated, Any, cast

import numpy as np
from numpy.random import Generator
from pydantic import Field

from parsimon_core import Array, Complexity, PluginError, Population, Representation, Search
from parsimon_plugins.trees.formula import Tokens
from parsimon_plugins.trees.genome import CONSTANT, VARIABLE, Trees
from parsimon_plugins.trees.primitives import Primitives
from parsimon_plugins.trees.problem import RegressionProblem

LINE_COST = 4  # the nodes that `slope*tree + intercept` adds


class TreeRepresentation(Representation):
    """Expression trees whose leaves are constants and weighted columns (Koza, 1992).

    A tree's size is its number of nodes, in which a weighted column counts as one.
    """

    name = "trees"
    needs = frozenset({"a numeric table", "function"})
    offers = frozenset({"trees"})
    uses = frozenset({"function"})

    max_depth: Annotated[int, Field(ge=1)] = 15
    """The most levels in a tree; a leaf has one."""
    max_length: Annotated[int, Field(ge=1, le=10_000)] = 100
    """The most nodes in a tree."""
    max_size: Annotated[int, Field(ge=1)] | None = None
    """The most nodes in the printed formula."""

    def start(self, search: Search) -> None:
        from parsimon_plugins.trees.kernels import shape

        self._shape = shape
        self._problem = cast(RegressionProblem, search.problem)
        variable_cost = 5 if any(self._problem.shift) else 3
        self._primitives = Primitives(search.recipe["function"], variable_cost)
        # One variable is always allowed: under the line, its weight merges with the slope.
        room = max(min(self.max_size or 2**30, 2**30) - LINE_COST, variable_cost)
        self._limits = (self.max_length, min(self.max_depth, self.max_length), room)

    @property
    def primitives(self) -> Primitives:
        return self._primitives

    @property
    def n_columns(self) -> int:
        return len(self._problem.columns)

    @property
    def limits(self) -> tuple[int, int, int]:
        """The most that a tree may have of each field of `shapes`."""
        return self._limits

    def shapes(self, trees: Trees) -> Array:
        """Each tree's `length`, `depth` and `cost` (the most nodes that it prints as)."""
        wholes = np.empty(len(trees), self._shape.SHAPE)
        self._shape.measure(*trees.arrays, self.primitives.costs, self.workspace(trees), wholes)
        return wholes

    def workspace(self, *batches: Trees) -> Array:
        """Room for a kernel to outline any of these trees."""
        longest = max(trees.length.max(initial=0) for trees in batches)
        return np.zeros(longest + 1, self._shape.SHAPE)

    def size(self, genomes: Trees) -> Array:
        return genomes.length

    def repair(self, genomes: Trees, rng: Generator) -> Trees:
        return self.checked(genomes, "An operator")

    def checked(self, trees: Any, maker: object) -> Trees:
        """The trees, if kernels can trust them."""
        if not isinstance(trees, Trees):
            raise PluginError(f"{maker} returned {type(trees).__name__} in place of Trees.")
        bad = self._shape.first_malformed(*trees.arrays, self.primitives.arities, self.n_columns)
        if bad >= 0:
            raise PluginError(f"{maker} made nodes that are not a tree: {trees[bad].tolist()}.")
        return trees

    def decode(self, genome: Array) -> Tokens:
        """A tree's tokens, in the columns and units of the table."""
        problem, stack = self._problem, list[Tokens]()
        for symbol, arity, j, value in genome.tolist():
            if symbol == CONSTANT:
                stack.append((value,))
            elif symbol == VARIABLE:
                centring = (problem.shift[j], "subtract") if problem.shift[j] else ()
                stack.append((value / problem.scale[j], problem.columns[j], *centring, "multiply"))
            else:
                arguments, definition = stack[-arity:], self.primitives.definitions[symbol]
                parts = [arguments[t] if isinstance(t, int) else (t,) for t in definition]
                stack[-arity:] = [tuple(token for part in parts for token in part)]
        return stack[0]


class Depth(Complexity):
    """The number of levels in a tree."""

    name = "depth"
    needs = frozenset({"trees"})

    def measure(self, population: Population, representation: TreeRepresentation) -> Array:
        return representation.shapes(population.genomes)["depth"]
