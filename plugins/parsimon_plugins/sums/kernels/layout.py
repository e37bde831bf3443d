"""The arrays that the kernels for sums share, grouped so that they can be passed along."""

from typing import Any, NamedTuple

import numba
import numpy as np

from parsimon_core import Array
from parsimon_plugins.trees.evaluator import aligned
from parsimon_plugins.trees.genome import NODE
from parsimon_plugins.trees.kernels.program import INSTRUCTION
from parsimon_plugins.trees.primitives import STEP

#: How a symbol treats a factor in its arguments. `SCALING` is a product that needs a constant.
LEAF, SUM, DIFFERENCE, PRODUCT, SCALING, QUOTIENT, HOMOGENEOUS, LOGARITHM, OTHER = range(9)

#: A symbol's role, the nodes that it prints as, and how often it prints each argument.
SYMBOL = np.dtype([(name, "i8") for name in ("role", "cost", "left", "right", "nests")])

#: What `describe` knows of a subtree. `bare` is its printed size without a leading coefficient, and
#: `carrier` the leaf whose value scales all of it, or -1. A `free` leaf's value is worth fitting.
FACTS = np.dtype(
    [(name, "i4") for name in ("first", "bare", "carrier", "depth", "nesting", "variables")]
    + [("scaled", "?"), ("free", "?")],
    align=True,
)

#: `nodes[start:stop]` times `weight`. `price` is its description length, `reach` the width of
#: its range on the box that its `safety` stands for, and its program is `tape[begin:end]`.
TERM = np.dtype(
    [(name, "i8") for name in ("start", "stop", "size", "free", "safety", "begin", "end")]
    + [(name, "f8") for name in ("weight", "price", "reach", "damping", "discount")]
)

#: Beside each instruction: the addresses at which derivatives by its result and operands gather.
LINK = np.dtype([(name, "i8") for name in ("out", "a", "b", "a_leaf", "b_leaf")])

#: A value that an instruction can read, and where the derivative by it gathers, or 0.
SOURCE = np.dtype(
    [(name, "i8") for name in ("address", "mask", "link", "leaf")] + [("weight", "f8")]
)

#: A fitted constant: its node and term, and its value at the best point so far.
PARAMETER = np.dtype([("node", "i8"), ("term", "i8"), ("value", "f8")])

RULES = np.dtype(
    [(name, "i8") for name in ("add", "multiply", "length", "depth", "nesting", "size")]
    + [
        (name, "f8")
        for name in (
            "node",
            "variable",
            "function",
            "bend",
            "risk",
            "hazard",
            "span",
            "rows",
            "exact",
        )
    ]
)


class Grammar(NamedTuple):
    """`boxes[safety - 1, column]` holds a low and a high, and `boxes[2, column, 0]` any shift.

    `rules[0]` has the symbols that join terms, the limits on a term and on the size, the prices,
    the target's span, the rows that prices are weighed against, and the error of an exact fit.
    """

    steps: Array
    first_step: Array
    symbols: Array
    boxes: Array
    rules: Array


class Rows(NamedTuple):
    """`blocks[block, column, row]`, `target[block, row]`, and `roots[genome, block, row]`: the
    square roots of the rows' weights, zero for padding. One set of roots may serve all genomes.
    """

    blocks: Array
    target: Array
    roots: Array


class Work(NamedTuple):
    """One thread's scratch space."""

    facts: Array
    ranges: Array
    pending: Array
    terms: Array
    parameters: Array
    nodes: Array
    tape: Array
    links: Array
    sources: Array
    buffers: Array  # ones, a spare, then a value and a derivative for each step of a term
    columns: Array  # [block, column, row]: the roots, the terms, their derivatives, the residual
    matrices: Array
    vectors: Array


def workspace(
    length: int, steps: int, terms: int, parameters: int, blocks: int, width: int
) -> Work:
    """For `terms` terms of `length` nodes, whose functions have up to `steps` steps."""
    n_columns = (terms + parameters + 9) // 4 * 4
    buffers, columns = aligned(2 * length * steps + 4, width), aligned(blocks, n_columns, width)
    buffers[:], columns[:] = 1, 0
    return Work(
        facts=np.zeros(length, FACTS),
        ranges=np.zeros((length + steps + 2, 2)),
        pending=np.zeros((4 * terms, 2)),
        terms=np.zeros(terms + 1, TERM),
        parameters=np.zeros(parameters, PARAMETER),
        nodes=np.zeros((terms + 1) * length, NODE),
        tape=np.zeros((terms + 1) * length * steps, INSTRUCTION),
        links=np.zeros((terms + 1) * length * steps, LINK),
        sources=np.zeros(length + steps + 2, SOURCE),
        buffers=buffers,
        columns=columns,
        matrices=np.zeros((4, n_columns, n_columns)),
        vectors=np.zeros((6, n_columns)),
    )


def _typed(group: Any, *shapes: tuple[Any, int]) -> Any:
    return numba.typeof(group(*(np.zeros((1,) * ndim, dtype) for dtype, ndim in shapes)))


GRAMMAR = _typed(Grammar, (STEP, 1), ("i8", 1), (SYMBOL, 1), ("f8", 3), (RULES, 1))
ROWS = _typed(Rows, ("f4", 3), ("f4", 2), ("f4", 3))
WORK = numba.typeof(workspace(1, 1, 1, 1, 1, 64))
ONE_TERM, ONE_RULES = numba.from_dtype(TERM), numba.from_dtype(RULES)
ALL_FACTS, TAPE = numba.from_dtype(FACTS)[::1], numba.from_dtype(INSTRUCTION)[::1]
BLOCKS, ROOTS, MATRIX = numba.float32[:, :, ::1], numba.float32[:, ::1], numba.float64[:, ::1]
FLOATS = numba.types.CPointer(numba.float32)
