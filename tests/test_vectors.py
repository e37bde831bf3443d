import math
from collections import Counter
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from helpers import first_genomes, mask_search, population
from parsimon import Category, Integer, Mutation, ParsimonError, Population, Real, minimize
from parsimon_plugins.bloat.ranking import ParsimonyRerank
from parsimon_plugins.vectors.genes import Layout
from parsimon_plugins.vectors.swarm import HybridSwarm, Swarm

MIXED = {"rate": Real(1e-3, 10, log=True), "k": Integer(1, 4), "kind": Category(["a", None])}


def count(candidate):
    return candidate.support.sum()


def test_genes_decode_evenly_to_both_ends():
    assert [Real(2, 4).value(g) for g in (0, 0.25, 1)] == [2, 2.5, 4]
    assert [MIXED["rate"].value(g) for g in (0, 0.5, 1)] == pytest.approx([1e-3, 0.1, 10])
    genes = (np.arange(400) + 0.5) / 400
    assert Counter(map(MIXED["k"].value, genes)) == {1: 100, 2: 100, 3: 100, 4: 100}
    assert (MIXED["k"].value(1), MIXED["kind"].value(0), MIXED["kind"].value(1)) == (4, "a", None)


def test_the_hypercube_fills_every_slice_and_starts_features_on():
    genomes = first_genomes(mask_search(count, parameters=MIXED), 40)
    assert (np.arange(40) == np.sort(genomes[:, :3] * 40, axis=0).astype(int).T).all()
    assert ((genomes[:, 3:] > 0.5).sum(axis=0) == 36).all()


def test_crossover_blends_numbers_and_swaps_the_rest():
    search = mask_search(count, parameters=MIXED)
    mothers, fathers = np.full((5000, 15), 0.2), np.full((5000, 15), 0.7)
    children = search.recipe["crossover"][0].cross(
        mothers, fathers, search.representation, search.rng
    )
    assert (children[:, :2].min(), children[:, :2].max()) == pytest.approx((0.15, 0.75), abs=1e-3)
    assert set(children[:, 2:].ravel()) == {0.2, 0.7}
    assert (children[:, 2:] == 0.2).mean() == pytest.approx(0.5, abs=0.01)


def test_aggressive_mutation_turns_features_off_down_to_the_last():
    search = mask_search(count, parameters=MIXED)
    mutants = search.recipe["mutation"][0].mutate(
        np.ones((20_000, 15)), search.representation, search.rng
    )
    assert (mutants[:, :3] == 1).all()
    expected = (1 - np.exp(-0.108)) * 0.9  # drawn at least once, and then off
    assert (mutants[:, 3:] <= 0.5).mean(axis=0) == pytest.approx([expected] * 12, abs=0.01)


@given(
    st.integers(0, 2**32 - 1),
    st.sampled_from(["hyb-parsimony", "ga", "pso", "ga-parsimony", "pso-parsimony"]),
    st.integers(2, 12),
    st.none() | st.integers(2, 12),
    st.sets(st.integers(0, 11), max_size=2),
)
def test_every_candidate_is_valid_and_within_limits(seed, recipe, size, most, keep):
    seen = []
    layout = Layout(MIXED, 12, most, sorted(keep))
    search = mask_search(
        lambda candidate: seen.append(candidate) or count(candidate) * (-1) ** seed,
        recipe,
        seed=seed,
        layout=layout,
        population_size=size,
        max_generations=15,
    )
    for generation in search:
        assert len(generation.population) == size
        assert ((generation.population.genomes >= 0) & (generation.population.genomes <= 1)).all()
    assert len(seen) == search.evaluations > 0
    for parameters, support in seen:
        assert 1 <= support.sum() <= (most or 12)
        assert support[sorted(keep)].all()
        assert 1e-3 <= parameters["rate"] <= 10
        assert parameters["k"] in (1, 2, 3, 4)


def test_the_pbest_rule():
    """With tol = 0.1 and every pbest at loss 1 and complexity 5."""
    cases = [  # loss, complexity, lowest loss so far, whether the pbest moves
        (0.85, 9, 1.0, True),  # clearly better
        (0.95, 9, 1.0, False),  # better, but within tol and larger
        (1.05, 4, 1.0, True),  # simpler and within tol
        (1.05, 4, 0.92, False),  # within tol of the pbest, but not of the lowest ever
        (1.2, 1, 1.0, False),
        (np.inf, 1, 1.0, False),
    ]
    loss, complexity, lowest, moves = zip(*cases, strict=True)
    memory = {"pbest": [[-1]] * 6, "pbest_loss": [1.0] * 6, "pbest_complexity": [[5]] * 6}
    swarm = population(loss, complexity, lowest_loss=lowest, **memory)
    search = SimpleNamespace(tolerance=0.1, recipe={"bloat_control": [ParsimonyRerank()]})
    after = Swarm().remember(swarm, search)
    assert tuple(after["pbest"][:, 0] >= 0) == moves
    assert after["lowest_loss"].tolist() == [0.85, 0.95, 1, 0.92, 1, 1]


def test_the_equations_of_motion():
    columns = {"velocity": np.array([[0.1]]), "pbest": np.array([[0.7]])}
    settings = SimpleNamespace(settings=SimpleNamespace(max_generations=10))
    search = SimpleNamespace(history=[{}] * 2, recipe=settings)
    rng = SimpleNamespace(random=lambda shape: np.array([[[0.5]], [[0.25]]]))
    here, lbest = Population(np.array([[0.5]]), columns), np.array([[0.1]])
    position, velocity = Swarm(own_pull=1, neighbour_pull=2).move(here, lbest, search, rng)
    assert velocity.item() == pytest.approx(0.8 * 0.1 + 1 * 0.5 * 0.2 + 2 * 0.25 * -0.4)
    assert position.item() == pytest.approx(0.48)


def test_the_hybrid_replaces_a_falling_share_and_velocities_follow_their_genes():
    search = mask_search(count, parameters=MIXED)
    swarm, replaced = next(iter(search)).population, []
    swarm = search.rank(swarm.with_columns(velocity=-swarm.genomes))
    for t in (0, 1, 2, 50):
        search.history = [{}] * (t + 1)
        positions, velocity = np.full((2, 40, 15), np.nan)
        search.recipe["scheme"][0].replace_worst(swarm, positions, velocity, search, search.rng)
        rows = np.flatnonzero(np.isfinite(positions[:, 0]))
        assert set(rows) == set(swarm.order[-len(rows) :])
        np.testing.assert_allclose(velocity[rows], -positions[rows])
        replaced.append(len(rows))
    assert replaced == [32, 19, 12, 4]


@pytest.mark.parametrize(("share", "shares"), [(0.3, [0.3] * 3), ([0.5, 0], [0.5, 0, 0])])
def test_the_replaced_share_can_be_a_constant_or_a_list(share, shares):
    search = mask_search(count, scheme={"name": "hybrid_swarm", "share": share}, max_generations=4)
    assert [generation.metrics["replaced_share"] for generation in search][1:] == shares


def test_a_swarm_goes_on_after_its_scheme_or_complexity_is_swapped():
    search = mask_search(count, max_generations=9)
    changes = {
        2: {"complexity": ["features", "size"]},
        4: {"scheme": "nsga2"},
        6: {"scheme": "swarm"},
    }
    for generation in search:
        search.swap(**changes.get(generation.number, {}))
    assert search.population["pbest_complexity"].shape == (40, 2)
    assert search.history[-1]["best_loss"] < search.history[0]["best_loss"]


def test_an_adaptive_gamma_is_the_share_of_meetings_that_children_lose():
    """Ranked child, particle, child, particle: the children lose one meeting of four."""
    scheme = HybridSwarm(gamma="adaptive")
    assert scheme.replaced_share(None, 0) == 0.8
    scheme.state.update(share=0.8, children=np.array([0, 3]))
    assert scheme.replaced_share(population([1, 2, 4, 3]), 1) == pytest.approx(0.8 * np.exp(-0.25))


def test_the_ga_keeps_three_as_they_are_and_five_more_only_mutated():
    class Mark(Mutation):
        def mutate(self, genomes, representation, rng):
            return np.column_stack([np.zeros(len(genomes)), genomes[:, 1:]])

    search = mask_search(count, "ga-parsimony", MIXED, mutation=Mark(), max_generations=2)
    old, new = (generation.population for generation in search)
    assert (new.genomes[:3] == old.genomes[old.order[:3]]).all()
    assert (new.genomes[-5:, 1:] == old.genomes[old.order[3:8], 1:]).all()
    assert not new.genomes[3:, 0].any()


@pytest.mark.parametrize("recipe", ["auto", "pso", "ga"])
def test_minimize_finds_a_minimum(recipe):
    result = minimize(
        lambda x: ((x - [1, -2, 5]) ** 2).sum() + 3, [(-5, 5)] * 3, recipe=recipe, random_state=0
    )
    assert result.x == pytest.approx([1, -2, 5], abs=1e-3)
    assert result.fun == pytest.approx(3)


def test_minimize_takes_mixed_genes_and_gives_one_result_for_any_n_jobs():
    def f(p):
        return np.log10(p["rate"] / 0.02) ** 2 + abs(p["k"] - 4) + (p["kind"] is not None)

    one, two = (minimize(f, MIXED, max_generations=40, random_state=0, n_jobs=n) for n in (1, 2))
    assert one.x == two.x == {"rate": pytest.approx(0.02, rel=0.02), "k": 4, "kind": None}
    assert one.history.equals(two.history)


def test_minimize_tells_of_exceptions_in_the_function():
    with pytest.warns(RuntimeWarning, match="evaluations failed with ValueError"):
        result = minimize(lambda x: math.log(x[0]) ** 2, [(-2, 2)], random_state=0)
    assert result.x == pytest.approx([1], abs=1e-4)


@pytest.mark.parametrize("bounds", [[], [(1, 0)], [(0, np.inf)], [3], {"a": "wide"}])
def test_bad_bounds_are_refused(bounds):
    with pytest.raises(ParsimonError, match=r"bound|ends|range"):
        minimize(sum, bounds)
