"""Run instructions on one block of rows.

An instruction computes `out[i] = operator(a_weight*a[i], b_weight*b[i])` over a block. Leaves cost
no pass of their own: a variable is an input column with its weight, a constant a buffer of ones
with its value. Operands are raw addresses. That of a column moves with the block, so it has a mask
of all ones to let the block's offset through; that of a buffer has a mask of zero.

No instruction may write where it reads, or its loop would run scalar.
"""

from typing import Any

import numpy as np
from numba import float32 as f32
from numba import types
from numba.extending import intrinsic

from parsimon_plugins.trees.kernels import maths
from parsimon_plugins.trees.kernels.jit import at, helper
from parsimon_plugins.trees.primitives import CODES

OPERAND = np.dtype([("address", "i8"), ("mask", "i4"), ("weight", "f4")], align=True)
INSTRUCTION = np.dtype([("operator", "i8"), ("out", "i8"), ("a", OPERAND), ("b", OPERAND)], True)

ADD, SUBTRACT, MULTIPLY, DIVIDE, POWER, SQRT, EXP, LOG, SIN, COS, TANH, ABSOLUTE = CODES.values()


@intrinsic
def floats_at(typing: Any, address: Any) -> Any:
    pointer = types.CPointer(f32)
    return pointer(types.int64), lambda context, builder, _, args: builder.inttoptr(
        args[0], context.get_value_type(pointer)
    )


@helper()
def execute(program: Any, first: int, last: int, offset: int, width: int) -> Any:
    """Run `program[first:last]` on the block `offset` bytes into the inputs. Returns its output."""
    for k in range(first, last):
        instruction = program[at(k)]
        operator, out = instruction.operator, floats_at(instruction.out)
        a = floats_at(instruction.a.address + (offset & instruction.a.mask))
        b = floats_at(instruction.b.address + (offset & instruction.b.mask))
        u, v = instruction.a.weight, instruction.b.weight
        if operator <= SUBTRACT:
            v = v if operator == ADD else -v
            for i in range(width):
                out[i] = u * a[i] + v * b[i]
        elif operator == MULTIPLY:
            for i in range(width):
                out[i] = (u * a[i]) * (v * b[i])
        elif operator == DIVIDE:
            for i in range(width):
                out[i] = (u * a[i]) / (v * b[i])
        elif operator == POWER:  # short loops let the processor overlap more rows than one long one
            for i in range(width):
                out[i] = maths.log(abs(u * a[i]))
            for i in range(width):
                out[i] = maths.exp(v * b[i] * out[i])
            for i in range(width):
                out[i] = maths.power(u * a[i], v * b[i], out[i])
        elif operator == SQRT:
            for i in range(width):
                out[i] = np.sqrt(u * a[i])
        elif operator == EXP:
            for i in range(width):
                out[i] = maths.exp(u * a[i])
        elif operator == LOG:
            for i in range(width):
                out[i] = maths.log(u * a[i])
        elif operator == SIN:
            for i in range(width):
                out[i] = maths.sin(u * a[i])
        elif operator == COS:
            for i in range(width):
                out[i] = maths.cos(u * a[i])
        elif operator == TANH:
            for i in range(width):
                out[i] = maths.tanh(u * a[i])
        elif operator == ABSOLUTE:
            for i in range(width):
                out[i] = abs(u * a[i])
    return floats_at(program[at(last - 1)].out)
