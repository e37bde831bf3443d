"""The search for features and hyperparameters as a scikit-learn meta-estimator."""

import json
import warnings
from collections.abc import Callable
from copy import deepcopy
from dataclasses import KW_ONLY, dataclass
from functools import partial
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.sparse import issparse
from sklearn.base import MetaEstimatorMixin, is_regressor
from sklearn.exceptions import FitFailedWarning
from sklearn.feature_selection import SelectorMixin
from sklearn.pipeline import Pipeline
from sklearn.utils import get_tags
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted, validate_data

from parsimon.estimator import SearchEstimator
from parsimon.inputs import checked_target, column_names, require_finite
from parsimon.model_inputs import fills_for, is_composite, refit
from parsimon.model_results import cv_results, index_of
from parsimon.model_setup import router, set_up
from parsimon.pyfunc import may_hold_rows, write_model
from parsimon.running import seed_from
from parsimon.saved import SavedSearch
from parsimon_core import Array, Recipe, Report, Search
from parsimon_plugins.vectors.cross_validation import CrossValidation
from parsimon_plugins.vectors.luck import SimplestBeyondLuck
from parsimon_plugins.vectors.problem import ModelProblem, take_columns
from parsimon_tracking.recording import without_autolog

#: For the kinds that a recipe leaves open.
DEFAULTS = {
    "representation": "vectors",
    "initialiser": "latin_hypercube",
    "objective": "cross_validation",
    "complexity": ["features", "inner"],
    "choice": "simplest_within_tolerance",
}


def _model_has(method: str) -> Callable[[Any], bool]:
    return lambda self: hasattr(getattr(self, "best_estimator_", self.estimator), method)


@dataclass(eq=False, repr=False)
class ParsimonySearchCV(SelectorMixin, MetaEstimatorMixin, SearchEstimator):
    """Find the fewest features, and the hyperparameters, with which an estimator scores its best.

    Parameters
    ----------
    estimator : any scikit-learn regressor, classifier or Pipeline
    space : dict of hyperparameter ranges: (low, high), a list of values, a scipy distribution, or
        a Real, Integer or Category. By default the model family's; {} searches features alone.
    cv, scoring : as in cross_val_score
    tolerance : the loss in score that a simpler model may cost, in the scorer's units. By default
        it comes from the spread over the folds and from what a search of this width gains by luck.
    max_features, keep_features : a limit for every candidate; names or indices that all keep
    recipe : name, TOML path or Recipe, default "auto", which is "auto-model"
    scheme, selection, crossover, mutation, bloat_control, complexity, refinement, stop, choice
        Each replaces the recipe's: a name, a dict with "name", an instance, or a list of those.
    population_size, max_generations, max_time : None keeps the recipe's value
    n_jobs : processes that cross-validate; the result does not depend on it
    checkpoint : a folder; after an interruption the same call goes on from there
    random_state, verbose, tracking : the seed, a progress bar, logging to MLflow

    Attributes
    ----------
    support_, best_params_, best_score_, best_estimator_ : the returned model, refitted on all rows.
        `best_score_` is optimistic, since the search chose by it.
    front_ : DataFrame with one row per size: size, loss, score, features, params
    cv_results_, best_index_, n_splits_ : every candidate, as in GridSearchCV
    fills_ : what `predict` puts in a DataFrame's gaps, where `best_estimator_` cannot take them
    history_ : DataFrame with one row per generation
    tolerance_, failures_ : the tolerance used; how many candidates failed, by reason
    run_id_, run_url_, seed_, n_evaluations_, stop_reason_ : the record of the run
    """

    estimator: Any
    _: KW_ONLY
    space: Any = None
    cv: Any = 5
    scoring: Any = None
    tolerance: float | None = None
    max_features: int | None = None
    keep_features: Any = None

    def fit(self, X: Any, y: Any, **metadata: Any) -> Self:
        """`groups` goes to the splitter, the rest to `fit`, `sample_weight` to the scorer too.

        With scikit-learn's metadata routing enabled, each gets what it has asked for.
        """
        self._forget()
        recipe, seed = self.full_recipe(), seed_from(self.random_state, self.checkpoint)
        X = self._table(X, reset=True)
        y = checked_target(y, X.shape[0], numeric=is_regressor(self.estimator))
        with without_autolog():
            problem = set_up(self, X, y, metadata, recipe, seed)
        self._search(recipe, problem, partial(self._conclude, problem, X), seed)
        if self.failures_:
            reason = max(self.failures_, key=self.failures_.__getitem__)
            count = f"{sum(self.failures_.values())} of {self.n_evaluations_} candidates failed"
            warnings.warn(f"{count}, most with {reason}", FitFailedWarning, stacklevel=2)
        return self

    def predict(self, X: Any) -> Array:
        return self._call("predict", X)

    @available_if(_model_has("predict_proba"))
    def predict_proba(self, X: Any) -> Array:
        return self._call("predict_proba", X)

    @available_if(_model_has("predict_log_proba"))
    def predict_log_proba(self, X: Any) -> Array:
        return self._call("predict_log_proba", X)

    @available_if(_model_has("decision_function"))
    def decision_function(self, X: Any) -> Array:
        return self._call("decision_function", X)

    def score(self, X: Any, y: Any, **parameters: Any) -> float:
        """The returned model's score, by the search's own scorer."""
        selected = self._filled(X)
        return float(self.scorer_(self.best_estimator_, selected, y, **parameters))

    def transform(self, X: Any) -> Array:
        """The selected columns."""
        selected = self._selected(X)
        return selected if issparse(selected) else np.asarray(selected)

    def get_metadata_routing(self) -> Any:
        return router(self)

    def loss_on(self, X: Any, y: Any) -> float:
        return -self.score(X, y)

    def outcome(self) -> dict[str, Any]:
        model, size = ", ".join(self.get_feature_names_out()), int(self.support_.sum())
        model += "".join(f"; {name}={value!r}" for name, value in self.best_params_.items())
        return {"model": model, "loss": -self.best_score_, "size": size, "genome_size": size}

    def full_recipe(self) -> Recipe:
        recipe = self._recipe("auto-model").replace(tolerance=self.tolerance)
        recipe = recipe.with_defaults(**DEFAULTS)
        recipe.check(ModelProblem)
        return recipe

    @property
    def classes_(self) -> Array:
        return self.best_estimator_.classes_

    def __sklearn_tags__(self) -> Any:
        tags, inner = super().__sklearn_tags__(), get_tags(self.estimator)
        tags.estimator_type = inner.estimator_type
        tags.classifier_tags = deepcopy(inner.classifier_tags)
        tags.regressor_tags = deepcopy(inner.regressor_tags)
        tags.target_tags = deepcopy(inner.target_tags)
        tags.target_tags.required = True
        tags.input_tags.allow_nan = inner.input_tags.allow_nan
        tags.input_tags.sparse = inner.input_tags.sparse
        tags.input_tags.positive_only = inner.input_tags.positive_only
        return tags

    def _get_support_mask(self) -> Array:
        check_is_fitted(self)
        return self.support_

    def _call(self, method: str, X: Any) -> Array:
        selected = self._filled(X)
        return getattr(self.best_estimator_, method)(selected)

    def _selected(self, X: Any) -> Any:
        """The selected columns as they came."""
        check_is_fitted(self)
        table = self._table(X, reset=False)
        if hasattr(self, "feature_names_in_") and isinstance(table, np.ndarray):
            table = pd.DataFrame(table, columns=self.feature_names_in_)
        return take_columns(table, self.support_)

    def _filled(self, X: Any) -> Any:
        selected = self._selected(X)
        return (
            selected.fillna(self.fills_) if self.fills_ and hasattr(selected, "iloc") else selected
        )

    def _table(self, X: Any, reset: bool) -> Any:
        """A DataFrame as it is, anything else as an array, in which a pipeline may take gaps."""
        if isinstance(X, pd.DataFrame) and X.size:
            return validate_data(self, X, reset=reset, skip_check_array=True)
        tags = get_tags(self.estimator).input_tags
        encodes = isinstance(getattr(self, "best_estimator_", None), Pipeline)
        strict = not (encodes or is_composite(self.estimator) or tags.allow_nan)
        table = validate_data(
            self,
            X,
            reset=reset,
            dtype="numeric" if strict else None,
            accept_sparse=tags.sparse and ["csr"],
            ensure_all_finite=strict and issparse(X),
        )
        if strict and not issparse(X):
            require_finite(table, column_names(X, table.shape[1]))
        return table

    def _conclude(self, problem: ModelProblem, X: Any, search: Search) -> Report:
        front, chosen = search.result()
        names = np.array(column_names(X, X.shape[1]), object)
        candidates = [search.representation.decode(genome) for genome in front.genomes]
        self.best_params_, self.support_ = candidates[chosen]
        self.best_score_ = -float(front.loss[chosen])
        self.best_estimator_ = refit(problem, candidates[chosen], X)
        self.fills_ = fills_for(self.best_estimator_, take_columns(X, self.support_))
        self.scorer_, self.n_splits_ = problem.scorer, len(problem.folds)
        choice = search.recipe["choice"][0]
        derived = isinstance(choice, SimplestBeyondLuck)
        self.tolerance_ = choice.within(front, search) if derived else search.tolerance
        self.failures_ = dict(search.failures)
        if isinstance(search.objective, CrossValidation):
            self.cv_results_ = cv_results(search.objective.trials(), self.n_splits_)
            self.best_index_ = index_of(candidates[chosen], self.cv_results_)
        table = pd.DataFrame({"size": front.size, "loss": front.loss, "score": -front.loss})
        table["features"] = [tuple(names[candidate.support]) for candidate in candidates]
        table["params"] = [candidate.parameters for candidate in candidates]
        # Each size shows its best, but the returned model stands for its own size.
        table = table.iloc[[chosen, *front.order]].drop_duplicates("size")
        self.front_ = table.sort_values("size", ignore_index=True)
        return self._report(list(names))

    def _report(self, columns: list[str]) -> Report:
        outcome, features = self.outcome(), list(self.get_feature_names_out())
        as_json = partial(json.dumps, default=repr)
        files: dict[str, Callable[[Path], object]] = {
            "features.txt": lambda path: path.write_text("\n".join(features), "utf-8"),
            "front.json": lambda path: path.write_text(as_json(self.front_.to_dict("records"))),
        }
        holders, upload = may_hold_rows(self.best_estimator_), "whole"
        if holders and not getattr(self.tracking, "upload_rows", False):
            upload = (
                f"withheld, since {', '.join(holders)} may hold training rows; "
                "tracking=Tracking(upload_rows=True) uploads it"
            )
        else:
            model = SavedSearch(self.best_estimator_, features, columns, self.fills_)
            files["model"] = partial(write_model, model)
        metrics = {"loss": outcome["loss"], "size": outcome["size"], "tolerance": self.tolerance_}
        texts = {"model": outcome["model"], "model_upload": upload}
        return Report(metrics, texts, files)
