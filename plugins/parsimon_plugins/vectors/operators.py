"""Drawing, crossing and mutating vectors."""

from typing import Annotated

import numpy as np
from numpy.random import Generator
from pydantic import Field

from parsimon_core import Array, Crossover, Initialiser, Mutation, RecipeError, Search
from parsimon_plugins.parameters import Share
from parsimon_plugins.vectors.representation import Vectors


def hypercube(n: int, n_genes: int, rng: Generator) -> Array:
    """n points in the unit cube, with one in each of n equal slices of every gene."""
    slices = rng.permuted(np.tile(np.arange(n)[:, None], n_genes), axis=0)
    return (slices + rng.random((n, n_genes))) / n


class LatinHypercube(Initialiser):
    """Spread the first vectors evenly over every gene (McKay et al., 1979)."""

    name = "latin_hypercube"
    needs = frozenset({"vectors"})

    feature_share: Annotated[float, Field(gt=0, lt=1)] = 0.9
    """The chance that a feature starts on."""

    def initialise(self, n: int, representation: Vectors, rng: Generator) -> Array:
        genomes = hypercube(n, representation.n_genes, rng)
        features = genomes[:, representation.n_parameters :]
        features[:] = np.interp(features, [0, 1 - self.feature_share, 1], [0, 0.5, 1])
        return genomes


class BlendSwap(Crossover):
    """Blend the parents' numbers; take each category and feature from either parent."""

    name = "blend_swap"
    needs = frozenset({"vectors"})

    overshoot: Annotated[float, Field(ge=0, le=1)] = 0.1
    """How far past a parent a blend may fall, as a share of the distance between them."""

    def cross(
        self, mothers: Array, fathers: Array, representation: Vectors, rng: Generator
    ) -> Array:
        draws = rng.random(mothers.shape)
        blend = draws * (1 + 2 * self.overshoot) - self.overshoot
        swapped = np.where(draws < 0.5, mothers, fathers)
        return np.where(representation.ordered, mothers + blend * (fathers - mothers), swapped)


class Aggressive(Mutation):
    """Redraw many genes, and turn most redrawn features off. From GA-PARSIMONY."""

    name = "aggressive"
    needs = frozenset({"vectors"})

    share: Annotated[float, Field(gt=0, le=1)] = 0.1
    """How many genes are drawn for mutation, as a share of all in the batch."""
    feature_share: Share = 0.1
    """The chance that a redrawn feature is on."""
    features_only: bool = False
    """Leave the parameters' genes alone."""

    def start(self, search: Search) -> None:
        if self.features_only and "a feature mask" not in search.problem.offers:
            raise RecipeError(f"The {self} has features_only set, and this search has no features.")

    def mutate(self, genomes: Array, representation: Vectors, rng: Generator) -> Array:
        first = representation.n_parameters if self.features_only else 0
        count = max(1, round(self.share * len(genomes) * (representation.n_genes - first)))
        rows = rng.integers(len(genomes), size=count)
        genes = rng.integers(first, representation.n_genes, count)
        values, on = rng.random(count), rng.random(count) < self.feature_share
        as_feature = np.where(on, 1 - 0.5 * values, 0.5 * values)
        mutants = genomes.copy()
        mutants[rows, genes] = np.where(genes < representation.n_parameters, values, as_feature)
        return mutants


class Flip(Mutation):
    """Flip each of F features with the chance 1/F."""

    name = "flip"
    needs = frozenset({"vectors", "a feature mask"})

    def mutate(self, genomes: Array, representation: Vectors, rng: Generator) -> Array:
        mutants = genomes.copy()
        features = mutants[:, representation.n_parameters :]
        flipped = rng.random(features.shape) < 1 / features.shape[1]
        features[flipped] = 1 - features[flipped]
        return mutants


class Gaussian(Mutation):
    """Move one gene or more by a normal step, whose size varies so that it can also fine-tune."""

    name = "gaussian"
    needs = frozenset({"vectors"})

    largest: Annotated[float, Field(gt=0, le=1)] = 0.3
    """The largest deviation, as a share of a gene's range."""
    decades: Annotated[float, Field(ge=0, le=15)] = 4.0
    """Deviations spread over this many powers of ten below the largest."""

    def mutate(self, genomes: Array, representation: Vectors, rng: Generator) -> Array:
        n, n_genes = genomes.shape
        moved = rng.random((n, n_genes)) < 1 / n_genes
        moved[np.arange(n), rng.integers(n_genes, size=n)] = True
        deviation = self.largest * 10 ** (-self.decades * rng.random((n, 1)))
        # A small step rarely changes a category or a feature, so those always take the largest.
        deviation = np.where(representation.ordered, deviation, self.largest)
        return genomes + moved * deviation * rng.normal(size=(n, n_genes))
