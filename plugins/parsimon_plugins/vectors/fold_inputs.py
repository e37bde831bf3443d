"""A table as the numbers that each fold's model sees."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from parsimon_core import Array
from parsimon_plugins.columns import Encoding

Folds = Sequence[tuple[Array, Array]]


@dataclass
class FoldInputs:
    """One matrix for all folds. A column of the table gives one input, or one for each category."""

    values: Array
    owner: Array  # the column of each input
    #: One row per fold: what stands in for a gap, and whether its training rows made the input.
    fills: Array | None = None
    made: Array | None = None

    @classmethod
    def plain(cls, X: Array) -> Self:
        return cls(X, np.arange(X.shape[1]))

    @classmethod
    def encoded(cls, X: Any, names: list[str], folds: Folds) -> Self:
        """Each fold's fills and categories come from its training rows alone."""
        learnt = [Encoding.fit(X.iloc[train], names).inputs for train, _ in folds]
        place = {name: j for j, name in enumerate(names)}
        distinct = {made.name: replace(made, fill=np.nan) for inputs in learnt for made in inputs}
        union = sorted(distinct.values(), key=lambda m: (place[m.column], m.category or ""))
        own = [{made.name: made.fill for made in inputs} for inputs in learnt]
        fills = np.array([[fill.get(made.name, np.nan) for made in union] for fill in own])
        values = Encoding(tuple(union), tuple(names)).transform(X)
        return cls(values, np.array([place[m.column] for m in union]), fills, ~np.isnan(fills))

    def chosen(self, support: Array) -> Array:
        """The inputs of these columns."""
        return support[self.owner].nonzero()[0]

    def block(self, fold: int, rows: Array, inputs: Array | None = None) -> Array:
        """A float64 copy. An input that the fold did not make is zero throughout."""
        which = slice(None) if inputs is None else inputs
        block = self.values[rows] if inputs is None else self.values[np.ix_(rows, inputs)]
        if self.fills is not None and self.made is not None:
            block = np.where(np.isnan(block), self.fills[fold, which], block)
            block[:, ~self.made[fold, which]] = 0
        return block.astype(float, copy=False)

    def as_encoded(self, fold: int, rows: Array, support: Array) -> Array:
        """What an encoding that was fitted on the fold's training rows would give."""
        inputs = self.chosen(support)
        made = inputs if self.made is None else inputs[self.made[fold, inputs]]
        return self.block(fold, rows, made)
