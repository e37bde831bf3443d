"""The process that talks to MLflow. It ends when its input does, and marks open runs as killed."""

import json
import os
import sys
import tempfile
import threading
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from dataclasses import replace
from functools import cache
from pathlib import Path
from queue import SimpleQueue
from typing import Any

from filelock import FileLock

from parsimon_tracking import sync
from parsimon_tracking.client import PARENT, Closing, Opening, Point, Run, Store
from parsimon_tracking.store import DEFAULT_URI, link, tracking_uri, without_credentials

store_at = cache(Store)


class Journal:
    """All that has been said of one run, so that it can be told again to the local store."""

    def __init__(self, opening: Opening, lock: str | None, trouble: str | None) -> None:
        self.opening, self.points, self.trouble = opening, list[Point](), trouble
        self.run: Run | None = None
        self.lost: str | None = None
        self.held = ExitStack()
        if lock:  # the writer of a killed process may still be closing this very run
            with suppress(OSError):
                self.held.enter_context(FileLock(lock, timeout=60))

    def write(self, action: Callable[[Run], None]) -> None:
        """In the user's store, or in the local one from the moment that fails."""
        while not self.lost:
            try:
                if self.run is None:
                    self.run = self._open()
                    self.run.add(self.points)
                return action(self.run)
            except Exception as error:
                self.run = None
                if self.trouble:
                    self.lost = _cause(error)
                self.trouble = self.trouble or _cause(error)

    def _open(self) -> Run:
        opening, uri = self.opening, tracking_uri()
        if not self.trouble:
            return Run(store_at(uri), opening)
        bound = {
            sync.DESTINATION: without_credentials(uri),
            sync.EXPERIMENT_ID: opening.experiment_id,
        }
        tags = opening.tags | {k: v for k, v in bound.items() if v and uri != DEFAULT_URI}
        return Run(
            store_at(DEFAULT_URI), replace(opening, tags=tags, experiment_id=None, resume=True)
        )


class Writer:
    """Each public method is an action. A `key` stands for a run, wherever it ends up."""

    def __init__(self) -> None:
        self.journals: dict[str, Journal] = {}
        self.closed: dict[str, Run] = {}

    def start(self, opening: dict[str, Any], parent: str | None, lock: str | None) -> None:
        given, above = Opening(**opening), self.journals.get(parent or "")
        if above and above.run:
            given.tags[PARENT] = above.run.id
        journal = self.journals[given.key] = Journal(given, lock, above.trouble if above else None)
        journal.write(lambda run: None)
        self._tell_parent(journal)

    def points(self, key: str, points: list[Point]) -> None:
        self.journals[key].write(lambda run: run.add(points))
        self.journals[key].points += points

    def finish(self, key: str, closing: dict[str, Any]) -> dict[str, Any]:
        journal = self.journals.pop(key)
        with journal.held:
            journal.write(lambda run: run.close(Closing(**closing)))
        self._tell_parent(journal)
        if journal.run is None:
            raise RuntimeError(journal.lost)
        run = self.closed[journal.run.id] = journal.run
        url = link(run.store.uri, run.experiment, run.id)
        return {"run_id": run.id, "url": url, "trouble": journal.trouble}

    def amend(self, run_id: str, points: list[Point]) -> None:
        self.closed[run_id].add(points)

    def experiment(self, name: str) -> str:
        return store_at(tracking_uri()).experiment(name)

    def fetch(self, run_id: str) -> dict[str, Any]:
        client = store_at(tracking_uri()).client
        data = client.get_run(run_id).data
        with tempfile.TemporaryDirectory() as folder:

            def text(name: str) -> str:
                return Path(client.download_artifacts(run_id, name, folder)).read_text("utf-8")

            steered = "swaps.json" in [file.path for file in client.list_artifacts(run_id)]
            recipe, swaps = text("recipe.toml"), json.loads(text("swaps.json")) if steered else []
        return {"params": data.params, "tags": data.tags, "recipe": recipe, "swaps": swaps}

    def sync(self) -> dict[str, Any]:
        return sync.upload(store_at(DEFAULT_URI), store_at(tracking_uri()))

    def _tell_parent(self, child: Journal) -> None:
        """A study follows its child to the local store, so that it waits for the server once."""
        for journal in self.journals.values():
            is_parent = journal.run and journal.run.id == child.opening.tags.get(PARENT)
            if is_parent and child.trouble and not journal.trouble:
                journal.trouble, journal.run = child.trouble, None
                journal.write(lambda run: None)


def _cause(error: Exception) -> str:
    return without_credentials(" ".join(str(error).split()))[:300] or type(error).__name__


def main() -> None:
    answers = os.fdopen(os.dup(sys.stdout.fileno()), "w", buffering=1)
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # MLflow prints links
    lines: SimpleQueue[bytes] = SimpleQueue()

    def drain() -> None:  # at all times, so that the search never waits for MLflow
        for line in sys.stdin.buffer:
            lines.put(line if line.endswith(b"\n") else b"")
        lines.put(b"")

    threading.Thread(target=drain, daemon=True).start()
    writer = Writer()
    for message in map(json.loads, iter(lines.get, b"")):
        action, ticket = message.pop("action"), message.pop("ticket", None)
        try:
            outcome = {"result": getattr(writer, action)(**message)}
        except Exception as error:
            outcome = {"error": _cause(error)}
        if ticket:
            with suppress(OSError):
                print(json.dumps({"ticket": ticket, **outcome}), file=answers)
    for key in list(writer.journals):
        with suppress(RuntimeError):
            writer.finish(key, {"status": "KILLED", "ended": round(1000 * time.time())})
    os._exit(0)  # all is stored; unloading MLflow would only keep the user's process waiting


if __name__ == "__main__":
    main()
