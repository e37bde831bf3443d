"""The process that talks to MLflow. It ends when its input does, and marks open runs as killed."""

import json
import os
import sys
import threading
import time
from collections.abc import Mapping
from contextlib import AbstractContextManager, nullcontext, suppress
from functools import cached_property
from queue import SimpleQueue
from typing import Any

from filelock import FileLock

from parsimon_tracking.store import DEFAULT_FILE, DEFAULT_URI, tracking_uri, without_credentials

#: A step, a time in milliseconds, and figures by name.
Row = tuple[int, int, Mapping[str, float]]


class Writer:
    """Each public method is an action. A `key` stands for a run until MLflow has named it."""

    def __init__(self) -> None:
        self.runs: dict[str, str] = {}

    @cached_property
    def client(self) -> Any:
        from mlflow import MlflowClient

        with _first_use():
            return MlflowClient()

    def experiment(self) -> str:
        from mlflow.exceptions import MlflowException

        if chosen := os.environ.get("MLFLOW_EXPERIMENT_ID"):
            return chosen
        name = os.environ.get("MLFLOW_EXPERIMENT_NAME") or "parsimon"
        if self.client.get_experiment_by_name(name) is None:
            try:
                return self.client.create_experiment(name)
            except MlflowException as error:
                if error.error_code != "RESOURCE_ALREADY_EXISTS":
                    raise
        return self.client.get_experiment_by_name(name).experiment_id

    def start(self, key: str, name: str, began: int, params: Mapping[str, str]) -> None:
        from mlflow.entities import Param

        run = self.client.create_run(self.experiment(), start_time=began, run_name=name)
        self.runs[key] = run.info.run_id
        self.client.log_batch(self.runs[key], params=[Param(*item) for item in params.items()])

    def text(self, key: str, name: str, content: str) -> None:
        self.client.log_text(self.runs[key], content, name)

    def rows(self, key: str, rows: list[Row]) -> None:
        self.add(self.runs[key], rows)

    def add(self, run_id: str, rows: list[Row]) -> str:
        from mlflow.entities import Metric

        metrics = [
            Metric(name, value, at, step) for step, at, row in rows for name, value in row.items()
        ]
        self.client.log_batch(run_id, metrics=metrics)
        return run_id

    def finish(self, key: str, status: str, tags: Mapping[str, str], folder: str) -> str:
        from mlflow.entities import RunTag

        self.client.log_batch(self.runs[key], tags=[RunTag(*item) for item in tags.items()])
        self.client.log_artifacts(self.runs[key], folder)
        self.client.set_terminated(self.runs[key], status, round(1000 * time.time()))
        return self.runs.pop(key)

    def abandon(self, key: str, status: str) -> None:
        with suppress(Exception):
            run_id = self.runs.pop(key)
            self.client.set_terminated(run_id, status)


def _first_use() -> AbstractContextManager[Any]:
    """Processes that create one store together crash, so they take turns."""
    return FileLock(f"{DEFAULT_FILE}.lock") if tracking_uri() == DEFAULT_URI else nullcontext()


def main() -> None:
    answers = os.fdopen(os.dup(sys.stdout.fileno()), "w", buffering=1)
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # MLflow prints links
    lines: SimpleQueue[bytes] = SimpleQueue()

    def drain() -> None:  # at all times, so that the search never waits for MLflow
        for line in sys.stdin.buffer:
            lines.put(line if line.endswith(b"\n") else b"")
        lines.put(b"")

    threading.Thread(target=drain, daemon=True).start()
    writer, errors = Writer(), dict[str | None, str]()
    for message in map(json.loads, iter(lines.get, b"")):
        action, ticket, key = message.pop("action"), message.pop("ticket", None), message.get("key")
        result = None
        if key not in errors:
            try:
                result = getattr(writer, action)(**message)
            except Exception as error:
                errors[key] = without_credentials(" ".join(str(error).split())) or repr(error)
                writer.abandon(str(key), "FAILED")
        if ticket:
            outcome = {"error": errors.pop(key)} if key in errors else {"result": result}
            with suppress(OSError):
                print(json.dumps({"ticket": ticket, **outcome}), file=answers)
    for key in list(writer.runs):
        writer.abandon(key, "KILLED")
    os._exit(0)  # all is stored; unloading MLflow would only keep the user's process waiting


if __name__ == "__main__":
    main()
