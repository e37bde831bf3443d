"""Log each run: its recipe, seed and data digest, a row per generation, and its result.

It reads `search.info["tracking"]` (on by default) and leaves `search.info["run_id"]`.
"""

import json
import math
import os
import re
import tempfile
import time
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path
from typing import Any
from uuid import uuid4

from parsimon_core import Generation, Report, Search, hookimpl
from parsimon_tracking.channel import Channel, TrackingError
from parsimon_tracking.store import tracking_uri, without_credentials

FLUSH_SECONDS = 1.0
LONGEST_VALUE = 6000  # MLflow's limit for a parameter; that for a tag is higher


class TrackingWarning(UserWarning):
    """A run could not be logged. Its result is not affected."""


class _Run:
    def __init__(self, search: Search) -> None:
        self.channel, self.key = Channel.current(), uuid4().hex
        self.waiting: list[tuple[int, float, Mapping[str, float]]] = []
        self.flushed = -math.inf
        name = f"{search.recipe.settings.name}-{search.seed}"
        params = _texts(_parameters(search))
        self.send("start", name=name, began=round(1000 * time.time()), params=params)
        self.send("text", name="recipe.toml", content=search.recipe.to_toml())

    def send(self, action: str, **arguments: Any) -> None:
        self.channel.send(action, key=self.key, **arguments)

    def note(self, generation: Generation) -> None:
        row = generation.metrics | {"seconds": generation.seconds}
        self.waiting.append((int(row.pop("generation")), time.time(), row))
        if generation.seconds - self.flushed > FLUSH_SECONDS:
            self.flush()
            self.flushed = generation.seconds

    def flush(self) -> None:
        self.send("rows", rows=[_row(*waiting) for waiting in self.waiting])
        self.waiting = []

    def finish(self, search: Search, report: Report, error: BaseException | None) -> str:
        self.waiting.append((0, time.time(), _results(report.metrics)))
        self.flush()
        killed = isinstance(error, KeyboardInterrupt) or search.stop_reason == "interrupted"
        status = "KILLED" if killed else "FAILED" if error else "FINISHED"
        # An error's text may quote the data, so only its type is logged.
        ending = type(error).__name__ if error else search.stop_reason or "requested"
        tags = _texts(_results({**report.texts, "stop_reason": ending}))
        with tempfile.TemporaryDirectory() as folder:
            for name, write in report.files.items():
                write(Path(folder, name))
            if search.swaps:
                Path(folder, "swaps.json").write_text(json.dumps(search.swaps))
            return self.channel.ask("finish", key=self.key, status=status, tags=tags, folder=folder)


_runs: dict[Search, _Run] = {}


@hookimpl
def parsimon_run_started(search: Search) -> None:
    switched_off = os.environ.get("PARSIMON_TRACKING", "").lower() in ("0", "false", "no", "off")
    if search.info.get("tracking", True) and not switched_off:
        with _warning_only():
            _runs[search] = _Run(search)


@hookimpl
def parsimon_generation_finished(search: Search, generation: Generation) -> None:
    if run := _runs.get(search):
        run.note(generation)


@hookimpl
def parsimon_run_finished(search: Search, report: Report, error: BaseException | None) -> None:
    if run := _runs.pop(search, None):
        with _warning_only():
            search.info["run_id"] = run.finish(search, report, error)


def add_results(run_id: str, metrics: Mapping[str, float]) -> None:
    """Add figures, such as a held-out score, to a finished run."""
    with _warning_only():
        Channel.current().ask("add", run_id=run_id, rows=[_row(0, time.time(), _results(metrics))])


@contextmanager
def _warning_only() -> Iterator[None]:
    try:
        yield
    except (TrackingError, OSError) as error:
        store = without_credentials(tracking_uri())
        warnings.warn(f"The run is not logged in full to {store}: {error}", TrackingWarning, 3)


def _parameters(search: Search) -> dict[str, Any]:
    settings = search.recipe.settings
    found = {"recipe": settings.name, "seed": search.seed, "parsimon": version("parsimon")}
    found |= settings.model_dump(exclude={"name", "description"})
    found |= {f"data.{name}": value for name, value in search.problem.describe().items()}
    for kind, parts in search.recipe.components.items():
        found[kind] = ", ".join(part.name for part in parts) or None
        for i, part in enumerate(parts):
            repeats = [earlier.name for earlier in parts[:i]].count(part.name)
            prefix = f"{kind}.{part.name}{f'-{repeats + 1}' if repeats else ''}"
            found |= {f"{prefix}.{k}": v for k, v in part.settings().items() if k != "name"}
    return found


def _results(values: Mapping[str, Any]) -> dict[str, Any]:
    return {f"result/{name}": value for name, value in values.items()}


def _texts(values: Mapping[str, Any]) -> dict[str, str]:
    return {_key(k): str(v)[:LONGEST_VALUE] for k, v in values.items() if v is not None}


def _row(step: int, at: float, values: Mapping[str, float]) -> tuple[int, int, dict[str, float]]:
    """MLflow would store infinity as 1.8e308, which flattens every chart."""
    return (
        step,
        round(1000 * at),
        {_key(k): float(v) for k, v in values.items() if math.isfinite(v)},
    )


_BAD_IN_KEYS = re.compile(r"[^\w./ -]")


def _key(name: str) -> str:
    """One bad key would lose its whole batch."""
    return _BAD_IN_KEYS.sub("_", name)[:250]
