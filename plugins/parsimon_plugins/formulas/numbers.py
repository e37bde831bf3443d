"""Change a formula's numbers and keep its form: fit them to data, or round them."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from parsimon_core import Array, ParsimonError
from parsimon_plugins.formulas.tokens import (
    OPERATORS,
    Tokens,
    compute,
    derivatives,
    numbers,
    with_numbers,
)


def fitted(tokens: Tokens, X: Array, y: Any, weights: Any) -> Tokens:
    """The nearest least-squares optimum."""
    from scipy.optimize import least_squares

    y = np.asarray(y, float).ravel()
    roots = np.sqrt(np.ones(len(y)) if weights is None else np.asarray(weights, float))
    if not (len(X) == len(y) == len(roots) and np.isfinite(y * roots).all()):
        raise ParsimonError(f"The {len(X)} rows each need a finite target, and no negative weight.")
    if not np.isfinite(compute(tokens, X)).all():
        raise ParsimonError("The formula is not finite on every row; start from other numbers.")
    if not (start := [tokens[i] for i in numbers(tokens)]):
        return tokens
    roots /= y.std() or 1.0

    def residuals(values: Array) -> Array:
        return roots * (compute(with_numbers(tokens, values), X) - y)

    best = least_squares(residuals, start, x_scale="jac", ftol=1e-14, xtol=1e-14, gtol=None).x
    return with_numbers(tokens, best.tolist())


def roundings(tokens: Tokens) -> Iterator[Tokens]:
    """The formula with ever more digits in all its numbers."""
    for digits in (3, 4, 5, 6, 8, 10, 13):
        yield tuple(_round(t, digits) if isinstance(t, float) else t for t in tokens)


def shortest(tokens: Tokens, X: Array, allowed: float, for_a_node: float) -> Tokens:
    """Round one number after the other as far as it goes, and let the rest make up for it.

    To first order, the predictions on `X` change by a mean square of at most `allowed` for all
    digits together, and `for_a_node` for each number that turns into 0 or 1 and so need not print.
    """
    values = np.array([tokens[i] for i in numbers(tokens)], float)
    if not len(values):
        return tokens
    slopes = derivatives(tokens, X)
    units = np.sqrt(np.square(slopes).mean(axis=0))
    unseen = ~np.isfinite(units) | (units == 0)  # these rows cannot tell what rounding would cost
    values[unseen] = [_round(value, 6) for value in values[unseen]]
    slopes[:, unseen], units[unseen] = 0, 1
    slopes /= units
    # The ridge keeps a number that the data leave open from moving far for another's sake.
    freedom = np.linalg.inv(slopes.T @ slopes / len(X) + 1e-7 * np.eye(len(values)))
    freedom /= np.outer(units, units)
    loose = set(np.flatnonzero(~unseen).tolist())

    def cost(i: int, value: float) -> float:
        return float((values[i] - value) ** 2 / max(freedom[i, i], 1e-300))

    def fix(i: int, value: float) -> None:
        pull = freedom[i] / freedom[i, i]
        values[:] -= pull * (values[i] - value)
        freedom[:] -= np.outer(pull, freedom[i])
        values[i], freedom[i], freedom[:, i] = value, 0, 0
        loose.remove(i)

    factors = _factors(tokens)
    while loose:
        plain = [(i, 0.0) for i in loose] + [(i, np.sign(values[i])) for i in loose & factors]
        if cost(*(cheapest := min(plain, key=lambda pair: cost(*pair)))) > for_a_node:
            break
        fix(*cheapest)
    for i in sorted(loose, key=lambda i: cost(i, 0.0)):
        options = (_round(values[i], digits) for digits in range(1, 17))
        fix(i, next((v for v in options if cost(i, v) <= allowed / len(values)), values[i]))
    return with_numbers(tokens, values.tolist())


def _factors(tokens: Tokens) -> set[int]:
    """Which of the `numbers` multiply something, or are divided."""
    stack, found = list[int](), set()
    for i, token in enumerate(tokens):
        if token in ("multiply", "divide"):
            found.update(stack[-2:])
        arity = OPERATORS[token].arity if isinstance(token, str) else 0
        stack[len(stack) - arity :] = [i]
    return {k for k, i in enumerate(numbers(tokens)) if i in found}


def _round(value: float, digits: int) -> float:
    return float(f"{value:.{digits}g}")
