"""From a file of any supported format to its grid of cells."""

import bz2
import datetime as dt
import gzip
import io
import lzma
import zlib
from collections.abc import Callable
from functools import partial
from pathlib import PurePath
from typing import IO, Any
from zipfile import BadZipFile, ZipFile

import numpy as np
import pyarrow as pa

from parsimon.table_options import Reading
from parsimon.tables.grid import Grid, as_strings, is_text
from parsimon.tables.layout import HEAD_ROWS, find_header
from parsimon.tables.names import find, tidy
from parsimon.tables.numbers import usual_mark
from parsimon_core import ParsimonError
from parsimon_core.errors import listing
from parsimon_plugins.columns import check_width

WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")
PARQUET = (".parquet", ".pq")
UNPACK: dict[str, Callable[[bytes], bytes]] = {
    ".gz": gzip.decompress,
    ".bz2": bz2.decompress,
    ".xz": lzma.decompress,
    ".zip": lambda data: _unzip(data),
}
SUFFIXES = (".csv", ".tsv", ".txt", ".dat", *UNPACK, *WORKBOOKS, *PARQUET)

#: A sheet with fewer rows or columns is taken for notes, if another sheet has this many.
TABLE_ROWS, TABLE_COLUMNS = 9, 2


def read_grid(
    file: IO[bytes], name: str, reading: Reading, as_text: Callable[[list[str]], set[str]]
) -> Grid:
    """`as_text` picks the columns whose cells are wanted as they are written."""
    suffix = PurePath(name).suffix.lower()
    if suffix in UNPACK or not file.seekable():
        file = io.BytesIO(_unpacked(file.read(), suffix))
    file.seek(0)
    if not file.read(1):
        raise ParsimonError("It is empty.")
    file.seek(0)
    if suffix in WORKBOOKS:
        return _workbook(file, suffix, reading)
    if reading.sheet is not None:
        raise ParsimonError("--sheet is for workbooks, and this is not one.")
    if suffix in PARQUET:
        return _parquet(file, reading)
    from parsimon.tables.delimited import read_delimited

    spaced = bool({".txt", ".dat"} & set(PurePath(name.lower()).suffixes))
    return read_delimited(file, reading, spaced, as_text)


def _unpacked(data: bytes, suffix: str) -> bytes:
    try:
        return UNPACK[suffix](data) if suffix in UNPACK else data
    except ParsimonError:
        raise
    except OSError, EOFError, ValueError, RuntimeError, lzma.LZMAError, zlib.error, BadZipFile:
        raise ParsimonError(f"It is cut short, locked or not a {suffix} file.") from None


def _unzip(data: bytes) -> bytes:
    archive = ZipFile(io.BytesIO(data))
    files = [entry.filename for entry in archive.infolist() if not entry.is_dir()]
    names = [name for name in files if not PurePath(name).name.startswith(".")]
    if len(names) != 1:
        raise ParsimonError(f"It holds {listing(names) or 'nothing'}; unpack the one to read.")
    return archive.read(names[0])


def _workbook(file: IO[bytes], suffix: str, reading: Reading) -> Grid:
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        book = CalamineWorkbook.from_filelike(file)
        sheet = _sheet(book, reading.sheet, merges=suffix != ".ods")
        rows = _rows(sheet)
    except CalamineError as error:
        raise ParsimonError(f"It is damaged, locked or not a workbook ({error}).") from None
    head = [[_as_text(value) or "" for value in row] for row in rows[:HEAD_ROWS]]
    header = find_header(head, reading.header)
    columns = [_sheet_column(values) for values in zip(*rows[header + 1 :], strict=True)]
    others = [name for name in book.sheet_names if name != sheet.name]
    source = f"sheet {sheet.name!r}" + f" (--sheet chooses {listing(others)})" * bool(others)
    return Grid(
        [tidy(name) for name in head[header]],
        columns,
        np.arange(header + 1, len(rows)) + 1,
        "row",
        source + f", header in row {header + 1}" * (header > 0),
        _mark(columns, reading),
    )


def _sheet(book: Any, wanted: str | None, merges: bool) -> Any:
    from python_calamine import SheetVisibleEnum

    load = partial(book.get_sheet_by_name, load_merged_cells=merges)
    if wanted is not None:
        numbered = {str(i + 1): name for i, name in enumerate(book.sheet_names)}
        chosen = wanted if wanted in book.sheet_names else numbered.get(str(wanted), str(wanted))
        return load(find(chosen, book.sheet_names, "sheet"))
    small = []
    for described in book.sheets_metadata:
        if described.visible == SheetVisibleEnum.Visible:
            sheet = load(described.name)
            if sheet.height >= TABLE_ROWS and sheet.width >= TABLE_COLUMNS:
                return sheet
            small.append(sheet)
    if not small:
        raise ParsimonError("It has no visible sheet; choose one with --sheet.")
    return next((sheet for sheet in small if sheet.height > 1), small[0])


def _rows(sheet: Any) -> list[list[Any]]:
    """A cell that is merged over several rows holds for each of them."""
    rows = sheet.to_python(skip_empty_area=False) if sheet.height else []
    for (top, left), (bottom, _) in sheet.merged_cell_ranges or ():
        for row in rows[top + 1 : bottom + 1]:
            row[left : left + 1] = rows[top][left : left + 1]
    return rows


def _sheet_column(values: tuple[Any, ...]) -> Any:
    if all(type(value) in (float, int) or value == "" for value in values):
        return np.array([np.nan if value == "" else value for value in values], float)
    return pa.array([_as_text(value) for value in values], pa.string())


def _as_text(value: Any) -> str | None:
    if isinstance(value, dt.timedelta):
        minutes, seconds = divmod(abs(value.total_seconds()), 60)
        return f"{'-' * (value.days < 0)}{minutes // 60:.0f}:{minutes % 60:02.0f}:{seconds:06.3f}"
    if isinstance(value, float):
        text = repr(value).removesuffix(".0")
        return text + "0" * (text[-4:-3] == "." and "e" not in text)  # 1.2340 is never thousands
    return str(value) or None


def _parquet(file: IO[bytes], reading: Reading) -> Grid:
    from pyarrow.parquet import ParquetFile

    try:
        table = ParquetFile(pa.BufferReader(file.read())).read()
    except pa.ArrowException, OSError, ValueError:
        raise ParsimonError("It is cut short or not a Parquet file.") from None
    check_width(table.num_columns)
    names = ["" if name.startswith("__index_level_") else tidy(name) for name in table.column_names]
    columns = [_parquet_column(column) for column in table.columns]
    return Grid(
        names, columns, np.arange(len(table)) + 1, "row", "Parquet", _mark(columns, reading)
    )


def _parquet_column(column: Any) -> Any:
    """Numbers, times and categories keep their type, and the rest becomes text."""
    kind, types = column.type, pa.types
    if types.is_integer(kind) or types.is_floating(kind) or types.is_decimal(kind):
        return np.array(column if types.is_integer(kind) else column.cast(pa.float64()))
    if types.is_timestamp(kind) or types.is_duration(kind) or types.is_dictionary(kind):
        return column.to_pandas().array
    try:
        return as_strings(column)
    except pa.ArrowException:  # lists, records and bytes
        return pa.array([None if v is None else str(v) for v in column.to_pylist()], pa.string())


def _mark(columns: list[Any], reading: Reading) -> str | None:
    texts = [column[:HEAD_ROWS].to_pylist() for column in columns if is_text(column)]
    return reading.decimal or usual_mark(texts, separator="")
