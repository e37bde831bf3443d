"""Against real MLflow stores and a real server."""

import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path
from urllib.request import ProxyHandler, build_opener

import numpy as np
import psutil
import pytest
from mlflow import MlflowClient
from sklearn.linear_model import Ridge

import parsimon
from helpers import QUICK, free_port
from parsimon import Formula, ParsimonError, ParsimonySearchCV, Recipe, SymbolicRegressor, minimize
from parsimon_plugins.digest import digest
from parsimon_tracking.channel import Channel

SMALL = {"max_generations": 3, "random_state": 0}


def test_runs_hold_their_recipe_seed_digest_history_and_result(tracked, table):
    X, y = table
    model = SymbolicRegressor(selection="tournament", **QUICK | {"random_state": None}).fit(X, y)
    search = ParsimonySearchCV(Ridge(), **SMALL).fit(X, y)
    client = tracked()
    for fitted in (model, search):
        run = client.get_run(fitted.run_id_)
        assert run.info.status == "FINISHED"
        assert run.data.params["seed"] == str(fitted.seed_)
        assert run.data.params["data.digest"] == digest(X, y)
        for name in ("best_loss", "mean_size"):
            logged = sorted(
                (m.step, m.value) for m in client.get_metric_history(run.info.run_id, name)
            )
            assert logged == list(enumerate(fitted.history_[name]))

    data, folder = (
        client.get_run(model.run_id_).data,
        Path(client.download_artifacts(model.run_id_, "")),
    )
    assert data.params["selection.tournament.size"] == "5"
    assert data.tags["result/formula"] == str(model.formula_)
    assert Formula.load(folder / "formula.json") == model.formula_
    replay = SymbolicRegressor(recipe=Recipe.load(folder / "recipe.toml"), tracking=False)
    assert replay.set_params(random_state=model.seed_).fit(X, y).formula_ == model.formula_
    data = client.get_run(search.run_id_).data
    assert data.metrics["result/score"] == search.best_score_
    assert json.loads(data.tags["result/features"]) == list(search.get_feature_names_out())


def test_the_digest_sees_one_cell_and_not_the_container(table):
    X = np.zeros((100_000, 4))
    edited = X.copy()
    edited[70_000, 2] = 1e-9
    assert digest(X) == digest(np.asfortranarray(X)) != digest(edited)
    assert digest(table[0]) == digest(table[0].to_numpy())


def test_tracking_can_be_turned_off(monkeypatch):
    assert minimize(sum, [(0, 1)], **SMALL).run_id is None  # by the variable
    monkeypatch.delenv("PARSIMON_TRACKING")
    assert minimize(sum, [(0, 1)], tracking=False, **SMALL).run_id is None
    assert not list(Path().iterdir())


def test_failed_and_interrupted_runs_are_marked(tracked):
    class CtrlC(parsimon.Stop):
        def reason(self, search):
            raise KeyboardInterrupt

        def metrics(self):
            return {"bad:key": 1, "endless": np.inf}

    with pytest.raises(ParsimonError):
        minimize(lambda x: np.nan, [(0, 1)])
    with pytest.warns(RuntimeWarning, match="Interrupted"):
        minimize(sum, [(0, 1)], stop=CtrlC())
    runs = tracked().search_runs(["1"], order_by=["start_time"])
    assert [run.info.status for run in runs] == ["FAILED", "KILLED"]
    assert runs[1].data.metrics["bad_key"] == 1
    assert "endless" not in runs[1].data.metrics


def test_a_killed_process_leaves_a_killed_run(tracked, python):
    code = """import os, parsimon
class Die(parsimon.Stop):
    def reason(self, search):
        if len(search.history) > 1:
            os.kill(os.getpid(), 9)
parsimon.minimize(sum, [(0, 1)], stop=Die())"""
    minimize(sum, [(0, 1)], **SMALL)  # creates the store
    assert python("-c", code).returncode == -9
    deadline = time.monotonic() + 60
    while not (killed := tracked().search_runs(["1"], "status = 'KILLED'")):
        assert time.monotonic() < deadline
        time.sleep(0.2)
    assert "best_loss" in killed[0].data.metrics


def test_the_users_process_is_left_alone_and_the_writer_sends_no_telemetry(
    tracked, python, monkeypatch
):
    monkeypatch.delenv("MLFLOW_DISABLE_TELEMETRY")
    code = """import os, sys, parsimon, psutil
run_id = parsimon.minimize(sum, [(0, 1)], max_generations=2).run_id
writer = psutil.Process().children()[0].environ()
print(len(run_id), "mlflow" in sys.modules, os.environ.get("MLFLOW_DISABLE_TELEMETRY"),
      writer["MLFLOW_DISABLE_TELEMETRY"])"""
    done = python("-W", "error", "-c", code)
    assert (done.stdout, done.stderr) == ("32 False None true\n", "")


def test_a_store_in_an_odd_folder_and_one_that_was_deleted(tracked, monkeypatch):
    Path("50%25 é?#").mkdir()
    monkeypatch.chdir("50%25 é?#")
    for _ in range(2):
        run_id = minimize(sum, [(0, 1)], **SMALL).run_id
        assert run_id.encode() in Path("mlflow.db").read_bytes()
        Path("mlflow.db").unlink()


def test_processes_can_create_a_store_together(tracked):
    code = "import parsimon; parsimon.minimize(sum, [(0, 1)], max_generations=2)"
    for process in [subprocess.Popen([sys.executable, "-c", code]) for _ in range(3)]:
        assert process.wait() == 0
    assert [run.info.status for run in tracked().search_runs(["1"])] == ["FINISHED"] * 3


def test_a_server_that_is_down_costs_a_warning_and_not_the_result(tracked, monkeypatch):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"http://me:secret@127.0.0.1:{free_port()}")
    with pytest.warns(parsimon.TrackingWarning, match="not logged") as caught:
        result = minimize(sum, [(0, 1)], **SMALL)
    assert result.fun < 0.1
    assert result.run_id is None
    assert len(caught) == 1
    assert "secret" not in str(caught[0].message)


def test_a_writer_that_dies_is_replaced(tracked):
    def kill(x):
        Channel.current().process.kill()
        return 0

    with pytest.warns(parsimon.TrackingWarning, match="ended with"):
        minimize(kill, [(0, 1)], population_size=2, max_generations=1)
    run_id = minimize(sum, [(0, 1)], **SMALL).run_id
    assert tracked().get_run(run_id).info.status == "FINISHED"


def test_the_ui_serves_the_runs_on_loopback_and_takes_new_ones(tracked, monkeypatch, python):
    local, port = minimize(sum, [(0, 1)], **SMALL).run_id, free_port()
    command = ["-m", "parsimon", "ui", "--port", str(port)]
    with subprocess.Popen([sys.executable, *command], stdout=subprocess.PIPE, text=True) as ui:
        try:
            link, address = ui.stdout.readline().split()[-1], f"http://127.0.0.1:{port}"
            assert link.startswith(f"{address}/#/experiments/1/runs")
            assert b"<title>MLflow</title>" in build_opener(ProxyHandler({})).open(link).read()
            family = psutil.Process(ui.pid).children(recursive=True)
            sockets = [s for p in family for s in p.net_connections() if s.status == "LISTEN"]
            assert {s.laddr.ip for s in sockets} == {"127.0.0.1"}
            assert f"Port {port} is in use" in python(*command).stderr

            monkeypatch.setenv("MLFLOW_TRACKING_URI", address)
            monkeypatch.setenv("MLFLOW_EXPERIMENT_NAME", "mine")
            remote, client = minimize(sum, [(0, 1)], **SMALL).run_id, MlflowClient(address)
            assert client.get_run(local).info.status == "FINISHED"
            assert client.get_experiment(client.get_run(remote).info.experiment_id).name == "mine"
        finally:
            os.kill(ui.pid, signal.SIGTERM)
    _, alive = psutil.wait_procs(family, timeout=20)
    assert not [p for p in alive if p.status() != psutil.STATUS_ZOMBIE]
