"""Small searches that a component fits into, found from what it declares."""

import zlib
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import Any, NoReturn

import numpy as np
from numpy.random import Generator

import parsimon
from parsimon.running import observed
from parsimon.testing.checks import ConformanceError, failing_as
from parsimon.testing.spy import Spy, Trial
from parsimon_core import (
    Array,
    Component,
    Genomes,
    Model,
    Mutation,
    PluginError,
    Recipe,
    RecipeError,
    Representation,
    Search,
    hookimpl,
)
from parsimon_core.contracts import CONTRACTS
from parsimon_core.registry import registry

SMALL = {"population_size": 8, "max_generations": 4}
#: These kinds are consulted before a search, and see nothing of its generations.
BEFOREHAND = ("function", "model")
SIZES = {
    "stop": {"population_size": 4, "max_generations": 24},  # it needs time to act
    **{kind: {"population_size": 2, "max_generations": 1} for kind in BEFOREHAND},
}

#: Begins a search with a recipe, through the public interface.
Start = Callable[[Recipe], object]


class Permutations(Representation):
    def sample(self, n: int, rng: Generator) -> Array:
        return rng.permuted(np.tile(np.arange(6), (n, 1)), axis=1)

    def checked(self, genomes: Array, maker: object) -> Array:
        if (np.sort(genomes) != np.arange(6)).any():
            raise PluginError(f"{maker} made rows that are not permutations.")
        return genomes


class Resample(Mutation):
    """Serves any representation that can `sample`."""

    def mutate(self, genomes: Genomes, representation: Any, rng: Generator) -> Genomes:
        return representation.sample(len(genomes), rng)


def trials(component: Component, objective: Any, choices: Mapping[str, Any]) -> Iterator[Trial]:
    """One for each sort of search that accepts the component, or else one on permutations."""
    spy, refusals = Spy(component), list[str]()
    start: Start = partial(_own, objective or _arbitrary)
    own = {"own genomes": (start, [_generational()])}
    jobs = {
        f"{label} on {representation}": (start, recipes)
        for representation, recipes in _recipes().items()
        for label, start in _jobs(spy.twin).items()
    }
    for group in [own] if objective or "representation" in choices else [jobs, own]:
        found = [_host(label, *job, spy, choices, refusals) for label, job in group.items()]
        if any(found):
            yield from filter(None, found)
            return
    # A refusal from its own `start` says more than one of the many for its `needs`.
    reason = min(refusals[::-1], key=lambda text: "lacks" in text, default="none calls it")
    raise ConformanceError(
        "declaration",
        f"No search can use the {component}: {reason}",
        "Correct its `needs`, or give check_component the `representation=` and other parts that "
        "it works with.",
    )


def _host(
    label: str,
    start: Start,
    recipes: list[Recipe],
    spy: Spy,
    choices: Mapping[str, Any],
    refusals: list[str],
) -> Trial | None:
    """With the first recipe that accepts the component and calls it."""
    kind = spy.twin.kind
    for recipe in recipes:
        if kind == "representation" and not spy.twin.offers >= recipe[kind][0].offers:
            continue
        parts = [*(recipe[kind] or ["add"]), spy.twin] if kind == "function" else spy.twin
        fix = f"Correct that, or if it is not meant for {label}, say what it works on in `needs`."
        with failing_as("contract", fix, f"In a search for {label}: "):
            try:
                changes = {**SMALL, **SIZES.get(kind, {}), **choices, kind: parts}
                search = _intercepted(start, recipe.replace(**changes))
            except RecipeError as refusal:
                refusals += [str(refusal)] * (spy.twin.name in str(refusal))
                continue
            trial = Trial(label, spy, search.replay(), search.problem)
            called = any(call.method in CONTRACTS for call in trial.first.calls)
        if called or kind in BEFOREHAND:
            return trial
    return None


class _Caught(BaseException):
    @hookimpl
    def parsimon_run_started(self, search: Search) -> NoReturn:
        self.search = search
        raise self


def _intercepted(start: Start, recipe: Recipe) -> Search:
    """The search that an interface would run, before it evaluates anything."""
    try:
        with observed(_Caught()):
            start(recipe)
    except _Caught as caught:
        return caught.search
    raise AssertionError("No search was started.")


def _jobs(component: Component) -> dict[str, Start]:
    from sklearn.linear_model import Ridge

    rng = np.random.default_rng(0)
    X = rng.uniform(1, 2, (48, 5))
    y = X[:, 0] * X[:, 1] + X[:, 2] + 0.1 * rng.normal(size=len(X))

    def features(estimator: Any, target: Array, recipe: Recipe) -> object:
        return parsimon.ParsimonySearchCV(estimator, cv=2, recipe=recipe).fit(X, target)

    if isinstance(component, Model):
        with failing_as("contract", "Have `build` return a new estimator, or None."):
            built = {"a regressor": component.build(False), "a classifier": component.build(True)}
        targets = zip(built.items(), (y, y > np.median(y)), strict=True)
        return {k: partial(features, e, target) for (k, e), target in targets if e is not None}
    return {
        "a formula": lambda recipe: parsimon.SymbolicRegressor(recipe=recipe).fit(X, y),
        "features": partial(features, Ridge(), y),
        "a minimum": lambda recipe: parsimon.minimize(sum, [(-1, 1)] * 3, recipe=recipe),
    }


def _recipes() -> dict[str, list[Recipe]]:
    """The built-in ones by their representation, plainest first."""
    known = registry()
    names = [name for name in known.recipes if known.packages["recipe", name] == "parsimon"]
    grouped: dict[str, list[Recipe]] = {}
    for recipe in sorted(map(Recipe.load, names), key=_extras):
        grouped.setdefault(recipe["representation"][0].name, []).append(recipe)
    return grouped


def _extras(recipe: Recipe) -> tuple[int, int]:
    return len(recipe["bloat_control"] + recipe["refinement"]), len(list(recipe))


def _generational() -> Recipe:
    parts = {"scheme": "generational", "selection": "tournament", "mutation": Resample()}
    return Recipe(representation=Permutations(), **parts)


def _own(objective: Any, recipe: Recipe) -> object:
    """A batch objective takes the function's place, unless it is one that calls the function."""
    if (given := recipe["objective"]) and "a function" not in given[0].needs:
        return parsimon.search(given[0], recipe=recipe)
    return parsimon.search(objective, recipe=recipe)


def _arbitrary(decoded: Any) -> float:
    return zlib.crc32(str(decoded).encode()) / 2**32
