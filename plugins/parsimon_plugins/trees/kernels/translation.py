"""Translate a group of trees into one program, in which no value is computed twice.

Relatives share most of their subtrees, so in an evolved population that saves most of the work.
Until `link` has run, an operand that is the result of instruction k has the address `~k`.
"""

from typing import Any

import numpy as np

from parsimon_plugins.trees.genome import FIRST_FUNCTION, VARIABLE
from parsimon_plugins.trees.kernels.jit import at, helper
from parsimon_plugins.trees.kernels.maths import to_bits
from parsimon_plugins.trees.kernels.program import ADD, DIVIDE, MULTIPLY, SUBTRACT
from parsimon_plugins.trees.primitives import NUMBER

SCRAMBLE = np.uint64(0x9E3779B97F4A7C15)  # 2**64 over the golden ratio
NONE = -1


@helper()
def _point(operand: Any, address: int, mask: int, weight: float) -> None:
    operand.address, operand.mask, operand.weight = address, mask, weight


@helper()
def _resolve(operand: Any, source: int, value: float, stack: Any, top: int, ones: int) -> None:
    """A function's arguments start at `stack[top]`, and its steps' results two places above."""
    if source == NUMBER:
        _point(operand, ones, 0, value)
    else:
        argument = stack[at(top + source)]
        _point(operand, argument.address, argument.mask, argument.weight)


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
def _key(operand: Any) -> Any:
    return at(operand.address) + (at(np.uint32(to_bits(operand.weight))) << at(32))


@helper()
def _same(one: Any, other: Any) -> bool:
    return (one.address == other.address) & (to_bits(one.weight) == to_bits(other.weight))


@helper()
def _emit(program: Any, end: int, known: Any, result: Any) -> int:
    """Keep `program[end]` unless an earlier instruction is the same, and return the new end.

    `known` is a hash table of the instructions' places, and its length a power of two.
    """
    new = program[at(end)]
    key = _key(new.a) * SCRAMBLE
    key = ((key ^ (key >> at(32))) + _key(new.b) + at(new.operator)) * SCRAMBLE
    slot = (key >> at(32)) & at(len(known) - 1)
    while known[slot] != NONE:
        old = program[at(known[slot])]
        if (old.operator == new.operator) & _same(old.a, new.a) & _same(old.b, new.b):
            _point(result, ~np.int64(known[slot]), 0, 1.0)
            return end
        slot = (slot + at(1)) & at(len(known) - 1)
    known[slot], new.out = end, NONE
    _point(result, ~end, 0, 1.0)
    return end + 1


@helper()
def translate(
    tree: Any, steps: Any, first_step: Any, memory: Any,
    stack: Any, known: Any, program: Any, end: int,
) -> tuple[int, int]:  # fmt: skip
    """Append a valid tree's new instructions at `program[end]`.

    Returns the new end, and the place of the instruction that gives the tree's output. `memory` is
    the address of the first input column, that of the ones, and the bytes in a column.
    """
    inputs, ones, stride = memory
    top = 0
    for i in range(len(tree)):
        node = tree[at(i)]
        if node.symbol < FIRST_FUNCTION:
            is_variable = node.symbol == VARIABLE
            address = inputs + node.column * stride if is_variable else ones
            _point(stack[at(top)], address, -1 if is_variable else 0, node.value)
            top += 1
            continue
        top -= node.arity
        first, last = first_step[at(node.symbol)], first_step[at(node.symbol + 1)]
        for k in range(first, last):
            step, instruction = steps[at(k)], program[at(end)]
            result = stack[at(top if k == last - 1 else top + 2 + k - first)]
            instruction.operator = step.operator
            _resolve(instruction.a, step.a, step.a_value, stack, top, ones)
            _resolve(instruction.b, step.b, step.b_value, stack, top, ones)
            if last - first > 1 or not _fold(instruction, ones, result):
                end = _emit(program, end, known, result)
        top += 1
    if stack[0].address >= 0 or stack[0].weight != 1:
        instruction = program[at(end)]  # the root is still a weighted operand: write it out
        instruction.operator = MULTIPLY
        _resolve(instruction.a, 0, 0.0, stack, 0, ones)
        _resolve(instruction.b, NUMBER, 1.0, stack, 0, ones)
        end = _emit(program, end, known, stack[0])
    return end, ~stack[0].address


@helper()
def _hold(instruction: Any, free: Any, n_free: int, count: int) -> tuple[int, int]:
    """Give the instruction a buffer if it has none: the latest freed, which is still cached."""
    if instruction.out != NONE:
        return n_free, count
    instruction.out = free[at(n_free - 1)] if n_free else count
    return max(n_free - 1, 0), count + (n_free == 0)


@helper()
def assign_buffers(program: Any, ends: Any, roots: Any, sources: Any, free: Any) -> int:
    """Number each instruction's `out`, and return how many buffers that takes.

    Tree k reads the result of `roots[k]` when the program has run up to `ends[k + 1]`. `sources[i]`
    gets the instructions whose results instruction i reads, with i itself for any other operand.
    """
    n_free = count = 0
    for k in range(len(roots) - 1, -1, -1):
        n_free, count = _hold(program[at(roots[k])], free, n_free, count)
        for i in range(ends[k + 1] - 1, ends[k] - 1, -1):
            instruction = program[at(i)]
            n_free, count = _hold(instruction, free, n_free, count)  # if nothing reads it
            for side, address in enumerate((instruction.a.address, instruction.b.address)):
                source = sources[at(i), side] = ~address if address < 0 else i
                n_free, count = _hold(program[at(source)], free, n_free, count)
            free[at(n_free)] = instruction.out
            n_free += 1
    return count


@helper()
def link(program: Any, end: int, buffers: int, stride: int) -> None:
    """Turn the numbers of buffers, and the places of instructions, into addresses."""
    for i in range(end):
        instruction = program[at(i)]
        instruction.out = buffers + instruction.out * stride
        if instruction.a.address < 0:
            instruction.a.address = program[at(~instruction.a.address)].out
        if instruction.b.address < 0:
            instruction.b.address = program[at(~instruction.b.address)].out


@helper()
def mark_needed(roots: Any, fits: Any, sources: Any, needed: Any) -> None:
    """Mark the instructions on which the trees that are not `cut` depend."""
    for i in range(len(needed)):
        needed[i] = False
    for k in range(len(roots)):
        needed[at(roots[k])] |= not fits[k].cut
    for i in range(len(needed) - 1, -1, -1):
        needed[at(sources[at(i), 0])] |= needed[at(i)]
        needed[at(sources[at(i), 1])] |= needed[at(i)]
