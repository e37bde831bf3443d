"""When a search ends, and what it returns. These serve any representation."""

from typing import Annotated, ClassVar

from pydantic import Field

from parsimon_core import Choice, Population, Search, Stop


class Stagnation(Stop):
    """End when the best loss has stopped improving."""

    name = "stagnation"
    watched: ClassVar[str] = "best_loss"

    patience: Annotated[int, Field(ge=1)] = 35
    """How many generations may pass without an improvement."""
    min_gain: Annotated[float, Field(ge=0)] = 0.0
    """The gain that an improvement must exceed, as a multiple of the search's tolerance."""

    def reason(self, search: Search) -> str | None:
        value, state = search.history[-1][self.watched], self.state
        if not state or value < state["best"] - self.min_gain * search.tolerance:
            state.update(best=value, idle=0)
        else:
            state["idle"] += 1
        return self.name if state["idle"] >= self.patience else None

    def progress(self) -> float:
        return self.state.get("idle", 0) / self.patience


class ValidationStagnation(Stagnation):
    """End when the best loss on the validation rows has stopped improving."""

    name = "validation_stagnation"
    needs = frozenset({"validation"})
    watched = "validation_loss"


class SimplestWithinTolerance(Choice):
    """Return the simplest whose loss is within the search's tolerance of the best."""

    name = "simplest_within_tolerance"

    def choose(self, front: Population, search: Search) -> int:
        order = front.simplest_first()
        return int(order[(front.loss[order] <= front.loss.min() + search.tolerance).argmax()])


class LowestLoss(Choice):
    """Return the one with the lowest loss, and the simplest of equals."""

    name = "lowest_loss"
    column: ClassVar[str] = "loss"

    def choose(self, front: Population, search: Search) -> int:
        order = front.simplest_first()
        return int(order[front[self.column][order].argmin()])


class BestOnValidation(LowestLoss):
    """Return the one with the lowest loss on the validation rows."""

    name = "best_on_validation"
    needs = frozenset({"validation"})
    column = "validation_loss"
