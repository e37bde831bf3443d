"""A run as messages to the writer: sent as it goes, or collected in a worker and sent later."""

import math
import os
import re
import shutil
import sys
import tempfile
import time
import warnings
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple
from uuid import uuid4

from parsimon_core import Report
from parsimon_tracking.channel import Channel, TrackingError
from parsimon_tracking.client import PARENT, Point, files_in
from parsimon_tracking.store import DEFAULT_FILE, DEFAULT_URI, tracking_uri, without_credentials

LONGEST_VALUE = 6000  # MLflow's limit for a parameter; that for a tag is higher


class TrackingWarning(UserWarning):
    """A run could not be logged where it should be. Its result is not affected."""


@dataclass(frozen=True)
class Tracking:
    """Options for `tracking=`."""

    #: Upload a model even if it may hold training rows.
    upload_rows: bool = False
    tags: Mapping[str, str] = field(default_factory=dict)
    #: A list that takes the run's messages in place of MLflow, for `Recording.adopt`.
    defer: list[dict[str, Any]] | None = None

    @classmethod
    def of(cls, given: Any) -> Tracking | None:
        """The options that a `tracking=` value stands for, or None if it is off."""
        if isinstance(given, cls) and given.defer is not None:
            return given  # the caller has decided, whatever this worker's variables say
        off = os.environ.get("PARSIMON_TRACKING", "").lower() in ("0", "false", "no", "off")
        return None if off or not given else given if isinstance(given, cls) else cls()


class Logged(NamedTuple):
    run_id: str | None = None
    url: str | None = None


class Recording:
    """`key` names a run to go on with, and `lock` a file that its writers take turns on."""

    def __init__(
        self,
        name: str,
        params: Mapping[str, Any],
        options: Tracking,
        key: str | None = None,
        lock: str | None = None,
    ) -> None:
        self.key, self._deferred = key or uuid4().hex, options.defer
        self._channel = Channel.current() if self._deferred is None else None
        opening = {"key": self.key, "name": name, "began": now(), "resume": bool(key)}
        opening |= {"params": _texts(params), "tags": _texts(options.tags)}
        self._send({"action": "start", "opening": opening, "parent": None, "lock": lock})

    def add(self, points: list[Point], key: str | None = None) -> None:
        """MLflow would store infinity as 1.8e308, which flattens every chart, so it is left out."""
        kept = [(_key(n), step, at, float(v)) for n, step, at, v in points if math.isfinite(v)]
        self._send({"action": "points", "key": key or self.key, "points": kept})

    def finish(self, status: str, report: Report, step: int = 0) -> Logged:
        self.add(_results(report.metrics, step))
        tags = _texts({f"result/{name}": text for name, text in report.texts.items()})
        closing = {"status": status, "ended": now(), "tags": tags, "files": _written(report)}
        message: dict[str, Any] = {"action": "finish", "key": self.key, "closing": closing}
        if self._channel is None:
            self._send(message)
            return Logged()
        with warning_only():
            answer = self._channel.ask(**message)
            if answer["trouble"]:
                _warn_kept(answer["trouble"])
            return Logged(answer["run_id"], answer["url"])
        return Logged()

    def adopt(self, messages: list[dict[str, Any]], results: Mapping[str, float]) -> Logged:
        """Log a deferred run as a child of this one. Any trouble shows when this one finishes."""
        if self._channel and messages and messages[-1]["action"] == "finish":
            for message in (messages[0] | {"parent": self.key, "lock": None}, *messages[1:-1]):
                self._send(message)
            self.add(_results(results, 0), messages[-1]["key"])
            try:
                answer = self._channel.ask(**messages[-1])
            except TrackingError:
                return Logged()
            return Logged(answer["run_id"], answer["url"])
        return Logged()

    def _send(self, message: dict[str, Any]) -> None:
        if self._deferred is not None:
            self._deferred.append(message)
        elif self._channel:
            if message["action"] == "start":
                message = message | {"opening": _placed(message["opening"])}
            self._channel.send(**message)


def add_results(run_id: str, metrics: Mapping[str, float]) -> None:
    """Add figures, such as a held-out score, to a run that this process has just finished."""
    with warning_only():
        Channel.current().ask("amend", run_id=run_id, points=_results(metrics, 0))


def without_autolog() -> AbstractContextManager[Any]:
    """With the user's autologging on, every inner fit would make a run."""
    autologging = sys.modules.get("mlflow.utils.autologging_utils")
    return autologging.disable_autologging() if autologging else nullcontext()


@contextmanager
def warning_only() -> Iterator[None]:
    try:
        yield
    except (TrackingError, OSError) as error:
        store = without_credentials(tracking_uri())
        warnings.warn(f"The run is not logged in full to {store}: {error}", TrackingWarning, 3)


def experiment_name() -> str:
    return os.environ.get("MLFLOW_EXPERIMENT_NAME") or "parsimon"


def now() -> int:
    return round(1000 * time.time())


def _results(metrics: Mapping[str, float], step: int) -> list[Point]:
    return [(f"result/{name}", step, now(), value) for name, value in metrics.items()]


def _placed(opening: dict[str, Any]) -> dict[str, Any]:
    """In the user's experiment, and under their active run if they have one."""
    place = {
        "experiment": experiment_name(),
        "experiment_id": os.environ.get("MLFLOW_EXPERIMENT_ID"),
    }
    fluent = sys.modules.get("mlflow.tracking.fluent")
    if active := fluent and fluent.active_run():
        tags = opening["tags"] | {PARENT: active.info.run_id}
        return opening | place | {"experiment_id": active.info.experiment_id, "tags": tags}
    return opening | place


def _warn_kept(trouble: str) -> None:
    uri = tracking_uri()
    later = "" if uri == DEFAULT_URI else ", and `parsimon sync` in that folder uploads it"
    message = (
        f"Logging to {without_credentials(uri)} failed, so the run is kept in "
        f"{Path(DEFAULT_FILE).resolve()}{later}. The cause: {trouble}"
    )
    warnings.warn(message, TrackingWarning, 4)


def _written(report: Report) -> dict[str, str]:
    with tempfile.TemporaryDirectory() as folder:
        for name, write in report.files.items():
            try:
                write(Path(folder, name))
            except Exception as error:
                shutil.rmtree(Path(folder, name), ignore_errors=True)
                warnings.warn(f"The run's {name!r} is not logged: {error}", TrackingWarning, 4)
        return files_in(folder)


def _texts(values: Mapping[str, Any]) -> dict[str, str]:
    return {_key(k): str(v)[:LONGEST_VALUE] for k, v in values.items() if v is not None}


_BAD_IN_KEYS = re.compile(r"[^\w./ -]")


def _key(name: str) -> str:
    """One bad key would lose its whole batch."""
    return _BAD_IN_KEYS.sub("_", name)[:250]
