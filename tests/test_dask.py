"""On a real cluster of two worker processes."""

import json
import os
import signal
from pathlib import Path

import joblib
import numpy as np
import psutil
import pytest
from distributed import Client, LocalCluster
from sklearn.linear_model import Lasso

import parsimon
from helpers import QUICK
from parsimon import ParsimonySearchCV, Study, SymbolicRegressor

VARYING = ["seconds", "run_id"]


@pytest.fixture(scope="module")
def client():
    addresses = {"dashboard_address": "127.0.0.1:0", "worker_dashboard_address": "127.0.0.1:0"}
    cluster = LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", **addresses)
    with cluster, Client(cluster) as client:
        yield client


def test_a_study_survives_a_killed_worker_and_only_the_caller_logs(client, table, tracked):
    marker, caller = Path("killed").resolve(), os.getpid()

    @parsimon.register
    class Fatal(parsimon.Stop):
        """Defined here, as in a notebook. It kills the first worker that reaches seed 2."""

        def reason(self, search):
            if search.seed == 2 and os.getpid() != caller and not marker.exists():
                marker.touch()
                os.kill(os.getpid(), signal.SIGKILL)

    study = Study(SymbolicRegressor(stop="fatal", **QUICK), ["ehd-gp", "bcs-gp"], runs=4)
    with joblib.parallel_config(backend="dask"):
        spread = study.run(*table).runs
    study.n_jobs, study.estimator.tracking = 1, False
    assert marker.exists()
    assert spread.error.isna().all()
    assert spread.drop(columns=VARYING).equals(study.run(*table).runs.drop(columns=VARYING))
    assert [run.info.status for run in tracked().search_runs(["1"])] == ["FINISHED"] * 9
    commands = client.run(lambda: [c.cmdline() for c in psutil.Process().children()])
    assert "parsimon_tracking" not in str(commands)


def test_candidates_run_on_the_cluster_and_the_data_goes_to_each_worker_once(client, table):
    log = Path("arrivals").resolve()

    class Counted:
        """A scorer that travels with the data, and notes each time that it is unpacked."""

        def __call__(self, model, X, y):
            return model.score(X, y)

        def __getstate__(self):
            return {"log": log}

        def __setstate__(self, state):
            with state["log"].open("a") as file:
                print(os.getpid(), file=file)

    client.wait_for_workers(2)
    search = ParsimonySearchCV(
        Lasso(), scoring=Counted(), population_size=8, max_generations=4, random_state=0
    )
    alone = search.fit(*table).history_
    with joblib.parallel_config(backend="dask"):
        assert search.fit(*table).history_.equals(alone)
    arrivals = [int(pid) for pid in log.read_text().split() if int(pid) != os.getpid()]
    assert sorted(arrivals) == sorted(client.run(os.getpid).values())


def test_the_command_starts_a_local_cluster_or_joins_one(client, table, python):
    table[0].assign(y=table[1]).to_csv("data.csv", index=False)
    command = ["-m", "parsimon", "study", "data.csv", "--target", "y", "--model", "ridge", "--json"]
    command += ["--recipes", "ga-parsimony", "--runs", "2", "--scheduler"]
    local, joined = (
        [run["test_loss"] for run in json.loads(python(*command, where).stdout)["runs"]]
        for where in ("local", client.scheduler.address)
    )
    assert local == joined
    assert np.isfinite(local).all()
