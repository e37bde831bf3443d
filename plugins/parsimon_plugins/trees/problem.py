"""The table that a formula is sought for, and how its columns are scaled for the trees."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from parsimon_core import Array, Problem
from parsimon_plugins.digest import digest

#: A column further than this many deviations from zero, such as a timestamp, is centred as well.
#: Others are only divided by their deviation, which costs the printed formula no node.
FAR = 1000


class RegressionProblem(Problem):
    """Finite inputs and a finite target. Trees see `(X[:, columns] - shift)/scale`.

    `columns` leaves out constant and duplicate inputs.
    """

    offers = frozenset({"a numeric table"})

    def __init__(self, X: Array, y: Array, names: Sequence[str] | None = None) -> None:
        self.X, self.y = X, y
        self.names = tuple(f"x{j}" for j in range(X.shape[1])) if names is None else tuple(names)
        kept: dict[tuple[float, float], list[int]] = {}
        for j in range(X.shape[1]):
            twins = kept.setdefault(centre_and_spread(X[:, j]), [])
            if not any(np.array_equal(X[:, j], X[:, twin]) for twin in twins):
                twins.append(j)
        varying = [(j, *key) for key, twins in kept.items() for j in twins if key[1]]
        usable = sorted(varying) or [(0, float(X[0, 0]), 0.0)]
        self.columns = [j for j, _, _ in usable]
        self.shift = [mean if abs(mean) > FAR * spread else 0.0 for _, mean, spread in usable]
        self.scale = [spread or 1.0 for _, _, spread in usable]

    def describe(self) -> dict[str, Any]:
        rows, columns = self.X.shape
        return {"rows": rows, "columns": columns, "digest": digest(self.X, self.y)}


def centre_and_spread(values: Array) -> tuple[float, float]:
    """The mean and the standard deviation, exact for a constant and safe at any magnitude."""
    values = values.astype(float)
    low, high = float(values.min()), float(values.max())
    if low == high:
        return low, 0.0
    unit = max(-low, high)
    values /= unit
    return float(values.mean()) * unit, float(values.std()) * unit
