"""Moves that cheap models suggest, and the move that tunes hyperparameters."""

from typing import Annotated, Any, cast

import numpy as np
from numpy.random import Generator
from pydantic import Field

from parsimon_core import Array, Mutation, Search
from parsimon_plugins.parameters import Share
from parsimon_plugins.vectors.problem import ModelProblem
from parsimon_plugins.vectors.representation import Candidate, Vectors
from parsimon_plugins.workers import one_thread

ON, OFF = 0.75, 0.25


def guide_for(search: Search) -> Any:
    from parsimon_plugins.vectors.guide import guide_of

    with one_thread():
        return guide_of(cast(ModelProblem, search.problem))


class AddDropSwap(Mutation):
    """Add, drop or swap a few features, mostly those that a cheap model favours."""

    name = "add_drop_swap"
    needs = frozenset({"vectors", "an estimator"})

    swap_share: Share = 0.4
    """The share of moves that both add and drop. The rest do one or the other."""
    greed: Annotated[float, Field(ge=1, le=20)] = 3.0
    """At 1 the rank of the feature that moves is log-uniform; more favours the first ranks."""

    def start(self, search: Search) -> None:
        self._guide, self._linear = guide_for(search), cast(ModelProblem, search.problem).linear

    def mutate(self, genomes: Array, representation: Vectors, rng: Generator) -> Array:
        mutants = genomes.copy()
        with one_thread():
            for mutant in mutants:
                before = representation.decode(mutant)
                after = self.move(before, representation, rng)
                moved = after != before.support
                mutant[representation.n_parameters :][moved] = np.where(after[moved], ON, OFF)
        return mutants

    def move(self, candidate: Candidate, representation: Vectors, rng: Generator) -> Array:
        layout, support = representation.layout, candidate.support.copy()
        size, free = int(support.sum()), np.ones(len(support), bool)
        free[[*layout.keep, *layout.barred]] = False
        count = int((size / 2 + 2) ** (rng.random() ** 3) + 0.1)
        adding = bool(rng.random() < 0.5) or size == 1
        room = (layout.max_features or len(support)) - size
        swap = rng.random() < self.swap_share or (adding and room < 1)
        steps = [adding, not adding] if swap else [adding]
        source = "changes" if self._linear else rng.choice(SOURCES, p=SOURCE_SHARES)
        for i, adds in enumerate(steps):
            options = (free & (support != adds)).nonzero()[0]
            most = count if swap else min(count, room if adds else size - 1)
            costs = self.costs(source, Candidate(candidate.parameters, support), rng)[options]
            ranked = options[np.lexsort((rng.random(len(options)), costs))].tolist()
            for _ in range(min(most, len(ranked))):
                rank = (len(ranked) + 1) ** (rng.random() ** (self.greed * (1 + 2 * i)))
                feature = ranked.pop(int(rank) - 1)
                support[feature], free[feature] = adds, False
        return support

    def costs(self, source: str, candidate: Candidate, rng: Generator) -> Array:
        """Lower for the features that this source would rather flip."""
        if source == "changes":
            return self._guide.changes(candidate)
        if source == "importance":
            return np.where(candidate.support, 1, -1) * self._guide.importance
        return rng.random(len(candidate.support))


#: Where the moves of a model that is not linear come from.
SOURCES, SOURCE_SHARES = ("changes", "importance", "chance"), (0.4, 0.35, 0.25)


class Nudge(Mutation):
    """Move the parameters by normal steps, large or small, and leave the features alone."""

    name = "nudge"
    needs = frozenset({"vectors"})

    largest: Annotated[float, Field(gt=0, le=1)] = 0.25
    """The largest deviation, as a share of a gene's range."""
    decades: Annotated[float, Field(ge=0, le=15)] = 1.2
    """Deviations spread over this many powers of ten below the largest."""

    def mutate(self, genomes: Array, representation: Vectors, rng: Generator) -> Array:
        mutants, shape = genomes.copy(), (len(genomes), representation.n_parameters)
        genes = mutants[:, : shape[1]]
        deviation = self.largest * 10 ** (-self.decades * rng.random((shape[0], 1)))
        draws = rng.random(shape)
        moved = (draws < 0.5) | (draws == draws.min(axis=1, keepdims=True, initial=1))
        stepped = genes + deviation * rng.normal(size=shape)
        new = np.where(representation.ordered[: shape[1]], stepped, rng.random(shape))
        genes[moved] = new[moved]
        return mutants
