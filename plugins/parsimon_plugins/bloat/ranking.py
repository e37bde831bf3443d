"""Bloat controls that re-rank the population. Failures always stay last.

They read `ranked_loss`, so that in a stack each builds on the order that the one before it left.
"""

from typing import Annotated

import numpy as np
from numpy.random import Generator
from pydantic import Field

from parsimon_core import Array, BloatControl, Population, Search


def _simplest_within(groups: Array, population: Population) -> Array:
    return np.lexsort((population.ranked_loss, *population.complexity.T[::-1], groups))


class ParsimonyRerank(BloatControl):
    """Among losses that differ by no more than the tolerance, rank the simpler first.

    From GA-PARSIMONY (Martinez-de-Pison et al.). The best loss not yet placed is the anchor; all
    within the tolerance of it are placed by rising complexity; and so on.
    """

    name = "parsimony_rerank"
    needs = frozenset({"genomes that vary in size"})

    tolerance: Annotated[float, Field(ge=0)] | None = None
    """In the loss's units; by default the search's tolerance."""

    def within(self, search: Search) -> float:
        return search.tolerance if self.tolerance is None else self.tolerance

    def rerank(self, population: Population, search: Search, rng: Generator) -> Array:
        tolerance, anchors = self.within(search), list[float]()
        for value in sorted(population.ranked_loss.tolist()):
            if not anchors or value > anchors[-1] + tolerance:
                anchors.append(value)
        return _simplest_within(
            np.searchsorted(anchors, population.ranked_loss, "right"), population
        )


class Lexicographic(BloatControl):
    """Sort by loss into buckets of equal count, and each by complexity (Luke and Panait, 2002)."""

    name = "lexicographic"
    needs = frozenset({"genomes that vary in size"})

    bucket_share: Annotated[float, Field(gt=0, le=1)] = 0.05
    """The share of the population in a bucket, which holds at least two."""

    def rerank(self, population: Population, search: Search, rng: Generator) -> Array:
        loss, width = population.ranked_loss, max(2, round(self.bucket_share * len(population)))
        buckets = np.sort(loss).searchsorted(loss) // width  # equal losses share a bucket
        return _simplest_within(np.where(np.isfinite(loss), buckets, len(loss)), population)


class CovariantParsimony(BloatControl):
    """Rank on loss - c*size, with the c that takes away what size gains (Poli and McPhee, 2008).

    c is cov(size, loss)/var(size), with far outliers in loss cut back to three interquartile ranges
    above the upper quartile, since one wild tree would otherwise set it.
    """

    name = "covariant_parsimony"
    needs = frozenset({"genomes that vary in size"})

    def rerank(self, population: Population, search: Search, rng: Generator) -> Array:
        finite, size = np.isfinite(population.ranked_loss), population.complexity[:, 0]
        if not (finite.any() and size[finite].var()):
            return population.order
        low, high = np.quantile(population.ranked_loss[finite], [0.25, 0.75])
        loss = np.minimum(population.ranked_loss[finite], high + 3 * (high - low))
        c = np.mean((size[finite] - size[finite].mean()) * loss) / size[finite].var()
        return np.argsort(population.ranked_loss - c * size, kind="stable")
