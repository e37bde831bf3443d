"""Checks on the data that the estimators and the command line share."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from parsimon_core import Array, ParsimonError
from parsimon_core.errors import listing


def column_names(X: Any, n_columns: int) -> list[str]:
    """A DataFrame's own names if they are all text, as in scikit-learn; else x0, x1, ..."""
    names = list(getattr(X, "columns", ()))
    if not (names and all(isinstance(name, str) for name in names)):
        return [f"x{j}" for j in range(n_columns)]
    return [str(name) for name in names]


def non_numeric(X: Any) -> list[Any]:
    """The columns of a DataFrame whose type is not a number or a boolean."""
    dtypes = X.dtypes.items() if isinstance(X, pd.DataFrame) else ()
    return [name for name, dtype in dtypes if dtype.kind not in "biufc"]


def require_numbers(X: Any) -> None:
    for name in non_numeric(X):
        column = X[name].astype(object)
        words = np.flatnonzero(pd.to_numeric(column, errors="coerce").isna() & column.notna())
        if len(words):
            raise ParsimonError(
                f"The column {name!r} is not numeric: row {words[0] + 1} holds "
                f"{column.iloc[words[0]]!r}; encode it or leave it out."
            )


def require_finite(X: Array, names: Sequence[str]) -> None:
    if X.dtype.kind == "f" and not (finite := np.isfinite(X)).all():
        columns = [names[j] for j in np.flatnonzero(~finite.all(axis=0)).tolist()]
        raise ParsimonError(
            f"The input has NaN or infinity in the column{'s' * (len(columns) > 1)} "
            f"{listing(columns)}, first in row {finite.all(axis=1).argmin() + 1}; "
            "fill those cells or drop their rows."
        )


def checked_target(y: Any, n_rows: int, numeric: bool) -> Array:
    """The target as an array with one known value for each row."""
    if y is None:
        raise ParsimonError("A search requires y to be passed, but the target y is None.")
    if numeric and isinstance(y, pd.Series):
        require_numbers(y.to_frame("y" if y.name is None else y.name))
    y = np.asarray(y)
    if y.shape[:1] != (n_rows,):
        raise ParsimonError(f"X has {n_rows} rows but y has {len(np.atleast_1d(y))}.")
    missing = pd.isna(y)
    if numeric and not missing.any() and y.dtype.kind != "c":
        y = y.astype(float, copy=False)
    if y.dtype.kind == "f":
        missing = ~np.isfinite(y)
    if missing.any():
        raise ParsimonError(
            f"The target y has NaN or infinity in {missing.sum()} of its rows, first in row "
            f"{np.argwhere(missing)[0, 0] + 1}; drop those rows."
        )
    return y
