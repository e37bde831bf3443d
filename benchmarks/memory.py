"""Peak memory on 1,000,000 x 20 float64 rows: the process, with its data, plus MLflow's writer."""

import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import pandas as pd
import psutil

from common import friedman, header, row

ROWS, COLUMNS = 1_000_000, 20
SET_UP = f"""
import sys; sys.path.append({str(Path(__file__).parent.resolve())!r})
import pandas as pd, parsimon
from common import friedman
from sklearn.linear_model import Ridge
X, y = friedman({ROWS}, {COLUMNS})
"""
FIT = ["-m", "parsimon", "fit", "big.csv", "--target", "y", "--max-time", "10", "--seed", "0"]
CASES = {
    "`SymbolicRegressor`, array": [
        "-c",
        SET_UP + "parsimon.SymbolicRegressor(max_time=10).fit(X, y)",
    ],
    "`SymbolicRegressor`, DataFrame": [
        "-c",
        SET_UP + "X = pd.DataFrame(X); parsimon.SymbolicRegressor(max_time=10).fit(X, y)",
    ],
    "`ParsimonySearchCV(Ridge())`": [
        "-c",
        SET_UP + "parsimon.ParsimonySearchCV(Ridge(), max_time=10).fit(X, y)",
    ],
    "`parsimon fit`": FIT,
    "`parsimon fit --model ridge`": [*FIT, "--model", "ridge"],
}


def peak(arguments: list[str], folder: str) -> tuple[float, float]:
    """The highest sum of resident megabytes, sampled every 10 ms, and the seconds in all."""
    began, most = time.perf_counter(), 0
    process = psutil.Popen([sys.executable, *arguments], cwd=folder, stdout=subprocess.DEVNULL)
    while process.poll() is None:
        with suppress(psutil.Error):
            # A child that has not yet started its own program shares its parent's pages.
            family = [process, *(c for c in process.children() if c.cmdline() != process.cmdline())]
            most = max(most, sum(member.memory_info().rss for member in family))
        time.sleep(0.01)
    if process.returncode:
        raise SystemExit(f"{arguments} failed")
    return most / 1e6, time.perf_counter() - began


if __name__ == "__main__":
    X, y = friedman(ROWS, COLUMNS)
    print(f"3 x {X.nbytes / 1e6:.0f} MB + 500 MB = {3 * X.nbytes / 1e6 + 500:.0f} MB\n")
    header("Interface, with 10 s to search", "Peak MB", "Seconds in all")
    with tempfile.TemporaryDirectory() as folder:
        table = pd.DataFrame(X).add_prefix("x").assign(y=y)
        table.to_csv(Path(folder, "big.csv"), index=False, float_format="%.6f")
        for label, arguments in CASES.items():
            row(label, *(f"{figure:.0f}" for figure in peak(arguments, folder)))
