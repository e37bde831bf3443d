"""Numbers as they are written in different countries and trades."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from parsimon.tables.grid import mask, spread, trimmed, without
from parsimon_core import Array

#: Missing in any column.
MISSING = (
    *("NA", "N/A", "n/a", "N/a", "n.a.", "N.A.", "<NA>", "NaN", "nan", "NAN", "NaT"),
    *("NULL", "null", "Null", "\\N", "?"),
    *("#N/A", "#NA", "#NV", "#DIV/0!", "#VALUE!", "#REF!", "#NUM!", "#NAME?", "#NULL!"),
)
#: Missing among numbers, dates and booleans. Among words, "None" or "-" is a category.
MISSING_NUMBER = (
    *MISSING,
    *("na", "Na", "n.a", "None", "none", "NONE", "nil", "missing", "Missing", "MISSING"),
    *("-", "--", "---", "\u2013", "\u2014", ".", ".."),
)

MOST_VOTERS = 100

_SPACE = "[ '\u00a0\u202f\u2009\u2019]"
_AFFIXED = re.compile(r"[-+]?([$€£¥₹]?) ?[-+]?[.,]?\d[\d.,\s']*?\s?([%$€£¥₹°µa-zA-Z][^\d\s]{0,5})?")


def plain(text: Any) -> Any | None:
    """The floats, if every cell is written as a program would."""
    try:
        text[:100].cast(pa.float64())
        return text.cast(pa.float64())
    except pa.ArrowInvalid:
        return None


def bare(text: Any) -> tuple[Any, str]:
    """With signs in front, and without the currency or unit that most cells have; and that unit."""
    found = (_AFFIXED.fullmatch(cell) for cell in spread(text, 50).to_pylist())
    affixes = Counter((match[1] or match[2] or "") if match else "" for match in found)
    unit = max(affixes, key=affixes.__getitem__, default="")
    if unit:
        pattern = rf"^([-+(]?)\Q{unit}\E{_SPACE}?|{_SPACE}?\Q{unit}\E$"
        stripped = pc.replace_substring_regex(text, pattern, r"\1")
        # Among percentages, a bare 0.5 may be a half or a half percent.
        unclear = pc.equal(stripped, text) if unit == "%" else False
        text = pc.if_else(unclear, "%", stripped)
    if mask(pc.match_substring_regex(text, "\u2212|[-)]$")).any():
        text = pc.replace_substring(text, "\u2212", "-")
        text = pc.replace_substring_regex(text, r"^\(([\d.,]+)\)$|^([\d.,]+)-$", r"-\1\2")
    return text, unit


def usual_mark(columns: Sequence[Sequence[str]], separator: str) -> str | None:
    """The decimal mark that a table's first rows show, if they show one and no other."""
    texts = [pa.array(cells, pa.string()) for cells in columns[:MOST_VOTERS]]
    known = [without(trimmed(text), MISSING_NUMBER).drop_null() for text in texts]
    votes = ((text, decimal_mark(text)) for text in (bare(text)[0] for text in known))
    marks = {mark for text, mark in votes if mark and fits(text, mark).mean() > 0.9}
    if marks:
        return marks.pop() if len(marks) == 1 else None
    commas = (fits(text, ",") & mask(pc.match_substring(text, ",")) for text in known)
    in_doubt = separator == ";" or (separator != "," and any(found.any() for found in commas))
    return None if in_doubt else "."


def decimal_mark(text: Any) -> str | None:
    """The mark with which more cells are numbers, if there is one."""
    point, comma = (fits(text, mark).sum() for mark in ".,")
    return None if point == comma else "." if point > comma else ","


def fits(text: Any, mark: str) -> Array:
    group = "," if mark == "." else r"\."
    grouped = rf"[1-9]\d{{0,2}}(({group}\d{{2}})*({group}\d{{3}})+|({_SPACE}\d{{3}})+)"
    digits = rf"(({grouped}|\d+)([{mark}]\d*)?|[{mark}]\d+)"
    return mask(
        pc.match_substring_regex(text, rf"^[-+]?({digits}([eE][-+]?\d+)?|(?i:inf(inity)?))$")
    )


def parse(text: Any, mark: str) -> Array:
    """NaN where a cell is not a number with this decimal mark."""
    text = pc.if_else(fits(text, mark), text, None)
    group = "," if mark == "." else "."
    text = pc.replace_substring(pc.replace_substring(text, group, ""), mark, ".")
    if (values := plain(text)) is None:
        values = pc.replace_substring_regex(text, _SPACE, "").cast(pa.float64())
    return np.array(values)
