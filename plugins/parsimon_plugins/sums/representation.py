"""Trees that are read as sums of terms."""

import math
from threading import local
from typing import Annotated, Any, NamedTuple

import numpy as np
from pydantic import Field

from parsimon_core import Array, Search
from parsimon_plugins.formulas.tokens import Tokens
from parsimon_plugins.trees.genome import Trees
from parsimon_plugins.trees.printing import EXACT_FIT, boxes
from parsimon_plugins.trees.representation import TreeRepresentation

PROBE_ROWS = 64


class Survey(NamedTuple):
    """Term j < `counts[k]` of sum k starts at `starts[k, j]` and has `lengths[k, j]` nodes."""

    starts: Array
    lengths: Array
    counts: Array
    sizes: Array
    prices: Array


class Sums(TreeRepresentation):
    """Trees whose outermost sum is taken apart into terms, each with a weight of its own.

    The size is that of the printed formula, or slightly more. A term is left out if it breaks a
    limit, or if interval arithmetic cannot show it to be finite on and around the training range.
    A sum's price is the length of its description, in nats.
    """

    name = "sums"
    offers = TreeRepresentation.offers | {"sums of terms"}
    reserved = ((0, 1, "add"), (0, 1, "multiply"))

    max_depth: Annotated[int, Field(ge=1)] = 10
    """The most levels in a term; a leaf has one."""
    max_length: Annotated[int, Field(ge=1, le=200)] = 32
    """The most nodes in a term's tree."""
    max_size: Annotated[int, Field(ge=1, le=1000)] = 100
    """The most nodes in the printed formula."""
    max_nesting: Annotated[int, Field(ge=0)] = 2
    """How many functions, arithmetic and squares aside, may lie inside each other."""
    node_price: Annotated[float, Field(gt=0)] = 0.4
    """The price of each printed node."""
    variable_price: Annotated[float, Field(ge=0)] = 0.7
    """What each variable adds, times the logarithm of the number of columns."""
    function_price: Annotated[float, Field(ge=0)] = 2.0
    """What each function that is not arithmetic adds."""
    bend_price: Annotated[float, Field(ge=0)] = 4.0
    """What a term adds if it is more than a plain column, since it had many more rivals."""
    risk_price: Annotated[float, Field(ge=0)] = 0.03
    """The share of the error that a term must save if, as log(x) may, it needs a column that comes
    near zero to keep its sign."""
    hazard_price: Annotated[float, Field(ge=0)] = 0.05
    """What a term pays for each factor e by which its bounds exceed the target's span, times the
    root of the number of rows."""
    max_evidence: Annotated[int, Field(ge=1)] = 4096
    """Prices are weighed against at most this many rows, so that large tables get no clutter."""

    def start(self, search: Search) -> None:
        from parsimon_plugins.sums.kernels import layout, terms
        from parsimon_plugins.trees.evaluator import Evaluator

        super().start(search)
        problem, self._layout, self._terms = self._problem, layout, terms
        self._limits = (self.max_length, self.max_depth, 2**30)
        rows = problem.rows[np.linspace(0, len(problem.rows) - 1, PROBE_ROWS).astype(int)]
        self._probe = Evaluator(
            lambda j: problem.scaled(j, rows), self.n_columns, np.zeros(PROBE_ROWS), self.primitives
        )
        shift, scale = np.array([problem.shift, problem.scale])[:, :, None]
        ranges = [*(boxes(problem)[:, problem.columns] - shift) / scale, shift.repeat(2, axis=1)]
        symbols = [self._symbol(*entry) for entry in enumerate(self.primitives.definitions)]
        self._grammar = layout.Grammar(
            *(self.primitives.steps, self.primitives.first_step, np.array(symbols, layout.SYMBOL)),
            *(np.array(ranges), self._rules()),
        )
        self._threads = local()

    @property
    def grammar(self) -> Any:
        return self._grammar

    @property
    def rules(self) -> Any:
        return self._grammar.rules[0]

    def work(self, blocks: int = 1, width: int = 64) -> Any:
        """This thread's scratch space, with room for so many blocks of rows."""
        spaces = vars(self._threads)
        if (key := f"{blocks} {width}") not in spaces:
            steps, size = int(np.diff(self.primitives.first_step).max()), int(self.rules["size"])
            shape = (self.max_length, steps, size // 4 + 16, size // 2 + self.max_length)
            spaces[key] = self._layout.workspace(*shape, blocks, width)
        return spaces[key]

    def survey(self, trees: Trees) -> Survey:
        work, n = self.work(), len(trees)
        places = np.zeros((2, n, len(work.terms)), np.int64)
        totals = np.empty(n, np.int64), np.empty(n, np.int64), np.empty(n)
        self._terms.survey(*trees.arrays, self.grammar, work, places, *totals)
        return Survey(places[0], places[1], *totals)

    def size(self, genomes: Trees) -> Array:
        return self.survey(genomes).sizes

    def moments(self, trees: Trees) -> tuple[Array, Array]:
        """Each tree's mean and standard deviation on a few rows."""
        return self._probe.moments(trees)

    def _rules(self) -> Array:
        weights = self._problem.row_weights / self._problem.row_weights.max()
        rows = min(weights.sum() ** 2 / np.square(weights).sum(), self.max_evidence)
        span = np.ptp(self._problem.y) / self._problem.spread or 1.0
        # Rounding may yet drop an intercept and a weight, which matters to the smallest formulas.
        size = max(self.max_size, min(self.max_size + 4, 9))
        rules = (
            *map(self.primitives.symbol, self.reserved),
            *(self.max_length, self.max_depth, self.max_nesting, size, self.node_price),
            *(self.variable_price * math.log(self.n_columns), self.function_price, self.bend_price),
            *(
                self.risk_price * rows / 2,
                self.hazard_price * math.sqrt(rows),
                span,
                rows,
                EXACT_FIT,
            ),
        )
        return np.array([rules], self._layout.RULES)

    def _symbol(self, symbol: int, tokens: Tokens) -> tuple[int, ...]:
        role, drawn = self._layout, symbol < len(self.primitives.drawn_arities)
        roles = {
            "()": role.LEAF,
            "(0, 1, 'add')": role.SUM,
            "(0, 1, 'subtract')": role.DIFFERENCE,
            "(0, 1, 'multiply')": role.PRODUCT if drawn or self._seeded else role.SCALING,
            "(0, 1, 'divide')": role.QUOTIENT,
            "(0, 'log')": role.LOGARITHM,
        }
        roles |= dict.fromkeys(
            ["(0, 2.0, 'power')", "(0, 'sqrt')", "(0, 'absolute')"], role.HOMOGENEOUS
        )
        kind, arguments = (
            roles.get(repr(tokens), role.OTHER),
            [t for t in tokens if isinstance(t, int)],
        )
        nests = kind >= role.HOMOGENEOUS and tokens[1:] != (2.0, "power")
        return kind, len(tokens) - len(arguments), arguments.count(0), arguments.count(1), nests
