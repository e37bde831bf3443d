"""What the shortcuts share: which problems they cover, and how predictions become scores."""

import warnings
from collections.abc import Set
from numbers import Real
from typing import Any, ClassVar, Self, cast

import numpy as np
from sklearn import config_context
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin, is_classifier
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler

from parsimon_core import Array
from parsimon_plugins.vectors import metrics
from parsimon_plugins.vectors.fold_inputs import FoldInputs
from parsimon_plugins.vectors.least_squares import new_scaler
from parsimon_plugins.vectors.problem import ModelProblem, are_weights, final_step
from parsimon_plugins.vectors.representation import Candidate

MAX_BYTES = 2**28
EPSILON = np.finfo(float).eps

Answer = tuple[Array, float] | None


class Shortcut:
    kinds: ClassVar[tuple[type, ...]]
    #: The estimator's parameters that may be searched, and those that may merely be set.
    searched: ClassVar[Set[str]] = frozenset()
    free: ClassVar[Set[str]] = frozenset()
    #: Whether a candidate takes long enough to be worth sending to a worker.
    heavy: ClassVar[bool] = True
    #: Whether it agrees with scikit-learn only to a solver's tolerance or to float32's precision.
    approximate = False

    def __init__(self, problem: ModelProblem) -> None:
        self.problem, self.inputs = problem, cast(FoldInputs, problem.inputs)
        self.prefix, self.estimator = final_step(problem.estimator)
        self.folds, self.metric = problem.folds, str(problem.metric)
        self.scaled = len(getattr(problem.estimator, "steps", ())) > 1
        self.weights = _floats(problem.fit_parameters.get(self.prefix + "sample_weight"))
        self.score_weights = _floats(problem.score_parameters.get("sample_weight"))
        self.approximate |= self.inputs.values.dtype in (np.float16, np.float32)
        self.classes, self.y = np.empty(0), problem.y
        if is_classifier(self.estimator):
            self.classes, self.y = np.unique(problem.y, return_inverse=True)
        self._scalers: dict[int, tuple[Array, Array]] = {}

    @classmethod
    def covering(cls, problem: ModelProblem) -> Self | None:
        estimator = problem.estimator
        steps = [s for _, s in estimator.steps] if type(estimator) is Pipeline else [estimator]
        prefix = final_step(estimator)[0]
        covered = (
            any(_is_plain(steps[-1], kind, cls.searched | cls.free) for kind in cls.kinds)
            and [_is_plain(step, StandardScaler, set()) for step in steps[:-1]] in ([], [True])
            and problem.layout.parameters.keys() <= {prefix + name for name in cls.searched}
            and problem.inputs is not None
            and problem.scores_are_plain
            and problem.fit_parameters.keys() <= {prefix + "sample_weight"}
            and all(are_weights(given, problem) for given in problem.fit_parameters.values())
            and (_folds_have_every_class(problem) or not is_classifier(estimator))
        )
        return shortcut if covered and (shortcut := cls(problem)).prepare() else None

    def prepare(self) -> bool:
        """Compute what all candidates share, or return False to step aside."""
        return True

    def __call__(self, candidate: Candidate) -> Answer:
        raise NotImplementedError

    def setting(self, name: str, candidate: Candidate) -> Any:
        return candidate.parameters.get(self.prefix + name, getattr(self.estimator, name))

    def positive(self, name: str, candidate: Candidate) -> float | None:
        value = self.setting(name, candidate)
        return float(value) if isinstance(value, Real) and 0 < float(value) < np.inf else None

    def blocks(self, fold: int, chosen: Array) -> list[Array]:
        """These inputs of the training and the test rows, as the last step gets them."""
        blocks = [self.inputs.block(fold, rows, chosen) for rows in self.folds[fold]]
        if not self.scaled:
            return blocks
        if fold not in self._scalers:
            scaler = new_scaler().fit(self.inputs.block(fold, self.folds[fold][0]))
            self._scalers[fold] = scaler.mean_, scaler.scale_
        centre, scale = self._scalers[fold]
        return [(block - centre[chosen]) / scale[chosen] for block in blocks]

    def score_values(self, fold: int, predicted: Array) -> float:
        test = self.folds[fold][1]
        if self.metric in metrics.FROM_PREDICTIONS - {"accuracy"}:
            weights = cut(self.score_weights, test)
            return metrics.score_predictions(self.metric, self.y[test], predicted, weights)
        return self._ask_scorer(_Regressor(), test, predict=predicted)

    def score_classes(self, fold: int, chances: Array, **more: Array) -> float:
        """From each row's chance of each class. Scorers get `more` by the method's name."""
        test = self.folds[fold][1]
        y, weights = self.y[test], cut(self.score_weights, test)
        if self.metric == "accuracy":
            return metrics.score_predictions(self.metric, y, chances.argmax(axis=1), weights)
        if self.metric == "neg_log_loss":
            right = chances[np.arange(len(y)), y].clip(EPSILON, 1 - EPSILON)
            return metrics.mean(np.log(right), weights)
        model, labels = _Classifier(), self.classes[chances.argmax(axis=1)]
        model.classes_ = self.classes
        return self._ask_scorer(model, test, predict=labels, predict_proba=chances, **more)

    def _ask_scorer(self, model: Any, test: Array, **responses: Array) -> float:
        """Any named scorer, given a model that has its answers ready."""
        for method, response in responses.items():
            setattr(model, method, _replying(method, response))
        problem = self.problem
        with warnings.catch_warnings(action="ignore"), config_context(**problem.config):
            metadata = problem.cut(problem.score_parameters, test)
            return problem.scorer(model, None, problem.y[test], **metadata)


class _Regressor(RegressorMixin, BaseEstimator):
    pass


class _Classifier(ClassifierMixin, BaseEstimator):
    pass


def _replying(name: str, response: Array) -> Any:
    def method(X: None) -> Array:
        return response

    method.__name__ = name
    return method


def cut(weights: Array | None, rows: Array) -> Array | None:
    return None if weights is None else weights[rows]


def _floats(given: Any) -> Array | None:
    return None if given is None else np.asarray(given, float)


def _folds_have_every_class(problem: ModelProblem) -> bool:
    classes, y = np.unique(problem.y, return_inverse=True)
    return all(len(np.unique(y[rows])) == len(classes) for fold in problem.folds for rows in fold)


def _is_plain(estimator: Any, kind: type, free: Set[str]) -> bool:
    """Whether it is exactly of this class, with defaults for all but the free parameters."""
    return type(estimator) is kind and all(
        name in free or repr(getattr(estimator, name)) == repr(default)
        for name, default in kind().get_params().items()
    )
