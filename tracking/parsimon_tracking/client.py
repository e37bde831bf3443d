"""One MLflow store, as the writer uses it. Writing the same thing twice leaves it there once."""

import base64
import itertools
import tempfile
from collections.abc import Iterable, Mapping
from contextlib import nullcontext
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from filelock import FileLock

from parsimon_tracking.store import DEFAULT_FILE, DEFAULT_URI

KEY, PARENT = "parsimon.key", "mlflow.parentRunId"

#: A name, a step, a time in milliseconds and a value.
type Point = tuple[str, int, int, float]


@dataclass
class Opening:
    """What a run starts with. With `resume`, a run that has this `key` is taken up again."""

    key: str
    name: str
    began: int
    params: Mapping[str, str]
    tags: dict[str, str]
    experiment: str
    experiment_id: str | None = None
    resume: bool = False


@dataclass
class Closing:
    status: str
    ended: int
    tags: Mapping[str, str] = field(default_factory=dict)
    files: Mapping[str, str] = field(default_factory=dict)  # base64, by path


class Store:
    def __init__(self, uri: str) -> None:
        from mlflow import MlflowClient

        # Processes that create one store together crash, so they take turns.
        with FileLock(f"{DEFAULT_FILE}.lock") if uri == DEFAULT_URI else nullcontext():
            self.uri, self.client = uri, MlflowClient(uri)

    def experiment(self, name: str) -> str:
        """The id for a name. A deleted experiment keeps its name, so the next number is taken."""
        from mlflow.exceptions import MlflowException

        for number in itertools.count(1):
            numbered = name if number == 1 else f"{name}-{number}"
            if self.client.get_experiment_by_name(numbered) is None:
                try:
                    return self.client.create_experiment(numbered)
                except MlflowException as error:
                    if error.error_code != "RESOURCE_ALREADY_EXISTS":
                        raise
            found: Any = self.client.get_experiment_by_name(numbered)
            if found.lifecycle_stage == "active":
                break
        return found.experiment_id


class Run:
    """A run in a store."""

    def __init__(self, store: Store, opening: Opening) -> None:
        from mlflow.entities import Param

        self.store, self.client = store, store.client
        self.experiment = opening.experiment_id or store.experiment(opening.experiment)
        same_key = f"tags.`{KEY}` = '{opening.key}'"
        earlier = self.client.search_runs([self.experiment], same_key) if opening.resume else []
        tags = opening.tags | {KEY: opening.key}
        run = (
            earlier[0]
            if earlier
            else self.client.create_run(self.experiment, opening.began, tags, opening.name)
        )
        self.id, self.was_finished = run.info.run_id, run.info.status == "FINISHED"
        self._logged = {(name, step) for name, step, _, _ in points_of(self.client, run)}
        if earlier:
            self.client.update_run(self.id, "RUNNING")
        new = [Param(k, v) for k, v in opening.params.items() if k not in run.data.params]
        self.client.log_batch(self.id, params=new)

    def add(self, points: Iterable[Point], tags: Mapping[str, str] | None = None) -> None:
        from mlflow.entities import Metric, RunTag

        new = [Metric(n, v, at, step) for n, step, at, v in points if (n, step) not in self._logged]
        self.client.log_batch(self.id, new, tags=[RunTag(*item) for item in (tags or {}).items()])

    def close(self, closing: Closing) -> None:
        self.add([], closing.tags)
        with tempfile.TemporaryDirectory() as folder:
            for name, content in closing.files.items():
                Path(folder, name).parent.mkdir(parents=True, exist_ok=True)
                Path(folder, name).write_bytes(base64.b64decode(content))
            self.client.log_artifacts(self.id, folder)
        self.client.set_terminated(self.id, closing.status, closing.ended)


def points_of(client: Any, run: Any) -> list[Point]:
    histories = (client.get_metric_history(run.info.run_id, name) for name in run.data.metrics)
    return [(m.key, m.step, m.timestamp, m.value) for history in histories for m in history]


def files_in(folder: str) -> dict[str, str]:
    paths = [path for path in Path(folder).rglob("*") if path.is_file()]
    return {
        p.relative_to(folder).as_posix(): base64.b64encode(p.read_bytes()).decode() for p in paths
    }
