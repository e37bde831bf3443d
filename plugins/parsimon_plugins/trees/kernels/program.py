"""Translate a tree into instructions, and run them on one block of rows.

An instruction computes `out[i] = operator(a_weight*a[i], b_weight*b[i])` over a block. Leaves cost
no pass of their own: a variable is an input column with its weight, a constant a buffer of ones
with its value. Operands are raw addresses. That of a column moves with the block, so it has a mask
of all ones to let the block's offset through; that of a buffer has a mask of zero.

Buffer 0 holds the ones. Then come the buffers for the inner steps of a function, and then two for
each result on the stack: no instruction may write where it reads, or its loop would run scalar.
"""

from typing import Any

import numba
import numpy as np
from numba import float32 as f32
from numba import types
from numba.extending import intrinsic

from parsimon_plugins.trees.genome import FIRST_FUNCTION, VARIABLE
from parsimon_plugins.trees.kernels import maths
from parsimon_plugins.trees.kernels.jit import at, helper
from parsimon_plugins.trees.primitives import CODES, NUMBER

OPERAND = np.dtype([("address", "i8"), ("mask", "i4"), ("weight", "f4")], align=True)
INSTRUCTION = np.dtype([("operator", "i8"), ("out", "i8"), ("a", OPERAND), ("b", OPERAND)], True)

ADD, SUBTRACT, MULTIPLY, DIVIDE, POWER, SQRT, EXP, LOG, SIN, COS, TANH, ABSOLUTE = CODES.values()


@intrinsic
def floats_at(typing: Any, address: Any) -> Any:
    pointer = types.CPointer(f32)
    return pointer(types.int64), lambda context, builder, _, args: builder.inttoptr(
        args[0], context.get_value_type(pointer)
    )


@numba.njit
def workspace(blocks: Any, length: Any, first_step: Any, n_trees: int) -> Any:
    """The buffers, `memory`, a stack, and room for the programs of `n_trees` of these trees."""
    longest, reserved, width = 1, 1, blocks.shape[2]
    for i in range(len(length)):
        longest = max(longest, length[i])
    for symbol in range(len(first_step) - 1):
        reserved = max(reserved, first_step[symbol + 1] - first_step[symbol])
    buffers = np.empty((reserved + longest + 4) * width + 16, np.float32)
    aligned = (np.int64(buffers.ctypes.data) + 63) & -64
    for i in range(width):
        floats_at(aligned)[i] = 1
    memory = (np.int64(blocks.ctypes.data), aligned, reserved, 4 * width)
    program = np.empty(n_trees * longest * reserved, INSTRUCTION)
    return buffers, memory, np.empty(longest, OPERAND), program


@helper()
def _point(operand: Any, address: int, mask: int, weight: float) -> None:
    operand.address, operand.mask, operand.weight = address, mask, weight


@helper()
def _resolve(operand: Any, source: int, value: float, stack: Any, top: int, memory: Any) -> None:
    _, buffers, _, stride = memory
    if source == NUMBER:
        _point(operand, buffers, 0, value)
    elif source < 2:
        argument = stack[at(top + source)]
        _point(operand, argument.address, argument.mask, argument.weight)
    else:
        _point(operand, buffers + (source - 1) * stride, 0, 1.0)


@helper()
def _holds_buffer(operand: Any, ones: int) -> bool:
    return (operand.mask == 0) & (operand.address != ones)


@helper()
def _fold(instruction: Any, ones: int, result: Any) -> bool:
    """Where an operator only changes a weight, make `result` that operand, with no instruction."""
    operator, a, b = instruction.operator, instruction.a, instruction.b
    if operator == MULTIPLY and (a.address == ones or b.address == ones):
        other = b if a.address == ones else a
        _point(result, other.address, other.mask, a.weight * b.weight)
    elif operator == DIVIDE and b.address == ones:
        _point(result, a.address, a.mask, a.weight / b.weight)
    elif operator <= SUBTRACT and a.address == ones and b.address == ones:
        _point(result, ones, 0, a.weight + (b.weight if operator == ADD else -b.weight))
    else:
        return False
    return True


@helper()
def translate(
    tree: Any, steps: Any, first_step: Any, memory: Any, stack: Any, program: Any, end: int
) -> int:
    """Append a valid tree's instructions at `program[end]`, and return the new end.

    `memory` is the address of the first input column, the address of the first buffer, the number
    of buffers before the stack's, and the bytes from one to the next.
    """
    inputs, ones, reserved, stride = memory
    top, free = 0, ones + reserved * stride  # `free` is the first pair of buffers not in use
    began = end
    for i in range(len(tree)):
        node = tree[at(i)]
        if node.symbol < FIRST_FUNCTION:
            is_variable = node.symbol == VARIABLE
            address = inputs + node.column * stride if is_variable else ones
            _point(stack[at(top)], address, -1 if is_variable else 0, node.value)
            top += 1
            continue
        top -= node.arity
        left, right = stack[at(top)], stack[at(top + node.arity - 1)]
        first, last = first_step[at(node.symbol)], first_step[at(node.symbol + 1)]
        for k in range(first, last):
            step, instruction = steps[at(k)], program[at(end + k - first)]
            instruction.operator, instruction.out = step.operator, ones + (k - first + 1) * stride
            _resolve(instruction.a, step.a, step.a_value, stack, top, memory)
            _resolve(instruction.b, step.b, step.b_value, stack, top, memory)
        held = _holds_buffer(left, ones) + (_holds_buffer(right, ones) & (node.arity == 2))
        free -= 2 * stride * held
        if last - first > 1 or not _fold(program[at(end)], ones, left):
            end += last - first
            taken = (left.address == free) | (right.address == free)
            program[at(end - 1)].out = free + stride * taken
            _point(left, free + stride * taken, 0, 1.0)
        free += 2 * stride * _holds_buffer(left, ones)
        top += 1
    if end == began or stack[0].address != program[at(end - 1)].out or stack[0].weight != 1:
        instruction = program[at(end)]  # the root is still a weighted operand: write it out
        instruction.operator, instruction.out = MULTIPLY, free
        _resolve(instruction.a, 0, 0.0, stack, 0, memory)
        _resolve(instruction.b, NUMBER, 1.0, stack, 0, memory)
        end += 1
    return end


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
