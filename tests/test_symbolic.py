import ast
import pickle

import numpy as np
import pytest
import sympy
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.utils.estimator_checks import check_estimator

import parsimon
from helpers import ALL_FUNCTIONS
from parsimon import ParsimonError, SymbolicRegressor

QUICK = {"max_generations": 5, "random_state": 0}


def printed_size(text):
    nodes = list(ast.walk(ast.parse(text)))
    return sum(isinstance(node, ast.BinOp | ast.Constant | ast.Name) for node in nodes)


@pytest.mark.filterwarnings("ignore")
def test_scikit_learns_checks():
    results = check_estimator(SymbolicRegressor(max_generations=3))
    assert sum(result["status"] == "passed" for result in results) > 45


@pytest.mark.parametrize(("recipe", "floor"), [("auto", 0.999), ("std-gp", 0.7)])
def test_it_learns_a_law(table, recipe, floor):
    X, y = table
    model = SymbolicRegressor(recipe=recipe, random_state=0).fit(X[:150], y[:150])
    assert model.score(X[150:], y[150:]) > floor


@pytest.mark.parametrize(("law", "size"), [("2.5*a + 1", 5), ("a*b", 3), ("7 - 3*c/d", 7)])
def test_an_exact_law_comes_out_as_one_would_write_it(table, law, size):
    model = SymbolicRegressor(max_generations=5, random_state=0).fit(table[0], table[0].eval(law))
    assert (str(model.formula_), model.formula_.size) == (law, size)


@settings(max_examples=24)
@given(
    st.integers(0, 2**32 - 1),
    st.sampled_from(["auto", "ehd-gp", "std-gp"]),
    st.sampled_from([1e-12, 1, 1e20]),
    st.none() | st.integers(1, 40),
)
def test_the_printed_formula_is_the_model(table, seed, recipe, scale, max_size):
    X, y = table[0].assign(b=table[0].b * 1e4, c=table[0].c * 1e3 + 1.7e9), table[1] * scale
    options = {"recipe": recipe, "functions": ALL_FUNCTIONS, "max_size": max_size}
    model = SymbolicRegressor(**options, population_size=30, max_generations=4, random_state=seed)
    formula, predictions = model.fit(X, y).formula_, model.predict(X)
    exported = sympy.lambdify(sympy.symbols(list(X)), formula.sympy())(*X.to_numpy().T)
    parsed = sympy.lambdify(sympy.symbols(list(X)), sympy.sympify(str(formula)), "mpmath")
    for values in (exported, [float(parsed(*row)) for row in X.to_numpy().tolist()]):
        np.testing.assert_allclose(values, predictions, rtol=0, atol=1e-6 * y.std())
    assert formula in list(model.front_.formula)
    assert model.front_.loss.is_monotonic_decreasing
    for size, loss, member in model.front_.itertuples(index=False):
        assert size == member.size == printed_size(str(member)) <= (max_size or np.inf)
        values = eval(str(member), vars(np) | dict(X.items()))
        assert loss == pytest.approx(np.mean((values - y) ** 2), rel=1e-9, abs=0)


@pytest.mark.parametrize(("recipe", "size"), [("auto", 8), ("ehd-gp", 300), ("std-gp", 300)])
@settings(max_examples=2)
@given(st.integers(0, 2**32 - 1))
def test_a_seed_gives_one_result_for_any_n_jobs(recipe, size, seed):
    X = np.random.default_rng(seed).uniform(1, 2, (3000, 4))
    options = {
        "recipe": recipe,
        "population_size": size,
        "max_generations": 6,
        "random_state": seed,
    }
    one, *others = (
        SymbolicRegressor(**options, n_jobs=n).fit(X, X[:, 0] / X[:, 1] + np.sin(5 * X[:, 2]))
        for n in (1, 2, 5)
    )
    for other in others:
        assert other.formula_ == one.formula_
        assert other.history_.equals(one.history_)


def test_a_drawn_seed_replays_the_run_and_leaves_numpy_alone(table):
    before = pickle.dumps(np.random.get_state())  # noqa: NPY002
    first = SymbolicRegressor(**QUICK | {"random_state": None}).fit(*table)
    again = SymbolicRegressor(**QUICK | {"random_state": first.seed_}).fit(*table)
    assert again.formula_ == first.formula_
    assert pickle.dumps(np.random.get_state()) == before  # noqa: NPY002


@pytest.mark.parametrize("change", ["y*1e20", "y*1e-12", "X*1e4", "X*1e-30", "timestamp"])
def test_units_do_not_matter(table, change):
    X, y = table
    if change == "timestamp":
        X = X.assign(c=X.c * 30 + 1.7e9)
    elif change[0] == "X":
        X = X * float(change[2:])
    else:
        y = y * float(change[2:])
    assert SymbolicRegressor(**QUICK | {"max_generations": 10}).fit(X, y).score(X, y) > 0.99


def test_degenerate_tables(table):
    X, y = table
    assert str(SymbolicRegressor(**QUICK).fit(X, 0 * y + 0.1).formula_) == "0.1"
    assert SymbolicRegressor(**QUICK).fit(0 * X, y).formula_.size == 1
    assert SymbolicRegressor(**QUICK).fit(X[:3], y[:3]).formula_.size <= 9
    padded = SymbolicRegressor(**QUICK).fit(X.assign(one=1, twin=X.a), y)
    assert str(padded.formula_) == str(SymbolicRegressor(**QUICK).fit(X, y).formula_)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda X, y: (X, y.mask(y.index == 4)), "target y has NaN or infinity .* row 5"),
        (lambda X, y: (X, y.mask(y.index == 4, np.inf)), "target y has NaN or infinity"),
        (lambda X, y: (X, y[1:]), "X has 200 rows but y has 199"),
        (lambda X, y: (X.assign(c=np.inf), y), "column 'c' has infinity"),
        (lambda X, y: (X.assign(c=X.c.astype(object).mask(y.index == 6, "?!")), y), "'c'.* row 7"),
        (lambda X, y: (X, y, -y), "sample_weight must be finite and not negative"),
        (lambda X, y: (X[:0], y[:0]), "0 sample"),
    ],
)
def test_bad_data_is_named(table, spoil, message):
    with pytest.raises(ValueError, match=message) as caught:
        SymbolicRegressor().fit(*spoil(*table))
    assert isinstance(caught.value, ParsimonError) or message == "0 sample"


def test_reordered_columns_are_never_misread(table):
    X, y = table
    with pytest.raises(ValueError, match="same order"):
        SymbolicRegressor(**QUICK).fit(X, y).predict(X[X.columns[::-1]])


def test_after_ctrl_c_the_best_so_far_predicts(table):
    class CtrlC(parsimon.Stop):
        def reason(self, search):
            if len(search.history) == 4:
                raise KeyboardInterrupt

    model = SymbolicRegressor(stop=CtrlC(), **QUICK)
    with pytest.raises(KeyboardInterrupt):
        model.fit(*table)
    assert model.stop_reason_ == "interrupted"
    assert model.score(*table) > 0.5
