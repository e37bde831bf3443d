"""A small numeric stand-in for a problem's table, from which cheap models suggest features."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from sklearn.base import is_classifier

from parsimon_core import Array, ParsimonError
from parsimon_plugins.columns import Encoding
from parsimon_plugins.vectors.fold_inputs import Folds
from parsimon_plugins.vectors.problem import ModelProblem, take_rows

MOST_CELLS = 2**21
FEWEST_ROWS, MOST_ROWS = 2000, 20_000  # of a table that has more cells than that
MOST_FOLDS = 10
MOST_TARGETS = 30


@dataclass
class GuideData:
    """No score is ever computed from it, so it may leave out rows, and inputs that look useless."""

    X: Array
    owner: Array  # the column of each input
    targets: Array  # one column for each target, or for each class of more than two
    folds: Folds

    @classmethod
    def of(cls, problem: ModelProblem) -> Self:
        n, width = problem.X.shape
        if problem.inputs:
            width = len(problem.inputs.owner)
        most = min(max(FEWEST_ROWS, MOST_CELLS // width), MOST_ROWS)
        shuffled = np.random.default_rng(0).permutation(n)
        rows = np.sort(shuffled[:most])
        folds = [
            (np.flatnonzero(np.isin(rows, train)), np.flatnonzero(np.isin(rows, test)))
            for train, test in problem.folds[:MOST_FOLDS]
        ]
        if min(len(side) for fold in folds for side in fold) < 2:
            group = shuffled[: len(rows)].argsort() % min(5, len(rows))
            folds = [((group != i).nonzero()[0], (group == i).nonzero()[0]) for i in set(group)]
        targets = _targets(problem.y[rows], is_classifier(problem.estimator))
        X, owner = _numbers(problem, rows)
        if len(owner) > (room := MOST_CELLS // len(rows)):
            kept = np.sort(np.argsort(-correlations(X, targets), kind="stable")[:room])
            X, owner = X[:, kept], owner[kept]
        return cls(_dense(X), owner, targets, folds)


def correlations(X: Any, targets: Array) -> Array:
    """Each input's squared correlations with the targets, summed."""
    centred, found = targets - targets.mean(axis=0), [np.empty(0)]
    centred /= np.maximum(np.linalg.norm(centred, axis=0), 1e-300)
    step = max(1, MOST_CELLS // X.shape[0])
    for first in range(0, X.shape[1], step):
        block = _dense(X[:, first : first + step])
        block -= block.mean(axis=0)
        squares = np.maximum(np.square(block).sum(axis=0), 1e-300)
        found.append(np.square(centred.T @ block).sum(axis=0) / squares)
    return np.concatenate(found)


def _dense(X: Any) -> Array:
    """A float64 copy, with each input's mean for whatever is not finite."""
    X = np.array(X.toarray() if hasattr(X, "toarray") else X, float, order="C")
    if not (known := np.isfinite(X)).all():
        X[~known] = 0
        X += ~known * X.sum(axis=0) / np.maximum(1, known.sum(axis=0))
    return X


def _targets(y: Array, classes: bool) -> Array:
    columns = y.reshape(len(y), -1)[:, :MOST_TARGETS]
    if columns.dtype.kind in "biuf" and not (classes and columns.shape[1] == 1):
        return columns.astype(float)
    _, codes, counts = np.unique(columns[:, 0], return_inverse=True, return_counts=True)
    shown = [1] if len(counts) == 2 else np.argsort(-counts, kind="stable")[:MOST_TARGETS]
    return (codes[:, None] == shown).astype(float)


def _numbers(problem: ModelProblem, rows: Array) -> tuple[Any, Array]:
    """A column that cannot be encoded, such as free text, gives no input."""
    if problem.inputs:
        return problem.inputs.values[rows], problem.inputs.owner
    X = take_rows(problem.X, rows)
    if not hasattr(X, "iloc") and X.dtype.kind in "biuf":
        return X, np.arange(X.shape[1])
    parts, owner = [np.empty((len(rows), 0))], []
    for j in range(X.shape[1]):
        column = X.iloc[:, [j]].set_axis(["x"], axis=1) if hasattr(X, "iloc") else X[:, [j]]
        with suppress(ParsimonError, TypeError):
            parts.append(Encoding.fit(column, ["x"]).transform(column))
            owner += [j] * parts[-1].shape[1]
    return np.hstack(parts), np.array(owner, int)
