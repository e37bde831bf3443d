"""Kill both searches at random moments, resume them, and compare with unbroken runs."""

import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from sklearn.linear_model import Ridge

from common import friedman, header, row
from parsimon import ParsimonySearchCV, SymbolicRegressor

KILLS = 10


def fit(kind: str, seed: int, checkpoint: str | None) -> str:
    options = {"random_state": seed, "checkpoint": checkpoint, "tracking": False}
    model = ParsimonySearchCV(Ridge(), stop=[], **options)
    if kind == "formula":
        model = SymbolicRegressor(
            recipe="bcs-gp", population_size=300, max_generations=25, **options
        )
    model.fit(*friedman(300, 20))
    return json.dumps([model.outcome(), model.history_.to_dict("list")])


if __name__ == "__main__" and sys.argv[1:]:
    fit(sys.argv[1], int(sys.argv[2]), sys.argv[3])
elif __name__ == "__main__":
    rng = np.random.default_rng(0)
    header("Search", "Killed mid-run", "Equal to the unbroken run")
    for kind in ("formula", "model"):
        killed = equal = seed = 0
        while killed < KILLS:
            began, whole = time.perf_counter(), fit(kind, seed := seed + 1, None)
            length = time.perf_counter() - began
            with tempfile.TemporaryDirectory() as folder:
                with subprocess.Popen([sys.executable, __file__, kind, str(seed), folder]) as child:
                    while not any(Path(folder).glob("*.npz")) and child.poll() is None:
                        time.sleep(0.005)
                    time.sleep(rng.uniform(0, 0.9 * length))
                    child.kill()
                if child.returncode == -9:
                    killed, equal = killed + 1, equal + (fit(kind, seed, folder) == whole)
        row(kind, killed, equal)
