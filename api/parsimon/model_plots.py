"""Figures of a fitted `ParsimonySearchCV`. Each function returns a matplotlib `Figure`."""

from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from sklearn.utils.validation import check_is_fitted

from parsimon_core import Array


def front(search: Any) -> Figure:
    """The best score at each number of features, with the tolerance and the returned model."""
    figure, axes = _figure(search, 4, xlabel="features", ylabel="cross-validated score")
    table, results = search.front_, search.cv_results_
    best, limits = table["score"].max(), table["score"].min()
    shown = results["mean_test_score"] >= limits
    points = results["n_features"][shown], results["mean_test_score"][shown]
    axes.plot(*points, ".", color="0.8", label="candidates")
    axes.axhspan(best - search.tolerance_, best, alpha=0.15, label="tolerance")
    axes.plot(table["size"], table["score"], "o-", drawstyle="steps-post", label="front")
    axes.plot(search.support_.sum(), search.best_score_, "*", markersize=16, label="returned")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.legend(loc="lower right")
    return figure


def features_by_generation(search: Any, most: int = 30) -> Figure:
    """The share of each generation's new candidates that had each of the commonest features."""
    shown = _commonest(search, most)
    figure, axes = _figure(search, 1.5 + len(shown) / 5, xlabel="generation")
    masks = np.array([support[shown] for support in search.cv_results_["support"]])
    born, shares = search.cv_results_["generation"], np.zeros((len(search.history_), len(shown)))
    for generation, row in enumerate(shares):
        new = masks[born == generation]
        row[:] = new.mean(axis=0) if len(new) else np.nan
    image = axes.imshow(shares.T, aspect="auto", vmin=0, vmax=1, interpolation="nearest")
    figure.colorbar(image, label="share of new candidates")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    _name_rows(axes, search, shown)
    return figure


def feature_frequency(search: Any, most: int = 30) -> Figure:
    """How often the models on the front have each feature. The returned ones are in colour."""
    shown = _commonest(search, most)
    figure, axes = _figure(search, 1.5 + len(shown) / 5, xlabel="share of the front's models")
    colours = np.where(search.support_[shown], "C0", "0.7")
    axes.barh(range(len(shown)), _frequencies(search)[shown], color=colours)
    axes.invert_yaxis()
    _name_rows(axes, search, shown)
    return figure


def _figure(search: Any, height: float, **labels: str) -> tuple[Figure, Any]:
    check_is_fitted(search)
    figure = Figure(figsize=(7, height), layout="constrained")
    return figure, figure.add_subplot(**labels)


def _names(search: Any) -> list[str]:
    return list(
        getattr(search, "feature_names_in_", (f"x{j}" for j in range(len(search.support_))))
    )


def _frequencies(search: Any) -> Array:
    check_is_fitted(search)
    models = [set(features) for features in search.front_["features"]]
    return np.array([sum(name in model for model in models) for name in _names(search)]) / len(
        models
    )


def _commonest(search: Any, most: int) -> Array:
    return np.lexsort((-_frequencies(search), ~search.support_))[:most]


def _name_rows(axes: Any, search: Any, shown: Array) -> None:
    names = _names(search)
    axes.set_yticks(range(len(shown)), [names[j] for j in shown], parse_math=False)
