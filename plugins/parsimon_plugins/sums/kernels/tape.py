"""A term's values and its derivatives by its constants, by reverse-mode differentiation.

The instructions are the interpreter's, but each has a buffer of its own, which the way back needs.
"""

from typing import Any

import numpy as np
from numba import float32 as f32

from parsimon_plugins.sums.kernels.layout import (
    BLOCKS,
    GRAMMAR,
    ONE_TERM,
    TAPE,
    WORK,
)
from parsimon_plugins.trees.genome import VARIABLE
from parsimon_plugins.trees.kernels import maths
from parsimon_plugins.trees.kernels import program as op
from parsimon_plugins.trees.kernels.jit import INT, NODES, helper, routine
from parsimon_plugins.trees.kernels.program import execute, floats_at
from parsimon_plugins.trees.primitives import NUMBER


@helper()
def address(array: Any) -> np.int64:
    return np.int64(array.ctypes.data)


@helper()
def _set(source: Any, place: int, mask: int, weight: float, link: int, leaf: bool) -> None:
    source.address, source.mask, source.weight = place, mask, weight
    source.link, source.leaf = link, leaf


@helper()
def _emit(work: Any, end: int, operator: int, a: Any, b: Any, out: int, gathers: int) -> None:
    instruction, link = work.tape[end], work.links[end]
    instruction.operator, instruction.out = operator, out
    instruction.a.address, instruction.a.mask, instruction.a.weight = a.address, a.mask, a.weight
    instruction.b.address, instruction.b.mask, instruction.b.weight = b.address, b.mask, b.weight
    link.out, link.a, link.b, link.a_leaf, link.b_leaf = gathers, a.link, b.link, a.leaf, b.leaf
    if operator > op.POWER:
        link.b = 0


@routine(NODES, ONE_TERM, GRAMMAR, BLOCKS, WORK, INT)
def record(nodes: Any, term: Any, grammar: Any, blocks: Any, work: Any, column: int) -> None:
    """Write a term's program from `term.begin` on, and set `term.end`.

    If `column` is not 0, the term was the last to be described, and the derivatives by its free
    leaves will go to the columns from there on, in the first block.
    """
    sources, stride, ones = work.sources, 4 * blocks.shape[2], address(work.buffers)
    number, top, end = sources[len(sources) - 1], 0, term.begin
    for i in range(term.stop - term.start):
        node = nodes[term.start + i]
        if node.arity == 0:
            is_variable, link = node.symbol == VARIABLE, 0
            if column and work.facts[i].free:
                link, column = address(work.columns) + column * stride, column + 1
            place = address(blocks) + node.column * stride if is_variable else ones
            _set(sources[top], place, -1 if is_variable else 0, node.value, link, True)
            top += 1
            continue
        top -= node.arity
        first, last = grammar.first_step[node.symbol], grammar.first_step[node.symbol + 1]
        for k in range(first, last):
            step, out = grammar.steps[k], ones + 2 * stride * (end - term.begin + 1)
            _set(number, ones, 0, step.a_value if step.a == NUMBER else step.b_value, 0, False)
            a = number if step.a == NUMBER else sources[top + step.a]
            b = number if step.b == NUMBER else sources[top + step.b]
            gathers = out + stride if a.link or b.link else 0
            _emit(work, end, step.operator, a, b, out, gathers)
            _set(
                sources[top if k == last - 1 else top + 2 + k - first], out, 0, 1.0, gathers, False
            )
            end += 1
        top += 1
    if end == term.begin:
        _set(number, ones, 0, 1.0, 0, False)
        _emit(work, end, op.MULTIPLY, sources[0], number, ones + 2 * stride, 0)
        end += 1
    term.end = end


@routine(TAPE, INT, INT, INT, INT)
def forward(tape: Any, begin: int, end: int, offset: int, width: int) -> Any:
    return execute(tape, begin, end, offset, width // 64 * 64)


@helper("contract")
def _slope(instruction: Any, second: bool, offset: int, width: int, ones: int) -> tuple[int, Any]:
    """The derivative by one operand, as the address of its values and a factor."""
    operator, u, v = instruction.operator, instruction.a.weight, instruction.b.weight
    a_at = instruction.a.address + (offset & instruction.a.mask)
    b_at = instruction.b.address + (offset & instruction.b.mask)
    if operator <= op.SUBTRACT:
        return ones, f32(-1 if second and operator == op.SUBTRACT else 1)
    if operator == op.MULTIPLY:
        return (a_at, u) if second else (b_at, v)
    if operator == op.EXP:
        return instruction.out, f32(1)
    a, b, out = floats_at(a_at), floats_at(b_at), floats_at(instruction.out)
    slope, factor = floats_at(ones + 4 * width), f32(1)
    if operator == op.POWER and second:
        for i in range(width):
            slope[i] = out[i] * maths.log(abs(u * a[i]) + f32(1e-30))
    elif operator == op.POWER:
        for i in range(width):
            slope[i] = out[i] * v * b[i] / (u * a[i]) if a[i] != 0 else f32(0)
    elif operator in (op.DIVIDE, op.LOG, op.SQRT):
        above = out if second else floats_at(ones)
        below = out if operator == op.SQRT else b
        factor = f32(0.5) if operator == op.SQRT else f32(-1 if second else 1) / v
        for i in range(width):
            slope[i] = above[i] / below[i] if below[i] != 0 else f32(0)
    elif operator == op.SIN or operator == op.COS:
        turn = f32(0.5 if operator == op.SIN else 1)
        for i in range(width):
            slope[i] = maths.wave(u * a[i], turn)
    elif operator == op.TANH:
        for i in range(width):
            slope[i] = f32(1) - out[i] * out[i]
    else:
        for i in range(width):
            slope[i] = f32(1) if u * a[i] > 0 else f32(-1)
    return ones + 4 * width, factor


@routine(WORK, INT, INT, INT, INT, INT, fastmath=("contract",))
def backward(work: Any, begin: int, end: int, offset: int, width: int, seed: int) -> None:
    """After `forward`, add the derivatives, times the values at `seed`, to their columns."""
    ones, width = address(work.buffers), width // 64 * 64
    for k in range(begin, end - 1):
        if work.links[k].out:
            gathered = floats_at(work.links[k].out)
            for i in range(width):
                gathered[i] = 0
    for k in range(end - 1, begin - 1, -1):
        instruction, link = work.tape[k], work.links[k]
        outer = floats_at(seed if k == end - 1 else link.out)
        for side in range(2):
            if link.b if side else link.a:
                place, factor = _slope(instruction, side == 1, offset, width, ones)
                operand = instruction.b if side else instruction.a
                is_leaf = link.b_leaf if side else link.a_leaf
                inner = floats_at(operand.address + (offset & operand.mask) if is_leaf else ones)
                slope, gathered = floats_at(place), floats_at(link.b if side else link.a)
                for i in range(width):
                    gathered[i] += factor * outer[i] * slope[i] * inner[i]
