"""Columns and values as a user types them in an option."""

import math
import unicodedata
from collections.abc import Iterable, Sequence

from parsimon_core import ParsimonError
from parsimon_core.errors import suggest


def tidy(name: object) -> str:
    """On one line, with single spaces and one spelling for each accent."""
    return " ".join(unicodedata.normalize("NFC", str(name)).replace("\0", "").split())


def find(name: str, names: Sequence[str], what: str = "column") -> str:
    """The name itself, or else the only one that differs in letter case or spaces alone."""
    if len(found := matches(name, names)) != 1:
        raise ParsimonError(f"The table has no {what} {name!r}; {suggest(name, found or names)}")
    return found[0]


def find_all(given: Iterable[str], names: Sequence[str]) -> list[str]:
    """Each item is a name, or names with commas between them."""
    parts = ([item] if matches(item, names) else item.split(",") for item in given)
    return [find(name, names) for part in parts for name in part]


def values_for(column: str, given: Iterable[str]) -> list[str]:
    """Of the options VALUE and COLUMN=VALUE, the values that apply to this column."""
    pairs = (str(item).rpartition("=") for item in given)
    return [value.strip() for name, _, value in pairs if not name or _key(name) == _key(column)]


def check_scopes(given: Iterable[str], names: Sequence[str]) -> None:
    for item in given:
        if name := str(item).rpartition("=")[0]:
            find(name, names)


def as_number(text: str) -> float:
    """NaN for a word."""
    try:
        return float(text.replace(",", "."))
    except ValueError:
        return math.nan


def counted(n: int, thing: str) -> str:
    return f"{n:,} {thing}{'' if n == 1 else 's'}"


def matches(name: str, names: Sequence[str]) -> list[str]:
    return [name] if name in names else [other for other in names if _key(other) == _key(name)]


def _key(name: str) -> str:
    return "".join(unicodedata.normalize("NFKC", name).casefold().split())
