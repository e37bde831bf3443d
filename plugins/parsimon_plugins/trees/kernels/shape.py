"""Kernels on the shape of trees: checking, measuring and copying them."""

from typing import Any

import numba
import numpy as np

from parsimon_plugins.trees.kernels.jit import INTEGERS, NODES, TREES, at, helper, kernel

#: A subtree's number of nodes, its depth (1 for a leaf) and how many nodes it prints as at most.
SHAPE = np.dtype([("length", "i4"), ("depth", "i4"), ("cost", "i4")], align=True)
SHAPES = numba.from_dtype(SHAPE)[::1]


@numba.njit(inline="always")
def tree_at(nodes: Any, start: Any, length: Any, index: int) -> Any:
    return nodes[start[index] : start[index] + length[index]]


@helper()
def copy_nodes(source: Any, first: int, last: int, target: Any, end: int) -> int:
    """Append `source[first:last]` at `target[end]`, and return the new end."""
    for i in range(last - first):
        target[at(end + i)] = source[at(first + i)]
    return end + last - first


@helper()
def outline(nodes: Any, first: int, last: int, costs: Any, shapes: Any) -> None:
    """Set `shapes[i + 1]` to the shape of the subtree at node i, for the tree `nodes[first:last]`.

    `shapes` starts as zeros, and `shapes[0]` stays so. A tree that is done already is skipped.
    """
    if shapes[at(last)].length:
        return
    for i in range(first, last):
        node = nodes[at(i)]
        right = shapes[at(i * (node.arity > 0))]
        left = shapes[at((i - right.length) * (node.arity > 1))]
        shape = shapes[at(i + 1)]
        shape.length = 1 + left.length + right.length
        shape.depth = 1 + max(left.depth, right.depth)
        shape.cost = costs[at(node.symbol)] + left.cost + right.cost


@kernel(*TREES, INTEGERS, SHAPES, SHAPES)
def measure(nodes: Any, start: Any, length: Any, costs: Any, shapes: Any, wholes: Any) -> None:
    """Set `wholes` to the shape of each tree."""
    for k in range(len(start)):
        outline(nodes, start[k], start[k] + length[k], costs, shapes)
        wholes[k] = shapes[(start[k] + length[k]) * (length[k] > 0)]


@kernel(*TREES, NODES)
def pack(nodes: Any, start: Any, length: Any, packed: Any) -> int:
    """Copy the trees end to end into `packed`, and return how many nodes that was."""
    end = 0
    for k in range(len(start)):
        if start[k] < 0 or length[k] < 0 or start[k] + length[k] > len(nodes):
            raise IndexError("A batch of trees points outside its nodes.")
        end = copy_nodes(nodes, start[k], start[k] + length[k], packed, end)
    return end


@kernel(*TREES, INTEGERS, numba.int64)
def first_malformed(nodes: Any, start: Any, length: Any, arities: Any, n_columns: int) -> int:
    """The index of the first run of nodes that is not a tree, or -1. Other kernels trust this."""
    for k in range(len(start)):
        if start[k] < 0 or start[k] + length[k] > len(nodes):
            return k
        spare = faults = 0  # `faults` turns negative with anything that is or-ed into it
        for i in range(start[k], start[k] + length[k]):
            node = nodes[at(i)]
            if at(node.symbol) >= at(len(arities)) or arities[at(node.symbol)] != node.arity:
                return k
            spare -= node.arity
            faults |= spare | node.column | (n_columns - 1 - node.column)
            spare += 1
        if spare != 1 or faults < 0:
            return k
    return -1
