"""From a file to a DataFrame with typed columns."""

import os
from collections import Counter
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import IO, Any

import pandas as pd

from parsimon.table_options import Reading
from parsimon.tables.files import read_grid
from parsimon.tables.grid import Grid, is_blank
from parsimon.tables.layout import drop_other_rows
from parsimon.tables.names import check_scopes, counted, find, find_all, matches
from parsimon.tables.suspects import ends_with_totals
from parsimon.tables.values import Typer
from parsimon_core import ParsimonError
from parsimon_core.errors import listing


def read_table(
    source: str | os.PathLike[str] | IO[bytes],
    name: str | None = None,
    *,
    needed: Mapping[str, str] | None = None,
    **options: Any,
) -> pd.DataFrame:
    """Read a path, or a binary buffer whose file `name` tells the format.

    `options` are the fields of `Reading`. The index holds each row's line in the file, and
    `attrs["notes"]` says what was read and left out. For predictions, `needed` gives the kind of
    input that a model makes from each of its columns: then only those are read, under the model's
    spelling of their names, and an empty row stays a row.
    """
    if isinstance(source, str | os.PathLike):
        with Path(source).open("rb") as file:
            return read_table(file, name, needed=needed, **options)
    reading = Reading.of(options)
    name = name or str(getattr(source, "name", "the table"))
    try:
        grid = read_grid(source, name, reading, partial(_as_text, reading, needed))
        drop_other_rows(grid, reading.skip, keep_empty=needed is not None)
        if not len(grid.lines):
            raise ParsimonError("It has a header but no rows.")
    except ParsimonError as error:
        cause = str(error)
        raise ParsimonError(f"Cannot read {name!r}: {cause[0].lower()}{cause[1:]}") from None
    table = _typed(grid, reading, needed)
    size = f"{counted(len(table), 'row')} and {counted(len(grid.names), 'column')}"
    table.attrs["notes"] = [f"Read {size} from {Path(name).name!r}: {grid.source}", *grid.notes]
    return table


def _as_text(reading: Reading, needed: Mapping[str, str] | None, names: list[str]) -> set[str]:
    """The columns in which 007 is not 7. A name that is wrong is reported later."""
    wanted = [part for item in reading.text for part in {item, *item.split(",")}]
    wanted += [name for name, kind in (needed or {}).items() if kind == "indicator"]
    return {found for name in wanted for found in matches(name, names)}


def _typed(grid: Grid, reading: Reading, needed: Mapping[str, str] | None) -> pd.DataFrame:
    columns = _named(grid)
    names = list(columns)
    as_text = set(find_all(reading.text, names))
    if needed is None:
        check_scopes(reading.na, names)
        ignored = set(find_all(reading.ignore, names))
        columns = {name: column for name, column in columns.items() if name not in ignored}
        if ignored:
            grid.notes.append(f"Left out {listing(sorted(ignored))}: as asked")
    else:
        columns = {name: columns[find(name, names)] for name in needed}
        as_text = {name for name, kind in needed.items() if kind == "indicator"}
    typer = Typer(grid, columns, reading, as_text, strict=needed is not None)
    values = {name: typer.typed(name) for name in columns}
    table = pd.DataFrame(values, pd.Index(grid.lines, name=grid.unit), copy=False)
    if needed is None and ends_with_totals(list(values.values())):
        grid.note([-1], "the sums of the rows above")
        return table.iloc[:-1]
    return table


def _named(grid: Grid) -> dict[str, Any]:
    """A column without a name gets the one that pandas would give it, unless it is empty too."""
    named = [
        (name or f"Unnamed: {j}", column)
        for j, (name, column) in enumerate(zip(grid.names, grid.columns, strict=True))
        if name or not is_blank(column).all()
    ]
    grid.names = [name for name, _ in named]
    for name, count in Counter(grid.names).items():
        if count > 1:
            raise ParsimonError(
                f"The header has the column {name!r} twice; rename one, or give --header LINE if "
                f"the names are in another {grid.unit}."
            )
    return dict(named)
