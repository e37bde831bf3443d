"""Decide how a table reaches the estimator: as it is, or with its text, dates and gaps encoded."""

import warnings
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils import get_tags

from parsimon.encoder import ColumnEncoder
from parsimon_core import ParsimonError
from parsimon_core.errors import listing
from parsimon_plugins.columns import Encoding
from parsimon_plugins.vectors.fold_inputs import FoldInputs
from parsimon_plugins.vectors.problem import ModelProblem, take_columns
from parsimon_plugins.vectors.representation import Candidate
from parsimon_plugins.workers import Failure


def is_composite(estimator: Any) -> bool:
    """Whether it holds other estimators, which may pick columns by name, encode or impute."""
    return any(hasattr(value, "fit") for value in estimator.get_params().values())


def with_inputs(problem: ModelProblem, names: list[str]) -> ModelProblem:
    """The problem, ready for any subset of its columns.

    If text or gaps failed the estimator, the search would drop those columns without a word.
    """
    X = problem.X
    if hasattr(X, "indptr"):
        if not np.isfinite(X.data).all() and (reason := _failure(problem)):
            raise ParsimonError(f"The estimator fails on the NaN or infinity in X ({reason}).")
        return problem
    awkward, plain = _awkward_columns(X, names), _takes_numbers_only(problem)
    if not awkward:
        if isinstance(X, pd.DataFrame):
            if is_composite(problem.estimator) and not plain:
                return problem
            usual = X.dtypes.nunique() == 1 and isinstance(X.dtypes.iloc[0], np.dtype)
            X = X.to_numpy(None if usual else float)
        return replace(problem, X=X, inputs=FoldInputs.plain(X))
    encodable = isinstance(X, pd.DataFrame) and not problem.picks_columns
    # A date by itself would pass for a count of nanoseconds.
    dated = (
        encodable
        and not is_composite(problem.estimator)
        and len([t for t in X.dtypes if t.kind in "Mm"])
    )
    reason = "" if encodable and (plain or dated) else _failure(problem)
    if reason is None:
        return problem
    if encodable:
        encoded = _encoded(problem, names)
        if not (reason and _failure(encoded)):
            return encoded
    raise ParsimonError(
        f"The estimator fails on the text, NaN or infinity in {listing(awkward)} "
        f"({reason}); encode or fill them, for instance in a Pipeline."
    )


def refit(problem: ModelProblem, candidate: Candidate, X: Any) -> Any:
    """The candidate, fitted on all rows. It predicts from the selected columns as they came."""
    model, chosen = problem.configured(candidate), take_columns(X, candidate.support)
    if not problem.encodes:
        return model.fit(chosen, problem.y, **problem.fit_parameters)
    encoder = ColumnEncoder().set_output(transform="default")
    model.fit(encoder.fit_transform(chosen), problem.y, **problem.fit_parameters)
    return Pipeline([("encode", encoder), ("model", model)])


def fills_for(model: Any, chosen: Any) -> dict[Any, float]:
    """What stands in for a gap in each numeric column of a DataFrame, if the model needs it."""
    if not isinstance(chosen, pd.DataFrame) or (numbers := chosen.select_dtypes("number")).empty:
        return {}
    row = chosen.iloc[:1].copy()
    row[numbers.columns] = np.nan
    try:
        with warnings.catch_warnings(action="ignore"):
            model.predict(row)
    except Exception:
        inputs = Encoding.fit(numbers, [str(j) for j in range(numbers.shape[1])]).inputs
        return {numbers.columns[int(made.column)]: made.fill or 0.0 for made in inputs}
    return {}


def _awkward_columns(X: Any, names: list[str]) -> list[str]:
    columns = (column for _, column in X.items()) if isinstance(X, pd.DataFrame) else X.T
    return [name for name, column in zip(names, columns, strict=True) if not _is_clean(column)]


def _is_clean(column: Any) -> bool:
    if column.dtype.kind not in "biuf":
        return False
    if not isinstance(column.dtype, np.dtype):
        column = column.to_numpy(float, na_value=np.nan)
    return bool(np.isfinite(np.asarray(column)).all())


def _takes_numbers_only(problem: ModelProblem) -> bool:
    """Whether it is a known model that refuses gaps, alone or behind a scaler."""
    *before, last = [
        step for _, step in getattr(problem.estimator, "steps", [("", problem.estimator)])
    ]
    return (
        problem.family is not None
        and all(type(step) is StandardScaler for step in before)
        and not (is_composite(last) or get_tags(last).input_tags.allow_nan)
    )


def _encoded(problem: ModelProblem, names: list[str]) -> ModelProblem:
    inputs, layout = FoldInputs.encoded(problem.X, names, problem.folds), problem.layout
    barred = np.setdiff1d(np.arange(len(names)), [*inputs.owner, *layout.keep]).tolist()
    return replace(problem, inputs=inputs, layout=replace(layout, barred=barred))


def _failure(problem: ModelProblem) -> str | None:
    """Why the estimator fails on all columns, if it does."""
    try:
        problem.cross_validate(Candidate({}, np.ones(problem.layout.n_features, bool)))
    except Exception as error:
        return Failure.of(error).reason
    return None
