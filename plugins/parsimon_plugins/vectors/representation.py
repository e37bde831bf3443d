"""The vector representation."""

from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator

from parsimon_core import Array, Complexity, Population, Representation, Search
from parsimon_plugins.vectors.genes import Category, Layout


class Candidate(NamedTuple):
    parameters: dict[str, Any]
    support: Array  # true for each selected feature


class Vectors(Representation):
    """Rows of genes from 0 to 1, laid out by the problem's `layout`. Size counts features."""

    name = "vectors"
    needs = frozenset({"a layout of genes"})
    offers = frozenset({"vectors"})

    def start(self, search: Search) -> None:
        self._layout: Layout = search.problem.layout  # type: ignore[attr-defined]
        ordered = [not isinstance(gene, Category) for gene in self._layout.parameters.values()]
        self._ordered = np.array(ordered + [False] * self._layout.n_features)

    @property
    def layout(self) -> Layout:
        return self._layout

    @property
    def ordered(self) -> Array:
        """True for each gene that stands for a number, and not for a category or a feature."""
        return self._ordered

    @property
    def n_genes(self) -> int:
        return len(self._ordered)

    @property
    def n_parameters(self) -> int:
        """How many genes come before the features."""
        return len(self._layout.parameters)

    def sample(self, n: int, rng: Generator) -> Array:
        return rng.random((n, self.n_genes))

    def masks(self, genomes: Array) -> Array:
        return genomes[..., self.n_parameters :] > 0.5

    def size(self, genomes: Array) -> Array:
        return self.masks(genomes).sum(axis=1)

    def repair(self, genomes: Array, rng: Generator) -> Array:
        """Clip the genes, and give each mask its kept features, at least one and not too many."""
        genomes, layout = genomes.clip(0.0, 1.0), self._layout
        if not layout.n_features:
            return genomes
        features = genomes[:, self.n_parameters :]
        features[:, list(layout.barred)] = 0
        features[:, list(layout.keep)] = 1
        empty = np.flatnonzero(self.size(genomes) == 0)
        allowed = np.delete(np.arange(layout.n_features), list(layout.barred))
        revived = allowed[rng.integers(len(allowed), size=len(empty))]
        features[empty, revived] = 1 - 0.5 * rng.random(len(empty))
        if layout.max_features is not None:
            # The weakest genes go off. The jitter orders those that were clipped to 1.
            strength = features + 1e-9 * rng.random(features.shape)
            strength[:, list(layout.keep)] = np.inf
            surplus = strength.argsort(axis=1)[:, : -layout.max_features]
            genes = np.take_along_axis(features, surplus, axis=1)
            np.put_along_axis(features, surplus, np.minimum(genes, 1 - genes), axis=1)
        return genomes

    def smaller(
        self, genomes: Array, share: float, search: Search, rng: Generator
    ) -> tuple[Array, Array]:
        """Turn some features off: from one up to the share, but never a kept one or the last."""
        droppable, sizes = self.masks(genomes), self.size(genomes)
        droppable[:, list(self._layout.keep)] = False
        most = np.minimum(
            np.maximum(1, share * sizes), np.minimum(droppable.sum(axis=1), sizes - 1)
        )
        counts = np.ceil(most.astype(int) * (1 - rng.random(len(genomes))))
        turns = np.where(droppable, rng.random(droppable.shape), 2).argsort(axis=1).argsort(axis=1)
        pruned = genomes.copy()
        features = pruned[:, self.n_parameters :]
        features[:] = np.where(turns < counts[:, None], 1 - features, features)
        return pruned, counts > 0

    def decode(self, genome: Array) -> Candidate:
        pairs = zip(self._layout.parameters.items(), genome.tolist(), strict=False)
        return Candidate({name: gene.value(x) for (name, gene), x in pairs}, self.masks(genome))


class Features(Complexity):
    """The number of selected features."""

    name = "features"
    needs = frozenset({"vectors", "a feature mask"})

    def measure(self, population: Population, representation: Vectors) -> Array:
        return population.size


class Inner(Complexity):
    """The model family's own measure, such as the sum of squared coefficients."""

    name = "inner"
    needs = frozenset({"fitted models"})

    def measure(self, population: Population, representation: Vectors) -> Array:
        return population["inner"]
