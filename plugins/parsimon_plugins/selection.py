"""Choosing parents. These serve any representation."""

from typing import Annotated

import numpy as np
from numpy.random import Generator
from pydantic import Field

from parsimon_core import Array, Population, Search, Selection


class Tournament(Selection):
    """Each parent is the best of a few individuals drawn at random."""

    name = "tournament"

    size: Annotated[int, Field(ge=1, le=1000)] = 5
    """How many take part in each tournament."""

    def select(self, population: Population, n: int, rng: Generator) -> Array:
        return population.order[rng.integers(len(population), size=(self.size, n)).min(axis=0)]


class Proportional(Selection):
    """Draw in proportion to how far the loss is below the worst finite one (Holland, 1975).

    Failures are never drawn. Where losses have no upper limit, one wild individual makes all other
    weights equal and selection stops; `trim` prevents that. The weights are dealt out in the
    population's order, so a re-rank moves them too.
    """

    name = "proportional"

    trim: Annotated[float, Field(ge=0, lt=1)] = 0.0
    """The share of the highest finite losses that is set aside before the worst is found."""

    def select(self, population: Population, n: int, rng: Generator) -> Array:
        loss = np.sort(population.loss)
        loss = loss[np.isfinite(loss)]
        if not len(loss):
            return rng.integers(len(population), size=n)
        worst = loss[-1 - int(self.trim * len(loss))]
        weights = np.maximum(worst - loss, 0)
        ranks = _spin(weights / weights[0] if weights[0] else loss <= worst, n, rng)
        return population.order[ranks]


class Random(Selection):
    """Draw uniformly, whatever the loss."""

    name = "random"

    def select(self, population: Population, n: int, rng: Generator) -> Array:
        return rng.integers(len(population), size=n)


class Rank(Selection):
    """Draw with a chance that falls linearly with the rank (Baker, 1985)."""

    name = "rank"

    pressure: Annotated[float, Field(gt=1, le=2)] = 2.0
    """The best's chance, as a multiple of the mean."""

    def select(self, population: Population, n: int, rng: Generator) -> Array:
        weights = np.linspace(self.pressure, 2 - self.pressure, len(population))
        return population.order[_spin(weights, n, rng)]


class NonlinearRank(Selection):
    """Draw rank r, from 0, in proportion to q*(1 - q)**r (Michalewicz, 1996)."""

    name = "nonlinear_rank"

    q: Annotated[float, Field(gt=0, lt=1)] = 0.25
    """About the chance of drawing the best."""

    def select(self, population: Population, n: int, rng: Generator) -> Array:
        return population.order[_spin((1 - self.q) ** np.arange(len(population)), n, rng)]


class EpsilonLexicase(Selection):
    """Filter by one case after another, in random order (La Cava et al., 2016).

    An individual passes a case if its error there is within the median absolute deviation of the
    population's best. A case that nobody left passes is skipped. The cases are rows, or folds.
    """

    name = "epsilon_lexicase"
    needs = frozenset({"cases"})

    cases: Annotated[int, Field(ge=1)] = 64
    """The most cases that are drawn for one batch of parents."""

    def start(self, search: Search) -> None:
        self._objective = search.objective

    def select(self, population: Population, n: int, rng: Generator) -> Array:
        errors = self._objective.case_errors(population, self.cases, rng)
        sound = np.flatnonzero(np.isfinite(errors).all(axis=1) & np.isfinite(population.loss))
        if not len(sound):
            return rng.integers(len(population), size=n)
        errors = errors[sound]
        epsilon = np.median(np.abs(errors - np.median(errors, axis=0)), axis=0)
        # One bit per individual, so that a case filters every parent's pool in one step.
        passes = np.packbits(errors <= errors.min(axis=0) + epsilon, axis=0).T.copy()
        pools = np.tile(np.packbits(np.ones(len(sound), bool)), (n, 1))
        for cases in rng.permuted(np.tile(np.arange(len(passes))[:, None], n), axis=0):
            left = pools & passes[cases]
            np.copyto(pools, left, where=left.any(axis=1, keepdims=True))
        pool, member = np.unpackbits(pools, axis=1).view(bool).nonzero()
        sizes = np.bincount(pool)
        return sound[member[sizes.cumsum() - sizes + rng.integers(sizes)]]


def _spin(weights: Array, n: int, rng: Generator) -> Array:
    edges = weights.cumsum()
    return edges.searchsorted(rng.random(n) * edges[-1], side="right")
