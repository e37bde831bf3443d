"""Against real MLflow stores."""

import json
import subprocess
import sys
import time
from pathlib import Path
from xml.etree import ElementTree
from zipfile import ZipFile, is_zipfile

import mlflow
import numpy as np
import pytest
from sklearn.linear_model import Ridge
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import parsimon
from helpers import QUICK
from parsimon import Formula, ParsimonError, ParsimonySearchCV, Recipe, SymbolicRegressor, minimize
from parsimon_plugins.digest import digest
from parsimon_tracking.channel import Channel

SMALL = {"max_generations": 3, "random_state": 0}


def test_runs_hold_their_recipe_seed_digest_history_and_result(tracked, table, monkeypatch):
    X, y = table
    model = SymbolicRegressor(selection="tournament", **QUICK | {"random_state": None}).fit(X, y)
    search = ParsimonySearchCV(Ridge(), **SMALL).fit(X, y)
    client = tracked()
    monkeypatch.setenv("MLFLOW_TRACKING_URI", client.tracking_uri)
    for fitted in (model, search):
        run = client.get_run(fitted.run_id_)
        assert run.info.status == "FINISHED"
        assert run.data.params["seed"] == str(fitted.seed_)
        assert run.data.params["data.digest"] == digest(X, y)
        for name, column in (("loss/best", "best_loss"), ("size/mean", "mean_size")):
            logged = sorted(
                (m.step, m.value) for m in client.get_metric_history(run.info.run_id, name)
            )
            assert logged == list(enumerate(fitted.history_[column]))

    data, folder = (
        client.get_run(model.run_id_).data,
        Path(client.download_artifacts(model.run_id_, "")),
    )
    assert data.params["selection.tournament.size"] == "5"
    assert data.tags["result/model"] == str(model.formula_)
    assert Formula.load(folder / "model/formula.json") == model.formula_
    replay = SymbolicRegressor(recipe=Recipe.load(folder / "recipe.toml"), tracking=False)
    assert replay.set_params(random_state=model.seed_).fit(X, y).formula_ == model.formula_
    data = client.get_run(search.run_id_).data
    assert data.metrics["result/loss"] == -search.best_score_
    assert data.tags["result/model"].startswith(", ".join(search.get_feature_names_out()))
    names = {"recipe.toml", "front.json", "front.svg", "history.svg", "versions.json", "model"}
    assert {path.name for path in folder.iterdir()} == names | {"formula.txt"}
    assert json.loads((folder / "versions.json").read_text())["numpy"] == np.__version__
    assert ElementTree.parse(folder / "front.svg").find(".//{*}polyline").get("points")
    for fitted in (model, search):
        loaded = mlflow.pyfunc.load_model(f"runs:/{fitted.run_id_}/model")
        for given in (X, X[X.columns[::-1]], X.to_numpy()):
            assert loaded.predict(given) == pytest.approx(fitted.predict(X), rel=1e-12)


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
    assert runs[1].data.metrics["search/bad_key"] == 1
    assert "search/endless" not in runs[1].data.metrics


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
    assert "loss/best" in killed[0].data.metrics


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
    for process in [subprocess.Popen([sys.executable, "-c", code]) for _ in range(8)]:
        assert process.wait() == 0
    assert [run.info.status for run in tracked().search_runs(["1"])] == ["FINISHED"] * 8


def test_a_failed_run_keeps_its_best_so_far(tracked, table):
    class Bug(parsimon.Stop):
        def reason(self, search):
            return {}[0] if len(search.history) == 3 else None

    model = SymbolicRegressor(stop=Bug(), **QUICK)
    with pytest.raises(parsimon.PluginError, match="KeyError"):
        model.fit(*table)
    (run,) = tracked().search_runs(["1"])
    assert (run.info.status, run.data.tags["result/stop_reason"]) == ("FAILED", "PluginError")
    assert run.data.metrics["result/loss"] < table[1].var() / 2
    assert not hasattr(model, "formula_")


def test_a_model_that_holds_rows_is_uploaded_only_on_request(tracked, table):
    X, y = table
    knn = make_pipeline(StandardScaler(with_mean=False, with_std=False), KNeighborsRegressor())
    options = {"population_size": 2, "max_generations": 1, "keep_features": ["a"], "cv": 2}

    def leaked():
        files = [path for path in Path().rglob("*") if path.is_file()]
        archives = [ZipFile(path) for path in files if is_zipfile(path)]
        contents = [z.read(n) for z in archives for n in z.namelist()] + [
            p.read_bytes() for p in files
        ]
        forms = (X.a[5].tobytes(), f"{X.a[5]:.12f}"[:-2].encode())
        return any(form in content for form in forms for content in contents)

    SymbolicRegressor(**QUICK).fit(X, y)
    ParsimonySearchCV(Ridge(), **options).fit(X, y)
    withheld = ParsimonySearchCV(knn, **options).fit(X, y)
    said = tracked().get_run(withheld.run_id_).data.tags["result/model_upload"]
    assert said.startswith("withheld, since KNeighborsRegressor may hold training rows")
    assert not leaked()
    ParsimonySearchCV(knn, tracking=parsimon.Tracking(upload_rows=True), **options).fit(X, y)
    assert leaked()


def test_a_fit_nests_under_the_active_run_and_autolog_sees_no_inner_fit(tracked, python):
    code = """import mlflow, numpy as np, parsimon
from sklearn.linear_model import Lasso
mlflow.set_experiment("mine")
mlflow.sklearn.autolog(log_models=False, silent=True)
X = np.random.default_rng(0).normal(size=(50, 3))
search = parsimon.ParsimonySearchCV(Lasso(), population_size=3, max_generations=2)
search.fit(X, X[:, 0])
with mlflow.start_run() as outer:
    print(outer.info.run_id, search.fit(X, X[:, 0]).run_id_)"""
    outer, inner = python("-c", code).stdout.split()
    runs = {run.info.run_id: run for run in tracked().search_runs(["0", "1"])}
    assert len(runs) == 3
    assert runs[inner].data.tags["mlflow.parentRunId"] == outer
    assert not runs[outer].data.params


def test_a_deleted_experiment_does_not_stop_logging(tracked):
    minimize(sum, [(0, 1)], **SMALL)
    tracked().delete_experiment("1")
    run = tracked().get_run(minimize(sum, [(0, 1)], **SMALL).run_id)
    assert tracked().get_experiment(run.info.experiment_id).name == "parsimon-2"


def test_a_folder_where_no_store_can_be_made_does_not_stop_a_fit(tracked):
    Path("mlflow.db.lock").mkdir()  # stops even root, which permissions would not
    with pytest.warns(parsimon.TrackingWarning, match="not logged") as caught:
        result = minimize(sum, [(0, 1)], **SMALL)
    assert (result.fun < 0.1, result.run_id, len(caught)) == (True, None, 1)


def test_a_writer_that_dies_is_replaced(tracked):
    def kill(x):
        Channel.current().process.kill()
        return 0

    with pytest.warns(parsimon.TrackingWarning, match="ended with"):
        minimize(kill, [(0, 1)], population_size=2, max_generations=1)
    run_id = minimize(sum, [(0, 1)], **SMALL).run_id
    assert tracked().get_run(run_id).info.status == "FINISHED"
