"""Kernels that grow trees and change single nodes."""

from typing import Any

import numpy as np

from parsimon_plugins.trees.genome import CONSTANT, FIRST_FUNCTION, VARIABLE
from parsimon_plugins.trees.kernels.jit import (
    DRAWS,
    INTEGERS,
    LIMITS,
    NODES,
    REALS,
    TREES,
    at,
    kernel,
)
from parsimon_plugins.trees.kernels.shape import tree_at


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
