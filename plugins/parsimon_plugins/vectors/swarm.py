"""Particle swarms. A particle keeps its slot, with its velocity and its memory as columns."""

import math
from typing import Annotated, Literal, cast

import numpy as np
from numpy.random import Generator
from pydantic import Field

from parsimon_core import EXACT, Array, Population, Scheme, Search
from parsimon_plugins.bloat.ranking import ParsimonyRerank
from parsimon_plugins.breeding import choose_parents, cross, mutate
from parsimon_plugins.parameters import Share
from parsimon_plugins.vectors.operators import hypercube
from parsimon_plugins.vectors.representation import Vectors

FIRST_SHARE, LAST_SHARE = 0.8, 0.1  # of a hybrid swarm, that children replace


class Swarm(Scheme):
    """Particles fly toward their own best place and their neighbours' (Kennedy and Eberhart, 1995).

    With the parsimony re-rank this is PSO-PARSIMONY: "best" then means the simpler of two places
    whose losses are within the tolerance.
    """

    name = "swarm"
    needs = frozenset({"vectors"})
    uses = frozenset({"mutation"})

    first_inertia: Share = 0.9
    """The share of its velocity that a particle keeps at the start."""
    last_inertia: Share = 0.4
    """The same at `max_generations`; in between it changes linearly."""
    own_pull: Annotated[float, Field(ge=0, le=4)] = 0.5 + math.log(2)
    """The pull toward a particle's own best place."""
    neighbour_pull: Annotated[float, Field(ge=0, le=4)] = 0.5 + math.log(2)
    """The pull toward the best place in its neighbourhood."""
    neighbours: Annotated[int, Field(ge=1)] = 3
    """How many others inform a particle. They are redrawn when the best does not improve."""
    spared: Annotated[int, Field(ge=0)] = 3
    """How many of the best particles are not mutated."""

    def step(self, population: Population, search: Search, rng: Generator) -> Population:
        measures = [measure.name for measure in search.recipe["complexity"]]
        if self.state.get("measures") != measures:  # the start, or a swap outdated the memories
            self.state["measures"] = measures
            population = self.launch(population, search, rng)
        order = population.order
        swarm = self.remember(population, search)
        best = [search.best.loss[0], *search.best.complexity[0]]
        if self.state.get("best", best) == best:
            self.state["neighbours"] = self.draw_neighbours(len(swarm), rng)
        self.state["best"] = best

        positions, velocity = self.move(swarm, self.local_bests(swarm, search), search, rng)
        self.replace_worst(population, positions, velocity, search, rng)
        exposed = np.ones(len(swarm), bool)
        exposed[order[: min(self.spared, len(swarm) - 1)]] = False
        positions = mutate(positions, exposed, search, rng)

        at_wall = (positions < 0) | (positions > 1)
        at_wall[:, cast(Vectors, search.representation).n_parameters :] = False
        swarm = swarm.with_columns(velocity=np.where(at_wall, 0, velocity.clip(-1, 1)))
        moved = search.admit(search.evaluate(positions))
        return swarm.put(moved["slot"], moved)

    def launch(self, population: Population, search: Search, rng: Generator) -> Population:
        positions = population.genomes
        return search.rank(
            population.with_columns(
                velocity=(hypercube(len(positions), positions.shape[1], rng) - positions) / 2,
                pbest=positions,
                pbest_loss=population.loss,
                pbest_complexity=population.complexity,
                lowest_loss=population.loss,
            )
        )

    def remember(self, swarm: Population, search: Search) -> Population:
        """Move each pbest to a clearly better place, or to a simpler one that is about as good.

        That is judged from the particle's lowest loss ever, so that small losses cannot add up.
        """
        controls = search.recipe["bloat_control"]
        reranks = [control for control in controls if isinstance(control, ParsimonyRerank)]
        tolerance = reranks[0].within(search) if reranks else 0.0
        loss = np.where(swarm["status"] == EXACT, swarm.loss, np.inf)
        lowest = np.minimum(swarm["lowest_loss"], loss)
        pairs = zip(swarm.complexity.tolist(), swarm["pbest_complexity"].tolist(), strict=True)
        simpler = np.array([new < old for new, old in pairs]) & np.isfinite(loss)
        moves = (loss < swarm["pbest_loss"] - tolerance) | (simpler & (loss <= lowest + tolerance))
        return swarm.with_columns(
            pbest=np.where(moves[:, None], swarm.genomes, swarm["pbest"]),
            pbest_loss=np.where(moves, loss, swarm["pbest_loss"]),
            pbest_complexity=np.where(moves[:, None], swarm.complexity, swarm["pbest_complexity"]),
            lowest_loss=lowest,
        )

    def draw_neighbours(self, n: int, rng: Generator) -> Array:
        """One row per particle: itself, then some others."""
        others = [rng.choice(n - 1, min(self.neighbours, n - 1), replace=False) for _ in range(n)]
        return (np.arange(n)[:, None] + np.insert(np.add(others, 1), 0, 0, axis=1)) % n

    def local_bests(self, swarm: Population, search: Search) -> Array:
        """For each particle, the best-ranked pbest in its neighbourhood."""
        places, groups = swarm["pbest"], self.state["neighbours"]
        columns = {"loss": swarm["pbest_loss"], "complexity": swarm["pbest_complexity"]}
        memories = Population(places, columns | {"size": search.representation.size(places)})
        return places[[group[search.rank(memories.take(group)).order[0]] for group in groups]]

    def move(
        self, swarm: Population, lbest: Array, search: Search, rng: Generator
    ) -> tuple[Array, Array]:
        """The new positions and velocities."""
        progress = len(search.history) / search.recipe.settings.max_generations
        inertia = self.first_inertia + (self.last_inertia - self.first_inertia) * progress
        here = swarm.genomes
        own, social = rng.random((2, *here.shape))
        velocity = (
            inertia * swarm["velocity"]
            + self.own_pull * own * (swarm["pbest"] - here)
            + self.neighbour_pull * social * (lbest - here)
        )
        return here + velocity, velocity

    def replace_worst(
        self, swarm: Population, positions: Array, velocity: Array, search: Search, rng: Generator
    ) -> None:
        """Overwrite some of the new positions and velocities. A plain swarm keeps them all."""


class HybridSwarm(Swarm):
    """A swarm whose worst particles are replaced by children: HYB-PARSIMONY (Divason et al., 2022).

    In iteration t, from 0, the replaced share is max(0.8*exp(-gamma*t), 0.1). An adaptive gamma is
    set anew in each iteration by how well the last children did.
    """

    name = "hybrid_swarm"
    needs = frozenset({"vectors", "selection", "crossover"})
    uses = frozenset({"selection", "crossover", "mutation"})

    gamma: Annotated[float, Field(ge=0)] | Literal["adaptive"] = 0.5
    """How fast the replaced share falls."""
    share: Share | Annotated[list[Share], Field(min_length=1)] | None = None
    """The replaced share, in place of gamma: a constant, or a list whose last value stays."""

    def replaced_share(self, swarm: Population, iteration: int) -> float:
        if isinstance(self.share, list):
            return self.share[min(iteration, len(self.share) - 1)]
        if self.share is not None:
            return self.share
        if self.gamma != "adaptive":
            return max(FIRST_SHARE * math.exp(-self.gamma * iteration), LAST_SHARE)
        if "children" not in self.state:
            return FIRST_SHARE
        return max(self.state["share"] * math.exp(-self.adaptive_gamma(swarm)), LAST_SHARE)

    def adaptive_gamma(self, swarm: Population) -> float:
        """0 while every child outranks every moved particle, and rising as fewer do."""
        is_child = np.isin(swarm.order, self.state["children"])
        pairs = is_child.sum() * (~is_child).sum()
        wins = is_child.cumsum()[~is_child].sum() / pairs if pairs else 0.5
        return float(1 - wins)

    def metrics(self) -> dict[str, float]:
        return {"replaced_share": self.state.get("share", 0.0)}

    def replace_worst(
        self, swarm: Population, positions: Array, velocity: Array, search: Search, rng: Generator
    ) -> None:
        share = self.replaced_share(swarm, len(search.history) - 1)
        worst = swarm.order[len(swarm) - max(share > 0, round(share * len(swarm))) :]
        self.state.update(share=share, children=worst)
        if not len(worst):
            return
        mothers, fathers = choose_parents(swarm, len(worst), search, rng)
        everyone, seed = np.ones(len(worst), bool), rng.integers(2**63)
        # The same random numbers twice, so that each gene's velocity follows the gene.
        for new, old in ((positions, swarm.genomes), (velocity, swarm["velocity"])):
            same = np.random.default_rng(seed)
            new[worst] = cross(old[mothers], old[fathers], everyone, search, same)
