"""Tables on the command line: CSV in, CSV out."""

import warnings
from collections.abc import Iterable
from pathlib import Path
from typing import TextIO

import pandas as pd

from parsimon.inputs import require_finite, require_numbers
from parsimon_core import Array, ParsimonError
from parsimon_core.errors import suggest


def read_table(path: Path) -> pd.DataFrame:
    """A UTF-8 CSV file with a header, compressed or not."""
    try:
        with warnings.catch_warnings(action="error", category=pd.errors.ParserWarning):
            names = pd.read_csv(path, header=None, nrows=1, dtype=str, na_filter=False).iloc[0]
            table = pd.read_csv(path, index_col=False)
    except pd.errors.EmptyDataError:
        raise ParsimonError(f"The file {str(path)!r} is empty.") from None
    except pd.errors.ParserWarning:
        raise ParsimonError(f"The rows of {str(path)!r} have more cells than its header.") from None
    except (ValueError, EOFError) as error:
        cause = " ".join(str(error).split()).replace(". C error", "")
        raise ParsimonError(f"Cannot read {str(path)!r} as UTF-8 CSV: {cause}.") from None
    for name in names[names.duplicated() & (names != "")]:
        raise ParsimonError(f"The header of {str(path)!r} has the column {name!r} twice.")
    if table.empty:
        raise ParsimonError(f"The table {str(path)!r} is empty: it has a header but no rows.")
    return table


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
