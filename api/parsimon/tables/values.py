"""The type of each column of a grid: numbers, dates, booleans or categories."""

import re
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from parsimon.table_options import Reading
from parsimon.tables import dates, numbers
from parsimon.tables.grid import Grid, is_text, mask, spread, trimmed, without
from parsimon.tables.names import as_number, tidy, values_for
from parsimon.tables.suspects import is_called_id
from parsimon_core import Array, ParsimonError
from parsimon_plugins.cells import are_names, are_strays


@dataclass
class Typer:
    """Gives each column as an array for pandas. `as_text` are the columns of categories.

    If `strict`, no other column may hold a word.
    """

    grid: Grid
    columns: dict[str, Any]
    reading: Reading
    as_text: set[str]
    strict: bool

    def typed(self, name: str) -> Any:
        column, missing = self.columns[name], values_for(name, self.reading.na)
        if name in self.as_text or pa.types.is_dictionary(column.type):
            return _words(column.cast(pa.string()), missing, chosen=True)
        if pa.types.is_temporal(column.type):
            return column.to_pandas().array
        if not is_text(column):
            values = column.cast(pa.float64(), safe=False).to_numpy()
        elif (values := self._plain(name)) is None:
            values = self._from_text(name, missing)
        if missing and values.dtype == float:
            values = np.where(np.isin(values, [as_number(v) for v in missing]), np.nan, values)
        if values.dtype == float and (days := dates.from_serials(name, values)) is not None:
            self.grid.notes.append(f"Read {name!r} as a spreadsheet's day numbers")
            return days
        return values

    def _plain(self, name: str) -> Array | None:
        """The short way, for numbers as programs write them."""
        values = numbers.plain(self.columns[name])
        if values is None or (self._usual_mark != "." and not self._points_are_decimal(name)):
            return None
        return values.to_numpy()

    def _points_are_decimal(self, name: str) -> bool:
        column = self.columns[name]
        return (
            numbers.decimal_mark(spread(column)) == "."
            or not mask(pc.match_substring(column, ".")).any()
        )

    @cached_property
    def _marks(self) -> set[str]:
        """The decimal marks that the file's columns show."""
        samples = (spread(column) for column in self.grid.cells.columns if is_text(column))
        cells = [without(trimmed(sample), numbers.MISSING_NUMBER).drop_null() for sample in samples]
        marks = ((text, numbers.decimal_mark(text)) for text in cells)
        return {m for text, m in marks if m and numbers.fits(text, m).mean() > 0.9}

    @cached_property
    def _usual_mark(self) -> str | None:
        """For a column that does not show its own."""
        if self.reading.decimal:
            return self.reading.decimal
        texts = [spread(column, 100) for column in self.grid.cells.columns if is_text(column)]
        chunks = pa.chunked_array([chunk for text in texts for chunk in text.chunks], pa.string())
        if self.grid.separator != ";" and not mask(pc.match_substring(chunks, ",")).any():
            return "."
        if not self._marks and self.grid.separator == ",":
            return "."
        return next(iter(self._marks)) if len(self._marks) == 1 else None

    def _from_text(self, name: str, missing: list[str]) -> Any:
        text = without(trimmed(self.columns[name]), [*numbers.MISSING_NUMBER, *missing])
        if self._usual_mark == "." and (values := numbers.plain(text)) is not None:
            return values.to_numpy()
        if mask(pc.starts_with(spread(text), '"')).any():  # a space before a quote hides it
            text = trimmed(pc.replace_substring_regex(text, '^"(.*)"$', r"\1"))
        try:
            for attempt in (self._booleans, self._numbers, self._times):
                if (values := attempt(name, text)) is not None:
                    return values
        except ParsimonError:
            if self.strict or not is_called_id(name):
                raise
        if self.strict:
            unread = np.isnan(numbers.parse(text, ".")) & mask(text.is_valid())
            raise self._stray(name, text, unread, "holds neither numbers nor dates")
        return _words(self.columns[name], missing, chosen=False)

    def _booleans(self, name: str, text: Any) -> Any:
        both = pa.array(["true", "false"])
        for cells in (spread(text), text.drop_null()):
            if not mask(pc.is_in(pc.utf8_lower(cells), both)).all():
                return None
        if text.null_count == len(text):
            return np.full(len(text), np.nan)
        return pd.arrays.BooleanArray(
            mask(pc.equal(pc.utf8_lower(text), "true")), mask(text.is_null())
        )

    def _numbers(self, name: str, text: Any) -> Array | None:
        bare, unit = numbers.bare(text)
        mark = numbers.decimal_mark(spread(bare)) or numbers.decimal_mark(bare) or self._usual_mark
        values = numbers.parse(bare, mark or ".")
        if not self._fit(name, text, ~np.isnan(values), "is not numeric"):
            return None
        if mark is None:
            for i in np.flatnonzero(mask(pc.match_substring_regex(bare, "[.,]")))[:1]:
                raise ParsimonError(
                    f"In the column {name!r}, {self._cell(text, i)}, whose mark may be for "
                    "decimals or for thousands; give --decimal . or --decimal ,"
                )
        if unit:
            how = "fractions, so 5% is 0.05" if unit == "%" else f"numbers in {unit}"
            self.grid.notes.append(f"Read {name!r} as {how}")
        return values / 100 if unit == "%" else values

    def _times(self, name: str, text: Any) -> Any:
        if not mask(pc.match_substring_regex(spread(text), dates.LIKELY)).any():
            return None
        try:
            return text.cast(pa.timestamp("us")).to_numpy()
        except pa.ArrowInvalid:
            codes, labels = pd.factorize(text.to_pandas())
        hours = np.append(dates.hours(pd.Series(labels)), np.nan)[codes]
        found = dates.readings(pd.Series(labels), self.reading.dates)
        first, last = (found[k].array.take(codes, allow_fill=True) for k in (0, -1))
        if np.isfinite(hours).sum() > (~first.isna()).sum():
            fit = self._fit(name, text, np.isfinite(hours), "is not all times")
            return hours if fit else None
        if not self._fit(name, text, ~first.isna(), "is not all dates"):
            return None
        for i in np.flatnonzero((first != last) & ~first.isna())[:1]:
            raise ParsimonError(
                f"In the column {name!r}, {self._cell(text, i)}, where the day or the month may "
                "come first; give --dates dmy or --dates mdy."
            )
        return first

    def _fit(self, name: str, text: Any, read: Array, complaint: str) -> bool:
        """Whether all cells were read. If all but some strays were, that is an error."""
        unread = ~read & mask(text.is_valid())
        if not unread.any() or not read.any():
            return not unread.any()
        distinct = [len(text.filter(rows).unique()) for rows in (read, unread)]
        if not are_strays(int(unread.sum()), int(read.sum()), distinct[1], distinct[0]):
            return False
        raise self._stray(name, text, unread, complaint)

    def _stray(self, name: str, text: Any, unread: Array, complaint: str) -> ParsimonError:
        i, others = int(unread.argmax()), unread.sum() - 1
        word = text[i].as_py()
        return ParsimonError(
            f"The column {name!r} {complaint}: {self._cell(text, i)}"
            + f" (and {others:,} more)" * bool(others)
            + f"; correct it, or give --na {word[:40]!r} if it means missing, or "
            f"--skip {self.grid.lines[i]} to leave the row out."
            + f" --text {name!r} reads the column as categories."
            * (not self.strict)
        )

    def _cell(self, text: Any, i: int) -> str:
        return f"{self.grid.unit} {self.grid.lines[i]} holds {text[i].as_py()[:40]!r}"


def _words(column: Any, missing: list[str], chosen: bool) -> Any:
    """Categories, unless they name rows and nobody chose them."""
    text = trimmed(column)
    if mask(pc.match_substring_regex(text, r'^"|[^ -~]|  ')).any():
        text = pc.replace_substring_regex(text, '^"([^"]*)"$', r"\1")
        text = trimmed(pc.replace_substring_regex(text, r"\s+", " "))
    labels = text.drop_null().unique()
    codes = 2 < len(labels) < 300 and all(re.fullmatch("[A-Z]{2}", v) for v in labels.to_pylist())
    spellings = [word for word in numbers.MISSING if not (codes and word == "NA")]  # beside EU
    text = without(text, spellings + missing)
    if not chosen and are_names(len(labels), len(text) - text.null_count):
        return text.to_pandas().array
    return pd.Categorical(text.to_pandas()).map(tidy, na_action="ignore").astype("category")
