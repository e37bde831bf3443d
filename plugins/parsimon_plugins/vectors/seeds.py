"""The first candidates of a model search."""

from typing import Annotated, cast

import numpy as np
from numpy.random import Generator
from pydantic import Field

from parsimon_core import Array, Initialiser, Search
from parsimon_plugins.vectors.genes import Real
from parsimon_plugins.vectors.operators import hypercube
from parsimon_plugins.vectors.problem import ModelProblem
from parsimon_plugins.vectors.representation import Vectors
from parsimon_plugins.vectors.stepwise import OFF, ON, guide_for
from parsimon_plugins.vectors.thrift import Rows, affordable
from parsimon_plugins.workers import one_thread

JITTER = 0.06  # around a usual setting, as a share of its range


class Ranked(Initialiser):
    """Start from the leading features of cheap rankings, at many sizes.

    One ranking is by linear forward selection. A model that is not linear also gets a forest's,
    and two in three of its seeds start near the estimator's own settings.
    """

    name = "ranked"
    needs = frozenset({"vectors", "an estimator"})

    most: Annotated[int, Field(ge=1)] = 100
    """The most features in a seed, apart from one that has all."""
    rows: Rows = None
    """Past this many rows, a nonlinear model gets fewer seeds in proportion, down to 12."""

    def start(self, search: Search) -> None:
        self._guide, self._problem = guide_for(search), cast(ModelProblem, search.problem)

    def initialise(self, n: int, representation: Vectors, rng: Generator) -> Array:
        masks = self.masks(affordable(n, self._problem, self.rows))
        seeds = np.column_stack([self.parameters(masks, rng), np.where(masks, ON, OFF)])
        return seeds[np.arange(n) % len(seeds)]

    def masks(self, n: int) -> Array:
        guide, layout = self._guide, self._problem.layout
        kept = np.isin(np.arange(layout.n_features), layout.keep)
        room = (layout.max_features or layout.n_features) - len(layout.keep)
        most = min(self.most, room, max(1, len(guide.data.X) // 3))
        with one_thread():
            rankings = [guide.forward_order(kept, most)]
            if not self._problem.linear:
                order = np.argsort(-guide.importance, kind="stable")
                rankings.append(order[~kept[order]])
        masks = np.tile(kept, (n, 1))
        sizes = np.round((most + 1) ** np.linspace(0, 1, n + 1)[1:]).astype(int)
        sizes = np.maximum(sizes - 1, np.minimum(1 + np.arange(n) // 2, most))
        for i, size in enumerate(sizes):
            masks[i, rankings[i % len(rankings)][:size]] = True
        if layout.max_features is None:
            masks[-1] = True
        return masks

    def parameters(self, masks: Array, rng: Generator) -> Array:
        genes = self._problem.layout.parameters
        drawn = hypercube(len(masks), len(genes), rng)
        if self._problem.linear:
            return drawn
        near_usual = (np.arange(len(masks)) % 3 < 2)[::-1]  # from the one with all features down
        for i in np.flatnonzero(near_usual):
            usual = self._problem.usual_settings(max(1, int(masks[i].sum())))
            for j, (name, gene) in enumerate(genes.items()):
                if isinstance(gene, Real) and isinstance(usual.get(name), int | float):
                    drawn[i, j] = gene.gene(usual[name]) + JITTER * rng.normal()
        return drawn
