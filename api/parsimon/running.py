"""How every interface runs a search to its end."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from numbers import Integral
from pathlib import Path
from typing import Any

import numpy as np

from parsimon.checkpoints import Checkpoints, kept_text
from parsimon.figures import figures
from parsimon_core import ParsimonError, Problem, Recipe, Report, Search
from parsimon_tracking.recording import without_autolog

_observers: ContextVar[tuple[object, ...]] = ContextVar("observers", default=())


@contextmanager
def observed(*observers: object) -> Iterator[None]:
    """Have these, and no others, observe each search that this thread starts in the block."""
    token = _observers.set(observers)
    try:
        yield
    finally:
        _observers.reset(token)


def load_recipe(recipe: Any, auto: str | Recipe) -> Recipe:
    return Recipe.load(auto if isinstance(recipe, str) and recipe == "auto" else recipe)


def seed_from(random_state: Any, checkpoint: Any = None) -> int:
    """The run's one seed. None draws it from the system, and a checkpoint folder remembers it."""
    if isinstance(random_state, Integral) and int(random_state) >= 0:
        return int(random_state)
    if isinstance(random_state, np.random.Generator | np.random.RandomState):
        return int.from_bytes(random_state.bytes(4))
    if random_state is None:
        drawn = seed_from(np.random.default_rng())
        return drawn if checkpoint is None else int(kept_text(Path(checkpoint, "seed"), str(drawn)))
    raise ParsimonError(
        f"The seed must be a whole number from 0, a numpy generator or None, not {random_state!r}."
    )


def run(
    recipe: Recipe,
    problem: Problem,
    conclude: Callable[[Search], Report],
    *,
    seed: int,
    n_jobs: int | None = None,
    verbose: bool = False,
    tracking: Any = True,
    checkpoint: Any = None,
) -> Search:
    """Run a search, and have `conclude` take its result while the run is still open.

    Ctrl-C after the first generation ends it with the `stop_reason` "interrupted".
    """
    observers = list(_observers.get())
    if verbose:
        from parsimon.progress import ProgressBar

        observers.append(ProgressBar())
    info = {"tracking": tracking}
    search = Search(
        recipe, problem, seed=seed, n_jobs=workers(n_jobs), observers=observers, info=info
    )
    saves = None if checkpoint is None else Checkpoints(checkpoint, search)
    if saves:
        saves.resume()

    def report() -> Report:
        found = conclude(search)
        return Report(found.metrics, found.texts, {**figures(search), **found.files})

    with observed(), without_autolog(), search:  # a search inside this one is not observed
        try:
            for _ in search:
                if saves:
                    saves.save_if_due()
        except KeyboardInterrupt:
            if not search.history:
                raise
            search.stop_reason = "interrupted"
            search.stopped_at = [len(search.history), int(search.history[-1]["evaluations"])]
        except Exception:
            with suppress(Exception):  # the first error is the one to show
                search.report = report()
            raise
        search.report = report()
    if verbose and search.info.get("run_url"):
        print(search.info["run_url"], file=sys.stderr)
    return search


def workers(n_jobs: int | None) -> int:
    from joblib import effective_n_jobs

    if not (n_jobs is None or (isinstance(n_jobs, Integral) and n_jobs)):
        raise ParsimonError(f"n_jobs must be None or a whole number other than 0, not {n_jobs!r}.")
    return int(effective_n_jobs(n_jobs))
