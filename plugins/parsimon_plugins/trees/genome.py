"""Trees as flat arrays."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, Self

import numpy as np

from parsimon_core import Array

#: A tree is a run of nodes in postfix order, so its root is last and each subtree is contiguous.
#: A constant is `value`; a variable is `value` times the scaled input `column`.
NODE = np.dtype([("symbol", "i2"), ("arity", "i2"), ("column", "i4"), ("value", "f8")], align=True)
CONSTANT, VARIABLE, FIRST_FUNCTION = 0, 1, 2


class Trees:
    """A batch in which tree i is `nodes[start[i]:start[i] + length[i]]`.

    Indexing with an array shares the nodes, so choosing parents copies no tree. Indexing with a
    number, like iterating, gives one tree's nodes. `np.concatenate` joins batches. To change
    nodes, change a joined copy.
    """

    def __init__(
        self, nodes: Array, start: Array, length: Array, notes: dict[str, Array] | None = None
    ) -> None:
        self.nodes, self.start, self.length = nodes, start, length
        self.notes = {} if notes is None else notes  # what is worked out from these nodes

    @classmethod
    def of(cls, trees: Iterable[Any]) -> Self:
        """A batch from one array of nodes, or one list of `NODE` tuples, per tree."""
        arrays = [np.asarray(tree, NODE) for tree in trees]
        length = np.array([len(tree) for tree in arrays], np.int64)
        return cls(np.concatenate([np.empty(0, NODE), *arrays]), length.cumsum() - length, length)

    @classmethod
    def room(cls, lengths: Array) -> Self:
        """Empty trees, each with room for a kernel to write so many nodes."""
        return cls(
            np.zeros(lengths.sum(), NODE), lengths.cumsum() - lengths, np.zeros_like(lengths)
        )

    def __len__(self) -> int:
        return len(self.start)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, int | np.integer):
            return self.nodes[self.start[index] :][: self.length[index]]
        start, length = self.start[index], self.length[index]
        return Trees(
            self.nodes, np.ascontiguousarray(start), np.ascontiguousarray(length), self.notes
        )

    def __iter__(self) -> Iterator[Array]:
        return (self[i] for i in range(len(self)))

    def __array_function__(self, function: Any, types: Any, args: Any, kwargs: Any) -> Any:
        return self.join(args[0]) if function is np.concatenate else NotImplemented

    @classmethod
    def join(cls, parts: Sequence[Trees]) -> Self:
        """The batches end to end, in nodes of their own."""
        from parsimon_plugins.trees.kernels.shape import pack

        length = np.concatenate([part.length for part in parts])
        nodes, filled = np.empty(length.sum(), NODE), 0
        for part in parts:
            filled += pack(*part.arrays, nodes[filled:])
        return cls(nodes, length.cumsum() - length, length)

    @property
    def arrays(self) -> tuple[Array, Array, Array]:
        """The batch as kernels take it."""
        return self.nodes, self.start, self.length
