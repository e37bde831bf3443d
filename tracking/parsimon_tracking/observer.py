"""Log each run: its recipe, seed and data digest, a row per generation, and its result.

From `search.info` it reads "tracking" (on by default), and "run_key" and "run_lock" for a run that
may be resumed. It leaves "run_id" and "run_url" there.
"""

import json
import math
import platform
from functools import cache
from importlib.metadata import version
from typing import Any

from parsimon_core import Generation, Report, Search, hookimpl
from parsimon_tracking.recording import Recording, Tracking, now, warning_only

FLUSH_SECONDS = 0.5
LIBRARIES = ("parsimon", "numpy", "numba", "pandas", "scikit-learn", "scipy", "skops", "mlflow")


class _Run:
    def __init__(self, search: Search, options: Tracking) -> None:
        name = f"{search.recipe.settings.name} seed {search.seed}"
        resumed = search.info.get("run_key"), search.info.get("run_lock")
        self.recording = Recording(name, _parameters(search), options, *resumed)
        self.recipe = search.recipe.to_toml()
        self.times: dict[int, tuple[int, float]] = {}  # by generation: the clock, and the search's
        self.sent, self.flushed = 0, -math.inf

    def note(self, search: Search, generation: Generation) -> None:
        self.times[generation.number] = now(), generation.seconds
        if generation.seconds - self.flushed > FLUSH_SECONDS:
            self.flush(search)
            self.flushed = generation.seconds

    def flush(self, search: Search) -> None:
        """After a resume this sends the whole history, and the writer drops what it has."""
        points = []
        for step, row in enumerate(search.history[self.sent :], self.sent):
            at, seconds = self.times.pop(step, (now(), math.nan))
            figures = (row | {"seconds": seconds}).items()
            points += [(_grouped(name), step, at, v) for name, v in figures if name != "generation"]
        self.recording.add(points)
        self.sent = len(search.history)

    def finish(self, search: Search, report: Report, error: BaseException | None) -> None:
        self.flush(search)
        killed = isinstance(error, KeyboardInterrupt) or search.stop_reason == "interrupted"
        status = "KILLED" if killed else "FAILED" if error else "FINISHED"
        # An error's text may quote the data, so only its type is logged.
        ending = type(error).__name__ if error else search.stop_reason or "requested"
        texts = {**report.texts, "stop_reason": ending, "stopped_at": json.dumps(search.stopped_at)}
        own = {"recipe.toml": self.recipe, "versions.json": _versions()}
        if search.swaps:
            own["swaps.json"] = json.dumps(search.swaps)
        files = {k: lambda path, text=v: path.write_text(text, "utf-8") for k, v in own.items()}
        whole = Report(report.metrics, texts, {**files, **report.files})
        logged = self.recording.finish(status, whole, len(search.history))
        search.info.update(run_id=logged.run_id, run_url=logged.url)


_runs: dict[Search, _Run] = {}


@hookimpl
def parsimon_run_started(search: Search) -> None:
    if options := Tracking.of(search.info.get("tracking", True)):
        with warning_only():
            _runs[search] = _Run(search, options)


@hookimpl
def parsimon_generation_finished(search: Search, generation: Generation) -> None:
    if run := _runs.get(search):
        run.note(search, generation)


@hookimpl
def parsimon_run_finished(search: Search, report: Report, error: BaseException | None) -> None:
    if run := _runs.pop(search, None):
        with warning_only():
            run.finish(search, report, error)


def _parameters(search: Search) -> dict[str, Any]:
    settings = search.recipe.settings
    found = {"recipe": settings.name, "seed": search.seed}
    found |= settings.model_dump(exclude={"name", "description"})
    found |= {f"data.{name}": value for name, value in search.problem.describe().items()}
    for kind, parts in search.recipe.components.items():
        found[kind] = ", ".join(part.name for part in parts) or None
        for i, part in enumerate(parts):
            repeats = [earlier.name for earlier in parts[:i]].count(part.name)
            prefix = f"{kind}.{part.name}{f'-{repeats + 1}' if repeats else ''}"
            found |= {f"{prefix}.{k}": v for k, v in part.settings().items() if k != "name"}
    return found


@cache
def _grouped(name: str) -> str:
    """MLflow's charts group by prefix: `best_loss` is `loss/best`, and the rest is `search/...`."""
    what, _, group = name.rpartition("_")
    return f"{group}/{what}" if what and group in ("loss", "size") else f"search/{name}"


@cache
def _versions() -> str:
    return json.dumps({"python": platform.python_version()} | {n: version(n) for n in LIBRARIES})
