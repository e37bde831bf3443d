"""Bloat controls that act on breeding by chance."""

from collections.abc import Callable
from typing import Annotated

import numpy as np
from numpy.random import Generator
from pydantic import Field

from parsimon_core import Array, BloatControl, Population, Search


class Tarpeian(BloatControl):
    """Drop some children that are larger than the mean, unevaluated (Poli, 2003)."""

    name = "tarpeian"
    needs = frozenset({"genomes that vary in size"})

    rate: Annotated[float, Field(gt=0, le=1)] = 0.3
    """The chance that such a child is dropped."""

    def veto(self, children: Population, search: Search, rng: Generator) -> Array:
        large = children.size > search.population.size.mean()
        return large & (rng.random(len(children)) < self.rate)


class DoubleTournament(BloatControl):
    """Two winners of the selection meet, and the simpler tends to win (Luke and Panait, 2002)."""

    name = "double_tournament"
    needs = frozenset({"genomes that vary in size", "selection"})

    size: Annotated[float, Field(gt=1, le=2)] = 1.4
    """The simpler wins with half this chance."""

    def mate(
        self, population: Population, draw: Callable[[], Array], search: Search, rng: Generator
    ) -> Array:
        first, second, complexity = draw(), draw(), population.complexity[:, 0]
        simpler_wins = rng.random(len(first)) < self.size / 2
        return np.where((complexity[first] <= complexity[second]) == simpler_wins, first, second)
