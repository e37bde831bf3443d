"""Keep a pipeline that picks columns working when the search drops some of them."""

from typing import Any

import numpy as np

from parsimon_core import Array


def narrow(estimator: Any, names: list[Any], support: Array) -> None:
    """Take the dropped columns out of the lists of its `ColumnTransformer`s, in place.

    Names are followed through all steps. Positions only mean the table's in the first.
    """
    dropped = {name for name, on in zip(names, support, strict=True) if not on}

    def visit(step: Any, first: bool) -> None:
        if hasattr(step, "transformers"):
            step.transformers = [entry(a, b, columns, first) for a, b, columns in step.transformers]
            for _, inner, _ in step.transformers:
                visit(inner, False)
        for i, (_, inner) in enumerate(getattr(step, "steps", ())):
            visit(inner, first and i == 0)
        for _, inner in getattr(step, "transformer_list", ()):
            visit(inner, first)
        for wrapped in ("regressor", "estimator"):
            if (inner := getattr(step, wrapped, None)) is not None:
                visit(inner, first)

    def entry(label: str, transformer: Any, columns: Any, first: bool) -> tuple[str, Any, Any]:
        if callable(columns):
            return label, transformer, columns
        if isinstance(columns, str):
            left = [] if columns in dropped else columns
        elif not isinstance(columns, slice) and all(isinstance(c, str) for c in np.ravel(columns)):
            left = [name for name in columns if name not in dropped]
        else:
            left = _positions(columns, names, support) if first else columns
        return label, "drop" if isinstance(left, list) and not left else transformer, left

    visit(estimator, True)


def _positions(columns: Any, names: list[Any], support: Array) -> Any:
    """Where the columns at these positions, in this mask or in this slice are after the drop."""
    if isinstance(columns, slice) and str in (type(columns.start), type(columns.stop)):
        start = None if columns.start is None else names.index(columns.start)
        columns = slice(start, None if columns.stop is None else names.index(columns.stop) + 1)
    old, new = np.arange(len(names))[columns], support.cumsum() - 1
    if old.ndim == 0:
        return int(new[old]) if support[old] else []
    return new[old[support[old]]].tolist()
