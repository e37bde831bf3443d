"""Turn a tree's tokens into the shown formula: simplified, rounded, and as safe as before."""

from collections.abc import Iterator
from functools import cache, partial

import numpy as np

from parsimon_core import Array
from parsimon_plugins.formulas.numbers import roundings, shortest
from parsimon_plugins.formulas.simplify import simplify
from parsimon_plugins.formulas.tokens import Tokens, compute, fold
from parsimon_plugins.trees.primitives import CODES
from parsimon_plugins.trees.problem import RegressionProblem

EXACT_FIT = 1e-11  # below this share of the target's variance, an error is float32's own
ROUNDING_COST = 1e-4  # the share by which shorter numbers may raise the squared error
#: A number may turn into 0 or 1 within three standard errors, if that costs this share at most.
DROPPING_COST = 1e-2
SAMPLE_ROWS = 256
MARGIN = 0.1


def boxes(problem: RegressionProblem) -> Array:
    """Two lows and highs for each input: a margin of a tenth of its range either way, and the same
    but at most half-way to zero, for an input that keeps its sign.
    """
    low, high = problem.low, problem.high
    wide = np.column_stack([low - MARGIN * (high - low), high + MARGIN * (high - low)])
    floor, ceiling = np.where(low >= 0, low / 2, -np.inf), np.where(high <= 0, high / 2, np.inf)
    return np.stack([np.clip(wide, floor[:, None], ceiling[:, None]), wide])


class Printer:
    def __init__(self, problem: RegressionProblem, rows: Array, functions: list[str]) -> None:
        """`rows` are in random order."""
        sample = rows[:SAMPLE_ROWS]
        if problem.weights is not None:
            totals = problem.weights[rows].cumsum()
            sample = rows[
                totals.searchsorted(np.arange(0.5, SAMPLE_ROWS) / SAMPLE_ROWS * totals[-1])
            ]
        self.X, self.y = problem.X[sample], problem.y[sample]
        self.noise = EXACT_FIT * problem.spread * problem.spread
        self.boxes = boxes(problem).tolist()
        # A rare category or a long tail may be missing from the sample, and its term must stay.
        self.sparse = np.ptp(self.X, axis=0) < (problem.high - problem.low) / 2
        self.ends = cache(lambda j: problem.X[[problem.X[:, j].argmin(), problem.X[:, j].argmax()]])
        self.simplify = partial(simplify, both_waves={"sin", "cos"} <= set(functions))
        self.dropping_cost = min(DROPPING_COST, 9 / len(rows))

    def tidy(self, tokens: Tokens, with_care: bool) -> Tokens:
        """Rounding each number by itself takes milliseconds, so it is done only `with_care`."""
        tokens = self.simplify(tokens)
        rare = sorted({t for t in tokens if isinstance(t, int) and self.sparse[t]})
        X = np.vstack([self.X, *map(self.ends, rare)]) if rare else self.X
        values = compute(tokens, X)
        with np.errstate(all="ignore"):
            squares = (values[: len(self.y)] - self.y) ** 2
            # The median is not swayed by outliers, and for normal errors this is their variance.
            error = min(2.2 * np.median(squares), np.mean(squares))
            safety = self.safety(tokens)
            for rounded, allowed in self._options(tokens, X, float(error), with_care):
                change = np.mean((compute(rounded, X) - values) ** 2)
                if change <= allowed and self.safety(rounded) >= safety:
                    return rounded
        return tokens

    def _options(
        self, tokens: Tokens, X: Array, error: float, with_care: bool
    ) -> Iterator[tuple[Tokens, float]]:
        """Roundings, each with the mean square by which it may move the predictions."""
        floor = self.noise if error <= self.noise and len(tokens) > 1 else 0.0
        allowed = ROUNDING_COST * error + floor / 10
        for dropping in (self.dropping_cost * error + floor, 0.0) if with_care else ():
            rounded = shortest(tokens, X, allowed, dropping)
            if len(shorter := self.simplify(rounded)) < len(rounded):
                yield shortest(shorter, X, allowed, 0.0), 4 * allowed + 3 * dropping
            elif not dropping:
                yield rounded, 2 * allowed
        yield from ((rounded, allowed) for rounded in roundings(tokens))

    def safety(self, tokens: Tokens) -> int:
        """On how many of the two `boxes` the formula is sure to be finite."""
        from parsimon_plugins.trees.kernels.intervals import bound

        def apply(name: str, *ranges: tuple[float, float]) -> tuple[float, float]:
            finite = ranges[0][1] - ranges[0][0] + ranges[-1][1] - ranges[-1][0] < np.inf
            return bound(CODES[name], *ranges[0], *ranges[-1]) if finite else (np.nan, np.nan)

        def is_finite(box: list[tuple[float, float]]) -> bool:
            low, high = fold(tokens, lambda t: box[t] if isinstance(t, int) else (t, t), apply)
            return bool(high - low < np.inf)

        return 2 if is_finite(self.boxes[1]) else int(is_finite(self.boxes[0]))
