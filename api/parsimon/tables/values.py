"""The type of each column of a grid: numbers, dates, booleans or categories."""

import re
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from parsimon.table_options import Reading
from parsimon.tables import dates, numbers
from parsimon.tables.grid import SPACES, Grid, as_strings, is_text, mask, spread, trimmed, without
from parsimon.tables.names import as_number, tidy, values_for
from parsimon.tables.suspects import is_called_id
from parsimon_core import Array, ParsimonError
from parsimon_plugins.cells import NAMES_SEEN, are_names, are_strays

#: A column with no such cell holds words.
VALUE = rf'^"?(\PL{{0,3}}\d|(?i:true|false)"?$)|{dates.LIKELY}'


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
        if name in self.as_text or isinstance(column, pd.Categorical):
            return _words(as_strings(column), missing, chosen=True)
        values = self._from_text(name, missing) if is_text(column) else column
        if values.dtype.kind not in "iuf":
            return values
        if missing:
            values = np.where(np.isin(values, [as_number(v) for v in missing]), np.nan, values)
        if (days := dates.from_serials(name, values)) is not None:
            self.grid.notes.append(f"Read {name!r} as a spreadsheet's day numbers")
            return days
        return values

    def _from_text(self, name: str, missing: list[str]) -> Any:
        written, unknown = self.columns[name], [*numbers.MISSING_NUMBER, *missing]
        sample = without(trimmed(spread(written)), unknown).drop_null()
        if len(sample) and not (self.strict or mask(pc.match_substring_regex(sample, VALUE)).any()):
            return _words(written, missing, chosen=False)
        if not missing and (times := dates.plain(written)) is not None:
            return times
        text = without(trimmed(written), unknown)
        if self.grid.mark == "." and (values := numbers.plain(text)) is not None:
            return np.array(values)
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
        return _words(written, missing, chosen=False)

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
        sample = numbers.bare(spread(text))[0]
        if not any(numbers.fits(sample, mark).any() for mark in ".,"):
            return None
        bare, unit = numbers.bare(text)
        mark = numbers.decimal_mark(sample) or numbers.decimal_mark(bare) or self.grid.mark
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
                "come first, or the year; give --dates dmy, mdy or ymd."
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


def _words(text: Any, missing: list[str], chosen: bool) -> Any:
    """Categories, unless they name rows and nobody chose them."""
    first = text[:NAMES_SEEN].drop_null()
    if not chosen and are_names(len(first.unique()), len(first)):
        return text.to_pandas().array
    coded = pc.dictionary_encode(text)
    codes, labels = coded.indices.fill_null(-1).to_numpy(), coded.dictionary.to_pylist()
    words = [tidy(label.strip(SPACES)) for label in labels]
    unknown = {"", *numbers.MISSING, *missing}
    if len(words) > 2 and all(re.fullmatch("[A-Z]{2}", word) for word in words if word):
        unknown -= {"NA"} - set(missing)  # a region, as beside EU and AS
    known = pd.Categorical([None if word in unknown else word for word in words])
    return known.take(codes, allow_fill=True)
