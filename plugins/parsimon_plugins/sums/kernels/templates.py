"""Fill the holes of templates."""

import math
from typing import Any

from parsimon_plugins.trees.genome import CONSTANT
from parsimon_plugins.trees.kernels.jit import DRAWS, TREES, helper, kernel
from parsimon_plugins.trees.kernels.shape import copy_nodes

#: The symbols of a template's two holes.
FIRST, SECOND = -1, -2
#: A constant's column is its place here. `patterns` says what each is for.
NUMBERS = (*"abkhrei", *"ABKHREI", "d", "1", "-1")


@helper()
def _number(which: int, facts: Any, k: int) -> float:
    if which > 14:
        return 1.0 if which == 15 else -1.0
    second, kind = which >= 7, which % 7
    mean, spread = facts[2 * second, k], facts[2 * second + 1, k]
    scale, place, side = (
        facts[4 + 3 * second, k],
        facts[5 + 3 * second, k],
        facts[6 + 3 * second, k],
    )
    size, sign = math.sqrt(mean * mean + spread * spread), math.copysign(1, side)
    spread = max(spread, 1e-3 * size)
    if kind <= 1:
        value = sign * math.exp(0.7 * scale) / spread
        value *= 0.4 * facts[1, k] if which == 14 else -mean - spread * place if kind else 1.0
    elif kind <= 3:
        value = (2.3 + math.exp(place)) * (1 if side < 1 else -1) if kind == 3 else -place
        value = value * spread - mean
    elif kind == 5:
        value = sign * 0.2 * math.exp(0.5 * scale) / size
    else:
        value = sign * math.exp(0.4 + 0.9 * scale) * (size if kind == 6 else 1 / size)
    return value if abs(value) < 1e30 else 1.0


@kernel(*TREES, *TREES, *TREES, DRAWS, *TREES)
def substitute(
    nodes: Any, start: Any, length: Any,
    a_nodes: Any, a_start: Any, a_length: Any, b_nodes: Any, b_start: Any, b_length: Any,
    facts: Any, new_nodes: Any, new_start: Any, new_length: Any,
) -> None:  # fmt: skip
    """Copy each template k with the trees a and b in its holes, each of which it has once at most.

    `facts[:, k]` holds the mean and deviation of a, those of b, and three normal draws for each.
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
                    new_nodes[end - 1].value = _number(nodes[i].column, facts, k)
        new_length[k] = end - new_start[k]
