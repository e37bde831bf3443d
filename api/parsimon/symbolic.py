"""The formula search as a scikit-learn regressor."""

import time
from dataclasses import dataclass
from functools import partial
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import RegressorMixin
from sklearn.utils.validation import check_is_fitted, column_or_1d, validate_data

from parsimon.estimator import SearchEstimator
from parsimon.inputs import checked_target, column_names
from parsimon.pyfunc import write_model
from parsimon.running import seed_from
from parsimon_core import Array, ParsimonError, Recipe, RecipeError, Report, Search
from parsimon_core.errors import listing
from parsimon_plugins.columns import Encoding
from parsimon_plugins.formulas.formula import Formula
from parsimon_plugins.trees.operators import Ptc2
from parsimon_plugins.trees.problem import RegressionProblem

#: For the kinds that a recipe leaves open.
DEFAULTS = {
    "representation": "trees",
    "function": ["add", "sub", "mul", "div"],
    "initialiser": "ptc2",
    "objective": "regression",
    "loss": "squared",
    "complexity": "size",
    "choice": "best_on_validation",
}
IMPORTANCE_ROWS = 256


@dataclass(kw_only=True, eq=False, repr=False)
class SymbolicRegressor(RegressorMixin, SearchEstimator):
    """Find a formula by genetic programming.

    Parameters
    ----------
    recipe : name, TOML path or Recipe, default "auto", which is "auto-formula"
    functions : list of function names, such as ["add", "mul", "sin"]
    loss : "squared" (the default), "absolute", "huber", "quantile" or a plugin's
    max_size : the most nodes that a returned formula prints with
    max_depth, max_nesting : the most levels in a term, and the most functions inside each other
    initial : a formula or a list of them, as text or `Formula`, to start the search from
    warm_start : start the next fit from this one's front
    scheme, selection, crossover, mutation, bloat_control, complexity, refinement, stop, choice
        Each replaces the recipe's: a name, a dict with "name", an instance, or a list of those.
    population_size, max_generations, max_time : None keeps the recipe's value
    n_jobs : threads that evaluate trees; the result does not depend on it
    checkpoint : a folder; after an interruption the same call goes on from there
    random_state, verbose, tracking : the seed, a progress bar, logging to MLflow

    Attributes
    ----------
    formula_ : Formula, in the column names and units of the data
    tree_size_ : the nodes of its tree before simplifying, with a weighted column as one
    feature_importances_ : its `importance` on a sample of the rows, for each column
    front_ : DataFrame with the size, the loss on all rows and the formula of each best trade-off
    history_ : DataFrame with one row per generation
    run_id_, run_url_, seed_, n_evaluations_, stop_reason_ : the record of the run
    """

    functions: Any = None
    loss: Any = None
    max_size: int | None = None
    max_depth: int | None = None
    max_nesting: int | None = None
    initial: Any = None
    warm_start: bool = False

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        recipe, seed = self.full_recipe(), seed_from(self.random_state, self.checkpoint)
        began = time.perf_counter()
        if warm := self.warm_start and hasattr(self, "front_"):
            others = self.front_["formula"][self.front_["formula"] != self.formula_]
            step = 1 + len(others) // recipe.settings.population_size
            recipe = _seeded(recipe, [self.formula_, *others[::-step]])
        else:
            self._forget()
        X = self._table(X, reset=not warm)
        target = column_or_1d(checked_target(y, len(X), numeric=True), warn=True)
        weights = None if sample_weight is None else _checked_weights(sample_weight, len(X))
        if weights is not None and not weights.all():
            X, target, weights = X[weights > 0], target[weights > 0], weights[weights > 0]
        encoding = Encoding.fit(X, column_names(X, X.shape[1]))
        if warm:  # the front may name categories that these rows lack
            earlier = {made.name: made for made in self.formula_.encoding.inputs}
            inputs = earlier | {made.name: made for made in encoding.inputs}
            encoding = Encoding(tuple(inputs.values()), encoding.columns)
        problem = RegressionProblem(encoding.transform(X), target, encoding, weights)
        problem.seconds += time.perf_counter() - began
        self._search(recipe, problem, self._conclude, seed)
        return self

    def predict(self, X: Any) -> Array:
        check_is_fitted(self)
        X = self._table(X, reset=False)
        return self.formula_.predict(X if hasattr(self, "feature_names_in_") else np.asarray(X))

    def choose(self, size: int) -> Self:
        """Make the front's most accurate formula of at most this size the model."""
        check_is_fitted(self)
        row = int(self.front_["size"].searchsorted(size, side="right")) - 1
        if row < 0:
            raise ParsimonError(f"The front has the sizes {listing(self.front_['size'], 50)}.")
        self._adopt(self.front_["formula"].iloc[row])
        return self

    def loss_on(self, X: Any, y: Any) -> float:
        with np.errstate(all="ignore"):
            return float(self._loss_.loss(self.predict(X)[None], np.asarray(y, float).ravel())[0])

    def outcome(self) -> dict[str, Any]:
        loss = self.front_["loss"][self.front_["formula"] == self.formula_].iloc[0]
        sizes = {"size": self.formula_.size, "genome_size": self.tree_size_}
        return {"model": str(self.formula_), "loss": float(loss), **sizes}

    def full_recipe(self) -> Recipe:
        functions = self.functions
        if isinstance(functions, str):
            functions = [name.strip() for name in functions.split(",")]
        recipe = self._recipe("auto-formula").replace(function=functions, loss=self.loss)
        recipe = recipe.with_defaults(**DEFAULTS)
        limits = {name: getattr(self, name) for name in ("max_size", "max_depth", "max_nesting")}
        if limits := {name: value for name, value in limits.items() if value is not None}:
            recipe = recipe.replace(representation=recipe["representation"][0].settings() | limits)
        if self.initial is not None:
            given = [self.initial] if isinstance(self.initial, str | Formula) else self.initial
            recipe = _seeded(recipe, given)
        recipe.check(RegressionProblem)
        return recipe

    def _table(self, X: Any, reset: bool) -> Any:
        if isinstance(X, pd.DataFrame) and X.size:
            return validate_data(self, X, reset=reset, skip_check_array=True)
        return validate_data(self, X, reset=reset, dtype=None, ensure_all_finite=False)

    def _adopt(self, formula: Formula) -> None:
        self.formula_, (self.tree_size_, importance) = formula, self._members_[formula]
        self.feature_importances_ = np.array([importance.get(c, 0.0) for c in formula.columns])

    def _conclude(self, search: Search) -> Report:
        front, chosen = search.result()
        table = pd.DataFrame({name: front[name] for name in ("size", "loss", "formula")})
        self.front_ = table.sort_values(
            ["size", "loss"], ascending=[True, False], ignore_index=True
        )
        X = search.problem.X  # type: ignore[attr-defined]
        sample = X[:: 1 + len(X) // IMPORTANCE_ROWS]
        self._members_ = {
            formula: (len(tree), formula.importance_in(sample))
            for formula, tree in zip(front["formula"], front.genomes, strict=True)
        }
        self._loss_ = search.recipe["loss"][0]
        self._adopt(front["formula"][chosen])
        rows = self.front_.assign(formula=self.front_["formula"].map(str))
        names = ("loss", "validation_loss", "size")
        return Report(
            metrics={name: front[name][chosen] for name in names if name in front.columns},
            texts={"model": str(self.formula_), "model_upload": "whole"},
            files={
                "formula.txt": lambda path: path.write_text(str(self.formula_), "utf-8"),
                "model": partial(write_model, self.formula_),
                "front.json": lambda path: rows.to_json(path, orient="records"),
            },
        )


def _seeded(recipe: Recipe, formulas: Any) -> Recipe:
    own = recipe["initialiser"][0]
    if not isinstance(own, Ptc2):
        raise RecipeError(f"Starting from formulas needs the initialiser 'ptc2', not the {own}.")
    texts = [*map(str, formulas), *getattr(own, "formulas", ())]
    return recipe.replace(initialiser=own.settings() | {"name": "formulas", "formulas": texts})


def _checked_weights(sample_weight: Any, n: int) -> Array:
    weights = np.asarray(sample_weight, float)
    weights = np.full(n, weights) if weights.ndim == 0 else weights
    if weights.shape != (n,):
        raise ParsimonError(f"X has {n} rows but sample_weight has the shape {weights.shape}.")
    if not (np.isfinite(weights).all() and weights.min() >= 0 and weights.any()):
        raise ParsimonError("Each sample_weight must be finite and not negative, and not all zero.")
    return weights
