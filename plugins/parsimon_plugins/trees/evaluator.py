"""Lay rows out for the interpreter, and share a batch of trees among threads."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise

import numpy as np

from parsimon_core import Array
from parsimon_plugins.trees.genome import Trees
from parsimon_plugins.trees.kernels.interpreter import FIT, TREES_PER_GROUP, interpret
from parsimon_plugins.trees.kernels.program import INSTRUCTION, OPERAND
from parsimon_plugins.trees.primitives import Primitives

MAX_WIDTH = 512  # rows in a block: a tree's buffers then fit in the first-level cache
LANES = 64  # a block's width is a multiple of this, and its columns start on a cache line
WORK_PER_THREAD = 1_000_000  # node-rows that repay waking a thread


class Evaluator:
    """Evaluates valid trees on one set of rows. `column(j)` gives the values of input j."""

    def __init__(
        self,
        column: Callable[[int], Array],
        n_columns: int,
        target: Array,
        primitives: Primitives,
        n_jobs: int = 1,
    ) -> None:
        self.target, self.primitives, self.n_jobs = np.array(target, float), primitives, n_jobs
        n = len(target)
        n_blocks = -(-n // MAX_WIDTH)
        self.width = -(-n // (n_blocks * LANES)) * LANES
        self.blocks = _aligned(n_blocks, n_columns, self.width)
        for j in range(n_columns):
            self.blocks[:, j] = np.resize(column(j), (n_blocks, self.width))
        firsts = np.arange(0, n, self.width)
        sums = [np.add.reduceat(self.target**power, firsts).cumsum() for power in (1, 2)]
        self.totals = np.column_stack(sums)
        self._most_steps = max(1, int(np.diff(primitives.first_step).max()))
        self._threads = ThreadPoolExecutor(max(1, n_jobs - 1), "parsimon")

    def predict(self, trees: Trees, out: Array | None = None) -> Array:
        """Each tree's float32 output on each row."""
        out = np.empty((len(trees), len(self.target)), np.float32) if out is None else out
        self._run(trees, False, np.zeros(len(trees), FIT), out)
        return out

    def fit(
        self, trees: Trees, lines: tuple[Array | float, Array | float] | None, bounds: Array | float
    ) -> Array:
        """Each tree's `FIT` under the given slopes and intercepts, or with None under the best."""
        fits = np.zeros(len(trees), FIT)
        fits["bound"] = bounds
        if lines is not None:
            fits["slope"], fits["intercept"] = lines
        self._run(trees, lines is None, fits, np.empty((len(trees), 0), np.float32))
        return fits

    def _run(self, trees: Trees, scaling: bool, fits: Array, predictions: Array) -> None:
        longest, steps = int(trees.length.max(initial=1)), self._most_steps

        def work(first: int, last: int) -> None:
            buffers = _aligned(steps + longest + 2, self.width)
            buffers[0] = 1
            interpret(
                *(trees.nodes, trees.start[first:last], trees.length[first:last]),
                *(self.primitives.steps, self.primitives.first_step),
                *(self.blocks, self.target, self.totals),
                *(scaling, fits[first:last], predictions[first:last]),
                *(buffers, np.empty(longest, OPERAND)),
                *(np.empty(TREES_PER_GROUP * longest * steps, INSTRUCTION), steps),
            )

        worth = int(trees.length.sum()) * len(self.target) // WORK_PER_THREAD
        shares = max(1, min(self.n_jobs, len(trees), worth))
        mine, *others = pairwise(len(trees) * i // shares for i in range(shares + 1))
        pending = [self._threads.submit(work, *share) for share in others]
        work(*mine)
        for future in pending:
            future.result()


def _aligned(*shape: int) -> Array:
    size = int(np.prod(shape))
    memory = np.empty(size + 16, np.float32)
    skip = -memory.ctypes.data % 64 // 4
    return memory[skip : skip + size].reshape(shape)
