"""The default formula search: its kernels against numpy, and what its users count on."""

import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.base import clone
from sklearn.ensemble import VotingRegressor
from sklearn.linear_model import LinearRegression, RidgeCV
from sklearn.model_selection import LeaveOneOut, cross_val_predict

import parsimon
from helpers import tree_search
from parsimon import Formula, SymbolicRegressor, formula_plots
from parsimon_plugins.formulas.tokens import OPERATORS, compute, fold
from parsimon_plugins.trees.kernels.intervals import bound
from parsimon_plugins.trees.primitives import CODES

RNG = np.random.default_rng(0)
X = RNG.uniform(1, 3, (700, 3))
NOISE = RNG.normal(size=700)


def fit(X, y, sample_weight=None, **options):
    options = {"max_generations": 12, "random_state": 0} | options
    return SymbolicRegressor(**options).fit(X, y, sample_weight)


def evaluated(text, y, **objective):
    """The individual that the objective makes of a formula, and its predictions."""
    changes = {"initialiser": {"name": "formulas", "formulas": [text]}}
    changes["objective"] = {"name": "least_squares", **objective}
    search = tree_search(X[: len(y)], y, "auto-formula", **changes)
    first = next(iter(search)).population.take([0])
    values = compute(search.representation.decode(first.genomes[0]), X[: len(y)])
    return first, values * y.std() + y.mean()


def test_weights_and_the_leave_one_out_error_are_scikit_learns():
    terms = np.column_stack([X[:, 0] * X[:, 1], X[:, 2], 1 / X[:, 0]])[:70]
    y = terms @ [1, 2, 9] + 0.3 * NOISE[:70]
    first, values = evaluated("x0*x1 + x2 + 1/x0", y)
    assert values == pytest.approx(LinearRegression().fit(terms, y).predict(terms), abs=1e-4)
    left_out = cross_val_predict(LinearRegression(), terms, y, cv=LeaveOneOut())
    assert first.loss[0] == pytest.approx(np.mean((left_out - y) ** 2), rel=1e-3)
    assert first.size[0] == len(Formula.parse("2*x0*x1 + 2*x2 + 9/x0 + 2").tokens)


@pytest.mark.parametrize(
    "form",
    [
        *(f"x1*{name}({{}}*x0 + 0.2)" for name in ("sin", "cos", "tanh", "log", "sqrt", "exp")),
        *("x1/(x0 + {})", "(x0 - {}*x2)**2/x1", "abs(x0 - {}*x2)", "x0**{}", "{}**x0*x1"),
    ],
)
def test_inner_constants_converge_for_each_operator(form):
    y = 3 * Formula.parse(form.format(0.8), ["x0", "x1", "x2"]).predict(X) + 1
    assert evaluated(form.format(0.7), y, iterations=0)[0].loss[0] > 1e-7
    assert evaluated(form.format(0.7), y)[1] == pytest.approx(y, abs=1e-4)


def test_useless_duplicate_and_unsafe_terms_go():
    y = 5 * X[:, 0] * X[:, 1] + NOISE
    assert evaluated("x0*x1 + x2 + x1/x2 + x0*x1*x2/x2 + 1/(x0 - 0.9)", y)[0].size[0] == 7
    assert evaluated("x0*x1 + x2", y, pruning=False)[0].size[0] == 11


@given(
    st.sampled_from(list(OPERATORS)),
    st.lists(st.floats(-9, 9), min_size=4, max_size=4),
    st.booleans(),
)
def test_intervals_hold_every_value(name, ends, whole):
    a, b = sorted(ends[:2]), [float(round(ends[2]))] * 2 if whole else sorted(ends[2:])
    low, high = bound(CODES[name], *a, *b)
    with np.errstate(all="ignore"):
        values = getattr(np, name)(
            *np.meshgrid(*(np.linspace(*r, 41) for r in (a, b)))[: OPERATORS[name].arity]
        )
    if np.isfinite([low, high]).all():
        slack = 1e-9 * (1 + np.abs(values))
        assert ((low - slack <= values) & (values <= high + slack)).all()
    else:
        assert name in ("divide", "power", "sqrt", "log")


@pytest.mark.parametrize(
    "law", ["x0/(x1 + x2)", "0.25*x0*x1/x2**2", "x0*cos(x1)", "exp(-0.5*x0**2)", "x0*log(x1/x2)"]
)
def test_a_law_is_found_and_ends_the_search(law):
    truth = Formula.parse(law, ["x0", "x1", "x2"])
    model = fit(X, truth.predict(X), max_generations=400)
    assert model.stop_reason_ == "exact"
    assert model.formula_.size <= truth.size + 2
    assert model.predict(3 * X) == pytest.approx(truth.predict(3 * X), rel=1e-4, abs=1e-6)


@pytest.mark.parametrize(("rows", "columns"), [(30, 3), (200, 5), (1000, 30), (60, 100)])
def test_noise_gives_a_constant(rows, columns):
    rng = np.random.default_rng(rows)
    model = fit(rng.normal(size=(rows, columns)), rng.normal(size=rows), max_generations=None)
    assert (model.formula_.size, model.stop_reason_) == (1, "settled")


def test_noise_with_long_tails_buys_few_terms():
    sizes = []
    for seed in range(6, 18):
        rng = np.random.default_rng(seed)
        inputs = rng.lognormal(size=(3000, 20))[:400]
        y = inputs[:, 0] * (1 + 0.5 * rng.standard_t(3, 400))
        sizes.append(fit(inputs, y, max_generations=30).formula_.size)
    assert np.median(sizes) < 15


def test_a_rare_category_keeps_its_term_and_numbers_stay_short():
    rng = np.random.default_rng(0)
    inputs = np.column_stack([rng.uniform(1, 2, 4000), np.arange(4000) % 1000 == 7])
    y = 3 * inputs[:, 0] + 40 * inputs[:, 1] + 0.01 * rng.normal(size=4000)
    formula = fit(inputs, y).formula_
    assert formula.predict(inputs) == pytest.approx(y, abs=0.06)
    assert len(str(formula)) < 30


def test_no_member_of_the_front_has_a_pole_near_the_data():
    inputs = RNG.uniform(-1, 1, (300, 2))
    y = 1 / (inputs[:, 0] + 1.03) + np.log(1.01 - inputs[:, 1]) + 0.1 * NOISE[:300]
    grid = np.stack(np.meshgrid(*[np.linspace(-1.15, 1.15, 300)] * 2), axis=-1).reshape(-1, 2)
    model = fit(inputs, y, max_generations=30)
    assert model.score(inputs, y) > 0.95
    for formula in model.front_.formula:
        assert np.abs(formula.predict(grid)).max() < 1e3 * y.max()


def test_many_weak_columns_in_few_rows_fare_as_under_ridge():
    rng = np.random.default_rng(0)
    inputs = rng.normal(size=(1050, 16))
    y = inputs.sum(axis=1) + 3 * rng.normal(size=1050)
    train, test = (inputs[:50], y[:50]), (inputs[50:], y[50:])
    assert fit(*train).score(*test) > RidgeCV().fit(*train).score(*test) - 0.03


@pytest.mark.parametrize("recipe", ["auto", "ehd-gp"])
def test_weights_decide_which_rows_count(recipe):
    spoilt = np.arange(700) % 2 == 0
    y = np.where(spoilt, 30 * NOISE, 2 * X[:, 0] + 1)
    model = fit(X, y, np.where(spoilt, 1e-9, 1), recipe=recipe, population_size=40)
    assert model.predict(X) == pytest.approx(2 * X[:, 0] + 1, abs=0.02)


class Cauchy(parsimon.Loss):
    def errors(self, predictions, target):
        return np.log1p((predictions - target) ** 2)


@pytest.mark.parametrize("loss", ["absolute", "huber", Cauchy()])
def test_a_robust_loss_shrugs_outliers_off(loss):
    truth = 3 * X[:, 0] * X[:, 1]
    model = fit(X, truth + 0.1 * NOISE + 500 * (np.arange(700) % 10 == 0), loss=loss)
    assert np.abs(model.predict(X) - truth).mean() < 0.25


def test_a_quantile_has_its_share_of_the_rows_below_it():
    y = 3 * X[:, 0] + X[:, 1] * NOISE
    model = fit(X, y, loss={"name": "quantile", "quantile": 0.9})
    assert np.mean(y < model.predict(X)) == pytest.approx(0.9, abs=0.015)
    assert np.abs(model.predict(X) - 3 * X[:, 0] - 1.28 * X[:, 1]).mean() < 0.3


def test_functions_and_limits_bind_the_whole_front():
    y = np.sin(np.exp(X[:, 0])) * X[:, 1] + np.sqrt(X[:, 2]) + 0.01 * NOISE

    def nesting(formula):
        return fold(formula.tokens, lambda _: 0, lambda _, *a: max(a) + (len(a) == 1))

    assert max(map(nesting, fit(X, y, max_nesting=1, max_size=20).front_.formula)) == 1
    assert fit(X, y, max_size=20).front_["size"].max() <= 20
    for linear in (fit(X, y, functions=["add"]), fit(X, y, max_depth=1)):
        assert linear.score(X, y) <= LinearRegression().fit(X, y).score(X, y) + 1e-9
    operators = {
        t
        for f in fit(X, y, functions="mul,sin").front_.formula
        for t in f.tokens
        if isinstance(t, str)
    }
    assert "sin" in operators <= {"sin", "multiply", "add", "subtract", "power"}


def test_a_seed_and_a_warm_start_are_built_on():
    y = np.sin(7 * X[:, 0] * X[:, 1]) / X[:, 2] + 0.01 * NOISE
    model = fit(X, y, initial="sin(6.9*x0*x1)/x2", functions=["add"], max_generations=1)
    assert model.score(X, y) > 0.99
    assert clone(model).set_params(initial=None).fit(X, y).score(X, y) < 0.1
    assert model.set_params(initial=None, warm_start=True).fit(X, y).score(X, y) > 0.99


def test_any_member_of_the_front_can_be_the_model(table):
    X, y = table
    model = fit(X, y)
    assert (model.feature_importances_ > 0).tolist() == [True] * 3 + [False] * 3
    assert formula_plots.front(model).axes[0].lines[1].get_xdata() == [model.formula_.size]
    smaller = model.choose(8).formula_
    assert (smaller.size, smaller.features) == (7, ["a", "b"])
    assert np.array_equal(model.predict(X), smaller.predict(X))
    assert model.feature_importances_[:2].sum() == pytest.approx(1)


def test_text_dates_and_gaps():
    frame = pd.DataFrame({"flow (m³/h)": X[:, 0], "N": np.where(X[:, 1] > 2, "wet", "dry")})
    frame["day"] = pd.Timestamp("2020-01-01") + pd.to_timedelta(np.arange(700), "D")
    y = X[:, 0] ** 2 + 4 * (X[:, 1] > 2) + np.arange(700) / 100
    model = fit(frame, y, max_generations=30)
    assert model.score(frame, y) > 0.999999
    new = frame[:1].assign(**{"flow (m³/h)": np.nan, "N": "wet"})
    assert model.predict(new) == pytest.approx(np.median(X[:, 0]) ** 2 + 4, abs=1e-3)


def test_it_pickles_clones_and_votes_on_a_read_only_array():
    frozen, y = X.copy(), X[:, 0] * X[:, 1]
    frozen.flags.writeable = False
    model = pickle.loads(pickle.dumps(fit(frozen, y)))
    voters = VotingRegressor([("a", model), ("b", clone(model))]).fit(frozen, y)
    assert voters.predict(frozen) == pytest.approx(y)


def test_a_long_table_is_sampled_and_scored_on_all_its_rows():
    rng = np.random.default_rng(0)
    inputs = rng.uniform(1, 3, (60_000, 4))
    y = inputs[:, 0] / inputs[:, 1] + 0.1 * rng.normal(size=60_000)
    model = fit(inputs, y, max_generations=4)
    assert model.outcome()["loss"] == pytest.approx(np.mean((model.predict(inputs) - y) ** 2))
    assert model.outcome()["loss"] < 0.0102
