"""A study on Dask clusters of one and two workers, and what each of its runs costs the caller."""

import os
import tempfile
import time

from common import friedman, header, row
from parsimon import Study, SymbolicRegressor
from parsimon.studies.cluster import on_cluster


def seconds(runs: int, tracking: bool, **options: int) -> float:
    """One task per run, also on a single worker."""
    study = Study(SymbolicRegressor(tracking=tracking, **options), ["ehd-gp"], runs=runs, n_jobs=2)
    began = time.perf_counter()
    study.run(*friedman(1000, 10))
    return time.perf_counter() - began


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        header("Workers", "16 runs, untracked", "Tracked", "Per tiny run, untracked", "Tracked")
        for n_workers in (1, 2):
            with on_cluster("local", n_workers):
                seconds(4, True, max_generations=1)
                long = [seconds(16, on, max_generations=25) for on in (False, True)]
                tiny = [
                    seconds(60, on, population_size=2, max_generations=1) / 60
                    for on in (False, True)
                ]
                row(n_workers, *(f"{t:.1f} s" for t in long), *(f"{1000 * t:.0f} ms" for t in tiny))
