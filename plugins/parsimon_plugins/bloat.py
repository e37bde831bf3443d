"""Bloat controls. These serve any representation."""

from typing import Annotated

import numpy as np
from numpy.random import Generator
from pydantic import Field

from parsimon_core import Array, BloatControl, Population, Search


class ParsimonyRerank(BloatControl):
    """Among losses that differ by no more than the tolerance, rank the simpler first.

    From GA-PARSIMONY (Martinez-de-Pison et al.). The best loss not yet placed is the anchor; all
    within the tolerance of it are placed by rising complexity; and so on, with failures last.
    """

    name = "parsimony_rerank"

    tolerance: Annotated[float, Field(ge=0)] | None = None
    """In the loss's units; by default the search's tolerance."""

    def rerank(self, population: Population, search: Search, rng: Generator) -> Array:
        tolerance = search.tolerance if self.tolerance is None else self.tolerance
        loss = population.loss
        anchors: list[float] = []
        for value in sorted(loss.tolist()):
            if not anchors or value > anchors[-1] + tolerance:
                anchors.append(value)
        group = np.searchsorted(anchors, loss, side="right")
        return np.lexsort((loss, *population.complexity.T[::-1], group))
