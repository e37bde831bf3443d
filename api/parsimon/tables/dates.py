"""Dates and times of day as people write them. pandas parses; the order is never guessed."""

import re
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from parsimon_core import Array

ORDERS = {"dmy": ("%d %m %Y", "%d %m %y"), "mdy": ("%m %d %Y", "%m %d %y"), "ymd": ("%y %m %d",)}
CLEAR = (
    *("%Y %m %d", "%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y", "%d %b %y", "%Y %b %d"),
    *("%b %Y", "%B %Y"),
)
#: Text that cannot be a date or a time is not tried.
LIKELY = r"^(\d{1,4}[-/. ]+(\d\d?[-/.]\d|\pL{3})|\d{4}-\d\d$|\pL{3,9}\.?[- ]\d|-?\d+:\d\d)"

_CLOCK = r"(-?\d+)[:.]([0-5]\d)(?:[:.]([0-5]\d(?:\.\d+)?))? ?([AaPp][Mm])?"
_DATE_AND_TIME = r"^(.*?\d)(?:,? +(\d\d?[:.]\d\d.*))?$"


def plain(text: Any) -> Array | None:
    """The times, if every cell is written as a program would."""
    try:
        text[:100].cast(pa.timestamp("us"))
        return np.array(text.cast(pa.timestamp("us"))) if text.null_count < len(text) else None
    except pa.ArrowInvalid:
        return None


def hours(labels: Any) -> Array:
    """18:30 is 18.5. NaN where a label is not a time."""
    parts = labels.str.extract(f"^{_CLOCK}$")
    hour, minute, second = (parts[j].astype(float) for j in range(3))
    half = parts[3].fillna("").astype(str).str.lower()
    hour = hour.where(half == "", hour % 12 + 12 * (half == "pm"))
    return np.array(hour + np.copysign(minute / 60 + second.fillna(0) / 3600, hour), float)


def from_serials(name: str, values: Array) -> Array | None:
    """A spreadsheet's day numbers, from 1954 to 2099, in a column that is called a date."""
    if not re.search(r"(?i)(\b|_)(date|datum|datetime|fecha|timestamp)(\b|_)", name):
        return None
    known = values[~np.isnan(values)]
    if not len(known) or known.min() < 20_000 or known.max() > 73_050:
        return None
    return np.datetime64("1899-12-30", "ms") + np.round(values * 86.4e6).astype("m8[ms]")


def readings(labels: Any, order: str | None) -> list[Any]:
    """The times in the order that fits the most labels, with NaT for the rest; more in a tie."""
    dated = labels.where(labels.str.match(r"\d{4}-\d\d"))
    iso = pd.to_datetime(dated, format="ISO8601", errors="coerce", utc=True).dt.tz_localize(None)
    if iso.notna().all():
        return [iso]
    parts = labels.str.extract(_DATE_AND_TIME)
    clock = np.where(parts[1].isna(), 0, hours(parts[1].fillna("").astype(str)))
    clock = pd.to_timedelta(np.round(np.where(clock < 25, clock, np.nan) * 3.6e6), "ms")
    codes, days = pd.factorize(parts[0].fillna("").astype(str))
    spaced = days.str.replace(r"[-/., ]+", " ", regex=True)
    if order is None and days.str.fullmatch(r"\d\d?\.\d\d?\.\d+").mean() > 0.5:
        order = "dmy"  # nobody writes the month first with dots
    found = {
        name: iso.where(iso.notna(), _dates(spaced, CLEAR + ORDERS[name])[codes] + clock)
        for name in dict.fromkeys([order or "dmy", *ORDERS])
    }
    most = max(times.count() for times in found.values())
    best = {name: times for name, times in found.items() if times.count() == most}
    first = next(iter(best.values()))
    # Nearly any 31/01/24 could be in 2031, so the year comes first only if that narrows the span.
    if len(best) > 1 and "ymd" in best and not _span(best["ymd"]) < _span(first):
        del best["ymd"]
    return [first] if order else [first, *(t for t in best.values() if not t.equals(first))]


def _span(times: Any) -> Any:
    return times.max() - times.min()


def _dates(spaced: Any, formats: tuple[str, ...]) -> Any:
    found = pd.DatetimeIndex(np.full(len(spaced), "NaT", "M8[us]"))
    for layout in formats:
        found = found.where(found.notna(), pd.to_datetime(spaced, format=layout, errors="coerce"))
    return found
