"""From a table to the inputs and the target of a search."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from parsimon.table_options import Roles
from parsimon.tables.names import as_number, check_scopes, counted, find, find_all, values_for
from parsimon.tables.suspects import is_called_id, missing_code, numbers_rows, spelt
from parsimon_core import Array, ParsimonError
from parsimon_core.errors import listing
from parsimon_plugins.cells import NAMES_SEEN, Cells


@dataclass
class Samples:
    X: pd.DataFrame
    y: pd.Series
    groups: Array | None  # rows with one number are held out together
    ordered: bool  # the rows are in the order of time, and the last are to be held out
    notes: list[str]  # what was read, left out and filled


def samples(table: pd.DataFrame, target: str, **options: Any) -> Samples:
    """Leave out the rows with no target, and the columns that cannot predict.

    `options` are the fields of `Roles`. A number that looks like a code for missing is an error.
    """
    roles, names = Roles.of(options), list(table.columns)
    notes, target = list(table.attrs.get("notes", ())), _find_target(table, target)
    table = pd.DataFrame(table)  # without the notes, which pandas copies for each column taken
    check_scopes(roles.real, names)
    group = None if roles.group is None else find(roles.group, names)
    asked = set(find_all(roles.use, names))
    reasons = {name: _why_not(name, table[name]) for name in names if name not in {target, *asked}}
    reasons |= {group: "the groups"} if group in reasons else {}
    for reason in dict.fromkeys(filter(None, reasons.values())):
        notes.append(f"Left out {listing(n for n in reasons if reasons[n] == reason)}: {reason}")
    inputs = [name for name in names if name != target and not reasons.get(name)]
    if not inputs:
        left_out = "".join(f"; {name!r} is {reason}" for name, reason in list(reasons.items())[:3])
        raise ParsimonError(f"The table has no column beside the target {target!r}{left_out}.")
    for name in (target, *inputs):
        check_values(table[name], roles.real)
    if (unknown := table[target].isna()).any():
        notes.append(f"Left out {counted(unknown.sum(), 'row')} with no {target!r}")
        table = table[~unknown]
    table, groups = _arranged(table, group, roles, notes)
    X = table[inputs]
    for name in [name for name in inputs if name in asked and X[name].dtype.kind == "O"]:
        X = X.astype({name: "category"})
    return Samples(X, table[target], groups, roles.split == "time", notes + _describe(X))


def check_values(column: pd.Series, real: Any) -> None:
    """Refuse infinity, and a number that may be a code for missing."""
    if column.dtype.kind not in "iuf":
        return
    name, values = str(column.name), column.to_numpy(float, na_value=np.nan)
    if (infinite := np.isinf(values)).any():
        raise ParsimonError(
            f"The column {name!r} has infinity, first in {place(column, infinite.argmax())}; "
            f"correct it, or give --na {values[infinite][0]} if it means missing."
        )
    if (code := missing_code(values, [as_number(v) for v in values_for(name, real)])) is not None:
        rows, rest = values == code, values[values != code]
        raise ParsimonError(
            f"The column {name!r} holds {spelt(code)} in {counted(rows.sum(), 'row')}, first in "
            f"{place(column, rows.argmax())}, far from its other values "
            f"({np.nanmin(rest):g} to {np.nanmax(rest):g}); give --na {spelt(code)} if it is a "
            f"code for missing, or --real {spelt(code)} if it is real."
        )


def place(rows: Any, i: Any) -> str:
    """Where a row is in its file, or else in its table."""
    unit = rows.index.name
    return f"{unit} {rows.index[i]}" if unit in ("line", "row") else f"row {i + 1}"


def gaps(X: pd.DataFrame) -> list[str]:
    """A note on the missing cells, if there are any."""
    counts = X.isna().sum().loc[lambda n: n > 0].sort_values(ascending=False, kind="stable")
    shown = ", ".join(f"{n:,} in {name!r}" for name, n in counts.iloc[:5].items())
    shown += ", ..." * (len(counts) > 5)
    note = f"Filled {counted(counts.sum(), 'missing cell')} from the training rows: {shown}"
    return [note] if len(counts) else []


def _find_target(table: pd.DataFrame, target: str) -> str:
    try:
        return find(target, list(table.columns))
    except ParsimonError as error:
        read = table.attrs.get("notes", ())[:1]
        raise ParsimonError(" ".join([str(error), *(f"{note}." for note in read)])) from None


def _why_not(name: str, column: pd.Series) -> str | None:
    if column.isna().all():
        return "empty"
    if name.startswith("Unnamed: "):
        return "without a name (--use keeps it)"
    if column.dtype.kind in "iuf":
        is_id = numbers_rows(name, column.to_numpy(float, na_value=np.nan))
    else:
        is_id = column.dtype.kind == "O" and (is_called_id(name) or _names_rows(name, column))
    return "a row number, ID or name (--use keeps it)" if is_id else None


def _names_rows(name: str, column: pd.Series) -> bool:
    cells = Cells(column.iloc[:NAMES_SEEN], name)
    return column.dtype != "category" and cells.names_rows() and cells.kind() == "text"


def _arranged(
    table: pd.DataFrame, group: str | None, roles: Roles, notes: list[str]
) -> tuple[pd.DataFrame, Array | None]:
    """The rows in the order of the split, and their groups. Rows of one time are a group."""
    if roles.order is not None and roles.split != "time":
        raise ParsimonError("--order is for --split time; give both or neither.")
    if roles.split == "time":
        dated = [name for name, dtype in table.dtypes.items() if dtype.kind == "M"]
        order = find(roles.order, list(table)) if roles.order else next(iter(dated), None)
        notes.append(f"Holding out the last rows {f'by {order!r}' if order else 'of the file'}")
        if order is not None:
            if table[order].dtype.kind not in "iufmM":
                raise ParsimonError(f"The column {order!r} holds neither dates nor numbers.")
            table = table.iloc[_known(table[order], "time").argsort(kind="stable")]
        if group is None:
            return table, None if order is None else pd.factorize(table[order])[0]
    if group is None:
        return table, None
    groups, labels = pd.factorize(_known(table[group], "group"))
    notes.append(f"Holding out whole groups of {group!r}, which has {len(labels):,}")
    return table, groups


def _known(column: pd.Series, what: str) -> pd.Series:
    if (missing := column.isna()).any():
        raise ParsimonError(
            f"The column {column.name!r} is empty in {place(column, missing.argmax())}, and the "
            f"split needs each row's {what}; fill it in, or leave the row out with --skip."
        )
    return column


def _describe(X: pd.DataFrame) -> list[str]:
    dated = [name for name, dtype in X.dtypes.items() if dtype.kind == "M"]
    worded = [name for name, dtype in X.dtypes.items() if dtype.kind in "Ob"]
    notes = [f"Dates, as days since 1970-01-01: {listing(dated)}"] * bool(dated)
    notes += [f"Categories, with an indicator for each: {listing(worded)}"] * bool(worded)
    return notes + gaps(X)
