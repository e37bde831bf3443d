"""Both default searches through each interface, from launching Python to its exit, with tracking.

The tables have numbers, gaps, a text column and a date, and every interface reads them from CSV.
"""

import argparse
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

from common import header, row

SHAPES = [(300, 8), (200_000, 30)]
READ = """
import pandas as pd, parsimon
X = pd.read_csv("table.csv", parse_dates=["day"])
y = X.pop("y")
"""
RIDGE = """
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
model = parsimon.ParsimonySearchCV(make_pipeline(StandardScaler(), Ridge()), random_state=0)
"""
MODELS = {"Formula": "model = parsimon.SymbolicRegressor(random_state=0)\n", "Model search": RIDGE}
FIT = "model.fit(X[: len(X) * 3 // 4], y[: len(X) * 3 // 4])"
STUDY = "assert parsimon.Study(model, ['auto'], runs=2).run(X, y).runs.error.isna().all()"
WORKBENCH = """
from parsimon_widgets import Workbench
bench = Workbench(X, y)
bench.choices.job.value = {!r}
bench.run()
bench.wait()
bench.estimator.predict(X[:1])
"""


def table(rows: int, columns: int) -> pd.DataFrame:
    rng = np.random.default_rng(rows)
    X = pd.DataFrame(rng.lognormal(0, 0.4, (rows, columns - 2))).add_prefix("v")
    X["line"] = rng.choice(["north", "south", "east"], rows)
    X["day"] = pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(1000, size=rows), "D")
    X["y"] = X.v0 * X.v1 / (1 + X.v2) + (X.line == "east") + 0.1 * rng.normal(size=rows)
    return X.assign(v3=X.v3.mask(rng.random(rows) < 0.05))


def commands(job: str) -> dict[str, list[str]]:
    fit = ["-m", "parsimon", "fit", "table.csv", "--target", "y", "--seed", "0"]
    return {
        "Estimator": ["-c", READ + MODELS[job] + FIT],
        "`parsimon fit`": fit + ["--model", "ridge"] * (job != "Formula"),
        "Workbench": ["-c", READ + WORKBENCH.format(job)],
        "Study of two runs": ["-c", READ + MODELS[job] + STUDY],
    }


def seconds(arguments: list[str], folder: str) -> float:
    began = time.perf_counter()
    done = subprocess.run([sys.executable, *arguments], cwd=folder, capture_output=True, text=True)
    if done.returncode:
        raise SystemExit(done.stderr)
    return time.perf_counter() - began


if __name__ == "__main__":
    argparse.ArgumentParser(description=__doc__).parse_args()
    header("Search", "Table", *commands("Formula"))
    with tempfile.TemporaryDirectory() as folder:
        for shape in SHAPES:
            table(*shape).to_csv(Path(folder, "table.csv"), index=False, float_format="%.6g")
            if shape == SHAPES[0]:  # compiles, and creates the store
                seconds(commands("Formula")["Estimator"], folder)
            for job in MODELS:
                times = [f"{seconds(c, folder):.1f}" for c in commands(job).values()]
                row(job.lower(), "{:,} x {}".format(*shape), *times)
