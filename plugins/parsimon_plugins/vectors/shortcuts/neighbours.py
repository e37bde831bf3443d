"""k nearest neighbours from cached distances, which serve every k and both weightings."""

from typing import Any

import numpy as np
from scipy.spatial.distance import cdist
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor

from parsimon_core import Array
from parsimon_plugins.vectors.representation import Candidate
from parsimon_plugins.vectors.shortcuts.base import Answer, Shortcut

MOST_ROWS = 2000  # past this a search tree beats the table of all distances
MOST_NEIGHBOURS = 50
REMEMBERED_CELLS = 2**21


class NeighboursShortcut(Shortcut):
    """Leaves a tie for the last neighbour to scikit-learn, whose choice depends on its method."""

    kinds = (KNeighborsRegressor, KNeighborsClassifier)
    searched = frozenset({"n_neighbors", "p", "weights"})
    free = frozenset({"algorithm", "leaf_size", "n_jobs"})

    def prepare(self) -> bool:
        self._nearest: dict[tuple[Any, ...], list[tuple[Array, Array, float]]] = {}
        self.depth = min(MOST_NEIGHBOURS + 1, *(len(train) for train, _ in self.folds))
        self.room = REMEMBERED_CELLS // (self.depth * sum(len(test) for _, test in self.folds))
        return len(self.y) <= MOST_ROWS and self.weights is None and self.room > 0

    def __call__(self, candidate: Candidate) -> Answer:
        k, weighting = self.setting("n_neighbors", candidate), self.setting("weights", candidate)
        p = self.positive("p", candidate) or 0
        if not (type(k) is int and 0 < k < self.depth and p >= 1):
            return None
        if weighting not in ("uniform", "distance"):
            return None
        scores = np.empty(len(self.folds))
        for fold, (distances, targets, noise) in enumerate(self.nearest(candidate.support, p)):
            weights = np.ones((len(targets), k))
            if (distances[:, k] ** 2 - distances[:, k - 1] ** 2 <= noise).any():
                return None
            if weighting == "distance":
                if (distances[:, 0] ** 2 <= 1e5 * noise).any():
                    return None
                weights /= distances[:, :k]
            scores[fold] = self._score(fold, targets[:, :k], weights)
        return scores, 1 / k

    def nearest(self, support: Array, p: float) -> list[tuple[Array, Array, float]]:
        """Each fold's neighbours in order: distances, targets, and the round-off of a square."""
        if (key := (support.tobytes(), p)) not in self._nearest:
            if len(self._nearest) >= self.room:
                self._nearest.clear()
            chosen = self.inputs.chosen(support)
            self._nearest[key] = [self._sort(i, chosen, p) for i in range(len(self.folds))]
        return self._nearest[key]

    def _sort(self, fold: int, chosen: Array, p: float) -> tuple[Array, Array, float]:
        X, X_test = self.blocks(fold, chosen)
        distances = cdist(X_test, X, "minkowski", p=p)
        near = distances.argpartition(self.depth - 1, axis=1)[:, : self.depth]
        near = np.take_along_axis(near, np.take_along_axis(distances, near, 1).argsort(axis=1), 1)
        noise = 1e-14 * max(np.abs(block).sum(axis=1).max() for block in (X, X_test)) ** 2
        return np.take_along_axis(distances, near, 1), self.y[self.folds[fold][0]][near], noise

    def _score(self, fold: int, targets: Array, weights: Array) -> float:
        total = weights.sum(axis=1)
        if not len(self.classes):
            return self.score_values(fold, (targets * weights).sum(axis=1) / total)
        votes = np.zeros((len(targets), len(self.classes)))
        np.add.at(votes, (np.arange(len(targets))[:, None], targets), weights)
        return self.score_classes(fold, votes / total[:, None])

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_nearest": {}}
