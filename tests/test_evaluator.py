"""The compiled evaluator against plain numpy."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from helpers import ALL_FUNCTIONS, first_genomes, tree_search
from parsimon import Trees
from parsimon_core.registry import registry
from parsimon_plugins.trees.evaluator import Evaluator
from parsimon_plugins.trees.primitives import Primitives

NUMPY = {
    **{"add": np.add, "sub": np.subtract, "mul": np.multiply, "div": np.divide, "pow": np.power},
    **{name: getattr(np, name) for name in ALL_FUNCTIONS[6:]},
    "aq": lambda a, b: a / np.sqrt(1 + b * b),
}
SPECIAL = [
    0,
    1,
    -1,
    2,
    -2,
    3,
    -3,
    0.5,
    -0.5,
    88.7,
    89,
    -87,
    -104,
    -200,
    1e-40,
    1e30,
    np.inf,
    np.nan,
]
seeds = st.integers(0, 2**32 - 1)
row_counts = st.sampled_from([1, 2, 63, 64, 65, 512, 513, 1500, 4097])


def one_function(name, *columns):
    primitives = Primitives([registry().build("function", name)], 3)
    tree = [*((1, 0, j, 1.0) for j in range(len(columns))), (2, len(columns), 0, 0.0)]
    rows = Evaluator(columns.__getitem__, len(columns), np.zeros(len(columns[0])), primitives)
    with np.errstate(all="ignore"):
        expected = NUMPY[name](*(column.astype(float) for column in columns)).astype(np.float32)
    return rows.predict(Trees.of([tree]))[0], expected


def by_numpy(nodes, names, X, noise=lambda: 1):
    """The outputs, and the rows where no subtree is so large or small that float32 loses it."""
    stack, in_range = [], np.ones(len(X), bool)
    for symbol, arity, column, value in nodes.tolist():
        if names[symbol] == "pow":  # its special cases may hold in only one of the precisions
            in_range &= ~(np.isclose(stack[-2], 1) & np.isnan(stack[-1]))
            in_range &= ~((stack[-2] < 0) & np.isclose(stack[-1], np.round(stack[-1]), 1e-5))
        if arity:
            stack[-arity:] = [NUMPY[names[symbol]](*stack[-arity:]) * noise()]
        else:
            stack.append(value * (X[:, column] if symbol else np.ones(len(X))) * noise())
        in_range &= ~((np.abs(stack[-1]) > 1e6) | (np.abs(stack[-1]) < 1e-6))
    return stack[0], in_range


@pytest.mark.parametrize(
    ("name", "rtol", "atol"),
    [
        ("exp", 3e-7, 1e-44),
        ("log", 4e-7, 0),
        ("sin", 0, 3e-7),
        ("cos", 0, 3e-7),
        ("tanh", 1e-6, 0),
        ("sqrt", 0, 0),
    ],
)
def test_vector_maths_is_accurate_over_the_whole_range(name, rtol, atol):
    rng = np.random.default_rng(0)
    wide = rng.choice([-1, 1], 10**5) * 10 ** rng.uniform(-44, 38, 10**5)
    x = np.concatenate([SPECIAL, [-np.inf], wide, rng.uniform(-110, 110, 10**5)]).astype(np.float32)
    ours, expected = one_function(name, x)
    if name in ("sin", "cos"):
        expected[np.abs(x) >= 2**23] = np.nan  # such a float32 says nothing about the phase
        atol = np.where(np.abs(x) < 1e5, atol, 1e-4)
    assert np.isclose(ours, expected, rtol, atol, equal_nan=True).all()


def test_pow_has_numpys_values_and_special_cases():
    rng = np.random.default_rng(0)
    grid = np.meshgrid(SPECIAL, [v for v in SPECIAL if not abs(v) > 1000])
    base = np.concatenate([grid[0].ravel(), 10 ** rng.uniform(-6, 6, 10**5)])
    exponent = np.concatenate([grid[1].ravel(), rng.uniform(-5, 5, 10**5)])
    ours, expected = one_function("pow", base.astype(np.float32), exponent.astype(np.float32))
    np.testing.assert_allclose(ours, expected, rtol=2e-5, atol=1e-43)


@given(seeds, row_counts, st.sets(st.sampled_from(ALL_FUNCTIONS), min_size=1))
def test_random_trees_agree_with_numpy(seed, rows, functions):
    rng = np.random.default_rng(seed)
    X = rng.uniform(-1, 3, (rows, 1 + 3 * (rows > 2))).astype(np.float32).astype(float)
    grower = {"name": "ptc2", "min_length": 1, "constant_range": 2}
    search = tree_search(X, X[:, 0], seed=seed, function=sorted(functions), initialiser=grower)
    trees, primitives = first_genomes(search, 40), search.representation.primitives
    outputs = Evaluator(lambda j: X[:, j], X.shape[1], X[:, 0], primitives).predict(trees)
    compared = 0
    with np.errstate(all="ignore"):
        for nodes, ours in zip(trees, outputs, strict=True):
            exact, in_range = by_numpy(nodes, primitives.names, X)
            # Rows on which float32 cannot hold the tree's value have no answer to compare.
            shaken = [
                by_numpy(nodes, primitives.names, X, lambda: 1 + 1e-5 * rng.normal(size=rows))[0]
                for _ in range(3)
            ]
            stable = np.isclose(shaken, exact, 1e-3, 0, True).all(axis=0)
            stable &= in_range
            np.testing.assert_allclose(ours[stable], exact[stable], rtol=2e-3, atol=1e-6)
            compared += stable.sum()
    assert compared > 0


@given(seeds, row_counts.filter(lambda rows: rows > 2))
def test_the_fused_errors_equal_least_squares(seed, rows):
    rng = np.random.default_rng(seed)
    X, y = rng.uniform(1, 2, (rows, 3)), rng.normal(size=rows)
    search = tree_search(X, y, seed=seed, function=["add", "mul", "sqrt"])
    trees = first_genomes(search, 30)
    evaluator = Evaluator(lambda j: X[:, j], 3, y, search.representation.primitives)
    scaled, plain = evaluator.fit(trees, None, np.inf), evaluator.fit(trees, (2.0, 1.0), np.inf)
    for f, best, fixed in zip(evaluator.predict(trees).astype(float), scaled, plain, strict=True):
        if not np.isfinite(f).all():
            assert not np.isfinite(best["error"])
            continue
        assert fixed["error"] == pytest.approx(((2 * f + 1 - y) ** 2).sum(), rel=1e-9)
        if f.std() > 1e-5 * abs(f.mean()):
            line = np.polyval(np.polyfit(f - f.mean(), y, 1), f - f.mean())
            assert best["error"] == pytest.approx(((line - y) ** 2).sum(), rel=1e-9)
            assert best["slope"] * f + best["intercept"] == pytest.approx(line, abs=1e-8)


def test_a_bound_cuts_only_trees_that_would_have_missed_it():
    X = np.random.default_rng(0).uniform(1, 2, (5000, 3))
    search = tree_search(X, X[:, 0] * X[:, 1])
    trees = first_genomes(search, 500)
    full = search.objective.evaluate(trees, None).loss
    bound = np.nanquantile(full[np.isfinite(full)], 0.2)
    early = search.objective.evaluate(trees, np.full(500, bound))
    assert early.bounded.sum() > 50
    assert not (full[early.bounded] <= bound).any()
    np.testing.assert_array_equal(early.loss[~early.bounded], full[~early.bounded])


@given(seeds, st.sets(st.sampled_from(ALL_FUNCTIONS), min_size=1))
def test_relatives_that_share_subtrees_score_as_each_does_alone(seed, functions):
    """The bounds end some trees early, while others still need the subtrees that those began."""
    X = np.random.default_rng(seed).uniform(1, 2, (1500, 3))
    grower = {"name": "ptc2", "constant_range": 2}
    search = tree_search(X, X[:, 0], seed=seed, function=sorted(functions), initialiser=grower)
    shape, rng, trees = search.representation, search.rng, first_genomes(search, 4)
    for _ in range(3):
        parents = [trees[rng.integers(len(trees), size=30)] for _ in range(2)]
        trees = search.recipe["crossover"][0].cross(*parents, shape, rng)
    evaluator = Evaluator(lambda j: X[:, j], 3, rng.normal(size=1500), shape.primitives)
    bounds, singles = rng.uniform(0, 2000, 30), [trees[[i]] for i in range(30)]
    alone = [evaluator.fit(tree, None, bound) for tree, bound in zip(singles, bounds, strict=True)]
    together = evaluator.fit(trees, None, bounds)
    for name in together.dtype.names:
        np.testing.assert_array_equal(together[name], np.concatenate(alone)[name])
    outputs = np.concatenate([evaluator.predict(tree) for tree in singles])
    np.testing.assert_array_equal(evaluator.predict(trees), outputs)
