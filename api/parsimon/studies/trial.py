"""One run of a study, as a task for a worker. A worker neither logs nor writes a file."""

import time
import warnings
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sklearn.base import clone, is_classifier

from parsimon.estimator import SearchEstimator
from parsimon.splits import fit_on, hold_out, split_tag
from parsimon_plugins.sharing import Shared
from parsimon_plugins.workers import Failure
from parsimon_tracking.recording import Tracking


@dataclass
class Trial:
    labels: dict[str, Any]
    estimator: Shared[SearchEstimator]
    data: Shared[tuple[Any, Any, Any]]  # X, y, and the groups or None
    split: tuple[float, int, bool]  # the test's size and seed, and whether it is the last rows
    key: str | None  # of all that its outcome depends on
    tracking: Tracking | None

    def perform(self, index: int) -> tuple[int, dict[str, Any], list[dict[str, Any]]]:
        """The index, the outcome, and the run's messages for MLflow."""
        messages: list[dict[str, Any]] = []
        try:
            with warnings.catch_warnings():
                warnings.filterwarnings("ignore", "The formula is not finite")
                return index, self._outcome(messages), messages
        except Exception as error:
            return index, {"error": Failure.of(error).reason}, messages

    def _outcome(self, messages: list[dict[str, Any]]) -> dict[str, Any]:
        (share, seed, ordered), (X, y, groups), options = self.split, self.data.value, self.tracking
        if options:
            tags = {**options.tags, "dataset": self.labels["dataset"], **split_tag(share, seed)}
            options = replace(options, tags=tags, defer=messages)
        estimator = clone(self.estimator.value)
        estimator.set_params(
            random_state=self.labels["seed"], tracking=options, n_jobs=estimator.n_jobs or 1
        )
        if share:
            X, X_test, y, y_test, groups = hold_out(
                X, y, share, seed, is_classifier(estimator), groups, ordered
            )
        began = time.perf_counter()
        fit_on(estimator, X, y, groups)
        seconds, history = time.perf_counter() - began, estimator.history_
        test_loss = estimator.loss_on(X_test, y_test) if share else np.nan
        return estimator.outcome() | {
            "test_loss": np.inf if share and np.isnan(test_loss) else test_loss,
            "seconds": seconds,
            "generations": len(history),
            "evaluations": estimator.n_evaluations_,
            "curves": {name: history[name].tolist() for name in ("best_loss", "best_size")},
        }
