"""Start a search from the user's own formulas."""

from typing import Any, cast

import numpy as np
from numpy.random import Generator

from parsimon_core import RecipeError, Search
from parsimon_plugins.formulas.formula import Formula
from parsimon_plugins.formulas.simplify import simplify
from parsimon_plugins.formulas.tokens import OPERATORS, Tokens, fold
from parsimon_plugins.trees.genome import CONSTANT, VARIABLE, Trees
from parsimon_plugins.trees.operators import Ptc2
from parsimon_plugins.trees.problem import RegressionProblem
from parsimon_plugins.trees.representation import SEEDS, TreeRepresentation

Nodes = list[tuple[int, int, int, float]]


class Formulas(Ptc2):
    """Begin with these formulas, and fill the rest of the population by PTC2."""

    name = "formulas"
    offers = frozenset({SEEDS})

    formulas: tuple[str, ...] = ()
    """As text, in the table's column names. They may use functions that the search does not."""

    def start(self, search: Search) -> None:
        super().start(search)
        if not self.formulas:
            raise RecipeError(f"The {self} needs at least one formula in its parameter `formulas`.")
        problem, trees = cast(RegressionProblem, search.problem), cast(Any, search.representation)
        parsed = (Formula.parse(text, problem.encoding).tokens for text in self.formulas)
        scaled = (
            (*_scaled(t, problem), problem.centre, "subtract", problem.spread, "divide")
            for t in parsed
        )
        self._seeds = Trees.of(_nodes(simplify(tokens), trees) for tokens in scaled)

    def initialise(self, n: int, representation: TreeRepresentation, rng: Generator) -> Trees:
        grown = super().initialise(n, representation, rng)
        first, self.state["seeded"] = "seeded" not in self.state, True
        return Trees.join([self._seeds, grown])[:n] if first else grown


def _scaled(tokens: Tokens, problem: RegressionProblem) -> Tokens:
    """The same formula in the columns that trees see."""

    def leaf(token: Any) -> Tokens:
        if isinstance(token, float) or problem.low[token] == problem.high[token]:
            return (token if isinstance(token, float) else float(problem.low[token]),)
        twins = (np.array_equal(problem.X[:, token], problem.X[:, j]) for j in problem.columns)
        j = problem.columns.index(token) if token in problem.columns else list(twins).index(True)
        return (problem.scale[j], j, "multiply", problem.shift[j], "add")

    return fold(tokens, leaf, lambda name, *parts: (*(t for part in parts for t in part), name))


def _nodes(tokens: Tokens, trees: TreeRepresentation) -> Nodes:
    def leaf(token: Any) -> Nodes:
        return [(VARIABLE, 0, token, 1.0) if isinstance(token, int) else (CONSTANT, 0, 0, token)]

    def apply(name: str, a: Nodes, b: Nodes | None = None) -> Nodes:
        if name == "power" and b == [(CONSTANT, 0, 0, 2.0)]:
            return [*a, (trees.primitives.symbol((0, 2.0, name)), 1, 0, 0.0)]
        if name == "power" and b and b[0][0] == CONSTANT and len(b) == 1 and b[0][3] in range(3, 9):
            return apply("multiply", a, apply(name, a, leaf(b[0][3] - 1)))  # so that it stays whole
        arity = OPERATORS[name].arity
        return [*a, *(b or ()), (trees.primitives.symbol((*range(arity), name)), arity, 0, 0.0)]

    return fold(tokens, leaf, apply)
