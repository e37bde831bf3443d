"""What the two scikit-learn estimators share: their search parameters and their record of a run."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

import pandas as pd
from sklearn.base import BaseEstimator, clone

from parsimon.running import load_recipe, run
from parsimon_core import Problem, Recipe, Report, Search

OVERRIDES = (
    *("scheme", "selection", "crossover", "mutation", "bloat_control", "complexity"),
    *("refinement", "stop", "choice", "population_size", "max_generations", "max_time"),
)


@dataclass(kw_only=True, eq=False, repr=False)
class SearchEstimator(BaseEstimator):
    recipe: Any = "auto"
    scheme: Any = None
    selection: Any = None
    crossover: Any = None
    mutation: Any = None
    bloat_control: Any = None
    complexity: Any = None
    refinement: Any = None
    stop: Any = None
    choice: Any = None
    population_size: int | None = None
    max_generations: int | None = None
    max_time: float | None = None
    n_jobs: int | None = None
    random_state: Any = None
    checkpoint: Any = None
    verbose: bool = False
    tracking: Any = True

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "front_")

    def full_recipe(self) -> Recipe:
        """The recipe that a fit would run, with every override and default, checked."""
        raise NotImplementedError

    def resolved(self) -> Self:
        """An unfitted twin that holds its components themselves, and so looks no name up."""
        names = self.get_params(deep=False).keys() & {*OVERRIDES, "functions", "loss"}
        return clone(self).set_params(recipe=self.full_recipe(), **dict.fromkeys(names))

    def fingerprint(self) -> dict[str, Any]:
        """All parameters, but for the seed, on which the result depends."""
        idle = {"n_jobs", "random_state", "checkpoint", "verbose", "tracking"}
        found = {k: v for k, v in self.get_params(deep=False).items() if k not in idle}
        return found | {"recipe": self.full_recipe().replace(name="", description="").to_toml()}

    def loss_on(self, X: Any, y: Any) -> float:
        """The returned model's loss on these rows."""
        raise NotImplementedError

    def outcome(self) -> dict[str, Any]:
        """The returned `model` as text, with its `loss`, `size` and `genome_size`."""
        raise NotImplementedError

    def _forget(self) -> None:
        for name in [name for name in vars(self) if name.endswith("_")]:
            delattr(self, name)

    def _recipe(self, auto: str) -> Recipe:
        changes = {name: getattr(self, name) for name in OVERRIDES}
        return load_recipe(self.recipe, auto).replace(**changes)

    def _search(
        self, recipe: Recipe, problem: Problem, conclude: Callable[[Search], Report], seed: int
    ) -> None:
        """After Ctrl-C the estimator holds its best so far, and the interrupt goes on up."""
        options = {k: getattr(self, k) for k in ("n_jobs", "checkpoint", "verbose", "tracking")}
        try:
            search = run(recipe, problem, conclude, seed=seed, **options)
        except Exception:
            self._forget()  # the best so far was concluded for the run's record alone
            raise
        self.history_ = pd.DataFrame(search.history)
        self.run_id_, self.run_url_ = search.info.get("run_id"), search.info.get("run_url")
        self.seed_ = seed
        self.n_evaluations_ = search.evaluations
        self.stop_reason_ = search.stop_reason
        if search.stop_reason == "interrupted":
            raise KeyboardInterrupt
