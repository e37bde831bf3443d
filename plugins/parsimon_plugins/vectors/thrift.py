"""How much less a search tries where fits are slow: with a nonlinear model on many rows.

It goes by the rows and never by the clock, so that a seed gives the same result on any machine.
"""

from typing import Annotated

from pydantic import Field

from parsimon_core import Problem
from parsimon_plugins.vectors.problem import ModelProblem

Rows = Annotated[int, Field(ge=1)] | None

#: Small generations learn more from each fit, but this many still keep a few workers busy.
LEAST_CANDIDATES = 12


def affordable(
    count: int, problem: Problem, rows: int | None, least: int = LEAST_CANDIDATES
) -> int:
    """The count, or less in proportion past these rows, weighted by the family's `row_cost`."""
    if not rows or not isinstance(problem, ModelProblem):
        return count
    load = len(problem.y) * getattr(problem.family, "row_cost", 1.0)
    return min(count, max(least, int(count * rows / max(load, rows))))
