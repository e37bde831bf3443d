"""CSV and its relatives. chardet names the encoding, CleverCSV the separator, and Arrow parses."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from typing import Any

import chardet
import clevercsv
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv

from parsimon.table_options import Reading
from parsimon.tables.grid import SPACES, Grid, mask
from parsimon.tables.layout import HEAD_ROWS, find_header
from parsimon.tables.names import counted, tidy
from parsimon_core import Array, ParsimonError

#: A table has too few words for a detector to tell one national code page from another.
ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252")
SEPARATORS = {",": "commas", ";": "semicolons", "\t": "tabs", "|": "bars", " ": "spaces"}
HEAD_CHARACTERS = 1_000_000
BLOCK_BYTES = 2**23


def read_delimited(data: bytes, reading: Reading, spaced: bool, blank_lines: bool) -> Grid:
    """With `spaced`, runs of spaces may be the separator."""
    data, encoding = _as_utf8(data, reading.encoding)
    lines = _head(data)
    separator = _separator(lines, reading.separator, spaced)
    if separator == " ":
        data = re.sub(rb"(?m)^ | (?=\r?$)", b"", re.sub(rb"[ \t]+", b" ", data))
        lines = _head(data)
    head = list(_records(iter(lines), separator))
    header = find_header([row for row, _ in head], reading.header, [end for _, end in head])
    names, header_end = head[header]
    widths = Counter(len(row) for row, _ in head[header + 1 :] if len(row) > 1)
    width = max(widths, key=widths.__getitem__, default=len(names))
    cells, odd_rows = _parse(data, separator, header_end, width)
    source = f"{SEPARATORS.get(separator, repr(separator))}, {encoding}"
    source += f", header in line {header_end}" * (header > 0)
    places = header_end + 1 + np.arange(len(cells) + len(odd_rows))
    grid = Grid([tidy(name) for name in names], cells, places, "line", source, separator)
    short_rows = _add_odd_rows(grid, odd_rows)
    _count_line_breaks(grid)
    _check_lengths(grid, short_rows, set(reading.skip))
    if not blank_lines and len(names) > 1:
        blank = [end for row, end in _records(_text(data), separator) if len(row) < 2]
        empty = np.isin(grid.lines, blank) & mask(_is_blank(grid.cells.column(0)))
        grid.drop(np.flatnonzero(empty))
    return grid


def _as_utf8(data: bytes, encoding: str | None) -> tuple[bytes, str]:
    encoding = encoding or chardet.detect(
        data,
        max_bytes=len(data),
        include_encodings=ENCODINGS,
        no_match_encoding="utf-8",
        compat_names=False,
    ).get("encoding")
    if encoding is None:
        raise ParsimonError("It is not text; check its suffix, or give --encoding.")
    try:
        if encoding in ("utf-8", "cp1252") and data.isascii():
            encoding = "ascii"  # and so needs no copy
        else:
            data = data.decode(encoding).removeprefix("\ufeff").encode()
    except LookupError:
        raise ParsimonError(f"--encoding {encoding!r} is unknown; try one like cp1251.") from None
    except UnicodeError as error:
        line = data.count(b"\n", 0, getattr(error, "start", 0)) + 1
        raise ParsimonError(f"Line {line} is not {encoding} text; give --encoding.") from None
    return data.replace(b"\0", b""), encoding


def _text(data: bytes) -> Iterator[str]:
    return io.TextIOWrapper(io.BytesIO(data), "utf-8")


def _head(data: bytes) -> list[str]:
    lines, size = list[str](), 0
    for line in islice(_text(data), HEAD_ROWS):
        if size > HEAD_CHARACTERS and len(lines) > 5:
            break
        lines.append(line)
        size += len(line)
    return lines


def _separator(lines: list[str], given: str | None, spaced: bool) -> str:
    if given is not None:
        given = {"tab": "\t", "\\t": "\t"}.get(given, given)
        if len(given) != 1 or not given.isascii() or given in '"\r\n\0':
            raise ParsimonError(f"--separator takes one character or `tab`, not {given!r}.")
        return given
    n = max(2, min(20, 20_000 // max(map(len, lines), default=1)))
    sample = "".join(line[:200_000] for line in lines[:n] + lines[n:][-n:])
    candidates = [separator for separator in SEPARATORS if spaced or separator != " "]
    try:
        dialect = clevercsv.Detector().detect(sample, delimiters=candidates)
    except clevercsv.Error:
        dialect = None
    if dialect is None:
        raise ParsimonError("It is not clear what separates its cells; give --separator.")
    return dialect.delimiter or ","


def _records(lines: Iterator[str], separator: str) -> Iterator[tuple[list[str], int]]:
    """Each row, with the line in which it ends."""
    reader, end = csv.reader(lines, delimiter=separator, skipinitialspace=True), 0
    try:
        for row in reader:
            yield row, (end := reader.line_num)
    except csv.Error:
        raise ParsimonError(
            f"A cell from about line {end + 1} passes {csv.field_size_limit():,} characters; "
            "look for a quote that is not closed."
        ) from None


def _parse(data: bytes, separator: str, skip: int, width: int) -> tuple[Any, dict[int, list[str]]]:
    """The rows of this width as text, and the others by their place among all."""
    odd_rows: dict[int, str] = {}
    keys = [str(j) for j in range(width)]

    def set_aside(row: Any) -> str:
        odd_rows[row.number - skip - 1] = row.text
        return "skip"

    try:
        cells = arrow_csv.read_csv(
            pa.BufferReader(data),
            arrow_csv.ReadOptions(
                use_threads=False, block_size=BLOCK_BYTES, skip_rows=skip, column_names=keys
            ),
            arrow_csv.ParseOptions(
                delimiter=separator,
                newlines_in_values=b'"' in data,
                ignore_empty_lines=False,
                invalid_row_handler=set_aside,
            ),
            arrow_csv.ConvertOptions(
                check_utf8=False,
                column_types=dict.fromkeys(keys, pa.string()),
                null_values=[""],
                strings_can_be_null=True,
            ),
        )
    except pa.ArrowInvalid:
        if len(_head(data)) <= skip:
            raise ParsimonError("It has a header but no rows.") from None
        raise ParsimonError(
            f"A row passes {BLOCK_BYTES:,} bytes; look for a quote that is not closed."
        ) from None
    rows = (next(_records(iter([text]), separator))[0] for text in odd_rows.values())
    return cells, dict(zip(odd_rows, rows, strict=True))


def _add_odd_rows(grid: Grid, odd_rows: dict[int, list[str]]) -> dict[int, int]:
    """Pad all rows to one width, and give the number of cells that each of the odd ones had."""
    usual = grid.cells.num_columns
    width = max(len(grid.names), usual, *map(len, odd_rows.values()))
    keys, nothing = [str(j) for j in range(width)], pa.nulls(len(grid.cells), pa.string())
    grid.cells = pa.table([*grid.cells.columns, *[nothing] * (width - usual)], keys)
    if odd_rows:
        padded = [[cell or None for cell in row] + [None] * width for row in odd_rows.values()]
        added = [pa.array([row[j] for row in padded], pa.string()) for j in range(width)]
        places = np.concatenate([np.delete(np.arange(len(grid.lines)), [*odd_rows]), [*odd_rows]])
        grid.cells = pa.concat_tables([grid.cells, pa.table(added, keys)])
        if (np.diff(places) < 0).any():
            grid.cells = grid.cells.take(places.argsort())
    return {i: len(row) for i, row in odd_rows.items() if len(row) < usual}


def _count_line_breaks(grid: Grid) -> None:
    """Move the rows' lines past the breaks inside quotes, and refuse a quote that swallows rows."""
    breaks = np.zeros(len(grid.lines), int)
    broken: list[tuple[int, str]] = []
    for column in grid.cells.columns:
        if not _starts_with_numbers(column):
            rows = np.flatnonzero(mask(pc.match_substring(column, "\n")))
            broken += zip(rows, column.take(rows).to_pylist(), strict=True)
    for i, cell in broken:
        breaks[i] += cell.count("\n")
    grid.lines = grid.lines + np.cumsum(breaks) - breaks
    for i, cell in sorted(broken):
        parts = [line.split(grid.separator) for line in cell.strip().splitlines()]
        like_rows = sum(len(line) - 1 for line in parts) >= (len(parts) - 1) * (len(grid.names) - 1)
        numbers = (re.fullmatch(r"[-\d.,]+", part) for line in parts[1:] for part in line)
        if like_rows and any(numbers):
            raise ParsimonError(
                f"A quote in line {grid.lines[i]} is not closed there, and swallows the next rows."
            )


def _starts_with_numbers(column: Any) -> bool:
    """A line break further down in such a column makes a stray word, which is reported."""
    try:
        return len(column[:100].drop_null().cast(pa.float64())) > 0
    except pa.ArrowInvalid:
        return False


def _check_lengths(grid: Grid, short_rows: dict[int, int], skipped: set[int]) -> None:
    """With a cell too many or too few, any of a row's values may be in the wrong column."""
    width = len(grid.names)
    beyond = grid.cells.columns[width:]
    wrong = {int(i): "more" for c in beyond for i in np.flatnonzero(~mask(_is_blank(c)))[:1000]}
    if short_rows:
        usual = _usually_filled(grid)[:width]
        wrong |= {i: "fewer" for i, n in short_rows.items() if n > 1 and usual[n:].any()}
    for i in sorted(wrong):
        if grid.lines[i] not in skipped and (wrong[i] == "more" or _has_digits(grid.row(i)[1:])):
            raise ParsimonError(
                f"Line {grid.lines[i]} has {wrong[i]} cells than the header's "
                f"{counted(width, 'name')}; correct it, or leave it out with "
                f"--skip {grid.lines[i]}."
            )
    grid.cells = grid.cells.select(range(width))


def _usually_filled(grid: Grid) -> Array:
    return np.array([column.null_count < len(column) / 2 for column in grid.cells.columns])


def _has_digits(row: list[str]) -> bool:
    """Without any, a short row is a title or a remark."""
    return any(re.fullmatch(r"[-+\d.,eE]*\d", cell) for cell in row)


def _is_blank(column: Any) -> Any:
    return pc.equal(pc.utf8_trim(column, SPACES), "").fill_null(True)
