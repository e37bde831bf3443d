"""Selection, offspring selection, the re-rank, stops and choices, on cases worked out by hand."""

import itertools
from types import SimpleNamespace

import numpy as np
import pytest

from helpers import build, population, tree_search
from parsimon import BOUNDED, Population

INF = np.inf


@pytest.mark.parametrize(
    ("name", "parameters", "loss", "weights"),
    [
        ("proportional", {}, [1, 4, 2, INF], [3, 0, 2, 0]),
        ("proportional", {}, [2, 2, INF], [1, 1, 0]),
        ("proportional", {}, [INF, INF], [1, 1]),
        ("proportional", {"trim": 0.25}, [1, 4, 2, 1e30], [3, 0, 2, 0]),
        ("rank", {}, [3, 1, 2], [0, 2, 1]),
        ("random", {}, [1, 5, 9], [1, 1, 1]),
        ("tournament", {"size": 2}, [3, 1, 2], [1, 5, 3]),
        ("nonlinear_rank", {}, [3, 1, 2], [0.75**2, 1, 0.75]),
    ],
)
def test_selection_draws_with_the_right_odds(name, parameters, loss, weights):
    rng = np.random.default_rng(0)
    drawn = build("selection", name, **parameters).select(population(loss), 40_000, rng)
    shares = np.bincount(drawn, minlength=len(loss)) / 40_000
    assert shares == pytest.approx(np.divide(weights, sum(weights)), abs=0.01)
    assert list(shares == 0) == [weight == 0 for weight in weights]


@pytest.mark.parametrize(
    ("tolerance", "order"), [(0, [0, 1, 2, 3, 4]), (0.1, [1, 0, 3, 2, 4]), (9, [3, 2, 1, 0, 4])]
)
def test_the_rerank_groups_from_each_anchor(tolerance, order):
    """At 0.1, the third is near the second but not near the anchor, so it opens the next group."""
    group = population([1, 1.08, 1.15, 1.2, INF], [(5, 1), (3, 9), (2, 7), (2, 6), (1, 0)])
    rerank = build("bloat_control", "parsimony_rerank").rerank
    assert rerank(group, SimpleNamespace(tolerance=tolerance), None).tolist() == order


@pytest.mark.parametrize(
    ("factor", "bars"), [(1, [1, 2, INF]), (0.5, [2, 2, INF]), (0, [3, 2, INF])]
)
def test_the_bar_that_a_child_must_beat(factor, bars):
    scheme = build("scheme", "offspring_selection", comparison_factor=factor)
    assert scheme.to_beat(np.array([3, INF, INF]), np.array([1, 2, INF])).tolist() == bars


def test_strict_offspring_selection_improves_until_the_pressure_is_too_high(table):
    search = tree_search(*table, population_size=50)
    generations = list(search)
    for old, new in itertools.pairwise(g.population for g in generations[:-1]):
        assert len(new) == 50
        assert new.loss.max() < old.loss.max()
    assert search.stop_reason == "max_pressure"
    assert search.history[-1]["selection_pressure"] == 100
    assert len(search.population) == 50


def test_children_from_the_rejection_pool_have_their_full_loss():
    X = np.random.default_rng(0).uniform(1, 2, (4000, 3))
    scheme = {"name": "offspring_selection", "success_ratio": 0.3}
    search = tree_search(X, X.prod(axis=1), scheme=scheme, population_size=100, max_generations=5)
    last = list(search)[-1].population
    full = search.objective.evaluate(last.genomes, None).loss
    assert len(last) == 100
    assert BOUNDED not in last["status"]
    assert last.loss.tolist() == np.where(np.isfinite(full), full, INF).tolist()


def test_stagnation_counts_from_the_last_real_gain():
    stop = build("stop", "stagnation", patience=2, min_gain=0.5)
    reasons = [
        stop.reason(SimpleNamespace(history=[{"best_loss": loss}], tolerance=2))
        for loss in (10, 9.4, 8.8, 8.5, 8.1)
    ]
    assert reasons == [None, None, None, None, "stagnation"]


@pytest.mark.parametrize(
    ("name", "chosen"),
    [("lowest_loss", 3), ("simplest_within_tolerance", 1), ("best_on_validation", 2)],
)
def test_choices(name, chosen):
    front = population([5, 1.2, 1.1, 1], [1, 2, 3, 4], validation_loss=[5, 3, 2, 2])
    assert build("choice", name).choose(front, SimpleNamespace(tolerance=0.25)) == chosen


def test_proportional_selection_follows_a_rerank():
    group = population([1, 2, 3])
    reranked = Population(group.genomes, group.columns, np.array([2, 0, 1]))
    drawn = build("selection", "proportional").select(reranked, 30_000, np.random.default_rng(0))
    assert np.bincount(drawn) / 30_000 == pytest.approx([1 / 3, 0, 2 / 3], abs=0.01)


def test_epsilon_lexicase_picks_the_specialists_and_those_near_them():
    """Epsilon is 4 on both cases. The generalist has the lowest mean error and passes neither."""
    errors = np.array([[0, 13], [1, 13], [20, 0], [5, 5], [9, 9], [0, np.nan]])
    selection = build("selection", "epsilon_lexicase")
    selection.start(SimpleNamespace(objective=SimpleNamespace(case_errors=lambda *_: errors)))
    drawn = selection.select(population(np.ones(6)), 40_000, np.random.default_rng(0))
    assert np.bincount(drawn, minlength=6) / 40_000 == pytest.approx(
        [0.25, 0.25, 0.5, 0, 0, 0], abs=0.01
    )


def test_nsga2_ranks_by_front_and_then_by_room():
    points = [(9, 1), (8, 2), (4, 3), (1, 9), (4, 3), (9, 9), (INF, 0)]  # loss and size
    group = population(*zip(*points, strict=True))
    assert build("scheme", "nsga2").order(group).tolist() == [3, 0, 2, 1, 4, 5, 6]
