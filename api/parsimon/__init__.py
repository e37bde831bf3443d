"""parsimon finds the simplest model that fits the data."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

import parsimon_core
from parsimon_core import *  # noqa: F403

if TYPE_CHECKING:
    from parsimon.checkpoints import CheckpointWarning as CheckpointWarning
    from parsimon.model_search import ParsimonySearchCV as ParsimonySearchCV
    from parsimon.optimise import Result as Result
    from parsimon.optimise import minimize as minimize
    from parsimon.optimise import search as search
    from parsimon.running import observed as observed
    from parsimon.studies.report import StudyReport as StudyReport
    from parsimon.studies.study import Study as Study
    from parsimon.symbolic import SymbolicRegressor as SymbolicRegressor
    from parsimon_plugins.formulas.formula import Formula as Formula
    from parsimon_plugins.trees.genome import Trees as Trees
    from parsimon_plugins.trees.mutations import TreeMutation as TreeMutation
    from parsimon_plugins.vectors.families import SklearnFamily as SklearnFamily
    from parsimon_plugins.vectors.genes import Category as Category
    from parsimon_plugins.vectors.genes import Integer as Integer
    from parsimon_plugins.vectors.genes import Real as Real
    from parsimon_tracking.recording import Tracking as Tracking
    from parsimon_tracking.recording import TrackingWarning as TrackingWarning

#: Imported on first use, since scikit-learn and pandas take a second.
_LAZY = {
    "Category": "parsimon_plugins.vectors.genes",
    "CheckpointWarning": "parsimon.checkpoints",
    "Formula": "parsimon_plugins.formulas.formula",
    "Integer": "parsimon_plugins.vectors.genes",
    "ParsimonySearchCV": "parsimon.model_search",
    "Real": "parsimon_plugins.vectors.genes",
    "Result": "parsimon.optimise",
    "SklearnFamily": "parsimon_plugins.vectors.families",
    "Study": "parsimon.studies.study",
    "StudyReport": "parsimon.studies.report",
    "SymbolicRegressor": "parsimon.symbolic",
    "Tracking": "parsimon_tracking.recording",
    "TrackingWarning": "parsimon_tracking.recording",
    "TreeMutation": "parsimon_plugins.trees.mutations",
    "Trees": "parsimon_plugins.trees.genome",
    "minimize": "parsimon.optimise",
    "observed": "parsimon.running",
    "search": "parsimon.optimise",
}

__all__ = [*parsimon_core.__all__, *_LAZY]


def __getattr__(name: str) -> Any:
    if name == "__version__":
        return import_module("importlib.metadata").version("parsimon")
    if name == "testing":
        return import_module("parsimon.testing")
    if name not in _LAZY:
        raise AttributeError(f"module 'parsimon' has no attribute {name!r}")
    return getattr(import_module(_LAZY[name]), name)


def __dir__() -> list[str]:
    return sorted(__all__)
