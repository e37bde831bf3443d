"""The tree representation."""

from typing import Annotated, Any, ClassVar, cast

import numpy as np
from numpy.random import Generator
from pydantic import Field

from parsimon_core import Array, PluginError, Representation, Search
from parsimon_plugins.formulas.tokens import Tokens
from parsimon_plugins.trees.genome import CONSTANT, NODE, VARIABLE, Trees
from parsimon_plugins.trees.primitives import ELEMENTARY, Primitives
from parsimon_plugins.trees.problem import RegressionProblem

LINE_COST = 4  # the nodes that `slope*tree + intercept` adds
SEEDS = "formulas to start from"


class TreeRepresentation(Representation):
    """Expression trees whose leaves are constants and weighted columns (Koza, 1992).

    A tree's size is its number of nodes, in which a weighted column counts as one.
    """

    name = "trees"
    needs = frozenset({"a numeric table", "function"})
    offers = frozenset({"trees", "genomes that vary in size"})
    uses = frozenset({"function"})
    reserved: ClassVar[tuple[Tokens, ...]] = ()  # what trees may hold besides the functions

    max_depth: Annotated[int, Field(ge=1)] = 15
    """The most levels in a tree; a leaf has one."""
    max_length: Annotated[int, Field(ge=1, le=10_000)] = 100
    """The most nodes in a tree."""
    max_size: Annotated[int, Field(ge=1)] | None = None
    """The most nodes in the printed formula."""

    def start(self, search: Search) -> None:
        from parsimon_plugins.trees.kernels import shape, surgery, variation

        self._shape, self._surgery, self._variation = shape, surgery, variation
        self._problem = cast(RegressionProblem, search.problem)
        variable_cost = 5 if any(self._problem.shift) else 3
        self._seeded = SEEDS in search.recipe.offers(search.problem)
        reserved = ELEMENTARY if self._seeded else self.reserved
        self._primitives = Primitives(search.recipe["function"], variable_cost, reserved)
        # One variable is always allowed: under the line, its weight merges with the slope.
        room = max(min(self.max_size or 2**30, 2**30) - LINE_COST, variable_cost)
        self._limits = (self.max_length, min(self.max_depth, self.max_length), room)

    @property
    def kernels(self) -> Any:
        """The module `kernels.variation`, compiled."""
        return self._variation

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
        self._shape.measure(*trees.arrays, self.primitives.costs, self._outlines(trees), wholes)
        return wholes

    def _outlines(self, trees: Trees) -> Array:
        """The shapes of subtrees, kept with the nodes, since a parent is cut many times."""
        if "outlines" not in trees.notes:
            trees.notes["outlines"] = np.zeros(len(trees.nodes) + 1, self._shape.SHAPE)
        return trees.notes["outlines"]

    def fit(self, trees: Trees, room: Any) -> Array:
        """Whether each tree's shape is within `room`: `limits`, or one such row per tree."""
        return np.all(self.shapes(trees).view(np.int32).reshape(-1, 3) <= room, axis=1)

    def pick(
        self,
        trees: Trees,
        rng: Generator,
        fitting: Array | None = None,
        *,
        inner_share: float | None = None,
        goals: Array | None = None,
    ) -> tuple[Trees, Array]:
        """A random subtree of each tree, and the room that a replacement would have.

        Only subtrees within `fitting` are drawn; where there is none, the subtree is empty. It is
        a function with the chance `inner_share`; or has `goals` as its expected length; or, with
        neither, is anything but a constant.
        """
        n, kernels = len(trees), self._surgery
        mode = kernels.NO_CONSTANT if inner_share is None else kernels.BY_KIND
        picked, room = np.empty((2, n), np.int64), np.empty((n, 3), np.int64)
        kernels.pick(
            *(*trees.arrays, self._outlines(trees), self.primitives.costs, self.limits),
            np.full((n, 3), 2**62) if fitting is None else fitting,
            *(mode if goals is None else kernels.FAIR, inner_share or 0.0),
            trees.length if goals is None else goals,
            *(rng.random((n, kernels.N_DRAWS)), picked, room),
        )
        return Trees(trees.nodes, picked[0], picked[1], trees.notes), room

    def graft(self, trees: Trees, cuts: Trees, donors: Trees, room: Array | None = None) -> Trees:
        """The trees with the donors in place of the subtrees that `pick` gave.

        A tree stays as it is if its cut or its donor is empty, or its donor is not within `room`.
        """
        if room is not None:
            donors = Trees(donors.nodes, donors.start, donors.length * self.fit(donors, room))
        nodes = np.empty(trees.length.sum() + donors.length.sum(), NODE)
        length = np.empty(len(trees), np.int64)
        self._surgery.graft(*trees.arrays, cuts.start, cuts.length, *donors.arrays, nodes, length)
        return Trees(nodes[: length.sum()], length.cumsum() - length, length)

    def smaller(
        self, genomes: Trees, share: float, search: Search, rng: Generator
    ) -> tuple[Trees, Array]:
        """Replace a subtree by its mean over the training rows."""
        fitting = np.full((len(genomes), 3), 2**62)
        fitting[:, 0] = share * genomes.length
        cuts, _ = self.pick(genomes, rng, fitting)
        found, means = cuts.length > 0, np.zeros(len(genomes), NODE)
        means["value"][found] = search.objective.means(cuts[found])  # type: ignore[attr-defined]
        found &= np.isfinite(means["value"])
        constants = Trees(means, np.arange(len(genomes)), found.astype(np.int64))
        return self.graft(genomes, cuts, constants), found

    def to_arrays(self, genomes: Trees) -> tuple[Array, ...]:
        return Trees.join([genomes]).arrays

    def from_arrays(self, stored: list[Array]) -> Trees:
        nodes, start, length = stored
        trees = Trees(nodes.astype(NODE), start.astype(np.int64), length.astype(np.int64))
        return self.checked(trees, "A checkpoint")

    def size(self, genomes: Trees) -> Array:
        return genomes.length

    def repair(self, genomes: Trees, rng: Generator) -> Trees:
        return self.checked(genomes, "An operator")

    def checked(self, genomes: Any, maker: object) -> Trees:
        """The trees, if kernels can trust them."""
        if not (isinstance(trees := genomes, Trees) and trees.start.shape == trees.length.shape):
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
