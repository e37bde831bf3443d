"""Conformance checks for a plugin's own tests."""

from collections.abc import Callable
from typing import Any

from parsimon.testing.checks import CHECKS, ConformanceError, check_pickling, failing_as
from parsimon.testing.hosts import trials
from parsimon_core import Component, PluginError
from parsimon_core.kinds import KINDS
from parsimon_core.registry import registry

__all__ = ["ConformanceError", "check_component"]


def check_component(
    component: Component | type[Component],
    *,
    objective: Callable[[Any], float] | None = None,
    **choices: Any,
) -> list[str]:
    """Run a component in each sort of small search that its `needs` allow, and watch it.

    Raises `ConformanceError`, which says how to fix the fault, or returns the searches' labels.
    For a component that works on genomes of your own, give `representation=`, and if they matter
    an `objective` function and other `choices` of a recipe.
    """
    kind = getattr(component, "kind", None)
    if kind not in KINDS:
        raise PluginError(f"{component!r} is not a subclass of a kind, such as Selection.")
    with failing_as("declaration", "Define every method of its kind, and give an instance."):
        built = registry().build(kind, component)
    check_pickling(built)
    labels = []
    for trial in trials(built, objective, choices):
        for check in CHECKS:
            check(trial)
        labels.append(trial.label)
    return labels
