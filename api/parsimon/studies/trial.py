"""One run of a study, as a task for a worker."""

import json
import os
import time
import warnings
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.base import clone, is_classifier

from parsimon.estimator import SearchEstimator
from parsimon.inputs import hold_out
from parsimon_core import ParsimonError
from parsimon_core.files import check_version, write_atomically
from parsimon_plugins.workers import Failure

FORMAT_VERSION = 1


@dataclass
class Place:
    """Where the caller's runs are logged. A reused worker has an earlier caller's."""

    folder: Path
    variables: dict[str, str]

    @classmethod
    def here(cls) -> "Place":
        ours = {k: v for k, v in os.environ.items() if k.startswith(("MLFLOW_", "PARSIMON_"))}
        return cls(Path.cwd(), ours)

    def enter(self) -> None:
        if self.folder.is_dir():
            os.chdir(self.folder)
        for name in self.here().variables.keys() - self.variables.keys():
            del os.environ[name]
        os.environ.update(self.variables)


@dataclass
class Trial:
    labels: dict[str, Any]
    estimator: SearchEstimator
    X: Any
    y: Any
    split: tuple[float, int]  # the test size and the seed
    file: Path | None
    place: Place

    def stored(self) -> dict[str, Any] | None:
        if not (self.file and self.file.exists()):
            return None
        try:
            outcome = json.loads(self.file.read_bytes())
            version = outcome.pop("format_version")
        except (ValueError, KeyError, TypeError, AttributeError):
            raise ParsimonError(f"{str(self.file)!r} is damaged; delete it to rerun it.") from None
        check_version(version, FORMAT_VERSION, repr(str(self.file)))
        return outcome

    def perform(self) -> dict[str, Any]:
        self.place.enter()
        try:
            with warnings.catch_warnings():
                warnings.filterwarnings("ignore", "The formula is not finite")
                outcome = self._outcome()
        except Exception as error:
            return {"error": Failure.of(error).reason}
        if self.file:
            stored = {"format_version": FORMAT_VERSION, **outcome}
            write_atomically(self.file, json.dumps(stored).encode())
        return outcome

    def _outcome(self) -> dict[str, Any]:
        (share, seed), X, y = self.split, self.X, self.y
        estimator = clone(self.estimator).set_params(random_state=self.labels["seed"])
        if share:
            X, X_test, y, y_test = hold_out(X, y, share, seed, is_classifier(estimator))
        began = time.perf_counter()
        estimator.fit(X, y)
        seconds, history = time.perf_counter() - began, estimator.history_
        test_loss = estimator.loss_on(X_test, y_test) if share else np.nan
        return estimator.outcome() | {
            "test_loss": np.inf if share and np.isnan(test_loss) else test_loss,
            "seconds": seconds,
            "generations": len(history),
            "evaluations": estimator.n_evaluations_,
            "run_id": estimator.run_id_,
            "curves": {name: history[name].tolist() for name in ("best_loss", "best_size")},
        }
