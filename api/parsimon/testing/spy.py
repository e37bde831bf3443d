"""A twin of a component that notes each call, and small searches that are run with it."""

import pickle
import random
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property, wraps
from typing import Any, NamedTuple
from unittest.mock import patch

import numpy as np
from numpy.random import Generator

from parsimon_core import Component, Evaluation, Population, Problem, Recipe, Search
from parsimon_core.component import own_methods
from parsimon_core.contracts import CONTRACTS


class Call(NamedTuple):
    method: str
    arguments: tuple[Any, ...]
    result: Any
    answer: Any  # the result's content when it was returned
    changed_input: bool
    other_randomness: str | None


class Spy:
    """`twin` behaves as the component does. As a class from outside, it has the core's guard."""

    def __init__(self, component: Component) -> None:
        self.calls: list[Call] = []
        original = type(component)
        watched = {name: self._watch(name, item) for name, item in own_methods(original).items()}
        namespace = {"__module__": __name__, "name": original.name, **watched}
        twin: Any = type(original.__name__, (original,), namespace)
        twin.package = original.package
        self.twin: Component = twin.model_construct(**dict(component))

    def _watch(self, name: str, method: Callable[..., Any]) -> Callable[..., Any]:
        @wraps(method)
        def watching(part: Component, *arguments: Any, **keywords: Any) -> Any:
            before = self.content(arguments)
            with _other_randomness(arguments) as sources:
                result = method(part, *arguments, **keywords)
            answer = self.content(result) if name in CONTRACTS else None
            changed = self.content(arguments) != before
            self.calls.append(
                Call(name, arguments, result, answer, changed, min(sources, default=None))
            )
            return result

        return watching

    def content(self, value: Any) -> Any:
        """A copy to compare, of all in a value that is data."""
        if isinstance(value, np.ndarray):
            return value.shape, pickle.dumps(
                value.tolist()
            ) if value.dtype.hasobject else value.tobytes()
        if isinstance(value, Population):
            order = value.order if "loss" in value.columns else None
            return self.content((value.genomes, value.columns, order))
        if isinstance(value, Evaluation):
            return self.content(vars(value))
        if isinstance(value, Mapping):
            return {key: self.content(item) for key, item in value.items()}
        if isinstance(value, list | tuple):
            return [self.content(item) for item in value]
        if isinstance(value, Search):
            return self.content(getattr(value, "population", None))
        if isinstance(value, int | float | str | np.generic):
            return str(value)
        if hasattr(value, "__array_function__"):
            return self.content(list(value))
        return None


@contextmanager
def _other_randomness(arguments: tuple[Any, ...]) -> Iterator[list[str]]:
    """Collects the sources, other than a generator among the arguments, that the block draws on."""

    def states() -> tuple[Any, ...]:
        given = [item.bit_generator.state for item in arguments if isinstance(item, Generator)]
        return pickle.dumps(np.random.get_state()), random.getstate(), given  # noqa: NPY002

    def default_rng(seed: Any = None) -> Generator:
        seeds.append(seed)
        return real(seed)

    sources, seeds, real, before = list[str](), list[Any](), np.random.default_rng, states()
    with patch.object(np.random, "default_rng", default_rng):
        yield sources
    numpy_s, python_s, given = (old != new for old, new in zip(before, states(), strict=True))
    derived = given or not before[2]
    own = any(seed is None or not (derived or isinstance(seed, Generator)) for seed in seeds)
    sources += ["numpy's global generator"] * numpy_s + ["the module `random`"] * python_s
    sources += ["a generator of its own"] * own


@dataclass
class Run:
    """What happened in each generation, and the component's calls."""

    trace: list[Any] = field(default_factory=list)
    calls: list[Call] = field(default_factory=list)


@dataclass
class Trial:
    """A spied component in one recipe on one problem."""

    label: str
    spy: Spy
    recipe: Recipe
    problem: Problem

    def search(self, **changes: Any) -> Search:
        return Search(self.recipe.replace(**changes), self.problem, seed=0)

    def follow(self, search: Search, each: Callable[[Search], None] = lambda _: None) -> Run:
        run, calls = Run(), self.spy.calls
        calls.clear()
        for generation in search:
            # How often these kinds are called depends on the clock, which sizes the chunks.
            chunked = self.spy.twin.kind in ("objective", "loss", "model", "representation")
            answers = [] if chunked else [(call.method, call.answer) for call in calls]
            state = self.spy.content((generation.population, generation.metrics, search.best))
            run.trace.append((state, answers, search.stop_reason))
            run.calls += calls
            each(search)
            calls.clear()
        return run

    @cached_property
    def first(self) -> Run:
        search = self.search()
        run = self.follow(search)
        front, chosen = search.result()
        search.representation.decode(front.genomes[chosen])
        run.calls += self.spy.calls
        self.finished = search
        return run

    def __str__(self) -> str:
        return f"In a search for {self.label}, the {self.spy.twin}"
