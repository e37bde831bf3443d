"""Each fold of a linear problem, reduced to matrices whose size is free of the number of rows."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from sklearn.preprocessing import StandardScaler

from parsimon_core import Array
from parsimon_plugins.vectors.fold_inputs import FoldInputs, Folds

CELLS_AT_ONCE = 2**20


def new_scaler() -> StandardScaler:
    return StandardScaler().set_output(transform="default")


class LinearFolds:
    """Matrices of the inputs with the targets beside them, centred before any product is taken.

    The first axis of each is the fold. `train` is the Gram matrix of the training rows or, where
    the table is `wide`, those rows. `test` is the R of a QR of the test rows, which gives their
    squared error as stably as the rows would. Weights are folded into both.
    """

    def __init__(
        self,
        inputs: FoldInputs,
        targets: Array,
        folds: Folds,
        scaled: bool,
        weights: tuple[Array | None, Array | None] = (None, None),
    ) -> None:
        self.inputs, self.targets, self.n_inputs = inputs, targets, len(inputs.owner)
        width = self.n_inputs + targets.shape[1]
        depth, test_depth = self.depths(folds, width)
        self.wide = depth < width
        self.centre, self.scale = np.zeros((len(folds), width)), np.ones((len(folds), width))
        self.train = np.zeros((len(folds), depth, width))
        self.test = np.zeros((len(folds), test_depth, width))
        for fold, (train, test) in enumerate(folds):
            self._find_centre(fold, train, scaled, weights[0])
            self._add_training_rows(fold, train, weights[0])
            root: Any = np.empty((0, width))
            for part in self._centred(fold, test, weights[1]):
                root = np.vstack([root, part])
                root = np.linalg.qr(root, mode="r") if len(root) > width else root
            self.test[fold, : len(root)] = root
        self.diagonal = (
            np.einsum("fij,fij->fj", *[self.train] * 2)
            if self.wide
            else (np.einsum("fjj->fj", self.train))
        )

    @staticmethod
    def depths(folds: Folds, width: int) -> tuple[int, int]:
        """How many rows `train` and `test` have."""
        train, test = (min(width, max(len(fold[side]) for fold in folds)) for side in (0, 1))
        return train, test

    def gram_rows(self, chosen: Array) -> Array:
        """The products of these inputs with all inputs and targets."""
        return self.train[:, :, chosen].mT @ self.train if self.wide else self.train[:, chosen]

    def gram(self, chosen: Array) -> Array:
        """The products of these inputs and targets with each other."""
        if not self.wide:
            return self.train[:, chosen[:, None], chosen]
        columns = self.train.take(chosen, 2)
        return columns.mT @ columns

    def _parts(self, fold: int, rows: Array) -> Iterator[tuple[Array, Array]]:
        for part in np.array_split(rows, 1 + len(rows) * self.n_inputs // CELLS_AT_ONCE):
            if len(part):
                yield part, np.column_stack([self.inputs.block(fold, part), self.targets[part]])

    def _find_centre(self, fold: int, train: Array, scaled: bool, weights: Array | None) -> None:
        scaler, total = new_scaler(), len(train) if weights is None else weights[train].sum()
        for rows, block in self._parts(fold, train):
            sums = block.sum(axis=0) if weights is None else weights[rows] @ block
            self.centre[fold] += sums / total
            if scaled:
                self.scale[fold, : self.n_inputs] = scaler.partial_fit(block).scale_[
                    : self.n_inputs
                ]

    def _centred(self, fold: int, rows: Array, weights: Array | None) -> Iterator[Array]:
        for part, block in self._parts(fold, rows):
            block -= self.centre[fold]
            block /= self.scale[fold]
            yield block if weights is None else block * np.sqrt(weights[part, None])

    def _add_training_rows(self, fold: int, train: Array, weights: Array | None) -> None:
        filled = 0
        for part in self._centred(fold, train, weights):
            if self.wide:
                self.train[fold, filled : filled + len(part)] = part
                filled += len(part)
            else:
                self.train[fold] += part.T @ part


class Updates:
    """Each fold's ridge model, and the rank-one updates that add or drop one input.

    The arrays are as in `LinearFolds`, with a `diagonal` and a `ridge` for each fold and input.
    `moments` are the training rows' products of each input with each target.
    """

    def __init__(
        self, gram_rows: Array, moments: Array, diagonal: Array, chosen: Array, ridge: Array
    ) -> None:
        self.chosen, self.n_inputs, own = chosen, diagonal.shape[1], np.arange(len(chosen))
        system, products = gram_rows[:, :, chosen], gram_rows[:, :, : self.n_inputs]
        system[:, own, own] += ridge[:, chosen]
        self.inverse = np.linalg.inv(system)
        self.fitted = self.inverse @ products  # every input, regressed on the chosen ones
        self.weights = self.inverse @ moments[:, chosen]
        explained = np.einsum("fkj,fkj->fj", products, self.fitted)
        self.novelty = np.maximum(diagonal - explained, 0) + ridge
        #: The weight that each input would gain if it were flipped.
        self.steps = (moments - products.mT @ self.weights) / self.novelty[:, :, None]
        self.steps[:, chosen] = -self.weights / self.inverse[:, own, own, None]

    def most_promising(self, n: int) -> Array:
        """The inputs that would lower the training error most if they were added."""
        gains = np.einsum("fjt,fjt,fj->j", self.steps, self.steps, self.novelty)
        others = np.delete(np.arange(self.n_inputs), self.chosen)
        return others[np.argsort(-gains[others], kind="stable")[:n]]

    def on_test_rows(self, test: Array, others: Array) -> tuple[Array, Array]:
        """Each fold's squared error, and its change as each chosen, then each other, is flipped."""
        inside = test[:, :, self.chosen]
        residuals = test[:, :, self.n_inputs :] - inside @ self.weights
        added = test[:, :, others] - inside @ self.fitted[:, :, others]
        directions = np.concatenate([inside @ self.inverse, added], axis=2)
        steps = self.steps[:, np.append(self.chosen, others)]
        lengths = np.einsum("fij,fij->fj", directions, directions)[:, :, None]
        changes = (steps * (steps * lengths - 2 * (directions.mT @ residuals))).sum(axis=2)
        return np.square(residuals).sum(axis=(1, 2))[:, None], changes
