"""Numbers that are not measurements: IDs, codes for missing, and totals."""

import re
from typing import Any

import numpy as np

from parsimon_core import Array
from parsimon_plugins.cells import FEW

_ID = re.compile(r"(?i:(.*[\W_])?(id|uuid|guid)|id[\W_].*)|.*[a-z](Id|ID)")
_COUNTER = re.compile(
    r"(?i)(.*[\W_])?(no|nr|#)\.?|index|idx|key|row|obs|unnamed.*"
    r"|(row|serial|sample|record|case|order|run|test|batch|lot)[\W_]?(num|number|name|code)?s?"
)
_MEASURE = re.compile(
    r"(?i)(.*[\W_])?([xt]\d*|time|seconds?|minutes?|hours?|days?|weeks?|months?|years?|date|age"
    r"|step|cycles?|epoch|timestamp)([\W_].*)?"
)
_USUAL_CODE = re.compile(r"-?(9{2,}8?(\.9*)?|8{3,}|7{3,}|999\.25|3276[78]|65535|.*e\+[23]\d)")


def is_called_id(name: str) -> bool:
    return bool(_ID.fullmatch(name))


def numbers_rows(name: str, values: Array) -> bool:
    """Whole numbers that count the rows, or that the column's name calls an ID."""
    for part in (values[:100], values):
        known = part[~np.isnan(part)]
        if not (known == np.floor(known)).all():
            return False
    if is_called_id(name):
        return True
    if len(known) < 5 or _MEASURE.fullmatch(name):
        return False
    called = bool(_COUNTER.fullmatch(name))
    counts = np.ptp(known) == len(known) - 1 and (known.min() < 2 or (np.diff(known) == 1).all())
    return bool(called or counts) and len(np.unique(known)) == len(known)


def missing_code(values: Array, real: list[float]) -> float | None:
    """The lowest or highest value, if it stands apart as a code for missing would."""
    known = values[~(np.isnan(values) | np.isin(values, real))]
    for value in (known.min(), known.max()) if len(known) else ():
        usual = bool(_USUAL_CODE.fullmatch(spelt(value)))
        if value == 0 or ((repeats := np.count_nonzero(known == value)) < 2 and not usual):
            continue
        if repeats < len(known) and _stands_apart(
            value, known[known != value], usual, int(repeats)
        ):
            return float(value)
    return None


def spelt(value: float) -> str:
    return repr(float(value)).removesuffix(".0")


def _stands_apart(value: float, rest: Array, usual: bool, repeats: int) -> bool:
    low, high = rest.min(), rest.max()
    gap, span = max(low - value, value - high), high - low
    if span == 0 or len(rest) < 6:
        return usual and abs(value) > 900 and gap > 5 * span and gap > abs(value) / 2
    if repeats == 1:
        return abs(value) > 900 and gap > 5 * span
    if gap > (span if usual else 10 * span) and (usual or value < 0):
        return True
    alone_below_zero = value < 0 <= low and value.is_integer() and gap > rest.std() / 4
    long_tail = value > 0 and span > 12 * rest.std()
    far = gap > (span / 2 if usual else 10 * span if long_tail else span if value < 0 else 2 * span)
    # The levels of an experiment, such as doses of 1, 10 and 100, are few.
    return bool(alone_below_zero or far) and len(np.unique(rest)) > FEW


def ends_with_totals(columns: list[Any]) -> bool:
    """Whether most numbers of the last row, and at least two, are the sums of those above."""
    numeric = [c for c in columns if c.dtype.kind in "iuf" and len(c) > 5 and abs(c[-1]) > 0]
    return sum(map(_ends_with_total, numeric)) > max(1, len(numeric) / 2)


def _ends_with_total(column: Array) -> bool:
    if (np.abs(column[:-1][:1000]) >= abs(column[-1])).any():
        return False
    above = column[:-1][np.isfinite(column[:-1])]
    close = np.isclose(above.sum(dtype=float), column[-1], rtol=1e-3, atol=0)
    return bool(close and abs(column[-1]) > np.abs(above).max(initial=0))
