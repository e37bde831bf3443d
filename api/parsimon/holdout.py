"""Fit on most of a table and score on the rest: the work behind `parsimon fit` and `demo`."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from sklearn.metrics import accuracy_score, r2_score
from sklearn.model_selection import KFold, StratifiedKFold, train_test_split

from parsimon.inputs import checked_target, non_numeric
from parsimon.model_search import ParsimonySearchCV
from parsimon.running import seed_from
from parsimon.saved import SavedSearch
from parsimon.symbolic import SymbolicRegressor
from parsimon.tables import numeric, require_columns
from parsimon_core import Model, ParsimonError
from parsimon_core.registry import registry
from parsimon_plugins.trees.formula import Formula
from parsimon_tracking.observer import add_results

TEST_SHARE = 0.25
FEWEST_ROWS = 8


@dataclass
class Split:
    X: pd.DataFrame
    X_test: pd.DataFrame
    y: Any
    y_test: Any
    estimator: Any  # for a feature search; None for a formula
    classify: bool
    seed: int


def split(
    table: pd.DataFrame, target: str, model: str | None, classify: bool, seed: int | None
) -> Split:
    require_columns(table, [target])
    if table.shape[1] < 2:
        raise ParsimonError(f"The table has no column beside the target {target!r}.")
    estimator = None
    if model:
        estimator, classify = _estimator(model, classify or _holds_labels(table[target]))
    elif classify:
        raise ParsimonError("A formula cannot classify; choose a classifier with --model.")
    y = checked_target(table[target], len(table), numeric=not classify)
    X, seed = numeric(table.drop(columns=target)), seed_from(seed)
    if len(y) < FEWEST_ROWS:
        raise ParsimonError(f"Holding rows out takes {FEWEST_ROWS}, and the table has {len(y)}.")
    try:
        parts = train_test_split(
            X, y, test_size=TEST_SHARE, random_state=seed, stratify=y if classify else None
        )
    except ValueError as error:
        raise ParsimonError(f"Cannot hold out rows: {str(error).split('. ')[0].lower()}.") from None
    return Split(*parts, estimator=estimator, classify=classify, seed=seed)  # type: ignore[misc]


def fit_and_score(data: Split, **options: Any) -> tuple[Formula | SavedSearch, dict[str, Any]]:
    """The model, and a summary for `--json`. After Ctrl-C these are of the best so far."""
    searcher: Any
    if data.estimator is None:
        searcher = SymbolicRegressor(random_state=data.seed, **options)
    else:
        folds = (StratifiedKFold if data.classify else KFold)(5, shuffle=True)
        scoring = "accuracy" if data.classify else "neg_root_mean_squared_error"
        searcher = ParsimonySearchCV(
            data.estimator, cv=folds, scoring=scoring, random_state=data.seed, **options
        )
    try:
        searcher.fit(data.X, data.y)
    except KeyboardInterrupt:
        if not hasattr(searcher, "stop_reason_"):
            raise

    model: Formula | SavedSearch
    if data.estimator is None:
        model = searcher.formula_
        found = {"formula": str(model), "size": searcher.formula_.size}
    else:
        model = SavedSearch(searcher.best_estimator_, list(searcher.get_feature_names_out()))
        params = {k.removeprefix("model__"): v for k, v in searcher.best_params_.items()}
        found = {"params": params, "size": len(model.features)}
    predictions, score = model.predict(data.X_test), None
    if data.classify or np.isfinite(predictions).all():
        score = float((accuracy_score if data.classify else r2_score)(data.y_test, predictions))
        if searcher.run_id_:
            add_results(searcher.run_id_, {"test_score": score})
    return model, found | {
        "features": model.features,
        "test_score": score,
        "metric": "accuracy" if data.classify else "R2",
        "rows": len(data.y) + len(data.y_test),
        "test_rows": len(data.y_test),
        "columns": data.X.shape[1],
        "seed": data.seed,
        "generations": len(searcher.history_),
        "stop_reason": searcher.stop_reason_,
        "run_id": searcher.run_id_,
    }


def _holds_labels(column: pd.Series) -> bool:
    """Booleans, or mostly text. Numbers with a few stray words are an error, not classes."""
    if not non_numeric(column.to_frame()):
        return column.dtype.kind == "b"
    return bool(pd.to_numeric(column, errors="coerce").isna().mean() > 0.5)


def _estimator(name: str, classify: bool) -> tuple[Any, bool]:
    family = registry().build("model", name)
    assert isinstance(family, Model)
    classify = classify or family.build(False) is None
    if (estimator := family.build(classify)) is None:
        raise ParsimonError(f"The {family} cannot classify, and the target holds labels.")
    return estimator, classify
