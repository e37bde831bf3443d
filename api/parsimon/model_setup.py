"""Turn `ParsimonySearchCV`'s parameters into a problem, and refuse those that cannot work."""

from collections.abc import Mapping
from copy import copy
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone, is_classifier
from sklearn.metrics import check_scoring, get_scorer_names
from sklearn.model_selection import check_cv
from sklearn.utils import get_tags
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import column_or_1d

from parsimon.inputs import column_names, non_numeric
from parsimon_core import Array, Model, ParsimonError, Recipe, RecipeError
from parsimon_core.errors import listing, suggest
from parsimon_plugins.vectors.genes import Layout, as_gene
from parsimon_plugins.vectors.problem import ModelProblem, family_of, final_step
from parsimon_plugins.vectors.representation import Candidate
from parsimon_plugins.workers import Failure


def is_composite(estimator: Any) -> bool:
    """Whether it holds other estimators, which may pick columns by name, encode or impute."""
    return any(hasattr(value, "fit") for value in estimator.get_params().values())


def set_up(
    given: Any,
    X: Any,
    y: Array,
    groups: Any,
    fit_parameters: Mapping[str, Any],
    recipe: Recipe,
    seed: int,
) -> ModelProblem:
    """The problem for `given`, a `ParsimonySearchCV`."""
    inner_seed, fold_seed = map(int, np.random.SeedSequence(seed).generate_state(2) >> 1)
    estimator, names = _seeded(given.estimator, inner_seed), column_names(X, X.shape[1])
    tags = get_tags(estimator)
    if tags.input_tags.pairwise:
        raise ParsimonError("Features cannot be chosen from a precomputed kernel or distances.")
    if y.ndim > 1 and not tags.target_tags.multi_output:
        y = column_or_1d(y, warn=True)
    if is_classifier(estimator):
        check_classification_targets(y)
    if isinstance(X, pd.DataFrame) and not (is_composite(estimator) or non_numeric(X)):
        X = X.to_numpy(float if X.dtypes.nunique() > 1 or X.isna().any(axis=None) else None)

    folds = _folds(given.cv, X, y, groups, is_classifier(estimator), fold_seed)
    prefix, last = final_step(estimator)
    family: Model | None = recipe["model"][0] if recipe["model"] else family_of(last)
    if family and not family.covers(last):
        raise RecipeError(f"The {family} does not cover {type(last).__name__}.")
    space = given.space
    if space is None:
        default = family.space(last, min(len(train) for train, _ in folds)) if family else {}
        space = {prefix + name: gene for name, gene in default.items()}
    keep = _kept(given.keep_features, names)
    layout = Layout(_genes(space, estimator), len(names), _limit(given.max_features, keep), keep)
    scorer = _scorer(estimator, given.scoring)
    problem = ModelProblem(
        estimator, X, y, folds, given.scoring, scorer, fit_parameters, layout, family
    )
    _try_awkward_columns(problem, names)
    return problem


def _seeded(estimator: Any, seed: int) -> Any:
    """A clone whose open `random_state`s are set, so that a candidate has one score."""
    unset = [
        name
        for name, value in estimator.get_params().items()
        if name.rpartition("__")[2] == "random_state" and value is None
    ]
    return clone(estimator).set_params(**dict.fromkeys(unset, seed))


def _folds(
    cv: Any, X: Any, y: Array, groups: Any, classifier: bool, seed: int
) -> list[tuple[Array, Array]]:
    try:
        splitter = copy(check_cv(cv, y, classifier=classifier))
        if getattr(splitter, "random_state", 0) is None:
            splitter.random_state = seed
        rows = np.arange(len(y))
        folds = [(rows[train], rows[test]) for train, test in splitter.split(X, y, groups)]
    except ValueError as error:
        raise ParsimonError(f"Cannot cut the folds: {error}") from None
    if not folds:
        raise ParsimonError("cv gave no folds; a generator of folds serves only one fit.")
    return folds


def _scorer(estimator: Any, scoring: Any) -> Any:
    if isinstance(scoring, str) and scoring not in get_scorer_names():
        raise ParsimonError(
            f"There is no scorer {scoring!r}; {suggest(scoring, get_scorer_names())}"
        )
    if not (scoring is None or isinstance(scoring, str) or callable(scoring)):
        raise ParsimonError(f"scoring must be one name or one callable, not {scoring!r}.")
    return check_scoring(estimator, scoring)


def _genes(space: Any, estimator: Any) -> dict[str, Any]:
    if not isinstance(space, Mapping):
        raise ParsimonError(f"space must be a dict of ranges by parameter name, not {space!r}.")
    valid = estimator.get_params()
    for name in space.keys() - valid.keys():
        owner = type(estimator).__name__
        raise ParsimonError(f"{owner} has no parameter {name!r}; {suggest(name, valid)}")
    return {name: as_gene(given, name) for name, given in space.items()}


def _kept(wanted: Any, names: list[str]) -> list[int]:
    kept = set()
    for item in np.array([] if wanted is None else wanted, object).ravel():
        if isinstance(item, str) and item in names:
            kept.add(names.index(item))
        elif (
            isinstance(item, Integral)
            and not isinstance(item, bool)
            and 0 <= int(item) < len(names)
        ):
            kept.add(int(item))
        else:
            raise ParsimonError(
                f"keep_features has no column {item!r}; {suggest(str(item), names)}"
            )
    return sorted(kept)


def _limit(most: Any, keep: list[int]) -> int | None:
    fewest = max(1, len(keep))
    if most is not None and not (isinstance(most, Integral) and int(most) >= fewest):
        raise ParsimonError(f"max_features must be a whole number from {fewest}, not {most!r}.")
    return None if most is None else int(most)


def _try_awkward_columns(problem: ModelProblem, names: list[str]) -> None:
    """If text or gaps fail the estimator, the search would drop those columns without a word."""
    table = pd.DataFrame(problem.X, copy=False).set_axis(names, axis=1)
    gaps = table.isna().any() | table.select_dtypes("floating").abs().eq(np.inf).any()
    if awkward := list(dict.fromkeys([*non_numeric(table), *gaps.index[gaps]])):
        try:
            problem.cross_validate(Candidate({}, np.ones(len(names), bool)))
        except Exception as error:
            raise ParsimonError(
                f"The estimator fails on the text, NaN or infinity in {listing(awkward)} "
                f"({Failure.of(error).reason}); encode or fill them, for instance in a Pipeline."
            ) from error
