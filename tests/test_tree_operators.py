import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from helpers import ALL_FUNCTIONS, first_genomes, tree_search
from parsimon import Trees

X = np.random.default_rng(0).uniform(1, 2, (20, 4))


def depth_of(nodes, arities):
    """Also checks that the nodes are one whole tree."""
    stack = []
    for symbol, arity, column, value in nodes.tolist():
        assert arity == arities[symbol] <= len(stack)
        assert 0 <= column < 4
        assert np.isfinite(value)
        stack.append(1 + max([stack.pop() for _ in range(arity)], default=0))
    (depth,) = stack
    return depth


@given(
    st.integers(0, 2**32 - 1),
    st.sets(st.sampled_from(ALL_FUNCTIONS), min_size=1),
    st.integers(1, 8),
    st.integers(1, 40),
    st.none() | st.integers(7, 60),
)
def test_operators_keep_trees_valid_and_within_limits(seed, functions, depth, length, size):
    limits = {"name": "trees", "max_depth": depth, "max_length": length, "max_size": size}
    operators = {"crossover": ["subtree", "size_fair"]}
    operators["mutation"] = ["point", "subtree", "hoist", "insert", "delete"]
    search = tree_search(
        X, X[:, 0], seed=seed, function=sorted(functions), representation=limits, **operators
    )
    shape, rng = search.representation, search.rng
    trees = first_genomes(search, 20)
    steps = [
        *(lambda o=o: o.cross(trees, trees[::-1], shape, rng) for o in search.recipe["crossover"]),
        *(lambda o=o: o.mutate(trees, shape, rng) for o in search.recipe["mutation"]),
        lambda: shape.smaller(trees, 0.5, search, rng)[0],
    ]
    for step in steps * 2:
        parents, before = trees, trees.nodes.tobytes()
        trees = step()
        assert parents.nodes.tobytes() == before
        for nodes, measured in zip(trees, shape.shapes(trees), strict=True):
            assert measured["depth"] == depth_of(nodes, shape.primitives.arities) <= depth
            assert measured["length"] == len(nodes) <= length
            assert measured["cost"] == len(shape.decode(nodes)) <= (size or np.inf) - 4


def test_ptc2_reaches_its_lengths_and_draws_the_papers_leaves():
    grower = {"name": "ptc2", "min_length": 10, "max_length": 20, "max_depth": 15}
    trees = first_genomes(tree_search(X, X[:, 0], initialiser=grower), 2000)
    assert set(trees.length) == set(range(10, 22))  # a last binary function may overshoot by one
    nodes = np.concatenate(list(trees))
    constants, weights = (nodes["value"][nodes["symbol"] == symbol] for symbol in (0, 1))
    assert 19.9 < np.abs(constants).max() <= 20
    assert abs(weights.std() - 1) < 0.05


def test_crossover_replaces_one_subtree_by_one_of_the_fathers():
    search = tree_search(X, X[:, 0])
    add = (2, 2, 0, 0.0)
    mother, father = ([(0, 0, 0, v), (0, 0, 0, v + 1), add] for v in (1.0, 3.0))
    mothers, fathers = Trees.of([mother] * 3000), Trees.of([father] * 3000)
    children = search.recipe["crossover"][0].cross(
        mothers, fathers, search.representation, search.rng
    )
    leaves = ["".join(str(int(v)) for v in nodes["value"] if v) for nodes in children]
    assert set(leaves) == {"34", "3", "4", "342", "32", "42", "134", "13", "14"}
    assert abs(leaves.count("34") / 3000 - 0.9 * 0.9) < 0.03


def test_point_mutation_changes_exactly_one_node():
    search = tree_search(X, X[:, 0], function=["add", "mul", "sin", "cos"])
    trees = first_genomes(search, 300)
    mutants = search.recipe["mutation"][0].mutate(trees, search.representation, search.rng)
    assert [(old != new).sum() for old, new in zip(trees, mutants, strict=True)] == [1] * 300


def test_a_cut_is_uniform_among_the_subtrees_that_fit_and_knows_its_depth():
    search = tree_search(X, X[:, 0])
    leaf, add = (0, 0, 0, 1.0), (2, 2, 0, 0.0)
    pair = [leaf, leaf, add]
    trees = Trees.of([[*pair, *pair, leaf, add, add, *pair, add]] * 9000)
    fitting = np.tile([3, 99, 99], (9000, 1))  # the three pairs, which guesses often miss
    cuts, room = search.representation.pick(trees, search.rng, fitting, inner_share=1)
    found = np.column_stack([cuts.start - trees.start, 15 - room[:, 1]])
    places, counts = np.unique(found, axis=0, return_counts=True)
    assert places.tolist() == [[0, 2], [3, 3], [9, 1]]  # the first node, and the ancestors
    assert np.abs(counts - 3000).max() < 150
