"""Fit each sum's weights and constants, and estimate how well it predicts new rows."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Annotated, Any, cast

import numpy as np
from numpy.random import Generator
from pydantic import Field

from parsimon_core import Array, Evaluation, Population, Search
from parsimon_core.front import non_dominated
from parsimon_plugins.sums.representation import Sums
from parsimon_plugins.sums.reweighting import Reweighter
from parsimon_plugins.sums.shrinkage import shrunken_sum
from parsimon_plugins.sums.tails import tail_saving
from parsimon_plugins.trees.genome import CONSTANT, Trees
from parsimon_plugins.trees.losses import Squared
from parsimon_plugins.trees.objective import TreeObjective
from parsimon_plugins.trees.printing import EXACT_FIT
from parsimon_plugins.workers import one_thread

FINAL_ROUNDS = 30
#: Confirming the front computes at most about this many nodes times rows; it is thinned to fit.
CONFIRMED_WORK, FEWEST_CONFIRMED_NODES, MOST_CONFIRMED_NODES = 25_000_000, 200, 1200
SECONDS_PER_NODE, SECONDS_PER_CELL = 6e-5, 1.5e-9  # that confirming takes, roughly


class LeastSquares(TreeObjective):
    """Fit a sum, and score it by leaving each row out in turn.

    Weights come from least squares, reweighted for any other loss, and inner constants from
    Levenberg-Marquardt steps. Duplicate terms go, and so do those that do not earn their price.
    The column `description_length` adds the price to the length of the errors (Rissanen, 1978).
    """

    name = "least_squares"
    needs = TreeObjective.needs | {"sums of terms"}
    offers = TreeObjective.offers | {"description length", "screening"}

    iterations: Annotated[int, Field(ge=0)] = 4
    """The most steps on a sum's inner constants, besides those that gain a great deal."""
    pruning: bool = True
    """Drop terms that save less than their price."""
    leave_one_out: bool = True
    """Score by the leave-one-out error, and not by that of the fit."""
    shrinkage: bool = True
    """With under ten rows for each column, let ridge regression compete for the final choice."""
    max_rows: Annotated[int, Field(ge=64)] = 4096
    """On a larger table the search sees a sample of this many rows."""
    screening_rows: Annotated[int, Field(ge=64)] = 1536
    """About how many of those rows new terms are tried on."""

    def start(self, search: Search) -> None:
        from parsimon_plugins.sums.kernels import fitting, layout, screening

        super().start(search)
        problem, self._fitting, self._screening = self._problem, fitting, screening
        self._layout = layout
        self._sums = cast(Sums, search.representation)
        n = len(problem.rows)
        self._sample = search.rng.choice(n, min(n, 16 * self.max_rows), replace=False)
        self._rows = problem.rows[self._sample]
        self._train_on(self.max_rows)
        self._threads = ThreadPoolExecutor(search.n_jobs, "parsimon")
        self._budget = np.clip(
            CONFIRMED_WORK // len(problem.y), FEWEST_CONFIRMED_NODES, MOST_CONFIRMED_NODES
        )
        self._search, self._reserved = search, 0.0

    def _train_on(self, n: int) -> None:
        self._training_rows = self._rows[:n]
        self._training = self.evaluator(self._training_rows)
        weights = self._problem.row_weights[self._sample[:n]]
        self._weights = weights / weights.mean()
        self._target = self._training.blocked(self._training.target[None])[0]
        self._roots = self._training.blocked(np.sqrt(self._weights)[None])
        self._reweighter = None
        if type(self._loss) is not Squared:
            y = self._problem.y[self._training_rows]
            self._reweighter = Reweighter(self._loss, y, self._weights, self._centre, self._spread)

    def evaluate(self, genomes: Trees, bounds: Array | None) -> Evaluation:
        return self._evaluate(genomes, bounds, self._sums.rules["size"], self.iterations, 2)

    def _evaluate(
        self, genomes: Trees, bounds: Array | None, size: int, iterations: int, rounds: int
    ) -> Evaluation:
        n, variance = len(self._weights), self._spread * self._spread
        outcomes = np.zeros(len(genomes), self._fitting.OUTCOME)
        outcomes["bound"] = np.inf
        if self._reweighter is None:
            if bounds is not None:
                outcomes["bound"] = (bounds / variance + EXACT_FIT) * n
            genomes = self._fit(genomes, self._roots, size, iterations, outcomes)
            loss = outcomes["error"] / n * variance
        else:
            for _ in range(rounds):
                roots = self._row_roots(genomes, rounds > 2)
                genomes = self._fit(genomes, roots, size, -(-iterations // 2), outcomes)
            loss = self._reweighter.loss(self._training.predict(genomes))
        with np.errstate(all="ignore"):
            if self.leave_one_out:
                loss *= np.fmax(outcomes["left_out"] / outcomes["error"], 1) ** (self.degree / 2)
                loss[~np.isfinite(outcomes["left_out"])] = np.nan
        loss[outcomes["left_out"] < EXACT_FIT * n] = 0
        columns = {"slope": np.ones(len(loss)), "intercept": np.zeros(len(loss))}
        columns["description_length"] = self.length_of(loss) + outcomes["price"]
        return Evaluation(loss, bounded=outcomes["cut"], genomes=genomes, columns=columns)

    @property
    def degree(self) -> float:
        """The power of the errors that the loss grows with."""
        return self._reweighter.degree if self._reweighter else 2

    @property
    def _unit(self) -> float:
        return self._reweighter.unit if self._reweighter else self._spread * self._spread

    def length_of(self, loss: Array) -> Array:
        """The nats that describe errors with this loss, up to a constant."""
        share = np.where(np.isnan(loss), np.inf, loss / self._unit) + EXACT_FIT ** (self.degree / 2)
        return self._sums.rules["rows"] / self.degree * np.log(share)

    def loss_at(self, length: Array) -> Array:
        """A loss above which errors take more nats than this."""
        with np.errstate(over="ignore"):
            return self._unit * np.exp(length * self.degree / self._sums.rules["rows"])

    def extend(
        self, sums: Trees, offered: Trees, kept: Array, caps: Array, rng: Generator
    ) -> Trees:
        """Cut each sum down at random to its `kept` size, and give it the most promising of its
        equal share of the offered terms, within its cap. Where none fits, the tree is empty.
        """
        share, blocks = len(offered) // len(sums), self._training.blocks
        window = int(np.clip(self.screening_rows // blocks.shape[2], 1, len(blocks)))
        roots = self._roots if self._reweighter is None else self._row_roots(sums, False)
        plans = np.column_stack([kept, caps, rng.integers(2**62, size=len(sums))])
        children = Trees.room(2 * sums.length + self._sums.max_length + 8)

        def screen(some: slice) -> None:
            self._screening.extend(
                *(*sums[some].arrays, plans[some]),
                *offered[some.start * share : some.stop * share].arrays,
                *(self._sums.grammar, self._table(roots, some), self._reweighter is not None),
                *(self._sums.work(window, blocks.shape[2]), *children[some].arrays),
            )

        self._share(screen, len(sums))
        return children

    def review(self, challengers: Population) -> Population:
        """Keep enough of `max_time` back to confirm a front of this size."""
        largest, rows = int(challengers.size.max()), len(self._problem.y)
        nodes = min(self._budget + largest, 15 * largest) * (2 if self._reweighter else 1)
        more = max(0.0, nodes * (SECONDS_PER_NODE + SECONDS_PER_CELL * rows) - self._reserved)
        self._search.reserve, self._reserved = self._search.reserve + more, self._reserved + more
        return challengers

    def confirm(self, finalists: Population) -> Population:
        """The finalists, and the best of them pruned to each smaller size, fully fitted."""
        best = finalists.take([finalists["description_length"].argmin()])
        constant = self._refitted(Trees.of([[(CONSTANT, 0, 0, 0.0)]]), 1, FINAL_ROUNDS)
        ladder = [best]
        while (size := ladder[-1].size[0]) > 5:
            ladder.append(self._refitted(ladder[-1].genomes, int(min(size - 1, 0.93 * size)), 2))
        pool = self._thinned(Population.join([constant, finalists, *ladder[1:]]))
        if self._reweighter or len(self._rows) > self.max_rows:
            self._train_on(
                max(self.max_rows, int(4e7 / pool.size.sum() / (10 if self._reweighter else 1)))
            )
            final = self._refitted(pool.genomes, self._sums.rules["size"], FINAL_ROUNDS)
            pool = final.with_columns(description_length=pool["description_length"])
            self._train_on(self.max_rows)
        shortest = pool["description_length"].min()
        lengths = self._wary_lengths(pool)
        pool = pool.with_columns(description_length=lengths)
        with_care = (lengths == lengths.min()) | (pool.size > self._sums.max_size)
        front = self.printed(pool, with_care, loss=slice(None))
        for rival in self._shrunken(shortest):  # any that fit closer do so by overfitting
            rival = self.printed(rival, np.ones(1, bool), loss=slice(None))
            front = non_dominated(Population.join([front.take(front.loss > rival.loss), rival]))
        return front

    def _wary_lengths(self, pool: Population) -> Array:
        """Description lengths for the final choice, in which fitting a few outliers earns little.

        Where the shortest one's errors have long tails, it is compared with the smaller sums under
        Student's t. Larger sums stay behind it.
        """
        lengths = pool["description_length"]
        if self._reweighter or pool.loss[best := lengths.argmin()] == 0:
            return lengths
        errors = self._training.predict(pool.genomes) - self._training.target
        saved = self._sums.rules["rows"] * tail_saving(errors, self._weights)
        rivals = (pool.size < pool.size[best]) & (saved[best] > 0)
        return lengths - rivals * (saved - saved[best])

    def _shrunken(self, to_beat: float) -> list[Population]:
        """Ridge regression, where rows are few for the columns and its description is shorter."""
        rules, n, width = self._sums.rules, len(self._weights), self._sums.n_columns
        most = (self._sums.max_size - 1) // (6 if any(self._problem.shift) else 4)
        if not self.shrinkage or self._reweighter or most < 2 or not 8 <= n <= min(10 * width, 500):
            return []
        X = np.column_stack([self._problem.scaled(j, self._training_rows) for j in range(width)])
        with one_thread():
            tree, error, freedom = shrunken_sum(
                X, self._training.target, self._weights, most, rules["add"], rules["multiply"]
            )
        loss = np.array([error * self._unit])
        length = self.length_of(loss) + freedom / 2 + 1
        known = {"loss": loss, "size": self._sums.size(tree), "description_length": length}
        line = {"slope": np.ones(1), "intercept": np.zeros(1)}
        return [Population(tree, known | line)] if length[0] < to_beat else []

    def _refitted(self, genomes: Trees, size: int, rounds: int) -> Population:
        answer = self._evaluate(genomes, None, size, 2, rounds)
        known = {
            "loss": np.nan_to_num(answer.loss, nan=np.inf),
            "size": self._sums.size(answer.genomes),
        }
        return self._measured(Population(answer.genomes, known | dict(answer.columns)))

    def _thinned(self, pool: Population) -> Population:
        """The shortest description, and those whose loss is enough below the next smaller's."""
        order, shortest = pool.simplest_first(), int(pool["description_length"].argmin())
        steps = np.log(np.maximum(pool.loss[order], 1e-300))
        for gain in 0.002 * 1.5 ** np.arange(40):
            kept = [0]
            for i in range(1, len(order)):
                kept += [i] * bool(steps[i] < steps[kept[-1]] - gain)
            chosen = np.union1d(order[kept], [shortest])
            if pool.size[chosen].sum() <= self._budget + pool.size[shortest]:
                break
        return pool.take(chosen)

    def _fit(
        self, genomes: Trees, roots: Array, size: int, iterations: int, outcomes: Array
    ) -> Trees:
        fitted = Trees.room(2 * genomes.length + 3)

        def fit(some: slice) -> None:
            self._fitting.fit(
                *(*genomes[some].arrays, self._sums.grammar, self._table(roots, some)),
                *(size, iterations, self.pruning, self._sums.work(1, self._training.width)),
                *(*fitted[some].arrays, outcomes[some]),
            )

        self._share(fit, len(genomes))
        return fitted

    def _row_roots(self, genomes: Trees, finely: bool) -> Array:
        assert self._reweighter
        weights = self._reweighter.weights(self._training.predict(genomes), finely)
        return self._training.blocked(np.sqrt(weights))

    def _table(self, roots: Array, some: slice) -> Any:
        own = roots if len(roots) == 1 else roots[some]
        return self._layout.Rows(self._training.blocks, self._target, own)

    def _share(self, job: Callable[[slice], None], n: int) -> None:
        if self._n_jobs == 1 or n == 1:
            return job(slice(0, n))
        step = -(-n // (2 * self._n_jobs))
        list(self._threads.map(job, [slice(first, first + step) for first in range(0, n, step)]))
