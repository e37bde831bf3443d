"""Searches on the user's own objective: `minimize` in a box, `search` on any representation."""

import warnings
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import wraps
from typing import TYPE_CHECKING, Any

import numpy as np

from parsimon.running import load_recipe, run, seed_from
from parsimon_core import Objective, ParsimonError, Problem, Recipe, Report, Search
from parsimon_core.search import NOT_FINITE
from parsimon_plugins.generic import FunctionProblem
from parsimon_plugins.vectors.genes import Category, Layout, Real, as_gene
from parsimon_plugins.vectors.problem import BoxProblem
from parsimon_plugins.vectors.representation import Candidate

if TYPE_CHECKING:
    import pandas as pd

#: For the kinds that a recipe leaves open.
DEFAULTS = {"complexity": "size", "choice": "simplest_within_tolerance", "initialiser": "sample"}

RUN_OPTIONS = ("n_jobs", "checkpoint", "verbose", "tracking")


@dataclass
class Result:
    """The outcome of a search. `x` and `fun` are scipy's names for `best` and `loss`."""

    best: Any
    loss: float
    history: "pd.DataFrame" = field(repr=False)
    n_evaluations: int
    failures: dict[str, int]  # how many evaluations failed, by reason
    stop_reason: str | None
    seed: int
    run_id: str | None
    run_url: str | None

    @property
    def x(self) -> Any:
        return self.best

    @property
    def fun(self) -> float:
        return self.loss


def minimize(
    f: Callable[[Any], float], bounds: Any, *, recipe: Any = "auto", **options: Any
) -> Result:
    """Minimise `f` within bounds, by default with the recipe "pso".

    With a list of (low, high), `f` gets an array of floats. With a dict of ranges as in
    `ParsimonySearchCV`'s `space`, it gets a dict. `options` are those of `search`.
    """
    named = isinstance(bounds, Mapping)
    if hasattr(bounds, "lb"):
        bounds = zip(*np.broadcast_arrays(bounds.lb, bounds.ub), strict=True)
    if named:
        genes = {name: as_gene(given, name) for name, given in bounds.items()}
    else:
        genes = {f"x{i}": _interval(given) for i, given in enumerate(bounds)}
    if not genes:
        raise ParsimonError("bounds is empty; give a (low, high) for each variable.")

    def point(candidate: Candidate) -> Any:
        return candidate.parameters if named else np.array(list(candidate.parameters.values()))

    problem = BoxProblem(wraps(f)(lambda candidate: f(point(candidate))), Layout(genes))
    defaults = {
        "objective": "function",
        "representation": "vectors",
        "initialiser": "latin_hypercube",
    }
    return _solve(problem, load_recipe(recipe, "pso"), defaults, point, **options)


def search(objective: Any, *, recipe: Any = "auto", **options: Any) -> Result:
    """Minimise an objective over the genomes of `representation=`.

    `objective` is a function of one decoded genome, or an `Objective`, which scores whole batches.
    `options` are any kinds and settings of a recipe, and `random_state`, `n_jobs`, `checkpoint`,
    `verbose` and `tracking`. The default is a generational search with tournaments.
    """
    is_class = isinstance(objective, type) and issubclass(objective, Objective)
    is_function = callable(objective) and not is_class
    problem = FunctionProblem(objective) if is_function else Problem()
    auto = Recipe(name="generational", scheme="generational", selection="tournament")
    chosen = load_recipe(recipe, auto)
    if not (is_function and any("a function" in own.needs for own in chosen["objective"])):
        chosen = chosen.replace(objective="function" if is_function else objective)
    return _solve(problem, chosen, {}, lambda decoded: decoded, **options)


def _interval(given: Any) -> Real | Category:
    if isinstance(given, Real | Category):
        return given
    try:
        low, high = map(float, given)
    except TypeError, ValueError:
        raise ParsimonError(
            f"Each bound must be two numbers, (low, high), not {given!r}."
        ) from None
    return Real(low, high)


def _solve(
    problem: Problem,
    recipe: Recipe,
    defaults: dict[str, str],
    present: Callable[[Any], Any],
    /,
    *,
    random_state: Any = None,
    **changes: Any,
) -> Result:
    import pandas as pd

    found: dict[str, Any] = {}

    def conclude(search: Search) -> Report:
        front, chosen = search.result()
        best = present(search.representation.decode(front.genomes[chosen]))
        found.update(best=best, loss=float(front.loss[chosen]))
        metrics = {"loss": found["loss"], "size": front.size[chosen]}
        return Report(
            metrics, texts={"model": str(best.tolist() if hasattr(best, "tolist") else best)}
        )

    options = {name: changes.pop(name) for name in RUN_OPTIONS if name in changes}
    recipe = recipe.replace(**changes).with_defaults(**DEFAULTS | defaults)
    seed = seed_from(random_state, options.get("checkpoint"))
    done = run(recipe, problem, conclude, seed=seed, **options)
    raised = [failure for failure in done.failures.most_common() if failure[0] != NOT_FINITE]
    for reason, count in raised[:1]:
        message = f"{count} of {done.evaluations} evaluations failed with {reason}"
        warnings.warn(message, RuntimeWarning, stacklevel=3)
    if done.stop_reason == "interrupted":
        warnings.warn("Interrupted: this is the best so far.", RuntimeWarning, stacklevel=3)
    return Result(
        **found,
        history=pd.DataFrame(done.history),
        n_evaluations=done.evaluations,
        failures=dict(done.failures),
        stop_reason=done.stop_reason,
        seed=seed,
        run_id=done.info.get("run_id"),
        run_url=done.info.get("run_url"),
    )
