"""Formulas as text: written with the fewest brackets, and read back without `eval`."""

import math
import re
from collections.abc import Callable, Mapping, Sequence

from parsimon_core import ParsimonError
from parsimon_core.errors import suggest
from parsimon_plugins.formulas.tokens import MOST_TOKENS, OPERATORS, Token, Tokens, fold

MOST_CHARACTERS = 200_000
MOST_LEVELS = 100

#: Text, and how tightly it binds.
Written = tuple[str, float]
ATOM, SIGNED = 4, 2.5

_WORD = re.compile(
    r"(?P<number>(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?)|`(?P<quoted>(?:[^`]|``)*)`"
    r"|(?P<name>[^\s`()*/^+,-]+)|(?P<sign>\*\*|\S)"
)
_BINARY = {o.text.strip(): name for name, o in OPERATORS.items() if o.arity == 2} | {"^": "power"}
_CALLS: dict[str, Tokens] = {o.text: (name,) for name, o in OPERATORS.items() if o.arity == 1}
_CALLS |= {"ln": ("log",), "square": (2.0, "power")}


def number(value: float) -> str:
    return repr(value).removesuffix(".0")


def quoted(name: str) -> str:
    return name if name.isidentifier() else f"`{name.replace('`', '``')}`"


def write(
    tokens: Tokens,
    column: Callable[[int], str],
    calls: Mapping[str, str] | None = None,
    spell: Callable[[float], str] = number,
) -> str:
    """Infix text. `calls` names the functions that stand for operators in another language."""

    def leaf(token: float) -> Written:
        if isinstance(token, int):
            return column(token), ATOM
        return spell(token), SIGNED if math.copysign(1, token) < 0 else ATOM

    def apply(name: str, *arguments: Written) -> Written:
        """Brackets keep the order of operations, and so the rounding."""
        _, sign, _, precedence = OPERATORS[name]
        if len(arguments) == 1 or name in (calls or ()):
            return f"{(calls or {}).get(name, sign)}({', '.join(a for a, _ in arguments)})", ATOM
        (left, left_binds), (right, right_binds) = arguments
        if left_binds < precedence or left_binds == precedence == 3:
            left = f"({left})"
        if right_binds <= precedence or right.startswith("-"):
            right = f"({right})"
        return f"{left}{sign}{right}", precedence

    return fold(tokens, leaf, apply)[0]


def parse(text: str, names: Sequence[str] | None) -> tuple[Tokens, list[str]]:
    """The tokens, and the names that they index: the given ones, or those that the text has."""
    if not isinstance(text, str) or len(text) > MOST_CHARACTERS:
        raise ParsimonError(f"A formula is text of at most {MOST_CHARACTERS:,} characters.")
    reader = _Reader(text, names)
    reader.expression(0, 0)
    reader.expect("")
    if len(reader.tokens) > MOST_TOKENS:
        raise ParsimonError(f"The formula is past the limit of {MOST_TOKENS:,} nodes.")
    return tuple(reader.tokens), list(reader.names)


class _Reader:
    """Precedence climbing, with Python's rules. Python's own parser would change some names."""

    def __init__(self, text: str, names: Sequence[str] | None) -> None:
        self.words, self.tokens = _WORD.finditer(text), list[Token]()
        self.names, self.fixed = {name: j for j, name in enumerate(names or ())}, names is not None
        self.word = next(self.words, None)

    @property
    def sign(self) -> str | None:
        """The next sign, "" at the end, and None before anything else."""
        return self.word["sign"] if self.word else ""

    def advance(self) -> None:
        self.word = next(self.words, None)

    def expect(self, sign: str) -> None:
        if self.sign != sign:
            raise self.error(repr(sign) if sign else "an operator")
        self.advance()

    def error(self, wanted: str) -> ParsimonError:
        if self.word is None:
            return ParsimonError(f"The formula ends where it needs {wanted}.")
        place = f"{self.word[0][:30]!r} at character {self.word.start() + 1}"
        return ParsimonError(f"The formula has {place} where it needs {wanted}.")

    def expression(self, binds: float, depth: int) -> None:
        if depth > MOST_LEVELS:
            raise ParsimonError(f"The formula nests past the limit of {MOST_LEVELS} levels.")
        self.operand(depth)
        while (name := _BINARY.get(self.sign or "")) and OPERATORS[name].precedence > binds:
            self.advance()
            self.expression(SIGNED if name == "power" else OPERATORS[name].precedence, depth + 1)
            self.tokens.append(name)

    def operand(self, depth: int) -> None:
        word, sign = self.word, self.sign
        if word is None or sign not in (None, "(", "-", "+"):
            raise self.error("a number, a column or a function")
        self.advance()
        if sign == "(":
            self.expression(0, depth + 1)
            self.expect(")")
        elif sign:
            self.expression(SIGNED, depth + 1)
            if sign == "-" and isinstance(last := self.tokens[-1], float):
                self.tokens[-1] = -last
            elif sign == "-":
                self.tokens += (-1.0, "multiply")
        elif word["number"]:
            if not math.isfinite(value := float(word["number"])):
                raise ParsimonError(f"The number {word[0][:30]} in the formula is too large.")
            self.tokens.append(value)
        elif word["name"] and self.sign == "(":
            if word[0] not in _CALLS:
                hint = suggest(word[0][:30], _CALLS)
                raise ParsimonError(f"Formulas have no function {word[0][:30]!r}; {hint}")
            self.operand(depth)
            self.tokens += _CALLS[word[0]]
        else:
            self.column(word["name"] or word["quoted"].replace("``", "`"), bool(word["name"]))

    def column(self, name: str, bare: bool) -> None:
        if name in self.names:
            self.tokens.append(self.names[name])
        elif bare and name == "pi":
            self.tokens.append(math.pi)
        elif self.fixed or (bare and not name.isidentifier()):
            hint = suggest(name[:80], self.names) if self.fixed else "put such a name in backticks."
            raise ParsimonError(f"The formula names no known column with {name[:80]!r}; {hint}")
        else:
            self.tokens.append(self.names.setdefault(name, len(self.names)))
