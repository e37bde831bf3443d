"""The two problems on vectors: a function in a box, and an estimator with its folds."""

import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from operator import length_hint
from typing import Any

import numpy as np

from parsimon_core import Array, Model, Problem
from parsimon_core.registry import registry
from parsimon_plugins.digest import digest, timeless
from parsimon_plugins.generic import FunctionProblem
from parsimon_plugins.vectors.genes import Layout
from parsimon_plugins.vectors.representation import Candidate

#: What a problem offers whose layout has features.
MASKS = frozenset({"a feature mask", "genomes that vary in size", "genomes that can be pruned"})


class BoxProblem(FunctionProblem):
    """A function of a `Candidate` that has parameters and no features."""

    offers = frozenset({"a function", "a layout of genes"})

    def __init__(self, function: Callable[[Candidate], float], layout: Layout) -> None:
        super().__init__(function)
        self.layout = layout

    def identity(self) -> Any:
        return [super().identity(), timeless(self.layout)]


@dataclass
class ModelProblem(Problem):
    """An estimator, its data, and the folds on which every candidate is scored."""

    estimator: Any
    X: Any
    y: Array
    folds: Sequence[tuple[Array, Array]]
    scoring: Any  # as the user gave it
    scorer: Callable[..., float]
    fit_parameters: Mapping[str, Any]
    layout: Layout
    family: Model | None

    offers = frozenset({"an estimator", "a layout of genes", *MASKS})

    def describe(self) -> dict[str, Any]:
        return {
            "rows": self.X.shape[0],
            "columns": self.X.shape[1],
            "digest": digest(self.X, self.y),
            "estimator": type(final_step(self.estimator)[1]).__name__,
            "scoring": self.scoring if isinstance(self.scoring, str) else "score",
            "folds": len(self.folds),
            "space": ", ".join(f"{k}: {gene}" for k, gene in self.layout.parameters.items()),
            "max_features": self.layout.max_features,
        }

    def identity(self) -> Any:
        settings = (self.estimator.get_params(), type(self.estimator), self.scoring, self.layout)
        arrays = [*(rows for fold in self.folds for rows in fold), *self.fit_parameters.values()]
        metadata = [*self.fit_parameters, digest(*map(np.atleast_1d, arrays))]
        return [self.describe(), timeless(settings), metadata]

    def configured(self, parameters: Mapping[str, Any]) -> Any:
        """A new estimator with these hyperparameters."""
        from sklearn.base import clone

        return clone(self.estimator).set_params(**clone(dict(parameters), safe=False))

    def cross_validate(self, candidate: Candidate) -> tuple[Array, float]:
        """The score on each fold, and the mean inner complexity of the folds' models."""
        X = take_columns(self.X, candidate.support)
        scores, inner = [], []
        with warnings.catch_warnings(action="ignore"):  # thousands of fits would repeat them
            for train, test in self.folds:
                model = self.configured(candidate.parameters)
                model.fit(take_rows(X, train), self.y[train], **self._metadata(train))
                weights = {k: v for k, v in self._metadata(test).items() if k == "sample_weight"}
                scores.append(self.scorer(model, take_rows(X, test), self.y[test], **weights))
                inner.append(
                    self.family.inner_complexity(final_step(model)[1]) if self.family else 0
                )
        return np.array(scores, float), float(np.mean(inner))

    def _metadata(self, rows: Array) -> dict[str, Any]:
        """The fit parameters, with those that have one value per row cut to these rows."""
        return {
            name: np.asarray(value)[rows] if length_hint(value) == len(self.y) else value
            for name, value in self.fit_parameters.items()
        }


def take_rows(X: Any, rows: Array) -> Any:
    return getattr(X, "iloc", X)[rows]


def take_columns(X: Any, support: Array) -> Any:
    return getattr(X, "iloc", X)[:, support]


def final_step(estimator: Any) -> tuple[str, Any]:
    """The estimator at the end of any pipelines, and the prefix of its parameters' names."""
    prefix = ""
    while hasattr(estimator, "steps"):
        name, estimator = estimator.steps[-1]
        prefix += f"{name}__"
    return prefix, estimator


def family_of(estimator: Any) -> Model | None:
    """The `model` plugin that covers an estimator. The last one found wins."""
    families: list[Any] = [family() for family in registry().components["model"].values()]
    return next((f for f in reversed(families) if f.covers(estimator)), None)
