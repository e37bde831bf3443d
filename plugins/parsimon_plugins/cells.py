"""What the cells of one column hold: numbers, dates, booleans or categories."""

import unicodedata
from collections.abc import Callable
from functools import cached_property
from typing import Any, Literal

import numpy as np
import pandas as pd

from parsimon_core import Array, ParsimonError

Kind = Literal["number", "date", "boolean", "text"]

#: Up to this many different values, a column may be grades such as 2, 3, 4 and "5 or more".
FEW = 10
#: Texts that name this many rows are too many for categories, whatever follows them.
NAMES_SEEN = 20_000


class Cells:
    """A column as its different values, so that each is read once. `where` names a row."""

    def __init__(
        self, column: Any, name: str, where: Callable[[int], str] = lambda i: f"row {i + 1}"
    ) -> None:
        self.column, self.name, self.where = pd.Series(column, copy=False), name, where
        if self.column.dtype.kind == "c":
            raise ParsimonError(f"Complex data not supported, as in the column {name!r}.")

    def kind(self) -> Kind:
        if isinstance(self.column.dtype, pd.CategoricalDtype) and len(self._labels):
            return "boolean" if self._labels.isin(["True", "False"]).all() else "text"
        if self.column.dtype.kind in "iufm" or not len(self._labels):
            return "number"
        if self.column.dtype.kind == "M":
            return "date"
        if self._labels.isin(["True", "False"]).all():
            return "boolean"
        if self._mostly(self._numbers):
            return "number"
        return "date" if self._mostly(self._days) else "text"

    def as_numbers(self, kind: str) -> Array:
        """Numbers, or dates as days, with NaN for a missing cell. A stray word is an error."""
        if self.column.dtype.kind in "mM":
            return _in_days(self.column)
        if self.column.dtype.kind in "biuf":
            return self.column.to_numpy(float, na_value=np.nan)
        values = self._days if kind == "date" else self._numbers
        if np.isnan(values).any():
            stray = int(np.isnan(values).argmax())
            raise ParsimonError(
                f"The column {self.name!r} is not {'all dates' if kind == 'date' else 'numeric'}: "
                f"{self.where(int((self._codes == stray).argmax()))} holds "
                f"{self._labels[stray]!r}; correct it, or mark it as missing."
            )
        return self._spread(values)

    def categories(self) -> dict[str, int]:
        """How many rows each has."""
        return dict(zip(self._labels, self._counts.tolist(), strict=True))

    def indicator(self, category: str) -> Array:
        spellings = ["True", "1"] if category == "True" else [category]
        return self._spread(self._labels.isin(spellings))

    def names_rows(self) -> bool:
        """Whether the texts name single rows, and nobody made categories of them."""
        chosen = isinstance(self.column.dtype, pd.CategoricalDtype)
        return not chosen and are_names(len(self._labels), self._counts.sum())

    @cached_property
    def _factors(self) -> tuple[Array, Any]:
        try:
            codes, values = pd.factorize(self.column)
        except TypeError:
            raise TypeError(
                f"Each cell of the argument must be a string, a date or a number, and one in the "
                f"column {self.name!r} is not."
            ) from None
        merged, labels = pd.factorize(np.array([_label(v) for v in values.tolist()], object))
        return np.append(merged, -1)[codes], pd.Index(labels, dtype=object)

    @property
    def _codes(self) -> Array:
        """Each row's place among the labels, or -1 if it is missing."""
        return self._factors[0]

    @property
    def _labels(self) -> Any:
        return self._factors[1]

    @cached_property
    def _counts(self) -> Array:
        return np.bincount(self._codes + 1, minlength=1)[1:]

    @cached_property
    def _numbers(self) -> Array:
        return np.asarray(pd.to_numeric(self._labels, errors="coerce"), float)

    @cached_property
    def _days(self) -> Array:
        dated = self._labels.where(self._labels.str.match(r"\d{4}-\d\d"))
        return _in_days(pd.to_datetime(dated, format="ISO8601", errors="coerce", utc=True))

    def _spread(self, values: Array) -> Array:
        return np.append(values, np.nan)[self._codes]

    def _mostly(self, values: Array) -> bool:
        """Whether the labels that have no value are strays among those that have one."""
        read = ~np.isnan(values)
        words, others = self._counts[~read], self._counts[read]
        return are_strays(words.sum(), others.sum(), len(words), len(others))


def are_strays(words: int, values: int, distinct_words: int, distinct_values: int) -> bool:
    """Whether a column with this many words and values is one of values, and not of categories."""
    if distinct_words + distinct_values <= FEW and words >= max(FEW, (words + values) / 10):
        return False
    return bool(words < values or distinct_values > max(FEW, distinct_words))


def are_names(distinct: int, rows: int) -> bool:
    """Whether texts repeat so seldom that they say nothing about another row."""
    return bool(distinct > max(FEW, rows / 2))


def _label(value: Any) -> str | None:
    """One spelling for 4 and 4.0, for true and TRUE, and for text with spaces around it."""
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    text = " ".join(unicodedata.normalize("NFC", str(value)).split())
    if text.endswith(".0") and text[:-2].lstrip("-").isdigit():
        return text[:-2]
    return text.title() if text.lower() in ("true", "false") else text or None


def _in_days(times: Any) -> Array:
    """Durations in days, and dates in days since 1970-01-01, in UTC if they have a zone."""
    times = pd.Index(times)
    if times.dtype.kind == "M":
        times = times - pd.Timestamp(0, unit="s", tz=None if times.tz is None else "UTC")
    return np.asarray(times / np.timedelta64(1, "D"), float)
