"""A study's figures. Each has one row of panels per data set and one colour per recipe."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from scipy.stats import gaussian_kde

STYLES = ("-", "--", ":", "-.")


def densities(runs: pd.DataFrame, measures: Sequence[str]) -> Figure:
    """Kernel density estimates, with a tick for each run. Far outliers are counted, not drawn."""
    figure = Figure(layout="constrained")
    for axes, measure, groups in _panels(figure, runs, {name: name for name in measures}):
        everyone = np.concatenate([group[measure].to_numpy(float) for group, _ in groups])
        finite = [group[measure][np.isfinite(group[measure])] for group, _ in groups]
        quartiles = [values.quantile([0.25, 0.75]) for values in finite if len(values)]
        fence = max((high + 5 * (high - low) for low, high in quartiles), default=-np.inf)
        for values, (_, style) in zip(finite, groups, strict=True):
            values = values[values <= fence].to_numpy(float)
            axes.plot(values, 0 * values, "|", color=style["color"], markersize=12, alpha=0.7)
            if len(values) > 1 and np.ptp(values):
                unit, margin = values.std(), np.ptp(values) / 3
                grid = np.linspace(values.min() - margin, values.max() + margin, 200)
                axes.plot(grid, gaussian_kde(values / unit)(grid / unit) / unit, **style)
        beyond = (everyone > fence).sum()
        axes.set(xlabel=measure + (f" ({beyond} far to the right)" if beyond else ""), yticks=[])
        axes.set_ylabel("density")
    return figure


def curves(table: pd.DataFrame) -> Figure:
    figure = Figure(layout="constrained")
    titles = {"best_loss": "best loss", "best_size": "size of the best"}
    for axes, measure, groups in _panels(figure, table, titles):
        for group, style in groups:
            axes.plot(group["generation"], group[measure], **style)
        axes.set(xlabel="generation", ylabel=titles[measure])
    return figure


def _panels(
    figure: Figure, table: pd.DataFrame, measures: Mapping[str, str]
) -> Iterator[tuple[Any, str, list[tuple[pd.DataFrame, dict[str, Any]]]]]:
    """Each panel with its measure, and each recipe's rows with its line style."""
    datasets = table.groupby("dataset", sort=False)
    styles: dict[str, dict[str, Any]] = {
        recipe: {"color": f"C{i % 10}", "linestyle": STYLES[i // 10 % 4]}
        for i, recipe in enumerate(table["recipe"].unique())
    }
    figure.set_size_inches(10, 0.4 + 2.8 * len(datasets))
    grid = figure.subplots(len(datasets), len(measures), squeeze=False)
    for row, (dataset, some) in zip(grid, datasets, strict=True):
        groups = [(group, styles[recipe]) for recipe, group in some.groupby("recipe", sort=False)]
        row[0].set_title(dataset if len(datasets) > 1 else "", loc="left", parse_math=False)
        for axes, measure in zip(row, measures, strict=True):
            axes.spines[["top", "right"]].set_visible(False)
            yield axes, measure, groups
    lines = [Line2D([], [], **style) for style in styles.values()]
    legend = figure.legend(lines, list(styles), loc="outside upper center", ncols=5, frameon=False)
    for text in legend.get_texts():
        text.set_parse_math(False)
