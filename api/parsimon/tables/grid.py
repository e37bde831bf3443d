"""A file's cells below its header, before text is given a type."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from parsimon_core import Array
from parsimon_core.errors import listing

SPACES = " \t\r\n\0\u00a0\u2007\u202f\u200b\u3000\ufeff"


@dataclass
class Grid:
    """A column is an Arrow array of text, or a numpy or pandas array if the file gave its type."""

    names: list[str]  # "" where the header has none
    columns: list[Any]
    lines: Array  # where each row is in the file, from 1
    unit: str  # "line" or "row"
    source: str  # how the file was read
    mark: str | None  # the decimal mark of a column that does not show its own
    notes: list[str] = field(default_factory=list)
    # Among rows that look empty: the lines with no separator, and those that spell out "NA".
    bare_lines: set[int] = field(default_factory=set)
    written_lines: set[int] = field(default_factory=set)

    def row(self, i: int) -> list[str]:
        values = (column[i].as_py() if is_text(column) else column[i] for column in self.columns)
        return ["" if pd.isna(value) else str(value).strip(SPACES) for value in values]

    def blank_rows(self) -> Array:
        blank = np.ones(len(self.lines), bool)
        for column in sorted(self.columns, key=is_text):
            if blank.any():
                blank[blank] = is_blank(among(column, blank))
        return blank

    def note(self, rows: Sequence[int] | Array, reason: str) -> None:
        """Tell why these rows are left out."""
        if len(rows):
            places = listing(self.lines[rows].tolist())
            self.notes.append(f"Left out {self.unit}{'s' * (len(rows) > 1)} {places}: {reason}")

    def keep(self, rows: Array) -> None:
        first, last = rows.argmax(), len(rows) - rows[::-1].argmax()
        if rows[first:last].all():  # in one piece, and so with no copy
            self.columns = [column[first:last] for column in self.columns]
        else:
            self.columns = [among(column, rows) for column in self.columns]
        self.lines = self.lines[rows]


def is_text(column: Any) -> bool:
    return isinstance(column, pa.Array | pa.ChunkedArray)


def as_strings(values: Any) -> Any:
    """A pandas or Arrow column as text in one piece, from which rows are quickly taken."""
    text = (values if is_text(values) else pa.array(values, from_pandas=True)).cast(pa.string())
    return text.combine_chunks() if isinstance(text, pa.ChunkedArray) else text


def among(column: Any, rows: Array) -> Any:
    return column.filter(rows) if is_text(column) else column[rows]


def is_blank(column: Any) -> Array:
    return mask(trimmed(column).is_null()) if is_text(column) else pd.isna(column)


def trimmed(text: Any) -> Any:
    """Without spaces around the cells, and with null for a cell that has nothing else."""
    text = pc.utf8_trim(text, SPACES)
    return _nulled(text, pc.equal(pc.binary_length(text), 0))


def without(text: Any, missing: Sequence[str]) -> Any:
    return _nulled(text, pc.is_in(text, pa.array(missing, pa.string())))


def mask(flags: Any) -> Array:
    """As numpy booleans, with False for null."""
    return flags.fill_null(False).to_numpy(zero_copy_only=False)


def spread(text: Any, most: int = 1000) -> Any:
    """The filled cells among some from all parts of a column."""
    if text.null_count > len(text) / 2:
        text = text.drop_null()
    if len(text) > most:
        text = text.take(np.linspace(0, len(text) - 1, most).astype(int))
    return text.drop_null()


def _nulled(text: Any, flags: Any) -> Any:
    return pc.if_else(flags, None, text) if pc.any(flags).as_py() else text
