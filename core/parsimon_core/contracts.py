"""What each method must return, and the guard that names a plugin which raises or breaks that."""

from collections.abc import Callable, Mapping
from functools import wraps
from typing import Any

import numpy as np

from parsimon_core.errors import ParsimonError, PluginError
from parsimon_core.population import Evaluation, Population


def _row(got: Any, n: int | None, kinds: str = "biuf", below: int | None = None) -> bool:
    if not (isinstance(got, np.ndarray) and got.ndim == 1 and n in (None, len(got))):
        return False
    in_kind = got.dtype.kind in kinds
    return in_kind and (
        below is None or bool(got.min(initial=0) >= 0 and got.max(initial=0) < below)
    )


def _batch(got: Any, n: int, like: Any = None) -> bool:
    if isinstance(like, np.ndarray):
        return isinstance(got, np.ndarray) and got.shape == like.shape
    return hasattr(got, "__len__") and not isinstance(got, list | tuple | str) and len(got) == n


def _evaluation(got: Any, n: int) -> bool:
    if not (isinstance(got, Evaluation) and _row(np.asarray(got.loss), n)):
        return False
    return all(_batch(x, n) for x in (got.genomes, *got.columns.values()) if x is not None)


def _evaluated(got: Any, *_: Any) -> bool:
    known = isinstance(got, Population) and {"loss", "size", "complexity"} <= got.columns.keys()
    return known and {len(column) for column in got.columns.values()} == {len(got)} != {0}


_N_GENOMES = "a batch of n genomes", lambda got, n, *_: _batch(got, n)
_GENOMES = "a batch like the one it gets", lambda got, old, *_: _batch(got, len(old), old)
_NUMBERS = "an array of one number for each", lambda got, batch, *_: _row(got, len(batch))
_VERDICTS = "an array of one bool for each", lambda got, batch, *_: _row(got, len(batch), "b")
_POPULATION = "a Population that is evaluated and not empty", _evaluated

#: By method: its promise in words, and as a test of its result and its arguments.
CONTRACTS: dict[str, tuple[str, Callable[..., object]]] = {
    **dict.fromkeys(("sample", "initialise"), _N_GENOMES),
    **dict.fromkeys(("repair", "cross", "mutate"), _GENOMES),
    **dict.fromkeys(("size", "measure", "loss"), _NUMBERS),
    **dict.fromkeys(("veto", "admit"), _VERDICTS),
    **dict.fromkeys(("step", "prune", "refine"), _POPULATION),
    "errors": (
        "an array with one error for each prediction",
        lambda got, predictions, target: np.shape(got) == np.broadcast(predictions, target).shape,
    ),
    "evaluate": (
        "an Evaluation with one loss for each genome",
        lambda got, genomes, *_: _evaluation(got, len(genomes)),
    ),
    "select": (
        "n indices into the population",
        lambda got, among, n, *_: _row(got, n, "iu", len(among)),
    ),
    "mate": (
        "an array of indices into the population",
        lambda got, among, *_: _row(got, None, "iu", len(among)),
    ),
    "rerank": (
        "an array that holds each index once",
        lambda got, among, *_: _row(got, n := len(among), "iu", n) and len(np.unique(got)) == n,
    ),
    "choose": (
        "one index into the front",
        lambda got, front, *_: isinstance(got, int | np.integer) and 0 <= got < len(front),
    ),
    "reason": ("a text or None", lambda got, *_: isinstance(got, str | None)),
    **dict.fromkeys(("metrics", "space"), ("a dict", lambda got, *_: isinstance(got, Mapping))),
}


def guarded(name: str, method: Callable[..., Any]) -> Callable[..., Any]:
    """The method, with any exception or malformed result turned into a `PluginError`."""
    promise, kept = CONTRACTS.get(name, ("", None))

    @wraps(method)
    def guard(self: Any, *arguments: Any, **keywords: Any) -> Any:
        try:
            got = method(self, *arguments, **keywords)
            got = np.asarray(got) if kept and isinstance(got, list) else got
            sound = not kept or keywords or kept(got, *arguments)
        except ParsimonError:
            raise
        except Exception as error:
            cause = f"{type(error).__name__}: {error}"
            raise PluginError(f"The {self} failed in `{name}` with {cause}") from error
        if not sound:
            shape = f" of {got.dtype}, shape {got.shape}" if isinstance(got, np.ndarray) else ""
            found = f"{type(got).__name__}{shape}"
            raise PluginError(f"The {self} must return {promise} from `{name}`, not this {found}.")
        if name in ("initialise", "cross", "mutate") and not keywords:
            arguments[-2].checked(got, f"The {self}")
        return got

    return guard
