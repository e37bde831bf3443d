"""Kernels that grow, cross and mutate trees.

`limits` is the most that a tree may have in length, depth and printed size. `draws[k]` holds the
uniform random numbers for tree k, so the kernels themselves are deterministic.
"""

from typing import Any

import numba
import numpy as np

from parsimon_plugins.trees.genome import CONSTANT, FIRST_FUNCTION, VARIABLE
from parsimon_plugins.trees.kernels.jit import INTEGERS, NODES, REALS, TREES, at, helper, kernel
from parsimon_plugins.trees.kernels.shape import SHAPE, copy_nodes, outline, tree_at

LIMITS = numba.types.UniTuple(numba.int64, 3)
DRAWS = numba.float64[:, ::1]
SHAPES = numba.from_dtype(SHAPE)[::1]


@kernel(INTEGERS, INTEGERS, INTEGERS, LIMITS, DRAWS, NODES, INTEGERS)
def grow(
    goals: Any, arities: Any, costs: Any, limits: Any, draws: Any, nodes: Any, length: Any
) -> None:
    """PTC2: trees of about the lengths `goals`, end to end in `nodes`. Leaves are constants."""
    max_length, max_depth, max_cost = limits
    room = draws.shape[1]
    symbol, level, first_child = np.empty((3, room), np.int64)
    waiting = np.empty(room, np.int64)
    end = 0
    for k in range(len(goals)):
        symbol[0], level[0], waiting[0] = CONSTANT, 1, 0
        count, n_waiting, cost, turn = 1, 1, costs[VARIABLE], 0
        while n_waiting and count < goals[k]:
            place = int(draws[k, turn] * n_waiting)
            function = FIRST_FUNCTION + int(draws[k, turn + 1] * (len(arities) - FIRST_FUNCTION))
            turn, n_waiting = turn + 2, n_waiting - 1
            slot, waiting[place] = waiting[place], waiting[n_waiting]
            arity = arities[function]
            dearer = cost + costs[function] + (arity - 1) * costs[VARIABLE]
            if level[slot] < max_depth and count + arity <= max_length and dearer <= max_cost:
                symbol[slot], first_child[slot], cost = function, count, dearer
                for child in range(count, count + arity):
                    symbol[child], level[child] = CONSTANT, level[slot] + 1
                    waiting[n_waiting] = child
                    n_waiting += 1
                count += arity
        # Visiting a node, then its children from the right, gives postfix order backwards.
        waiting[0], n_waiting = 0, 1
        for i in range(end + count - 1, end - 1, -1):
            n_waiting -= 1
            slot = waiting[n_waiting]
            nodes[i].symbol, nodes[i].arity = symbol[slot], arities[symbol[slot]]
            for child in range(nodes[i].arity):
                waiting[n_waiting] = first_child[slot] + child
                n_waiting += 1
        length[k] = count
        end += count


@helper()
def _pick(shapes: Any, n: int, room: Any, inner: bool, draw: float, found: Any) -> int:
    """A random node whose subtree fits `room`: a function if `inner`, else a leaf; or else -1."""
    for wanted in (inner, not inner):
        count = 0
        for i in range(n):
            shape = shapes[at(i + 1)]
            fits = (shape.length <= room[0]) & (shape.depth <= room[1]) & (shape.cost <= room[2])
            found[at(count)] = i
            count += fits & ((shape.length > 1) == wanted)
        if count:
            return found[at(draw * count)]
    return -1


@kernel(*TREES, *TREES, INTEGERS, LIMITS, numba.float64, DRAWS, SHAPES, NODES, INTEGERS)
def cross(
    mother_nodes: Any, mother_start: Any, mother_length: Any,
    father_nodes: Any, father_start: Any, father_length: Any,
    costs: Any, limits: Any, inner_share: float, draws: Any,
    shapes: Any, nodes: Any, length: Any,
) -> None:  # fmt: skip
    """Replace one subtree of each mother by one of the father's that fits the limits."""
    found = np.empty(len(shapes), np.int64)
    end = 0
    for k in range(len(length)):
        mother = tree_at(mother_nodes, mother_start, mother_length, k)
        father = tree_at(father_nodes, father_start, father_length, k)
        n = len(mother)
        outline(mother, costs, shapes)
        whole = (n, np.int64(shapes[n].depth), np.int64(shapes[n].cost))
        cut = _pick(shapes, n, whole, draws[k, 0] < inner_share, draws[k, 1], found)
        removed, ancestors = shapes[cut + 1].length, 0
        for i in range(cut + 1, n):
            ancestors += i - shapes[at(i + 1)].length < cut
        room = (
            limits[0] - n + removed,
            limits[1] - ancestors,
            limits[2] - whole[2] + shapes[cut + 1].cost,
        )
        outline(father, costs, shapes)
        donor = _pick(shapes, len(father), room, draws[k, 2] < inner_share, draws[k, 3], found)
        began = end
        if donor < 0:
            end = copy_nodes(mother, 0, n, nodes, end)
        else:
            end = copy_nodes(mother, 0, cut + 1 - removed, nodes, end)
            end = copy_nodes(father, donor + 1 - shapes[donor + 1].length, donor + 1, nodes, end)
            end = copy_nodes(mother, cut + 1, n, nodes, end)
        length[k] = end - began


@kernel(*TREES, INTEGERS, INTEGERS, LIMITS, DRAWS, REALS, REALS, INTEGERS)
def mutate_point(
    nodes: Any, start: Any, length: Any, arities: Any, costs: Any, limits: Any,
    draws: Any, constant_steps: Any, weight_steps: Any, new_columns: Any,
) -> None:  # fmt: skip
    """Change one node of each tree, in place. A new column of -1 keeps the old one."""
    found = np.empty(len(arities), np.int64)
    for k in range(len(start)):
        tree = tree_at(nodes, start, length, k)
        node = tree[int(draws[k, 0] * len(tree))]
        if node.symbol == CONSTANT:
            node.value += constant_steps[k]
        elif node.symbol == VARIABLE:
            node.value += weight_steps[k]
            node.column = new_columns[k] if new_columns[k] >= 0 else node.column
        else:
            room, count = limits[2] + costs[node.symbol], 0
            for i in range(len(tree)):
                room -= costs[at(tree[at(i)].symbol)]
            for other in range(FIRST_FUNCTION, len(arities)):
                if other != node.symbol and arities[other] == node.arity and costs[other] <= room:
                    found[count] = other
                    count += 1
            if count:
                node.symbol = found[int(draws[k, 1] * count)]
