"""Numeric columns in, CSV out."""

from collections.abc import Iterable
from typing import TextIO

import pandas as pd

from parsimon.inputs import require_finite, require_numbers
from parsimon_core import Array, ParsimonError
from parsimon_core.errors import suggest


def require_columns(table: pd.DataFrame, names: Iterable[str]) -> None:
    for name in names:
        if name not in table.columns:
            raise ParsimonError(f"The table has no column {name!r}; {suggest(name, table.columns)}")


def numeric(table: pd.DataFrame) -> pd.DataFrame:
    """The table as finite floats, checked whole so that an error has the file's row number."""
    require_numbers(table)
    values = table.to_numpy(float)
    require_finite(values, table.columns)
    return pd.DataFrame(values, columns=table.columns, copy=False)


def write_predictions(values: Array, file: TextIO) -> None:
    column = pd.Series(values, name="prediction")
    if column.dtype.kind == "O":  # a label that a spreadsheet would run gets its mark for text
        column = column.astype(str).str.replace(r"^(?=[=+\-@\t\r].)", "'", regex=True)
    column.to_csv(file, index=False, lineterminator="\n", na_rep="nan")
