"""The default formula search beside Operon and others, on real data: one thread, 5 splits of 75/25.

Results are kept in --out, so a second call resumes, and two calls can share the sets between them.
"""

import argparse
import time
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from sklearn.metrics import r2_score
from sklearn.model_selection import train_test_split
from threadpoolctl import threadpool_limits

import peers
from common import friedman, header, kept, row
from parsimon import Recipe, SymbolicRegressor
from parsimon_core import Array

TUNING = ["tower", "concrete", "yacht", "power_plant", "no2", "wine_red", "pollution"]
OTHER = ["dow_chemical", "airfoil", "energy_cooling", "cpu_act", "crime", "nikuradse_1"]
OTHER += ["triazines", "california_houses"]
SPLITS, CURVE_SPLITS = 5, 2

#: What `auto` becomes without each ingredient.
WITHOUT: dict[str, dict[str, Any]] = {
    "screening": {"scheme": {"name": "termwise", "candidates": 1}},
    "fitted constants": {"objective": {"name": "least_squares", "iterations": 0}},
    "term pruning": {"objective": {"name": "least_squares", "pruning": False}},
    "leave-one-out": {"objective": {"name": "least_squares", "leave_one_out": False}},
    "patterns": {"crossover": "subtree", "mutation": ["subtree", "insert", "point", "hoist"]},
    "restarts": {"scheme": {"name": "termwise", "patience": 10**9}},
    "ridge as a rival": {"objective": {"name": "least_squares", "shrinkage": False}},
}


def ours(X: Array, y: Array, seed: int, seconds: float | None, **options: Any) -> peers.Fitted:
    model = SymbolicRegressor(max_time=seconds, random_state=seed, tracking=False, **options)
    return peers.Fitted(model.fit(X, y).predict, model.formula_.size)


def method(name: str, dataset: str) -> Callable[..., peers.Fitted]:
    """From a name such as "ridge", "operon-10", "parsimon-1", "half-4" or "without-patterns"."""
    kind, _, setting = name.partition("-")
    if kind == "without":
        return partial(
            ours, seconds=1, recipe=Recipe.load("auto-formula").replace(**WITHOUT[setting])
        )
    if kind == "half":
        return partial(
            ours, seconds=float(setting), max_size=int(medians("operon-10", "size")[dataset] / 2)
        )
    if kind == "parsimon":
        return partial(ours, seconds=float(setting) if setting else None)
    fit = peers.standardised(getattr(peers, kind))
    return lambda X, y, seed: fit(X, y, seed, *([int(setting)] if setting else []))


@cache
def table(dataset: str) -> Array:
    return pd.read_csv(given.data / "regression" / f"{dataset}.csv.gz").to_numpy(float)


def measure(name: str, dataset: str, seed: int) -> dict[str, Any]:
    X, X_test, y, y_test = train_test_split(
        table(dataset)[:, :-1], table(dataset)[:, -1], random_state=seed
    )
    fit, began = method(name, dataset), time.perf_counter()
    fitted = fit(X, y, seed)
    seconds, predictions = time.perf_counter() - began, fitted.predict(X_test)
    finite = bool(np.isfinite(predictions).all())
    r2 = float(r2_score(y_test, predictions)) if finite else -np.inf
    return {"r2": r2, "finite": finite, "size": float(fitted.size), "seconds": seconds}


@cache
def runs(name: str, splits: int = SPLITS) -> pd.DataFrame:
    return pd.DataFrame(
        kept(given.out / name / f"{dataset}-{seed}.json", partial(measure, name, dataset, seed))
        | {"set": dataset}
        for dataset in given.sets
        for seed in range(splits)
    )


def medians(name: str, column: str = "r2", splits: int = SPLITS) -> pd.Series:
    return runs(name, splits).groupby("set", sort=False)[column].median()


def accuracy() -> None:
    names = ["ridge", "operon-10", "parsimon-1", "half-4", "parsimon-10"]
    header("Data", *names)
    for half, label in (
        (TUNING, "Mean, tuning half"),
        (OTHER, "Mean, other half"),
        (given.sets, "Mean"),
    ):
        sets = [dataset for dataset in half if dataset in given.sets]
        for shown in [*([[dataset] for dataset in sets] if half is not given.sets else []), sets]:
            cells = (
                (medians(name)[shown].mean(), medians(name, "size")[shown].mean()) for name in names
            )
            texts = (f"{r2:.3f} ({size:.0f})".removesuffix(" (nan)") for r2, size in cells)
            row(f"**{label}**" if shown is sets else shown[0], *texts)
    ahead = medians("parsimon-1") >= medians("operon-10")
    print(
        f"\nAt 1 s, at least Operon's on {ahead.sum()} of {len(ahead)}; not on",
        *ahead.index[~ahead],
    )
    gaps = medians("parsimon-10") - np.maximum(medians("operon-10"), medians("ridge"))
    print("At 10 s, over 0.01 below Operon or ridge:", gaps[gaps < -0.01].round(3).to_dict())
    for name in names[1:]:
        found = runs(name)
        print(
            f"{name}: {(found.r2 < -0.1).sum()} of {len(found)} below -0.1,",
            f"lowest {found.r2.min():.2f}, {(~found.finite).sum()} not finite,",
            f"{found.seconds.min():.2f} to {found.seconds.max():.2f} s",
        )


def defaults() -> None:
    header("With no settings", "Mean R2", "Mean size", "Median seconds", "Longest")
    found = [medians("parsimon", column, CURVE_SPLITS) for column in ("r2", "size", "seconds")]
    row(
        "",
        f"{found[0].mean():.3f}",
        f"{found[1].mean():.0f}",
        *(f"{s:.1f}" for s in (found[2].median(), found[2].max())),
    )


def ingredients() -> None:
    header(
        "Without", "Change in the median set's error", "In the worst set's", "Mean R2", "Mean size"
    )
    whole = 1 - medians("parsimon-1", splits=CURVE_SPLITS)
    for label, name in ({"nothing": "parsimon-1"} | {k: f"without-{k}" for k in WITHOUT}).items():
        r2, size = (medians(name, column, CURVE_SPLITS) for column in ("r2", "size"))
        change = (1 - r2) / whole - 1
        row(
            label,
            f"{change.median():+.1%}",
            f"{change.max():+.0%}",
            f"{r2.mean():.3f}",
            f"{size.mean():.0f}",
        )


def curves() -> None:
    """Each set counts by the ratio of its error to that of Operon at 10 s."""
    figure = Figure((6.4, 3.8), layout="constrained")
    axes, unit = figure.subplots(), 1 - medians("operon-10", splits=CURVE_SPLITS)
    for kind, limits in {
        "parsimon": [0.1, 0.3, 1, 10],
        "operon": [1, 3, 10],
        "gplearn": [3],
        "boosting": [""],
    }.items():
        names = [f"{kind}-{limit}".rstrip("-") for limit in limits]
        errors = [((1 - medians(name, splits=CURVE_SPLITS)) / unit).median() for name in names]
        if kind != "operon":  # whose measured time includes a forest that is not its own
            limits = [medians(name, "seconds", CURVE_SPLITS).median() for name in names]
        axes.plot(limits, errors, "o-", label=kind)
        print(kind, *(f"{t:.2f} s: {e:.2f}" for t, e in zip(limits, errors, strict=True)), sep=", ")
    axes.set(xscale="log", xlabel="seconds", ylabel="test error over Operon's at 10 s, median set")
    axes.legend()
    figure.savefig(given.out / "formula-curves.png", dpi=110)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (accuracy, defaults, ingredients, curves)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="+", choices=parts)
    parser.add_argument("--data", type=Path, required=True, help="holds regression/NAME.csv.gz")
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--sets", nargs="+", default=TUNING + OTHER)
    given = parser.parse_args()
    ours(*friedman(100, 5), 0, 0.1)  # loads the kernels
    with threadpool_limits(1):
        for part in given.parts:
            parts[part]()
