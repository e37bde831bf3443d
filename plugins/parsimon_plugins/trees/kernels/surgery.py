"""Kernels that pick a subtree and graft another in its place."""

from typing import Any

import numba
import numpy as np

from parsimon_plugins.trees.genome import CONSTANT
from parsimon_plugins.trees.kernels.jit import (
    DRAWS,
    INTEGERS,
    LIMITS,
    NODES,
    TREES,
    at,
    helper,
    kernel,
)
from parsimon_plugins.trees.kernels.shape import SHAPES, copy_nodes, outline, tree_at

TABLE = numba.int64[:, ::1]

#: How `pick` draws among the subtrees that fit.
BY_KIND, NO_CONSTANT, FAIR = range(3)
#: The random numbers for one pick: two, and the rest to guess with.
N_DRAWS = 8


@helper()
def _fair(shapes: Any, found: Any, count: int, goal: int, draw: float) -> int:
    """Keep the shorter, the equal or the longer of `found`, to make `goal` the mean length."""
    shorter = equal = longer = lack = excess = 0
    for i in range(count):
        gap = shapes[found[i] + 1].length - goal
        shorter, equal, longer = shorter + (gap < 0), equal + (gap == 0), longer + (gap > 0)
        lack, excess = lack + max(-gap, 0), excess + max(gap, 0)
    side, stay = 0, (equal > 0) / goal
    if shorter and longer and draw >= stay:
        up = lack / shorter / (lack / shorter + excess / longer)
        side = 1 if draw - stay < up * (1 - stay) else -1
    kept = 0
    for i in range(count):
        found[kept] = found[i]
        kept += np.sign(shapes[found[i] + 1].length - goal) == side
    return kept


@helper()
def _qualifies(node: Any, shape: Any, most: Any, mode: int, inner: bool) -> bool:
    fits = (shape.length <= most[0]) & (shape.depth <= most[1]) & (shape.cost <= most[2])
    if mode == BY_KIND:
        return fits & ((shape.length > 1) == inner)
    return fits & (mode == FAIR or node.symbol != CONSTANT)


@helper()
def _ancestors(shapes: Any, n: int, node: int) -> int:
    """How many steps lead down to the node from the root of a tree of n nodes."""
    above, steps = n - 1, 0
    while above != node:
        left = above - 1 - shapes[at(above)].length
        above, steps = left if node <= left else above - 1, steps + 1
    return steps


@kernel(
    *(*TREES, SHAPES, INTEGERS, LIMITS),
    *(TABLE, numba.int64, numba.float64, INTEGERS, DRAWS, TABLE, TABLE),
)
def pick(
    nodes: Any, start: Any, length: Any, outlines: Any, costs: Any, limits: Any,
    fitting: Any, mode: int, inner_share: float, goals: Any, draws: Any,
    picked: Any, room: Any,
) -> None:  # fmt: skip
    """Draw one subtree of each tree k, among those whose shape is within `fitting[k]`.

    `picked[:, k]` gets its start and length, 0 if there is none, and `room[k]` the largest shape
    that could stand in its place. `BY_KIND` takes a function with the chance `inner_share` and
    else a leaf; `NO_CONSTANT` takes any but a constant; `FAIR` aims at the length `goals[k]`.
    """
    found = np.empty(len(nodes) + 1, np.int64)
    for k in range(len(start)):
        tree, n, count = tree_at(nodes, start, length, k), length[k], 0
        outline(nodes, start[k], start[k] + n, costs, outlines)
        shapes, most = outlines[start[k] :], (fitting[k, 0], fitting[k, 1], fitting[k, 2])
        inner = draws[k, 0] < inner_share
        # A lucky guess is as uniform as a draw from the list of all, and saves making that list.
        for guess in range(2, draws.shape[1] if n and mode != FAIR else 0):
            i = int(draws[k, guess] * n)
            if _qualifies(tree[at(i)], shapes[at(i + 1)], most, mode, inner):
                found[0], count = i, 1
                break
        for _ in range(2):  # the other kind, if the first has none
            if count:
                break
            for i in range(n):
                found[at(count)] = i
                count += _qualifies(tree[at(i)], shapes[at(i + 1)], most, mode, inner)
            inner = not inner
        if mode == FAIR:
            count = _fair(shapes, found, count, goals[k], draws[k, 0])
        picked[0, k], picked[1, k] = start[k], 0
        room[k, 0], room[k, 1], room[k, 2] = 0, 0, 0
        if count:
            root = found[int(draws[k, 1] * count)]
            shape = shapes[root + 1]
            picked[0, k], picked[1, k] = start[k] + root + 1 - shape.length, shape.length
            room[k, 0] = limits[0] - n + shape.length
            room[k, 1] = limits[1] - _ancestors(shapes, n, root)
            room[k, 2] = limits[2] - shapes[n].cost + shape.cost


@kernel(*TREES, INTEGERS, INTEGERS, *TREES, NODES, INTEGERS)
def graft(
    nodes: Any, start: Any, length: Any, cut_start: Any, cut_length: Any,
    donor_nodes: Any, donor_start: Any, donor_length: Any, new_nodes: Any, new_length: Any,
) -> None:  # fmt: skip
    """Copy each tree with its donor in the place of its cut, or as it is if either is empty."""
    end = 0
    for k in range(len(start)):
        began, rest = end, start[k]
        if cut_length[k] and donor_length[k]:
            end = copy_nodes(nodes, start[k], cut_start[k], new_nodes, end)
            last = donor_start[k] + donor_length[k]
            end = copy_nodes(donor_nodes, donor_start[k], last, new_nodes, end)
            rest = cut_start[k] + cut_length[k]
        end = copy_nodes(nodes, rest, start[k] + length[k], new_nodes, end)
        new_length[k] = end - began
