import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.stats import mannwhitneyu
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import train_test_split

import parsimon
from parsimon import ParsimonError, ParsimonySearchCV, Study, StudyReport, SymbolicRegressor
from parsimon.studies.statistics import holm

SMALL = {"population_size": 40, "max_generations": 4}


def study(recipes=("ehd-gp", "bcs-gp"), **options):
    return Study(SymbolicRegressor(**SMALL), recipes, **{"runs": 3, "n_jobs": 1} | options)


def report_of(**losses):
    rows = [
        {"dataset": "d", "recipe": name, "seed": i, "test_loss": loss, "size": 10 - i}
        | {"curves": {"best_loss": [9, loss][: 1 + i % 2], "best_size": [1, 3][: 1 + i % 2]}}
        for name, values in losses.items()
        for i, loss in enumerate(values)
    ]
    return StudyReport(rows, held_out=True)


@pytest.mark.parametrize("resplit", [True, False])
def test_each_row_is_the_run_that_its_seed_gives(table, resplit):
    runs = study(resplit=resplit, random_state=5).run(*table).runs
    assert list(zip(runs.recipe, runs.seed, strict=True))[:3] == [
        ("ehd-gp", 5),
        ("bcs-gp", 5),
        ("ehd-gp", 6),
    ]
    for run in runs.itertuples():
        X, X_test, y, y_test = train_test_split(*table, random_state=run.seed if resplit else 5)
        model = SymbolicRegressor(recipe=run.recipe, random_state=run.seed, **SMALL).fit(X, y)
        assert (run.model, run.size) == (str(model.formula_), model.formula_.size)
        assert run.test_loss == pytest.approx(np.mean((model.predict(X_test) - y_test) ** 2))


def test_workers_give_the_same_table_know_registered_components_and_log_here(table, tracked):
    @parsimon.register
    class First(parsimon.Selection):
        def select(self, population, n, rng):
            return population.order[rng.integers(3, size=n)]

    recipes, data = {"plain": "ehd-gp", "mine": {"selection": "first"}}, {"a": table, "b": table}
    one, two = (study(recipes, runs=2, n_jobs=n).run(data).runs for n in (1, 2))
    assert one.drop(columns=["seconds", "run_id"]).equals(two.drop(columns=["seconds", "run_id"]))
    assert one.error.isna().all()
    children = [tracked().get_run(i).data for i in two.run_id]
    assert [child.params["recipe"] for child in children] == list(two.recipe)
    assert [child.metrics["result/test_loss"] for child in children] == list(two.test_loss)
    (parent,) = {child.tags["mlflow.parentRunId"] for child in children}
    assert "report.html" in [artifact.path for artifact in tracked().list_artifacts(parent)]


def test_model_searches_and_classifiers(table):
    X, y = table
    search = ParsimonySearchCV(LogisticRegression(), cv=2, population_size=4, max_generations=2)
    report = Study(search, ["ga-parsimony"], runs=1, n_jobs=1).run(X, y > y.median())
    assert -1 <= report.runs.test_loss[0] < -0.5
    search = ParsimonySearchCV(Ridge(), max_generations=3)
    report = Study(search, ["pso-parsimony"], runs=2, n_jobs=1, test_size=0).run(X, y)
    assert report.summary["loss mean"][0] == report.runs.loss.mean()


def test_a_failed_run_is_a_row_with_its_reason(table):
    class Flaky(parsimon.Stop):
        def reason(self, search):
            if search.seed == 1:
                raise RuntimeError("<b>out of luck</b>")

    report = study({"flaky": {"stop": Flaky()}}).run(*table)
    assert report.runs.error.isna().tolist() == [True, False, True]
    assert report.runs.error[1].endswith("RuntimeError: <b>out of luck</b>")
    assert report.summary.runs[0] == 2
    assert "&lt;b&gt;out of luck" in report._repr_html_()
    assert "out of luck" in repr(report)
    nothing = study().run(table[0], table[1] * np.nan)
    assert "0 runs finished and 6 failed" in nothing._repr_html_()


def test_a_study_goes_on_where_it_stopped_and_never_reuses_another_setting(table):
    first = study(runs=2, checkpoint="kept").run(*table).runs
    more = study(runs=3, checkpoint="kept").run(*table).runs
    assert more.seconds[:4].tolist() == first.seconds.tolist()
    study(runs=1, checkpoint="kept").run(table[0], table[1] + 1)
    study({"ehd-gp": {"recipe": "ehd-gp", "max_size": 9}}, runs=1, checkpoint="kept").run(*table)
    assert len(list(Path("kept").glob("*.json"))) == 6 + 2 + 1


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"recipes": ["ehd-gp", "bsc-gp"]}, "did you mean 'bcs-gp'"),
        ({"recipes": ["ehd-gp", "ehd-gp"]}, "Two recipes"),
        ({"recipes": {"a": {"selecton": "random"}}}, "did you mean 'selection'"),
        ({"recipes": []}, "at least one"),
        ({"runs": 0}, "runs = 0"),
        ({"test_size": 1}, "test_size = 1"),
    ],
)
def test_a_bad_plan_is_refused_before_any_run(table, options, message):
    with pytest.raises(ParsimonError, match=message):
        study(**options).run(*table)


def test_the_summary_and_its_most_accurate_quarter():
    """The quarter is two runs: the 1, and the smallest of the three 2s."""
    every, quarter = report_of(a=[2, 2, 1, 2, 5, 6, 7, 7]).summary.to_dict("records")
    assert (every["test_loss mean"], every["test_loss median"], every["size mean"]) == (4, 3.5, 6.5)
    assert every["test_loss std"] == pytest.approx((44 / 7) ** 0.5)
    assert (quarter["runs"], quarter["test_loss mean"], quarter["size mean"]) == (2, 1.5, 7.5)


def test_the_tests():
    a, b = [1, 2, 3, 4, 7], [5, 6, 8, 9, np.inf]
    tests = report_of(a=a, b=b).tests.set_index(["measure", "lower"])
    found = tests.loc["test_loss", "a"]
    assert found.effect == 23 / 25
    assert found.p == pytest.approx(4 / 252) == mannwhitneyu(a, b, alternative="less").pvalue
    assert found.p_holm == pytest.approx(8 / 252)
    assert tests.significant.tolist() == [True, False, False, False]
    assert holm(np.array([0.04, 0.01, 0.03, 0.6])) == pytest.approx([0.09, 0.04, 0.09, 0.6])


def test_a_run_that_has_ended_keeps_its_last_value_in_the_curves():
    curves = report_of(a=[0, 5]).curves
    assert (curves.best_loss.tolist(), curves.best_size.tolist()) == ([9, 7], [1, 2])


def test_the_report_is_one_file_in_which_labels_stay_text():
    report_of(**{"<script>$\\x$": [1, 2, 3, np.inf], "_b": [2, 2, 2, 2]}).save("report.html")
    page = Path("report.html").read_text()
    assert "<script>" not in page
    assert "&lt;script&gt;" in page
    assert re.findall(r'src="(.{10})', page) == ["data:image"] * 3


def test_the_command(table, python):
    table[0].assign(y=table[1]).to_csv("data.csv", index=False)
    Path("mine.toml").write_text('base = "hyb-parsimony"\nselection = "tournament"')
    command = ["-m", "parsimon", "study", "data.csv", "--target", "y", "--model", "ridge"]
    options = ["--recipes", "ga-parsimony,mine.toml", "--runs", "2", "--out", "report.html"]
    done = python(*command, *options, "--json")
    runs = pd.DataFrame(json.loads(done.stdout)["runs"])
    assert runs.recipe.tolist() == ["ga-parsimony", "mine"] * 2
    assert (runs.test_loss < 1.5).all()
    assert "Mann-Whitney" in Path("report.html").read_text()
    assert "did you mean" in python(*command, "--recipes", "ga-parsimoni").stderr
