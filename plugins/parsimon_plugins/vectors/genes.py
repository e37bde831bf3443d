"""The ranges that a gene can stand for. Every gene is itself a number from 0 to 1."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from numbers import Integral
from numbers import Real as Number
from typing import Any

import numpy as np

from parsimon_core import ParsimonError
from parsimon_plugins.digest import timeless


@dataclass(frozen=True)
class Real:
    """A number from `low` to `high`, spread evenly or, with `log`, evenly in its logarithm."""

    low: float
    high: float
    log: bool = False

    def __post_init__(self) -> None:
        if not (math.isfinite(self.high - self.low) and self.low <= self.high):
            raise ParsimonError(f"{self} needs finite ends, the lower first.")
        if self.log and self.low <= 0:
            raise ParsimonError(f"{self} needs positive ends for its log scale.")

    def value(self, gene: float) -> Any:
        return float(min(max(self._between(gene, self.high), self.low), self.high))

    def key(self, gene: float) -> float:
        """Equal for genes that have the same value."""
        return self.value(gene)

    def gene(self, value: float) -> float:
        """The gene for a value, or for the nearer end."""
        scale = np.log if self.log else np.asarray
        return float(np.interp(scale(max(value, self.low)), scale([self.low, self.high]), [0, 1]))

    def _between(self, gene: float, top: float) -> float:
        return (
            self.low * (top / self.low) ** gene if self.log else self.low + gene * (top - self.low)
        )


class Integer(Real):
    """A whole number from `low` to `high`, both included and as likely as their neighbours."""

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.low % 1 or self.high % 1:
            raise ParsimonError(f"{self} needs whole numbers as its ends.")

    def value(self, gene: float) -> Any:
        return int(min(math.floor(self._between(gene, self.high + 1)), self.high))


@dataclass(frozen=True)
class Category:
    """One of some values, which have no order."""

    values: Sequence[Any]

    def __post_init__(self) -> None:
        if not len(self.values):
            raise ParsimonError("A Category needs at least one value.")

    def value(self, gene: float) -> Any:
        return self.values[self.key(gene)]

    def key(self, gene: float) -> int:
        return min(int(gene * len(self.values)), len(self.values) - 1)


@dataclass(frozen=True, repr=False)
class Distribution:
    """A scipy distribution, whose quantile the gene is. Endless tails are cut at 1 in 10,000."""

    source: Any

    def value(self, gene: float) -> Any:
        source = self.source
        quantile = getattr(source, "ppf", None) or source.icdf
        value = float(quantile(min(max(gene, 1e-4), 1 - 1e-4)))
        if not math.isfinite(value):
            raise ParsimonError(f"The distribution {self} has no finite values.")
        return int(value) if hasattr(source, "pmf") and not hasattr(source, "pdf") else value

    def key(self, gene: float) -> float:
        return self.value(gene)

    def __repr__(self) -> str:
        source = self.source
        if not hasattr(source, "dist"):
            return timeless(source)
        return f"{source.dist.name}{(*source.args, *sorted(source.kwds.items()))}"


Gene = Real | Category | Distribution


def as_gene(given: Any, name: str) -> Gene:
    """A gene from itself, a distribution, a list of values, or a tuple of two ends.

    Two ints give an `Integer`.
    """
    if isinstance(given, Gene):
        return given
    if hasattr(given, "ppf") or hasattr(given, "icdf"):
        return Distribution(given)
    if isinstance(given, list | range | np.ndarray):
        return Category(given.tolist() if isinstance(given, np.ndarray) else given)
    if isinstance(given, tuple) and len(given) == 2 and all(isinstance(x, Number) for x in given):
        return (Integer if all(isinstance(end, Integral) for end in given) else Real)(*given)
    raise ParsimonError(
        f"Give the range of {name!r} as (low, high), a list of values, a scipy distribution, or a "
        f"Real, Integer or Category, not {given!r}."
    )


@dataclass(frozen=True)
class Layout:
    """What a vector holds: the parameters' genes, then one per feature, which is on above 0.5."""

    parameters: Mapping[str, Gene]
    n_features: int = 0
    max_features: int | None = None
    keep: Sequence[int] = field(default=())  # the features that are always on
    barred: Sequence[int] = field(default=(), repr=False)  # those that give a model no input
