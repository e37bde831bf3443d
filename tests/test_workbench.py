"""The workbench, driven through its widgets and methods. test_browser.py drives it in a page."""

import time
from datetime import datetime
from pathlib import Path
from typing import Annotated, Literal

import numpy as np
import pytest
from pydantic import Field

import parsimon
from parsimon import ParsimonError, PluginError, Recipe
from parsimon_widgets import Workbench, sample

ENDLESS = {"population_size": 60, "max_generations": 10**6, "stop": []}
SHORT = {"population_size": 30, "max_generations": 3}


@pytest.fixture
def bench(table):
    made = Workbench(*table, recipe="std-gp")
    yield made
    made.close()


def everything(widget):
    return [widget, *(w for child in getattr(widget, "children", ()) for w in everything(child))]


def control(bench, kind, parameter):
    lines = everything(bench.choices.mixer.pages[kind])
    return next(w for w in lines if f"pm-parameter-{parameter}" in w._dom_classes).children[1]


def finish(bench, **mix):
    bench.choose(**mix)
    bench.run()
    assert bench.wait(120)
    assert bench.message.value == bench.result.message.value == ""


def steps(bench, n):
    for _ in range(n):
        bench.step()
        assert bench.wait(120)


def copied(bench, X=None, y=None):
    exec(bench.python(), names := {"X": X, "y": y})
    return names


def test_a_steered_run_is_repeated_by_its_code_and_by_its_recipe(bench, table):
    bench.choose(**ENDLESS)
    steps(bench, 3)
    run = bench.runs[0]
    assert (run.state, len(run.history), bench.buttons["run"].description) == (
        "Paused",
        3,
        "Resume",
    )
    bench.choose(selection="rank", bloat_control=["tarpeian", "parsimony_rerank"])
    control(bench, "bloat_control", "rate").value = 0.6
    bench.run()
    while len(run.history) < 8:
        time.sleep(0.001)
    bench.stop()
    bench.wait()
    assert "From generation 3: selection = rank" in bench.progress.swaps.value
    assert "tarpeian(rate=0.6)" in bench.progress.swaps.value
    assert bench.progress.loss.value.count("pm-swap") == 1

    bench.progress.points.children[1].click()
    again = copied(bench, *table)
    assert (
        again["picked"]["formula"] == bench.picked["formula"] == bench.estimator.front_.formula[1]
    )
    assert again["model"].history_.equals(bench.estimator.history_)

    bench.result.save()
    saved = parsimon.SymbolicRegressor(recipe="run-1.toml", random_state=0)
    assert saved.fit(again["job"].data.X, again["job"].data.y).history_.equals(
        bench.estimator.history_
    )
    Path("run-1.toml").write_text("mine")
    bench.result.save()
    assert Path("run-1.toml").read_text() == "mine"


@pytest.mark.parametrize("job", ["Formula", "Model search"])
def test_the_default_recipe_can_be_stopped_and_repeated(table, job):
    bench = Workbench(*table)
    bench.choices.job.value = job
    steps(bench, 2)
    bench.run()
    bench.stop()
    bench.wait()
    assert copied(bench, *table)["model"].outcome() == bench.estimator.outcome()
    assert "held-out rows" in bench.result.caption.value


def test_a_classifiers_front_shows_features_and_held_out_counts():
    bench = Workbench()
    assert bench.buttons["run"].disabled
    bench.choices.data.picker.value = "breast cancer"
    bench.choices.job.value, bench.choices.recipe.value = "Model search", "ga-parsimony"
    finish(bench, population_size=6, max_generations=2)
    bench.pick(0)
    assert bench.result.message.value == ""
    assert all(name in bench.result.features.value for name in bench.picked["features"])
    assert "malignant" in bench.result.fit.value
    assert float(bench.result.caption.value.split("accuracy ")[1].split()[0]) > 0.8


def test_a_pause_does_not_count_against_max_time(bench):
    bench.choose(max_time=600, **ENDLESS)
    steps(bench, 1)
    search = bench.runs[0].steering.search
    search.seconds = 700
    steps(bench, 1)
    assert (bench.runs[0].state, len(search.history)) == ("Paused", 2)


def test_a_registered_plugin_gets_its_controls_from_its_declaration(bench):
    @parsimon.register
    class Picky(parsimon.Selection):
        share: Annotated[float, Field(gt=0, le=1)] = 0.3
        end: Literal["best", "worst"] = "best"
        eager: bool = False
        limit: Annotated[int, Field(ge=1)] | None = None

        def select(self, population, n, rng): ...

    bench.choices.mixer.kinds.value = "selection"
    next(
        w for w in everything(bench.choices.mixer.pages["selection"]) if hasattr(w, "options")
    ).value = "picky"
    given = {"share": 0.5, "end": "worst", "eager": True, "limit": "4"}
    for name, value in given.items():
        control(bench, "selection", name).value = value
    kinds = [type(control(bench, "selection", name)).__name__ for name in given]
    assert kinds == ["FloatSlider", "Dropdown", "Checkbox", "Text"]
    assert bench.choices.mix["selection"][0] == Picky(share=0.5, end="worst", eager=True, limit=4)
    control(bench, "selection", "limit").value = "0"
    assert "Bad limit = 0" in bench.choices.message.value
    assert bench.buttons["run"].disabled


def test_a_choice_that_cannot_work_says_why(bench):
    bench.choices.mixer.kinds.value = "mutation"
    page = everything(bench.choices.mixer.pages["mutation"])
    labels = dict(next(w for w in page if hasattr(w, "options")).options)
    assert {"hoist", "flip (does not fit)"} <= labels.keys()
    assert "needs &#x27;a feature mask&#x27;" in page[-1].value
    bench.choose(**ENDLESS)
    steps(bench, 1)
    bench.choose(function=["add"])
    bench.run()
    assert "The function cannot change during a search" in bench.message.value
    assert bench.runs[0].state == "Paused"


def test_an_error_appears_with_its_cause_and_the_next_run_works(bench):
    @parsimon.register
    class Fragile(parsimon.Stop):
        def reason(self, search):
            raise KeyError("<i>")

    bench.choose(stop="fragile", **SHORT)
    bench.run()
    with pytest.raises(PluginError):
        bench.wait()
    assert "fragile&#x27; failed in `reason` with KeyError: &#x27;&lt;i&gt;" in bench.message.value
    with pytest.raises(ParsimonError, match="No run has ended"):
        bench.python()
    finish(bench, stop=[])
    assert len(bench.estimator.history_) == 3


@pytest.mark.parametrize("job", ["Formula", "Model search"])
def test_an_uploads_column_names_stay_text(job):
    table = sample("energy").iloc[:60, [0, 5]].set_axis(["<img src=x>'", '<img src=y>"'], axis=1)
    content = table.to_csv(index=False).encode()
    bench = Workbench(recipe="std-gp")
    bench.choices.data.upload.value = [
        {
            "name": "<img>.csv",
            "type": "",
            "size": 0,
            "content": memoryview(content),
            "last_modified": datetime.now(),
        }
    ]
    bench.choices.job.value = job
    finish(bench, **SHORT)
    pages = "".join(w.value for w in everything(bench) if type(w).__name__.startswith("HTML"))
    assert "&lt;img src=x" in pages
    assert "<img" not in pages
    assert copied(bench)["model"].outcome() == bench.estimator.outcome()


def test_a_file_that_cannot_be_read_says_so():
    Path("empty.csv").touch()
    bench = Workbench()
    bench.choices.data.picker.value = Path("empty.csv")
    assert "empty.csv" in bench.choices.data.message.value
    assert bench.buttons["run"].disabled


@pytest.mark.parametrize("paused", [False, True])
def test_running_the_cell_again_leaves_no_search_running(bench, table, paused):
    bench.choose(**ENDLESS)
    steps(bench, 1) if paused else bench.run()
    Workbench(*table)
    bench.runs[0].thread.join(120)
    assert bench.runs[0].state == "Stopped"


def test_runs_stand_side_by_side_and_a_study_compares_their_mixes(bench, tracked):
    finish(bench, **SHORT)
    steps(bench, 1)
    finish(bench, selection="rank")
    comparison, (first, second) = bench.comparison, bench.runs
    assert all(f"{run.score:.4f}" in comparison.table.value for run in bench.runs)
    logged = tracked().get_run(second.estimator.run_id_)
    assert logged.data.metrics["result/test_score"] == second.score
    assert "swaps.json" in [file.path for file in tracked().list_artifacts(logged.info.run_id)]
    bench.show(first)
    assert bench.estimator is first.estimator

    comparison.repeats.value = 2
    comparison.launch.click()
    comparison.study.thread.join(120)
    runs = comparison.study.report.finished
    assert runs.recipe.tolist() == ["Run 1", "Run 2"] * 2
    assert "rank" in tracked().get_run(runs.run_id[1]).data.params["swaps"]
    assert "<table" in comparison.report.value

    comparison.repeats.value = 1000
    comparison.launch.click()
    comparison.launch.click()
    comparison.study.thread.join(120)
    assert comparison.study.ended
    assert comparison.study.started <= 2


def test_arrays_and_a_recipe_file_are_taken():
    Recipe.load("std-gp").replace(**SHORT).save("short.toml")
    X = np.random.default_rng(0).random((40, 2))
    bench = Workbench(X, X[:, 0], recipe="short.toml")
    finish(bench)
    assert len(bench.estimator.history_) == 3
    with pytest.raises(ParsimonError, match="40 rows"):
        Workbench(X, X[:5, 0])
