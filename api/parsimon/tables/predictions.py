"""A table's rows through a saved model, and out as CSV."""

from collections.abc import Mapping, Sequence
from typing import TextIO

import pandas as pd

from parsimon.tables.roles import check_values, gaps, place
from parsimon_core import Array, ParsimonError


def check_rows(table: pd.DataFrame, kinds: Mapping[str, str], real: Sequence[str]) -> list[str]:
    """Refuse what the model would misread, and give notes on what it fills in."""
    for name, kind in kinds.items():
        column = table[name]
        check_values(column, real)
        dated = column.dtype.kind == "M"
        if kind != "indicator" and dated != (kind == "date") and column.notna().any():
            raise ParsimonError(
                f"The model takes {kind}s in the column {name!r}, but "
                f"{place(column, column.notna().argmax())} holds a {'date' if dated else 'number'}."
            )
    return [*table.attrs["notes"], *gaps(table)]


def write_predictions(values: Array, file: TextIO) -> None:
    column = pd.Series(values, name="prediction")
    if column.dtype.kind == "O":  # a label that a spreadsheet would run gets its mark for text
        column = column.astype(str).str.replace(r"^(?=[=+\-@\t\r].)", "'", regex=True)
    column.to_csv(file, index=False, lineterminator="\n", na_rep="nan")
