"""Recipes times seeds times data sets, in parallel and on the same splits."""

import os
from collections.abc import Iterator, Mapping
from dataclasses import KW_ONLY, dataclass
from pathlib import Path
from typing import Any

import joblib
from pydantic import BaseModel, Field, NonNegativeInt, PositiveInt
from rich.console import Console
from rich.progress import track
from sklearn.base import clone

from parsimon.estimator import SearchEstimator
from parsimon.running import workers
from parsimon.studies.report import StudyReport
from parsimon.studies.trial import Place, Trial
from parsimon_core import ParsimonError, Recipe, RecipeError
from parsimon_core.errors import suggest
from parsimon_core.registry import validated


class _Plan(BaseModel):
    runs: PositiveInt
    random_state: NonNegativeInt
    test_size: float = Field(ge=0, lt=1)


@dataclass
class Study:
    """Run an estimator with each recipe, `runs` times, and compare them.

    `recipes` is a list of names, TOML paths or `Recipe`s, or a dict of those by label, in which a
    value may also be a dict of the estimator's parameters. Run i of every recipe has the seed
    `random_state + i` and the split that this seed gives; without `resplit` all runs share the
    first split. A `test_size` of 0 holds no rows out. With `checkpoint`, a folder, each finished
    run is kept there and never repeated.
    """

    estimator: SearchEstimator
    recipes: Any
    _: KW_ONLY
    runs: int = 30
    test_size: float = 0.25
    resplit: bool = True
    random_state: int = 0
    n_jobs: int | None = -1
    checkpoint: str | os.PathLike[str] | None = None
    verbose: bool = False

    def run(self, X: Any, y: Any = None) -> StudyReport:
        """On one data set, or on a dict of `(X, y)` by name."""
        plan = {name: getattr(self, name) for name in _Plan.model_fields}
        validated(_Plan, plan, "the study")
        if y is None and not (isinstance(X, Mapping) and X):
            raise ParsimonError("Give a study X and y, or a dict of (X, y) by name.")
        trials = list(self._trials(X if y is None else {"data": (X, y)}))
        outcomes = [trial.stored() for trial in trials]
        missing = [i for i, outcome in enumerate(outcomes) if outcome is None]
        done = joblib.Parallel(workers(self.n_jobs), return_as="generator", batch_size=1)(
            joblib.delayed(trials[i].perform)() for i in missing
        )
        shown = track(
            done, "Runs", len(missing), console=Console(stderr=True), disable=not self.verbose
        )
        for i, outcome in zip(missing, shown, strict=True):
            outcomes[i] = outcome
        rows = [
            trial.labels | (outcome or {}) for trial, outcome in zip(trials, outcomes, strict=True)
        ]
        return StudyReport(rows, held_out=self.test_size > 0)

    def _trials(self, datasets: Mapping[str, Any]) -> Iterator[Trial]:
        estimators = self._estimators()
        if self.checkpoint is not None:
            Path(self.checkpoint).mkdir(parents=True, exist_ok=True)
        for name, (X, y) in datasets.items():
            if len(X) != len(y):
                raise ParsimonError(f"In {name!r}, X has {len(X)} rows but y has {len(y)}.")
            data_key = joblib.hash((X, y)) if self.checkpoint is not None else None
            for seed in range(self.random_state, self.random_state + self.runs):
                split = (self.test_size, seed if self.resplit else self.random_state)
                for label, estimator in estimators.items():
                    file = None
                    if self.checkpoint is not None:
                        key = joblib.hash((data_key, split, seed, estimator.fingerprint()))
                        file = Path(self.checkpoint, f"{key}.json").resolve()
                    labels = {"dataset": str(name), "recipe": label, "seed": seed}
                    yield Trial(labels, estimator, X, y, split, file, Place.here())

    def _estimators(self) -> dict[str, SearchEstimator]:
        """One per label, checked now and with every name looked up, for workers that lack it."""
        if not isinstance(self.estimator, SearchEstimator):
            raise ParsimonError("A study takes a SymbolicRegressor or a ParsimonySearchCV.")
        given = [self.recipes] if isinstance(self.recipes, str | Recipe) else self.recipes
        pairs = given.items() if isinstance(given, Mapping) else [(None, each) for each in given]
        estimators: dict[str, SearchEstimator] = {}
        valid = self.estimator.get_params()
        for label, choice in pairs:
            changes = choice if isinstance(choice, Mapping) else {"recipe": choice}
            for name in changes.keys() - valid.keys():
                raise RecipeError(
                    f"The estimator has no parameter {name!r}; {suggest(name, valid)}"
                )
            estimator = clone(self.estimator).set_params(**changes).resolved()
            if label is None:
                is_text = isinstance(choice, str | os.PathLike)
                label = Path(str(choice)).stem if is_text else estimator.recipe.settings.name
            label = str(label)
            if label in estimators:
                raise RecipeError(f"Two recipes are called {label!r}; give a dict with labels.")
            named = estimator.recipe.replace(name=label)
            estimators[label] = estimator.set_params(recipe=named, verbose=False)
        if not estimators:
            raise RecipeError("A study needs at least one recipe.")
        return estimators
