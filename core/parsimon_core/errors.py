"""Errors that name the thing, the cause and the fix."""

from collections.abc import Iterable
from difflib import get_close_matches


class ParsimonError(ValueError):
    """Bad input. The message is one sentence, fit to show without a traceback."""


class RecipeError(ParsimonError):
    """A recipe, component or setting that cannot work."""


class PluginError(ParsimonError):
    """A plugin that breaks its contract."""


class PluginWarning(UserWarning):
    """A plugin was skipped or replaced."""


def suggest(wrong: str, valid: Iterable[str]) -> str:
    """The end of a sentence that offers the nearest valid names, or else the first of them all."""
    names = sorted(valid)
    by_lower = {name.lower(): name for name in names}
    if near := get_close_matches(wrong.lower(), by_lower):
        return f"did you mean {' or '.join(repr(by_lower[name]) for name in near)}?"
    return f"choose from {listing(names, 20)}." if names else "there are none."


def listing(items: Iterable[object], most: int = 5) -> str:
    """The first few items, and how many were left out."""
    shown = [repr(item) for item in items]
    return ", ".join(shown[:most]) + (f" and {len(shown) - most} more" if len(shown) > most else "")
