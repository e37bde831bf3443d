"""Whether a term is sure to be finite on and around the training range."""

from typing import Any

from parsimon_plugins.sums.kernels.layout import (
    GRAMMAR,
    MATRIX,
)
from parsimon_plugins.trees.genome import CONSTANT, VARIABLE
from parsimon_plugins.trees.kernels import program as op
from parsimon_plugins.trees.kernels.intervals import bound
from parsimon_plugins.trees.kernels.jit import INT, NODES, helper, routine
from parsimon_plugins.trees.primitives import NUMBER

#: A term is `SAFE` if it is finite on the training range and a margin round it, and `SIGNED` if it
#: is so only as long as columns that never change their sign keep it.
UNSAFE, SIGNED, SAFE = range(3)


@routine(NODES, INT, INT, GRAMMAR, INT, MATRIX)
def is_bounded(nodes: Any, start: int, stop: int, grammar: Any, box: int, ranges: Any) -> bool:
    """Whether the tree `nodes[start:stop]` is finite on a box. Leaves its range in `ranges[0]`."""
    top = 0
    for i in range(start, stop):
        node = nodes[i]
        low = high = node.value
        if node.symbol == VARIABLE:
            a = node.value * grammar.boxes[box, node.column, 0]
            b = node.value * grammar.boxes[box, node.column, 1]
            low, high = min(a, b), max(a, b)
        elif node.symbol != CONSTANT:
            top -= node.arity  # from here on, `ranges` is indexed as the steps' operands are
            first = grammar.first_step[node.symbol]
            for k in range(first, grammar.first_step[node.symbol + 1]):
                step = grammar.steps[k]
                a, b, c, d = step.a_value, step.a_value, step.b_value, step.b_value
                if step.a != NUMBER:
                    a, b = ranges[top + step.a, 0], ranges[top + step.a, 1]
                if step.b != NUMBER:
                    c, d = ranges[top + step.b, 0], ranges[top + step.b, 1]
                if step.operator == op.MULTIPLY and step.a == step.b:
                    a, b = c, d = max(a, -b, 0.0), max(-a, b)
                low, high = bound(step.operator, a, b, c, d)
                if not high - low < 1e30:
                    return False
                ranges[top + 2 + k - first, 0], ranges[top + 2 + k - first, 1] = low, high
        ranges[top, 0], ranges[top, 1] = low, high
        top += 1
    return True


@helper()
def safety(nodes: Any, start: int, stop: int, grammar: Any, ranges: Any) -> int:
    level = SAFE
    while level and not is_bounded(nodes, start, stop, grammar, level - 1, ranges):
        level -= 1
    return level
