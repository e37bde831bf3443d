"""Start-up, from launching Python: the import, and the time to a first generation."""

import os
import subprocess
import sys
import tempfile
import time
from statistics import median

from common import header, row

#: Prints the time at the first generation. The search is the default one, with tracking on.
FIRST_GENERATION = """
import os, time, numpy as np, parsimon
from parsimon_core.registry import registry

class Watcher:
    @parsimon.hookimpl
    def parsimon_generation_finished(self, search):
        print(time.time())
        search.stop()

registry().plugins.append(Watcher())
X = np.random.default_rng(0).normal(size=(1000, 10))
{}.fit(X, X[:, 0] * X[:, 1] + X[:, 2])
"""
FORMULA = FIRST_GENERATION.format("parsimon.SymbolicRegressor()")
MODEL = "from sklearn.linear_model import Ridge" + FIRST_GENERATION.format(
    "parsimon.ParsimonySearchCV(Ridge())"
)


def seconds(code: str, folder: str) -> tuple[float, float]:
    """Until the time that the code prints, and until it has exited."""
    env = os.environ | {"NUMBA_CACHE_DIR": folder}
    began = time.time()
    done = subprocess.run([sys.executable, "-c", code], cwd=folder, env=env, capture_output=True)
    done.check_returncode()
    return float(done.stdout) - began, time.time() - began


if __name__ == "__main__":
    header("Step", "Seconds", "Until exit")
    with tempfile.TemporaryDirectory() as folder:
        for label, code, repeats in (
            ("`import parsimon`", "import parsimon, time; print(time.time())", 5),
            ("First generation, very first run (compiles, creates the store)", FORMULA, 1),
            ("First generation of a formula search, kernels cached", FORMULA, 5),
            ("First generation of a ridge search", MODEL, 5),
        ):
            times = [seconds(code, folder) for _ in range(repeats)]
            row(label, *(f"{median(column):.2f}" for column in zip(*times, strict=True)))
