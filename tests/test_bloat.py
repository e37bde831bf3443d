"""Algorithms 1 and 2 and the other bloat controls, on cases worked out by hand."""

from types import SimpleNamespace

import numpy as np
import pytest

from helpers import build, first_genomes, mask_search, population, tree_search
from parsimon import Population, RecipeError, Trees
from parsimon_plugins.bloat.limits import DynamicLimit
from parsimon_plugins.formulas.formula import Formula, numeric_columns
from parsimon_plugins.trees.objective import Regression
from parsimon_plugins.vectors.genes import Layout

INF = np.inf


def test_algorithm_1_step_by_step():
    search = mask_search(len, bloat_control={"name": "dynamic_limit", "limit": 5})
    control = search.recipe["bloat_control"][0]
    control.prune(population([100, 200], [4, 3]), search, None)
    steps = [  # the child's depth and loss; whether it is admitted; the limit afterwards
        (5, 300, True, 5),  # within the limit, however poor
        (6, 99, False, 5),  # gains 1.01%, and one level costs 1.5%
        (7, 97, True, 7),  # gains 3.09% on 100, since the refused 99 does not count
        (8, 96, False, 7),  # gains 1.04% on the new best
        (9, 94, True, 9),
        (7, 90, True, 9),  # gains 4.4%, and two levels down cost 6%
        (7, 84, True, 7),
        (2, 42, True, 5),  # never below the first limit
        (6, INF, False, 5),
        (6, 0, True, 6),
    ]
    for depth, loss, admitted, limit in steps:
        assert control.admit(population([loss], [depth]), search, None).tolist() == [admitted]
        assert control.metrics() == {"dynamic_limit": limit}
    control.state.update(limit=5, best=100)
    depths, losses, verdicts, _ = zip(*steps, strict=True)
    assert tuple(control.admit(population(losses, depths), search, None)) == verdicts


def test_algorithm_2_step_by_step():
    """A genome is its loss. The copies of x are x + 3, x + 1 and a better one that is not valid."""

    def smaller(genomes, share, search, rng):
        copies = genomes + np.resize([3, 1, -1], len(genomes))[:, None]
        return copies, np.resize([True, True, False], len(genomes)) & (genomes[:, 0] != 40)

    def evaluate(genomes, veto):
        scored = population(genomes[:, 0], slot=np.arange(len(genomes)))
        return Population(genomes, scored.columns)

    search = SimpleNamespace(history=[{}], stop_reason=None, evaluate=evaluate)
    search.representation = SimpleNamespace(smaller=smaller)
    options = {"tournament_size": 3, "iterations": 2, "spare_best": 0.2, "spare_worst": 0.2}
    before = evaluate(np.array([[50], [10], [40], [20], [30]]), False)
    after = build("bloat_control", "tournament_pruning", **options).prune(before, search, None)
    assert after.loss.tolist() == after.genomes[:, 0].tolist() == [50, 10, 40, 22, 32]


def test_a_pruned_subtree_becomes_its_mean_and_is_never_a_constant_or_too_large():
    X = np.array([[1.0, 2], [3, 4]] * 2)  # each column's deviation is 1
    search = tree_search(X, X[:, 0], function=["add", "mul"])
    x, y, five, add, mul = (
        (1, 0, 0, 1.0),
        (1, 0, 1, 1.0),
        (0, 0, 0, 5.0),
        (2, 2, 0, 0),
        (3, 2, 0, 0),
    )
    trees = Trees.of([[x, y, mul, five, add]] * 200 + [[five]])
    copies, valid = search.representation.smaller(trees, 0.6, search, search.rng)
    texts = {
        str(Formula(search.representation.decode(c), numeric_columns("xy"))) for c in copies[valid]
    }
    assert texts == {"2*(1*y) + 5", "1*x*3 + 5", "7 + 5"}
    assert valid.tolist() == [True] * 200 + [False]


def test_a_pruned_mask_loses_up_to_the_share_but_no_kept_or_last_feature():
    search = mask_search(len, layout=Layout({}, 12, None, [0]))
    genomes = np.vstack([np.full((300, 12), 0.9), np.eye(12)[:1]])
    copies, valid = search.representation.smaller(genomes, 0.25, search, search.rng)
    assert set(search.representation.size(copies[valid])) == {9, 10, 11}
    assert (copies[:, 0] > 0.5).all()
    assert valid.tolist() == [True] * 300 + [False]


@pytest.mark.parametrize("name", ["static_limit", "dynamic_limit"])
def test_limits_start_above_the_trees_and_cut_full_masks_down(monkeypatch, table, name):
    limits, admit = [], DynamicLimit.admit

    def one_by_one(self, children, search, rng):  # the history lacks a peak within a generation
        verdicts = []
        for i in range(len(children)):
            verdicts += admit(self, children.take([i]), search, rng).tolist()
            limits.append(self.state.get("limit", 0))
        return np.array(verdicts)

    monkeypatch.setattr(DynamicLimit, "admit", one_by_one)
    trees = tree_search(*table, bloat_control=name, population_size=200, max_generations=8)
    masks = mask_search(lambda c: 1 - 1e-4 * c.support.sum(), bloat_control=name, max_generations=8)
    for search, first in ((trees, 8), (masks, 3)):
        control = search.recipe["bloat_control"][0]
        limits.clear()
        for generation in search:
            limits.append(generation.metrics[name])
            assert control.of(generation.population, search).max() <= max(limits)
        assert search.history[0][name] == first
    assert masks.best.size[0] == 3


def test_a_limit_on_a_measure_that_does_not_fit_is_refused():
    with pytest.raises(RecipeError, match="'depth' needs 'trees'"):
        mask_search(len, bloat_control={"name": "static_limit", "measure": "depth"})


def test_tarpeian_drops_only_the_larger_than_average():
    search = SimpleNamespace(population=population([0, 0], [2, 8]))
    children = population(np.zeros(20_000), [5, 6] * 10_000)
    dropped = build("bloat_control", "tarpeian").veto(children, search, np.random.default_rng(0))
    assert not dropped[::2].any()
    assert dropped[1::2].mean() == pytest.approx(0.3, abs=0.02)


def test_the_simpler_wins_a_double_tournament_seven_times_in_ten():
    draws = iter([np.zeros(10_000, int), np.ones(10_000, int)])
    parents = build("bloat_control", "double_tournament").mate(
        population([1, 1], [9, 2]), draws.__next__, None, np.random.default_rng(0)
    )
    assert parents.mean() == pytest.approx(0.7, abs=0.02)


def test_lexicographic_orders_each_bucket_by_size():
    group = population([1, 2, 3, 4, 5, INF], [9, 8, 3, 7, 6, 1])
    assert build("bloat_control", "lexicographic").rerank(group, None, None).tolist() == [
        1,
        0,
        2,
        3,
        4,
        5,
    ]


def test_covariant_parsimony_takes_the_trend_away():
    """c = -1.2, so the ranked values are 7.2, 8.4, 6.6 and 7.8."""
    group = population([6, 6, 3, 3, INF], [1, 2, 3, 4, 1])
    order = build("bloat_control", "covariant_parsimony").rerank(group, None, None)
    assert order.tolist() == [2, 0, 3, 1, 4]


@pytest.mark.parametrize("recipe", ["ehd-gp", "bcs-gp"])
def test_dropping_children_early_changes_no_result(monkeypatch, recipe):
    X = np.random.default_rng(0).uniform(1, 2, (4000, 4))
    y, evaluate, cut = X[:, 0] / X[:, 1] + np.sin(5 * X[:, 2]), Regression.evaluate, {}

    def run(use_bounds):
        def counting(self, genomes, bounds):
            answer = evaluate(self, genomes, bounds if use_bounds else None)
            cut[use_bounds] = cut.get(use_bounds, 0) + answer.bounded.sum()
            return answer

        monkeypatch.setattr(Regression, "evaluate", counting)
        search = tree_search(X, y, recipe, population_size=100, max_generations=12)
        trees = [tree.tobytes() for g in search for tree in g.population.genomes]
        rows = [{k: v for k, v in row.items() if k != "failed_share"} for row in search.history]
        return trees, rows

    assert run(True) == run(False)
    assert cut[True] > 1000
    assert cut[False] == 0


def test_tree_complexities():
    X = np.random.default_rng(0).normal(size=(9, 3))
    functions = ["add", "mul", "square", "sqrt", "sin"]
    a, b, c, k = (1, 0, 0, 1.0), (1, 0, 1, 1.0), (1, 0, 2, 1.0), (0, 0, 0, 1.0)
    add, mul, square, sqrt, sin = ((2 + i, 2 if i < 2 else 1, 0, 0) for i in range(5))
    trees = [[a, b, add, c, mul], [a, square, a, sqrt, add], [k], [a, k, add, sin], [a] + [sin] * 9]
    expected = {
        "depth": [3, 3, 1, 3, 10],
        "variables": [3, 1, 0, 1, 1],
        "visitation_length": [11, 11, 1, 9, 55],
        "kommenda": [(4 + 1) * (2 + 1), 4 + 8, 1, 2**3, 1e100],
    }
    search = tree_search(X, X[:, 0], function=functions, complexity=list(expected))
    measured = search.measured(Population(Trees.of(trees), {})).complexity
    assert measured.T.tolist() == list(expected.values())


def test_size_fair_crossover_keeps_the_mean_length(table):
    search = tree_search(
        *table, crossover="size_fair", initialiser={"name": "ptc2", "min_length": 15}
    )
    mothers, fathers = first_genomes(search, 20_000), first_genomes(search, 20_000)
    children = search.recipe["crossover"][0].cross(
        mothers, fathers, search.representation, search.rng
    )
    growth = children.length - mothers.length
    assert abs(growth.mean()) < 0.05 < 1 < growth.std()
    assert (growth <= mothers.length + 1).all()


@pytest.mark.parametrize(
    ("name", "signs"), [("hoist", {-1}), ("delete", {-1}), ("insert", {1}), ("subtree", {-1, 0, 1})]
)
def test_mutations_change_the_length_in_their_direction(table, name, signs):
    search = tree_search(*table, mutation=name)
    trees = first_genomes(search, 500)
    mutants = search.recipe["mutation"][0].mutate(trees, search.representation, search.rng)
    assert set(np.sign(mutants.length - trees.length)) == signs
