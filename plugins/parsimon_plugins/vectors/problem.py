"""The two problems on vectors: a function in a box, and an estimator with its folds."""

import warnings
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from operator import length_hint
from typing import Any

import numpy as np

from parsimon_core import Array, Model, Problem
from parsimon_core.registry import registry
from parsimon_plugins.digest import digest, timeless
from parsimon_plugins.generic import FunctionProblem
from parsimon_plugins.vectors.fold_inputs import FoldInputs, Folds
from parsimon_plugins.vectors.genes import Layout
from parsimon_plugins.vectors.metrics import FROM_PREDICTIONS, score_predictions
from parsimon_plugins.vectors.narrowing import narrow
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


@dataclass(eq=False)
class ModelProblem(Problem):
    """An estimator, its data, and the folds on which every candidate is scored."""

    estimator: Any
    X: Any
    y: Array
    folds: Folds
    scoring: Any  # as the user gave it
    scorer: Callable[..., float]
    fit_parameters: Mapping[str, Any]
    layout: Layout
    family: Model | None
    score_parameters: Mapping[str, Any] = field(default_factory=dict)
    #: The scorer's name, if it is one of scikit-learn's own.
    metric: str | None = None
    #: The table as finite numbers, if that is how the estimator gets it.
    inputs: FoldInputs | None = None
    #: scikit-learn's configuration, which a worker would not have otherwise.
    config: Mapping[str, Any] = field(default_factory=dict)

    offers = frozenset({"an estimator", "a layout of genes", *MASKS})

    @property
    def encodes(self) -> bool:
        """Whether the estimator needs the table's text, dates or gaps turned into numbers."""
        return self.inputs is not None and self.inputs.fills is not None

    @property
    def linear(self) -> bool:
        """Whether a linear model can tell which features suit the estimator."""
        return bool(getattr(self.family, "linear", False))

    def usual_settings(self, features: int) -> dict[str, Any]:
        """The estimator's own settings, with its family's rules of thumb for this many features."""
        prefix, last = final_step(self.estimator)
        rules = getattr(self.family, "rules_of_thumb", None)
        guesses = rules(last, features) if rules else {}
        return self.estimator.get_params() | {prefix + k: v for k, v in guesses.items()}

    def describe(self) -> dict[str, Any]:
        X = self.X
        cells = (X.data, X.indices, X.indptr) if hasattr(X, "indptr") else (X,)
        return {
            "rows": X.shape[0],
            "columns": X.shape[1],
            "digest": digest(*cells, self.y),
            "estimator": type(final_step(self.estimator)[1]).__name__,
            "scoring": self.scoring if isinstance(self.scoring, str) else "score",
            "folds": len(self.folds),
            "space": ", ".join(f"{k}: {gene}" for k, gene in self.layout.parameters.items()),
            "max_features": self.layout.max_features,
        }

    def identity(self) -> Any:
        settings = (self.estimator.get_params(), type(self.estimator), self.scoring, self.layout)
        given = {
            **self.fit_parameters,
            **{f"score {k}": v for k, v in self.score_parameters.items()},
        }
        arrays = [*(rows for fold in self.folds for rows in fold), *given.values()]
        metadata = [*given, digest(*map(np.atleast_1d, arrays))]
        return [self.describe(), timeless(settings), metadata]

    def configured(self, candidate: Candidate) -> Any:
        """A new estimator with these hyperparameters, for these columns."""
        from sklearn.base import clone

        estimator = clone(self.estimator)
        estimator.set_params(**clone(dict(candidate.parameters), safe=False))
        if self.picks_columns:
            names = list(getattr(self.X, "columns", range(self.X.shape[1])))
            narrow(estimator, names, candidate.support)
        return estimator

    def cross_validate(self, candidate: Candidate) -> tuple[Array, float]:
        """The score on each fold, and the mean inner complexity of the folds' models."""
        scores, inner = zip(*self.fit_folds(candidate), strict=True)
        return np.array(scores), float(np.mean(inner))

    def fit_folds(self, candidate: Candidate, first: int = 0) -> Iterator[tuple[float, float]]:
        """Each fold's score and inner complexity, from the `first` on, fitted when asked for."""
        from sklearn import config_context

        support = candidate.support
        X = None if self.encodes else take_columns(self.X, support)
        for fold in range(first, len(self.folds)):
            train, test = self.folds[fold]
            if X is None and self.inputs:
                parts = [self.inputs.as_encoded(fold, rows, support) for rows in (train, test)]
            else:
                parts = [take_rows(X, rows) for rows in (train, test)]
            # Thousands of fits would repeat each warning.
            with warnings.catch_warnings(action="ignore"), config_context(**self.config):
                model = self.configured(candidate)
                last = final_step(model)[1]
                if settings := getattr(self.family, "fold_settings", None):
                    last.set_params(**settings)
                model.fit(parts[0], self.y[train], **self.cut(self.fit_parameters, train))
                score = self._score(model, parts[1], test)
            yield float(score), float(self.family.inner_complexity(last) if self.family else 0)

    def cut(self, metadata: Mapping[str, Any], rows: Array) -> dict[str, Any]:
        """The metadata, with whatever has one value per row cut to these rows."""
        return {
            name: np.asarray(value)[rows] if length_hint(value) == len(self.y) else value
            for name, value in metadata.items()
        }

    @cached_property
    def scores_are_plain(self) -> bool:
        """Whether a named score of one target is defined on every fold, with weights at most."""
        return bool(
            self.metric
            and self.y.ndim == 1
            and self.score_parameters.keys() <= {"sample_weight"}
            and all(are_weights(given, self) for given in self.score_parameters.values())
            and all(len(test) and (self.y[test] != self.y[test[0]]).any() for _, test in self.folds)
        )

    @cached_property
    def picks_columns(self) -> bool:
        return any(name.endswith("transformers") for name in self.estimator.get_params())

    def _score(self, model: Any, X: Any, test: Array) -> float:
        y, metadata = self.y[test], self.cut(self.score_parameters, test)
        if self.metric in FROM_PREDICTIONS and self.scores_are_plain:
            predicted = np.asarray(model.predict(X))
            comparable = self.metric != "accuracy" or hasattr(model, "classes_")
            if predicted.shape == y.shape and comparable:
                return score_predictions(self.metric, y, predicted, metadata.get("sample_weight"))
        return self.scorer(model, X, y, **metadata)


def are_weights(given: Any, problem: ModelProblem) -> bool:
    """Whether there is one for each row, none negative, and each fold has weight on both sides."""
    weights = np.asarray(given)
    return bool(
        weights.shape == problem.y.shape
        and weights.dtype.kind in "iuf"
        and (np.isfinite(weights) & (weights >= 0)).all()
        and all(
            len(np.unique(problem.y[rows][weights[rows] > 0])) > 1
            for fold in problem.folds
            for rows in fold
        )
    )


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
