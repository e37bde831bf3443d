"""What lets a search run on a user's own representation and objective."""

import inspect
from collections.abc import Callable
from typing import Any, cast

import numpy as np
from numpy.random import Generator

from parsimon_core import (
    Array,
    Complexity,
    Evaluation,
    Genomes,
    Initialiser,
    Mutation,
    Objective,
    Population,
    Problem,
    RecipeError,
    Representation,
    Search,
)
from parsimon_plugins.digest import timeless
from parsimon_plugins.workers import Failure, Workers


class FunctionProblem(Problem):
    """A function from one decoded genome to its loss."""

    offers = frozenset({"a function"})

    def __init__(self, function: Callable[[Any], float]) -> None:
        self.function = function

    def describe(self) -> dict[str, Any]:
        return {"function": getattr(self.function, "__name__", type(self.function).__name__)}

    def identity(self) -> Any:
        """A function is known by its name and its own code, but not by the data that it reads."""
        code = getattr(inspect.unwrap(self.function), "__code__", None)
        return [self.describe(), code and timeless((code.co_code, code.co_consts, code.co_names))]


class CallFunction(Objective):
    """Call the user's function on each decoded genome. An exception is a failed evaluation."""

    name = "function"
    needs = frozenset({"a function"})

    def start(self, search: Search) -> None:
        function = cast(FunctionProblem, search.problem).function
        self._workers = Workers(lambda x: np.asarray(function(x), float).item(), search.n_jobs)
        self._decode = search.representation.decode

    def evaluate(self, genomes: Genomes, bounds: Array | None) -> Evaluation:
        # Indexing copies an array, so a function that changes its argument changes no genome.
        decoded = [self._decode(genome) for genome in genomes[np.arange(len(genomes))]]
        answers = self._workers.map(decoded)
        reasons = {i: a.reason for i, a in enumerate(answers) if isinstance(a, Failure)}
        return Evaluation(
            np.array([np.nan if isinstance(a, Failure) else a for a in answers]), reasons
        )


class Sample(Initialiser):
    """Ask the representation for random genomes."""

    name = "sample"

    def start(self, search: Search) -> None:
        if type(search.representation).sample is Representation.sample:
            raise RecipeError(
                f"The {search.representation} has no `sample` method; write one, or choose "
                "another initialiser."
            )

    def initialise(self, n: int, representation: Representation, rng: Generator) -> Genomes:
        return representation.sample(n, rng)


class Size(Complexity):
    """The representation's own size: the nodes of a tree, the features of a mask."""

    name = "size"

    def measure(self, population: Population, representation: Representation) -> Array:
        return population.size


class Swap(Mutation):
    """Exchange two places of a permutation, held as one row of an array."""

    name = "swap"

    def start(self, search: Search) -> None:
        if search.representation.offers & {"trees", "vectors"}:
            raise RecipeError(f"The {self} is for permutations, not the {search.representation}.")

    def mutate(self, genomes: Array, representation: Representation, rng: Generator) -> Array:
        (n, length), mutants = genomes.shape, genomes.copy()
        rows, first = np.arange(n), rng.integers(length, size=n)
        second = (first + rng.integers(1, max(2, length), n)) % length
        mutants[rows, first], mutants[rows, second] = genomes[rows, second], genomes[rows, first]
        return mutants
