"""The losses for formulas."""

from typing import Annotated

import numpy as np
from pydantic import Field

from parsimon_core import Array, Loss, Search


class Squared(Loss):
    """The mean squared error."""

    name = "squared"

    def errors(self, predictions: Array, target: Array) -> Array:
        return np.square(predictions - target)


class Absolute(Loss):
    """The mean absolute error, which fits the median and shrugs outliers off."""

    name = "absolute"

    def errors(self, predictions: Array, target: Array) -> Array:
        return np.abs(predictions - target)


class Huber(Loss):
    """Half the squared error up to `delta`, and linear beyond (Huber, 1964)."""

    name = "huber"

    delta: Annotated[float, Field(gt=0)] | None = None
    """In the target's units. By default a fifth of its median absolute deviation."""

    def start(self, search: Search) -> None:
        y = search.problem.y  # type: ignore[attr-defined]
        self.state["delta"] = self.threshold(y)

    def threshold(self, target: Array) -> float:
        deviations = np.abs(target - np.median(target))
        return self.delta or float(np.median(deviations) or deviations.mean() or 1) / 5

    def errors(self, predictions: Array, target: Array) -> Array:
        gap, delta = np.abs(predictions - target), self.state.get("delta") or self.threshold(target)
        return np.minimum(gap, delta) * (gap - np.minimum(gap, delta) / 2)


class Quantile(Loss):
    """The pinball loss, which fits a quantile of the target (Koenker and Bassett, 1978)."""

    name = "quantile"

    quantile: Annotated[float, Field(gt=0, lt=1)] = 0.5
    """The share of targets that should lie below the formula."""

    def errors(self, predictions: Array, target: Array) -> Array:
        return (target - predictions) * (self.quantile - (target < predictions))
