"""Cheap guesses at which features a candidate should gain or lose.

Adding or dropping one input changes a ridge model by a rank-one update, so one sweep gives the
cross-validated error of every neighbour. That is exact for ridge, near for the other linear models,
and a hint for the rest. Guesses only decide what is tried: the objective scores it.
"""

from contextlib import suppress
from functools import cached_property
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
from scipy.special import expit
from sklearn.base import is_classifier

from parsimon_core import Array
from parsimon_plugins.vectors.fold_inputs import FoldInputs
from parsimon_plugins.vectors.guide_data import GuideData, correlations
from parsimon_plugins.vectors.least_squares import LinearFolds, Updates, new_scaler
from parsimon_plugins.vectors.problem import ModelProblem, final_step
from parsimon_plugins.vectors.representation import Candidate
from parsimon_plugins.vectors.shortcuts.logistic import MOST_INPUTS, newton, penalty_of

MOST_CHOSEN = 400  # a sweep's cost grows with the cube of this
SHORTLIST = 64  # how many of the inputs that could be added are tried on the test rows
REMEMBERED_CELLS = 2**21
FOREST_ROWS = 1000
#: The ridge of a model that names none, and the least of any, as shares of an input's variance.
USUAL_RIDGE, LEAST_RIDGE = 1e-4, 1e-10

_guides: WeakKeyDictionary[ModelProblem, Guide] = WeakKeyDictionary()


def guide_of(problem: ModelProblem) -> Guide:
    """One for all components of a search."""
    if problem not in _guides:
        _guides[problem] = Guide(problem)
    return _guides[problem]


class Guide:
    def __init__(self, problem: ModelProblem) -> None:
        self.data = data = GuideData.of(problem)
        self.n_features = problem.layout.n_features
        self.prefix, self.estimator = final_step(problem.estimator)
        self.family = problem.family.name if problem.family else None
        self.logistic = (
            self.family == "logistic"
            and is_classifier(self.estimator)
            and data.targets.shape[1] == 1
        )
        scaled = bool(self.prefix) or self.family not in ("ridge", "logistic")
        if scaled and len(data.owner):
            data.X = new_scaler().fit_transform(data.X)
        self.linear = LinearFolds(FoldInputs.plain(data.X), data.targets, data.folds, scaled=False)
        targets = len(data.owner) + np.arange(data.targets.shape[1])
        self.moments = self.linear.gram_rows(targets)[:, :, : len(data.owner)].mT
        self._known: dict[tuple[Any, ...], Array] = {}

    def changes(self, candidate: Candidate) -> Array:
        """How the error would change if each feature were flipped, or 0 if that is not known."""
        penalty = self._penalty(candidate)
        if (key := (candidate.support.tobytes(), penalty)) not in self._known:
            if len(self._known) * self.n_features > REMEMBERED_CELLS:
                self._known.clear()
            self._known[key] = self._sweep(candidate.support, penalty)
        return self._known[key]

    def forward_order(self, start: Array, most: int) -> Array:
        """Up to `most` features, as forward selection adds them. It takes longer strides later."""
        support, order = start.copy(), list[int]()
        while len(order) < most and not support.all():
            changes = np.where(support, np.inf, self._sweep(support, None))
            stride = min(1 + len(order) // 12, int((~support).sum()))
            order += changes.argsort(kind="stable")[:stride].tolist()
            support[order] = True
        return np.array(order[:most], int)

    @cached_property
    def correlation(self) -> Array:
        return self._by_feature(correlations(self.data.X, self.data.targets))

    @cached_property
    def importance(self) -> Array:
        """From a small forest, which also sees bends and interactions."""
        from sklearn.ensemble import ExtraTreesRegressor

        X, targets = self.data.X, self.data.targets
        if not X.size:
            return np.zeros(self.n_features)
        rows = np.random.default_rng(0).permutation(len(X))[:FOREST_ROWS]
        tried = min(1 + X.shape[1] // 2, 250)
        forest = ExtraTreesRegressor(24, min_samples_leaf=4, max_features=tried, random_state=0)
        spread = targets.std() or 1.0
        forest.fit(X[rows].clip(-1e30, 1e30), np.squeeze(targets[rows].T / spread).T)
        return self._by_feature(forest.feature_importances_)

    def _by_feature(self, values: Array) -> Array:
        return np.bincount(self.data.owner, values, self.n_features).astype(float)

    def _penalty(self, candidate: Candidate) -> float | None:
        if self.family in ("linear", "lasso"):
            return 0.0
        known = self.logistic or self.family == "ridge"
        return penalty_of(self.estimator, self.prefix, candidate) if known else None

    def _sweep(self, support: Array, penalty: float | None) -> Array:
        chosen, linear = support[self.data.owner].nonzero()[0], self.linear
        if len(chosen) > MOST_CHOSEN:
            return np.where(support, self.correlation, -self.correlation)
        diagonal = linear.diagonal[:, : linear.n_inputs]
        usual = penalty is None or self.logistic
        ridge = (USUAL_RIDGE if usual else LEAST_RIDGE) * diagonal + (penalty or 0)
        ridge[ridge == 0] = 1
        changes = np.zeros(linear.n_inputs)
        with np.errstate(all="ignore"), suppress(np.linalg.LinAlgError):
            updates = Updates(linear.gram_rows(chosen), self.moments, diagonal, chosen, ridge)
            others, found = updates.most_promising(SHORTLIST), None
            if self.logistic and penalty and len(chosen) <= MOST_INPUTS:
                found = self._logistic_sweep(chosen, others, penalty)
            if found is None:
                errors, gains = updates.on_test_rows(linear.test, others)
                found = (np.sqrt(errors + gains) - np.sqrt(errors)).sum(axis=0)
            changes[np.append(chosen, others)] = np.where(np.isfinite(found), found, 0)
        return self._by_feature(changes)

    def _logistic_sweep(self, chosen: Array, others: Array, penalty: float) -> Array | None:
        """The sweep of the weighted ridge problem that one Newton step from the full fit solves."""
        X, y, k = self.data.X[:, np.append(chosen, others)], self.data.targets[:, 0], len(chosen)
        if (solution := newton(X[:, :k], y, penalty)) is None:
            return None
        odds = X[:, :k] @ solution[:-1] + solution[-1]
        chance = expit(odds)
        curvature = np.maximum(chance * (1 - chance), 1e-6)
        table = np.zeros((len(X) + 1, X.shape[1] + 2))  # its last row pads the shorter folds
        table[:-1] = np.column_stack([np.ones(len(X)), X, odds + (y - chance) / curvature])
        table[:-1] *= np.sqrt(curvature)[:, None]
        test, inside = table[self._test_rows], np.arange(k + 1)
        with_target = np.append(inside, -1)
        products = table[:, with_target].T @ table - test[:, :, with_target].mT @ test
        squares = np.einsum("ij,ij->j", table, table) - np.einsum("fij,fij->fj", test, test)
        ridge = LEAST_RIDGE * (1 + squares[:, :-1]) + np.append(0, np.full(X.shape[1], penalty))
        rows, moments = products[:, :-1], products[:, -1, :-1, None]
        updates = Updates(rows, moments, squares[:, :-1], inside, ridge)
        return updates.on_test_rows(test, np.arange(k + 1, X.shape[1] + 1))[1].sum(axis=0)[1:]

    @cached_property
    def _test_rows(self) -> Array:
        tests = [test for _, test in self.data.folds]
        rows = np.full((len(tests), max(map(len, tests))), -1)
        for own, test in zip(rows, tests, strict=True):
            own[: len(test)] = test
        return rows
