"""Exact cross-validation without a fit per fold, for ridge and for kernel ridge.

A shortcut gives what `ModelProblem.cross_validate` would, or None to leave a candidate to that.
"""

from collections.abc import Callable, Set
from typing import Any, ClassVar, Self

import numpy as np
from scipy.linalg.lapack import dposv, dpotrf, dpotri
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import Ridge
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler

from parsimon_core import Array
from parsimon_plugins.vectors.problem import ModelProblem, final_step
from parsimon_plugins.vectors.representation import Candidate

MAX_BYTES = 2**28
ROWS_AT_ONCE = 2**16

#: The scores on the folds, from their mean squared errors and the variances of their targets.
SCORES: dict[str, Callable[[Array, Array], Array]] = {
    "r2": lambda error, variance: 1 - error / variance,
    "neg_mean_squared_error": lambda error, _: -error,
    "neg_root_mean_squared_error": lambda error, _: -np.sqrt(error),
}


class _Shortcut:
    kind: ClassVar[type]
    #: The estimator's parameters that may be searched, and those that may merely be set.
    searched: ClassVar[Set[str]]
    free: ClassVar[Set[str]]

    def __init__(self, problem: ModelProblem) -> None:
        self.prefix, self.estimator = final_step(problem.estimator)
        self.X, self.y = np.asarray(problem.X, float), problem.y.astype(float)
        self.score = SCORES[problem.scoring or "r2"]
        self.counts = np.array([len(test) for _, test in problem.folds])
        self.variances = np.array([self.y[test].var() for _, test in problem.folds])

    @classmethod
    def covering(cls, problem: ModelProblem) -> Self | None:
        estimator, X, y = problem.estimator, np.asarray(problem.X), problem.y
        steps = [s for _, s in estimator.steps] if type(estimator) is Pipeline else [estimator]
        prefix = final_step(estimator)[0]
        covered = (
            _is_plain(steps[-1], cls.kind, cls.searched | cls.free)
            and problem.layout.parameters.keys() <= {prefix + name for name in cls.searched}
            and isinstance(problem.scoring, str | None)
            and (problem.scoring or "r2") in SCORES
            and not problem.fit_parameters
            and (X.dtype == np.float64 or X.dtype.kind in "iu")
            and (y.ndim == 1 and y.dtype.kind in "iuf")
            and np.isfinite(X).all()
            and all(len(test) and np.ptp(y[test]) > 0 for _, test in problem.folds)
            and cls.suits(problem, steps)
        )
        return cls(problem) if covered else None

    @classmethod
    def suits(cls, problem: ModelProblem, steps: list[Any]) -> bool:
        raise NotImplementedError

    def positive(self, name: str, candidate: Candidate) -> float | None:
        value = candidate.parameters.get(self.prefix + name, getattr(self.estimator, name))
        return value if isinstance(value, int | float) and value > 0 else None

    def scores(self, squared_errors: Array) -> Array:
        return self.score(squared_errors / self.counts, self.variances)


class RidgeShortcut(_Shortcut):
    """Ridge, alone or behind a `StandardScaler`, from one Gram matrix per fold."""

    kind, searched, free = Ridge, frozenset({"alpha"}), frozenset({"random_state"})

    def __init__(self, problem: ModelProblem) -> None:
        super().__init__(problem)
        scaled = len(getattr(problem.estimator, "steps", ())) > 1
        self.fewest_rows = min(len(train) for train, _ in problem.folds)
        self.folds = [self._fold(train, test, scaled) for train, test in problem.folds]

    @classmethod
    def suits(cls, problem: ModelProblem, steps: list[Any]) -> bool:
        scalers = [_is_plain(step, StandardScaler, set()) for step in steps[:-1]]
        cells = 2 * len(problem.folds) * problem.X.shape[1] ** 2
        return scalers in ([], [True]) and 8 * cells <= MAX_BYTES

    def _fold(self, train: Array, test: Array, scaled: bool) -> tuple[Array, Array]:
        """The Gram matrix of the training rows, and the R of a QR of the test rows.

        Both are of the inputs with the target beside them, centred before any product is taken.
        R gives the test rows' squared error as stably as the rows would, at a cost free of them.
        """
        scaler = StandardScaler(with_std=scaled, copy=False).set_output(transform="default")
        mean = self.y[train].mean()

        def parts(rows: Array) -> list[Array]:
            return np.array_split(rows, 1 + len(rows) // ROWS_AT_ONCE)

        def centred(rows: Array) -> Array:
            return np.column_stack([scaler.transform(self.X[rows]), self.y[rows] - mean])

        for rows in parts(train):
            scaler.partial_fit(self.X[rows])
        gram = np.sum([part.T @ part for part in map(centred, parts(train))], axis=0)
        root: Any = np.empty((0, len(gram)))
        for rows in parts(test):
            root = np.linalg.qr(np.vstack([root, centred(rows)]), mode="r")
        return gram, root

    def __call__(self, candidate: Candidate) -> tuple[Array, float] | None:
        alpha, chosen = self.positive("alpha", candidate), candidate.support.nonzero()[0]
        if alpha is None or len(chosen) > self.fewest_rows:
            return None
        errors, inner = np.empty(len(self.folds)), 0.0
        weights = np.append(np.zeros(len(candidate.support)), -1)
        for i, (gram, root) in enumerate(self.folds):
            rows = gram.take(chosen, 0)
            system = rows.take(chosen, 1)
            system.ravel()[:: len(chosen) + 1] += alpha
            _, solution, singular = dposv(system.T, rows[:, -1], lower=1, overwrite_a=1)
            if singular:
                return None
            weights[chosen] = solution
            residuals = root @ weights
            errors[i] = residuals @ residuals
            inner += solution @ solution
        return self.scores(errors), inner / len(self.folds)


class KernelRidgeShortcut(_Shortcut):
    """RBF kernel ridge from one inverse B of K + alpha*I, which serves every fold.

    With a = B y, the residuals on test rows T are r = solve(B[T, T], a[T]), and that fold's dual
    coefficients are a - B[:, T] r (An, Liu and Venkatesh, 2007).
    """

    kind, searched, free = KernelRidge, frozenset({"alpha", "gamma"}), frozenset({"kernel"})

    def __init__(self, problem: ModelProblem) -> None:
        super().__init__(problem)
        self.X = self.X - self.X.mean(axis=0)  # distances stay, and their round-off shrinks
        self.tests = [np.sort(test) for _, test in problem.folds]

    @classmethod
    def suits(cls, problem: ModelProblem, steps: list[Any]) -> bool:
        everyone = np.arange(len(problem.y))
        return (
            len(steps) == 1
            and steps[0].kernel == "rbf"
            and 16 * len(everyone) ** 2 <= MAX_BYTES
            and all(np.array_equal(np.sort(np.append(*fold)), everyone) for fold in problem.folds)
        )

    def __call__(self, candidate: Candidate) -> tuple[Array, float] | None:
        alpha, gamma = self.positive("alpha", candidate), self.positive("gamma", candidate)
        if alpha is None or gamma is None:
            return None
        X = self.X[:, candidate.support] * gamma**0.5
        norms, ones = np.square(X).sum(axis=1), np.ones(len(X))
        kernel = np.column_stack([2 * X, -norms, ones]) @ np.column_stack([X, ones, -norms]).T
        # Entries under 1e-26 change nothing, and their products would be slow denormal numbers.
        np.exp(kernel.clip(-60, 0, out=kernel), out=kernel)
        np.fill_diagonal(kernel, 1 + alpha)
        factor, singular = dpotrf(kernel.T, lower=1, overwrite_a=1)
        if singular:
            return None
        half = dpotri(factor, lower=1, overwrite_c=1)[0].T  # B's upper triangle, zero below

        def times_inverse(values: Array) -> Array:
            return values @ half + values @ half.T - values * half.diagonal()

        duals, residuals = times_inverse(self.y), np.zeros((len(self.tests), len(X)))
        for i, test in enumerate(self.tests):
            block = half.take(test, 0).take(test, 1)
            _, residuals[i, test], singular = dposv(block.T, duals[test], lower=1, overwrite_a=1)
            if singular:
                return None
        inner = np.square(duals - times_inverse(residuals)).sum(axis=1).mean()
        return self.scores(np.square(residuals).sum(axis=1)), float(inner)


def _is_plain(estimator: Any, kind: type, free: Set[str]) -> bool:
    """Whether it is exactly of this class, with defaults for all but the free parameters."""
    return type(estimator) is kind and all(
        name in free or getattr(estimator, name) == default
        for name, default in kind().get_params().items()
    )
