"""Try many new terms on one sum at the cost of one evaluation each, since its own are kept."""

import math
from typing import Any

import numba
import numpy as np

from parsimon_plugins.sums.kernels.algebra import PIVOT, add_products, dot, subtract
from parsimon_plugins.sums.kernels.design import FAINT, PRODUCTS, SPARE, SQUARES, centred, establish
from parsimon_plugins.sums.kernels.layout import (
    GRAMMAR,
    ONE_RULES,
    ONE_TERM,
    ROOTS,
    ROWS,
    WORK,
)
from parsimon_plugins.sums.kernels.tape import address, forward, record
from parsimon_plugins.sums.kernels.terms import assemble, describe, hazard, is_safe, load, remove
from parsimon_plugins.trees.kernels.jit import (
    INT,
    REAL,
    TREES,
    helper,
    kernel,
    routine,
)
from parsimon_plugins.trees.kernels.program import floats_at
from parsimon_plugins.trees.kernels.shape import copy_nodes

#: In place of the index of the term that a candidate replaces.
NONE, ALL = -1, -2
#: A candidate with constants of its own can make up for the loss of a term that it resembles, once
#: they are fitted. At most this share of that loss is forgiven.
HOPE = 0.8


@routine(INT, INT, INT, GRAMMAR, ROWS, ROOTS, WORK)
def _keep(
    count: int, first: int, blocks: int, grammar: Any, rows: Any, roots: Any, work: Any
) -> int:
    """Regress on the loaded terms, and keep their columns and the residual that they leave."""
    count = establish(count, grammar, rows, roots, first, blocks, False, work)[0]
    width, change = rows.blocks.shape[2], work.vectors[SPARE]  # which holds the earlier weights
    change[0] = work.matrices[0, 0, count + 1]
    for j in range(count):
        term, rules = work.terms[j], grammar.rules[0]
        change[1 + j] = term.weight - change[1 + j]
        term.discount = math.exp(-2 * (term.price + hazard(term, term.weight, rules)) / rules.rows)
    for i in range(blocks):
        columns = address(work.columns[i])
        subtract(floats_at(columns + 4 * width * (count + 1)), columns, change, count + 1, width)
    return count


@routine(ONE_TERM, INT, ROWS, INT, INT, WORK)
def _products(term: Any, count: int, rows: Any, first: int, blocks: int, work: Any) -> float:
    """Set a recorded term's products with the kept columns, and return its own: 0 if unusable."""
    n_blocks, n_inputs, width = rows.blocks.shape
    products, ones = work.vectors[PRODUCTS], floats_at(address(work.buffers))
    column, centre, total, own = floats_at(address(work.buffers) + 4 * width), 0.0, 0.0, 0.0
    for j in range(count + 5):
        products[j] = 0
    for i in range(blocks):
        offset = 4 * width * n_inputs * ((first + i) % n_blocks)
        values = forward(work.tape, term.begin, term.end, offset, width)
        root = floats_at(address(work.columns[i]))
        if i == 0:
            total = dot(root, root, ones, width)
            centre = dot(values, root, root, width) / total
        centred(values, root, column, width, centre)
        own += dot(column, column, ones, width)
        add_products(column, address(work.columns[i]), count + 2, width, products)
    return own if total * blocks * (FAINT * centre) ** 2 + 1e-25 < own < 1e36 else 0.0


@helper("reassoc", "contract")
def _unexplained(own: float, count: int, work: Any) -> float:
    """Regress the candidate on the terms, and return the sum of squares that is left."""
    matrix, products, coefficients = work.matrices[0], work.vectors[PRODUCTS], work.vectors[SPARE]
    for j in range(count + 1):
        coefficient = 0.0
        for k in range(count + 1):
            coefficient -= matrix[j, k] * products[k]
        coefficients[j] = coefficient
        own -= coefficient * products[j]
    return own


@routine(REAL, INT, INT, ONE_RULES, WORK)
def _best_move(own: float, count: int, room: int, rules: Any, work: Any) -> tuple[float, int]:
    """The lowest error that the candidate gives, marked up by the change in price, and
    the term that it replaces for that. `room` is the size that the sum may still gain.
    """
    matrix, last, new = work.matrices[0], count + 1, work.terms[count]
    left, shared = _unexplained(own, count, work), work.vectors[PRODUCTS, last]
    duplicate = left < PIVOT * own  # of use only as a simpler way to say the same
    left, weight = (PIVOT * own, 0.0) if duplicate else (left, shared / left)
    error = max(matrix[last, last] - shared * weight, 0.0) + rules.exact * work.vectors[SQUARES, 0]
    hope = HOPE * (new.free > 0)
    least = error if new.size <= room and count < len(work.terms) - 1 and not duplicate else np.inf
    replaced, size, discount, alone = NONE, 0, 1.0, shared
    new.weight = weight
    for j in range(count):
        old, coefficient = work.terms[j], work.vectors[SPARE, 1 + j]
        size, discount = size + old.size, discount * old.discount
        alone += old.weight * work.vectors[PRODUCTS, 1 + j]
        if new.size - old.size <= room and not (duplicate and new.price >= old.price):
            variance = coefficient**2 / left - matrix[1 + j, 1 + j]
            likeness = coefficient**2 / left / variance
            rise = (old.weight - coefficient * weight) ** 2 / variance * (1 - hope * likeness)
            if (error + rise) * old.discount < least:
                least, replaced = (error + rise) * old.discount, j
                new.weight = (
                    weight + (old.weight - coefficient * weight) * coefficient / left / variance
                )
    if count > 1 and new.size - size <= room:
        rise = max(work.vectors[SQUARES, 0] - alone**2 / own - error, 0.0) * (1 - hope)
        if (error + rise) * discount < least:
            least, replaced, new.weight = (error + rise) * discount, ALL, alone / own
    return least * math.exp(2 * (new.price + hazard(new, new.weight, rules)) / rules.rows), replaced


@helper()
def _cut_down(count: int, size: int, draw: int, terms: Any) -> int:
    for j in range(count):
        size -= terms[j].size
    while count and size < 1:
        size += terms[draw % count].size
        count, draw = remove(terms, count, draw % count), draw // count + 7
    return count


@kernel(*TREES, numba.int64[:, ::1], *TREES, GRAMMAR, ROWS, numba.boolean, WORK, *TREES)
def extend(
    nodes: Any, start: Any, length: Any, plans: Any,
    offered: Any, offered_start: Any, offered_length: Any,
    grammar: Any, rows: Any, weigh: bool, work: Any,
    new_nodes: Any, new_start: Any, new_length: Any,
) -> None:  # fmt: skip
    """Give each sum the best of its equal share of the offered terms, and if asked `weigh` it.

    `plans[k]` has the size to cut it down to first, the size that it may reach, and a random
    number. Terms are judged on as many blocks of rows as `work` can keep.
    """
    rules, share, blocks = grammar.rules[0], len(offered_start) // len(start), len(work.columns)
    for k in range(len(start)):
        kept, cap, draw = plans[k, 0], plans[k, 1], plans[k, 2]
        roots, first = rows.roots[k % len(rows.roots)], draw % len(rows.target)
        count = _cut_down(
            load(nodes, start[k] + length[k] - 1, grammar, work), kept, draw, work.terms
        )
        count, room = _keep(count, first, blocks, grammar, rows, roots, work), cap - 1
        for j in range(count):
            room -= work.terms[j].size
        new, least, winner, replaced = work.terms[count], np.inf, -1, NONE
        new.begin = 0
        for i in range(k * share, (k + 1) * share):
            new.start, new.stop = offered_start[i], offered_start[i] + offered_length[i]
            allowed = describe(offered, new, grammar, work.facts) and new.size < cap
            if allowed and is_safe(offered, new, grammar, work):
                record(offered, new, grammar, rows.blocks, work, 0)
                own = _products(new, count, rows, first, blocks, work)
                if own > 0:
                    error, old = _best_move(own, count, room, rules, work)
                    if error < least:
                        least, winner, replaced = error, i, old
        if winner >= 0:
            new.start, new.weight, new.free = work.terms[count - 1].stop if count else 0, 0.0, 0
            last = offered_start[winner] + offered_length[winner]
            new.stop = copy_nodes(offered, offered_start[winner], last, work.nodes, new.start)
            count, intercept = count + 1, 0.0
            for j in range(count - 2, -1, -1):
                if replaced == j or replaced == ALL:
                    count = remove(work.terms, count, j)
            if weigh:
                count, _, intercept = establish(
                    count, grammar, rows, roots, first, blocks, False, work
                )
            new_length[k] = assemble(work, count, intercept, rules, new_nodes, new_start[k])
