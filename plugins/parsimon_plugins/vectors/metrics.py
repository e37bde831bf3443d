"""What is known about the common scorers: a quick way to compute them, and their usual noise."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from parsimon_core import Array

MSE, RMSE, MAE = "neg_mean_squared_error", "neg_root_mean_squared_error", "neg_mean_absolute_error"

#: Scores from the mean squared error and the variance of the target.
SQUARED: dict[str, Callable[[Any, Any], Any]] = {
    "r2": lambda error, variance: 1 - error / variance,
    MSE: lambda error, _: -error,
    RMSE: lambda error, _: -np.sqrt(error),
}
FROM_PREDICTIONS = frozenset({*SQUARED, MAE, "accuracy"})


def mean(values: Array, weights: Array | None) -> float:
    return float(
        values.sum() / len(values) if weights is None else values @ weights / weights.sum()
    )


def variance(y: Array, weights: Array | None) -> float:
    return mean(np.square(y - mean(y, weights)), weights)


def score_predictions(metric: str, y: Array, predicted: Array, weights: Array | None) -> float:
    """For a metric in `FROM_PREDICTIONS`, without scikit-learn's checks of the arguments."""
    if metric == "accuracy":
        return mean(y == predicted, weights)
    if metric == MAE:
        return -mean(np.abs(y - predicted), weights)
    return SQUARED[metric](mean(np.square(y - predicted), weights), variance(y, weights))


def error_of(metric: str, loss: float) -> float:
    """How far a loss is from a perfect one: a scorer's best is 0 or 1, as its name tells."""
    return max(0.0, loss if metric.startswith("neg_") else 1 + loss)


def power_of(metric: str | None) -> int:
    """2 if the error is in the square of the target's units."""
    return 2 if metric in ("r2", MSE, "explained_variance") else 1


def usual_spread(metric: str | None, loss: float, rows: int) -> float | None:
    """The standard error that independent rows with no outliers would give this loss."""
    if metric == "neg_log_loss":
        return 1 / math.sqrt(2 * rows)
    if metric in ("accuracy", "balanced_accuracy"):
        wrong = min(max(1 + loss, 1 / rows), 0.5)
        return math.sqrt(wrong * (1 - wrong) / rows)
    if metric and metric in (*SQUARED, MAE):
        return power_of(metric) * error_of(metric, loss) / math.sqrt(2 * rows)
    return None
