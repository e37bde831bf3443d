"""Growing, crossing and mutating trees."""

from abc import abstractmethod
from typing import Annotated, Any

import numpy as np
from numpy.random import Generator
from pydantic import Field

from parsimon_core import Array, Component, Crossover, Initialiser, Mutation, RecipeError, Search
from parsimon_plugins.trees.genome import NODE, VARIABLE, Trees
from parsimon_plugins.trees.representation import TreeRepresentation

Share = Annotated[float, Field(ge=0, le=1)]


class _Compiled(Component):
    needs = frozenset({"trees"})

    def start(self, search: Search) -> None:
        from parsimon_plugins.trees.kernels import variation

        self._kernels = variation


class Ptc2(_Compiled, Initialiser):
    """Grow each tree to a drawn length by filling open arguments at random (Luke, 2000)."""

    name = "ptc2"

    min_length: Annotated[int, Field(ge=1)] = 3
    """The shortest length to aim for."""
    max_length: Annotated[int, Field(ge=1, le=10_000)] = 30
    """The longest length to aim for."""
    max_depth: Annotated[int, Field(ge=1)] = 6
    """The most levels in a first tree."""
    constant_share: Share = 0.5
    """The share of leaves that are constants."""
    constant_range: Annotated[float, Field(gt=0)] = 20.0
    """Constants start uniformly within this distance of zero; weights start N(0, 1)."""
    redraws: Annotated[int, Field(ge=0)] = 20
    """How often a first tree that is not finite on every row is drawn again."""

    def start(self, search: Search) -> None:
        if self.min_length > self.max_length:
            raise RecipeError(f"In the {self}, min_length must not be above max_length.")
        super().start(search)

    def initialise(self, n: int, representation: TreeRepresentation, rng: Generator) -> Trees:
        primitives, (length_limit, depth_limit, cost_limit) = (
            representation.primitives,
            representation.limits,
        )
        goals = rng.integers(self.min_length, self.max_length, n, endpoint=True)
        nodes, length = np.zeros(goals.sum() + n, NODE), np.empty(n, np.int64)
        self._kernels.grow(
            *(goals, primitives.arities, primitives.costs),
            (length_limit, min(depth_limit, self.max_depth), cost_limit),
            *(rng.random((n, 2 * self.max_length + 4)), nodes, length),
        )
        leaves = np.flatnonzero(nodes["arity"][: length.sum()] == 0)
        is_constant = rng.random(len(leaves)) < self.constant_share
        constants, variables = leaves[is_constant], leaves[~is_constant]
        nodes["value"][constants] = self.constant_range * rng.uniform(-1, 1, len(constants))
        nodes["symbol"][variables] = VARIABLE
        nodes["value"][variables] = rng.normal(size=len(variables))
        nodes["column"][variables] = rng.integers(representation.n_columns, size=len(variables))
        return Trees(nodes, length.cumsum() - length, length)


class SubtreeCrossover(_Compiled, Crossover):
    """Replace a subtree of the mother by one of the father's that fits the limits (Koza, 1992)."""

    name = "subtree"

    inner_share: Share = 0.9
    """How often a cut falls on a function and not on a leaf."""

    def cross(
        self, mothers: Trees, fathers: Trees, representation: TreeRepresentation, rng: Generator
    ) -> Trees:
        nodes = np.empty(mothers.length.sum() + fathers.length.sum(), NODE)
        length = np.empty(len(mothers), np.int64)
        self._kernels.cross(
            *(*mothers.arrays, *fathers.arrays),
            *(representation.primitives.costs, representation.limits, self.inner_share),
            *(rng.random((len(mothers), 4)), representation.workspace(mothers, fathers)),
            *(nodes, length),
        )
        return Trees(nodes, length.cumsum() - length, length)


class PointMutation(_Compiled, Mutation):
    """Change one node: move a constant or a weight, or swap a function for one of equal arity."""

    name = "point"

    constant_step: Annotated[float, Field(gt=0)] = 1.0
    """A constant moves uniformly by up to this; a weight moves by N(0, 1)."""
    column_share: Share = 0.5
    """How often a mutated variable also draws a new column."""

    def mutate(self, genomes: Trees, representation: TreeRepresentation, rng: Generator) -> Trees:
        n, primitives = len(genomes), representation.primitives
        mutants = Trees.join([representation.checked(genomes, "An operator")])
        columns = rng.integers(representation.n_columns, size=n)
        self._kernels.mutate_point(
            *(*mutants.arrays, primitives.arities, primitives.costs, representation.limits),
            *(rng.random((n, 2)), self.constant_step * rng.uniform(-1, 1, n), rng.normal(size=n)),
            np.where(rng.random(n) < self.column_share, columns, -1),
        )
        return mutants


class TreeMutation(Mutation):
    """A base for a mutation written in plain Python, one tree at a time.

    A mutant that breaks the representation's limits is dropped, and its parent stays.
    """

    needs = frozenset({"trees"})

    @abstractmethod
    def mutate_tree(self, nodes: Array, representation: TreeRepresentation, rng: Generator) -> Any:
        """The new tree's nodes. `nodes` is a copy, so it may be changed and returned."""

    def mutate(self, genomes: Trees, representation: TreeRepresentation, rng: Generator) -> Trees:
        mutants = Trees.of(self.mutate_tree(nodes.copy(), representation, rng) for nodes in genomes)
        shapes = representation.shapes(representation.checked(mutants, f"The {self}"))
        fits = np.all(np.array(shapes.tolist()) <= representation.limits, axis=1)
        return Trees.join([genomes, mutants])[np.arange(len(genomes)) + len(genomes) * fits]
