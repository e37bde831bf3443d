"""Run a batch of trees over blocks of rows, and sum their squared errors in the same pass.

Trees compute in float32; the sums are float64, since a search exploits any round-off in them.
"""

from typing import Any

import numba
import numpy as np
from numba.extending import intrinsic

from parsimon_plugins.trees.kernels.jit import INTEGERS, REALS, TREES, at, helper, kernel
from parsimon_plugins.trees.kernels.program import INSTRUCTION, OPERAND, execute, floats_at
from parsimon_plugins.trees.kernels.shape import tree_at
from parsimon_plugins.trees.kernels.translation import (
    NONE,
    assign_buffers,
    link,
    mark_needed,
    translate,
)
from parsimon_plugins.trees.primitives import STEP

#: What is known of one tree's outputs f. With d = f - `shift` (its first output, which keeps the
#: variance from cancelling), `d`, `dd` and `dy` are the sums of d, d*d and d*y over the rows so
#: far, and `error` is that of (slope*f + intercept - y)**2. `cut` tells that it stopped early.
FIT = np.dtype(
    [(name, "f8") for name in ("shift", "d", "dd", "dy", "slope", "intercept", "error", "bound")]
    + [("cut", "?")],
    align=True,
)


@intrinsic
def _claim(typing: Any, counter: Any, amount: Any) -> Any:
    """Add to `counter[0]` atomically, and return what it was."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        address = context.make_array(INTEGERS)(context, builder, args[0]).data
        return builder.atomic_rmw("add", address, args[1], "monotonic")

    return numba.int64(INTEGERS, numba.int64), generate


@helper("reassoc", "contract")
def _accumulate(fit: Any, outputs: Any, target: Any) -> None:
    shift, d, dd, dy = fit.shift, 0.0, 0.0, 0.0
    for i in range(len(target)):
        difference = _difference(outputs[i], shift)
        d += difference
        dd += difference * difference
        dy += difference * target[at(i)]
    fit.d += d
    fit.dd += dd
    fit.dy += dy


@helper()
def _difference(output: Any, shift: float) -> float:
    """Kept apart from the sums, whose licence to reorder arithmetic must not reach it."""
    return np.float64(output) - shift


@helper()
def _settle(fit: Any, n: int, y: float, yy: float, scaling: bool, final: bool) -> None:
    """Set the error on n rows whose targets sum to `y`, and with `scaling` first the best line."""
    mean = fit.shift + fit.d / n
    spread, covariance = fit.dd - fit.d * fit.d / n, fit.dy - fit.d * y / n
    if scaling:
        # Variation in only the last digits of a float32 is noise, not signal.
        noise = n * (1e-6 * mean) ** 2 if final else 0.0
        fit.slope = covariance / spread if spread > noise else 0.0
        fit.intercept = y / n - fit.slope * mean
    bias = fit.slope * mean + fit.intercept - y / n
    fit.error = fit.slope * (fit.slope * spread - 2 * covariance) + yy - y * y / n + n * bias**2


@helper()
def _aligned(floats: Any) -> Any:
    """The address of the first cache line in an array that has 16 floats to spare."""
    return (np.int64(floats.ctypes.data) + 63) & -64


@helper()
def _sweep(
    program: Any, ends: Any, roots: Any, sources: Any, needed: Any,
    blocks: Any, target: Any, totals: Any, scaling: bool, fits: Any, predictions: Any,
) -> None:  # fmt: skip
    """Run one group's program over the blocks, for as long as any of its trees is left."""
    n_blocks, n_columns, width = blocks.shape
    width = width // 64 * 64  # it already is; knowing so, the compiler drops the loops' tails
    marked = 0
    for block in range(n_blocks):
        left = 0
        for k in range(len(fits)):
            fits[k].cut = not fits[k].error <= fits[k].bound
            left += not fits[k].cut
        if not left:
            return
        if left != marked:
            mark_needed(roots, fits, sources, needed)
            marked = left
        first, last = block * width, min((block + 1) * width, len(target))
        for k in range(len(fits)):
            for i in range(ends[k], ends[k + 1]):
                if needed[at(i)]:
                    execute(program, i, i + 1, 4 * width * n_columns * block, width)
            fit, outputs = fits[k], floats_at(program[at(roots[k])].out)
            if predictions.shape[1]:
                for i in range(last - first):
                    predictions[at(k), at(first + i)] = outputs[i]
            elif not fit.cut:
                if block == 0:
                    fit.shift = outputs[0]
                _accumulate(fit, outputs, target[first:last])
                y, yy = totals[block, 0], totals[block, 1]
                _settle(fit, last, y, yy, scaling, block == n_blocks - 1)


@kernel(
    *TREES,
    *(numba.from_dtype(STEP)[::1], INTEGERS),
    *(numba.float32[:, :, ::1], REALS, numba.float64[:, ::1]),
    *(numba.boolean, numba.from_dtype(FIT)[::1], numba.float32[:, ::1]),
    *(INTEGERS, numba.int64),
)
def interpret(
    nodes: Any, start: Any, length: Any,
    steps: Any, first_step: Any,
    blocks: Any, target: Any, totals: Any,
    scaling: bool, fits: Any, predictions: Any,
    claimed: Any, group_size: int,
) -> None:  # fmt: skip
    """Fill `predictions[tree, row]` if it has any columns, and `fits` otherwise.

    `blocks[block, column, row]` holds the inputs; `totals[block]` the sums of y and y*y up to that
    block's end. A tree is left once its error is not finite or is past its bound: the error on
    some rows, even under their own best line, is a lower bound for the error on all.

    Threads share a batch by calling this together: each takes the next group that is not `claimed`.
    """
    width, most_steps = blocks.shape[2], 1
    for symbol in range(len(first_step) - 1):
        most_steps = max(most_steps, first_step[symbol + 1] - first_step[symbol])
    ones = np.ones(width + 16, np.float32)
    memory = (np.int64(blocks.ctypes.data), _aligned(ones), 4 * width)
    for _ in range(len(start)):
        first = _claim(claimed, group_size)
        if first >= len(start):
            break
        last, n_nodes, slots = min(first + group_size, len(start)), 0, 2
        for k in range(first, last):
            n_nodes += length[k]
        while slots <= n_nodes * most_steps:
            slots *= 2
        known, stack = np.full(slots, NONE, np.int32), np.empty(n_nodes + most_steps + 2, OPERAND)
        program = np.empty(n_nodes * most_steps, INSTRUCTION)
        ends, roots = np.empty(last - first + 1, np.int64), np.empty(last - first, np.int64)
        ends[0] = end = 0
        for k in range(last - first):
            tree = tree_at(nodes, start, length, first + k)
            end, roots[k] = translate(tree, steps, first_step, memory, stack, known, program, end)
            ends[k + 1] = end
        sources = np.empty((end, 2), np.int32)
        count = assign_buffers(program, ends, roots, sources, np.empty(end, np.int32))
        buffers = np.empty(count * width + 16, np.float32)
        link(program, end, _aligned(buffers), 4 * width)
        _sweep(
            program, ends, roots, sources, np.empty(end, np.bool_),
            blocks, target, totals, scaling, fits[first:last], predictions[first:last],
        )  # fmt: skip
        buffers[0] = ones[0]  # the program holds only their addresses, so keep them alive till here
