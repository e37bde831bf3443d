import itertools
import pickle
import warnings

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.base import clone
from sklearn.cross_decomposition import PLSRegression
from sklearn.exceptions import FitFailedWarning
from sklearn.impute import SimpleImputer
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge
from sklearn.model_selection import (
    GridSearchCV,
    GroupKFold,
    KFold,
    RepeatedKFold,
    ShuffleSplit,
    TimeSeriesSplit,
    cross_val_score,
)
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeRegressor
from sklearn.utils.estimator_checks import check_estimator

from parsimon import ParsimonError, ParsimonySearchCV, Recipe
from parsimon.model_setup import set_up
from parsimon_core.registry import registry
from parsimon_plugins.vectors.representation import Candidate
from parsimon_plugins.vectors.shortcuts import SCORES, KernelRidgeShortcut, RidgeShortcut

TINY = {"population_size": 6, "max_generations": 3, "random_state": 0}


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("estimator", [Ridge(), LogisticRegression()])
def test_scikit_learns_checks(estimator):
    results = check_estimator(ParsimonySearchCV(estimator, cv=2, **TINY))
    assert sum(result["status"] == "passed" for result in results) > 50


@pytest.mark.parametrize("recipe", ["auto", "ga", "pso"])
@pytest.mark.parametrize("scale", [1e-9, 1e9])
def test_it_returns_the_fewest_features_within_tolerance_in_any_units(table, recipe, scale):
    X, y = table[0], table[1] * scale
    options = {"scoring": "neg_root_mean_squared_error"}
    search = ParsimonySearchCV(Ridge(), recipe=recipe, random_state=0, **options).fit(X, y)
    ridge, chosen = Ridge(**search.best_params_), list(search.get_feature_names_out())
    scores = {
        columns: cross_val_score(ridge, X[list(columns)].to_numpy(), y, **options).mean()
        for n in range(1, 7)
        for columns in itertools.combinations(X, n)
    }
    floor = max(scores.values()) - search.tolerance_
    assert len(chosen) == min(len(columns) for columns in scores if scores[columns] >= floor) < 6
    assert search.best_score_ == pytest.approx(scores[tuple(chosen)], rel=1e-9, abs=0)
    assert (search.transform(X) == X[chosen]).all(axis=None)
    assert (search.predict(X) == ridge.fit(X[chosen], y).predict(X[chosen])).all()
    assert search.front_["size"].is_unique
    assert search.front_.set_index("size").score[len(chosen)] == search.best_score_


def test_the_tolerance_trades_score_for_size(table):
    sizes = [
        ParsimonySearchCV(Ridge(), tolerance=tolerance, random_state=0).fit(*table).support_.sum()
        for tolerance in (0, 0.1, 10)
    ]
    assert sizes[0] >= 3 > sizes[1] > sizes[2] == 1


@given(st.integers(0, 2**32 - 1), st.sampled_from([None, *SCORES]), st.booleans(), st.booleans())
def test_the_ridge_shortcut_equals_scikit_learn(seed, scoring, scaled, shuffled):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(60, 8)) * 10 ** rng.uniform(-1, 2, 8) + 1e4 * rng.normal(size=8)
    X[:, 1], X[:, 2] = X[:, 0], 7.0
    y = X[:, 0] + X[:, 3] + rng.normal(size=60)
    estimator = make_pipeline(StandardScaler(), Ridge()) if scaled else Ridge()
    cv = ShuffleSplit(3, train_size=0.5, test_size=0.2, random_state=0) if shuffled else KFold(4)
    problem = set_up(
        ParsimonySearchCV(estimator, cv=cv, scoring=scoring), X, y, None, {}, Recipe(), 0
    )
    parameters = dict.fromkeys(problem.layout.parameters, 10 ** rng.uniform(-3, 3))
    support = np.append(True, rng.random(7) < 0.6)
    scores, inner = RidgeShortcut.covering(problem)(Candidate(parameters, support))
    model = clone(estimator).set_params(**parameters)
    assert scores == pytest.approx(
        cross_val_score(model, X[:, support], y, cv=cv, scoring=scoring), 1e-7
    )
    assert inner == pytest.approx(problem.cross_validate(Candidate(parameters, support))[1], 1e-6)


@given(st.integers(0, 2**32 - 1), st.sampled_from([None, *SCORES]))
def test_the_kernel_ridge_shortcut_equals_scikit_learn(seed, scoring):
    rng = np.random.default_rng(seed)
    X, y = rng.normal(size=(50, 4)) + 10, rng.normal(size=50)
    cv = RepeatedKFold(n_splits=3, n_repeats=2, random_state=0)
    search = ParsimonySearchCV(KernelRidge(kernel="rbf"), cv=cv, scoring=scoring)
    problem = set_up(search, X, y, None, {}, Recipe(), 0)
    parameters = {"alpha": 10 ** rng.uniform(-5, 2), "gamma": 10 ** rng.uniform(-4, 2)}
    candidate = Candidate(parameters, np.append(True, rng.random(3) < 0.6))
    scores, inner = KernelRidgeShortcut.covering(problem)(candidate)
    model = KernelRidge(kernel="rbf", **parameters)
    expected = cross_val_score(model, X[:, candidate.support], y, cv=cv, scoring=scoring)
    assert scores == pytest.approx(expected, rel=1e-6, abs=1e-8)
    assert inner == pytest.approx(problem.cross_validate(candidate)[1], 1e-6)


@pytest.mark.parametrize(
    "options",
    [
        {"estimator": KernelRidge()},
        {"estimator": KernelRidge(kernel="rbf"), "cv": TimeSeriesSplit(3)},
        {"estimator": make_pipeline(StandardScaler(), KernelRidge(kernel="rbf"))},
        {"estimator": Ridge(fit_intercept=False)},
        {"estimator": Ridge(positive=True), "space": {}},
        {"estimator": Ridge(), "space": {"fit_intercept": [False]}},
        {"estimator": Ridge(), "scoring": "neg_median_absolute_error"},
        {"estimator": make_pipeline(StandardScaler(with_std=False), Ridge())},
    ],
)
def test_what_the_shortcut_does_not_cover_is_still_right(table, options):
    X, y = table[0], 5 - table[1]
    search = ParsimonySearchCV(**options, **TINY).fit(X, y)
    expected = cross_val_score(
        search.best_estimator_, search.transform(X), y, scoring=search.scoring, cv=search.cv
    )
    assert search.best_score_ == pytest.approx(expected.mean())


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("classify", [False, True])
@pytest.mark.parametrize("name", registry().components["model"])
def test_every_family_searches_its_space(table, name, classify):
    family = registry().build("model", name)
    if (estimator := family.build(classify)) is None:
        assert family.build(not classify) is not None
        return
    X, y = table[0][:60], table[1][:60]
    y = np.where(y > y.median(), "high", "low") if classify else y
    search = ParsimonySearchCV(
        estimator, cv=2, population_size=2, max_generations=1, random_state=0
    )
    assert search.fit(X, y).best_params_
    assert not search.failures_
    assert set(search.predict(X)) <= {"high", "low"} or not classify


def test_a_seed_gives_one_result_for_any_n_jobs_and_leaves_globals_alone(table):
    ParsimonySearchCV(Ridge(), **TINY).fit(*table)  # libraries add their own filters on import
    before = pickle.dumps(np.random.get_state()), list(warnings.filters)  # noqa: NPY002
    tree, cv = DecisionTreeRegressor(splitter="random"), KFold(3, shuffle=True)
    one, two = (ParsimonySearchCV(tree, cv=cv, n_jobs=n, **TINY).fit(*table) for n in (1, 2))
    assert one.history_.equals(two.history_)
    assert one.front_.equals(two.front_)
    assert (one.predict(table[0]) == two.predict(table[0])).all()
    assert (pickle.dumps(np.random.get_state()), warnings.filters) == before  # noqa: NPY002


def test_limits_hold_for_every_candidate(table):
    seen = []

    def scorer(model, X, y):
        seen.append(X.shape[1])
        return model.score(X, y)

    options = {"max_features": 2, "keep_features": ["f"], "scoring": scorer, "cv": 2}
    search = ParsimonySearchCV(Ridge(), **options, max_generations=5, random_state=0).fit(*table)
    assert max(seen) == 2
    assert all("f" in features for features in search.front_.features)


def test_groups_weights_and_a_generator_of_folds(table):
    X, y = table
    groups, weights = np.arange(200) // 20, np.linspace(0, 2, 200)
    folds = list(GroupKFold(3).split(X, y, groups))
    by_groups = ParsimonySearchCV(Ridge(), cv=GroupKFold(3), **TINY)
    by_groups.fit(X, y, groups=groups, sample_weight=weights)
    generated = ParsimonySearchCV(Ridge(), cv=iter(folds), **TINY).fit(X, y, sample_weight=weights)
    chosen, ridge = by_groups.transform(X), Ridge(**by_groups.best_params_)
    scores = [
        ridge.fit(chosen[a], y[a], weights[a]).score(chosen[b], y[b], weights[b]) for a, b in folds
    ]
    assert by_groups.best_score_ == generated.best_score_ == pytest.approx(np.mean(scores))


def test_a_gap_never_silently_costs_its_column(table):
    X, y = table[0].copy(), table[1]
    X.loc[7, "a"] = np.nan
    for estimator in (Ridge(), make_pipeline(StandardScaler(), Ridge())):
        with pytest.raises(ParsimonError, match=r"NaN .*'a'"):
            ParsimonySearchCV(estimator, **TINY).fit(X, y)
    filled = ParsimonySearchCV(make_pipeline(SimpleImputer(), LinearRegression()), **TINY).fit(X, y)
    assert "a" in filled.get_feature_names_out()
    assert np.isfinite(filled.predict(X)).all()


def test_impossible_candidates_are_counted_and_the_search_goes_on(table):
    search = ParsimonySearchCV(PLSRegression(), space={"n_components": (1, 9)}, **TINY)
    with pytest.warns(FitFailedWarning, match="candidates failed.*n_components"):
        search.fit(*table)
    assert search.best_params_["n_components"] <= search.support_.sum()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"scoring": "neg_mean_square_error"}, "did you mean 'neg_mean_squared_error'"),
        ({"space": {"alhpa": (0.1, 1)}}, "did you mean 'alpha'"),
        ({"space": {"alpha": (-2.0, -1.0)}}, "All 6 candidates failed.*'alpha' parameter"),
        ({"keep_features": ["A"]}, "did you mean 'a'"),
        ({"keep_features": ["a", "b"], "max_features": 1}, "max_features must be .* from 2"),
        ({"tolerance": -1}, "tolerance = -1"),
        ({"cv": 500}, "Cannot cut the folds"),
    ],
)
def test_bad_settings_get_one_error_with_the_cause(table, options, message):
    with pytest.raises(ParsimonError, match=message):
        ParsimonySearchCV(Ridge(), **options, **TINY).fit(*table)


def test_edge_sizes_and_none_as_a_category(table):
    X, y = table
    options = {"space": {"max_depth": [1, None]}, "tolerance": 0, "population_size": 3}
    search = ParsimonySearchCV(DecisionTreeRegressor(), **options, random_state=0)
    assert search.fit(X[["a"]], X.a).best_params_ == {"max_depth": None}
    assert not hasattr(search.fit(X.to_numpy()[:, :2], y), "feature_names_in_")


def test_inside_a_pipeline_inside_a_grid(table):
    selector = ParsimonySearchCV(Ridge(), **TINY).set_output(transform="pandas")
    pipeline = make_pipeline(selector, LinearRegression())
    grid = GridSearchCV(pipeline, {"parsimonysearchcv__max_features": [1, 5]}, cv=2).fit(*table)
    assert grid.best_params_ == {"parsimonysearchcv__max_features": 5}
    assert isinstance(
        pickle.loads(pickle.dumps(grid)).best_estimator_[0].transform(table[0]), pd.DataFrame
    )
