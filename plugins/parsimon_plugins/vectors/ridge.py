"""Ridge's cross-validation from one Gram matrix per fold, which every candidate shares."""

from collections.abc import Callable
from typing import Any, Self

import numpy as np
from scipy.linalg.lapack import dposv
from sklearn.linear_model import Ridge
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler

from parsimon_core import Array
from parsimon_plugins.vectors.problem import ModelProblem, final_step
from parsimon_plugins.vectors.representation import Candidate

MAX_BYTES = 2**28
ROWS_AT_ONCE = 2**16

#: A score from a fold's residuals and the variance of its targets.
SCORES: dict[str | None, Callable[[Array, float], float]] = {
    "r2": lambda residuals, variance: 1 - residuals @ residuals / len(residuals) / variance,
    "neg_mean_squared_error": lambda residuals, _: -(residuals @ residuals) / len(residuals),
    "neg_root_mean_squared_error": lambda residuals, _: -(np.mean(residuals**2) ** 0.5),
    "neg_mean_absolute_error": lambda residuals, _: -np.abs(residuals).mean(),
}


class _Fold:
    """Everything is centred, and scaled, on the training rows before any product is taken."""

    def __init__(self, X: Array, y: Array, train: Array, test: Array, scaled: bool) -> None:
        mean, parts = y[train].mean(), np.array_split(train, 1 + len(train) // ROWS_AT_ONCE)
        scaler = StandardScaler(with_std=scaled, copy=False).set_output(transform="default")
        for rows in parts:
            scaler.partial_fit(X[rows])
        self.gram, self.moments = np.zeros((X.shape[1], X.shape[1])), np.zeros(X.shape[1])
        for rows in parts:
            inputs = scaler.transform(X[rows])
            self.gram += inputs.T @ inputs
            self.moments += inputs.T @ (y[rows] - mean)
        self.inputs, self.targets = scaler.transform(X[test]), y[test] - mean
        self.variance = float(y[test].var())


class RidgeScorer:
    """Gives what `ModelProblem.cross_validate` would, or None to leave a candidate to that."""

    def __init__(self, problem: ModelProblem, scaled: bool) -> None:
        prefix, ridge = final_step(problem.estimator)
        self.alpha_name, self.alpha = f"{prefix}alpha", ridge.alpha
        self.score = SCORES[problem.scoring or "r2"]
        self.fewest_rows = min(len(train) for train, _ in problem.folds)
        X, y = np.asarray(problem.X, float), problem.y.astype(float)
        self.folds = [_Fold(X, y, train, test, scaled) for train, test in problem.folds]

    @classmethod
    def covering(cls, problem: ModelProblem) -> Self | None:
        """A scorer, if the problem is plain ridge, alone or behind a `StandardScaler`."""
        estimator, X, y = problem.estimator, np.asarray(problem.X), problem.y
        *before, ridge = (
            [s for _, s in estimator.steps] if type(estimator) is Pipeline else [estimator]
        )
        cells = sum(X.shape[1] + len(test) for _, test in problem.folds) * X.shape[1]
        covered = (
            _is_plain(ridge, Ridge, "alpha", "random_state")
            and [_is_plain(step, StandardScaler) for step in before] in ([], [True])
            and problem.layout.parameters.keys() <= {f"{final_step(estimator)[0]}alpha"}
            and isinstance(problem.scoring, str | None)
            and (problem.scoring or "r2") in SCORES
            and not problem.fit_parameters
            and (X.dtype == np.float64 or X.dtype.kind in "iu")
            and (y.ndim == 1 and y.dtype.kind in "iuf")
            and 8 * cells <= max(MAX_BYTES, 1.1 * X.nbytes)
            and np.isfinite(X).all()
            and all(np.ptp(y[test]) > 0 for _, test in problem.folds)
        )
        return cls(problem, scaled=bool(before)) if covered else None

    def __call__(self, candidate: Candidate) -> tuple[Array, float] | None:
        alpha = candidate.parameters.get(self.alpha_name, self.alpha)
        chosen = candidate.support.nonzero()[0]
        if len(chosen) > self.fewest_rows or not (isinstance(alpha, int | float) and alpha > 0):
            return None
        scores, inner = np.empty(len(self.folds)), 0.0
        weights = np.zeros(len(candidate.support))
        for i, fold in enumerate(self.folds):
            system = fold.gram.take(chosen, 0).take(chosen, 1)
            system.ravel()[:: len(chosen) + 1] += alpha
            _, solution, singular = dposv(system.T, fold.moments[chosen], lower=1, overwrite_a=1)
            if singular:
                return None
            weights[chosen] = solution
            scores[i] = self.score(fold.targets - fold.inputs @ weights, fold.variance)
            inner += solution @ solution
        return scores, inner / len(self.folds)


def _is_plain(estimator: Any, kind: type, *free: str) -> bool:
    """Whether it is exactly of this class, with defaults for all but the free parameters."""
    return type(estimator) is kind and all(
        name in free or getattr(estimator, name) == default
        for name, default in kind().get_params().items()
    )
