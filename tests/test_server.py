"""Against a real MLflow server: its pages, and runs that outlive it."""

import json
import os
import shutil
import signal
import time
from pathlib import Path
from urllib.parse import quote

import psutil
import pytest
from mlflow import MlflowClient

import parsimon
from helpers import QUICK, Server
from parsimon import Study, SymbolicRegressor, TrackingWarning, minimize


@pytest.fixture(scope="module")
def shared_server(tmp_path_factory):
    server = Server(tmp_path_factory.mktemp("server"))
    yield server
    server.stop()


@pytest.fixture
def server(shared_server, tracked, monkeypatch, request):
    """Running, with an experiment for this test alone."""
    shared_server.start()
    monkeypatch.setenv("MLFLOW_TRACKING_URI", shared_server.address.replace("//", "//me:secret@"))
    monkeypatch.setenv("MLFLOW_EXPERIMENT_NAME", request.node.name)
    remote = MlflowClient(shared_server.address)
    shared_server.experiment = remote.create_experiment(request.node.name)
    return shared_server


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs `chromium` on the PATH")
def test_a_browser_compares_a_studys_runs(server, table):
    from playwright.sync_api import expect, sync_playwright

    recipes = {"plain": "ehd-gp", "tarpeian": {"recipe": "ehd-gp", "bloat_control": "tarpeian"}}
    report = Study(SymbolicRegressor(**QUICK), recipes, runs=2, n_jobs=1).run(*table)
    with sync_playwright() as playwright:
        options = {"executable_path": shutil.which("chromium"), "args": ["--disable-gpu"]}
        page = playwright.chromium.launch(**options).new_page()
        page.set_viewport_size({"width": 1280, "height": 1100})
        elsewhere = lambda url: not url.startswith(server.address) or "/assistant/" in url  # noqa: E731
        page.route(elsewhere, lambda route: route.abort())
        expect.set_options(timeout=30_000)

        page.goto(report.url)
        expect(page.get_by_text("study of plain, tarpeian").first).to_be_visible()

        runs = f"{server.address}/#/experiments/{server.experiment}/runs"
        page.goto(f"{runs}?workflowType=machine_learning&compareRunsMode=CHART")
        page.get_by_role("gridcell", name="study of plain").get_by_role("button").first.click()
        page.get_by_role("button", name="Close", exact=True).click()  # a side panel of MLflow's
        page.get_by_placeholder("Search metric charts").fill("^(loss/best|size/mean)")
        for metric in ("loss/best", "size/mean"):
            expect(page.get_by_role("heading", name=metric)).to_be_visible()
        # Two charts of four runs, and MLflow draws each line twice.
        expect(page.locator(".scatterlayer .trace .js-line")).to_have_count(16)
        if folder := os.environ.get("PARSIMON_SCREENSHOTS"):
            page.screenshot(path=Path(folder, "mlflow.png"))

        ids, experiments = (
            quote(json.dumps(list(v))) for v in (report.runs.run_id, [server.experiment])
        )
        page.goto(f"{server.address}/#/compare-runs?runs={ids}&experiments={experiments}")
        expect(page.get_by_role("rowheader", name="population_size")).to_be_attached()
        page.get_by_role("switch", name="Parameters - Show diff only").click()
        expect(page.get_by_role("rowheader", name="population_size")).to_have_count(0)
        expect(page.get_by_role("rowheader", name="bloat_control.tarpeian.rate")).to_be_attached()


def test_runs_outlive_their_server_and_sync_uploads_each_once(server, tracked, table, python):
    class Outage(parsimon.Stop):
        """Strikes once the server has the run's first generation."""

        how: int

        def reason(self, search):
            arrived = f"params.seed = '{search.seed}' and metrics.`loss/best` > -1"
            while len(search.history) == 2 and not remote.search_runs([server.experiment], arrived):
                assert search.seconds < 60
                time.sleep(0.1)
            if len(search.history) == 3:
                server.signal(self.how)

    remote, options, results = MlflowClient(server.address), {"max_generations": 9}, []
    for seed, stop in enumerate([Outage(how=signal.SIGSTOP), Outage(how=signal.SIGKILL), None]):
        with pytest.warns(TrackingWarning, match=r"kept in .*mlflow\.db.*parsimon sync") as caught:
            results.append(minimize(sum, [(0, 1)], stop=stop, random_state=seed, **options))
        server.signal(signal.SIGCONT)
        assert len(caught) == 1
        assert "secret" not in str(caught[0].message)
    with pytest.warns(TrackingWarning, match="kept in") as caught:
        Study(SymbolicRegressor(**QUICK), ["ehd-gp"], runs=2, n_jobs=1, random_state=7).run(*table)
    assert len(caught) == 1
    refused = python("-m", "parsimon", "sync")
    assert (refused.returncode, "still here" in refused.stderr) == (1, True)
    assert "secret" not in refused.stderr
    assert not any(b"secret@" in p.read_bytes() for p in Path().rglob("*") if p.is_file())

    server.stop()
    server.start()
    assert python("-m", "parsimon", "sync").stdout == "Uploaded 6 runs.\n"
    assert python("-m", "parsimon", "sync").stdout == "Uploaded 0 runs.\n"
    runs = {run.data.params.get("seed"): run for run in remote.search_runs([server.experiment])}
    assert [run.info.status for run in remote.search_runs([server.experiment])] == ["FINISHED"] * 6
    for seed, result in enumerate(results):
        run_id = runs[str(seed)].info.run_id
        logged = sorted((m.step, m.value) for m in remote.get_metric_history(run_id, "loss/best"))
        assert logged == list(enumerate(result.history["best_loss"]))
        assert "recipe.toml" in [artifact.path for artifact in remote.list_artifacts(run_id)]
    assert runs["8"].data.tags["mlflow.parentRunId"] == runs[None].info.run_id


def test_the_ui_listens_on_loopback_and_ends_with_its_command(server, python, monkeypatch):
    sockets = [s for p in server.family for s in p.net_connections() if s.status == "LISTEN"]
    assert {s.laddr.ip for s in sockets} == {"127.0.0.1"}
    assert python("-m", "parsimon", "ui").stdout.startswith(f"Open {server.address}/#/")
    monkeypatch.delenv("MLFLOW_TRACKING_URI")
    assert "is in use" in python("-m", "parsimon", "ui", "--port", server.port).stderr
    server.process.terminate()
    _, alive = psutil.wait_procs(server.family, timeout=20)
    assert not [p for p in alive if p.status() != psutil.STATUS_ZOMBIE]
