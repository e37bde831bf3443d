"""Mutating trees."""

from abc import abstractmethod
from typing import Annotated, Any

import numpy as np
from numpy.random import Generator
from pydantic import Field

from parsimon_core import Array, Mutation, Search
from parsimon_plugins.parameters import Share
from parsimon_plugins.trees.genome import Trees
from parsimon_plugins.trees.operators import Ptc2
from parsimon_plugins.trees.representation import TreeRepresentation


class PointMutation(Mutation):
    """Change one node: move a constant or a weight, or swap a function for one of equal arity."""

    name = "point"
    needs = frozenset({"trees"})

    constant_step: Annotated[float, Field(gt=0)] = 1.0
    """A constant moves uniformly by up to this; a weight moves by N(0, 1)."""
    column_share: Share = 0.5
    """How often a mutated variable also draws a new column."""

    def mutate(self, genomes: Trees, representation: TreeRepresentation, rng: Generator) -> Trees:
        n, primitives = len(genomes), representation.primitives
        mutants = Trees.join([genomes])
        columns = rng.integers(representation.n_columns, size=n)
        representation.kernels.mutate_point(
            *(*mutants.arrays, primitives.drawn_arities, primitives.costs, representation.limits),
            *(rng.random((n, 2)), self.constant_step * rng.uniform(-1, 1, n), rng.normal(size=n)),
            np.where(rng.random(n) < self.column_share, columns, -1),
        )
        return mutants


class _Growing(Mutation):
    needs = frozenset({"trees"})

    def grower(self, search: Search, **shape: int) -> Ptc2:
        """PTC2 for trees of this shape, with the leaves of the recipe's own PTC2 if it has one."""
        own = search.recipe["initialiser"][0]
        return (own if isinstance(own, Ptc2) else Ptc2()).model_copy(update=shape)


class SubtreeMutation(_Growing):
    """Replace a subtree by a new random one (Koza, 1992)."""

    name = "subtree"

    max_length: Annotated[int, Field(ge=1, le=10_000)] = 9
    """The longest length that the new subtree aims for."""

    def start(self, search: Search) -> None:
        self._grower = self.grower(search, min_length=1, max_length=self.max_length)

    def mutate(self, genomes: Trees, representation: TreeRepresentation, rng: Generator) -> Trees:
        cuts, room = representation.pick(genomes, rng, inner_share=0.5)
        donors = self._grower.initialise(len(genomes), representation, rng)
        return representation.graft(genomes, cuts, donors, room)


class Insert(_Growing):
    """Put a new function above a subtree, with a new leaf as any other argument."""

    name = "insert"

    def start(self, search: Search) -> None:
        self._grower = self.grower(search, min_length=2, max_length=2, max_depth=2)

    def mutate(self, genomes: Trees, representation: TreeRepresentation, rng: Generator) -> Trees:
        cuts, room = representation.pick(genomes, rng, inner_share=0.5)
        wrappers = self._grower.initialise(len(genomes), representation, rng)
        holes, _ = representation.pick(wrappers, rng, inner_share=0)
        return representation.graft(
            genomes, cuts, representation.graft(wrappers, holes, cuts), room
        )


class Delete(_Growing):
    """Replace a function and all below it by a new leaf."""

    name = "delete"

    def start(self, search: Search) -> None:
        self._grower = self.grower(search, min_length=1, max_length=1)

    def mutate(self, genomes: Trees, representation: TreeRepresentation, rng: Generator) -> Trees:
        cuts, room = representation.pick(genomes, rng, inner_share=1)
        leaves = self._grower.initialise(len(genomes), representation, rng)
        return representation.graft(genomes, cuts, leaves, room)


class Hoist(Mutation):
    """Replace a subtree by one of its own subtrees (Kinnear, 1994)."""

    name = "hoist"
    needs = frozenset({"trees"})

    def mutate(self, genomes: Trees, representation: TreeRepresentation, rng: Generator) -> Trees:
        cuts, room = representation.pick(genomes, rng, inner_share=1)
        room[:, 0] = cuts.length - 1
        parts, _ = representation.pick(cuts, rng, room, inner_share=0.5)
        return representation.graft(genomes, cuts, parts)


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
        fits = representation.fit(
            representation.checked(mutants, f"The {self}"), representation.limits
        )
        return Trees.join([genomes, mutants])[np.arange(len(genomes)) + len(genomes) * fits]
