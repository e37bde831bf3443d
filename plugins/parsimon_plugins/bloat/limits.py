"""Bloat controls that set a limit on a measure of complexity."""

import math
from typing import Annotated, Any

import numpy as np
from numpy.random import Generator
from pydantic import Field

from parsimon_core import EXACT, Array, BloatControl, Population, RecipeError, Search
from parsimon_core.registry import registry

TREE_HEADROOM = 1.25
MASK_SHARE = 0.25


class StaticLimit(BloatControl):
    """Drop children whose depth, or another measure, is above a limit (Koza, 1992).

    By default the limit is 25% above the largest in the population that it first meets. Feature
    masks start nearly full, so theirs is a quarter of the largest. Whoever is above it at that
    point is pruned at random until within it.
    """

    name = "static_limit"
    needs = frozenset({"genomes that vary in size"})

    limit: Annotated[float, Field(ge=1)] | None = None
    """The limit to start with."""
    measure: str | None = None
    """The complexity to limit: by default a tree's depth, and otherwise the size."""

    def start(self, search: Search) -> None:
        name = self.measure or ("depth" if "trees" in search.representation.offers else "size")
        self._measure: Any = registry().build("complexity", name)
        if "fitted models" in self._measure.needs:
            raise RecipeError(f"The {self} needs a measure of the genome alone, not {name!r}.")
        search.recipe.replace(complexity=self._measure).check(search.problem)
        self._measure.start(search)

    def veto(self, children: Population, search: Search, rng: Generator) -> Array:
        return self.of(children, search) > self.state.get("limit", np.inf)

    def prune(self, population: Population, search: Search, rng: Generator) -> Population:
        if self.state:
            return population
        largest = float(self.of(population, search).max())
        has_mask = "a feature mask" in search.problem.offers
        first = self.limit or max(
            2, math.ceil(largest * (MASK_SHARE if has_mask else TREE_HEADROOM))
        )
        if first < largest and "genomes that can be pruned" in search.recipe.offers(search.problem):
            population = self._cut_down(population, first, search, rng)
        self.state.update(first=first, limit=first, best=float(population.loss.min()))
        return population

    def metrics(self) -> dict[str, float]:
        return {self.name: self.state.get("limit", np.nan)}

    def of(self, population: Population, search: Search) -> Array:
        return self._measure.measure(population, search.representation)

    def _cut_down(
        self, population: Population, limit: float, search: Search, rng: Generator
    ) -> Population:
        representation, pruned = search.representation, population
        slots = over = np.flatnonzero(self.of(population, search) > limit)
        while len(over):
            genomes, shrunk = representation.smaller(pruned.genomes[over], 0.5, search, rng)
            changed = Population(genomes, {"size": representation.size(genomes)})
            pruned = pruned.put(over, changed)
            over = over[shrunk & (self.of(changed, search) > limit)]
        scored = search.evaluate(pruned.genomes[slots], veto=False)
        return population.put(slots[scored["slot"]], scored)


class DynamicLimit(StaticLimit):
    """A limit that moves when the best loss pays for it: Algorithm 1 of Zavoianu et al.

    A child's gain is how much lower its loss is than the best admitted so far, as a share of its
    own. The limit starts as `static_limit`'s does, and never falls below that.
    """

    name = "dynamic_limit"

    raise_gain: Annotated[float, Field(ge=0)] = 0.015
    """The gain that each level above the limit must bring."""
    lower_gain: Annotated[float, Field(ge=0)] = 0.03
    """The gain per level below the limit at which the limit comes down."""

    def veto(self, children: Population, search: Search, rng: Generator) -> Array:
        return np.zeros(len(children), bool)  # the limit could never rise otherwise

    def admit(self, children: Population, search: Search, rng: Generator) -> Array:
        if not self.state:
            return np.ones(len(children), bool)
        losses = np.where(children["status"] == EXACT, children.loss, np.inf).tolist()
        first, limit, best = (self.state[name] for name in ("first", "limit", "best"))
        verdicts = []
        for depth, loss in zip(self.of(children, search).tolist(), losses, strict=True):
            gain = (best - loss) / max(abs(loss), 1e-300)  # NaN for a failure, which never pays
            price = self.lower_gain if depth <= limit else self.raise_gain
            pays = gain >= abs(limit - depth) * price
            verdicts.append(pays or depth <= limit)
            if pays:
                limit = max(depth, first)
            if verdicts[-1]:
                best = min(best, loss)
        self.state.update(limit=limit, best=best)
        return np.array(verdicts, bool)
