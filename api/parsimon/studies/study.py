"""Recipes times seeds times data sets, in parallel and on the same splits."""

import json
import os
from collections.abc import Iterator, Mapping
from dataclasses import KW_ONLY, dataclass
from pathlib import Path
from typing import Any, Literal
from uuid import uuid4

import joblib
from pydantic import BaseModel, Field, NonNegativeInt, PositiveInt
from rich.console import Console
from rich.progress import track
from sklearn.base import clone

from parsimon.checkpoints import kept_text
from parsimon.estimator import SearchEstimator
from parsimon.running import workers
from parsimon.studies.report import StudyReport
from parsimon.studies.trial import Trial
from parsimon_core import ParsimonError, Recipe, RecipeError, Report
from parsimon_core.errors import suggest
from parsimon_core.files import check_version, write_atomically
from parsimon_core.registry import validated
from parsimon_plugins.sharing import Shared
from parsimon_tracking.recording import Recording, Tracking, warning_only

FORMAT_VERSION = 1


class _Plan(BaseModel):
    runs: PositiveInt
    random_state: NonNegativeInt
    test_size: float = Field(ge=0, lt=1)
    split: Literal["random", "time"]


@dataclass
class Study:
    """Run an estimator with each recipe, `runs` times, and compare them.

    `recipes` is a list of names, TOML paths or `Recipe`s, or a dict of those by label, in which a
    value may also be a dict of the estimator's parameters. Run i of every recipe has the seed
    `random_state + i` and the split that this seed gives; without `resplit` all runs share the
    first split. With `split="time"` the last rows are held out, and with a `test_size` of 0 none.
    With `checkpoint`, a folder, each finished run is kept there and never repeated.
    """

    estimator: SearchEstimator
    recipes: Any
    _: KW_ONLY
    runs: int = 30
    test_size: float = 0.25
    split: str = "random"
    resplit: bool = True
    random_state: int = 0
    n_jobs: int | None = -1
    checkpoint: str | os.PathLike[str] | None = None
    verbose: bool = False

    def run(self, X: Any, y: Any = None, groups: Any = None) -> StudyReport:
        """On one data set, or on a dict of `(X, y)` or `(X, y, groups)` by name.

        A group's rows are held out together, and a model search gets the groups for its folds.
        """
        plan = {name: getattr(self, name) for name in _Plan.model_fields}
        validated(_Plan, plan, "the study")
        if y is None and not (isinstance(X, Mapping) and X):
            raise ParsimonError("Give a study X and y, or a dict of (X, y) by name.")
        if y is None and groups is not None:
            raise ParsimonError("With several data sets, give each its own (X, y, groups).")
        trials = list(self._trials(X if y is None else {"data": (X, y, groups)}))
        rows = [trial.labels | self._stored(trial) for trial in trials]
        missing = [i for i, row in enumerate(rows) if "curves" not in row]
        parent = self._parent(trials, plan)
        try:
            done = joblib.Parallel(
                workers(self.n_jobs), return_as="generator_unordered", batch_size=1
            )(joblib.delayed(Trial.perform)(trials[i], i) for i in missing)
            console = Console(stderr=True)
            for i, outcome, messages in track(
                done, "Runs", len(missing), console=console, disable=not self.verbose
            ):
                if parent:
                    outcome["run_id"] = parent.adopt(messages, _held_out(outcome)).run_id
                self._store(trials[i], outcome)
                rows[i] |= outcome
        except BaseException as error:
            if parent:
                parent.finish(
                    "KILLED" if isinstance(error, KeyboardInterrupt) else "FAILED", Report()
                )
            raise
        report = StudyReport(rows, held_out=self.test_size > 0)
        if parent:
            table = {"runs.json": lambda path: path.write_text(report.to_json())}
            files = Report(files={"report.html": report.save, **table})
            report.run_id, report.url = parent.finish("FINISHED", files)
        return report

    def _trials(self, datasets: Mapping[str, Any]) -> Iterator[Trial]:
        estimators = self._estimators()
        # Sent now, since joblib's Dask backend waits for ever on a task that does not pickle.
        shared = {label: Shared(estimator) for label, estimator in estimators.items()}
        for name, (X, y, *rest) in datasets.items():
            given = (X, y, groups := rest[0] if rest else None)
            for label, column in {"y": y, "groups": y if groups is None else groups}.items():
                if len(X) != len(column):
                    raise ParsimonError(
                        f"In {name!r}, X has {len(X)} rows but {label} has {len(column)}."
                    )
            data, data_key = Shared(given), self.checkpoint is not None and joblib.hash(given)
            for seed in range(self.random_state, self.random_state + self.runs):
                split = (
                    self.test_size,
                    seed if self.resplit else self.random_state,
                    self.split == "time",
                )
                for label, estimator in estimators.items():
                    key = (
                        joblib.hash((data_key, split, seed, estimator.fingerprint()))
                        if data_key
                        else None
                    )
                    labels = {"dataset": str(name), "recipe": label, "seed": seed}
                    yield Trial(
                        labels, shared[label], data, split, key, Tracking.of(estimator.tracking)
                    )

    def _parent(self, trials: list[Trial], plan: dict[str, Any]) -> Recording | None:
        """The study's own run. With a checkpoint folder, a study that goes on keeps it."""
        key = None
        if self.checkpoint is not None:
            first = joblib.hash([t.key for t in trials if t.labels["seed"] == self.random_state])
            key = kept_text(Path(self.checkpoint, f"{first}.run"), uuid4().hex)
        if options := trials[0].tracking:
            labels = ", ".join(dict.fromkeys(trial.labels["recipe"] for trial in trials))
            params = {f"study.{name}": value for name, value in plan.items() if name != "runs"}
            with warning_only():
                return Recording(f"study of {labels}", params, options, key)
        return None

    def _stored(self, trial: Trial) -> dict[str, Any]:
        if (
            self.checkpoint is None
            or not (file := Path(self.checkpoint, f"{trial.key}.json")).exists()
        ):
            return {}
        try:
            outcome = json.loads(file.read_bytes())
            version = outcome.pop("format_version")
        except ValueError, KeyError, TypeError, AttributeError:
            raise ParsimonError(f"{str(file)!r} is damaged; delete it to rerun it.") from None
        check_version(version, FORMAT_VERSION, repr(str(file)))
        return outcome

    def _store(self, trial: Trial, outcome: dict[str, Any]) -> None:
        if self.checkpoint is not None and "error" not in outcome:
            stored = json.dumps({"format_version": FORMAT_VERSION, **outcome})
            write_atomically(Path(self.checkpoint, f"{trial.key}.json"), stored.encode())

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


def _held_out(outcome: dict[str, Any]) -> dict[str, float]:
    return {"test_loss": outcome["test_loss"]} if "test_loss" in outcome else {}
