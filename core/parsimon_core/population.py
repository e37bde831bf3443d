"""A batch of genomes and what is known about each."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

type Array = NDArray[Any]

#: An array with one genome per row, or any batch with `len`, indexing and `np.concatenate`.
type Genomes = Any

#: The values of the `status` column. A bounded loss is a lower bound: the objective stopped early.
EXACT, FAILED, BOUNDED = 0, 1, 2


@dataclass
class Evaluation:
    """An objective's answer for a batch. A loss that is not finite marks a failure."""

    loss: Array
    reasons: Mapping[int, str] = field(default_factory=dict)  # why a genome failed, by position
    bounded: Array | None = None  # true where the objective stopped early
    genomes: Genomes = None  # replacements, if evaluating improved them
    columns: Mapping[str, Array] = field(default_factory=dict)


class Population:
    """Genomes with named columns that follow them through every `take` and `join`.

    Once evaluated it has the columns `loss` (infinite for a failure), `status`, `size` and
    `complexity`. Treat it as read-only: each method returns a new population.
    """

    def __init__(
        self, genomes: Genomes, columns: dict[str, Array], order: Array | None = None
    ) -> None:
        self.genomes, self.columns, self._order = genomes, columns, order

    def __len__(self) -> int:
        return len(self.genomes)

    def __getitem__(self, column: str) -> Array:
        return self.columns[column]

    @property
    def loss(self) -> Array:
        return self.columns["loss"]

    @property
    def size(self) -> Array:
        return self.columns["size"]

    @property
    def complexity(self) -> Array:
        """One row per individual, one column per measure; earlier measures count first."""
        return self.columns["complexity"]

    @property
    def order(self) -> Array:
        """Indices from best to worst: by loss, unless a bloat control has re-ranked them."""
        if self._order is None:
            self._order = self.loss.argsort(kind="stable")
        return self._order

    @property
    def ranked_loss(self) -> Array:
        """The losses dealt out in `order`, lowest first: how good each is after any re-rank."""
        if self._order is None:
            return self.loss
        dealt = np.empty(len(self))
        dealt[self._order] = np.sort(self.loss)
        return dealt

    def simplest_first(self) -> Array:
        """Indices by rising complexity, and by loss among equals."""
        return np.lexsort((self.loss, *self.complexity.T[::-1]))

    def with_columns(self, **columns: Array) -> Self:
        return type(self)(self.genomes, self.columns | columns)

    def take(self, indices: Any) -> Self:
        """The individuals at an array of indices, a slice or a boolean mask."""
        columns = {name: column[indices] for name, column in self.columns.items()}
        return type(self)(self.genomes[indices], columns)

    def copy(self) -> Self:
        """With genomes of its own, so that a few do not keep a large batch in memory."""
        return type(self)(np.concatenate([self.genomes]), self.columns)

    def put(self, slots: Array, others: Self) -> Self:
        """A copy with `others` at `slots`. Columns that they lack stay with the slot."""
        source = np.arange(len(self))
        source[slots] = len(self) + np.arange(len(others))
        merged = self.join([self, others]).take(source)
        return type(self)(merged.genomes, self.columns | merged.columns)

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        """The parts end to end, with the columns that all of them have."""
        first, *rest = [part for part in parts if len(part)] or parts[:1]
        if not rest:
            return first
        columns = {
            name: np.concatenate([column, *[part.columns[name] for part in rest]])
            for name, column in first.columns.items()
            if all(name in part.columns for part in rest)
        }
        return cls(np.concatenate([part.genomes for part in (first, *rest)]), columns)
