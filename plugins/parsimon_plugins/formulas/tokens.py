"""A formula as a list of tokens, from which its text, predictions and exports all come."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from parsimon_core import Array

MOST_TOKENS = 20_000
ROWS_AT_ONCE = 16384  # keeps numpy's temporaries in the processor's cache


#: A float is a number, an int the index of a column, a str one of `OPERATORS`.
type Token = float | int | str
#: Tokens in postfix order: `2.5*x0 + 1` is `(2.5, 0, "multiply", 1.0, "add")`.
type Tokens = tuple[Token, ...]


class Operator(NamedTuple):
    arity: int
    text: str
    sympy: str
    precedence: int = 4


#: What formulas are made of, under numpy's names.
OPERATORS = {
    "add": Operator(2, " + ", "Add", 1),
    "subtract": Operator(2, " - ", "", 1),
    "multiply": Operator(2, "*", "Mul", 2),
    "divide": Operator(2, "/", "", 2),
    "power": Operator(2, "**", "Pow", 3),
    "sqrt": Operator(1, "sqrt", "sqrt"),
    "exp": Operator(1, "exp", "exp"),
    "log": Operator(1, "log", "log"),
    "sin": Operator(1, "sin", "sin"),
    "cos": Operator(1, "cos", "cos"),
    "tanh": Operator(1, "tanh", "tanh"),
    "absolute": Operator(1, "abs", "Abs"),
}


def fold[T](tokens: Iterable[Token], leaf: Callable[[Any], T], apply: Callable[..., T]) -> T:
    """Reduce tokens from the leaves up, with `leaf(token)` and `apply(operator, *arguments)`."""
    stack: list[T] = []
    for token in tokens:
        if isinstance(token, str):
            arity = OPERATORS[token].arity
            stack[-arity:] = [apply(token, *stack[-arity:])]
        else:
            stack.append(leaf(token))
    return stack[0]


def compute(tokens: Tokens, X: Array) -> Array:
    """The value on each row of `X`, by ordinary float64 arithmetic."""
    values = np.empty(len(X))
    columns = used(tokens)
    with np.errstate(all="ignore"):
        for first in range(0, len(X), ROWS_AT_ONCE):
            rows = slice(first, first + ROWS_AT_ONCE)
            values[rows] = _compute(tokens, {j: X[rows, j].astype(float) for j in columns})
    return values


def _compute(tokens: Tokens, columns: dict[int, Array]) -> Any:
    return fold(
        tokens,
        lambda token: columns[token] if isinstance(token, int) else token,
        lambda name, *arguments: getattr(np, name)(*arguments),
    )


def used(tokens: Tokens) -> list[int]:
    return sorted({token for token in tokens if isinstance(token, int)})


def numbers(tokens: Tokens) -> list[int]:
    """The places of the numbers that can be fitted: all but the whole exponents."""
    return [
        i
        for i, token in enumerate(tokens)
        if isinstance(token, float)
        and not (token.is_integer() and tokens[i + 1 :][:1] == ("power",))
    ]


def with_numbers(tokens: Tokens, values: Iterable[Any]) -> Tokens:
    changed = dict(zip(numbers(tokens), values, strict=True))
    return tuple(changed.get(i, token) for i, token in enumerate(tokens))


def derivatives(tokens: Tokens, X: Array) -> Array:
    """By each of the `numbers`, as the columns of a matrix: forward differences, in one pass."""
    values = np.array([tokens[i] for i in numbers(tokens)])
    steps = 1e-7 * np.where(values, np.abs(values), 1)
    moved = values[:, None] + np.eye(len(values), len(values) + 1, 1) * steps[:, None]
    columns = {j: X[:, j].astype(float) for j in used(tokens)}
    with np.errstate(all="ignore"):
        results = _compute(with_numbers(tokens, moved[:, :, None]), columns) + np.zeros(len(X))
        return (results[1:] - results[0]).T / steps


def well_formed(tokens: Sequence[Token], n_columns: int) -> bool:
    height = 0
    for token in tokens:
        if isinstance(token, str) and token not in OPERATORS:
            return False
        height += 1 - (OPERATORS[token].arity if isinstance(token, str) else 0)
        if height < 1 or (isinstance(token, int) and token >= n_columns):
            return False
    return height == 1
