"""One fit of an estimator, in a thread of its own."""

import math
import threading
import time
from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn.metrics import accuracy_score, r2_score

from parsimon.running import observed
from parsimon_core import Array, Recipe
from parsimon_tracking.recording import add_results
from parsimon_widgets.plan import Fit, Plan
from parsimon_widgets.steering import Steering


class Run:
    """`mix` is the recipe as the user last set it; `picked` is a row of `front_`."""

    fit: Fit
    replay: Recipe

    def __init__(
        self, number: int, plan: Plan, changed: Callable[[], None], generations: float
    ) -> None:
        self.name, self.plan, self.mix = f"Run {number}", plan, plan.mix()
        self.history: list[dict[str, float]] = []
        self.swaps: list[dict[str, Any]] = []
        self.error: Exception | None = None
        self.picked: int | None = None
        self.score, self.ended, self.ending = np.nan, False, ""
        self._changed, self.steering = changed, Steering(self._watch, generations)
        self.thread = threading.Thread(target=self._work, name="parsimon-workbench", daemon=True)

    @property
    def state(self) -> str:
        steering = self.steering
        if self.error:
            return "Failed"
        if steering.concluded:
            return "Stopped" if self.ending == "requested" else "Finished"
        if steering.stopping or steering.paused:
            return "Stopping" if steering.stopping else "Paused"
        return (
            "Starting" if not self.history else "Running" if steering.allowance > 1 else "Pausing"
        )

    @property
    def has_result(self) -> bool:
        return self.picked is not None and not self.error

    @property
    def estimator(self) -> Any:
        return self.fit.estimator

    @property
    def metric(self) -> str:
        return "accuracy" if self.fit.job.classify else "R²"

    def change_to(self, mix: Recipe) -> None:
        """Swap in whatever differs."""
        old, new = self.mix.to_dict(), mix.to_dict()
        changes: dict[str, Any] = {kind: [] for kind in self.mix.components if kind not in new}
        changes |= new
        if changes := {key: value for key, value in changes.items() if value != old.get(key, [])}:
            self.steering.swap(**changes)
            self.mix = mix

    def wait(self, timeout: float | None) -> bool:
        """Whether it paused or ended in that time."""
        deadline = time.monotonic() + (math.inf if timeout is None else timeout)
        while self.thread.is_alive() and not self.steering.paused:
            if time.monotonic() > deadline:
                return False
            self.thread.join(0.02)
        return True

    def held_out(self, index: int) -> tuple[Array, Array, float]:
        """The target, this member of the front's predictions and their score, on held-out rows."""
        actual, predicted = np.asarray(self.fit.y_test), self.fit.predict(index)
        if self.fit.job.classify:
            return actual, predicted, float(accuracy_score(actual, predicted))
        defined = np.isfinite(predicted).all()
        return actual, predicted, float(r2_score(actual, predicted)) if defined else np.nan

    def python(self) -> str:
        return self.plan.python(self.replay, self.picked or 0)

    def _watch(self) -> None:
        search = self.steering.search
        assert search is not None
        self.history, self.swaps = search.history, search.swaps
        if self.steering.concluded:
            self.replay, self.ending = search.replay(), search.stop_reason or ""
            self.picked = self.fit.returned()
        self._changed()

    def _work(self) -> None:
        try:
            self.fit = Fit(self.plan)
            with observed(self.steering):
                self.fit.perform()
            self.score = self.held_out(self.fit.returned())[2]
            if self.estimator.run_id_:
                add_results(self.estimator.run_id_, {"test_score": self.score})
        except Exception as error:
            self.error = error
        finally:
            self.ended, self.steering.search = True, None
            self._changed()
