"""Give up on a candidate whose first folds leave it no hope."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from parsimon_core import Array, Population

STANDARD_ERRORS = 1.5


class Race(NamedTuple):
    """A candidate runs against a rival on the same folds, so a hard fold counts for nothing."""

    rival: list[float]  # its score on each fold
    spread: float  # the usual deviation, over folds, of the gap between two good candidates
    bound: float  # the loss to beat

    def lost(self, scores: Sequence[float]) -> float | None:
        """The lowest likely loss at the first fold, before the last, where it passes the bound."""
        folds, total, squares = len(self.rival), 0.0, 0.0
        rival_loss = -sum(self.rival) / folds
        for n, (theirs, ours) in enumerate(zip(self.rival[:-1], scores, strict=False), 1):
            total, squares = total + theirs - ours, squares + (theirs - ours) * (theirs - ours)
            variance = max(self.spread**2, (squares - total * total / n) / max(1, n - 1))
            doubt = STANDARD_ERRORS * math.sqrt(variance * (1 / n - 1 / folds))
            if (lowest := rival_loss + total / n - doubt) > self.bound:
                return lowest
        return None


def races(front: Population, sizes: Array, bounds: Array) -> list[Race]:
    """Each candidate's rival is the best on the front that is no larger."""
    scores = front["scores"]
    gaps = np.diff(scores, axis=0) if len(front) > 1 else scores
    spreads = gaps.std(axis=1, ddof=min(1, scores.shape[1] - 1))
    usual = [float(np.median(spreads[max(0, i - 2) : i + 2])) for i in range(len(front))]
    rivals = np.maximum(0, (front.size <= sizes[:, None]).sum(axis=1) - 1)
    return [
        Race(scores[i].tolist(), usual[i], bound)
        for i, bound in zip(rivals.tolist(), bounds.tolist(), strict=True)
    ]
