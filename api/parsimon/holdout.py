"""Fit on most of a table and score on the rest: the work behind `fit`, `demo` and `study`."""

import json
import math
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
from pandas.util import hash_pandas_object
from sklearn.metrics import accuracy_score, r2_score
from sklearn.model_selection import (
    GroupKFold,
    KFold,
    StratifiedGroupKFold,
    StratifiedKFold,
    TimeSeriesSplit,
)

from parsimon.model_search import ParsimonySearchCV
from parsimon.running import seed_from
from parsimon.saved import SavedSearch
from parsimon.splits import fit_on, hold_out, split_tag
from parsimon.symbolic import SymbolicRegressor
from parsimon.table_options import Reading, Roles
from parsimon.tables import Samples, read_table, samples
from parsimon.tables.roles import place
from parsimon_core import Array, Model, ParsimonError
from parsimon_core.registry import registry
from parsimon_plugins.cells import Cells
from parsimon_plugins.digest import digest
from parsimon_plugins.formulas.formula import Formula
from parsimon_tracking.recording import Tracking, add_results

TEST_SHARE = 0.25
FEWEST_ROWS = 8
FOLDS = 5
JOB_TAG = "parsimon.job"


@dataclass
class Job:
    """A table's samples, checked, and what to search on them."""

    data: Samples
    estimator: Any  # for a feature search; None for a formula
    classify: bool
    tags: dict[str, str]  # from which a rerun builds it again

    @classmethod
    def read(
        cls,
        file: Path,
        target: str,
        model: str | None,
        classify: bool,
        reading: Reading,
        roles: Roles,
    ) -> Self:
        data = samples(read_table(file, **reading.given()), target, **roles.given())
        return cls.of(data, model, classify, reading=reading.given(), roles=roles.given())

    @classmethod
    def of(cls, data: Samples, model: str | None, classify: bool = False, **options: Any) -> Self:
        """`options` are those that made the samples."""
        estimator, y = None, data.y
        if model:
            estimator, classify = _estimator(model, classify or y.dtype.kind in "Ob")
        elif classify or y.dtype.kind == "O":
            raise ParsimonError(
                f"A formula cannot classify, as {y.name!r} asks; choose a classifier with --model."
            )
        if len(y) < FEWEST_ROWS:
            raise ParsimonError(
                f"Holding rows out takes {FEWEST_ROWS}, and the table has {len(y)} with a target."
            )
        y = _labels(y) if classify else Cells(y, str(y.name)).as_numbers("number")
        given = {"target": data.y.name, "model": model, "classify": classify, **options}
        data = replace(data, y=pd.Series(y, data.y.index, name=data.y.name))
        given["digest"] = digest(
            *(hash_pandas_object(t, index=False) % 2**53 for t in (data.X, data.y))
        )
        return cls(data, estimator, classify, {JOB_TAG: json.dumps(given)})

    def hold_out(self, share: float, seed: int) -> tuple[pd.DataFrame, pd.Series]:
        """Keep the training rows alone, so that a large table is not held twice; give the rest."""
        data = self.data
        X, X_test, y, y_test, groups = hold_out(
            data.X, data.y, share, seed, self.classify, data.groups, data.ordered
        )
        self.data = replace(data, X=X, y=y, groups=groups)
        return X_test, y_test

    def searcher(self, max_size: int | None = None, **options: Any) -> Any:
        if self.estimator is None:
            return SymbolicRegressor(max_size=max_size, **options)
        scoring = "accuracy" if self.classify else "neg_root_mean_squared_error"
        return ParsimonySearchCV(
            self.estimator, cv=self._folds(), scoring=scoring, max_features=max_size, **options
        )

    def _folds(self) -> Any:
        """They keep apart what the held-out rows do."""
        if self.data.ordered:
            return TimeSeriesSplit(FOLDS)
        if self.data.groups is None:
            return (StratifiedKFold if self.classify else KFold)(FOLDS, shuffle=True)
        n_groups = len(np.unique(self.data.groups))
        if (trained := n_groups - math.ceil(n_groups * TEST_SHARE)) < 2:
            raise ParsimonError(f"With --model, --group takes 3 groups, and there are {n_groups}.")
        splitter = StratifiedGroupKFold if self.classify else GroupKFold
        return splitter(min(FOLDS, trained), shuffle=True)


def fit_and_score(
    job: Job, seed: int | None, upload_rows: bool = False, **options: Any
) -> tuple[Formula | SavedSearch, dict[str, Any]]:
    """The model, and a summary for `--json`. After Ctrl-C these are of the best so far."""
    seed, rows = seed_from(seed, options.get("checkpoint")), len(job.data.y)
    tracking = Tracking(upload_rows, job.tags | split_tag(TEST_SHARE, seed))
    searcher = job.searcher(random_state=seed, tracking=tracking, **options)
    X_test, y_test = job.hold_out(TEST_SHARE, seed)
    data = job.data
    try:
        fit_on(searcher, data.X, data.y, data.groups)
    except KeyboardInterrupt:
        if not hasattr(searcher, "stop_reason_"):
            raise

    model: Formula | SavedSearch
    if job.estimator is None:
        model = searcher.formula_
        found = {"formula": str(model), "size": searcher.formula_.size}
    else:
        model = SavedSearch(
            searcher.best_estimator_,
            list(searcher.get_feature_names_out()),
            list(data.X),
            searcher.fills_,
        )
        params = {k.removeprefix("model__"): v for k, v in searcher.best_params_.items()}
        found = {"params": params, "size": len(model.features)}
    predictions, score = model.predict(X_test), None
    if job.classify or np.isfinite(predictions).all():
        score = float((accuracy_score if job.classify else r2_score)(y_test, predictions))
        if searcher.run_id_:
            add_results(searcher.run_id_, {"test_score": score})
    return model, found | {
        "target": data.y.name,
        "features": model.features,
        "test_score": score,
        "metric": "accuracy" if job.classify else "R2",
        "rows": rows,
        "test_rows": len(y_test),
        "columns": data.X.shape[1],
        "notes": data.notes,
        "seed": seed,
        "generations": len(searcher.history_),
        "stop_reason": searcher.stop_reason_,
        "run_id": searcher.run_id_,
        "url": searcher.run_url_,
    }


def _labels(y: pd.Series) -> Array:
    """Whole numbers as integers, so that the class 1 is not predicted as 1.0."""
    if y.dtype.kind == "b":
        return y.to_numpy(bool)
    if y.dtype.kind not in "iuf":
        return y.astype(str).to_numpy(object)
    if (broken := y % 1 != 0).any():
        raise ParsimonError(
            f"Classes are words or whole numbers, but {place(y, broken.argmax())} of {y.name!r} "
            f"holds {y[broken].iloc[0]}; --text {y.name!r} takes its values as words."
        )
    return y.to_numpy(int)


def _estimator(name: str, classify: bool) -> tuple[Any, bool]:
    family = registry().build("model", name)
    assert isinstance(family, Model)
    classify = classify or family.build(False) is None
    if (estimator := family.build(classify)) is None:
        raise ParsimonError(f"The {family} cannot classify, and the target holds labels.")
    return estimator, classify
