import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
from sklearn.linear_model import Ridge
from sklearn.model_selection import KFold

import parsimon
from helpers import QUICK
from parsimon import CheckpointWarning, ParsimonError, ParsimonySearchCV, SymbolicRegressor
from parsimon import checkpoints as module
from parsimon_core.registry import registry


class CtrlC:
    """Interrupts at one generation, and notes which ones ran."""

    def __init__(self, at=None):
        self.at, self.seen = at, []
        registry().plugins[:] = [p for p in registry().plugins if not isinstance(p, CtrlC)] + [self]

    @parsimon.hookimpl
    def parsimon_generation_finished(self, generation):
        if generation.number == self.at:
            raise KeyboardInterrupt
        self.seen.append(generation.number)


@pytest.fixture(autouse=True)
def _save_every_generation(monkeypatch):
    monkeypatch.setattr(module, "WORK_PER_SAVE", 0)


def interrupted(estimator, table, at):
    CtrlC(at)
    with pytest.raises(KeyboardInterrupt):
        estimator.fit(*table)
    return CtrlC()


@pytest.mark.parametrize(
    "options",
    [
        *({"recipe": name} for name in registry().recipes),
        {"recipe": "hyb-parsimony", "scheme": {"name": "hybrid_swarm", "gamma": "adaptive"}},
        {"recipe": "ehd-gp", "scheme": "nsga2", "bloat_control": "lexicographic"},
    ],
)
def test_a_resumed_run_equals_an_unbroken_one(table, options):
    def estimator(**more):
        if options["recipe"].endswith(("gp", "formula")):
            return SymbolicRegressor(**options, **QUICK, **more)
        return ParsimonySearchCV(Ridge(), **options, **QUICK, **more)

    whole, broken = estimator().fit(*table), estimator(checkpoint="saves")
    watcher = interrupted(broken, table, 5)
    broken.fit(*table)
    assert watcher.seen[0] == 5
    assert broken.history_.equals(whole.history_)
    assert (broken.outcome(), broken.n_evaluations_) == (whole.outcome(), whole.n_evaluations_)
    assert len(list(Path("saves").glob("*.npz"))) == 2


def test_a_drawn_seed_is_resumed_too_in_the_same_mlflow_run(table, tracked):
    model = SymbolicRegressor(**QUICK | {"random_state": None}, checkpoint="saves")
    watcher = interrupted(model, table, 5)
    first = model.run_id_
    assert tracked().get_run(first).info.status == "KILLED"
    model.fit(*table)
    (run,) = tracked().search_runs(["1"])
    assert (watcher.seen[0], run.info.run_id, run.info.status) == (5, first, "FINISHED")
    logged = sorted((m.step, m.value) for m in tracked().get_metric_history(first, "loss/best"))
    assert logged == list(enumerate(model.history_.best_loss))
    assert run.data.metrics["result/loss"] == model.outcome()["loss"]


def test_other_data_or_settings_never_resume(table):
    X, y = table
    search = ParsimonySearchCV(Ridge(), max_generations=2, random_state=0, checkpoint="saves")
    search.fit(X, y)
    changes = [{"cv": KFold(5, shuffle=True)}, {"estimator__tol": 1}, {"keep_features": ["a"]}]
    fits = [lambda c=c: search.set_params(**c).fit(X, y) for c in changes]
    fits += [lambda: search.fit(X, y + 1), lambda: search.fit(X, y, sample_weight=X.a)]
    fits += [
        lambda f=f: parsimon.minimize(f, [(0, 1)], max_generations=2, checkpoint="saves")
        for f in (lambda x: x[0], lambda x: -x[0])
    ]
    for fit in fits:
        watcher = CtrlC()
        fit()
        assert watcher.seen == [0, 1]


@pytest.mark.parametrize("damage", [lambda b: b[:99], lambda b: b[:300] + b"x" * 50 + b[350:]])
def test_a_damaged_checkpoint_is_named_and_left_and_the_one_before_is_used(table, damage):
    model = SymbolicRegressor(**QUICK, checkpoint="saves")
    watcher = interrupted(model, table, 5)
    newest = max(Path("saves").glob("*.npz"))
    newest.write_bytes(content := damage(newest.read_bytes()))
    with pytest.warns(CheckpointWarning, match=newest.name):
        model.fit(*table)
    assert (watcher.seen[0], newest.read_bytes()) == (4, content)
    assert model.formula_ == SymbolicRegressor(**QUICK).fit(*table).formula_


def test_a_folder_that_cannot_be_made_is_refused_before_the_search(table):
    Path("file").touch()
    with pytest.raises(ParsimonError, match="Cannot keep checkpoints"):
        SymbolicRegressor(**QUICK, checkpoint="file/saves").fit(*table)


def test_kill_9_loses_nothing(tracked, python):
    code = """import sys, numpy as np, parsimon
X = np.random.default_rng(0).uniform(1, 2, (300, 4))
options = {"checkpoint": sys.argv[1]} if sys.argv[1:] else {"tracking": False}
model = parsimon.SymbolicRegressor(stop=[], max_generations=80, random_state=0, **options)
model.fit(X[:, :3], X[:, 0] / X[:, 1] + np.sin(5 * X[:, 2]) + X[:, 3])
print(model.formula_, model.history_.mean_size.sum())"""
    with subprocess.Popen([sys.executable, "-c", code, "saves"]) as process:
        while len(list(Path("saves").glob("*.npz"))) < 2 and process.poll() is None:
            time.sleep(0.01)
        os.kill(process.pid, signal.SIGKILL)
    assert process.returncode == -9
    assert python("-c", code, "saves").stdout == python("-c", code).stdout != ""
    (run,) = tracked().search_runs(["1"])
    steps = [m.step for m in tracked().get_metric_history(run.info.run_id, "size/mean")]
    assert run.info.status == "FINISHED"
    assert np.array_equal(sorted(steps), range(80))
