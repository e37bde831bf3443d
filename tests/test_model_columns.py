"""A model search on text, booleans, dates and gaps."""

import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.impute import SimpleImputer
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import SVR

from parsimon import ParsimonError, ParsimonySearchCV
from parsimon.saved import SavedSearch, load_model

SMALL = {"population_size": 10, "max_generations": 4, "random_state": 0}


@pytest.fixture
def plant():
    """The target depends on colour, wet, day and flow, which has gaps and drifts."""
    rng, n = np.random.default_rng(0), 150
    X = pd.DataFrame(
        {
            "ticket": [f"T-{i}" for i in range(n)],
            "shift": rng.choice(["early", "late"], n),
            "colour": rng.choice(["red", "green", "blue"], n),
            "wet": rng.random(n) < 0.5,
            "day": pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(9, size=n), "D"),
            "flow": rng.normal(size=n) + np.linspace(0, 2, n),
            "noise": rng.normal(size=n),
        }
    )
    y = X.colour.map({"red": 3, "green": 0, "blue": -2}) + 2 * X.wet + X.day.dt.day / 2 + X.flow
    X.loc[::25, "flow"], X.loc[3, "colour"], X.loc[140, "colour"] = np.nan, None, "mauve"
    return X, y + 0.3 * rng.normal(size=n)


def test_columns_are_kept_whole_and_the_saved_model_takes_them_raw(plant):
    X, y = plant
    search = ParsimonySearchCV(Ridge(), **SMALL).fit(X, y)
    features = list(search.get_feature_names_out())
    assert features == ["colour", "wet", "day", "flow"]
    assert list(search.best_params_) == ["alpha"]
    assert not search.failures_
    new = X.assign(colour=X.colour.replace("red", "unseen"))
    SavedSearch(search.best_estimator_, features, list(X)).save("model.skops")
    assert (load_model("model.skops").predict(new) == search.predict(new)).all()
    assert search.score(X, y) > 0.9


@pytest.mark.parametrize(
    "estimator",
    [Ridge(), make_pipeline(StandardScaler(), KernelRidge(kernel="rbf", alpha=0.1)), SVR()],
)
def test_each_fold_is_encoded_from_its_own_training_rows(plant, estimator):
    X, y = plant
    kept = ["colour", "flow"]
    search = ParsimonySearchCV(estimator, space={}, keep_features=kept, **SMALL).fit(X, y)
    expected = cross_val_score(search.best_estimator_, X.loc[:, search.support_], y)
    assert search.best_score_ == pytest.approx(expected.mean(), rel=1e-7)


@pytest.mark.parametrize("columns", [["shift", "colour"], [0, 1], slice("shift", "colour")])
def test_a_pipeline_that_picks_columns_survives_their_loss(plant, columns):
    X, y = plant[0][["shift", "colour", "noise", "flow"]], plant[1]
    encode = make_column_transformer(
        (OneHotEncoder(handle_unknown="ignore"), columns), (SimpleImputer(), ["noise", "flow"])
    )
    search = ParsimonySearchCV(make_pipeline(encode, Ridge()), cv=2, **SMALL).fit(X, y)
    assert list(search.get_feature_names_out()) == ["colour", "flow"]
    assert not search.failures_
    assert search.score(X, y) > 0.6
    assert encode.transformers[0][2] == columns


def test_a_gap_never_silently_costs_its_column(table):
    X, y = table[0].copy(), table[1]
    X.loc[7, "a"] = np.nan
    boosting = HistGradientBoostingRegressor(max_iter=5, learning_rate=0.5)
    for estimator in (Ridge(), make_pipeline(SimpleImputer(), LinearRegression()), boosting):
        search = ParsimonySearchCV(estimator, space={}, cv=2, **SMALL).fit(X, y)
        assert "a" in search.get_feature_names_out()
        assert np.isfinite(search.predict(X)).all()
    assert type(search.best_estimator_) is HistGradientBoostingRegressor
    for estimator in (Ridge(), make_pipeline(StandardScaler(), Ridge())):
        with pytest.raises(ParsimonError, match=r"NaN .*'x0'"):
            ParsimonySearchCV(estimator, **SMALL).fit(X.to_numpy(), y)


def test_a_gap_that_training_did_not_have_gets_the_training_median(table):
    X, y = table
    search = ParsimonySearchCV(Ridge(), **SMALL).fit(X, y)
    assert type(search.best_estimator_) is Ridge
    assert (search.predict(X.assign(a=np.nan)) == search.predict(X.assign(a=X.a.median()))).all()


def test_a_stray_word_among_numbers_is_named(table):
    X = table[0].astype({"a": object})
    X.loc[7, "a"] = "broken"
    with pytest.raises(ParsimonError, match=r"'a'.*row 8\b.*'broken'|'a'.*'broken'.*row 8\b"):
        ParsimonySearchCV(Ridge(), **SMALL).fit(X, table[1])
