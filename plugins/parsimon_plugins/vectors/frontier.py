"""The scheme that improves the best model of each size."""

from typing import Annotated, cast

import numpy as np
from numpy.random import Generator
from pydantic import Field

from parsimon_core import BOUNDED, Array, Population, Scheme, Search
from parsimon_plugins.breeding import choose_parents, cross, mutate
from parsimon_plugins.parameters import Share
from parsimon_plugins.vectors.representation import Vectors
from parsimon_plugins.vectors.thrift import Rows, affordable

#: Masks with over REACH times the favoured size, and MORE, breed last: their gains are luck.
REACH, MORE = 3, 25


class Frontier(Scheme):
    """Keep the best of each number of features, and breed from those that matter most.

    Parents are the lowest losses, the front around the size that would be returned now, and the
    best of each octave of sizes. Those last may be far behind, but large masks need their own
    parameters before they can compete. Children get bounds, so the objective can drop them early.
    """

    name = "frontier"
    needs = frozenset({"vectors", "a feature mask", "selection", "crossover or mutation"})

    crossover_rate: Share = 0.15
    """The share of children that have two parents. The others are mutants."""
    repeat_rate: Annotated[float, Field(ge=0, le=0.9)] = 0.4
    """The chance that a child is mutated once more, and then again."""
    slack: Annotated[float, Field(ge=0)] = 10.0
    """How far behind the front a child may be and live, as a multiple of the search's tolerance."""
    rows: Rows = None
    """Past this many rows, a nonlinear model gets fewer children in proportion, down to 12."""

    def step(self, population: Population, search: Search, rng: Generator) -> Population:
        vectors = cast(Vectors, search.representation)
        size = search.recipe.settings.population_size
        brood = affordable(size, search.problem, self.rows)
        pool = self.distinct(Population.join([search.front, population]), vectors)
        if len(search.history) == 1 and vectors.n_parameters:
            genomes = self.retuned(pool.take(np.arange(brood) % len(pool)), vectors, rng)
        else:
            ranked = search.rank(Population(pool.genomes, pool.columns, self.order(pool, search)))
            heirs = self.heirs(min(2, brood // 8), search, vectors)
            genomes = np.concatenate([heirs, self.bred(ranked, brood - len(heirs), search, rng)])
        children = search.evaluate(genomes, self.bounds(vectors.size(genomes), pool, search))
        children = search.admit(children.take(children["status"] != BOUNDED))
        everyone = self.distinct(Population.join([pool, children]), vectors)
        # The search's front learns of the new members from the survivors, so they come first.
        known = everyone.loss >= _lowest_up_to(everyone.size, search.front)
        places = self.order(everyone, search).argsort()
        survivors = np.lexsort((places, known | ~_champions(everyone, everyone.size)))
        return everyone.take(np.resize(survivors, size))

    def bred(self, pool: Population, n: int, search: Search, rng: Generator) -> Array:
        mothers, fathers = choose_parents(pool, n, search, rng)
        crossed = rng.random(n) < (self.crossover_rate if search.recipe["crossover"] else 0)
        crossed |= not search.recipe["mutation"]
        genomes = cross(pool.genomes[mothers], pool.genomes[fathers], crossed, search, rng)
        genomes = mutate(genomes, ~crossed, search, rng)
        again = rng.random(n) < self.repeat_rate
        while again.any():
            genomes = mutate(genomes, again, search, rng)
            again &= rng.random(n) < self.repeat_rate
        return genomes

    def retuned(self, seeds: Population, vectors: Vectors, rng: Generator) -> Array:
        """The first masks with parameters near the best, since most had poor ones by chance."""
        genomes, n = seeds.genomes.copy(), vectors.n_parameters
        jitter = 0.04 * rng.normal(size=(len(genomes), n)) * vectors.ordered[:n]
        genomes[:, :n] = genomes[seeds.loss.argmin(), :n] + jitter
        return genomes

    def heirs(self, most: int, search: Search, vectors: Vectors) -> Array:
        """The next smaller masks with the favoured parameters, which may be all that they lack."""
        n, smaller = vectors.n_parameters, search.front.size < search.best.size[0]
        genomes = search.front.genomes[smaller][::-1][: most if n else 0]
        genomes[:, :n] = search.best.genomes[0, :n]
        return genomes

    def distinct(self, population: Population, vectors: Vectors) -> Population:
        """The best with each mask."""
        order = population.loss.argsort(kind="stable")
        first: dict[bytes, int] = {}
        for i, mask in zip(order.tolist(), vectors.masks(population.genomes[order]), strict=True):
            first.setdefault(mask.tobytes(), i)
        return population.take(list(first.values()))

    def order(self, pool: Population, search: Search) -> Array:
        """By turns the lowest losses, the front around the favoured size, and the octaves' best."""
        favoured = search.best.size[0]
        far = pool.size > REACH * favoured + MORE
        by_loss = np.lexsort((pool.loss, far)).argsort()
        distance = np.abs(np.log(pool.size / favoured) - 1e-9)
        behind = pool.loss > _lowest_up_to(pool.size, pool)
        by_size = np.lexsort((pool.loss, distance, behind)).argsort()
        leads = _champions(pool, _octave(pool.size)) & behind & ~far
        by_octave = np.where(leads, np.lexsort((pool.loss, ~leads)).argsort(), len(pool))
        turns = np.min([by_loss, by_size, by_octave], axis=0)
        return np.lexsort((pool.loss, turns, np.isinf(pool.loss)))

    def bounds(self, sizes: Array, pool: Population, search: Search) -> Array:
        """A child must come near the front, or the best of its octave."""
        rivals = np.where(_octave(pool.size) == _octave(sizes)[:, None], pool.loss, np.inf)
        bounds = np.maximum(_lowest_up_to(sizes, search.front), rivals.min(axis=1))
        return bounds + self.slack * search.tolerance


def _octave(sizes: Array) -> Array:
    return np.frexp(sizes)[1]


def _lowest_up_to(sizes: Array, others: Population) -> Array:
    """For each size, the lowest loss of the others that are no larger."""
    return np.where(others.size <= sizes[:, None], others.loss, np.inf).min(axis=1, initial=np.inf)


def _champions(population: Population, groups: Array) -> Array:
    """True for the one with the lowest loss in each group."""
    order = population.loss.argsort(kind="stable")
    firsts = order[np.unique(groups[order], return_index=True)[1]]
    return np.isin(np.arange(len(population)), firsts) & np.isfinite(population.loss)
