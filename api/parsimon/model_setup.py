"""Turn `ParsimonySearchCV`'s parameters into a problem, and refuse those that cannot work."""

from collections.abc import Mapping
from copy import copy
from numbers import Integral
from typing import Any

import numpy as np
from sklearn import get_config
from sklearn.base import ClassifierMixin, RegressorMixin, clone, is_classifier
from sklearn.metrics import check_scoring, get_scorer_names
from sklearn.model_selection import check_cv
from sklearn.pipeline import Pipeline
from sklearn.utils import get_tags
from sklearn.utils.metadata_routing import MetadataRouter, MethodMapping, process_routing
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import column_or_1d

from parsimon.inputs import column_names
from parsimon.model_inputs import with_inputs
from parsimon_core import Array, Model, ParsimonError, Recipe, RecipeError
from parsimon_core.errors import suggest
from parsimon_plugins.vectors.genes import Layout, as_gene
from parsimon_plugins.vectors.problem import ModelProblem, family_of, final_step


def set_up(
    given: Any,
    X: Any,
    y: Array,
    metadata: Mapping[str, Any],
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

    for_fit, for_score, for_split = _routed(given, metadata)
    folds = _folds(given.cv, X, y, for_split, is_classifier(estimator), fold_seed)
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
        *(estimator, X, y, folds, given.scoring, scorer, for_fit, layout, family),
        score_parameters=for_score,
        metric=_metric(estimator, given.scoring),
        config=get_config(),
    )
    return with_inputs(problem, names)


def router(given: Any) -> MetadataRouter:
    """Who may ask for metadata, where scikit-learn's routing is enabled."""
    scoring = MethodMapping().add(caller="fit", callee="score").add(caller="score", callee="score")
    return (
        MetadataRouter(owner=given)
        .add(
            estimator=given.estimator,
            method_mapping=MethodMapping().add(caller="fit", callee="fit"),
        )
        .add(scorer=_scorer(given.estimator, given.scoring), method_mapping=scoring)
        .add(splitter=given.cv, method_mapping=MethodMapping().add(caller="fit", callee="split"))
    )


def _routed(given: Any, metadata: Mapping[str, Any]) -> list[dict[str, Any]]:
    """What goes to the estimator's `fit`, to the scorer and to the splitter."""
    metadata = {name: value for name, value in metadata.items() if value is not None}
    if get_config()["enable_metadata_routing"]:
        routed = process_routing(given, "fit", **metadata)
        return [dict(routed.estimator.fit), dict(routed.scorer.score), dict(routed.splitter.split)]
    for_split = {"groups": metadata.pop("groups", None)}
    return [metadata, {k: v for k, v in metadata.items() if k == "sample_weight"}, for_split]


def _metric(estimator: Any, scoring: Any) -> str | None:
    """The name of the scorer, also where it is the estimator's usual `score`."""
    if scoring is not None:
        return scoring if isinstance(scoring, str) else None
    while type(estimator) is Pipeline:
        estimator = estimator.steps[-1][1]
    usual = {RegressorMixin.score: "r2", ClassifierMixin.score: "accuracy"}
    method = getattr(type(estimator), "score", None)
    if getattr(method, "__qualname__", "") == "KNeighborsClassifier.score":  # it only passes on
        return "accuracy"
    return usual.get(method)


def _seeded(estimator: Any, seed: int) -> Any:
    """A clone whose open `random_state`s are set, so that a candidate has one score."""
    unset = [
        name
        for name, value in estimator.get_params().items()
        if name.rpartition("__")[2] == "random_state" and value is None
    ]
    return clone(estimator).set_params(**dict.fromkeys(unset, seed))


def _folds(
    cv: Any, X: Any, y: Array, metadata: Mapping[str, Any], classifier: bool, seed: int
) -> list[tuple[Array, Array]]:
    try:
        splitter = copy(check_cv(cv, y, classifier=classifier))
        if getattr(splitter, "random_state", 0) is None:
            splitter.random_state = seed
        rows = np.arange(len(y))
        folds = [(rows[train], rows[test]) for train, test in splitter.split(X, y, **metadata)]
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
