"""Choosing parents. These serve any representation."""

from typing import Annotated

import numpy as np
from numpy.random import Generator
from pydantic import Field

from parsimon_core import Array, Population, Selection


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
    weights equal and selection stops; `trim` prevents that.
    """

    name = "proportional"

    trim: Annotated[float, Field(ge=0, lt=1)] = 0.0
    """The share of the highest finite losses that is set aside before the worst is found."""

    def select(self, population: Population, n: int, rng: Generator) -> Array:
        finite = np.isfinite(population.loss).nonzero()[0]
        if not len(finite):
            return rng.integers(len(population), size=n)
        loss, place = population.loss[finite], len(finite) - 1 - int(self.trim * len(finite))
        worst = np.partition(loss, place)[place]
        weights = np.maximum(worst - loss, 0)
        return finite[_spin(weights / weights.max() if weights.any() else loss <= worst, n, rng)]


class Random(Selection):
    """Draw uniformly, whatever the loss."""

    name = "random"

    def select(self, population: Population, n: int, rng: Generator) -> Array:
        return rng.integers(len(population), size=n)


class NonlinearRank(Selection):
    """Draw rank r, from 0, in proportion to q*(1 - q)**r (Michalewicz, 1996)."""

    name = "nonlinear_rank"

    q: Annotated[float, Field(gt=0, lt=1)] = 0.25
    """About the chance of drawing the best."""

    def select(self, population: Population, n: int, rng: Generator) -> Array:
        return population.order[_spin((1 - self.q) ** np.arange(len(population)), n, rng)]


def _spin(weights: Array, n: int, rng: Generator) -> Array:
    edges = weights.cumsum()
    return edges.searchsorted(rng.random(n) * edges[-1], side="right")
