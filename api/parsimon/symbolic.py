"""The formula search as a scikit-learn regressor."""

from dataclasses import dataclass
from functools import partial
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import RegressorMixin
from sklearn.utils.validation import check_is_fitted, column_or_1d, validate_data

from parsimon.estimator import SearchEstimator
from parsimon.inputs import checked_target, column_names, require_finite, require_numbers
from parsimon.pyfunc import write_model
from parsimon.running import seed_from
from parsimon_core import Array, Recipe, Report, Search
from parsimon_plugins.trees.formula import Formula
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


@dataclass(kw_only=True, eq=False, repr=False)
class SymbolicRegressor(RegressorMixin, SearchEstimator):
    """Find a formula by genetic programming.

    Parameters
    ----------
    recipe : name, TOML path or Recipe, default "auto", which is "ehd-gp"
    functions : list of function names, such as ["add", "mul", "sin"]
    loss : the loss component, by default "squared"
    max_size : the most nodes that a returned formula prints with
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
    front_ : DataFrame with the size, the loss on all rows and the formula of each best trade-off
    history_ : DataFrame with one row per generation
    run_id_, run_url_, seed_, n_evaluations_, stop_reason_ : the record of the run
    """

    functions: Any = None
    loss: Any = None
    max_size: int | None = None

    def fit(self, X: Any, y: Any) -> Self:
        self._forget()
        recipe, seed = self.full_recipe(), seed_from(self.random_state, self.checkpoint)
        table = self._numbers(X, reset=True)
        target = column_or_1d(checked_target(y, len(table), numeric=True), warn=True)
        problem = RegressionProblem(table, target, column_names(X, table.shape[1]))
        self._search(recipe, problem, self._conclude, seed)
        return self

    def predict(self, X: Any) -> Array:
        check_is_fitted(self)
        return self.formula_.predict(self._numbers(X, reset=False))

    def loss_on(self, X: Any, y: Any) -> float:
        loss, target = self.full_recipe()["loss"][0], np.asarray(y, float).ravel()
        with np.errstate(all="ignore"):
            return float(loss.loss(self.predict(X)[None], target)[0])

    def outcome(self) -> dict[str, Any]:
        loss = self.front_["loss"][self.front_["formula"] == self.formula_].iloc[0]
        sizes = {"size": self.formula_.size, "genome_size": self.tree_size_}
        return {"model": str(self.formula_), "loss": float(loss), **sizes}

    def full_recipe(self) -> Recipe:
        functions = self.functions
        if isinstance(functions, str):
            functions = [name.strip() for name in functions.split(",")]
        recipe = self._recipe("ehd-gp").replace(function=functions, loss=self.loss)
        recipe = recipe.with_defaults(**DEFAULTS)
        recipe.check(RegressionProblem)
        if self.max_size is None:
            return recipe
        limited = recipe["representation"][0].settings() | {"max_size": self.max_size}
        return recipe.replace(representation=limited)

    def _numbers(self, X: Any, reset: bool) -> Array:
        require_numbers(X)
        dtypes = [np.float64, np.float32]
        table = validate_data(self, X, reset=reset, dtype=dtypes, ensure_all_finite=False)
        require_finite(table, column_names(X, table.shape[1]))
        return table

    def _conclude(self, search: Search) -> Report:
        front, chosen = search.result()
        self.formula_: Formula = front["formula"][chosen]
        self.tree_size_ = len(front.genomes[chosen])
        table = pd.DataFrame({name: front[name] for name in ("size", "loss", "formula")})
        self.front_ = table.sort_values("size", ignore_index=True)
        rows = self.front_.assign(formula=self.front_["formula"].map(str))
        return Report(
            metrics={name: front[name][chosen] for name in ("loss", "validation_loss", "size")},
            texts={"model": str(self.formula_), "model_upload": "whole"},
            files={
                "formula.txt": lambda path: path.write_text(str(self.formula_), "utf-8"),
                "model": partial(write_model, self.formula_),
                "front.json": lambda path: rows.to_json(path, orient="records"),
            },
        )
