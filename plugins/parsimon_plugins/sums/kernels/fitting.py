"""Fit a sum: weights by least squares, inner constants by Levenberg-Marquardt, and prune terms.

Each step is taken with the weights projected out (Golub and Pereyra, 1973; Kaufman, 1975).
"""

import math
from typing import Any

import numba
import numpy as np
from numba import float32 as f32

from parsimon_plugins.sums.kernels.algebra import PIVOT, copy_matrix, dot, subtract, sweep
from parsimon_plugins.sums.kernels.design import (
    CENTRES,
    EARLIER_CENTRES,
    SQUARES,
    establish,
    fill,
    prepare,
    regress,
    settle,
)
from parsimon_plugins.sums.kernels.layout import (
    GRAMMAR,
    ONE_RULES,
    ROOTS,
    ROWS,
    WORK,
)
from parsimon_plugins.sums.kernels.safety import is_bounded
from parsimon_plugins.sums.kernels.tape import address
from parsimon_plugins.sums.kernels.terms import assemble, hazard, load, remove
from parsimon_plugins.trees.kernels.jit import (
    FLAG,
    INT,
    REAL,
    TREES,
    helper,
    kernel,
    routine,
)
from parsimon_plugins.trees.kernels.program import floats_at

#: Sums of squared errors: as fitted, and with each row left out of the fit in turn. A sum that is
#: above its `bound` is `cut`, and has the first in place of the second.
OUTCOME = np.dtype(
    [(name, "f8") for name in ("bound", "error", "left_out", "price")] + [("cut", "?")], align=True
)
FIRST_DAMPING = 1e-3
CONVERGED = 2e-4  # a step that promises to gain less than this share of the error is not taken
RUSHING = 0.7  # one that leaves less than this share is not counted, so that exact fits finish
MAX_LEVERAGE = 0.99


@routine(INT, INT, REAL, GRAMMAR, WORK)
def _propose(count: int, n: int, damping: float, grammar: Any, work: Any) -> float:
    """Move the constants one step on from the best point, and return the error that it promises.

    A term that would come nearer to a pole than it may is damped more, or else stays.
    """
    best, step, last = work.matrices[0], work.matrices[2], 1 + count + n
    for _ in range(4):
        copy_matrix(best, step, last + 1)
        for i in range(n):
            j = 1 + count + i
            if PIVOT * work.vectors[SQUARES, j] < best[j, j] < 1e36:
                step[j, j] += best[j, j] * (damping + work.terms[work.parameters[i].term].damping)
                step[j, j] += PIVOT * work.vectors[SQUARES, j] / 10
                sweep(step, last + 1, j)
        for i in range(n):
            parameter, j = work.parameters[i], 1 + count + i
            change = step[j, last] / best[1 + parameter.term, last]
            change = change if PIVOT * work.vectors[SQUARES, j] < best[j, j] < 1e36 else 0.0
            work.nodes[parameter.node].value = parameter.value + change
        safe = True
        for j in range(count):
            term = work.terms[j]
            term.weight = step[1 + j, last]
            box = term.safety - 1
            if term.free and not is_bounded(
                work.nodes, term.start, term.stop, grammar, box, work.ranges
            ):
                term.damping, safe = 1e6 if term.damping > 10 else 50 * term.damping + 1, False
        if safe:
            return step[last, last]
    return np.inf


@helper()
def _copy_vectors(vectors: Any, source: int, target: int, last: int) -> None:
    """The centres and the squares, which a refused step must leave as they were."""
    for j in range(last + 1):
        vectors[target, j], vectors[target + 1, j] = vectors[source, j], vectors[source + 1, j]


@routine(INT, INT, REAL, INT, REAL, GRAMMAR, ROWS, ROOTS, WORK)
def _descend(
    count: int, n: int, intercept: float, iterations: int, bound: float,
    grammar: Any, rows: Any, roots: Any, work: Any,
) -> float:  # fmt: skip
    """Improve an established fit, which stays in `work.matrices[0]`. Returns the intercept."""
    best, trial, last = work.matrices[0], work.matrices[1], 1 + count + n
    damping, taken, exact = (
        FIRST_DAMPING,
        0,
        grammar.rules[0].exact * work.vectors[SQUARES, 0] / 100,
    )
    for i in range(n):
        work.parameters[i].value = work.nodes[work.parameters[i].node].value
    for j in range(count):
        work.terms[j].damping = 0.0
    while taken < iterations and best[last, last] > exact:
        error, promised = best[last, last], _propose(count, n, damping, grammar, work)
        if not promised < error * (1 - CONVERGED) or promised - (error - promised) / 2 > bound:
            break
        prepare(count, grammar, rows.blocks, work, True)
        _copy_vectors(work.vectors, CENTRES, EARLIER_CENTRES, last)
        sound = regress(count, n, rows, roots, 0, len(roots), False, work, trial) < 0
        taken += not (sound and trial[last, last] < RUSHING * error)
        if sound and trial[last, last] < error:
            intercept, damping = settle(count, last, work, trial), damping / 10
            copy_matrix(trial, best, last + 1)
            for i in range(n):
                work.parameters[i].value = work.nodes[work.parameters[i].node].value
        else:
            damping = max(30 * damping, 0.03)
            _copy_vectors(work.vectors, EARLIER_CENTRES, CENTRES, last)
    for i in range(n):
        work.nodes[work.parameters[i].node].value = work.parameters[i].value
    for j in range(count):
        term = work.terms[j]
        is_bounded(work.nodes, term.start, term.stop, grammar, term.safety - 1, work.ranges)
        term.weight, term.reach = best[1 + j, last], work.ranges[0, 1] - work.ranges[0, 0]
    return intercept


@routine(INT, INT, INT, FLAG, ONE_RULES, WORK)
def _prune(count: int, last: int, most: int, thrifty: bool, rules: Any, work: Any) -> int:
    """Exact backward elimination of terms beyond the size, and if `thrifty` of those that do not
    earn their price. Returns how many are left.
    """
    matrix, size, floor = work.matrices[2], 1, rules.exact * work.vectors[SQUARES, 0]
    copy_matrix(work.matrices[0], matrix, last + 1)
    for j in range(count):
        size += work.terms[j].size
    while True:
        weakest, least, error = -1, np.inf, max(matrix[last, last], 0.0) + floor
        for j in range(count):
            if matrix[1 + j, 1 + j] < 0:
                rise = matrix[1 + j, last] ** 2 / -matrix[1 + j, 1 + j]
                worth = rules.rows / 2 * math.log1p(rise / error)
                worth /= work.terms[j].price + hazard(work.terms[j], matrix[1 + j, last], rules)
                if worth < least:
                    weakest, least = j, worth
        if weakest < 0 or (size <= most and (least > 1 or not thrifty)):
            break
        sweep(matrix, last + 1, 1 + weakest)
        size -= work.terms[weakest].size
    for j in range(count - 1, -1, -1):
        work.terms[j].weight = matrix[1 + j, last]
        if matrix[1 + j, 1 + j] >= 0:
            count = remove(work.terms, count, j)
    return count


@routine(INT, INT, GRAMMAR, ROWS, ROOTS, WORK, fastmath=("reassoc", "contract"))
def _left_out(count: int, n: int, grammar: Any, rows: Any, roots: Any, work: Any) -> float:
    """The PRESS statistic (Allen, 1974), with the inner constants linearised."""
    matrix, coefficients, last = work.matrices[2], work.matrices[3], 1 + count + n
    width, columns = rows.blocks.shape[2] // 64 * 64, address(work.columns)
    copy_matrix(work.matrices[0], matrix, last)
    for j in range(count, -1, -1):  # back to each column's regression on those before it
        sweep(matrix, last, j)
    for j in range(last):
        for k in range(j):
            coefficients[j, k] = matrix[k, j] * (matrix[k, k] < 0)
        usable = PIVOT * work.vectors[SQUARES, j] < matrix[j, j] < 1e36
        coefficients[j, j] = 1 / matrix[j, j] if usable else 0.0
        if usable:
            sweep(matrix, last, j)
    prepare(count, grammar, rows.blocks, work, True)
    ones, total = floats_at(address(work.buffers)), 0.0
    kept, residual = (
        floats_at(address(work.buffers) + 4 * width),
        floats_at(columns + 4 * width * last),
    )
    for block in range(len(roots)):
        fill(count, n, rows, roots, block, False, work, 0)
        for i in range(width):
            kept[i] = 1
        for j in range(last - 1, -1, -1):
            column, scale = floats_at(columns + 4 * width * j), f32(coefficients[j, j])
            if scale:
                subtract(column, columns, coefficients[j], j, width)
                for i in range(width):
                    kept[i] -= scale * column[i] * column[i]
        for i in range(width):
            residual[i] /= kept[i] if kept[i] > f32(1 - MAX_LEVERAGE) else f32(1 - MAX_LEVERAGE)
        total += dot(residual, residual, ones, width)
    return total


@kernel(
    *TREES,
    GRAMMAR,
    ROWS,
    numba.int64,
    numba.int64,
    numba.boolean,
    WORK,
    *TREES,
    numba.from_dtype(OUTCOME)[::1],
)
def fit(
    nodes: Any, start: Any, length: Any, grammar: Any, rows: Any,
    size: int, iterations: int, thrifty: bool, work: Any,
    new_nodes: Any, new_start: Any, new_length: Any, outcomes: Any,
) -> None:  # fmt: skip
    """Write each tree's fitted sum at its `new_start`: at most twice its length and three."""
    rules = grammar.rules[0]
    for k in range(len(start)):
        roots, outcome = rows.roots[k % len(rows.roots)], outcomes[k]
        count, before = load(nodes, start[k] + length[k] - 1, grammar, work), -1
        n, intercept = 0, 0.0
        while count != before:
            count, n, intercept = establish(count, grammar, rows, roots, 0, len(roots), True, work)
            if n:
                steps = iterations if before < 0 else min(iterations, 1)
                intercept = _descend(
                    count, n, intercept, steps, outcome.bound, grammar, rows, roots, work
                )
            before, count = count, _prune(count, 1 + count + n, size, thrifty, rules, work)
        outcome.error = outcome.left_out = max(work.matrices[0, 1 + count + n, 1 + count + n], 0.0)
        outcome.cut, outcome.price = outcome.error > outcome.bound, 0.0
        if not outcome.cut:
            outcome.left_out = _left_out(count, n, grammar, rows, roots, work)
        for j in range(count):
            outcome.price += work.terms[j].price + hazard(
                work.terms[j], work.terms[j].weight, rules
            )
        new_length[k] = assemble(work, count, intercept, rules, new_nodes, new_start[k])
