"""Interval arithmetic (Keijzer, 2003): bounds on an operator's value."""

import math

import numba
import numpy as np

from parsimon_plugins.trees.kernels import program as op
from parsimon_plugins.trees.kernels.jit import helper, kernel


@helper()
def _span(a: float, b: float, c: float, d: float) -> tuple[float, float]:
    return min(min(a, b), min(c, d)), max(max(a, b), max(c, d))


@helper()
def _sine(low: float, high: float) -> tuple[float, float]:
    crest = np.floor(high / math.tau - 0.25) >= low / math.tau - 0.25
    trough = np.floor(high / math.tau + 0.25) >= low / math.tau + 0.25
    if crest and trough:
        return -1.0, 1.0
    a, b = math.sin(low), math.sin(high)
    return -1.0 if trough else min(a, b), 1.0 if crest else max(a, b)


@kernel(numba.int64, *[numba.float64] * 4)
def bound(operator: int, a: float, b: float, c: float, d: float) -> tuple[float, float]:
    """An operator's range for arguments in [a, b] and [c, d]: not finite if it may be undefined."""
    if operator == op.ADD:
        return a + c, b + d
    if operator == op.SUBTRACT:
        return a - d, b - c
    if operator == op.MULTIPLY:
        return _span(a * c, a * d, b * c, b * d)
    if operator == op.DIVIDE and (c > 0 or d < 0):
        return _span(a / c, a / d, b / c, b / d)
    if operator == op.ABSOLUTE:
        return max(a, -b, 0.0), max(-a, b)
    if operator == op.POWER:
        whole = c == d and c == np.floor(c)
        if a > 0 or (a == 0 and c > 0) or (whole and (c >= 0 or b < 0)):
            low, high = _span(a**c, a**d, b**c, b**d)
            return min(low, 0.0) if a < 0 < b else low, high
    if operator == op.SQRT and a >= 0:
        return math.sqrt(a), math.sqrt(b)
    if operator == op.EXP:
        return math.exp(a), math.exp(b)
    if operator == op.LOG and a > 0:
        return math.log(a), math.log(b)
    if operator == op.SIN or operator == op.COS:
        turn = math.pi / 2 * (operator == op.COS)
        return _sine(a + turn, b + turn)
    if operator == op.TANH:
        return math.tanh(a), math.tanh(b)
    return np.nan, np.nan
