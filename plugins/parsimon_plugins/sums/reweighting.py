"""Fit any loss by iteratively reweighted least squares (Holland and Welsch, 1977)."""

import numpy as np

from parsimon_core import Array, Loss

#: Errors below this share of the typical one weigh no more: in the search, and at its end.
FLOORS = 0.1, 0.002


class Reweighter:
    """Takes outputs that predict `(y - centre)/spread`, one row of them per genome.

    `unit` is the loss of the median, and `degree` the power of the errors that it grows with there.
    """

    def __init__(self, loss: Loss, y: Array, weights: Array, centre: float, spread: float) -> None:
        self._loss, self._y, self._weights = loss, y, weights
        self._centre, self._spread = centre, spread
        gaps = np.median(y) - y
        near, far = loss.loss(y + gaps * np.array([[1.0], [2.0]]), y, weights)
        self.unit = float(near) or 1.0
        self.degree = float(np.clip(np.log2(far / near), 1, 2)) if near else 1.0

    def loss(self, outputs: Array) -> Array:
        with np.errstate(all="ignore"):
            return self._loss.loss(self._in_units(outputs), self._y, self._weights)

    def weights(self, outputs: Array, finely: bool) -> Array:
        """Those under which the squared error has the slope of the loss, with a mean of 1."""
        with np.errstate(all="ignore"):
            gaps = np.nan_to_num(self._in_units(outputs) - self._y, nan=0, posinf=0, neginf=0)
            typical = np.median(np.abs(gaps[:, :256]), axis=1, keepdims=True)
            floor = FLOORS[finely] * typical + 1e-7 * self._spread
            gaps = np.copysign(np.maximum(np.abs(gaps), floor), gaps)
            above, below = (
                self._loss.errors(self._y + gaps * step, self._y) for step in (1.01, 0.99)
            )
            weights = self._weights * np.fmax((above - below) / np.square(gaps / floor), 0)
            return np.nan_to_num(weights / weights.mean(axis=1, keepdims=True), nan=1) + 1e-12

    def _in_units(self, outputs: Array) -> Array:
        return outputs.astype(float) * self._spread + self._centre
