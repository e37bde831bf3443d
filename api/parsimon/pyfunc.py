"""A model as a folder for `mlflow.pyfunc.load_model`, which imports this module to load it."""

import json
import platform
from pathlib import Path
from typing import Any

from parsimon.saved import SavedSearch, load_model
from parsimon_plugins.formulas.formula import Formula

#: Where the estimators live that keep no training rows. Any other might, so it is not uploaded.
SKLEARN_MODULES = tuple(
    f"sklearn.{module}"
    for module in (
        *("compose.", "dummy", "ensemble.", "feature_selection.", "impute._base", "linear_model."),
        *("naive_bayes", "neural_network.", "pipeline", "preprocessing.", "tree."),
    )
)
FREE_OF_ROWS = (*SKLEARN_MODULES, "parsimon.encoder")


def may_hold_rows(estimator: Any) -> list[str]:
    """The classes in it that may."""
    parts = [estimator, *(part for part in estimator.get_params().values() if hasattr(part, "fit"))]
    kinds = {type(part) for part in parts}
    return sorted(
        kind.__name__
        for kind in kinds
        # A quantile transformer of few rows keeps all their values.
        if not kind.__module__.startswith(FREE_OF_ROWS) or kind.__name__ == "QuantileTransformer"
    )


def write_model(model: Formula | SavedSearch, folder: Path) -> None:
    name = "formula.json" if isinstance(model, Formula) else "search.skops"
    flavour = {"loader_module": __name__, "data": name, "python_version": platform.python_version()}
    folder.mkdir()
    model.save(folder / name)
    (folder / "MLmodel").write_text(json.dumps({"flavors": {"python_function": flavour}}))


def _load_pyfunc(path: str) -> Formula | SavedSearch:
    """Whoever loads an MLflow model trusts it already: its MLmodel file names code to import."""
    return load_model(path, trust=True)
