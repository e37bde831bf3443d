import io
import json
import os
import pty
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from parsimon import Recipe
from parsimon.cli import main

FIT = ("fit", "data.csv", "--target", "y", "--seed", "0")


@pytest.fixture(autouse=True)
def data(table):
    frame = table[0].assign(y=table[1]).rename(columns={"a": "[b]flow (m³/h)"})
    frame.to_csv("data.csv", index=False)
    Recipe.load("ehd-gp").replace(population_size=200, max_generations=15).save("quick.toml")
    return frame


@pytest.fixture
def cli(monkeypatch, capsys):
    """Runs the command in this process. Gives the exit code or the error, and the output."""

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["parsimon", *arguments])
        with pytest.raises(SystemExit) as caught:
            main()
        return caught.value.code, capsys.readouterr().out

    return run


def test_the_demo_finds_and_logs_both(tracked, python):
    done = python("-m", "parsimon", "demo", "--json")
    formula, model = json.loads(done.stdout).values()
    assert formula["test_score"] > 0.999
    assert formula["features"] == ["mass", "speed", "height"]
    assert model["size"] < 10
    for result in (formula, model):
        logged = tracked().get_run(result["run_id"]).data.metrics
        assert logged["result/test_score"] == result["test_score"]
    assert "━" not in done.stderr


@pytest.mark.parametrize("options", [("--recipe", "quick.toml"), ("--model", "ridge")])
def test_fit_then_predict_with_columns_in_another_order(cli, data, options):
    code, printed = cli(*FIT, *options, "--out", "model", "--json")
    result = json.loads(printed)
    assert (code, result["rows"], result["run_id"]) == (0, 200, None)
    assert result["test_score"] > 0.9
    assert "[b]flow (m³/h)" in result["features"]
    assert ("formula" in result) == ("--recipe" in options)
    assert "[b]flow (m³/h)" in cli(*FIT, *options)[1]

    data[data.columns[::-1]].assign(note="text").to_csv("new.csv", index=False)
    predictions = pd.read_csv(io.StringIO(cli("predict", "model", "new.csv")[1]))["prediction"]
    assert np.corrcoef(predictions, data.y)[0, 1] > 0.95
    data.assign(b=[np.nan, *data.b[1:]]).to_csv("new.csv", index=False)
    assert np.isfinite(float(cli("predict", "model", "new.csv")[1].split()[1]))
    data.drop(columns="b").to_csv("new.csv", index=False)
    assert "no column 'b'" in cli("predict", "model", "new.csv")[0]


@pytest.mark.parametrize(
    "options",
    [("--ignore", "f", "--split", "time"), ("--model", "ridge", "--max-size", "3", "--group", "f")],
)
def test_a_rerun_replays_a_run_that_time_cut_short_and_refuses_other_data(
    cli, tracked, data, options
):
    first = json.loads(
        cli("fit", "data.csv", "--target", "y", "--max-time", "0.05", "--json", *options)[1]
    )
    code, printed = cli("rerun", first["run_id"], "data.csv", "--json")
    again = json.loads(printed)
    assert (first["stop_reason"], code, again["same"]) == ("max_time", 0, True)
    old, new = (tracked().get_run(run["run_id"]).data.metrics for run in (first, again))
    for name in ("search/evaluations", "size/mean", "loss/median", "result/loss"):
        assert old[name] == new[name]
    data.assign(b=data.b + 1e-9).to_csv("other.csv", index=False)
    assert "digests differ" in cli("rerun", first["run_id"], "other.csv")[0]
    assert "Cannot read the run" in cli("rerun", "0" * 32, "data.csv")[0]


@pytest.fixture
def plant():
    """y = 2*flow + 5 where the line is B, as a German spreadsheet saves it, with -200 for a gap."""
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"Nr": range(1, 121), "day": pd.date_range("2024-01-01", periods=120)})
    frame = frame.assign(flow=rng.uniform(1, 9, 120).round(2), line=rng.choice(["A", "B"], 120))
    frame["Y"] = 2 * frame.flow + 5 * (frame.line == "B")
    frame.loc[:1, "Y"] = frame.loc[:1, "flow"] = -200
    text = frame[::-1].to_csv(sep=";", decimal=",", index=False, date_format="%d/%m/%Y")
    Path("data.csv").write_text("Süd plant\n" + text, "cp1252")


@pytest.mark.parametrize("options", [("--max-size", "9"), ("--model", "ridge")])
def test_an_export_is_fitted_and_predictions_follow_its_conventions(cli, plant, options):
    assert "give --na -200 if it is a code" in cli(*FIT, *options)[0]
    result = json.loads(cli(*FIT, *options, "--na", "-200", "--out", "m", "--json")[1])
    assert (result["target"], result["rows"], result["features"]) == ("Y", 118, ["flow", "line"])
    assert "Left out 2 rows with no 'Y'" in result["notes"]

    Path("new.csv").write_text("LINE,remark,flow\nB,,1\nA,x,2\nA,,-200\nA,,\nunseen,,2\n")
    code, printed = cli("predict", "m", "new.csv")
    b, a, coded, empty, unseen = map(float, printed.split()[1:])
    assert (code, b, a) == (0, pytest.approx(7, abs=0.2), pytest.approx(4, abs=0.2))
    assert coded == empty == pytest.approx(10, abs=1.5)
    assert 3.8 < unseen < 9.2
    Path("new.csv").write_text("line,flow\nA,2024-01-01\n")
    assert "takes numbers in the column 'flow', but line 2" in cli("predict", "m", "new.csv")[0]


@pytest.mark.parametrize("options", [("--group", "batch"), ("--split", "time", "--order", "batch")])
def test_a_score_that_comes_from_memory_of_the_batch_is_not_reported(cli, options):
    rng = np.random.default_rng(0)
    batch = rng.permutation(np.repeat(np.arange(20), 8))
    batches = pd.DataFrame(rng.normal(size=(20, 3)), columns=["u", "v", "y"])
    batches.iloc[batch].assign(batch=batch).to_csv("data.csv", index=False)
    Recipe.load("ga").replace(population_size=6, max_generations=2).save("tiny.toml")
    common = ("data.csv", "--target", "y", "--model", "tree", "--seed", "0", "--json")
    scores = [
        json.loads(cli("fit", *common, "--recipe", "tiny.toml", *split)[1])["test_score"]
        for split in ((), options)
    ]
    assert scores[0] > 0.7 > 0.3 > scores[1]
    study = ("study", *common, "--recipes", "tiny.toml", "--runs", "1", "--jobs", "1")
    losses = [json.loads(cli(*study, *split)[1])["runs"][0]["test_loss"] for split in ((), options)]
    assert losses[1] > 1.5 * losses[0]


def test_whole_number_classes_stay_whole(cli, data):
    data.assign(y=(data.b > 2) * 1.0).to_csv("data.csv", index=False)
    cli(*FIT, "--model", "logistic", "--max-time", "0.1", "--out", "m")
    assert set(cli("predict", "m", "data.csv")[1].split()) == {"prediction", "0", "1"}


def test_a_constant_formula_predicts_every_row(cli):
    cli(*FIT, "--recipe", "quick.toml", "--max-size", "1", "--out", "model")
    assert len(cli("predict", "model", "data.csv")[1].splitlines()) == 201


def test_labels_are_classified_and_stay_text(cli, data):
    data.assign(y=np.where(data.b > 2, "=1+1", "low")).to_csv("data.csv", index=False)
    result = json.loads(cli(*FIT, "--model", "tree", "--max-time", "1", "--out", "m", "--json")[1])
    assert (result["metric"], "b" in result["features"]) == ("accuracy", True)
    assert "add --trust" in cli("predict", "m", "data.csv")[0]
    assert set(cli("predict", "m", "data.csv", "--trust")[1].split()) == {
        "prediction",
        "'=1+1",
        "low",
    }


ROWS = "1,2\n" * 9


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        (None, (), "'bad.csv': no such file"),
        ("", (), "is empty"),
        ("x,y\n", (), "no rows"),
        ("x,yy\n" + ROWS, (), "no column 'y'; did you mean 'yy'"),
        ("y\n1\n2\n", (), "no column beside"),
        ("x,y\n1,2\n", (), "the table has 1"),
        ("x,y\n1,inf\n" + ROWS, ("--model", "ridge"), "infinity"),
        ("x,y\n1,oops\n" + ROWS, ("--model", "ridge"), "'y' is not numeric: line 2 holds 'oops'"),
        ("x,y\n" + ROWS, ("--ignore", "z"), "no column 'z'"),
        ("x,y\n" + ROWS, ("--group", "y"), "all have the same group"),
        ("x,y\n" + ROWS, ("--sheet", "2"), "--sheet is for workbooks"),
        ("x,y\n" + "1,a\n" * 9, (), "choose a classifier with --model"),
        ("x,y\n" + ROWS, ("--recipe", "data.csv"), "Cannot use the recipe"),
        ("x,y\n" + ROWS, ("--model", "rigde"), "did you mean 'ridge'"),
        ("x,y\n" + ROWS, ("--seed", "-1"), "seed must be"),
        ("x,y\n" + ROWS, ("--max-time", "0"), "max_time"),
        ("x,y\n" + ROWS, ("--out", "missing/model"), "folder is missing"),
        ("x,y\n" + ROWS, ("--out", "bad.csv"), "is the input"),
    ],
)
def test_bad_input_gets_one_line_and_changes_no_file(cli, content, options, message):
    if content is not None:
        Path("bad.csv").write_text(content, "latin-1")
    Path("model").write_text("the old model")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    error, printed = cli("fit", "bad.csv", "--target", "y", "--out", "model", "--json", *options)
    assert message in error
    assert "\n" not in error
    assert printed == ""
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_an_error_exits_with_1_and_no_traceback(python):
    done = python("-m", "parsimon", "predict", "data.csv", "data.csv")
    assert (done.returncode, done.stdout) == (1, "")
    assert done.stderr == "Error: 'data.csv' is not a model that parsimon saved.\n"


def test_a_terminal_shows_a_bar_and_ctrl_c_keeps_the_best_so_far():
    endless = Recipe.load("std-gp").replace(stop=[], max_generations=10**9, max_time=60)
    endless.save("endless.toml")
    screen, terminal = pty.openpty()
    command = [sys.executable, "-m", "parsimon", *FIT, "--recipe", "endless.toml", "--json"]
    env = os.environ | {"TERM": "xterm"}
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=terminal, env=env) as process:
        os.close(terminal)
        shown = b""
        while b"generation" not in shown:
            shown += os.read(screen, 4096)
        process.send_signal(signal.SIGINT)
        result = json.loads(process.communicate(timeout=60)[0])
    os.close(screen)
    assert "━" in shown.decode(errors="ignore")
    assert (process.returncode, result["stop_reason"]) == (130, "interrupted")


def test_plugins_lists_components_and_recipes(cli):
    assert {"tournament", "offspring_selection", "ehd-gp"} <= set(cli("plugins")[1].split())
    components = json.loads(cli("plugins", "--json")[1])["components"]
    assert all(c["summary"] and all(c["parameters"].values()) for c in components)
