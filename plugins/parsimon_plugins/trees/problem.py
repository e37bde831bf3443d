"""The table that a formula is sought for, and how its columns are scaled for the trees."""

from typing import Any

import numpy as np

from parsimon_core import Array, Problem
from parsimon_plugins.columns import Encoding
from parsimon_plugins.digest import digest
from parsimon_plugins.formulas.formula import numeric_columns

#: A column further than this many deviations from zero, such as a timestamp, is centred as well.
#: Others are only divided by their deviation, which costs the printed formula no node.
FAR = 1000
MERGED_CELLS = 2_000_000  # in a larger table, copies of a row mislead nothing
SCALING_ROWS = 50_000


class RegressionProblem(Problem):
    """Finite inputs, a finite target and positive weights.

    Trees see `(X[:, columns] - shift)/scale`, where `columns` leaves out constant and duplicate
    inputs, and predict `(y - centre)/spread`.

    `rows` are the different rows and `row_weights` what each stands for, since a copy is
    no second witness; where most rows are copies, as with a few discrete values, all are kept.
    """

    offers = frozenset({"a numeric table"})
    seconds = 0.0  # that preparing it took, which count towards `max_time`

    def __init__(
        self,
        X: Array,
        y: Array,
        encoding: Encoding | None = None,
        weights: Array | None = None,
    ) -> None:
        self.X, self.y, self.weights = X, y, weights
        self.encoding = encoding or numeric_columns([f"x{j}" for j in range(X.shape[1])])
        self.rows, self.row_weights = _merged(X, y, np.ones(len(y)) if weights is None else weights)
        self.centre, spread = centre_and_spread(y[self.rows], self.row_weights)
        self.spread = spread or 1.0
        self.low, self.high = _ranges(X)
        sample = self.rows[:: 1 + len(self.rows) // SCALING_ROWS]
        kept: dict[tuple[float, float], list[int]] = {}
        for j in np.flatnonzero(self.low < self.high).tolist():
            mean, spread = centre_and_spread(X[sample, j])
            twins = kept.setdefault((mean, spread or self.high[j] - self.low[j]), [])
            if not any(np.array_equal(X[:, j], X[:, twin]) for twin in twins):
                twins.append(j)
        usable = sorted((j, *key) for key, twins in kept.items() for j in twins)
        usable = usable or [(0, float(X[0, 0]), 0.0)]
        self.columns = [j for j, _, _ in usable]
        self.shift = [mean if abs(mean) > FAR * spread else 0.0 for _, mean, spread in usable]
        self.scale = [float(spread) or 1.0 for _, _, spread in usable]

    def scaled(self, j: int, rows: Array | slice) -> Array:
        """The trees' column j."""
        return (self.X[rows, self.columns[j]].astype(float) - self.shift[j]) / self.scale[j]

    def describe(self) -> dict[str, Any]:
        shape = {"rows": len(self.y), "columns": len(self.encoding.columns)}
        facts = shape | {"digest": digest(self.X, self.y)}
        return facts if self.weights is None else facts | {"weights": digest(self.weights)}


def centre_and_spread(values: Array, weights: Array | None = None) -> tuple[float, float]:
    """The mean and the standard deviation, exact for a constant and safe at any magnitude."""
    values = values.astype(float)
    low, high = float(values.min()), float(values.max())
    if low == high:
        return low, 0.0
    unit = max(-low, high)
    values /= unit
    mean = float(np.average(values, weights=weights))
    return mean * unit, float(np.average((values - mean) ** 2, weights=weights)) ** 0.5 * unit


def _ranges(X: Array) -> tuple[Array, Array]:
    """Each column's least and greatest. Rows are folded, since numpy is slow on short ones."""
    whole = len(X) // 64 * 64 * X.flags.c_contiguous
    folded = X[:whole].reshape(-1, 64, X.shape[1])
    ends = [folded.min(axis=0), folded.max(axis=0), X[whole:]] if whole else [X]
    rows = np.concatenate(ends) if whole else X
    return rows.min(axis=0).astype(float), rows.max(axis=0).astype(float)


def _merged(X: Array, y: Array, weights: Array) -> tuple[Array, Array]:
    if X.size <= MERGED_CELLS:
        table = np.ascontiguousarray(np.column_stack([X, y]), float)
        keys = table.view(f"V{8 * table.shape[1]}").ravel()
        _, rows, places = np.unique(keys, return_index=True, return_inverse=True)
        if len(rows) >= max(8, len(y) / 4):
            return rows, np.bincount(places, weights)
    return np.arange(len(y)), weights
