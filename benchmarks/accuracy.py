"""`parsimon fit` beside plain ridge on the same held-out rows.

Usage: accuracy.py --data DIR, where DIR/regression holds tower.csv.gz and crime.csv.gz.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from sklearn.linear_model import Ridge
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from common import header, row
from parsimon.tables import read_table

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--seeds", type=int, default=5)
    given = parser.parse_args()
    header("Data", "Seed", "Test R2", "Ridge", "Scaled ridge", "Features", "Size", "Seconds")
    for name, options in (("tower", []), ("crime", ["--model", "ridge"])):
        path = given.data.resolve() / "regression" / f"{name}.csv.gz"
        for seed in range(given.seeds):
            command = ["fit", str(path), "--target", "target", "--seed", str(seed), "--json"]
            with tempfile.TemporaryDirectory() as folder:
                began = time.perf_counter()
                printed = subprocess.check_output(
                    [sys.executable, "-m", "parsimon", *command, *options], cwd=folder
                )
                seconds, result = time.perf_counter() - began, json.loads(printed)
            if not result["run_id"]:
                raise SystemExit("The run was not logged to MLflow.")
            table = read_table(path)
            target = table.pop("target")
            X, X_test, y, y_test = train_test_split(table, target, random_state=seed)
            peers = [
                peer.fit(X, y).score(X_test, y_test)
                for peer in (Ridge(), make_pipeline(StandardScaler(), Ridge()))
            ]
            row(
                *(name, seed, *(f"{score:.3f}" for score in (result["test_score"], *peers))),
                f"{len(result['features'])} of {result['columns']}",
                *(result["size"], f"{seconds:.1f}"),
            )
