import itertools
import pickle
import warnings
from pathlib import Path
from typing import ClassVar

import numpy as np
import pandas as pd
import pytest
from scipy import sparse, stats
from sklearn import config_context
from sklearn.base import clone
from sklearn.cross_decomposition import PLSRegression
from sklearn.dummy import DummyRegressor
from sklearn.exceptions import FitFailedWarning
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import Lasso, LinearRegression, LogisticRegression, Ridge
from sklearn.metrics import get_scorer
from sklearn.model_selection import (
    GridSearchCV,
    GroupKFold,
    KFold,
    TimeSeriesSplit,
    cross_val_score,
)
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVR
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor
from sklearn.utils.estimator_checks import check_estimator

import parsimon
from parsimon import ParsimonError, ParsimonySearchCV, model_plots
from parsimon_core.registry import registry
from parsimon_plugins.vectors.problem import final_step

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
    labels = [0, 1] if name == "xgboost" else ["low", "high"]  # it takes no others
    y = np.take(labels, (y > y.median()).astype(int)) if classify else y
    search = ParsimonySearchCV(
        estimator, cv=2, population_size=2, max_generations=1, random_state=0
    )
    assert search.fit(X, y).best_params_ or name == "linear"
    assert (
        family.inner_complexity(final_step(search.best_estimator_)[1]) >= (not family.linear) / 1e6
    )
    assert not search.failures_
    assert set(search.predict(X)) <= set(labels) or not classify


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


def test_a_few_true_columns_among_many_are_found_and_luck_is_left_out():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(100, 400))
    y = X[:, :4] @ [2, -1.5, 1, 1] + rng.normal(size=100)
    search = ParsimonySearchCV(Ridge(), max_generations=8, random_state=0).fit(X, y)
    assert search.get_support(indices=True).tolist() == [0, 1, 2, 3]
    front = search.front_
    assert front["size"].max() > 15
    assert front["size"][front.score >= front.score.max() - search.tolerance_].min() == 4


def test_many_weak_columns_are_not_taken_for_luck():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(1300, 40))
    y = X.sum(axis=1) + 5 * rng.normal(size=1300)
    search = ParsimonySearchCV(Ridge(), max_generations=10, random_state=0).fit(X[:300], y[:300])
    everything = Ridge().fit(X[:300], y[:300])
    assert search.score(X[300:], y[300:]) > everything.score(X[300:], y[300:]) - 0.1


def test_a_target_with_no_noise_gets_its_own_columns_alone(table):
    X = table[0]
    search = ParsimonySearchCV(LinearRegression(), **TINY).fit(X, X.a + 0.01 * X.e)
    assert list(search.get_feature_names_out()) == ["a", "e"]


def test_an_interaction_that_no_linear_model_sees_is_found():
    X = np.random.default_rng(0).uniform(-1, 1, (120, 12))
    search = ParsimonySearchCV(KernelRidge(kernel="rbf"), max_generations=8, random_state=0)
    assert search.fit(X, X[:, 3] * X[:, 8]).get_support(indices=True).tolist() == [3, 8]


class CountedRidge(Ridge):
    fits: ClassVar = []

    def fit(self, X, y):
        self.fits.append((self.alpha, np.asarray(X).tobytes()))
        return super().fit(X, y)


def test_the_general_path_gives_the_same_answer_and_fits_nothing_twice_or_in_vain(table):
    options = {"population_size": 12, "max_generations": 5, "random_state": 0}
    fast, slow = (ParsimonySearchCV(e, **options).fit(*table) for e in (Ridge(), CountedRidge()))
    assert (fast.best_params_, list(fast.support_)) == (slow.best_params_, list(slow.support_))
    np.testing.assert_allclose(fast.history_, slow.history_, atol=1e-8)
    assert len(set(CountedRidge.fits)) == len(CountedRidge.fits)
    dropped = slow.cv_results_["status"] == "dropped"
    assert len(CountedRidge.fits) < 5 * len(dropped) - 2 * dropped.sum()
    assert dropped.any()
    assert fast.cv_results_["mean_test_score"][dropped].max() < fast.front_.score.max()


@pytest.mark.parametrize("estimator", [LogisticRegression(), DecisionTreeClassifier()])
def test_a_resumed_search_equals_an_unbroken_one(table, estimator):
    class CtrlC:
        @parsimon.hookimpl
        def parsimon_generation_finished(self, generation):
            if generation.number == 2:
                raise KeyboardInterrupt

    X, y = table[0], table[1] > table[1].median()
    whole = ParsimonySearchCV(estimator, **TINY | {"max_generations": 5}, stop=[]).fit(X, y)
    broken = clone(whole).set_params(checkpoint="saves")
    registry().plugins.append(CtrlC())
    with pytest.raises(KeyboardInterrupt):
        broken.fit(X, y)
    registry().plugins.pop()
    assert list(Path("saves").glob("*.npz"))
    assert broken.fit(X, y).history_.equals(whole.history_)
    np.testing.assert_equal(broken.cv_results_, whole.cv_results_)


def test_cv_results_and_a_classifiers_methods(table):
    X, y = table[0], np.where(table[1] > table[1].median(), "high", "low")
    search = ParsimonySearchCV(LogisticRegression(), scoring="neg_log_loss", **TINY).fit(X, y)
    results = pd.DataFrame(search.cv_results_)
    best, chosen = results.iloc[search.best_index_], X.loc[:, search.support_]
    scores = cross_val_score(search.best_estimator_, chosen, y, scoring="neg_log_loss")
    assert best.filter(like="split").tolist() == pytest.approx(scores, abs=1e-6)
    assert best.mean_test_score == search.best_score_
    assert search.best_params_ == {"alpha": best.param_alpha}
    assert results.rank_test_score[results.mean_test_score.idxmax()] == 1
    for method in ("predict_proba", "predict_log_proba", "decision_function"):
        assert (getattr(search, method)(X) == getattr(search.best_estimator_, method)(chosen)).all()
    assert not hasattr(ParsimonySearchCV(Ridge()), "predict_proba")


def test_distributions_and_lists_for_the_steps_of_a_pipeline(table):
    space = {
        "ridge__alpha": stats.loguniform(0.01, 1),
        "ridge__max_iter": stats.randint(50, 60),
        "standardscaler__with_std": [True, False],
    }
    search = ParsimonySearchCV(make_pipeline(StandardScaler(), Ridge()), space=space, **TINY)
    tried = pd.DataFrame(search.fit(*table).cv_results_["params"])
    assert tried.ridge__alpha.between(0.01, 1).all()
    assert tried.ridge__max_iter.between(50, 59).all()
    assert tried.ridge__max_iter.dtype == int
    assert (tried.nunique() > 1).all()


def test_routed_metadata_reaches_only_those_that_ask(table):
    X, y = table
    metadata = {"groups": np.arange(200) // 20, "trust": np.linspace(0.1, 2, 200) ** 4}
    with config_context(enable_metadata_routing=True):
        ridge = Ridge().set_fit_request(sample_weight="trust")
        scorer = get_scorer("r2").set_score_request(sample_weight=False)
        options = {"cv": GroupKFold(3), "scoring": scorer}
        search = ParsimonySearchCV(ridge, **options, **TINY).fit(X, y, **metadata)
        model, chosen = search.best_estimator_, search.transform(X)
        expected = cross_val_score(model, chosen, y, **options, params=metadata)
        with pytest.raises(TypeError, match="weihgts"):
            clone(search).fit(X, y, weihgts=y, **metadata)
    assert search.best_score_ == pytest.approx(expected.mean(), rel=1e-9)


def test_sparse_input_stays_sparse():
    X = sparse.random_array((120, 30), density=0.3, rng=0)
    y = X @ np.append([3.0, -2.0], np.zeros(28))
    search = ParsimonySearchCV(Lasso(alpha=1e-4), space={}, **TINY).fit(X, y)
    assert search.get_support(indices=True).tolist() == [0, 1]
    assert sparse.issparse(search.transform(X))
    assert search.score(X, y) > 0.999


def test_the_plots_show_the_front_and_name_the_features(table):
    search = ParsimonySearchCV(Ridge(), **TINY).fit(
        table[0].rename(columns={"a": "$a^$"}), table[1]
    )
    line = model_plots.front(search).axes[0].lines[1]
    assert line.get_xydata().tolist() == search.front_[["size", "score"]].values.tolist()
    for plot in (model_plots.features_by_generation, model_plots.feature_frequency):
        (figure := plot(search)).savefig("figure.svg")
        labels = [label.get_text() for label in figure.axes[0].get_yticklabels()]
        assert set(labels[: search.support_.sum()]) == set(search.get_feature_names_out())


@pytest.mark.parametrize(
    ("estimator", "rows", "patience"),
    [(DummyRegressor(), n, idle) for n, idle in ((200, 12), (600, 8), (4000, 6))]
    + [(DecisionTreeRegressor(), 2400, 8), (Ridge(), 4000, 12)],
)
def test_a_nonlinear_search_on_many_rows_is_less_patient(estimator, rows, patience):
    X = np.random.default_rng(0).integers(2, size=(rows, 1))  # so that the choice cannot change
    stop = {"name": "same_choice", "patience": 12, "rows": 400}
    search = ParsimonySearchCV(estimator, space={}, stop=stop, population_size=2).fit(X, X[:, 0])
    assert (search.stop_reason_, len(search.history_)) == ("same_choice", 1 + patience)


@pytest.mark.parametrize(
    ("estimator", "rows", "brood"),
    [(DecisionTreeRegressor(), n, brood) for n, brood in ((1600, 40), (3200, 20), (8000, 12))]
    + [(Ridge(), 4000, 40)],
)
def test_a_nonlinear_search_on_many_rows_has_small_generations(estimator, rows, brood):
    X = np.random.default_rng(0).normal(size=(rows, 5))
    search = ParsimonySearchCV(estimator, max_generations=3, random_state=0).fit(X, X[:, 0])
    assert search.history_["evaluations"].diff().tolist()[1:] == [brood, brood]
    assert 0.7 * brood < (search.cv_results_["generation"] == 0).sum() <= brood


@pytest.mark.parametrize("prefix", ["", "svr__"])
def test_most_seeds_of_a_nonlinear_model_start_near_its_own_settings(prefix):
    X = np.random.default_rng(0).normal(size=(60, 30))
    estimator = make_pipeline(StandardScaler(), SVR(C=0.01)) if prefix else SVR(C=0.01)
    search = ParsimonySearchCV(estimator, max_generations=1, random_state=0).fit(X, X[:, 0])
    tried = pd.DataFrame(search.cv_results_["params"])
    sizes = search.cv_results_["n_features"]
    near = np.abs(np.log10([tried[prefix + "C"] / 0.01, tried[prefix + "gamma"] * sizes])) < 1
    assert near.all(axis=0).mean() > 0.55
    assert np.ptp(np.log10(tried[prefix + "C"])) > 5  # the others still cover the range
