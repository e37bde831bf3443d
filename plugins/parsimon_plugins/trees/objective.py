"""How well a tree predicts the target."""

from typing import TYPE_CHECKING, Annotated, cast

import numpy as np
from numpy.random import Generator
from pydantic import Field

from parsimon_core import Array, Evaluation, Loss, Objective, Population, Search
from parsimon_core.front import non_dominated
from parsimon_plugins.formulas.formula import Formula
from parsimon_plugins.formulas.tokens import compute
from parsimon_plugins.trees.genome import CONSTANT, Trees
from parsimon_plugins.trees.losses import Squared
from parsimon_plugins.trees.printing import EXACT_FIT, Printer
from parsimon_plugins.trees.problem import RegressionProblem
from parsimon_plugins.trees.representation import TreeRepresentation

if TYPE_CHECKING:
    from parsimon_plugins.trees.evaluator import Evaluator

PREDICTIONS_AT_ONCE = 2**21


class TreeObjective(Objective):
    """A base for objectives under which `slope*tree + intercept`, by the columns of those names,
    predicts the standardised target. `start` must set `_rows`, `_training_rows` and `_training`.
    """

    needs = frozenset({"trees", "loss"})
    offers = frozenset({"cases", "genomes that can be pruned"})
    uses = frozenset({"loss"})

    def start(self, search: Search) -> None:
        self._problem = problem = cast(RegressionProblem, search.problem)
        self._trees = cast(TreeRepresentation, search.representation)
        self._measured, self._n_jobs = search.measured, search.n_jobs
        self._loss: Loss = search.recipe["loss"][0]
        self._centre, self._spread = problem.centre, problem.spread
        search.reserve += problem.seconds
        self._rows: Array  # in random order
        self._training_rows: Array
        self._training: Evaluator

    def evaluator(self, rows: Array) -> "Evaluator":
        from parsimon_plugins.trees.evaluator import Evaluator

        problem, trees = self._problem, self._trees
        target = (problem.y[rows] - self._centre) / self._spread
        return Evaluator(
            lambda j: problem.scaled(j, rows),
            trees.n_columns,
            target,
            trees.primitives,
            self._n_jobs,
        )

    def means(self, trees: Trees) -> Array:
        """Each tree's mean output on the training rows."""
        return self._training.moments(trees)[0]

    def case_errors(self, population: Population, most: int, rng: Generator) -> Array:
        """Absolute errors on a sample of the training rows."""
        n = len(self._training_rows)
        rows = self.evaluator(self._training_rows[rng.choice(n, min(most, n), replace=False)])
        with np.errstate(all="ignore"):
            lines = population["slope"][:, None] * rows.predict(population.genomes)
            return np.abs(lines + population["intercept"][:, None] - rows.target)

    def tolerance(self, first: Population) -> float:
        """A thousandth of the loss of predicting the mean."""
        rows = self._training_rows
        return 1e-3 * self.loss_of(np.full(len(rows), self._centre), rows)

    def printed(self, pool: Population, with_care: Array, **scored: Array | slice) -> Population:
        """The front of the pool as printed formulas. From here on `size` is the printed size, and
        each keyword's column holds the loss in float64 on its rows.
        """
        printer = Printer(self._problem, self._rows, self._trees.primitives.names)
        formulas, losses = np.empty(len(pool), object), np.full((len(scored), len(pool)), np.inf)
        for i, nodes in enumerate(pool.genomes):
            slope = float(pool["slope"][i]) * self._spread
            intercept = float(pool["intercept"][i]) * self._spread + self._centre
            line = (slope, *self._trees.decode(nodes), "multiply", intercept, "add")
            tokens = printer.tidy(line, with_care[i])
            formulas[i] = Formula(tokens, self._problem.encoding)
            if len(tokens) <= (self._trees.max_size or np.inf):
                values = compute(tokens, self._problem.X)
                losses[:, i] = [self.loss_of(values[rows], rows) for rows in scored.values()]
        size = np.array([formula.size for formula in formulas])
        columns = dict(zip(scored, losses, strict=True))
        return non_dominated(
            self._measured(pool.with_columns(formula=formulas, size=size, **columns))
        )

    def loss_of(self, values: Array, rows: Array | slice) -> float:
        with np.errstate(all="ignore"):
            loss = float(
                self._loss.loss(values[None], self._problem.y[rows], self.weights(rows))[0]
            )
        return loss if np.isfinite(loss) else np.inf

    def weights(self, rows: Array | slice) -> Array | None:
        return None if self._problem.weights is None else self._problem.weights[rows]


class Regression(TreeObjective):
    """The loss of `slope*tree + intercept` on the training rows.

    With linear scaling (Keijzer, 2004) that line is the least-squares one, so a tree only has to
    find the shape. Without it, a tree has to predict the standardised target by itself.
    """

    name = "regression"
    offers = TreeObjective.offers | {"validation"}

    linear_scaling: bool = True
    """Fit a slope and an intercept to each tree."""
    validation_share: Annotated[float, Field(ge=0, le=0.9)] = 0.25
    """The share of rows kept out of training. If that is under 5 rows, all rows do both jobs."""

    def start(self, search: Search) -> None:
        super().start(search)
        y = self._problem.y
        self._rows = search.rng.permutation(len(y))
        held = int(self.validation_share * len(y))
        held = held if held >= 5 else 0
        self._validation_rows = self._rows[: held or None]
        # The most extreme targets first: a poor tree errs most there, so its bound bites early.
        training = self._rows[held:]
        self._training_rows = training[
            np.argsort(-np.abs(y[training] - self._centre), kind="stable")
        ]
        self._training = self.evaluator(self._training_rows)
        self._validation = self.evaluator(self._validation_rows) if held else self._training

    def evaluate(self, genomes: Trees, bounds: Array | None) -> Evaluation:
        lines = None if self.linear_scaling else (1.0, 0.0)
        loss, fits = self._score(self._training, self._training_rows, genomes, lines, bounds)
        columns = {"slope": fits["slope"], "intercept": fits["intercept"]}
        return Evaluation(loss, bounded=fits["cut"] & np.isfinite(loss), columns=columns)

    def review(self, challengers: Population) -> Population:
        lines = challengers["slope"], challengers["intercept"]
        rows = (
            self._validation_rows if self._validation is not self._training else self._training_rows
        )
        loss, _ = self._score(self._validation, rows, challengers.genomes, lines, None)
        defined = np.isfinite(loss)
        best = self.state.get("validation_loss", np.inf)
        self.state["validation_loss"] = float(loss[defined].min(initial=best))
        return challengers.with_columns(validation_loss=loss).take(defined)

    def metrics(self) -> dict[str, float]:
        return {"validation_loss": self.state.get("validation_loss", np.inf)}

    def confirm(self, finalists: Population) -> Population:
        """The finalists and the mean as printed formulas, with their loss on all rows."""
        mean = {"slope": np.zeros(1), "intercept": np.zeros(1)}
        pool = Population.join([Population(Trees.of([[(CONSTANT, 0, 0, 0.0)]]), mean), finalists])
        error = finalists["validation_loss"]
        with_care = np.append(
            False, error <= error.min(initial=np.inf) + EXACT_FIT * self._spread**2
        )
        return self.printed(
            pool, with_care, loss=slice(None), validation_loss=self._validation_rows
        )

    def _score(
        self,
        evaluator: "Evaluator",
        rows: Array,
        trees: Trees,
        lines: tuple[Array | float, Array | float] | None,
        bounds: Array | None,
    ) -> tuple[Array, Array]:
        """Each tree's loss in the target's units, and its `FIT`."""
        n, variance, weights = len(rows), self._spread * self._spread, self.weights(rows)
        fused = type(self._loss) is Squared and weights is None  # the interpreter sums that itself
        with np.errstate(all="ignore"):
            limit = np.inf if bounds is None or not fused else (bounds / variance + EXACT_FIT) * n
            fits = evaluator.fit(trees, lines, limit * (1 + 1e-6))
            if fused:
                # Rounded, so that a child cannot beat its parents by round-off alone.
                error = (fits["error"] / n).astype(np.float32).astype(float)
                return np.where(error < EXACT_FIT, 0, error) * variance, fits
            loss, step = np.empty(len(trees)), max(1, PREDICTIONS_AT_ONCE // n)
            for first in range(0, len(trees), step):
                some = slice(first, first + step)
                outputs = evaluator.predict(trees[some]).astype(float)
                if lines is None and weights is not None:
                    line = _weighted_lines(outputs, evaluator.target, weights / weights.sum())
                    fits["slope"][some], fits["intercept"][some] = line
                outputs = fits["slope"][some, None] * outputs + fits["intercept"][some, None]
                values = outputs * self._spread + self._centre
                loss[some] = self._loss.loss(values, self._problem.y[rows], weights)
        return np.where(np.isfinite(fits["error"]), loss, np.nan), fits


def _weighted_lines(outputs: Array, target: Array, shares: Array) -> tuple[Array, Array]:
    means = (outputs * shares).sum(axis=1)
    centred = outputs - means[:, None]
    variances = (centred**2 * shares).sum(axis=1)
    slopes = (centred * (shares * target)).sum(axis=1) / variances
    slopes[variances <= (1e-6 * means) ** 2] = 0
    return slopes, (shares * target).sum() - slopes * means
