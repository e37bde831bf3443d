"""The bloat control that makes survivors smaller."""

from typing import Annotated

import numpy as np
from numpy.random import Generator
from pydantic import Field

from parsimon_core import EXACT, BloatControl, Population, RecipeError, Search
from parsimon_plugins.parameters import Share


class TournamentPruning(BloatControl):
    """Replace an individual by the best of several pruned copies: Algorithm 2 of Zavoianu et al.

    The winner is the next tournament's base even if it is worse. The first generation is spared.
    """

    name = "tournament_pruning"
    needs = frozenset({"genomes that can be pruned"})

    tournament_size: Annotated[int, Field(ge=1)] = 10
    """How many pruned copies compete."""
    iterations: Annotated[int, Field(ge=1)] = 2
    """How many tournaments follow each other."""
    share: Annotated[float, Field(gt=0, le=1)] = 0.25
    """The largest part that one cut may remove."""
    spare_best: Share = 0.1
    """The share of the population with the lowest losses that is left alone."""
    spare_worst: Share = 0.3
    """The share with the highest losses that is left alone."""

    def start(self, search: Search) -> None:
        if self.spare_best + self.spare_worst >= 1:
            raise RecipeError(f"The {self} would have no effect, since it spares everyone.")

    def prune(self, population: Population, search: Search, rng: Generator) -> Population:
        n, by_loss = len(population), population.loss.argsort(kind="stable")
        slots = by_loss[round(self.spare_best * n) : n - round(self.spare_worst * n)]
        for _ in range(self.iterations):
            if search.history and len(slots) and not search.stop_reason:
                winners = self.tournaments(population.take(slots), search, rng)
                population = population.put(slots[winners["slot"]], winners)
        return population

    def tournaments(self, bases: Population, search: Search, rng: Generator) -> Population:
        """The winners, each with its base's `slot`. A base with no valid copy has no winner."""
        base_of = np.repeat(np.arange(len(bases)), self.tournament_size)
        copies, valid = search.representation.smaller(
            bases.genomes[base_of], self.share, search, rng
        )
        scored = search.evaluate(copies[valid], veto=False)
        scored = scored.with_columns(slot=base_of[valid][scored["slot"]])
        ranked = scored.order[scored["status"][scored.order] == EXACT]
        return scored.take(ranked[np.unique(scored["slot"][ranked], return_index=True)[1]])
