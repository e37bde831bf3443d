"""Which row is the header, and which rows below it are not data."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np
import pyarrow.compute as pc

from parsimon.tables.grid import SPACES, Grid, is_blank, is_text, mask, spread, trimmed
from parsimon.tables.names import tidy
from parsimon.tables.numbers import MISSING_NUMBER
from parsimon_core import Array, ParsimonError
from parsimon_plugins.columns import check_width

#: The header is looked for among this many rows, and summaries among the last few.
HEAD_ROWS, FOOT_ROWS = 500, 10

_VALUE = re.compile(r"[-+\u2212($€£]*[.,]?\d[-+\d.,:/'\s%)eETZ$€£]*")
_SUMMARY = re.compile(
    r"(grand )?(totals?|totale|totaal|sum|summe|somme|suma|gesamt|average|avg|mean|mittelwert"
    r"|moyenne|median|min|minimum|max|maximum|count|std|st\.? ?dev|sd|standard deviation)[.:]?",
    re.IGNORECASE,
)


def find_header(rows: list[list[str]], given: int | None, lines: Sequence[int] = ()) -> int:
    """The place of the row with the most names above the first row of numbers.

    `given` is the user's line, and `lines` are those in which the rows end.
    """
    check_width(max(map(len, rows), default=0))
    filled = {i: cells for i, row in enumerate(rows) if (cells := _filled(row))}
    if not filled:
        raise ParsimonError("It is empty.")
    if given is not None:
        place = int(np.searchsorted(lines, given)) if lines else given - 1
        if given < 1 or place not in filled:
            raise ParsimonError(f"--header {given} is empty, or not among the first lines.")
        return place
    sample = list(filled.values())[len(filled) // 2 :][-50:]
    solid, numeric = _mostly(sample), _mostly([_values(cells) for cells in sample])

    def looks_like_data(i: int) -> bool:
        if not numeric:
            return len(solid - filled[i].keys()) <= len(solid) // 3
        return len(numeric & _values(filled[i]).keys()) > len(numeric) / 2

    def merit(i: int) -> tuple[int, bool, int, int]:
        first = next(iter(filled[i].values()))
        names = set((_words(filled[i]) if i > min(filled) else filled[i]).values())
        gaps = i - sum(j < i for j in filled)  # export details often end with an empty row
        return len(names), not (first.startswith("#") or first.endswith(":")), gaps, -i

    start = next(filter(looks_like_data, filled), max(filled))
    best = max((i for i in filled if i < start), key=merit, default=None)
    # Below a title, most names may be numbers, such as years or wavelengths.
    if best is None or (len(filled[best]) <= len(solid) / 2 and _words(filled[start])):
        return start
    return best


def drop_other_rows(grid: Grid, skip: Sequence[int], keep_empty: bool) -> None:
    """With `keep_empty`, empty rows above the last row of data stay."""
    if (asked := np.isin(grid.lines, skip)).any():
        grid.note(np.flatnonzero(asked), "as asked")
        grid.keep(~asked)
    if not len(grid.lines):
        return
    empty = grid.blank_rows() & ~np.isin(grid.lines, list(grid.written_lines))
    numeric = {j for j, column in enumerate(grid.columns) if _holds_values(column)}
    data = np.flatnonzero(~empty)
    reasons = _footer(grid, data, numeric) | _repeated_headers(grid, data) | _subtotals(grid)
    if len(data) > 1 and _holds_units(grid, data[0], numeric):
        reasons[data[0]] = "units, not data"
    for reason in dict.fromkeys(reasons.values()):
        grid.note([i for i in sorted(reasons) if reasons[i] == reason], reason)
    kept = ~empty
    kept[list(reasons)] = False
    if keep_empty and kept.any():
        last = len(kept) - kept[::-1].argmax()
        kept[:last] |= (empty & ~np.isin(grid.lines, list(grid.bare_lines)))[:last]
    grid.keep(kept)


def _filled(row: list[str]) -> dict[int, str]:
    return {j: text for j, cell in enumerate(row) if (text := cell.strip(SPACES))}


def _values(cells: dict[int, str]) -> dict[int, str]:
    """Those that look like numbers, dates or times."""
    return {j: cell for j, cell in cells.items() if _VALUE.fullmatch(cell)}


def _words(cells: dict[int, str]) -> dict[int, str]:
    return {j: c for j, c in cells.items() if c not in MISSING_NUMBER and not _VALUE.fullmatch(c)}


def _mostly(rows: list[dict[int, str]]) -> set[int]:
    counts = Counter(j for cells in rows for j in cells)
    return {j for j, count in counts.items() if count > len(rows) / 2}


def _holds_values(column: Any) -> bool:
    if not is_text(column):
        return not is_blank(column[:HEAD_ROWS]).all()
    cells = [cell.strip(SPACES) for cell in spread(column, 20).to_pylist()]
    return sum(bool(_VALUE.fullmatch(cell)) for cell in cells) > len(cells) / 2


def _is_alone(grid: Grid, j: int, cell: str) -> bool:
    column = grid.columns[j]
    return is_text(column) and mask(pc.equal(trimmed(column), cell)).sum() == 1


def _holds_units(grid: Grid, i: int, numeric: set[int]) -> bool:
    """No number, and words in columns of numbers. One such word alone may be a stray."""
    cells = _filled(grid.row(i))
    if _values(cells):
        return False
    words = {j: word for j, word in _words(cells).items() if j in numeric}
    if any(word[0] in "<>" for word in words.values()):
        return False
    in_brackets = any(word[0] + word[-1] in ("[]", "()") for word in words.values())
    varied = len(set(words.values())) > 1 or all(len(word) < 4 for word in words.values())
    enough = in_brackets or (len(words) > 1 and varied and words == _words(cells))
    dashes = len(numeric) > 1 and set(cells.values()) == {"-"}
    return dashes or (enough and all(_is_alone(grid, j, word) for j, word in words.items()))


def _footer(grid: Grid, data: Array, numeric: set[int]) -> dict[int, str]:
    """Summaries and remarks, from the last row up to the first that is neither."""
    reasons = {}
    for i, above in pairwise(data[::-1][: FOOT_ROWS + 1]):
        cells = _filled(grid.row(i))
        words = _words(cells)
        if len(grid.names) < 2 or not words:
            break
        j, word = next(iter(words.items()))
        line = grid.lines[i]
        set_apart = line > grid.lines[above] + 1 or line in grid.bare_lines or j in numeric
        if len(words) == 1 and j < 2 and _SUMMARY.fullmatch(word) and _is_alone(grid, j, word):
            reasons[i] = "a summary of the rows above"
        elif words == cells and j == min(j for j, name in enumerate(grid.names) if name):
            if not (set_apart or not word[0].isalnum()) or not _is_alone(grid, j, word):
                break
            reasons[i] = "a remark below the table"
        else:
            break
    return reasons


def _subtotals(grid: Grid) -> dict[int, str]:
    """Rows called "Subtotal", or "East Total" below the last row of "East"."""
    reasons = {}
    for column in filter(is_text, grid.columns[:3]):
        for i in np.flatnonzero(mask(pc.ends_with(column, "otal"))).tolist():
            part = re.sub("(?i)[- ]?total$", "", column[i].as_py().strip())
            if part.lower() in ("sub", "sous") or (i and part and part == column[i - 1].as_py()):
                reasons[i] = "a summary of the rows above"
    return reasons


def _repeated_headers(grid: Grid, data: Array) -> dict[int, str]:
    """As where files were joined. A title right above one goes with it."""
    named = [j for j, name in enumerate(grid.names) if name and not _VALUE.fullmatch(name)]
    if not named or len(grid.names) < 2 or not all(is_text(grid.columns[j]) for j in named):
        return {}
    column, reasons = grid.columns[named[-1]], {}
    for i in np.flatnonzero(mask(pc.equal(trimmed(column), grid.names[named[-1]]))).tolist():
        if [tidy(cell).strip(SPACES) for cell in grid.row(i)] == grid.names:
            reasons[i] = "the header again"
            for above in data[data < i][-1:]:
                if len(cells := _filled(grid.row(above))) == 1 and not _values(cells):
                    reasons[above] = "a title"
    return reasons
