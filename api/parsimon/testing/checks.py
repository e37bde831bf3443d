"""The checks. Each is named, and its failure says how to fix the component."""

import pickle
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from parsimon import checkpoints
from parsimon.testing.spy import Trial
from parsimon_core import EXACT, FAILED, Component, PluginError, Search
from parsimon_core.component import own_methods
from parsimon_core.state import restore, snapshot

MAKERS = ("sample", "initialise", "cross", "mutate", "repair")


class ConformanceError(PluginError, AssertionError):
    """A component failed the check that `check` names."""

    def __init__(self, check: str, fault: str, fix: str) -> None:
        super().__init__(check, fault, fix)
        self.check = check

    def __str__(self) -> str:
        check, fault, fix = self.args
        return f"[{check}] {fault.rstrip('.')}.\nFix: {fix}"


@contextmanager
def failing_as(check: str, fix: str, where: str = "") -> Iterator[None]:
    try:
        yield
    except ConformanceError:
        raise
    except Exception as error:
        raise ConformanceError(check, f"{where}{error}", fix) from error


def check_pickling(component: Component) -> None:
    """The class travels to workers by value, so it may be a notebook's; its values must pickle."""
    from joblib import wrap_non_picklable_objects

    fix = "Keep parameters plain, and make locks, files and lambdas in `start`."
    with failing_as("pickling", fix, f"The {component} cannot be sent to a worker: "):
        pickle.dumps(component.__getstate__())
        pickle.loads(pickle.dumps(wrap_non_picklable_objects(component, keep_wrapper=False)))


def check_inputs(trial: Trial) -> None:
    for call in trial.first.calls:
        if call.changed_input:
            fault = f"{trial} changed its input in `{call.method}`"
            fix = "Change a copy: `array.copy()`, or `np.concatenate([genomes])` for any batch."
            raise ConformanceError("inputs", fault, fix)


def check_genomes(trial: Trial) -> None:
    representation: Any = trial.finished.representation
    fix = "Return genomes of the type and the form that the representation itself makes."
    for call in (call for call in trial.first.calls if call.method in MAKERS):
        with failing_as("genomes", fix, f"{trial} made bad genomes in `{call.method}`: "):
            given, made = call.arguments[0], call.result
            made = representation.checked(np.array(made) if isinstance(made, list) else made, "it")
            if isinstance(made, np.ndarray) and made.dtype.kind == "f" and np.isnan(made).any():
                raise ValueError("they hold NaN")
            if isinstance(given, np.ndarray) and made.dtype.kind != given.dtype.kind:
                raise ValueError(f"it got {given.dtype} and returned {made.dtype}")
            # A sum leaves out its terms that break a limit; plain trees trust their operators.
            trusting = representation.offers & {"trees", "sums of terms"} == {"trees"}
            if trusting and call.method in ("cross", "mutate"):
                was, now = (representation.fit(t, representation.limits) for t in (given, made))
                if (was & ~now).any():
                    raise ValueError("some are beyond `representation.limits`")


def check_randomness(trial: Trial) -> None:
    for call in trial.first.calls:
        if call.other_randomness:
            fault = f"{trial} drew from {call.other_randomness} in `{call.method}`"
            raise ConformanceError("randomness", fault, "Draw only from the argument `rng`.")


def check_batches(trial: Trial) -> None:
    """An objective scores each genome by itself, since the clock decides who shares a batch."""
    if trial.spy.twin.kind in ("objective", "loss"):
        search = _under_way(trial)
        genomes, evaluate = search.population.genomes, search.objective.evaluate
        fix = "Score each genome by itself, whatever shares its batch."
        with failing_as("batches", fix, f"{trial} is not consistent: "):
            alone = [evaluate(genomes[np.array([i])], None).loss[0] for i in range(len(genomes))]
            if not np.allclose(alone, evaluate(genomes, None).loss, atol=0, equal_nan=True):
                raise ValueError("a genome's loss alone differs from its loss in a batch")


def check_repeating_and_resuming(trial: Trial) -> None:
    """A second run equals the first; and so does a third, from the second's checkpoint."""
    middle = (len(trial.first.trace) + 1) // 2
    fix = "Keep all that the result depends on in `self.state`, as numeric arrays and JSON values."
    where = f"{trial} does not survive a checkpoint: "
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "checkpoint.npz")

        def save(search: Search) -> None:
            if len(search.history) == middle:
                with failing_as("checkpoint", fix, where):
                    checkpoints.write(file, snapshot(search))

        if trial.follow(trial.search(), save).trace != trial.first.trace:
            raise ConformanceError(
                "randomness",
                f"{trial} gave two results for one seed",
                "Draw only from `rng`, read no clock, and keep nothing in the class or in globals.",
            )
        with failing_as("checkpoint", fix, where):
            restore(resumed := trial.search(), checkpoints.read(file))
            if trial.follow(resumed).trace != trial.first.trace[middle:]:
                raise ValueError("the resumed search differs from the unbroken one")


def check_edges(trial: Trial) -> None:
    if trial.recipe.settings.population_size == 2:
        return
    fix = "Allow for batches of one, equal losses and infinite ones; `max(1, ...)` often does it."
    with failing_as("edges", fix, f"In a search for {trial.label} with a population of 2: "):
        trial.follow(trial.search(population_size=2, max_generations=3))
    search = _under_way(trial)
    part = search.recipe[trial.spy.twin.kind][-1]
    for case, method, arguments in _edge_cases(search):
        if method in own_methods(type(part)):
            with failing_as("edges", fix, f"In a search for {trial.label}, given {case}: "):
                getattr(part, method)(*arguments)


def _under_way(trial: Trial) -> Search:
    search = trial.search()
    list(islice(search, 2))
    return search


def _edge_cases(search: Search) -> Iterator[tuple[str, str, tuple[Any, ...]]]:
    everyone, representation, rng = search.population, search.representation, search.rng
    n, one = len(everyone), everyone.take(everyone.order[:1]).with_columns(slot=np.arange(1))
    failed = np.arange(n) != everyone.order[0]
    populations = {
        "one individual": one,
        "equal losses": everyone.with_columns(loss=np.ones(n)),
        "failed individuals": everyone.with_columns(
            loss=np.where(failed, np.inf, everyone.loss), status=np.where(failed, FAILED, EXACT)
        ),
    }
    for case, population in populations.items():
        yield case, "select", (population, 1, rng)
        yield case, "select", (population, 3 * n, rng)
        yield case, "rerank", (population, search, rng)
    singles = {
        "sample": (1, rng),
        "size": (one.genomes,),
        "repair": (one.genomes, rng),
        "initialise": (1, representation, rng),
        "cross": (one.genomes, one.genomes, representation, rng),
        "mutate": (one.genomes, representation, rng),
        "veto": (one, search, rng),
        "admit": (one, search, rng),
        "measure": (one, representation),
        "choose": (search.best, search),
    }
    yield from (("a batch of one", method, arguments) for method, arguments in singles.items())


CHECKS = (
    *(check_inputs, check_genomes, check_randomness, check_batches),
    *(check_repeating_and_resuming, check_edges),
)
