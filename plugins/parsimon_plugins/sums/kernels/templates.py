"""Fill the holes of templates."""

from typing import Any

from parsimon_plugins.trees.genome import CONSTANT
from parsimon_plugins.trees.kernels.jit import DRAWS, TREES, kernel
from parsimon_plugins.trees.kernels.shape import copy_nodes

#: The symbols of a template's two holes.
FIRST, SECOND = -1, -2


@kernel(*TREES, *TREES, *TREES, DRAWS, *TREES)
def substitute(
    nodes: Any, start: Any, length: Any,
    a_nodes: Any, a_start: Any, a_length: Any, b_nodes: Any, b_start: Any, b_length: Any,
    numbers: Any, new_nodes: Any, new_start: Any, new_length: Any,
) -> None:  # fmt: skip
    """Copy each template k with the trees a and b in its holes, each of which it has once at most.

    A constant's column tells which of `numbers[:, k]` it takes.
    """
    for k in range(len(start)):
        end = new_start[k]
        for i in range(start[k], start[k] + length[k]):
            if nodes[i].symbol == FIRST:
                end = copy_nodes(a_nodes, a_start[k], a_start[k] + a_length[k], new_nodes, end)
            elif nodes[i].symbol == SECOND:
                end = copy_nodes(b_nodes, b_start[k], b_start[k] + b_length[k], new_nodes, end)
            else:
                end = copy_nodes(nodes, i, i + 1, new_nodes, end)
                if nodes[i].symbol == CONSTANT:
                    new_nodes[end - 1].column = 0
                    new_nodes[end - 1].value = numbers[nodes[i].column, k]
        new_length[k] = end - new_start[k]
