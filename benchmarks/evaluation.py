"""Tree evaluation beside Operon's `EvaluateTrees`, on the same trees and rows.

Both write every prediction as float32, and their outputs are compared before they are timed.
`loss` is the path that a search takes: it sums the errors in float64 and writes nothing out.
"""

import numpy as np
import pyoperon

from common import friedman, header, race, row
from parsimon_core import Array, Recipe, Search
from parsimon_plugins.trees.evaluator import Evaluator
from parsimon_plugins.trees.genome import CONSTANT, VARIABLE, Trees
from parsimon_plugins.trees.problem import RegressionProblem

ARITHMETIC = ["add", "sub", "mul", "div"]
FUNCTIONS = {
    "arithmetic": ARITHMETIC,
    "transcendental": [*ARITHMETIC, "exp", "log", "sin", "cos", "pow"],
}
TREES_BY_ROWS = {500: 1000, 10_000: 1000, 1_000_000: 64}
COLUMNS = 10


def finite_trees(functions: list[str], n: int, X: Array, y: Array) -> tuple[Trees, Search]:
    """Random trees of 30 to 60 nodes that are finite on every row, so that none is cut short."""
    grower = {"name": "ptc2", "min_length": 30, "max_length": 60, "max_depth": 12}
    recipe = Recipe.load("std-gp").replace(
        function=functions, initialiser=grower | {"constant_range": 2.0, "constant_share": 0.2}
    )
    recipe = recipe.with_defaults(loss="squared", complexity="size")
    search = Search(recipe, RegressionProblem(X, y), seed=0)
    rows = Evaluator(lambda j: X[:, j], COLUMNS, y, search.representation.primitives)
    kept: list[Array] = []
    while len(kept) < n:
        trees = search.recipe["initialiser"][0].initialise(1000, search.representation, search.rng)
        kept += trees[np.isfinite(rows.fit(trees, None, np.inf)["error"])]
    return Trees.of(kept[:n]), search


def for_operon(nodes: Array, names: list[str], hashes: list[int]) -> pyoperon.Tree:
    stack: list[list[pyoperon.Node]] = []
    for symbol, arity, column, value in nodes.tolist():
        if symbol == CONSTANT:
            stack.append([pyoperon.Node.Constant(value)])
        elif symbol == VARIABLE:
            variable = pyoperon.Node(pyoperon.NodeType.Variable, hashes[column])
            variable.Value = value
            stack.append([variable])
        else:  # Operon keeps the first argument next to its function
            arguments = [node for argument in reversed(stack[-arity:]) for node in argument]
            stack[-arity:] = [[*arguments, getattr(pyoperon.Node, names[symbol].title())()]]
    return pyoperon.Tree(stack[0]).UpdateNodes()


def compare(label: str, n_rows: int) -> None:
    X, y = friedman(n_rows, COLUMNS)
    trees, search = finite_trees(FUNCTIONS[label], TREES_BY_ROWS[n_rows], X, y)
    primitives = search.representation.primitives
    one, two = (Evaluator(lambda j: X[:, j], COLUMNS, y, primitives, jobs) for jobs in (1, 2))
    table = np.asfortranarray(X, np.float32)
    dataset = pyoperon.Dataset(table)
    hashes = [v.Hash for v in sorted(dataset.Variables, key=lambda v: v.Index)]
    theirs = [for_operon(nodes, primitives.names, hashes) for nodes in trees]
    ours_out, their_out = np.empty((2, len(trees), n_rows), np.float32)
    calls = [
        lambda: pyoperon.EvaluateTrees(
            theirs, dataset, pyoperon.Range(0, n_rows), their_out.ravel(), 1
        ),
        lambda: one.predict(trees, ours_out),
        lambda: two.predict(trees, ours_out),
        lambda: one.fit(trees, None, np.inf),
        lambda: two.fit(trees, None, np.inf),
    ]
    calls[0](), calls[1]()
    agreement = np.isclose(ours_out[:, :500], their_out[:, :500], rtol=1e-2, atol=1e-4).mean()
    if agreement < 0.95:
        raise SystemExit(
            f"Only {agreement:.1%} of the outputs agree: these are not the same trees."
        )
    operon, predict, predict_2, loss, loss_2 = race(calls, seconds=4)
    work = trees.length.sum() * n_rows / 1e9
    row(
        *(label, f"{n_rows:,}", f"{work / operon:.1f}"),
        *(f"{work / predict:.1f} ({operon / predict:.1f}x)", f"{predict / predict_2:.2f}x"),
        *(f"{work / loss:.1f} ({operon / loss:.1f}x)", f"{loss / loss_2:.2f}x", f"{agreement:.1%}"),
    )


if __name__ == "__main__":
    print("Billions of node-rows a second\n")
    header("Trees", "Rows", "Operon", "Predict", "2 threads", "Loss", "2 threads", "Outputs agree")
    for label in FUNCTIONS:
        for n_rows in TREES_BY_ROWS:
            compare(label, n_rows)
