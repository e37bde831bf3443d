"""RBF kernel ridge from one inverse B of K + alpha*I, which serves every fold.

With a = B y, the residuals on test rows T are r = solve(B[T, T], a[T]), and that fold's dual
coefficients are a - B[:, T] r (An, Liu and Venkatesh, 2007). Where the folds have their own scales
or fills, or leave rows out, each gets its own kernel and factorisation.
"""

import numpy as np
from scipy.linalg.lapack import dposv, dpotrf, dpotri
from sklearn.kernel_ridge import KernelRidge

from parsimon_core import Array
from parsimon_plugins.vectors.representation import Candidate
from parsimon_plugins.vectors.shortcuts.base import MAX_BYTES, Answer, Shortcut


class KernelRidgeShortcut(Shortcut):
    kinds, searched, free = (KernelRidge,), frozenset({"alpha", "gamma"}), frozenset({"kernel"})

    def prepare(self) -> bool:
        self.everyone = np.arange(len(self.y))
        self.one_kernel = not (self.scaled or self.problem.encodes) and all(
            np.array_equal(np.sort(np.append(*fold)), self.everyone) for fold in self.folds
        )
        return (
            self.estimator.kernel == "rbf"
            and 16 * len(self.y) ** 2 <= MAX_BYTES
            and (self.weights is None or bool(self.weights.all()))
        )

    def __call__(self, candidate: Candidate) -> Answer:
        chosen = self.inputs.chosen(candidate.support)
        alpha, gamma = self.positive("alpha", candidate), self.positive("gamma", candidate)
        if self.setting("gamma", candidate) is None and not self.problem.encodes:
            gamma = 1 / len(chosen)
        if alpha is None or gamma is None:
            return None
        ridge = alpha / (np.ones(len(self.y)) if self.weights is None else self.weights)
        return (self._at_once if self.one_kernel else self._fold_by_fold)(chosen, gamma, ridge)

    def _at_once(self, chosen: Array, gamma: float, ridge: Array) -> Answer:
        X = self.inputs.block(0, self.everyone, chosen)
        kernel = _kernel(X, X, gamma)
        np.fill_diagonal(kernel, 1 + ridge)
        factor, singular = dpotrf(kernel.T, lower=1, overwrite_a=1)
        if singular:
            return None
        half = dpotri(factor, lower=1, overwrite_c=1)[0].T  # B's upper triangle, zero below

        def times_inverse(values: Array) -> Array:
            return values @ half + values @ half.T - values * half.diagonal()

        duals, residuals = times_inverse(self.y), np.zeros((len(self.folds), len(X)))
        scores = np.empty(len(self.folds))
        for fold, (_, test) in enumerate(self.folds):
            rows = np.sort(test)
            block = half.take(rows, 0).take(rows, 1)
            _, residuals[fold, rows], singular = dposv(block.T, duals[rows], lower=1, overwrite_a=1)
            if singular:
                return None
            scores[fold] = self.score_values(fold, self.y[test] - residuals[fold, test])
        return scores, float(np.square(duals - times_inverse(residuals)).sum(axis=1).mean())

    def _fold_by_fold(self, chosen: Array, gamma: float, ridge: Array) -> Answer:
        scores, inner = np.empty(len(self.folds)), 0.0
        for fold, (train, _) in enumerate(self.folds):
            X, X_test = self.blocks(fold, chosen)
            kernel = _kernel(X, X, gamma)
            np.fill_diagonal(kernel, 1 + ridge[train])
            _, duals, singular = dposv(kernel.T, self.y[train], lower=1, overwrite_a=1)
            if singular:
                return None
            scores[fold] = self.score_values(fold, _kernel(X_test, X, gamma) @ duals)
            inner += duals @ duals
        return scores, inner / len(self.folds)


def _kernel(rows: Array, columns: Array, gamma: float) -> Array:
    centre = columns.mean(axis=0)  # distances stay, and their round-off shrinks
    a, b = (rows - centre) * gamma**0.5, (columns - centre) * gamma**0.5
    left = np.column_stack([2 * a, -np.square(a).sum(axis=1), np.ones(len(a))])
    kernel = left @ np.column_stack([b, np.ones(len(b)), -np.square(b).sum(axis=1)]).T
    # Entries under 1e-26 change nothing, and their products would be slow denormal numbers.
    return np.exp(kernel.clip(-60, 0, out=kernel), out=kernel)
