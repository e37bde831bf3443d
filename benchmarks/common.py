"""What the benchmarks share: synthetic tables, timing and table output."""

import json
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from parsimon_core import Array
from parsimon_core.files import write_atomically


def friedman(rows: int, columns: int, seed: int = 0) -> tuple[Array, Array]:
    """Friedman's first problem, with inputs from 0.1 to 1.1."""
    rng = np.random.default_rng(seed)
    X = rng.uniform(0.1, 1.1, (rows, columns))
    y = 10 * np.sin(np.pi * X[:, 0] * X[:, 1]) + 20 * (X[:, 2] - 0.5) ** 2
    return X, y + 10 * X[:, 3] + 5 * X[:, 4] + rng.normal(size=rows)


def race(calls: Sequence[Callable[[], object]], seconds: float) -> list[float]:
    """Each call's median time. They take turns, at least five, so that noise hits them alike."""
    times: list[list[float]] = [[] for _ in calls]
    for call in calls:
        call()
    deadline = time.perf_counter() + seconds
    while len(times[0]) < 5 or time.perf_counter() < deadline:
        for call, taken in zip(calls, times, strict=True):
            began = time.perf_counter()
            call()
            taken.append(time.perf_counter() - began)
    return [float(np.median(taken)) for taken in times]


def header(*names: str) -> None:
    row(*names)
    row(*["---"] * len(names))


def row(*cells: Any) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def kept(path: Path, measure: Callable[[], dict[str, Any]]) -> dict[str, Any]:
    """What this file holds; the first call measures it. So a benchmark resumes."""
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(path, json.dumps(measure()).encode())
    return json.loads(path.read_text())
