"""Growing and crossing trees."""

from typing import Annotated

import numpy as np
from numpy.random import Generator
from pydantic import Field

from parsimon_core import Crossover, Initialiser, RecipeError, Search
from parsimon_plugins.parameters import Share
from parsimon_plugins.trees.genome import NODE, VARIABLE, Trees
from parsimon_plugins.trees.representation import TreeRepresentation


class Ptc2(Initialiser):
    """Grow each tree to a drawn length by filling open arguments at random (Luke, 2000)."""

    name = "ptc2"
    needs = frozenset({"trees"})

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

    def initialise(self, n: int, representation: TreeRepresentation, rng: Generator) -> Trees:
        primitives = representation.primitives
        length_limit, depth_limit, cost_limit = representation.limits
        goals = rng.integers(self.min_length, self.max_length, n, endpoint=True)
        nodes, length = np.zeros(goals.sum() + n, NODE), np.empty(n, np.int64)
        representation.kernels.grow(
            *(goals, primitives.drawn_arities, primitives.costs),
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


class SubtreeCrossover(Crossover):
    """Replace a subtree of the mother by one of the father's that fits the limits (Koza, 1992)."""

    name = "subtree"
    needs = frozenset({"trees"})

    inner_share: Share = 0.9
    """How often a cut falls on a function and not on a leaf."""

    def cross(
        self, mothers: Trees, fathers: Trees, representation: TreeRepresentation, rng: Generator
    ) -> Trees:
        cuts, room = representation.pick(mothers, rng, inner_share=self.inner_share)
        donors, _ = representation.pick(fathers, rng, room, inner_share=self.inner_share)
        return representation.graft(mothers, cuts, donors)


class SizeFairCrossover(SubtreeCrossover):
    """Subtree crossover that leaves the mother's length unchanged on average (Langdon, 2000).

    For s nodes removed the donor has at most 2s + 1.
    """

    name = "size_fair"

    def cross(
        self, mothers: Trees, fathers: Trees, representation: TreeRepresentation, rng: Generator
    ) -> Trees:
        cuts, room = representation.pick(mothers, rng, inner_share=self.inner_share)
        room[:, 0] = np.minimum(room[:, 0], 2 * cuts.length + 1)
        donors, _ = representation.pick(fathers, rng, room, goals=cuts.length)
        return representation.graft(mothers, cuts, donors)
