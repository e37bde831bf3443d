"""Which rows are held out: some at random, whole groups, or the last."""

import json
from typing import Any

import numpy as np
import pandas as pd
from sklearn.model_selection import GroupShuffleSplit, train_test_split
from sklearn.utils import _safe_indexing

from parsimon_core import Array, ParsimonError

SPLIT_TAG = "parsimon.split"


def hold_out(
    X: Any, y: Any, share: float, seed: int, classify: bool, groups: Any, ordered: bool
) -> tuple[Any, Any, Any, Any, Array | None]:
    """X and y for training and for the test, in scikit-learn's order, and the groups for folds.

    At random, classes keep their shares. A group is never cut, also in the order of time.
    """
    rows = np.arange(len(y))
    codes = rows if groups is None else pd.factorize(np.asarray(groups), use_na_sentinel=False)[0]
    if groups is not None and not codes.any():
        raise ParsimonError("Cannot hold rows out: they all have the same group or time.")
    try:
        if ordered:
            train, test = _last(codes, share)
        elif groups is not None:
            splitter = GroupShuffleSplit(1, test_size=share, random_state=seed)
            train, test = next(splitter.split(rows, groups=codes))
        else:
            strata = y if classify else None
            train, test = train_test_split(
                rows, test_size=share, random_state=seed, stratify=strata
            )
    except ValueError as error:
        cause = str(error).split(". ")[0].rstrip(".")
        raise ParsimonError(f"Cannot hold rows out: {cause[0].lower()}{cause[1:]}.") from None
    a, b, c, d = (_safe_indexing(table, part) for table in (X, y) for part in (train, test))
    return a, b, c, d, None if groups is None or ordered else codes[train]


def fit_on(estimator: Any, X: Any, y: Any, groups: Any) -> Any:
    """With the groups, if the estimator cuts folds."""
    wanted = groups is not None and hasattr(estimator, "cv")
    return estimator.fit(X, y, groups=groups) if wanted else estimator.fit(X, y)


def split_tag(share: float, seed: int) -> dict[str, str]:
    """The tag from which a rerun cuts the same rows."""
    return {SPLIT_TAG: json.dumps([share, seed])} if share else {}


def _last(codes: Array, share: float) -> tuple[Array, Array]:
    """The groups that start last are the test, as near to its share as they allow."""
    trained = np.cumsum(np.bincount(codes))[:-1]
    is_test = codes > np.abs(trained - (1 - share) * len(codes)).argmin()
    return np.flatnonzero(~is_test), np.flatnonzero(is_test)
