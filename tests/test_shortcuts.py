"""Each shortcut against scikit-learn's own fits and scorers."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.base import clone, is_classifier
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import ElasticNet, Lasso, LinearRegression, LogisticRegression, Ridge
from sklearn.metrics import check_scoring
from sklearn.model_selection import GroupKFold, RepeatedKFold, ShuffleSplit, cross_val_score
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from parsimon import ParsimonySearchCV, Recipe
from parsimon.model_setup import set_up
from parsimon_plugins.vectors.guide import Guide
from parsimon_plugins.vectors.representation import Candidate

FOR_VALUES = [None, "neg_mean_squared_error", "neg_root_mean_squared_error"]
FOR_VALUES += ["neg_mean_absolute_error", "explained_variance"]
FOR_CLASSES = [None, "neg_log_loss", "roc_auc", "f1_macro"]
SPLITTERS = [
    GroupKFold(3),
    RepeatedKFold(n_splits=3, n_repeats=2, random_state=0),
    ShuffleSplit(3, train_size=0.5, test_size=0.3, random_state=0),
]
#: Each estimator with its parameters' ranges and the difference allowed.
CASES = [
    (Ridge(), {"alpha": (0.01, 1e3)}, 1e-8),
    (LinearRegression(), {}, 1e-8),
    (KernelRidge(kernel="rbf"), {"alpha": (1e-3, 10), "gamma": (1e-3, 1)}, 1e-8),
    (Lasso(tol=1e-9, max_iter=10**5), {"alpha": (1e-3, 1)}, 1e-5),
    (ElasticNet(tol=1e-9, max_iter=10**5), {"alpha": (1e-3, 1), "l1_ratio": (0.1, 1)}, 1e-5),
    (LogisticRegression(tol=1e-9, max_iter=1000), {"alpha": (0.1, 100)}, 1e-4),
    (KNeighborsRegressor(weights="distance"), {"p": (1, 3)}, 1e-8),
    (KNeighborsClassifier(7), {"p": (1, 3)}, 1e-8),
]


def problem_for(estimator, X, y, metadata=(), **options):
    return set_up(ParsimonySearchCV(estimator, **options), X, y, dict(metadata), Recipe(), 0)


@pytest.mark.filterwarnings("ignore:The groups parameter is ignored")
@pytest.mark.parametrize(("estimator", "ranges", "allowed"), CASES)
@settings(max_examples=20)
@given(st.integers(0, 2**32 - 1))
def test_it_equals_scikit_learn(estimator, ranges, allowed, seed):
    rng, kind = np.random.default_rng(seed), type(estimator).__name__
    scaled, weighted = rng.random() < 0.5, rng.random() < 0.5 and "Neighbors" not in kind
    plain = rng.normal(size=(90, 8)) * 10 ** rng.uniform(-0.5, 0.5, 8)
    if kind != "LinearRegression":
        plain[:, 1], plain[:, 2] = plain[:, 0], 0
    y = plain[:, 0] / plain[:, 0].std() + rng.normal(size=90)
    several = rng.random() < 0.5
    if is_classifier(estimator):
        y = np.where(several & (np.arange(90) % 3 == 0), "maybe", np.where(y > 0, "yes", "no"))
    # Without a scaler, scikit-learn itself loses digits of distances and steps to an offset.
    offset = 1e4 if scaled or kind in ("Ridge", "LinearRegression", "Lasso", "ElasticNet") else 0
    X = plain + offset * rng.normal(size=8)
    model = make_pipeline(StandardScaler(), estimator) if scaled else estimator
    prefix, weights = f"{kind.lower()}__" * scaled, rng.uniform(0.1, 3, 90)
    metadata = {"groups": np.arange(90) // 9} | (
        {f"{prefix}sample_weight": weights} if weighted else {}
    )
    scoring = rng.choice(FOR_CLASSES if is_classifier(estimator) else FOR_VALUES)
    scoring = "roc_auc_ovr" if several and scoring == "roc_auc" else scoring
    problem = problem_for(model, X, y, metadata, cv=SPLITTERS[seed % 3], scoring=scoring)
    drawn = {
        prefix + name: float(np.exp(rng.uniform(*np.log(ends)))) for name, ends in ranges.items()
    }
    candidate = Candidate(drawn, np.append(True, rng.random(7) < 0.6))
    scores, inner = problem.family.fast_scorer(problem)(candidate)

    X, expected, inners = X[:, candidate.support], [], []
    for train, test in problem.folds:
        fitted = clone(model).set_params(**drawn)
        fitted.fit(
            X[train], y[train], **({f"{prefix}sample_weight": weights[train]} if weighted else {})
        )
        given = {"sample_weight": weights[test]} if weighted and not scaled else {}
        expected.append(check_scoring(model, scoring)(fitted, X[test], y[test], **given))
        inners.append(problem.family.inner_complexity(fitted[-1] if scaled else fitted))
    assert scores == pytest.approx(expected, rel=allowed, abs=allowed)
    if kind != "Lasso":  # whose weights on twin columns are not unique
        assert inner == pytest.approx(np.mean(inners), rel=100 * allowed, abs=allowed)


@pytest.mark.filterwarnings("ignore:'C' was deprecated")
@pytest.mark.parametrize("name", ["alpha", "C"])
def test_logistic_regression_is_searched_by_the_penalty_that_the_user_set(table, name):
    X, y = table[0].to_numpy(), table[1] > table[1].median()
    estimator = LogisticRegression(tol=1e-9, **{name: 5.0})
    problem = problem_for(estimator, X, y, scoring="neg_log_loss")
    assert list(problem.layout.parameters) == [name]
    scores, _ = problem.family.fast_scorer(problem)(Candidate({}, np.ones(6, bool)))
    expected = cross_val_score(estimator, X, y, scoring="neg_log_loss")
    assert scores == pytest.approx(expected, abs=1e-4)


def test_ridge_on_more_columns_than_rows():
    X = np.random.default_rng(0).normal(size=(30, 80)) + 1e4
    problem, support = problem_for(Ridge(), X, X[:, 0] ** 2), np.arange(80) % 7 == 0
    scores, _ = problem.family.fast_scorer(problem)(Candidate({}, support))
    assert scores == pytest.approx(cross_val_score(Ridge(), X[:, support], problem.y), rel=1e-8)


@pytest.mark.parametrize(
    "estimator", [LinearRegression(), KNeighborsRegressor(), LogisticRegression()]
)
def test_it_steps_aside_for_twin_columns_tied_neighbours_and_wild_scales(estimator):
    column = 1000.0 * (np.arange(60) % 4)
    problem = problem_for(estimator, np.column_stack([column, column]), np.arange(60) % 2)
    assert problem.family.fast_scorer(problem)(Candidate({}, np.ones(2, bool))) is None


@pytest.mark.parametrize(
    ("estimator", "shape"), [(KernelRidge(kernel="rbf"), (5000, 2)), (Ridge(), (100, 80_000))]
)
def test_it_steps_aside_where_its_matrices_would_not_fit(estimator, shape):
    problem = problem_for(estimator, np.zeros(shape, np.float32), np.arange(shape[0], dtype=float))
    assert problem.family.fast_scorer(problem) is None


@pytest.mark.parametrize("rows", [12, 100])
def test_one_sweep_gives_ridges_error_for_every_added_or_dropped_feature(rows):
    rng, scoring = np.random.default_rng(0), "neg_root_mean_squared_error"
    X = pd.DataFrame(rng.normal(size=(rows, 10)) + 5)
    y, support = (X[0] + X[5] + rng.normal(size=rows)).to_numpy(), np.arange(10) < 3

    def error(mask):
        scores = cross_val_score(Ridge(2.0), X.loc[:, mask], y, cv=4, scoring=scoring)
        return -scores.sum() * (rows / 4) ** 0.5

    changes = Guide(problem_for(Ridge(), X, y, cv=4)).changes(Candidate({"alpha": 2.0}, support))
    expected = [error(support ^ flip) - error(support) for flip in np.eye(10, dtype=bool)]
    assert changes == pytest.approx(expected, abs=1e-6)
