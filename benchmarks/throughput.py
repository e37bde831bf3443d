"""Trees a second in a whole `std-gp` run beside Operon with no local search; the core's share.

Both have 1000 trees, the same rows and functions, and one thread. Operon's length limit is raised
for as long as the mean length that it evaluates stays below ours. Our time is that of
`SymbolicRegressor.fit`, theirs that of `GeneticProgrammingAlgorithm.Run` alone.
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np
import pyoperon
import pyoperon.sklearn

from common import friedman, header, row
from parsimon import Recipe, SymbolicRegressor
from parsimon_core import Array

OPERON_GENERATIONS, SEEDS, COLUMNS = 60, 3, 10


def ours(X: Array, y: Array, seed: int, tracking: bool = False) -> tuple[int, float, float]:
    """Trees evaluated, seconds, and mean length."""
    every_row = {"name": "regression", "linear_scaling": False, "validation_share": 0}
    recipe = Recipe.load("std-gp").replace(objective=every_row)
    model = SymbolicRegressor(recipe=recipe, random_state=seed, tracking=tracking)
    began = time.perf_counter()
    model.fit(X, y)
    return model.n_evaluations_, time.perf_counter() - began, model.history_["mean_size"].mean()


def operon(X: Array, y: Array, seed: int, limit: int, watch: bool) -> tuple[int, float, float]:
    """The same. Watching lengths costs time, so a watched run is repeated unwatched to time it."""
    lengths: list[float] = [] if watch else [np.nan]
    seconds = []

    class Timed(pyoperon.GeneticProgrammingAlgorithm):
        def Run(self, rng: Any, callback: Any, threads: int, warm: bool) -> None:
            def note() -> None:
                lengths.append(np.mean([one.Genotype.Length for one in self.Individuals]))

            began = time.perf_counter()
            super().Run(rng, note if watch else None, threads, warm)
            seconds.append(time.perf_counter() - began)

    model = pyoperon.sklearn.SymbolicRegressor(
        allowed_symbols="add,sub,mul,div,pow,sqrt,constant,variable",
        objectives=["mse"],
        optimizer_iterations=0,
        local_search_probability=0.0,
        population_size=1000,
        generations=OPERON_GENERATIONS,
        max_evaluations=10**12,
        mutation_probability=0.15,
        max_length=limit,
        max_depth=15,
        initialization_max_length=min(30, limit),
        epsilon=0.0,
        n_threads=1,
        random_state=seed,
    )
    with patch.object(pyoperon, "GeneticProgrammingAlgorithm", Timed):
        model.fit(X.copy(), y.copy())
    return model.stats_["evaluation_count"], seconds[0], float(np.mean(lengths))


def matched(X: Array, y: Array, seed: int, length: float) -> tuple[int, float, float]:
    """Operon's run with the highest mean length found that is not above `length`."""
    low, high, best = int(length), 2 * int(length), (0.0, 0)
    for _ in range(4):
        limit = (low + high) // 2
        mean = operon(X, y, seed, limit, watch=True)[2]
        low, high = (limit, high) if mean <= length else (low, limit)
        best = max(best, (mean, limit)) if mean <= length else best
    count, seconds, _ = operon(X, y, seed, best[1], watch=False)
    return count, seconds, best[0]


def core_share(rows: int) -> float:
    """Of py-spy's samples of tracked runs, the share spent in the core, pluggy and the tracker."""
    with tempfile.TemporaryDirectory() as folder:
        spy = [Path(sys.executable).with_name("py-spy"), "record", "--full-filenames", "-r", "500"]
        script = [sys.executable, Path(__file__).resolve(), str(rows)]
        options = ["--nonblocking", "--format", "raw", "--output", "stacks", "--"]
        subprocess.run([*spy, *options, *script], cwd=folder, capture_output=True, check=False)
        stacks = [
            line.rsplit(" ", 1)
            for line in Path(folder, "stacks").read_text(errors="ignore").splitlines()
        ]
    core = total = 0
    for stack, count in stacks:
        owned = [frame for frame in stack.split(";") if "parsimon_" in frame or "pluggy" in frame]
        if owned and owned[0].startswith("Search.__iter__"):
            total += int(count)
            core += int(count) * (f"parsimon_plugins{os.sep}" not in owned[-1])
    return core / total


def main() -> None:
    header("Rows", "Mean length", "Operon's", "Trees a second", "Operon's", "Ratio", "Core, hooks")
    for rows in (750, 5000):
        X, y = friedman(rows, COLUMNS)
        ours(X, y, 0)
        mine = np.array([ours(X, y, seed) for seed in range(SEEDS)])
        length = np.average(mine[:, 2], weights=mine[:, 0])
        count, seconds, their_length = matched(X, y, 0, length)
        speed, peer = mine[:, 0].sum() / mine[:, 1].sum(), count / seconds
        row(
            *(f"{rows:,}", f"{length:.1f}", f"{their_length:.1f}"),
            *(f"{speed:,.0f}", f"{peer:,.0f}", f"{speed / peer:.1f}x", f"{core_share(rows):.1%}"),
        )


if __name__ == "__main__":
    if len(sys.argv) == 1:
        main()
    else:
        for seed in range(SEEDS):
            ours(*friedman(int(sys.argv[1]), COLUMNS), seed, tracking=True)
