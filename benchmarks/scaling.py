"""The default formula search on long and wide tables, and with a plugin's function."""

import time
from typing import Any

import numpy as np

import parsimon
from common import friedman, header, race, row
from parsimon import SymbolicRegressor


def fit(rows: int, columns: int, **options: Any) -> tuple[SymbolicRegressor, float]:
    X, y = friedman(rows, columns)
    model, began = SymbolicRegressor(random_state=0, tracking=False, **options), time.perf_counter()
    return model.fit(X, y), time.perf_counter() - began


class Softplus(parsimon.Function):
    def apply(self, a: Any) -> Any:
        return np.log(1 + np.exp(a))


if __name__ == "__main__":
    fit(100, 5, max_generations=2)
    header("Table", "`max_time`", "Seconds", "Per generation", "Test R2 (at best 0.96)", "Size")
    shapes = [(100, 20, 1), (1000, 20, 1), (10_000, 20, 1), (100_000, 20, 1), (10**6, 20, 10)]
    for rows, columns, limit in [*shapes, (1000, 1000, 2), (1000, 20, 0.2)]:
        model, seconds = fit(rows, columns, max_time=limit)
        score, pace = model.score(*friedman(5000, columns, 1)), 1000 * seconds / len(model.history_)
        row(
            f"{rows:,} x {columns:,}",
            limit,
            f"{seconds:.2f}",
            f"{pace:.0f} ms",
            f"{score:.3f}",
            model.formula_.size,
        )
    choices = [["add", "mul", function] for function in ("tanh", Softplus())]
    calls = [lambda f=f: fit(2000, 10, functions=f, stop=[], max_generations=20) for f in choices]
    built_in, plugin = race(calls, 3)
    print(f"\n20 generations: {built_in:.2f} s with tanh, {plugin:.2f} s with a plugin's softplus.")
