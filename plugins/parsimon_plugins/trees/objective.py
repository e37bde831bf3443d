"""How well a tree predicts the target."""

from typing import TYPE_CHECKING, Annotated, cast

import numpy as np
from numpy.random import Generator
from pydantic import Field

from parsimon_core import Array, Evaluation, Loss, Objective, Population, Search
from parsimon_core.front import non_dominated
from parsimon_plugins.trees.formula import Formula, Tokens, compute
from parsimon_plugins.trees.genome import CONSTANT, Trees
from parsimon_plugins.trees.problem import RegressionProblem, centre_and_spread
from parsimon_plugins.trees.representation import TreeRepresentation
from parsimon_plugins.trees.simplify import roundings, simplify, without_constant

if TYPE_CHECKING:
    from parsimon_plugins.trees.evaluator import Evaluator

EXACT_FIT = 1e-12  # below this share of the target's variance, an error is float32's own
ROUNDING_COST = 1e-4  # the share by which rounding a formula's numbers may raise its loss
ROUNDING_ROWS = 4096
PREDICTIONS_AT_ONCE = 2**21


class Squared(Loss):
    """The mean squared error. The interpreter sums it while it evaluates."""

    name = "squared"

    def errors(self, predictions: Array, target: Array) -> Array:
        return np.square(predictions - target)


class Regression(Objective):
    """The loss of `slope*tree + intercept` on the training rows.

    With linear scaling (Keijzer, 2004) that line is the least-squares one, so a tree only has to
    find the shape. Without it, a tree has to predict the standardised target by itself.
    """

    name = "regression"
    needs = frozenset({"trees", "loss"})
    offers = frozenset({"validation", "cases", "genomes that can be pruned"})
    uses = frozenset({"loss"})

    linear_scaling: bool = True
    """Fit a slope and an intercept to each tree."""
    validation_share: Annotated[float, Field(ge=0, le=0.9)] = 0.25
    """The share of rows kept out of training. If that is under 5 rows, all rows do both jobs."""

    def start(self, search: Search) -> None:
        from parsimon_plugins.trees.evaluator import Evaluator

        self._problem = problem = cast(RegressionProblem, search.problem)
        self._trees = trees = cast(TreeRepresentation, search.representation)
        self._search_measure = search.measured
        self._loss: Loss = search.recipe["loss"][0]
        self._centre, spread = centre_and_spread(problem.y)
        self._spread, self._varies = spread or 1.0, spread > 0

        def evaluator(rows: Array) -> Evaluator:
            def column(j: int) -> Array:
                values = problem.X[rows, problem.columns[j]].astype(float)
                return (values - problem.shift[j]) / problem.scale[j]

            target = (problem.y[rows] - self._centre) / self._spread
            return Evaluator(column, trees.n_columns, target, trees.primitives, search.n_jobs)

        self._rows = search.rng.permutation(len(problem.y))
        held = int(self.validation_share * len(problem.y))
        held = held if held >= 5 else 0
        self._validation_rows = self._rows[: held or None]
        # The most extreme targets first: a poor tree errs most there, so its bound bites early.
        training = self._rows[held:]
        training = training[np.argsort(-np.abs(problem.y[training] - self._centre), kind="stable")]
        self._training_rows, self._evaluator = training, evaluator
        self._training = evaluator(self._training_rows)
        self._validation = evaluator(self._validation_rows) if held else self._training

    def evaluate(self, genomes: Trees, bounds: Array | None) -> Evaluation:
        lines = None if self.linear_scaling else (1.0, 0.0)
        loss, fits = self._score(self._training, genomes, lines, bounds)
        columns = {"slope": fits["slope"], "intercept": fits["intercept"]}
        return Evaluation(loss, bounded=fits["cut"] & np.isfinite(loss), columns=columns)

    def means(self, trees: Trees) -> Array:
        """Each tree's mean output on the training rows."""
        fits = self._training.fit(trees, (1.0, 0.0), np.inf)
        with np.errstate(invalid="ignore"):
            return fits["shift"] + fits["d"] / len(self._training.target)

    def case_errors(self, population: Population, most: int, rng: Generator) -> Array:
        """Absolute errors on a sample of the training rows."""
        n = len(self._training_rows)
        rows = self._evaluator(self._training_rows[rng.choice(n, min(most, n), replace=False)])
        with np.errstate(all="ignore"):
            lines = population["slope"][:, None] * rows.predict(population.genomes)
            return np.abs(lines + population["intercept"][:, None] - rows.target)

    def tolerance(self, first: Population) -> float:
        """A thousandth of the loss of predicting the mean."""
        return 1e-3 * self._loss_of(np.full(len(self._problem.y), self._centre), slice(None))

    def review(self, challengers: Population) -> Population:
        lines = challengers["slope"], challengers["intercept"]
        loss, _ = self._score(self._validation, challengers.genomes, lines, None)
        defined = np.isfinite(loss)
        best = self.state.get("validation_loss", np.inf)
        self.state["validation_loss"] = float(loss[defined].min(initial=best))
        return challengers.with_columns(validation_loss=loss).take(defined)

    def metrics(self) -> dict[str, float]:
        return {"validation_loss": self.state.get("validation_loss", np.inf)}

    def confirm(self, finalists: Population) -> Population:
        """The finalists and the mean as printed formulas, scored in float64.

        From here on `loss` is over all rows and `size` is the printed size.
        """
        mean = {"slope": np.zeros(1), "intercept": np.zeros(1)}
        pool = Population.join([Population(Trees.of([[(CONSTANT, 0, 0, 0.0)]]), mean), finalists])
        formulas, losses = np.empty(len(pool), object), np.full((len(pool), 2), np.inf)
        for i, nodes in enumerate(pool.genomes):
            slope = float(pool["slope"][i]) * self._spread
            intercept = float(pool["intercept"][i]) * self._spread + self._centre
            term = (slope, *self._trees.decode(nodes), "multiply")
            formulas[i] = Formula(self._tidy(term, intercept), self._problem.names)
            if formulas[i].size <= (self._trees.max_size or np.inf):
                values = compute(formulas[i].tokens, self._problem.X)
                losses[i] = [
                    self._loss_of(values[r], r) for r in (slice(None), self._validation_rows)
                ]
        size = np.array([formula.size for formula in formulas])
        pool = pool.with_columns(formula=formulas, size=size, loss=losses[:, 0])
        return non_dominated(self._search_measure(pool.with_columns(validation_loss=losses[:, 1])))

    def _tidy(self, term: Tokens, intercept: float) -> Tokens:
        """`term + intercept`, simplified, and rounded as far as costs next to nothing."""
        rows = self._rows[:ROUNDING_ROWS]
        X = self._problem.X[rows]

        def loss(tokens: Tokens) -> float:
            return self._loss_of(compute(tokens, X), rows)

        tokens, noise = simplify((*term, intercept, "add")), EXACT_FIT * self._spread * self._spread
        if exact := type(self._loss) is Squared and loss(tokens) <= noise and self._varies:
            tokens = min(
                (t for t in (tokens, without_constant(tokens)) if loss(t) <= noise), key=len
            )
        allowed = noise if exact else (least := loss(tokens)) + ROUNDING_COST * abs(least)
        tokens = next((t for t in roundings(tokens) if loss(t) <= allowed), tokens)
        return min(tokens, simplify(tokens), key=len) if exact else tokens

    def _loss_of(self, values: Array, rows: Array | slice) -> float:
        with np.errstate(all="ignore"):
            loss = float(self._loss.loss(values[None], self._problem.y[rows])[0])
        return loss if np.isfinite(loss) else np.inf

    def _score(
        self,
        rows: "Evaluator",
        trees: Trees,
        lines: tuple[Array | float, Array | float] | None,
        bounds: Array | None,
    ) -> tuple[Array, Array]:
        """Each tree's loss in the target's units, and its `FIT`."""
        n, variance = len(rows.target), self._spread * self._spread
        fused = type(self._loss) is Squared
        with np.errstate(all="ignore"):
            limit = np.inf if bounds is None or not fused else (bounds / variance + EXACT_FIT) * n
            fits = rows.fit(trees, lines, limit * (1 + 1e-6))
            if fused:
                # Rounded, so that a child cannot beat its parents by round-off alone.
                error = (fits["error"] / n).astype(np.float32).astype(float)
                return np.where(error < EXACT_FIT, 0, error) * variance, fits
            loss, step = np.empty(len(trees)), max(1, PREDICTIONS_AT_ONCE // n)
            for first in range(0, len(trees), step):
                some = slice(first, first + step)
                line = fits["slope"][some, None] * rows.predict(trees[some])
                line += fits["intercept"][some, None]
                in_units = (values * self._spread + self._centre for values in (line, rows.target))
                loss[some] = self._loss.loss(*in_units)
        return np.where(np.isfinite(fits["error"]), loss, np.nan), fits
