"""The design matrix of the loaded terms: its columns on a block of rows, and their regression.

Column 0 is the intercept's, then come the terms, the derivatives by their constants, and last the
residual. Each is centred by `work.vectors[CENTRES]` and multiplied by the roots of the weights.
"""

from typing import Any

from numba import float32 as f32

from parsimon_plugins.sums.kernels.algebra import PIVOT, add_gram, dot, subtract, sweep
from parsimon_plugins.sums.kernels.layout import (
    BLOCKS,
    FLOATS,
    GRAMMAR,
    MATRIX,
    ROOTS,
    ROWS,
    WORK,
)
from parsimon_plugins.sums.kernels.tape import address, backward, forward, record
from parsimon_plugins.sums.kernels.terms import describe, remove
from parsimon_plugins.trees.kernels.jit import FLAG, INT, REAL, helper, routine
from parsimon_plugins.trees.kernels.program import floats_at

#: The rows of `work.vectors`. `SQUARES` has each column's sum of squares before any regression.
CENTRES, SQUARES, SPARE, PRODUCTS, EARLIER_CENTRES, EARLIER_SQUARES = range(6)
#: Variation below this share of a column's mean is mostly float32's round-off.
FAINT = 1e-4


@routine(INT, GRAMMAR, BLOCKS, WORK, FLAG)
def prepare(count: int, grammar: Any, blocks: Any, work: Any, derive: bool) -> int:
    """Record the terms' programs. With `derive`, list their constants and return how many."""
    n = end = 0
    for j in range(count):
        term = work.terms[j]
        wanted = derive and term.free > 0 and n + term.free <= len(work.parameters)
        if wanted:
            price = term.price
            describe(work.nodes, term, grammar, work.facts)
            term.price = price
        term.begin = end
        record(work.nodes, term, grammar, blocks, work, (1 + count + n) * wanted)
        end = term.end
        for i in range((term.stop - term.start) * wanted):
            if work.facts[i].free:
                work.parameters[n].node, work.parameters[n].term = term.start + i, j
                n += 1
    return n


@routine(FLOATS, FLOATS, FLOATS, INT, REAL, fastmath=("contract",))
def centred(values: Any, roots: Any, out: Any, width: int, centre: Any) -> None:
    for i in range(width // 64 * 64):
        out[i] = (values[i] - f32(centre)) * roots[i]


@routine(INT, INT, ROWS, ROOTS, INT, FLAG, WORK, INT, fastmath=("contract",))
def fill(
    count: int, n: int, rows: Any, roots: Any, block: int, first: bool, work: Any, slot: int
) -> None:
    """Fill `work.columns[slot]` for `count` terms and n constants. A `first` block centres."""
    _, n_inputs, width = rows.blocks.shape
    offset, stride, columns = 4 * width * n_inputs * block, 4 * width, address(work.columns[slot])
    centres, weights, last = work.vectors[CENTRES], work.vectors[SPARE], 1 + count + n
    root, ones = floats_at(address(roots[block])), floats_at(address(work.buffers))
    total = dot(root, root, ones, width) if first else 1.0
    centred(ones, root, floats_at(columns), width, 0.0)
    derivatives = floats_at(columns + (1 + count) * stride)
    for i in range(n * width):
        derivatives[i] = 0
    weights[0] = 0.0
    for j in range(1, count + 1):
        term = work.terms[j - 1]
        values = forward(work.tape, term.begin, term.end, offset, width)
        if first:
            centres[j] = f32(dot(values, root, root, width) / total)
        centred(values, root, floats_at(columns + j * stride), width, centres[j])
        if work.links[term.end - 1].out:
            backward(work, term.begin, term.end, offset, width, columns)
        weights[j] = term.weight
    residual = floats_at(columns + last * stride)
    centred(floats_at(address(rows.target[block])), root, residual, width, 0.0)
    subtract(residual, columns, weights, 1 + count, width)
    for j in range(1 + count, last + 1):
        column = floats_at(columns + j * stride)
        if first:
            centres[j] = f32(dot(column, root, ones, width) / total)
        centre = f32(centres[j])
        for i in range(width):
            column[i] -= centre * root[i]


@routine(INT, INT, ROWS, ROOTS, INT, INT, FLAG, WORK, MATRIX)
def regress(
    count: int,
    n: int,
    rows: Any,
    roots: Any,
    first: int,
    blocks: int,
    keep: bool,
    work: Any,
    matrix: Any,
) -> int:
    """Sum the Gram matrix over some blocks, and sweep the intercept and the terms.

    Returns -1, or the first term that is a duplicate or not finite. `keep` keeps every block.
    """
    width, m = rows.blocks.shape[2], count + n + 2
    for j in range(m + 3):
        for k in range(m + 3):
            matrix[j, k] = 0
    for i in range(blocks):
        fill(count, n, rows, roots, (first + i) % len(roots), i == 0, work, i * keep)
        add_gram(address(work.columns[i * keep]), m, width, matrix)
    squares, total = work.vectors[SQUARES], matrix[0, 0]
    for j in range(m):
        squares[j] = matrix[j, j]
        for k in range(j):
            matrix[k, j] = matrix[j, k]
    for j in range(count + 1):
        floor = total * (FAINT * work.vectors[CENTRES, j]) ** 2 + 1e-25
        if j and not PIVOT * squares[j] + floor < matrix[j, j] < 1e36:
            return j - 1
        sweep(matrix, m, j)
    return -1


@helper()
def settle(count: int, last: int, work: Any, matrix: Any) -> float:
    """Move the weights to their optimum, put them in the matrix, and return the intercept."""
    intercept = work.vectors[CENTRES, last] = work.vectors[CENTRES, last] + matrix[0, last]
    for j in range(1, count + 1):
        term = work.terms[j - 1]
        term.weight = matrix[last, j] = matrix[j, last] = term.weight + matrix[j, last]
        intercept -= term.weight * work.vectors[CENTRES, j]
    return intercept


@routine(INT, GRAMMAR, ROWS, ROOTS, INT, INT, FLAG, WORK)
def establish(
    count: int,
    grammar: Any,
    rows: Any,
    roots: Any,
    first: int,
    blocks: int,
    derive: bool,
    work: Any,
) -> tuple[int, int, float]:
    """Regress into `work.matrices[0]`, less unusable terms: the terms, constants and intercept.

    Without `derive`, the blocks' columns are kept as far as there is room.
    """
    matrix, keep = work.matrices[0], not derive and blocks <= len(work.columns)
    reset = False
    while True:
        n = prepare(count, grammar, rows.blocks, work, derive)
        bad = regress(count, n, rows, roots, first, blocks, keep, work, matrix)
        last = 1 + count + n
        if bad >= 0:
            count = remove(work.terms, count, bad)
        elif reset or work.vectors[SQUARES, last] < 10 * work.vectors[SQUARES, 0]:
            return count, n, settle(count, last, work, matrix)
        else:  # the weights came from elsewhere, and a residual so large would cost precision
            reset = True
            for j in range(count):
                work.terms[j].weight = 0
