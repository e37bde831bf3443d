"""Logistic regression by Newton's method, each fold starting from the last."""

from collections.abc import Callable
from numbers import Real
from typing import Any

import numpy as np
from scipy.linalg.lapack import dposv
from scipy.special import expit, softmax
from sklearn.linear_model import LogisticRegression

from parsimon_core import Array
from parsimon_plugins.vectors.representation import Candidate
from parsimon_plugins.vectors.shortcuts.base import MAX_BYTES, Answer, Shortcut, cut

MOST_INPUTS = 150  # past this a Hessian costs more than all of L-BFGS
MOST_STEPS = 50


class LogisticShortcut(Shortcut):
    """Leaves badly scaled columns to scikit-learn, whose default solver stops short on them."""

    kinds, searched = (LogisticRegression,), frozenset({"C", "alpha"})
    free = frozenset({"random_state", "max_iter", "tol", "solver"})
    approximate = True

    def prepare(self) -> bool:
        estimator, values = self.estimator, self.inputs.values
        if 8 * values.size > MAX_BYTES // 2:
            return False
        size = np.sqrt(np.nanmean(np.square(values, dtype=float), axis=0))
        self.tame = self.scaled | ((size < 10) & (size <= 10 * np.nanstd(values, axis=0)))
        return (
            len(self.classes) >= 2
            and estimator.solver in ("auto", "lbfgs", "newton-cg", "newton-cholesky")
            and (self.positive("max_iter", Candidate({}, size)) or 0) >= 100
            and (self.positive("tol", Candidate({}, size)) or 1) <= 1e-4
        )

    def __call__(self, candidate: Candidate) -> Answer:
        chosen = self.inputs.chosen(candidate.support)
        penalty = penalty_of(self.estimator, self.prefix, candidate)
        two = len(self.classes) == 2
        most = MOST_INPUTS // (1 if two else len(self.classes))  # each class has its own weights
        if penalty is None or not 0 < len(chosen) <= most or not self.tame[chosen].all():
            return None
        scores, inner, solution = np.empty(len(self.folds)), 0.0, None
        fit = newton if two else multinomial
        for fold, (train, _) in enumerate(self.folds):
            X, X_test = self.blocks(fold, chosen)
            solution = fit(X, self.y[train], penalty, cut(self.weights, train), solution)
            if solution is None:
                return None
            odds = X_test @ solution[:-1] + solution[-1]
            chances = expit(np.column_stack([-odds, odds])) if two else softmax(odds, axis=1)
            scores[fold] = self.score_classes(fold, chances, decision_function=odds)
            inner += np.square(solution[:-1]).sum()
        return scores, inner / len(self.folds)


def penalty_of(estimator: Any, prefix: str, candidate: Candidate) -> float | None:
    """The weight of the L2 penalty, from `alpha` or its inverse `C`. None if it is not sound."""
    C, alpha = (
        candidate.parameters.get(prefix + name, getattr(estimator, name, None))
        for name in ("C", "alpha")
    )
    if isinstance(C, Real):
        alpha = 1 / float(C) if C and alpha in (None, 1) else None
    return float(alpha) if isinstance(alpha, Real) and 0 < float(alpha) < np.inf else None


def newton(
    X: Array, y: Array, penalty: float, weights: Array | None = None, start: Array | None = None
) -> Array | None:
    """The coefficients, and last the intercept, which has no penalty. None if it fails."""
    rows, weights, penalties = _terms(X, weights, penalty)
    rows *= 2.0 * y - 1  # a row is then right where its margin is positive
    ridge = np.diag(penalties)

    def at(point: Array) -> tuple[float, Array]:
        """The objective, and each row's chance of the wrong class."""
        margins = point @ rows
        odds = np.exp(-np.abs(margins))
        losses = np.log1p(odds) - np.minimum(margins, 0)
        wrong = np.where(margins > 0, odds, 1) / (1 + odds)
        return weights @ losses + penalties @ np.square(point) / 2, wrong

    def slopes(point: Array, wrong: Array) -> tuple[Array, Array]:
        pull = weights * wrong
        curved = rows * np.sqrt(pull * (1 - wrong))
        return rows @ pull - penalties * point, curved @ curved.T + ridge

    return _descend(at, slopes, np.zeros(len(rows)) if start is None else start, weights.sum())


def multinomial(
    X: Array, y: Array, penalty: float, weights: Array | None, start: Array | None
) -> Array | None:
    """As `newton`, with a column for each class."""
    rows, weights, penalties = _terms(X, weights, penalty)
    truth = np.arange(y.max() + 1)[:, None] == y
    shape, own = (len(truth), len(rows)), np.arange(len(truth))
    ridge, weighted = np.diag(penalties), rows * np.sqrt(weights)

    def at(point: Array) -> tuple[float, Array]:
        """The objective, and each class's chance in each row."""
        odds = point.reshape(shape) @ rows
        odds -= odds.max(axis=0)
        chances = np.exp(odds)
        totals = chances.sum(axis=0)
        losses = np.log(totals) - (odds * truth).sum(axis=0)
        cost = (np.square(point).reshape(shape) @ penalties).sum() / 2
        return weights @ losses + cost, chances / totals

    def slopes(point: Array, chances: Array) -> tuple[Array, Array]:
        descent = ((truth - chances) * weights) @ rows.T - penalties * point.reshape(shape)
        curved = (chances[:, None] * weighted).reshape(len(point), -1)
        hessian = -(curved @ curved.T)
        blocks = hessian.reshape(*shape, *shape)
        blocks[own, :, own] += (curved @ weighted.T).reshape(*shape, -1) + ridge
        blocks[:, -1, :, -1] += weights.mean()  # the intercepts' sum is free, so hold it at 0
        return descent.ravel(), hessian

    first = np.zeros(shape) if start is None else start.T
    found = _descend(at, slopes, first.ravel(), weights.sum())
    return None if found is None else found.reshape(shape).T


def _terms(X: Array, weights: Array | None, penalty: float) -> tuple[Array, Array, Array]:
    """A row for each input and for the intercept, the samples' weights, and each row's penalty."""
    rows = np.ones((X.shape[1] + 1, len(X)))
    rows[:-1] = X.T
    weights = np.ones(len(X)) if weights is None else weights
    return rows, weights, np.append(np.full(X.shape[1], penalty), 0)


def _descend(
    at: Callable[[Array], tuple[float, Array]],
    slopes: Callable[[Array, Array], tuple[Array, Array]],
    point: Array,
    total_weight: float,
) -> Array | None:
    """Newton steps, halved until they gain. `slopes` gives minus the gradient, and the Hessian."""
    value, chances = at(point)
    for _ in range(MOST_STEPS):
        descent, hessian = slopes(point, chances)
        _, step, singular = dposv(hessian, descent, lower=1)
        if singular:
            return None
        if step @ descent < 1e-6 * total_weight:
            return point + step
        for _ in range(MOST_STEPS):
            if (found := at(point + step))[0] < value:
                break
            step /= 2
        point, (value, chances) = point + step, found
    return None
