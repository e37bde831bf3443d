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
    """Draw in proportion to how far the loss is below the worst finite one (Holland, 1975)."""

    name = "proportional"

    def select(self, population: Population, n: int, rng: Generator) -> Array:
        loss = population.loss
        finite = np.isfinite(loss)
        weights = np.where(finite, loss.max(where=finite, initial=-np.inf), 0) - np.where(
            finite, loss, 0
        )
        if not weights.any():
            weights = finite + (not finite.any()) * 1.0
        return _spin(weights / weights.max(), n, rng)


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
