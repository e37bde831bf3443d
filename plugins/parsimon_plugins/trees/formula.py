"""A formula as plain data. Its text, predictions and exports all come from one token list."""

import json
import math
import os
import re
import warnings
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, Self, TypeAlias, TypeVar

import numpy as np
from pydantic import BaseModel, FiniteFloat, NonNegativeInt

from parsimon_core import Array, ParsimonError
from parsimon_core.errors import listing
from parsimon_core.files import check_version, write_atomically
from parsimon_core.registry import validated

FORMAT_VERSION = 1
ROWS_AT_ONCE = 16384  # keeps numpy's temporaries in the processor's cache

T = TypeVar("T")

#: A float is a number, an int the index of a column, a str one of `OPERATORS`.
Token: TypeAlias = float | int | str
#: Tokens in postfix order: `2.5*x0 + 1` is `(2.5, 0, "multiply", 1.0, "add")`.
Tokens: TypeAlias = tuple[Token, ...]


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


def fold(tokens: Iterable[Token], leaf: Callable[[Any], T], apply: Callable[..., T]) -> T:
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
    used = {token for token in tokens if isinstance(token, int)}
    with np.errstate(all="ignore"):
        for first in range(0, len(X), ROWS_AT_ONCE):
            rows = slice(first, first + ROWS_AT_ONCE)
            values[rows] = _compute(tokens, {j: X[rows, j].astype(float) for j in used})
    return values


def _compute(tokens: Tokens, columns: dict[int, Array]) -> Any:
    return fold(
        tokens,
        lambda token: columns[token] if isinstance(token, int) else token,
        lambda name, *arguments: getattr(np, name)(*arguments),
    )


@dataclass(frozen=True, repr=False)
class Formula:
    """A model in the user's column names and units. `predict` computes exactly what `str` shows."""

    tokens: Tokens
    columns: tuple[str, ...]  # every input column, used or not

    @property
    def size(self) -> int:
        """Operators, variables and numbers, as printed."""
        return len(self.tokens)

    @property
    def features(self) -> list[str]:
        """The columns that it uses, in the order of the input."""
        return [self.columns[j] for j in self._used()]

    def predict(self, X: Any) -> Array:
        """Predict from a DataFrame with the used columns, or an array with all of them in order."""
        tokens, names = self.tokens, list(getattr(X, "columns", [None]))
        if all(isinstance(name, str) for name in names):
            if missing := [name for name in self.features if name not in names]:
                raise ParsimonError(f"The formula needs the missing columns {listing(missing)}.")
            X = X.iloc[:, [names.index(name) for name in self.features]].to_numpy(float)
            place = {j: i for i, j in enumerate(self._used())}
            tokens = tuple(place[t] if isinstance(t, int) else t for t in tokens)
        elif (X := np.asarray(X)).shape[1:] != (len(self.columns),):
            raise ParsimonError(f"Expected {len(self.columns)} columns, not the shape {X.shape}.")
        values = compute(tokens, X)
        if undefined := np.flatnonzero(~np.isfinite(values)).tolist():
            message = f"The formula is not finite on the rows {listing(undefined)} (from 0)."
            warnings.warn(message, RuntimeWarning, stacklevel=2)
        return values

    def __str__(self) -> str:
        def leaf(token: float) -> tuple[str, float]:
            if isinstance(token, int):
                name = self.columns[token]
                return name if name.isidentifier() else f"`{name.replace('`', '``')}`", 4
            return _number(token), 2.5 if math.copysign(1, token) < 0 else 4

        return fold(self.tokens, leaf, _write)[0]

    def __repr__(self) -> str:
        return f"<Formula {self}>"

    def sympy(self) -> Any:
        """The formula with one `Symbol(column_name)` per column."""
        import sympy

        def leaf(token: float) -> Any:
            if isinstance(token, int):
                return sympy.Symbol(self.columns[token])
            text = _number(token)
            return sympy.Integer(text) if text.lstrip("-").isdigit() else sympy.Float(text)

        def apply(name: str, a: Any, *b: Any) -> Any:
            if name in ("subtract", "divide"):
                return a - b[0] if name == "subtract" else a / b[0]
            if (
                name == "exp"
            ):  # sympy would split exp(x - 1e4) into 0*exp(x), which floats cannot do
                return sympy.exp(a, evaluate=False)
            return getattr(sympy, OPERATORS[name].sympy)(a, *b)

        return fold(self.tokens, leaf, apply)

    def latex(self) -> str:
        import sympy

        names = {sympy.Symbol(name): _latex_name(name) for name in self.features}
        return sympy.latex(self.sympy(), symbol_names=names, mul_symbol="dot")

    def to_json(self) -> str:
        postfix = [{"column": t} if isinstance(t, int) else t for t in self.tokens]
        stored = {"format_version": FORMAT_VERSION, "columns": self.columns, "postfix": postfix}
        return json.dumps(stored)

    def save(self, path: str | os.PathLike[str]) -> None:
        write_atomically(path, self.to_json().encode())

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        label = f"the formula {str(path)!r}"
        try:
            content = json.loads(Path(path).read_bytes())
            check_version(content["format_version"], FORMAT_VERSION, label)
        except (json.JSONDecodeError, UnicodeError, KeyError, TypeError):
            raise ParsimonError(f"{str(path)!r} is not a model that parsimon saved.") from None
        stored = validated(_Stored, content, label)
        tokens = tuple(t.column if isinstance(t, _Column) else t for t in stored.postfix)
        if not _well_formed(tokens, len(stored.columns)):
            raise ParsimonError(f"The tokens of {label} do not make a formula.")
        return cls(tokens, tuple(stored.columns))

    def _used(self) -> list[int]:
        return sorted({token for token in self.tokens if isinstance(token, int)})


class _Column(BaseModel, defer_build=True):
    column: NonNegativeInt


class _Stored(BaseModel, defer_build=True):
    columns: list[str]
    postfix: list[FiniteFloat | str | _Column]


def _well_formed(tokens: Sequence[Token], n_columns: int) -> bool:
    height = 0
    for token in tokens:
        if isinstance(token, str) and token not in OPERATORS:
            return False
        height += 1 - (OPERATORS[token].arity if isinstance(token, str) else 0)
        if height < 1 or (isinstance(token, int) and token >= n_columns):
            return False
    return height == 1


def _number(value: float) -> str:
    return repr(value).removesuffix(".0")


def _write(name: str, *arguments: tuple[str, float]) -> tuple[str, float]:
    """Text and its precedence. Brackets keep the order of operations, and so the rounding."""
    _, sign, _, precedence = OPERATORS[name]
    if len(arguments) == 1:
        return f"{sign}({arguments[0][0]})", precedence
    (left, left_binds), (right, right_binds) = arguments
    if left_binds < precedence or left_binds == precedence == 3:
        left = f"({left})"
    if right_binds <= precedence or right.startswith("-"):
        right = f"({right})"
    return f"{left}{sign}{right}", precedence


def _latex_name(name: str) -> str:
    if indexed := re.fullmatch(r"([A-Za-z])([0-9]*)", name):
        return f"{indexed[1]}_{{{indexed[2]}}}" if indexed[2] else name
    words = {"\\": r"\textbackslash{}", "^": r"\textasciicircum{}", "~": r"\textasciitilde{}"}
    escaped = re.sub(r"[\\^~{}$&#%_]", lambda m: words.get(m[0], "\\" + m[0]), name)
    return rf"\text{{{' '.join(escaped.split())}}}"
