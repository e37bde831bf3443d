"""Schemes that breed a new generation. These serve any representation."""

from bisect import bisect_right
from typing import Annotated

import numpy as np
from numpy.random import Generator
from pydantic import Field

from parsimon_core import BOUNDED, Array, Genomes, Population, Scheme, Search
from parsimon_plugins.breeding import choose_parents, cross, mutate
from parsimon_plugins.parameters import Share


class _Breeding(Scheme):
    needs = frozenset({"selection", "crossover or mutation"})

    crossover_rate: Share = 1.0
    """The share of children that have two parents."""
    mutation_rate: Share = 0.15
    """The share of crossed children that are mutated; the others always are."""

    def breed(
        self, population: Population, n: int, search: Search, rng: Generator
    ) -> tuple[Genomes, Array, Array]:
        """n children and their parents' indices. A child with one parent has it twice."""
        mothers, fathers = choose_parents(population, n, search, rng)
        crossed = rng.random(n) < (self.crossover_rate if search.recipe["crossover"] else 0)
        genomes = population.genomes
        children = cross(genomes[mothers], genomes[fathers], crossed, search, rng)
        children = mutate(children, ~crossed | (rng.random(n) < self.mutation_rate), search, rng)
        return children, mothers, np.where(crossed, fathers, mothers)


class _Elitist(_Breeding):
    elites: Annotated[int, Field(ge=0)] = 1
    """How many of the best pass on unchanged."""

    def keep_elites(self, population: Population, search: Search) -> tuple[Population, int]:
        """The elites, and how many places they leave: at least one."""
        size = search.recipe.settings.population_size
        elites = population.take(population.order[: min(self.elites, size - 1)])
        return elites, size - len(elites)


class Generational(_Elitist):
    """Children replace everyone but the elites. A refused child leaves its place to its mother."""

    name = "generational"

    survivor_share: Share = 0.0
    """The best of this share pass on without selection or crossover; all but the elites mutate."""

    def step(self, population: Population, search: Search, rng: Generator) -> Population:
        elites, places = self.keep_elites(population, search)
        best = population.order[: round(self.survivor_share * len(population))]
        survivors = best[len(elites) :][: places - 1]
        genomes, mothers, _ = self.breed(population, places - len(survivors), search, rng)
        if len(survivors):
            everyone = np.ones(len(survivors), bool)
            mutants = mutate(population.genomes[survivors], everyone, search, rng)
            genomes, mothers = np.concatenate([genomes, mutants]), np.append(mothers, survivors)
        children = search.admit(search.evaluate(genomes))
        if len(children) == places:
            return Population.join([elites, children])
        stand_ins = population.take(np.delete(mothers, children["slot"]))
        return Population.join([elites, children, stand_ins])


class Nsga2(_Breeding):
    """Parents and children compete on loss and complexity at once (Deb et al., 2002).

    They are ranked by front, and within a front the least crowded come first. The complexity is the
    recipe's first measure. A twin goes to the next front, so that twins cannot fill the first.
    """

    name = "nsga2"
    needs = _Breeding.needs | {"genomes that vary in size"}

    def step(self, population: Population, search: Search, rng: Generator) -> Population:
        size = search.recipe.settings.population_size
        ranked = Population(population.genomes, population.columns, self.order(population))
        genomes, _, _ = self.breed(search.rank(ranked), size, search, rng)
        everyone = Population.join([population, search.admit(search.evaluate(genomes))])
        return everyone.take(self.order(everyone)[:size])

    def order(self, population: Population) -> Array:
        order = np.lexsort((population.loss, population.complexity[:, 0]))
        order = order[np.isfinite(population.loss[order])]
        points = np.column_stack([population.loss, population.complexity[:, 0]])
        fronts: list[list[int]] = []
        lowest: list[float] = []  # each front's lowest loss so far, which rises with the front
        for i, loss in zip(order.tolist(), population.loss[order].tolist(), strict=True):
            level = bisect_right(lowest, loss)
            lowest[level : level + 1] = [loss]
            if level == len(fronts):
                fronts.append([])
            fronts[level].append(i)
        levels, space = np.full((2, len(population)), np.inf)
        for level, members in enumerate(fronts):
            levels[members] = level
            if len(members) > 2:
                line = points[members]
                space[members[1:-1]] = ((line[2:] - line[:-2]) / (line[-1] - line[0])).sum(axis=1)
        return np.lexsort((population.loss, -space, levels))


class OffspringSelection(_Elitist):
    """Breed until enough children beat their own parents (Affenzeller and Wagner, 2005).

    Selection pressure is the number of children tried per place. At its maximum the search ends,
    and the best of the old generation fill the places that are left.
    """

    name = "offspring_selection"

    success_ratio: Annotated[float, Field(gt=0, le=1)] = 1.0
    """The share of places kept for successful children; rejected ones fill the rest."""
    comparison_factor: Share = 1.0
    """A child must beat its worse parent at 0, and its better parent at 1."""
    max_pressure: Annotated[float, Field(ge=1)] = 100.0
    """The selection pressure at which the search ends."""

    def step(self, population: Population, search: Search, rng: Generator) -> Population:
        elites, places = self.keep_elites(population, search)
        size, wanted = places + len(elites), max(1, round(self.success_ratio * places))
        successes: list[Population] = []
        rejected: list[Population] = []
        found = tried = 0
        while found < wanted and not search.stop_reason:
            genomes, mothers, fathers = self.breed(population, size, search, rng)
            to_beat = self.to_beat(population.loss[mothers], population.loss[fathers])
            children = search.evaluate(genomes, to_beat)
            better = children.loss < to_beat[children["slot"]]
            winners = self._admit(children.take(better), wanted - found, search)
            successes.append(winners.copy())
            found += len(winners)
            tried += int(winners["slot"][-1]) + 1 if found == wanted else size
            if wanted < places:
                rejected.append(children.take(~better).copy())
            if found < wanted and tried >= self.max_pressure * size:
                search.stop("max_pressure")
        self.state["pressure"] = tried / size
        chosen = Population.join(
            [elites, *successes, *self._draw(rejected, places - wanted, search)]
        )
        left = population.order[len(elites) :][: size - len(chosen)]
        return Population.join([chosen, population.take(left)])

    def to_beat(self, mothers: Array, fathers: Array) -> Array:
        """The loss that each child must be below. A failed parent sets no bar."""
        better, worse = np.minimum(mothers, fathers), np.maximum(mothers, fathers)
        if self.comparison_factor == 1:
            return better
        worse = np.where(np.isfinite(worse), worse, better)
        gap = np.subtract(worse, better, out=np.zeros(len(worse)), where=np.isfinite(worse))
        return worse - self.comparison_factor * gap

    def metrics(self) -> dict[str, float]:
        return {"selection_pressure": self.state.get("pressure", 0.0)}

    def progress(self) -> float:
        return self.state.get("pressure", 0.0) / self.max_pressure

    def _admit(self, children: Population, room: int, search: Search) -> Population:
        """The first that are admitted. Bloat controls never see a child that has no place."""
        admitted = [children.take(slice(0))]
        while room and len(children):
            batch, children = children.take(slice(room)), children.take(slice(room, None))
            admitted.append(search.admit(batch))
            room -= len(admitted[-1])
        return Population.join(admitted)

    def _draw(self, rejected: list[Population], n: int, search: Search) -> list[Population]:
        """Up to n from the rejection pool, with their losses in full."""
        if not rejected or search.stop_reason:
            return []
        pool = Population.join(rejected)
        drawn = pool.take(search.rng.permutation(len(pool))[:n])
        cut = np.flatnonzero(drawn["status"] == BOUNDED)
        full = search.evaluate(drawn.genomes[cut], veto=False)
        drawn = drawn.put(cut[full["slot"]], full)
        return [search.admit(drawn.take(drawn["status"] != BOUNDED))]
