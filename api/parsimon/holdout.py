"""Fit on most of a table and score on the rest: the work behind `fit`, `demo` and `study`."""

import json
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.metrics import accuracy_score, r2_score
from sklearn.model_selection import KFold, StratifiedKFold

from parsimon.inputs import checked_target, hold_out, non_numeric, split_tag
from parsimon.model_search import ParsimonySearchCV
from parsimon.running import seed_from
from parsimon.saved import SavedSearch
from parsimon.symbolic import SymbolicRegressor
from parsimon.tables.predictions import numeric, require_columns
from parsimon_core import Model, ParsimonError
from parsimon_core.registry import registry
from parsimon_plugins.formulas.formula import Formula
from parsimon_tracking.recording import Tracking, add_results

TEST_SHARE = 0.25
FEWEST_ROWS = 8
JOB_TAG = "parsimon.job"


@dataclass
class Job:
    """A table, checked, and what to search on it."""

    X: pd.DataFrame
    y: Any
    estimator: Any  # for a feature search; None for a formula
    classify: bool
    tags: dict[str, str]  # from which a rerun builds it again

    @classmethod
    def of(cls, table: pd.DataFrame, target: str, model: str | None, classify: bool) -> Self:
        require_columns(table, [target])
        if table.shape[1] < 2:
            raise ParsimonError(f"The table has no column beside the target {target!r}.")
        estimator = None
        if model:
            estimator, classify = _estimator(model, classify or _holds_labels(table[target]))
        elif classify:
            raise ParsimonError("A formula cannot classify; choose a classifier with --model.")
        y = checked_target(table[target], len(table), numeric=not classify)
        X = numeric(table.drop(columns=target))
        if len(y) < FEWEST_ROWS:
            raise ParsimonError(
                f"Holding rows out takes {FEWEST_ROWS}, and the table has {len(y)}."
            )
        given = json.dumps({"target": target, "model": model, "classify": classify})
        return cls(X, y, estimator, classify, {JOB_TAG: given})

    def searcher(self, max_size: int | None = None, **options: Any) -> Any:
        if self.estimator is None:
            return SymbolicRegressor(max_size=max_size, **options)
        folds = (StratifiedKFold if self.classify else KFold)(5, shuffle=True)
        scoring = "accuracy" if self.classify else "neg_root_mean_squared_error"
        return ParsimonySearchCV(
            self.estimator, cv=folds, scoring=scoring, max_features=max_size, **options
        )


def fit_and_score(
    job: Job, seed: int | None, upload_rows: bool = False, **options: Any
) -> tuple[Formula | SavedSearch, dict[str, Any]]:
    """The model, and a summary for `--json`. After Ctrl-C these are of the best so far.

    The job is left with its training rows alone, so that a large table is not held twice.
    """
    seed, rows = seed_from(seed, options.get("checkpoint")), len(job.y)
    tracking = Tracking(upload_rows, job.tags | split_tag(TEST_SHARE, seed))
    searcher = job.searcher(random_state=seed, tracking=tracking, **options)
    job.X, X_test, job.y, y_test = hold_out(job.X, job.y, TEST_SHARE, seed, job.classify)
    try:
        searcher.fit(job.X, job.y)
    except KeyboardInterrupt:
        if not hasattr(searcher, "stop_reason_"):
            raise

    model: Formula | SavedSearch
    if job.estimator is None:
        model = searcher.formula_
        found = {"formula": str(model), "size": searcher.formula_.size}
    else:
        model = SavedSearch(
            searcher.best_estimator_, list(searcher.get_feature_names_out()), list(job.X)
        )
        params = {k.removeprefix("model__"): v for k, v in searcher.best_params_.items()}
        found = {"params": params, "size": len(model.features)}
    predictions, score = model.predict(X_test), None
    if job.classify or np.isfinite(predictions).all():
        score = float((accuracy_score if job.classify else r2_score)(y_test, predictions))
        if searcher.run_id_:
            add_results(searcher.run_id_, {"test_score": score})
    return model, found | {
        "features": model.features,
        "test_score": score,
        "metric": "accuracy" if job.classify else "R2",
        "rows": rows,
        "test_rows": len(y_test),
        "columns": job.X.shape[1],
        "seed": seed,
        "generations": len(searcher.history_),
        "stop_reason": searcher.stop_reason_,
        "run_id": searcher.run_id_,
        "url": searcher.run_url_,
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
