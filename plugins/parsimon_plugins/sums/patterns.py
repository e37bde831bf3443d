"""Variation by patterns such as `S*f(a*D + b)`, whose numbers suit the trees that go in.

A random constant in the wrong range makes a term flat or undefined, and no fit recovers from that.
"""

from collections.abc import Mapping
from typing import cast

import numpy as np
from numpy.random import Generator

from parsimon_core import Crossover, Mutation, Search
from parsimon_plugins.parameters import Share
from parsimon_plugins.sums.representation import Sums
from parsimon_plugins.trees.genome import CONSTANT, FIRST_FUNCTION, NODE, VARIABLE, Trees

#: Patterns are in postfix order. S is the subtree that changes and D a donor; f is any function of
#: one argument, and g any of two that is not arithmetic. For S, `a*S + b` has a spread near 1 round
#: zero, `S + k` crosses zero, `S + h` keeps off it, and `r*S` is near 1 in size; the same numbers
#: for D are in capitals. `I/D` is near 1, `E*D` is small beside 1, and `d*D` beside S.
#: Each pattern has its weight.
WRAPPERS = {
    "S f": 1, "r S * f": 2, "a S * b + f": 3, "S h + f": 1.5, "1 e S * + f": 0.5,
    "1 S div": 0.5, "1 S h + div": 1, "S k add": 1, "S k + square": 0.7,
    "-1 a S * b + square * exp": 0.7, "-1 r S * square * exp": 0.2, "r S * 1 g": 1,
}  # fmt: skip
JOINERS = {
    "S D mul": 5, "S D div": 4, "S d D * add": 3, "S d D * sub": 0.2, "S D g": 2,
    "S D K + mul": 2, "S k + D mul": 1, "S k + D K + mul": 1.5, "S D H + div": 1,
    "S 1 E D * + mul": 1, "S 1 E D * + div": 2, "S D square mul": 0.7, "S D square div": 0.7,
    "S d D square * add": 0.3, "S A D * B + f mul": 2.5, "S R D * f mul": 2.5, "S R D * f div": 0.7,
    "S 1 E D * + f mul": 1, "S 1 E D * + f div": 1.5, "S 1 R D * f + mul": 0.5,
    "a S * b + A D * B + add f": 1, "S 1 E D * + sqrt div": 0.7, "S I D div f mul": 1,
}  # fmt: skip
DONORS = {"D": 12, "S D mul": 2, "S D div": 3, "S D div square": 1, "S D sub": 1}


class Patterns:
    """Those of a table that a search's functions allow, compiled. `+` and `*` are always there."""

    def __init__(self, table: Mapping[str, float], sums: Sums) -> None:
        from parsimon_plugins.sums.kernels import templates

        self._sums, self._substitute, primitives = sums, templates.substitute, sums.primitives
        drawn = list(enumerate(primitives.drawn_arities.tolist()))[FIRST_FUNCTION:]
        nodes = {primitives.names[symbol]: (symbol, arity, 0, 0.0) for symbol, arity in drawn}
        free = {"f": [name for name, node in nodes.items() if node[1] == 1]}
        free["g"] = sorted(nodes.keys() - {*free["f"], "add", "sub", "mul", "div"})
        fixed = {"S": (templates.FIRST, 0, 0, 0.0), "D": (templates.SECOND, 0, 0, 0.0)}
        fixed |= {"+": (sums.rules["add"], 2, 0, 0.0), "*": (sums.rules["multiply"], 2, 0, 0.0)}
        fixed |= {name: (CONSTANT, 0, i, 0.0) for i, name in enumerate(templates.NUMBERS)}
        trees, weights = [[fixed["D"]]], [1e-9]
        for pattern, weight in table.items():
            words = pattern.split()
            options = next((free[word] for word in words if word in free), [""])
            for option in options:
                tree = [fixed.get(w) or nodes.get(option if w in free else w) for w in words]
                if None not in tree:
                    trees.append(tree)  # type: ignore[arg-type]
                    weights.append(weight / len(options))
        self._templates, self._limits = Trees.of(trees), np.cumsum(weights) / sum(weights)
        self._has_numbers = (self._templates.nodes["symbol"] == CONSTANT).any()

    def fill(self, subjects: Trees, donors: Trees, rng: Generator) -> Trees:
        """A random pattern for each pair."""
        n = len(donors)
        templates = self._templates[self._limits[:-1].searchsorted(rng.random(n))]
        facts = np.empty((0, n))
        if self._has_numbers:
            moments = (*self._sums.moments(subjects), *self._sums.moments(donors))
            facts = np.concatenate([moments, rng.normal(size=(6, n))])
        filled = Trees.room(templates.length + subjects.length + donors.length)
        self._substitute(*templates.arrays, *subjects.arrays, *donors.arrays, facts, *filled.arrays)
        return filled


class _Patterned:
    def variables(self, n: int, sums: Sums, rng: Generator) -> Trees:
        nodes = np.zeros(n, NODE)
        nodes["symbol"], nodes["value"] = VARIABLE, 1
        nodes["column"] = rng.integers(sums.n_columns, size=n)
        return Trees(nodes, np.arange(n), np.ones(n, np.int64))

    def parts(self, trees: Trees, whole_share: float, sums: Sums, rng: Generator) -> Trees:
        """Each tree itself, or a random subtree that is no constant."""
        parts, _ = sums.pick(trees, rng)
        whole = (rng.random(len(trees)) < whole_share) | (parts.length == 0)
        parts.start[whole], parts.length[whole] = trees.start[whole], trees.length[whole]
        return parts


class Rewrite(_Patterned, Mutation):
    """Put a subtree into a pattern, with a column or a product of two as any other argument."""

    name = "rewrite"
    needs = frozenset({"sums of terms"})

    whole_share: Share = 0.4
    """How often the subtree is the whole tree."""
    fresh_share: Share = 0.25
    """How often a new tree is made of columns alone."""

    def start(self, search: Search) -> None:
        sums = cast(Sums, search.representation)
        self._patterns = Patterns(WRAPPERS | JOINERS | {"D": 5}, sums)
        self._donors = Patterns(DONORS, sums)

    def mutate(self, genomes: Trees, representation: Sums, rng: Generator) -> Trees:
        n, sums = len(genomes), representation
        fresh = rng.random(n) < self.fresh_share
        genomes = Trees.join([genomes, self.variables(n, sums, rng)])[np.arange(n) + n * fresh]
        donors = self._donors.fill(self.variables(n, sums, rng), self.variables(n, sums, rng), rng)
        cuts = self.parts(genomes, self.whole_share, sums, rng)
        return sums.graft(genomes, cuts, self._patterns.fill(cuts, donors, rng))


class Combine(_Patterned, Crossover):
    """Put a subtree of the mother and one of the father into a pattern, or take the father's."""

    name = "combine"
    needs = frozenset({"sums of terms"})

    whole_share: Share = 0.5
    """How often a subtree is the whole tree."""

    def start(self, search: Search) -> None:
        self._patterns = Patterns(JOINERS | {"D": 12}, cast(Sums, search.representation))

    def cross(self, mothers: Trees, fathers: Trees, representation: Sums, rng: Generator) -> Trees:
        cuts, donors = (
            self.parts(p, self.whole_share, representation, rng) for p in (mothers, fathers)
        )
        return representation.graft(mothers, cuts, self._patterns.fill(cuts, donors, rng))
