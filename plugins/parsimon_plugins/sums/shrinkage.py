"""A linear sum with shrunken weights: hard to beat where few rows leave the terms to luck."""

import numpy as np

from parsimon_core import Array
from parsimon_plugins.trees.genome import CONSTANT, VARIABLE, Trees


def shrunken_sum(
    X: Array, y: Array, weights: Array, most: int, add: int, multiply: int
) -> tuple[Trees, float, float]:
    """Ridge regression (Hoerl and Kennard, 1970) on at most `most` columns, as a tree.

    Also returns its mean leave-one-out error and its degrees of freedom. These are of the model on
    all columns, unless the smaller one is worse, since the choice of columns flatters it.
    """
    roots, means = np.sqrt(weights), np.average(X, 0, weights)
    mean = np.average(y, 0, weights)
    X, y, kept = (X - means) * roots[:, None], (y - mean) * roots, np.arange(X.shape[1])
    slopes, error, freedom = _ridge(X, y, weights)
    while len(kept) > most:
        kept = np.sort(kept[np.argsort(-np.abs(slopes))[: max(most, int(0.7 * len(kept)))]])
        slopes, own, _ = _ridge(X[:, kept], y, weights)
        error = max(error, own)
    nodes = [(CONSTANT, 0, 0, mean - means[kept] @ slopes)]
    for column, slope in zip(kept, slopes, strict=True):
        nodes += [
            (CONSTANT, 0, 0, slope),
            (VARIABLE, 0, column, 1.0),
            (multiply, 2, 0, 0),
            (add, 2, 0, 0),
        ]
    return Trees.of([nodes]), error, freedom


def _ridge(X: Array, y: Array, weights: Array) -> tuple[Array, float, float]:
    left, singular, right = np.linalg.svd(X, full_matrices=False)
    penalties = len(X) * np.logspace(-3, 1, 13)[:, None]
    shares = singular**2 / (singular**2 + penalties)
    leverages = shares @ (left**2).T + weights / len(X)
    errors = np.mean(((y - (shares * (y @ left)) @ left.T) / (1 - leverages)) ** 2, axis=1)
    best = errors.argmin()
    slopes = (singular / (singular**2 + penalties[best]) * (y @ left)) @ right
    return slopes, float(errors[best]), float(shares[best].sum())
