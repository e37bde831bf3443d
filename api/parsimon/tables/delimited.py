"""CSV and its relatives. chardet names the encoding, CleverCSV the separator, and pandas parses."""

import csv
import io
import re
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice, zip_longest
from typing import IO, Any

import chardet
import clevercsv
import numpy as np
import pandas as pd
import pyarrow.compute as pc

from parsimon.table_options import Reading
from parsimon.tables.grid import SPACES, Grid, as_strings, is_blank, is_text, mask
from parsimon.tables.layout import HEAD_ROWS, find_header
from parsimon.tables.names import as_number, counted, tidy
from parsimon.tables.numbers import MISSING_NUMBER, usual_mark
from parsimon_core import ParsimonError
from parsimon_plugins.columns import check_width

#: A table has too few words for a detector to tell one national code page from another.
ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252")
SEPARATORS = {",": "commas", ";": "semicolons", "\t": "tabs", "|": "bars", " ": "spaces"}
DETECTED_BYTES = 2**23
HEAD_CHARACTERS = 1_000_000
WIDE = 500  # past this column, giving pandas the spellings of missing costs more than it saves
NO_MARK = "\x01"  # with which pandas takes whole numbers alone


@dataclass
class _Text:
    """A file that can be read again from its start."""

    file: IO[bytes]
    encoding: str
    separator: str = ","
    header_end: int = 0  # a line

    @contextmanager
    def lines(self) -> Iterator[Iterator[str]]:
        self.file.seek(0)
        text = io.TextIOWrapper(self.file, self.encoding, newline="")
        try:
            yield text
        finally:
            text.detach()

    def body(self, **options: Any) -> pd.DataFrame:
        """The rows below the header. pandas is fastest on bytes, and with no rows to skip."""
        options["sep"] = r"\s+" if self.separator == " " else self.separator
        if self.encoding in ("utf-8", "utf-8-sig"):
            self._seek_body()
            return pd.read_csv(self.file, **options)
        with self.lines() as lines:
            list(islice(lines, self.header_end))
            return pd.read_csv(lines, **options)

    def separators(self) -> int | None:
        """How many there are below the header, if counting bytes can tell."""
        if self.encoding not in ("utf-8", "utf-8-sig", "cp1252") or self.separator == " ":
            return None
        self._seek_body()
        count = 0
        while block := self.file.read(2**18):
            if b'"' in block:
                return None
            count += int(np.count_nonzero(np.frombuffer(block, np.uint8) == ord(self.separator)))
        return count

    def _seek_body(self) -> None:
        with self.lines() as lines:
            above = "".join(islice(lines, self.header_end))
        self.file.seek(len(above.encode(self.encoding)))

    def records(self, lines: Iterable[str]) -> Iterator[tuple[list[str], int]]:
        """Each row, with the line in which it ends."""
        if self.separator == " ":
            lines = (" ".join(line.split()) for line in lines)
        reader, end = csv.reader(lines, delimiter=self.separator, skipinitialspace=True), 0
        try:
            for row in reader:
                yield row, (end := reader.line_num)
        except csv.Error:
            raise ParsimonError(
                f"A cell from about line {end + 1} passes {csv.field_size_limit():,} characters; "
                "look for a quote that is not closed."
            ) from None


def read_delimited(
    file: IO[bytes], reading: Reading, spaced: bool, as_text: Callable[[list[str]], set[str]]
) -> Grid:
    """With `spaced`, runs of spaces may be the separator. `as_text` picks from the header."""
    text = _Text(file, reading.encoding or _encoding(file))
    try:
        lines = _head(text)
        text.separator = _separator(lines, reading.separator, spaced)
        grid = _grid(text, lines, reading, as_text)
        _count_line_breaks(grid, text.separator)
        _check_lengths(grid, text, set(reading.skip))
    except UnicodeError:
        raise ParsimonError(
            f"It is not {text.encoding} throughout; give --encoding, such as cp1252."
        ) from None
    return grid


def _encoding(file: IO[bytes]) -> str:
    found = chardet.detect(
        file.read(DETECTED_BYTES + 4),
        max_bytes=DETECTED_BYTES,
        include_encodings=ENCODINGS,
        no_match_encoding="utf-8",
        compat_names=False,
    )
    if found["encoding"] is None:
        raise ParsimonError("It is not text; check its suffix, or give --encoding.")
    return found["encoding"]


def _head(text: _Text) -> list[str]:
    head, size = list[str](), 0
    try:
        with text.lines() as lines:
            for line in islice(lines, HEAD_ROWS):
                if size > HEAD_CHARACTERS and len(head) > 5:
                    break
                head.append(line.removeprefix("\ufeff").replace("\0", ""))
                size += len(line)
    except LookupError:
        raise ParsimonError(
            f"--encoding {text.encoding!r} is unknown; try one like cp1251."
        ) from None
    return head


def _separator(lines: list[str], given: str | None, spaced: bool) -> str:
    if given is not None:
        given = {"tab": "\t", "\\t": "\t"}.get(given, given)
        if len(given) != 1 or not given.isascii() or given in '"\r\n\0':
            raise ParsimonError(f"--separator takes one character or `tab`, not {given!r}.")
        return given
    n = max(2, min(15, 10_000 // max(map(len, lines), default=1)))
    sample = "".join(line[:200_000] for line in lines[:n] + lines[n:][-n:])
    candidates = [separator for separator in SEPARATORS if spaced or separator != " "]
    try:
        dialect = clevercsv.Detector().detect(sample, delimiters=candidates)
    except clevercsv.Error:
        dialect = None
    if dialect is None:
        raise ParsimonError("It is not clear what separates its cells; give --separator.")
    return dialect.delimiter or ","


def _grid(
    text: _Text, lines: list[str], reading: Reading, as_text: Callable[[list[str]], set[str]]
) -> Grid:
    head, ends = zip(*text.records(lines), strict=True) if lines else ((), ())
    header = find_header(list(head), reading.header, ends)
    names = [tidy(name) for name in head[header]]
    first = list(zip_longest(*head[header + 1 :], fillvalue=""))
    mark = reading.decimal or usual_mark(first, text.separator)
    worded = as_text(names)
    chosen = {j for j, name in enumerate(names) if name in worded}
    numeric = {j for j, cells in enumerate(first[:WIDE]) if _look_numeric(cells)} - chosen
    text.header_end = ends[header]
    spaces = any(text.separator + " " in line for line in lines[text.header_end :])
    options = {"decimal": mark or NO_MARK, "skipinitialspace": spaces}
    columns = _columns(text, max(len(names), len(first)), numeric, chosen, options)
    source = f"{SEPARATORS.get(text.separator, repr(text.separator))}, {text.encoding}"
    source += f", header in line {ends[header]}" * (header > 0)
    return Grid(names, columns, ends[header] + 1 + np.arange(len(columns[0])), "line", source, mark)


def _look_numeric(cells: tuple[str, ...]) -> bool:
    known = [cell for cell in cells if cell and cell not in MISSING_NUMBER][-10:]
    return sum(not np.isnan(as_number(cell)) for cell in known) > len(known) / 2


def _columns(
    text: _Text, width: int, numeric: set[int], as_text: set[int], options: dict[str, Any]
) -> list[Any]:
    """Numbers or booleans where pandas finds nothing else, and otherwise the cells as text."""
    table = _parse(text, width, numeric, as_text, options)
    kinds = [pd.api.types.infer_dtype(table[j]) for j in table]
    is_typed = [dtype.kind in "biuf" for dtype in table.dtypes]
    again = {
        j
        for j, kind in enumerate(kinds)
        if not is_typed[j] and (j in numeric or kind not in ("string", "boolean", "empty"))
    }
    if again:
        return _columns(text, table.shape[1] - 1, numeric - again, as_text | again, options)
    return [table[j].to_numpy() if is_typed[j] else as_strings(table[j]) for j in table]


def _parse(
    text: _Text, width: int, numeric: set[int], as_text: set[int], options: dict[str, Any]
) -> pd.DataFrame:
    """With one column more than `width`, in which a row that is too long shows."""
    try:
        with warnings.catch_warnings(action="ignore", category=pd.errors.DtypeWarning):
            return text.body(
                skip_blank_lines=False,
                names=range(width + 1),
                index_col=False,
                dtype=dict.fromkeys(as_text, object),
                keep_default_na=False,
                na_values={
                    j: ("", *MISSING_NUMBER) if j in numeric else "" for j in range(width + 1)
                },
                **options,
            )
    except pd.errors.ParserError as error:
        if longer := re.search(r"saw (\d+)", str(error)):
            check_width(int(longer[1]))
            return _parse(text, max(int(longer[1]), width + 5), numeric, as_text, options)
        if unclosed := re.search(r"EOF inside string starting at row (\d+)", str(error)):
            line = text.header_end + int(unclosed[1]) + 1
            raise ParsimonError(f"A quote in line {line} is not closed.") from None
        raise ParsimonError(f"It is not CSV: {tidy(error)}") from None


def _count_line_breaks(grid: Grid, separator: str) -> None:
    """Move the rows' lines past the breaks inside quotes, and refuse a quote that swallows rows."""
    broken: list[tuple[int, list[str]]] = []
    for column in filter(is_text, grid.columns):
        rows = np.flatnonzero(mask(pc.invert(pc.ascii_is_printable(column))))
        rows = rows[mask(pc.match_substring_regex(column.take(rows), "[\r\n]"))]
        cells = column.take(rows).to_pylist()
        broken += [
            (i, re.split("\r\n?|\n", cell)) for i, cell in zip(rows.tolist(), cells, strict=True)
        ]
    if not broken:
        return
    breaks = np.zeros(len(grid.lines), int)
    for i, lines in broken:
        breaks[i] += len(lines) - 1
    grid.lines = grid.lines + np.cumsum(breaks) - breaks
    for i, lines in sorted(broken):
        parts = [line.split(separator) for line in lines]
        like_rows = sum(len(line) - 1 for line in parts) >= (len(parts) - 1) * (len(grid.names) - 1)
        if like_rows and any(_has_number(line) for line in parts[1:]):
            raise ParsimonError(
                f"A quote in line {grid.lines[i]} is not closed there, and swallows the next rows."
            )


def _check_lengths(grid: Grid, text: _Text, skipped: set[int]) -> None:
    """With a cell too many or too few, any of a row's values may be in the wrong column.

    pandas pads short rows, so the rows that end in a gap are looked up in the file.
    """
    width, wrong = len(grid.names), dict[int, str]()
    for column in grid.columns[width:]:
        wrong |= dict.fromkeys(grid.lines[~is_blank(column)][: len(skipped) + 1].tolist(), "more")
    del grid.columns[width:]
    needed = next((j for j in range(width, 1, -1) if _usually_filled(grid.columns[j - 1])), 1)
    suspects = is_blank(grid.columns[needed - 1])
    if suspects.sum() > HEAD_ROWS and text.separators() == len(suspects) * (width - 1):
        suspects &= grid.blank_rows()  # no row is short
    for line, row in _rows_at(text, grid.lines[suspects].tolist()):
        if len(row) < needed and _has_number(row[1:]):
            wrong[line] = "fewer"
        if len(row) < min(width, 2):
            grid.bare_lines.add(line)
        elif any(cell.strip(SPACES) not in ("", "-") for cell in row):
            grid.written_lines.add(line)
    for line in sorted(wrong.keys() - skipped):
        raise ParsimonError(
            f"Line {line} has {wrong[line]} cells than the header's {counted(width, 'name')}; "
            f"correct it, or leave it out with --skip {line}."
        )


def _rows_at(text: _Text, wanted: list[int]) -> Iterator[tuple[int, list[str]]]:
    with text.lines() as lines:
        done = 0
        for line in wanted:
            rest = islice(lines, max(0, line - done - 1), None)
            row, length = next(text.records(rest), ([], 1))
            done = line + length - 1
            yield line, row or [""]


def _usually_filled(column: Any) -> bool:
    return bool(is_blank(column).mean() < 0.5) if len(column) else False


def _has_number(cells: list[str]) -> bool:
    """Without any, a short row is a title or a remark."""
    return any(re.fullmatch(r"[-+]?[\d.,]*\d([eE][-+]?\d+)?", cell.strip()) for cell in cells)
