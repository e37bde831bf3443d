"""Logistic regression on two classes by Newton's method, each fold starting from the last."""

import numpy as np
from scipy.linalg.lapack import dposv
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

from parsimon_core import Array
from parsimon_plugins.vectors.representation import Candidate
from parsimon_plugins.vectors.shortcuts.base import MAX_BYTES, Answer, Shortcut, cut

MOST_INPUTS = 150  # past this a Hessian costs more than all of L-BFGS
MOST_STEPS = 50


class LogisticShortcut(Shortcut):
    """Leaves badly scaled columns to scikit-learn, whose default solver stops short on them."""

    kinds, searched = (LogisticRegression,), frozenset({"C"})
    free = frozenset({"random_state", "max_iter", "tol", "solver"})
    approximate = True

    def prepare(self) -> bool:
        estimator, values = self.estimator, self.inputs.values
        if 8 * values.size > MAX_BYTES // 2:
            return False
        size = np.sqrt(np.nanmean(np.square(values, dtype=float), axis=0))
        self.tame = self.scaled | ((size < 10) & (size <= 10 * np.nanstd(values, axis=0)))
        return (
            len(self.classes) == 2
            and estimator.solver in ("lbfgs", "newton-cg", "newton-cholesky")
            and (self.positive("max_iter", Candidate({}, size)) or 0) >= 100
            and (self.positive("tol", Candidate({}, size)) or 1) <= 1e-4
        )

    def __call__(self, candidate: Candidate) -> Answer:
        chosen, C = self.inputs.chosen(candidate.support), self.positive("C", candidate)
        if C is None or not 0 < len(chosen) <= MOST_INPUTS or not self.tame[chosen].all():
            return None
        scores, inner, solution = np.empty(len(self.folds)), 0.0, None
        for fold, (train, _) in enumerate(self.folds):
            X, X_test = self.blocks(fold, chosen)
            solution = newton(X, self.y[train], 1 / C, cut(self.weights, train), solution)
            if solution is None:
                return None
            odds = X_test @ solution[:-1] + solution[-1]
            chance = expit(odds)
            chances = np.column_stack([1 - chance, chance])
            scores[fold] = self.score_classes(fold, chances, decision_function=odds)
            inner += solution[:-1] @ solution[:-1]
        return scores, inner / len(self.folds)


def newton(
    X: Array, y: Array, penalty: float, weights: Array | None = None, start: Array | None = None
) -> Array | None:
    """The coefficients, and last the intercept, which has no penalty. None if it fails."""
    rows = np.ones((X.shape[1] + 1, len(X)))
    rows[:-1] = X.T
    rows *= 2.0 * y - 1  # a row is then right where its margin is positive
    weights = np.ones(len(X)) if weights is None else weights
    penalties = np.append(np.full(X.shape[1], penalty), 0)
    ridge, good_enough = np.diag(penalties), 1e-6 * weights.sum()

    def at(point: Array) -> tuple[float, Array]:
        """The objective, and each row's chance of the wrong class."""
        margins = point @ rows
        odds = np.exp(-np.abs(margins))
        losses = np.log1p(odds) - np.minimum(margins, 0)
        wrong = np.where(margins > 0, odds, 1) / (1 + odds)
        return weights @ losses + penalties @ np.square(point) / 2, wrong

    point = np.zeros(len(rows)) if start is None else start
    value, wrong = at(point)
    for _ in range(MOST_STEPS):
        pull = weights * wrong
        descent, curved = rows @ pull - penalties * point, rows * np.sqrt(pull * (1 - wrong))
        _, step, singular = dposv(curved @ curved.T + ridge, descent, lower=1)
        if singular:
            return None
        if step @ descent < good_enough:
            return point + step
        for _ in range(MOST_STEPS):
            if (found := at(point + step))[0] < value:
                break
            step /= 2
        point, (value, wrong) = point + step, found
    return None
