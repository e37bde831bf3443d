"""A formula with the columns that it reads: the model that a formula search returns."""

import json
import os
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
from pydantic import BaseModel, FiniteFloat, NonNegativeInt

from parsimon_core import Array, ParsimonError
from parsimon_core.errors import listing
from parsimon_core.files import check_version, write_atomically
from parsimon_core.registry import validated
from parsimon_plugins.columns import Encoding, Input
from parsimon_plugins.formulas import exports, text
from parsimon_plugins.formulas.tokens import (
    MOST_TOKENS,
    ROWS_AT_ONCE,
    Tokens,
    compute,
    used,
    well_formed,
)

FORMAT_VERSION = 1


def numeric_columns(names: Sequence[str]) -> Encoding:
    return Encoding(tuple(Input(name, name) for name in names), tuple(names))


@dataclass(frozen=True, repr=False)
class Formula:
    """A model in the user's column names and units. `predict` computes exactly what `str` shows."""

    tokens: Tokens
    encoding: Encoding  # the tokens index its inputs

    @classmethod
    def parse(cls, formula: str, columns: Sequence[str] | Encoding | None = None) -> Self:
        """Read text such as "2*sin(x) + `flow (m/s)`**2", by default in the columns it names."""
        if isinstance(columns, Encoding):
            return cls(text.parse(formula, columns.names)[0], columns)
        tokens, names = text.parse(formula, None if columns is None else list(columns))
        return cls(tokens, numeric_columns(names))

    @property
    def size(self) -> int:
        """Operators, variables and numbers, as printed."""
        return len(self.tokens)

    @property
    def columns(self) -> tuple[str, ...]:
        """Every column of the table, used or not."""
        return self.encoding.columns

    @property
    def features(self) -> list[str]:
        """The columns that it uses, in the order of the table."""
        return self.narrowed().encoding.used

    def narrowed(self) -> Self:
        """The same formula, whose encoding has only the inputs that it uses."""
        place = {j: i for i, j in enumerate(used(self.tokens))}
        inputs = tuple(self.encoding.inputs[j] for j in place)
        tokens = tuple(place[t] if isinstance(t, int) else t for t in self.tokens)
        return type(self)(tokens, replace(self.encoding, inputs=inputs))

    def predict(self, X: Any) -> Array:
        """Predict from a DataFrame with the used columns, or an array with all of them in order."""
        narrow = self.narrowed()
        values = compute(narrow.tokens, narrow.encoding.transform(X))
        if undefined := np.flatnonzero(~np.isfinite(values)).tolist():
            message = f"The formula is not finite on the rows {listing(undefined)} (from 0)."
            warnings.warn(message, RuntimeWarning, stacklevel=2)
        return values

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """R2 on these rows."""
        from sklearn.metrics import r2_score

        return float(r2_score(y, self.predict(X), sample_weight=sample_weight))

    def importance(self, X: Any) -> dict[str, float]:
        """Each of the `features`' share in how far predictions move when a column is shuffled."""
        narrow = self.narrowed()
        return narrow.importance_in(narrow.encoding.transform(X))

    def importance_in(self, inputs: Array) -> dict[str, float]:
        """The same, from a table of the encoding's inputs."""
        narrow, n = self.narrowed(), len(inputs)
        features, inputs = narrow.encoding.used, inputs[:, used(self.tokens)]
        shuffled, moves = inputs[np.random.default_rng(0).permutation(n)], []
        owners = np.array(
            [[made.column == name for made in narrow.encoding.inputs] for name in features]
        )
        values = compute(narrow.tokens, inputs)
        span = float(np.ptp(values)) or 1
        farthest = 1e100 * span  # a shuffled row may overflow, and its square must not
        for owned in (
            np.array_split(owners, 1 + len(owners) * n // ROWS_AT_ONCE) if features else ()
        ):
            tables = np.where(owned[:, None], shuffled, inputs).reshape(-1, inputs.shape[1])
            gaps = compute(narrow.tokens, tables).reshape(-1, n) - values
            moves += np.nanmean((gaps.clip(-farthest, farthest) / span) ** 2, axis=1).tolist()
        return {name: move / (sum(moves) or 1) for name, move in zip(features, moves, strict=True)}

    def refit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """The same form, with its numbers fitted by least squares from where they are."""
        from parsimon_plugins.formulas.numbers import fitted

        narrow = self.narrowed()
        values = fitted(narrow.tokens, narrow.encoding.transform(X), y, sample_weight)
        pairs = zip(self.tokens, values, strict=True)
        return replace(self, tokens=tuple(new if isinstance(t, float) else t for t, new in pairs))

    def __str__(self) -> str:
        return text.write(self.tokens, lambda j: text.quoted(self.encoding.inputs[j].name))

    def __repr__(self) -> str:
        return f"<Formula {self}>"

    def _repr_latex_(self) -> str:
        return f"$\\displaystyle {self.latex()}$"

    def sympy(self) -> Any:
        """The formula with one `Symbol(column_name)` per column."""
        return exports.to_sympy(self.tokens, self.encoding.names)

    def latex(self) -> str:
        return exports.to_latex(self.tokens, self.encoding.names)

    def python(self, name: str = "predict") -> str:
        """The source of a function of the `features`, as values or arrays, without parsimon."""
        return exports.to_python(self.tokens, self.encoding.inputs, name)

    def c(self, name: str = "predict") -> str:
        """A C function of the `features`. A date is days since 1970; NaN and NULL are missing."""
        return exports.to_c(self.tokens, self.encoding.inputs, name)

    def spreadsheet(self, cells: Mapping[str, str] | None = None, row: int = 2) -> str:
        """A cell's formula. By default the table's columns are A, B, ... and it reads this row."""
        usual = {name: f"{exports.sheet_column(j)}{row}" for j, name in enumerate(self.columns)}
        return exports.to_spreadsheet(self.tokens, self.encoding.inputs, cells or usual)

    def to_json(self) -> str:
        """Of the categories and fills, it holds only those that the formula uses."""
        narrow = self.narrowed()
        postfix = [{"input": t} if isinstance(t, int) else t for t in narrow.tokens]
        stored = {"format_version": FORMAT_VERSION, **narrow.encoding.to_json(), "postfix": postfix}
        return json.dumps(stored)

    def save(self, path: str | os.PathLike[str]) -> None:
        write_atomically(path, self.to_json().encode())

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        label = f"the formula {str(path)!r}"
        try:
            content = json.loads(Path(path).read_bytes())
            version = content["format_version"]
        except ValueError, KeyError, TypeError, RecursionError:
            raise ParsimonError(f"{str(path)!r} is not a model that parsimon saved.") from None
        check_version(version, FORMAT_VERSION, label)
        postfix, encoding = validated(_Stored, content, label).postfix, Encoding.from_json(content)
        tokens = tuple(t.input if isinstance(t, _Input) else t for t in postfix)
        if len(tokens) > MOST_TOKENS or not well_formed(tokens, len(encoding.inputs)):
            raise ParsimonError(
                f"The tokens of {label} do not make a formula of up to {MOST_TOKENS:,} nodes."
            )
        return cls(tokens, encoding)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Formula) and self.to_json() == other.to_json()

    def __hash__(self) -> int:
        return hash(self.to_json())


class _Input(BaseModel, defer_build=True):
    input: NonNegativeInt


class _Stored(BaseModel, defer_build=True):
    postfix: list[FiniteFloat | str | _Input]
