"""Kernels for the complexity measures that need a walk over each tree."""

from typing import Any

import numba
import numpy as np

from parsimon_plugins.trees.genome import FIRST_FUNCTION
from parsimon_plugins.trees.kernels.jit import INTEGERS, REALS, TREES, kernel
from parsimon_plugins.trees.kernels.shape import tree_at
from parsimon_plugins.trees.primitives import CODES, NUMBER, STEP

ADD, SUBTRACT, MULTIPLY, DIVIDE, POWER, SQRT = (
    CODES[name] for name in ("add", "subtract", "multiply", "divide", "power", "sqrt")
)
SATURATION = 1e100


@kernel(*TREES, REALS, REALS)
def visitation(nodes: Any, start: Any, length: Any, stack: Any, totals: Any) -> None:
    for k in range(len(start)):
        top, totals[k] = 0, 0
        for node in tree_at(nodes, start, length, k):
            size = 1.0
            for _ in range(node.arity):
                top -= 1
                size += stack[top]
            stack[top] = size
            top += 1
            totals[k] += size


@kernel(*TREES, numba.from_dtype(STEP)[::1], INTEGERS, REALS, REALS)
def kommenda(
    nodes: Any, start: Any, length: Any, steps: Any, first_step: Any, stack: Any, totals: Any
) -> None:
    """A function counts as the operators that it is made of."""
    values = np.empty(len(steps) + 2)  # indexed as the steps' operands are
    for k in range(len(start)):
        top = 0
        for node in tree_at(nodes, start, length, k):
            value = 1.0 + node.symbol  # 1 for a constant, 2 for a variable
            if node.symbol >= FIRST_FUNCTION:
                top -= node.arity
                values[0], values[1] = stack[top], stack[top + node.arity - 1]
                for i in range(first_step[node.symbol + 1] - first_step[node.symbol]):
                    step = steps[first_step[node.symbol] + i]
                    a = 1.0 if step.a == NUMBER else values[step.a]
                    b = 1.0 if step.b == NUMBER else values[step.b]
                    if step.operator in (ADD, SUBTRACT):
                        value = a + b
                    elif step.operator == MULTIPLY and step.a == step.b:
                        value = a * a
                    elif step.operator in (MULTIPLY, DIVIDE):
                        value = (a + 1) * (b + 1)
                    elif step.operator == SQRT:
                        value = a * a * a
                    else:
                        value = 2 ** (a + b if step.operator == POWER else a)
                    values[2 + i] = value = min(value, SATURATION)
            stack[top] = value
            top += 1
        totals[k] = stack[0]
