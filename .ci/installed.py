"""Use an installed parsimon as a user would: fit both kinds of model, predict, find the runs."""

import io
import json
import os
import subprocess
import sys
from pathlib import Path

os.environ["MLFLOW_DISABLE_TELEMETRY"] = "true"

import mlflow
import pandas as pd
from sklearn.datasets import make_friedman1
from sklearn.metrics import r2_score

import parsimon

assert Path(parsimon.__file__).is_relative_to(sys.prefix), "this is the checkout's parsimon"
command = Path(sys.executable).with_name("parsimon")
X, y = make_friedman1(600, 10, noise=0.5, random_state=0)
pd.DataFrame(X).add_prefix("x").assign(y=y).to_csv("data.csv", index=False)

for options, floor in (([], 0.8), (["--model", "ridge"], 0.6)):
    fit = [command, "fit", "data.csv", "--target", "y", "--seed", "0", "--out", "model", "--json"]
    result = json.loads(subprocess.check_output([*fit, *options]))
    printed = subprocess.check_output([command, "predict", "model", "data.csv"])
    run = mlflow.MlflowClient("sqlite:///mlflow.db").get_run(result["run_id"])
    assert result["test_score"] > floor
    assert r2_score(y, pd.read_csv(io.BytesIO(printed))["prediction"]) > floor
    assert run.info.status == "FINISHED"
    print(f"{options or 'formula'}: R2 {result['test_score']:.3f}, run {result['run_id']}")
