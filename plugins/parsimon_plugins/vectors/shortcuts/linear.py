"""Ridge, least squares, the lasso and the elastic net, from one Gram matrix per fold."""

import warnings
from typing import ClassVar

import numpy as np
from scipy.linalg.lapack import dposv
from sklearn import config_context
from sklearn.linear_model import ElasticNet, Lasso, LinearRegression, Ridge, enet_path

from parsimon_core import Array
from parsimon_plugins.vectors import metrics
from parsimon_plugins.vectors.least_squares import LinearFolds
from parsimon_plugins.vectors.representation import Candidate
from parsimon_plugins.vectors.shortcuts.base import MAX_BYTES, Answer, Shortcut, cut


class _GramShortcut(Shortcut):
    heavy = False

    def prepare(self) -> bool:
        width = len(self.inputs.owner) + 1
        if 8 * len(self.folds) * width * sum(LinearFolds.depths(self.folds, width)) > MAX_BYTES:
            return False
        weights = self.weights, self.score_weights
        self.linear = LinearFolds(self.inputs, self.y[:, None], self.folds, self.scaled, weights)
        self.fewest_rows = min(len(train) for train, _ in self.folds)
        self.train_weight, self.test_weight = (
            np.array([len(f[side]) if w is None else w[f[side]].sum() for f in self.folds])
            for side, w in enumerate(weights)
        )
        self.variances = np.array(
            [metrics.variance(self.y[test], cut(weights[1], test)) for _, test in self.folds]
        )
        return True

    def solve(self, gram: Array, candidate: Candidate) -> Array | None:
        """Each fold's coefficients, from its Gram matrix with the target last."""
        raise NotImplementedError

    def __call__(self, candidate: Candidate) -> Answer:
        chosen = self.inputs.chosen(candidate.support)
        too_large = 8 * len(self.folds) * len(chosen) ** 2 > MAX_BYTES // 4
        if not 0 < len(chosen) <= self.fewest_rows or too_large:
            return None
        with_target = np.append(chosen, self.linear.n_inputs)
        if (solution := self.solve(self.linear.gram(with_target), candidate)) is None:
            return None
        if self.metric in metrics.SQUARED:
            test = self.linear.test
            residuals = (test.take(chosen, 2) @ solution[:, :, None])[:, :, 0] - test[:, :, -1]
            errors = np.square(residuals).sum(axis=1) / self.test_weight
            scores = metrics.SQUARED[self.metric](errors, self.variances)
        else:
            scores = np.array([self._score(i, chosen, own) for i, own in enumerate(solution)])
        return scores, float(np.square(solution).sum()) / len(self.folds)

    def _score(self, fold: int, chosen: Array, coefficients: Array) -> float:
        centre, scale = self.linear.centre[fold], self.linear.scale[fold]
        X = self.inputs.block(fold, self.folds[fold][1], chosen) - centre[chosen]
        return self.score_values(fold, X @ (coefficients / scale[chosen]) + centre[-1])


def _solve_ridge(gram: Array, alpha: float) -> Array | None:
    solution = np.empty((len(gram), gram.shape[1] - 1))
    systems = gram[:, :-1, :-1] + alpha * np.eye(solution.shape[1])
    for fold, system in enumerate(systems):
        _, solution[fold], singular = dposv(system.T, gram[fold, -1, :-1], lower=1, overwrite_a=1)
        if singular:
            return None
    return solution


class RidgeShortcut(_GramShortcut):
    kinds, searched, free = (Ridge,), frozenset({"alpha"}), frozenset({"random_state"})

    def solve(self, gram: Array, candidate: Candidate) -> Array | None:
        alpha = self.positive("alpha", candidate)
        return None if alpha is None else _solve_ridge(gram, alpha)


class LeastSquaresShortcut(_GramShortcut):
    """Leaves collinear columns to scikit-learn, which then cuts off small singular values."""

    kinds, free = (LinearRegression,), frozenset({"n_jobs"})

    def solve(self, gram: Array, candidate: Candidate) -> Array | None:
        system = gram[:, :-1, :-1]
        norms = np.sqrt(np.einsum("fjj->fj", system))
        if not norms.all():
            return None
        for matrix, least in ((system, 1e-10), (system / norms[:, None] / norms[:, :, None], 1e-7)):
            values = np.linalg.eigvalsh(matrix)
            if (values[:, 0] < least * values[:, -1]).any():
                return None
        return _solve_ridge(gram, 0.0)


class ElasticNetShortcut(_GramShortcut):
    """scikit-learn's coordinate descent, in which a fold starts where the last one converged."""

    kinds: ClassVar[tuple[type, ...]] = (ElasticNet,)
    searched = frozenset({"alpha", "l1_ratio"})
    free = frozenset({"random_state", "max_iter", "tol"})
    approximate = True

    def solve(self, gram: Array, candidate: Candidate) -> Array | None:
        alpha, ratio = self.positive("alpha", candidate), self.positive("l1_ratio", candidate)
        limits = {name: self.positive(name, candidate) for name in ("max_iter", "tol")}
        if alpha is None or ratio is None or ratio > 1 or None in limits.values():
            return None
        solution, start = np.empty((len(gram), gram.shape[1] - 1)), None
        with (
            warnings.catch_warnings(action="ignore"),
            config_context(skip_parameter_validation=True),
        ):
            for fold, own in enumerate(gram):
                # Given a Gram matrix, it reads only the shape of X and the norm of y.
                _, path, _, (sweeps,) = enet_path(
                    np.zeros((1, solution.shape[1])),
                    np.sqrt(own[-1, -1:]),
                    l1_ratio=ratio,
                    alphas=np.array([alpha * self.train_weight[fold]]),
                    precompute=np.ascontiguousarray(own[:-1, :-1]),
                    Xy=own[-1, :-1].copy(),
                    coef_init=start,
                    return_n_iter=True,
                    check_input=False,
                    max_iter=self.estimator.max_iter,
                    tol=self.estimator.tol,
                )
                solution[fold] = path[:, 0]
                start = solution[fold].copy() if sweeps < self.estimator.max_iter else None
        return solution


class LassoShortcut(ElasticNetShortcut):
    kinds = (Lasso,)
