"""The search that improves sums one term at a time, and its rules for ending."""

from typing import Annotated, ClassVar, cast

import numpy as np
from numpy.random import Generator
from pydantic import Field

from parsimon_core import EXACT, Array, Population, Scheme, Search, Stop
from parsimon_plugins.breeding import choose_parents, cross, mutate
from parsimon_plugins.ending import LowestLoss
from parsimon_plugins.parameters import Share
from parsimon_plugins.sums.objective import LeastSquares
from parsimon_plugins.sums.representation import Sums
from parsimon_plugins.trees.genome import Trees

LENGTH = "description_length"
SMALLEST_CAP = 9


class Termwise(Scheme):
    """Each individual climbs by itself: it tries many variants of its terms, and takes the best in.

    Crossover and mutation work on terms, with the selection drawing the fathers. A child replaces
    its mother if its description is shorter, which is offspring selection. Each individual has its
    own cap on the size, so that together they cover the front. One that is stuck gets a new cap,
    and starts again from a part of a selected one, or from nothing.
    """

    name = "termwise"
    needs = frozenset({"screening", "selection", "crossover or mutation"})

    candidates: Annotated[int, Field(ge=1, le=10_000)] = 64
    """How many terms are tried for each child."""
    rounds: Annotated[int, Field(ge=1)] = 4
    """How many children each individual has in a generation."""
    crossover_rate: Share = 0.25
    """The share of candidates that come from crossover, and not from mutation."""
    whole_share: Share = 0.1
    """The share that are variants of the whole sum, as exact laws need."""
    patience: Annotated[int, Field(ge=1)] = 10
    """How many children in a row may fail before an individual starts again."""
    capped_share: Share = 0.3
    """The share of individuals whose cap is below the best one's size."""
    scratch_share: Share = 0.3
    """How often a new start is from nothing."""
    temperature: Annotated[float, Field(ge=0)] = 3.0
    """By how many nats, on average, a child may be worse than its mother."""

    def step(self, population: Population, search: Search, rng: Generator) -> Population:
        missing = search.recipe.settings.population_size - len(population)
        if missing or "cap" not in population.columns:
            n = len(population) + missing
            population = population.take(np.resize(population.order, n))
            caps = self._caps(n, cast(Sums, search.representation).rules["size"], search, rng)
            population = population.with_columns(cap=caps, idle=np.zeros(n, int))
        for _ in range(self.rounds):
            if not search.stop_reason:
                population = self._round(population, search, rng)
        return population

    def _round(self, population: Population, search: Search, rng: Generator) -> Population:
        n, objective = len(population), cast(LeastSquares, search.objective)
        ranked = Population(
            population.genomes, population.columns, population[LENGTH].argsort(kind="stable")
        )
        models, fathers = choose_parents(search.rank(ranked), n, search, rng)
        stuck = population["idle"] >= self.patience
        pool = Population.join([population, search.best]).genomes
        elite = (rng.random(n) < 0.5) & (len(search.best) > 0)
        mothers = pool[np.where(stuck, np.where(elite, n, models), np.arange(n))]
        caps = np.where(
            stuck, self._caps(n, search.best.size.max(initial=1), search, rng), population["cap"]
        )
        sizes = search.representation.size(mothers)
        parts = (
            np.minimum(caps, sizes)
            * rng.uniform(0.4, 0.95, n)
            * (rng.random(n) > self.scratch_share)
        )
        kept = np.where(stuck, parts, caps).astype(int)

        offered = self._candidates(mothers, population.genomes[fathers], search, rng)
        genomes = objective.extend(mothers, offered, kept, caps, rng)
        slots = np.flatnonzero(genomes.length)
        allowance = self.temperature * rng.exponential(size=n)
        to_beat = np.where(stuck, np.inf, population[LENGTH] + allowance)
        prices = cast(Sums, search.representation).survey(genomes[slots]).prices
        children = search.evaluate(genomes[slots], objective.loss_at(to_beat[slots] - prices))
        children = children.with_columns(slot=slots[children["slot"]])
        better = (children[LENGTH] < to_beat[children["slot"]]) & (children["status"] == EXACT)
        winners = search.admit(children.take(better))

        slots, idle = winners["slot"], population["idle"] + 1
        idle[slots[stuck[slots] | (winners[LENGTH] < population[LENGTH][slots] - 0.5)]] = 0
        return population.put(slots, winners).with_columns(cap=caps, idle=idle)

    def _caps(self, n: int, best: int, search: Search, rng: Generator) -> Array:
        most = cast(Sums, search.representation).rules["size"]
        small = np.exp(rng.uniform(np.log(SMALLEST_CAP), np.log(max(best, 2 * SMALLEST_CAP)), n))
        return np.minimum(np.where(rng.random(n) < self.capped_share, small, most), most).astype(
            int
        )

    def _candidates(self, mothers: Trees, fathers: Trees, search: Search, rng: Generator) -> Trees:
        owners = np.repeat(np.arange(len(mothers)), self.candidates)
        sums = cast(Sums, search.representation)
        own = self._terms(mothers, owners, self.whole_share, sums, rng)
        rate = self.crossover_rate if search.recipe["mutation"] else 1
        crossed = rng.random(len(owners)) < (rate if search.recipe["crossover"] else 0)
        crosses = cross(own, self._terms(fathers, owners, 0, sums, rng), crossed, search, rng)
        return sums.checked(mutate(crosses, ~crossed, search, rng), "An operator")

    def _terms(
        self, trees: Trees, owners: Array, whole_share: float, sums: Sums, rng: Generator
    ) -> Trees:
        """A random term of each owner, or at times the sum of its terms if that is short."""
        starts, lengths, counts, _, _ = sums.survey(trees)
        terms = (rng.random(len(owners)) * counts[owners]).astype(int)
        short = (counts > 1) & (trees.length < sums.max_length)
        whole = (counts == 0)[owners] | (short[owners] & (rng.random(len(owners)) < whole_share))
        start = np.where(whole, trees.start[owners], starts[owners, terms])
        return Trees(
            trees.nodes, start, np.where(whole, trees.length[owners], lengths[owners, terms])
        )


class ShortestDescription(LowestLoss):
    """Return the formula that, with its errors, takes the fewest nats to describe."""

    name = "description_length"
    needs = frozenset({"description length"})
    column: ClassVar[str] = LENGTH


class Settled(Stop):
    """End soon after the fit is exact. With no `max_time`, also end once gains are small."""

    name = "settled"
    needs = frozenset({"description length"})

    patience: Annotated[int, Field(ge=1)] = 50
    """How many generations may pass without a gain."""
    min_gain: Annotated[float, Field(ge=0)] = 0.01
    """The share of the error that a gain must be worth, in error or in size."""
    exact_patience: Annotated[int, Field(ge=0)] = 2
    """The same once the fit is exact, for each node beyond seven: time to find a simpler form."""

    def reason(self, search: Search) -> str | None:
        if not len(best := search.best):
            return None
        length, exact, state = float(best[LENGTH][0]), best.loss[0] == 0, self.state
        nats = 0 if exact else self.min_gain * cast(Sums, search.representation).rules["rows"] / 2
        if not state or length < state["length"] - max(nats, 0.5):
            state.update(length=length, idle=0)
        else:
            state["idle"] += 1
        if exact:
            return "exact" if state["idle"] >= self.exact_patience * (best.size[0] - 7) else None
        timed = search.recipe.settings.max_time is not None
        return self.name if state["idle"] >= self.patience and not timed else None

    def progress(self) -> float:
        return min(1.0, self.state.get("idle", 0) / self.patience)
