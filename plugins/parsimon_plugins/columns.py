"""The numeric inputs that a model makes from a user's columns, learnt from its training rows."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass
from typing import Any, Literal, Self

import numpy as np

from parsimon_core import Array, ParsimonError
from parsimon_core.errors import listing, suggest

MOST_COLUMNS = 100_000
MOST_CATEGORIES = 1_000
MOST_INDICATOR_CELLS = 500_000_000


@dataclass(frozen=True)
class Input:
    """A number as it is, a date as days since 1970-01-01, or 1 where a cell is `category`.

    `fill` stands in for a missing cell: the median, or the indicator's value for the commonest
    category. Without one a missing cell is an error. A boolean's category is "True".
    """

    name: str
    column: str
    kind: Literal["number", "indicator", "date"] = "number"
    category: str | None = None
    fill: float | None = None


@dataclass(frozen=True)
class Encoding:
    """`columns` are all that the model was given, in order. One that names rows has no input."""

    inputs: tuple[Input, ...]
    columns: tuple[str, ...]

    def __post_init__(self) -> None:
        object.__setattr__(self, "inputs", tuple(self.inputs))
        object.__setattr__(self, "columns", tuple(self.columns))
        check_width(max(len(self.columns), len(self.inputs)))
        _require_distinct(self.columns)
        _require_distinct(self.names)

    @property
    def names(self) -> list[str]:
        return [made.name for made in self.inputs]

    @property
    def used(self) -> list[str]:
        """The columns that the inputs are made from."""
        return list(dict.fromkeys(made.column for made in self.inputs))

    @classmethod
    def fit(cls, X: Any, names: Sequence[str]) -> Self:
        """From a DataFrame or an array, whose columns are called `names`."""
        X = _table(X)
        check_width(X.shape[1])
        inputs = [made for j, name in enumerate(names) for made in _inputs(_column(X, j), name)]
        indicators = Counter(made.column for made in inputs if made.kind == "indicator")
        if len(X) * indicators.total() > MOST_INDICATOR_CELLS:
            raise ParsimonError(
                f"{indicators.total():,} categories in {len(X):,} rows pass the limit of "
                f"{MOST_INDICATOR_CELLS:,} cells; leave out {indicators.most_common(1)[0][0]!r}."
            )
        if not inputs:
            raise ParsimonError("No column can be a predictor: each has another text in every row.")
        return cls(tuple(inputs), tuple(names))

    def transform(self, X: Any) -> Array:
        """Finite floats, one column for each input. An unseen category sets no indicator."""
        X = _table(X)
        places = self._places(X)
        if (whole := self._as_it_is(X, places)) is not None:
            return whole
        result = np.empty((len(X), len(self.inputs)), order="F")
        read: dict[tuple[str, str], Any] = {}
        for j, made in enumerate(self.inputs):
            if (key := (made.column, made.kind)) not in read:  # a column's indicators share it
                read = {key: _read(_column(X, places[made.column]), made)}
            result[:, j] = read[key](made.category) if made.kind == "indicator" else read[key]
            _fill(result[:, j], made)
        return result

    def only(self, input_names: Iterable[str]) -> Self:
        """With these inputs alone, in this order."""
        by_name = dict(zip(self.names, self.inputs, strict=True))
        return type(self)(tuple(by_name[name] for name in input_names), self.columns)

    def to_json(self) -> dict[str, Any]:
        return {"inputs": [asdict(made) for made in self.inputs], "columns": list(self.columns)}

    @classmethod
    def from_json(cls, stored: Any) -> Self:
        try:
            inputs, columns = [Input(**made) for made in stored["inputs"]], stored["columns"]
            named = isinstance(columns, list) and all(isinstance(name, str) for name in columns)
            known = set(columns)
            valid = named and all(_is_valid(made) and made.column in known for made in inputs)
        except TypeError, KeyError, IndexError, OverflowError:
            valid = False
        if not valid:
            raise ParsimonError("The model's description of its columns is damaged.")
        return cls(tuple(inputs), tuple(columns))

    def _places(self, X: Any) -> dict[str, int]:
        given = list(getattr(X, "columns", ()))
        unnamed = all(name == f"x{j}" for j, name in enumerate(self.columns))
        named = hasattr(X, "columns") and all(isinstance(name, str) for name in given)
        if not named or (given and unnamed and set(given).isdisjoint(self.columns)):
            if X.shape[1] != len(self.columns):
                raise ParsimonError(
                    f"X has {X.shape[1]} features, but the model is expecting "
                    f"{len(self.columns)} features as input: {listing(self.columns)}."
                )
            given = list(self.columns)
        places, used = {name: j for j, name in enumerate(given)}, set(self.used)
        _require_distinct([name for name in given if name in used])
        for name in self.used:
            if name not in places:
                raise ParsimonError(f"The table has no column {name!r}; {suggest(name, given)}")
        return places

    def _as_it_is(self, X: Any, places: dict[str, int]) -> Array | None:
        """The table itself, if its columns are the inputs and hold finite numbers alone."""
        order = [places[made.column] if made.kind == "number" else -1 for made in self.inputs]
        dtypes = [X.dtype] if isinstance(X, np.ndarray) else set(X.dtypes)
        if order != list(range(X.shape[1])) or not all(map(_is_plain_number, dtypes)):
            return None
        values = np.asarray(X, np.float32 if list(dtypes) == [np.float32] else float)
        return values if np.isfinite(values).all() else None


def check_width(n_columns: int) -> None:
    if n_columns > MOST_COLUMNS:
        raise ParsimonError(f"{n_columns:,} columns pass the limit of {MOST_COLUMNS:,}.")


def _require_distinct(names: Sequence[str]) -> None:
    for name, count in Counter(names).items():
        if count > 1:
            raise ParsimonError(f"The name {name!r} is there twice; rename one of the columns.")


def _is_valid(made: Input) -> bool:
    return (
        isinstance(made.name, str)
        and made.kind in ("number", "indicator", "date")
        and isinstance(made.category, str if made.kind == "indicator" else type(None))
        and (made.fill is None or math.isfinite(made.fill))
    )


def _is_plain_number(dtype: Any) -> bool:
    return isinstance(dtype, np.dtype) and dtype.kind in "iuf"


def _table(X: Any) -> Any:
    if hasattr(X, "toarray"):
        raise TypeError("Sparse data was passed, but dense data is required; use X.toarray().")
    if not hasattr(X, "iloc"):
        X = np.asarray(X)
    if X.ndim != 2:
        raise ParsimonError(
            f"Expected a 2D table, got {X.ndim}D. Reshape your data to one row for each sample."
        )
    return X


def _column(X: Any, j: int) -> Any:
    return X[:, j] if isinstance(X, np.ndarray) else X.iloc[:, j]


def _inputs(column: Any, name: str) -> list[Input]:
    if _is_plain_number(column.dtype):
        return [Input(name, name, fill=_median(np.asarray(column, float), name))]
    from parsimon_plugins.cells import Cells

    cells = Cells(column, name)
    if (kind := cells.kind()) in ("number", "date"):
        return [Input(name, name, kind, fill=_median(cells.as_numbers(kind), name))]
    if cells.names_rows():
        return []
    counts = cells.categories()
    if len(counts) > MOST_CATEGORIES:
        raise ParsimonError(
            f"The column {name!r} has {len(counts):,} categories, past the limit of "
            f"{MOST_CATEGORIES:,}; leave it out, or merge the rare ones."
        )
    # Where cells are either marked or empty, filling in the mark would erase the column.
    marks = len(counts) == 1 and sum(counts.values()) < len(column)
    commonest = None if marks else max(sorted(counts), key=counts.__getitem__)
    return [
        Input(f"{name}={category}", name, "indicator", category, float(category == commonest))
        for category in (["True"] if kind == "boolean" else sorted(counts))
    ]


def _median(values: Array, name: str) -> float:
    _refuse_infinity(values, name)
    known = values[~np.isnan(values)]
    return float(np.median(known, overwrite_input=True)) if len(known) else 0.0


def _read(column: Any, made: Input) -> Any:
    """The column's numbers, or for an indicator the function from a category to its numbers."""
    if made.kind != "indicator" and _is_plain_number(column.dtype):
        return column
    from parsimon_plugins.cells import Cells

    cells = Cells(column, made.column)
    return cells.indicator if made.kind == "indicator" else cells.as_numbers(made.kind)


def _fill(values: Array, made: Input) -> None:
    _refuse_infinity(values, made.column)
    if (missing := np.isnan(values)).any():
        if made.fill is None:
            raise ParsimonError(
                f"The column {made.column!r} has NaN, first in row {missing.argmax() + 1}, "
                "and the model has no value to fill in."
            )
        values[missing] = made.fill


def _refuse_infinity(values: Array, name: str) -> None:
    if (infinite := np.isinf(values)).any():
        raise ParsimonError(
            f"The column {name!r} has infinity, first in row {infinite.argmax() + 1}; "
            "correct those cells or leave them empty."
        )
