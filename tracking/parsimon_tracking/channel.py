"""The search's end of the pipe to the writer. Messages and answers are lines of JSON."""

import json
import os
import subprocess
import sys
import threading
import weakref
from contextlib import suppress
from pathlib import Path
from typing import IO, Any, cast
from uuid import uuid4

from parsimon_tracking.store import DEFAULT_FILE, DEFAULT_URI, environment, tracking_uri


class TrackingError(Exception):
    """The writer could not do what it was asked."""


class Channel:
    """One writer process, for one working folder and one set of MLflow variables."""

    _current: Channel | None = None
    _choosing = threading.Lock()

    def __init__(self) -> None:
        self.setting, self.answered = _setting(), False
        self.process = subprocess.Popen(
            [sys.executable, "-P", "-m", "parsimon_tracking.writer"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=environment() | {"OMP_NUM_THREADS": "1"},
            start_new_session=True,  # Ctrl-C is for the search; the writer has to record it
        )
        self._messages = cast(IO[bytes], self.process.stdin)
        self._answers = cast(IO[bytes], self.process.stdout)
        self._sending, self._asking = threading.Lock(), threading.Lock()
        weakref.finalize(self, _close, self.process, os.getpid())

    @classmethod
    def current(cls) -> Channel:
        """The running writer, or a new one if the store is no longer the one that it opened."""
        with cls._choosing:
            if not (cls._current and cls._current._serves()):
                cls._current = cls()
            return cls._current

    def send(self, action: str, **arguments: Any) -> None:
        """Returns at once. If the writer has died, the next `ask` tells."""
        with self._sending, suppress(OSError):
            self._messages.write(json.dumps({"action": action, **arguments}).encode() + b"\n")
            self._messages.flush()

    def ask(self, action: str, **arguments: Any) -> Any:
        """Wait until this and everything before it is done."""
        ticket = uuid4().hex  # an interrupted call leaves its answer in the pipe
        with self._asking:
            self.send(action, ticket=ticket, **arguments)
            for answer in map(json.loads, self._answers):
                if answer["ticket"] == ticket:
                    self.answered = True
                    if "error" in answer:
                        raise TrackingError(answer["error"])
                    return answer["result"]
        raise TrackingError(f"the process that writes to MLflow ended with {self.process.wait()}")

    def _serves(self) -> bool:
        deleted = (
            self.answered and tracking_uri() == DEFAULT_URI and not Path(DEFAULT_FILE).exists()
        )
        return self.setting == _setting() and not deleted and self.process.poll() is None


def _setting() -> tuple[Any, ...]:
    return os.getpid(), Path.cwd(), {k: v for k, v in os.environ.items() if k.startswith("MLFLOW_")}


def _close(process: subprocess.Popen[bytes], owner: int) -> None:
    if os.getpid() == owner:
        with suppress(OSError, subprocess.TimeoutExpired):
            process.communicate(timeout=2)
