"""Lay rows out for the interpreter, and share a batch of trees among threads."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from parsimon_core import Array
from parsimon_plugins.trees.genome import Trees
from parsimon_plugins.trees.kernels.interpreter import FIT, interpret
from parsimon_plugins.trees.primitives import Primitives

MAX_WIDTH = 512  # rows in a block: a tree's buffers then fit in the first-level cache
LANES = 64  # a block's width is a multiple of this, and its columns start on a cache line
GROUP_NODES = 2**19  # about the most nodes in the trees that share one program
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
        self.blocks = aligned(n_blocks, n_columns, self.width)
        for j in range(n_columns):
            self.blocks[:, j] = np.resize(column(j), (n_blocks, self.width))
        firsts = np.arange(0, n, self.width)
        sums = [np.add.reduceat(self.target**power, firsts).cumsum() for power in (1, 2)]
        self.totals = np.column_stack(sums)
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

    def moments(self, trees: Trees) -> tuple[Array, Array]:
        """Each tree's mean and standard deviation."""
        fits, n = self.fit(trees, (1.0, 0.0), np.inf), len(self.target)
        with np.errstate(all="ignore"):
            return fits["shift"] + fits["d"] / n, np.sqrt(
                np.abs(fits["dd"] / n - (fits["d"] / n) ** 2)
            )

    def blocked(self, values: Array) -> Array:
        """Rows of one value for each row of the table, in blocks that are padded with zeros."""
        blocks = aligned(len(values), len(self.blocks), self.width)
        flat = blocks.reshape(len(values), -1)
        flat[:, : values.shape[1]], flat[:, values.shape[1] :] = values, 0
        return blocks

    def _run(self, trees: Trees, scaling: bool, fits: Array, predictions: Array) -> None:
        n_nodes = int(trees.length.sum())
        n_threads = max(1, min(self.n_jobs, n_nodes * len(self.target) // WORK_PER_THREAD))
        # A larger group shares more subtrees, but threads need several to finish together.
        n_groups = max(1 + n_nodes // GROUP_NODES, 4 * n_threads if n_threads > 1 else 1)
        group_size = max(1, -(-len(trees) // n_groups))
        arguments = (
            *(*trees.arrays, self.primitives.steps, self.primitives.first_step),
            *(self.blocks, self.target, self.totals, scaling, fits, predictions),
            *(np.zeros(1, np.int64), group_size),
        )
        helpers = [self._threads.submit(interpret, *arguments) for _ in range(n_threads - 1)]
        interpret(*arguments)
        for helper in helpers:
            helper.result()


def aligned(*shape: int) -> Array:
    size = int(np.prod(shape))
    memory = np.empty(size + 16, np.float32)
    skip = -memory.ctypes.data % 64 // 4
    return memory[skip : skip + size].reshape(shape)
