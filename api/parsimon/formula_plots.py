"""Figures of a formula and of its search. Each function returns a matplotlib Figure."""

from typing import Any

import numpy as np
from matplotlib.figure import Figure
from sklearn.utils.validation import check_is_fitted

from parsimon_plugins.formulas.formula import Formula
from parsimon_plugins.formulas.tokens import OPERATORS, compute, fold

MOST_POINTS = 5000
AVERAGED_ROWS, GRID = 200, 40


def front(model: Any) -> Figure:
    """A fitted SymbolicRegressor's loss against size, with its formula marked."""
    check_is_fitted(model)
    figure, table = Figure((6, 3.6), layout="constrained"), model.front_
    axes = figure.subplots()
    axes.step(table["size"], table["loss"], "o-", where="post", markersize=4)
    chosen = table[table["formula"] == model.formula_]
    axes.plot(chosen["size"], chosen["loss"], "*", markersize=14, label="the model")
    axes.set(xlabel="nodes", ylabel="loss", yscale="log" if table["loss"].min() > 0 else "linear")
    axes.legend()
    return figure


def tree(formula: Formula) -> Figure:
    """The formula's nodes, with the outermost sum as one."""
    labels: list[tuple[float, float, str]] = []
    edges: list[tuple[tuple[float, float], ...]] = []
    leaves = 0

    def leaf(token: Any) -> tuple[Any, ...]:
        return (formula.encoding.names[token] if isinstance(token, int) else f"{token:.3g}",)

    def apply(name: str, *parts: tuple[Any, ...]) -> tuple[Any, ...]:
        if name in ("add", "subtract"):
            terms = parts[0][1:] if parts[0][0] == "+" and parts[0][1:] else parts[:1]
            return "+", *terms, parts[1] if name == "add" else ("-", parts[1])
        return OPERATORS[name].text, *parts

    def place(node: tuple[Any, ...], level: int) -> tuple[float, float]:
        nonlocal leaves
        ends = [place(child, level + 1) for child in node[1:]]
        leaves += not ends
        here = level, float(np.mean([y for _, y in ends]) if ends else -leaves)
        labels.append((here[0], here[1], node[0]))
        edges.extend((here, end) for end in ends)
        return here

    place(fold(formula.tokens, leaf, apply), 0)
    depth = max(x for x, _, _ in labels)
    figure = Figure((2 + 0.7 * depth, 0.7 + 0.24 * leaves), layout="constrained")
    axes = figure.subplots()
    for edge in edges:
        axes.plot(*np.transpose(edge), color="0.6", linewidth=1)
    box = {"boxstyle": "round,pad=0.2", "facecolor": "white", "edgecolor": "0.6"}
    for x, y, label in labels:
        axes.text(x, y, label, ha="center", va="center", size=9, bbox=box, parse_math=False)
    axes.set(xlim=(-0.5, depth + 0.5), ylim=(-leaves - 0.6, -0.4))
    axes.set_axis_off()
    return figure


def residuals(formula: Formula, X: Any, y: Any) -> Figure:
    """The target and the residuals against the predictions."""
    some = slice(None, None, 1 + len(y) // MOST_POINTS)
    predicted, y = formula.predict(X)[some], np.asarray(y, float).ravel()[some]
    figure = Figure((8, 3.6), layout="constrained")
    left, right = figure.subplots(1, 2)
    for axes, values, name in ((left, y, "target"), (right, y - predicted, "residual")):
        axes.plot(predicted, values, ".", alpha=0.5, markersize=4)
        axes.set(xlabel="prediction", ylabel=name)
    left.axline((y[0], y[0]), slope=1, color="0.4", linewidth=1)
    right.axhline(0, color="0.4", linewidth=1)
    return figure


def partial_dependence(formula: Formula, X: Any) -> Figure:
    """The mean prediction as each input that the formula uses goes over its range."""
    narrow = formula.narrowed()
    table, names = narrow.encoding.transform(X), narrow.encoding.names
    rows = table[:: 1 + len(table) // AVERAGED_ROWS]
    across = min(4, max(1, len(names)))
    down = max(1, -(-len(names) // across))
    figure = Figure((0.5 + 2.4 * across, 2.2 * down), layout="constrained")
    panels = figure.subplots(down, across, sharey=True, squeeze=False).ravel()
    for j, (made, axes) in enumerate(zip(narrow.encoding.inputs, panels, strict=False)):
        is_flag = made.kind == "indicator"
        grid = np.linspace(table[:, j].min(), table[:, j].max(), 2 if is_flag else GRID)
        varied = np.tile(rows.astype(float), (len(grid), 1))
        varied[:, j] = grid.repeat(len(rows))
        means = compute(narrow.tokens, varied).reshape(len(grid), -1).mean(axis=1)
        axes.plot(grid, means, "o" if is_flag else "-")
        axes.set_xlabel(made.name, parse_math=False)
    for axes in panels[len(names) :]:
        axes.set_axis_off()
    panels[0].set_ylabel("mean prediction")
    return figure
