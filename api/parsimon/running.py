"""How every interface runs a search to its end."""

from collections.abc import Callable
from numbers import Integral
from typing import Any

import numpy as np

from parsimon_core import ParsimonError, Problem, Recipe, Report, Search


def load_recipe(recipe: Any, auto: str | Recipe) -> Recipe:
    return Recipe.load(auto if isinstance(recipe, str) and recipe == "auto" else recipe)


def seed_from(random_state: Any) -> int:
    """The run's one seed. None draws it from the system, never from numpy's global generator."""
    if isinstance(random_state, Integral) and int(random_state) >= 0:
        return int(random_state)
    if random_state is None or isinstance(
        random_state, np.random.Generator | np.random.RandomState
    ):
        return int.from_bytes((random_state or np.random.default_rng()).bytes(4))
    raise ParsimonError(
        f"The seed must be a whole number from 0, a numpy generator or None, not {random_state!r}."
    )


def run(
    recipe: Recipe,
    problem: Problem,
    conclude: Callable[[Search], Report],
    *,
    seed: int,
    n_jobs: int | None,
    verbose: bool,
    tracking: bool,
) -> Search:
    """Run a search, and have `conclude` take its result while the run is still open.

    Ctrl-C after the first generation ends it with the `stop_reason` "interrupted".
    """
    observers = []
    if verbose:
        from parsimon.progress import ProgressBar

        observers.append(ProgressBar())
    info = {"tracking": tracking}
    with Search(
        recipe, problem, seed=seed, n_jobs=workers(n_jobs), observers=observers, info=info
    ) as search:
        try:
            for _ in search:
                pass
        except KeyboardInterrupt:
            if not search.history:
                raise
            search.stop_reason = "interrupted"
        search.report = conclude(search)
    return search


def workers(n_jobs: int | None) -> int:
    from joblib import effective_n_jobs

    if not (n_jobs is None or (isinstance(n_jobs, Integral) and n_jobs)):
        raise ParsimonError(f"n_jobs must be None or a whole number other than 0, not {n_jobs!r}.")
    return int(effective_n_jobs(n_jobs))
