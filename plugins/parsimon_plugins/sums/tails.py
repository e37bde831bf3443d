"""How much shorter errors are to describe if they may have long tails."""

import math

import numpy as np

from parsimon_core import Array

ROUNDS = 8
LOG_NORMALISER = math.log(math.pi * math.sqrt(3) / 2)


def tail_saving(errors: Array, weights: Array) -> Array:
    """For each row of errors, the nats per error that Student's t with three degrees of freedom
    saves over the normal law. Each law has its most likely scale.
    """
    shares = weights / weights.sum()
    squares = np.nan_to_num(np.square(errors, dtype=float), nan=1e30).clip(1e-30, 1e30)
    scale = np.exp(np.log(squares) @ shares + 1)[:, None]
    for _ in range(ROUNDS):
        scale = (4 * squares / (3 + squares / scale) @ shares)[:, None]
    student = LOG_NORMALISER + np.log(scale[:, 0]) / 2 + 2 * np.log1p(squares / scale / 3) @ shares
    return np.log(2 * math.pi * math.e * squares @ shares) / 2 - student
