"""The choice and the stop rule that discount what a search gains by overfitting its own folds."""

import math
from typing import Annotated, cast

import numpy as np
from pydantic import Field

from parsimon_core import Array, Choice, Population, Search, Stop
from parsimon_plugins.vectors.metrics import error_of, power_of, usual_spread
from parsimon_plugins.vectors.problem import ModelProblem
from parsimon_plugins.vectors.thrift import Rows, affordable

NEGLIGIBLE = 1e-4  # of the front's range of errors, for data with no noise
LEAST_PATIENCE = 6


class SimplestBeyondLuck(Choice):
    """Return the simplest that is about as good as the best whose features are more than luck.

    The best of many useless columns lowers any score. So a larger model must gain more, for each
    feature, than that best would: the risk inflation criterion (Foster and George, 1994). The model
    with all features owes nothing to luck, so it also sets a bar.
    A tolerance that the user gives replaces all this.
    """

    name = "simplest_beyond_luck"
    needs = frozenset({"fitted models", "an estimator"})

    caution: Annotated[float, Field(ge=0, le=10)] = 1.0
    """The weight of the allowance for luck; 1 is the criterion's own."""
    standard_errors: Annotated[float, Field(ge=0)] = 0.25
    """The further loss that a simpler model may cost, in standard errors over the folds."""
    most: Annotated[float, Field(ge=0)] = 0.005
    """The limit of that further loss, as a share of the error, where the scorer has a name."""

    def start(self, search: Search) -> None:
        self._problem = problem = cast(ModelProblem, search.problem)
        tests = [test for _, test in problem.folds]
        self._rows = max(1, len(np.unique(np.concatenate(tests))))
        self._fold_share = float(np.mean([len(test) for test in tests])) / self._rows
        kept = len(problem.layout.keep)
        free = problem.layout.n_features - kept
        # All useless features together gain about their number, so many weak ones can still pay.
        prices = np.minimum(2 * np.log(np.arange(free, 0, -1)).cumsum(), 2 * free)
        self._prices = np.concatenate([np.zeros(kept + 1), prices])  # by size

    def choose(self, front: Population, search: Search) -> int:
        order, highest = front.simplest_first(), front.loss.min() + self.within(front, search)
        return int(order[(front.loss[order] <= highest).argmax()])

    def within(self, front: Population, search: Search) -> float:
        """The tolerance: how far above the lowest loss the returned one may be."""
        if search.recipe.settings.tolerance is not None:
            return search.tolerance
        metric, losses, spreads = self._problem.metric, front.loss.tolist(), self.spreads(front)
        # One useless feature gains this much on average.
        units = (spreads / math.sqrt(2 * self._rows)).tolist()
        prices = (self.caution * self._prices[front.size]).tolist()
        anchor, *larger = np.lexsort((front.loss, front.size)).tolist()
        for i in larger:
            luck = (prices[i] - prices[anchor]) * _log_mean(units[i], units[anchor])
            anchor = i if losses[anchor] - losses[i] > luck else anchor
        further = self.standard_errors * float(spreads[anchor])
        if metric:
            further = min(further, self.most * power_of(metric) * error_of(metric, losses[anchor]))
        least = NEGLIGIBLE ** power_of(metric) * (max(losses) - min(losses))
        bar = min(losses[anchor], search.objective.state.get("loss with all", math.inf))
        return max(0, bar - min(losses)) * (1 + 1e-12) + max(further, least)

    def spreads(self, front: Population) -> Array:
        """Standard errors. A few folds give rough ones, so they stay near what is usual."""
        scores = front["scores"]
        found = scores.std(axis=1, ddof=min(1, scores.shape[1] - 1)) * math.sqrt(self._fold_share)
        usual = [usual_spread(self._problem.metric, loss, self._rows) for loss in front.loss]
        if usual[0] is None:
            return found
        return found.clip(np.array(usual), 1.25 * np.array(usual))


class SameChoice(Stop):
    """End when the model that would be returned has stopped getting better or smaller.

    With many columns the lowest loss goes on falling by luck long after that. With many rows the
    scores are steady and the choice settles early, while each generation can take minutes.
    """

    name = "same_choice"
    needs = frozenset({"a feature mask"})

    patience: Annotated[int, Field(ge=1)] = 40
    """For how many generations it may stay as it is."""
    rows: Rows = None
    """Past this many rows, the patience with a nonlinear model shrinks in proportion, down to 6."""

    def start(self, search: Search) -> None:
        self._patience = affordable(self.patience, search.problem, self.rows, LEAST_PATIENCE)

    def reason(self, search: Search) -> str | None:
        state = self.state
        loss, size = float(search.best.loss[0]), int(search.best.size[0])
        if not state or size < state["size"] or loss < state["loss"] - search.tolerance:
            state.update(loss=loss, size=size, idle=0)
        else:
            state["idle"] += 1
        return self.name if state["idle"] >= self._patience else None

    def progress(self) -> float:
        return self.state.get("idle", 0) / self._patience


def _log_mean(a: float, b: float) -> float:
    """The mean of a unit that shrinks in step with the loss, on the way from a to b."""
    return min(a, b) if min(a, b) <= 0 or math.isclose(a, b) else (a - b) / math.log(a / b)
