"""A file's cells below its header, before they are given types."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from parsimon_core import Array
from parsimon_core.errors import listing

SPACES = " \t\r\n\u00a0\u2007\u202f\u200b\u3000\ufeff"


@dataclass
class Grid:
    """An empty cell is null. A column is text unless the file gave all its cells another type."""

    names: list[str]  # "" where the header has none
    cells: Any  # a pyarrow.Table
    lines: Array  # where each row is in the file, from 1
    unit: str  # "line" or "row"
    source: str  # how the file was read
    separator: str = ""
    notes: list[str] = field(default_factory=list)

    def row(self, i: int) -> list[str]:
        values = self.cells.slice(i, 1).to_pylist()[0].values()
        return ["" if value is None else str(value).strip(SPACES) for value in values]

    def note(self, rows: Sequence[int] | Array, reason: str) -> None:
        """Tell why these rows are left out."""
        if len(rows):
            places = listing(self.lines[rows].tolist())
            self.notes.append(f"Left out {self.unit}{'s' * (len(rows) > 1)} {places}: {reason}")

    def drop(self, rows: Array) -> None:
        if not len(rows):
            return
        kept = np.ones(len(self.lines), bool)
        kept[rows] = False
        first, last = kept.argmax(), len(kept) - kept[::-1].argmax()
        in_one_piece = kept[first:last].all()  # and so needs no copy
        self.cells = self.cells[first:last] if in_one_piece else self.cells.filter(kept)
        self.lines = self.lines[kept]


def is_text(column: Any) -> bool:
    return pa.types.is_string(column.type)


def trimmed(column: Any) -> Any:
    """Without spaces around the cells, and with null for a cell that has nothing else."""
    return without(pc.utf8_trim(column, SPACES), [""])


def without(column: Any, missing: Sequence[str]) -> Any:
    return pc.if_else(pc.is_in(column, pa.array(missing, pa.string())), None, column)


def mask(flags: Any) -> Array:
    """As numpy booleans, with False for null."""
    return flags.fill_null(False).to_numpy(zero_copy_only=False)


def spread(column: Any, most: int = 1000) -> Any:
    """The filled cells among some from all parts of a column."""
    if len(column) <= most:
        return column.drop_null()
    starts = np.linspace(0, len(column) - most // 10, 10).astype(int)
    pieces = [piece for start in starts for piece in column.slice(start, most // 10).chunks]
    return pa.chunked_array(pieces, column.type).drop_null()
