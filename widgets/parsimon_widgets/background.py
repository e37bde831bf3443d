"""What the workbench starts beside a search: a study, and MLflow's UI."""

import atexit
import json
import socket
import subprocess
import sys
import threading
from collections.abc import Callable, Sequence
from urllib.parse import quote

from parsimon import Study, StudyReport
from parsimon.running import observed
from parsimon_core import ParsimonError, Search, hookimpl
from parsimon_tracking.store import UI_HOST
from parsimon_widgets.run import Run


class BackgroundStudy:
    """A study of some runs' mixes, swaps included. It runs in one thread, so that it can stop."""

    def __init__(self, chosen: Sequence[Run], repeats: int, changed: Callable[[], None]) -> None:
        if not chosen:
            raise ParsimonError("Choose the runs whose mixes the study should compare.")
        if len({run.plan.task for run in chosen}) > 1:
            raise ParsimonError("A study compares runs with the same data, target and model.")
        self.report: StudyReport | None = None
        self.error: Exception | None = None
        self.started, self.total, self.ended = 0, repeats * len(chosen), False
        self._search: Search | None = None
        self._changed, self._stopping = changed, False
        self.thread = threading.Thread(target=self._work, args=(chosen, repeats), daemon=True)

    def stop(self) -> None:
        self._stopping = True
        if self._search:
            self._search.request_stop()

    @hookimpl
    def parsimon_run_started(self, search: Search) -> None:
        self._search, self.started = search, self.started + 1
        self._changed()

    @hookimpl
    def parsimon_generation_finished(self) -> None:
        if self._stopping:
            raise KeyboardInterrupt  # which ends a study as Ctrl-C does

    def _work(self, chosen: Sequence[Run], repeats: int) -> None:
        try:
            with observed(self):
                self.report = _study(chosen, repeats)
        except KeyboardInterrupt:
            pass
        except Exception as error:
            self.error = error
        finally:
            self.ended, self._search = True, None
            self._changed()


def _study(chosen: Sequence[Run], repeats: int) -> StudyReport:
    plan, mixes = chosen[0].plan, {}
    job = plan.job()
    for run in chosen:
        model = run.plan.searcher(job, {})
        model.recipe = model.recipe.replace(swaps=run.replay.settings.swaps)
        mixes[run.name] = model.get_params(deep=False)
    split = plan.roles.get("split", "random")
    study = Study(plan.searcher(job, {}), mixes, runs=repeats, split=split, n_jobs=1)
    return study.run(job.data.X, job.data.y, groups=job.data.groups)


class MlflowPages:
    """`parsimon ui`, started when first needed and ended with the kernel."""

    _server: subprocess.Popen[str] | None = None
    _runs_page = ""
    _starting = threading.Lock()

    @classmethod
    def link(cls, run_ids: Sequence[str]) -> str:
        """The page of one run, or the comparison of several."""
        with cls._starting:
            if cls._server is None or cls._server.poll() is not None:
                cls._start()
        site, _, page = cls._runs_page.partition("/#/experiments/")
        if len(run_ids) == 1:
            return cls._runs_page.replace("/runs?", f"/runs/{run_ids[0]}?")
        runs, experiments = (quote(json.dumps(ids)) for ids in (run_ids, page.split("/")[:1]))
        return f"{site}/#/compare-runs?runs={runs}&experiments={experiments}"

    @classmethod
    def close(cls) -> None:
        if cls._server:
            cls._server.terminate()
            cls._server.communicate()
            cls._server = None

    @classmethod
    def _start(cls) -> None:
        with socket.create_server((UI_HOST, 0)) as probe:
            port = probe.getsockname()[1]
        command = [sys.executable, "-P", "-m", "parsimon", "ui", "--port", str(port)]
        cls._server = subprocess.Popen(command, stdout=subprocess.PIPE, text=True)
        assert cls._server.stdout is not None
        cls._runs_page = cls._server.stdout.readline().strip().removeprefix("Open ")
        if not cls._runs_page:
            raise ParsimonError("MLflow's UI did not start; `parsimon ui` in a terminal says why.")


atexit.register(MlflowPages.close)
