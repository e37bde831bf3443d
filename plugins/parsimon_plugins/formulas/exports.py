"""A formula in other languages. Column names and categories stay text in each of them."""

import keyword
import re
import unicodedata
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from parsimon_core import ParsimonError
from parsimon_plugins.columns import Input
from parsimon_plugins.formulas.text import number, write
from parsimon_plugins.formulas.tokens import OPERATORS, Tokens, fold, used

_UNARY = [name for name, operator in OPERATORS.items() if operator.arity == 1]
_C_CALLS = {name: name for name in _UNARY} | {"absolute": "fabs", "power": "pow"}
_SHEET_CALLS = {name: name.upper() for name in [*_UNARY, "power"]} | {
    "absolute": "ABS",
    "log": "LN",
}
_C_WORDS = re.compile(
    "auto|break|case|char|const|continue|default|do|double|else|enum|extern|float|for|goto|if|inline"
    "|int|long|register|restrict|return|short|signed|sizeof|static|struct|switch|typedef|union"
    "|unsigned|void|volatile|while|asm|typeof|bool|true|false|nullptr|constexpr|alignas|alignof"
    f"|linux|unix|isnan|strcmp|math_errhandling|[A-Z][A-Z0-9_]+|{'|'.join(_C_CALLS.values())}"
)
SHEET_EPOCH = 25569  # 1970-01-01 in a spreadsheet's days

_PYTHON_READERS = {
    "number": """
    def _number(cells, fill):
        cells = np.asarray(cells, float)
        return np.where(np.isnan(cells), fill, cells)
""",
    "date": """
    def _date(cells, fill):
        times = pd.to_datetime(np.ravel(cells), format="ISO8601", utc=True)
        days = (times - pd.Timestamp(0, unit="s", tz="UTC")) / pd.Timedelta(days=1)
        return np.where(np.isnan(days), fill, days).reshape(np.shape(cells))
""",
    "indicator": """
    def _indicator(cells, category, fill):
        def read(cell):
            text = str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell).strip()
            if pd.isna(cell) or not text:
                return fill
            text = text.title() if text.lower() in ("true", "false") else text
            return text == category or (text, category) == ("1", "True")

        return np.vectorize(read, [float])(np.asarray(cells, object))
""",
}


def to_sympy(tokens: Tokens, names: Sequence[str]) -> Any:
    import sympy

    def leaf(token: float) -> Any:
        if isinstance(token, int):
            return sympy.Symbol(names[token])
        text = number(token)
        return sympy.Integer(text) if text.lstrip("-").isdigit() else sympy.Float(text)

    def apply(name: str, a: Any, *b: Any) -> Any:
        if name in ("subtract", "divide"):
            return a - b[0] if name == "subtract" else a / b[0]
        if name == "exp":  # sympy would split exp(x - 1e4) into 0*exp(x), which floats cannot do
            return sympy.exp(a, evaluate=False)
        return getattr(sympy, OPERATORS[name].sympy)(a, *b)

    return fold(tokens, leaf, apply)


def to_latex(tokens: Tokens, names: Sequence[str]) -> str:
    import sympy

    shown = {sympy.Symbol(names[j]): _latex_name(names[j]) for j in used(tokens)}
    return sympy.latex(to_sympy(tokens, names), symbol_names=shown, mul_symbol="dot")


def _latex_name(name: str) -> str:
    if indexed := re.fullmatch(r"([A-Za-z])([0-9]*)", name):
        return f"{indexed[1]}_{{{indexed[2]}}}" if indexed[2] else name
    # MathJax 3 knows no macros for these in text, so they stand between pieces of text.
    signs = {"\\": r"{\backslash}", "^": r"\hat{\ }", "~": r"{\sim}", "<": "{<}", ">": "{>}"}
    pieces = [
        signs.get(piece) or r"\text{" + re.sub(r"[{}$&#%_]", r"\\\g<0>", piece) + "}"
        for piece in re.findall(r"[\\^~<>]|[^\\^~<>]+", " ".join(name.split()))
    ]
    return pieces[0] if len(pieces) == 1 else "{" + "".join(pieces) + "}"


def to_python(tokens: Tokens, inputs: Sequence[Input], name: str) -> str:
    def reserved(word: str) -> bool:
        return keyword.iskeyword(word) or word in (
            "np",
            "pd",
            "float",
            "str",
            "int",
            "object",
            "isinstance",
        )

    made = {j: inputs[j] for j in used(tokens)}
    arguments, values = _variables(made, name, reserved)
    kinds = sorted({one.kind for one in made.values()})
    lines = [
        f"def {name}({', '.join(arguments.values())}):",
        *(
            f"    # {argument}: the column {column!r}"
            for column, argument in arguments.items()
            if argument != column
        ),
        "    import numpy as np",
        *["    import pandas as pd"] * bool({"date", "indicator"} & set(kinds)),
        "".join(_PYTHON_READERS[kind] for kind in kinds),
    ]
    for j, one in made.items():
        category = f" {one.category!r}," * (one.kind == "indicator")
        fill = "np.nan" if one.fill is None else repr(one.fill)
        lines.append(f"    {values[j]} = _{one.kind}({arguments[one.column]},{category} {fill})")
    calls = {operator: f"np.{operator}" for operator in _UNARY}
    return "\n".join([*lines, f"    return {write(tokens, values.__getitem__, calls, repr)}\n"])


def to_c(tokens: Tokens, inputs: Sequence[Input], name: str) -> str:
    made = {j: inputs[j] for j in used(tokens)}
    arguments, values = _variables(made, name, lambda word: bool(_C_WORDS.fullmatch(word)))
    texts = {one.column for one in made.values() if one.category not in (None, "True")}
    declared = [f"{'const char *' if c in texts else 'double '}{a}" for c, a in arguments.items()]
    lines = ["#include <math.h>", *["#include <string.h>"] * bool(texts), ""]
    lines += [f"/* {a}: the column {_c_text(c)} */" for c, a in arguments.items() if a != c]
    lines += [f"double {name}({', '.join(declared) or 'void'})", "{"]
    for j, one in made.items():
        given, fill = arguments[one.column], "NAN" if one.fill is None else repr(one.fill)
        value = f"isnan({given}) ? {fill} : {given}"
        if one.column in texts:
            value = (
                f"{given} && *{given} ? !strcmp({given}, {_c_text(one.category or '')}) : {fill}"
            )
        lines.append(f"    {'double ' * (values[j] != given)}{values[j]} = {value};")
    return "\n".join(
        [*lines, f"    return {write(tokens, values.__getitem__, _C_CALLS, repr)};", "}\n"]
    )


def _c_text(text: str) -> str:
    """A string literal that can stand in a comment too."""
    return (
        '"'
        + re.sub(rb"[^\w ()=.,:+-]", lambda m: b"\\%03o" % m[0][0], text.encode()).decode()
        + '"'
    )


def _variables(
    made: Mapping[int, Input], function: str, reserved: Callable[[str], bool]
) -> tuple[dict[str, str], dict[int, str]]:
    """Distinct ASCII names for the columns, and for the inputs that are made from them."""
    if not (function.isascii() and function.isidentifier()) or reserved(function):
        raise ParsimonError(f"{function!r} cannot be the name of a function.")
    taken = {function}

    def identifiers(names: Iterable[str]) -> Iterable[str]:
        for name in names:
            plain = unicodedata.normalize("NFKD", name).encode("ascii", "ignore").decode()
            word = re.sub(r"\W+", "_", plain).strip("_")
            word = word if word[:1].isalpha() and not reserved(word) else f"x_{word}"
            while word in taken:
                word += "_" if word.islower() else "_x"
            taken.add(word)
            yield word

    columns = list(dict.fromkeys(one.column for one in made.values()))
    arguments = dict(zip(columns, identifiers(columns), strict=True))
    values = {j: arguments[one.column] for j, one in made.items()}
    indicators = [j for j, one in made.items() if one.kind == "indicator"]
    return arguments, values | dict(
        zip(indicators, identifiers(made[j].name for j in indicators), strict=True)
    )


def to_spreadsheet(tokens: Tokens, inputs: Sequence[Input], cells: Mapping[str, str]) -> str:
    def value(j: int) -> str:
        one = inputs[j]
        if not re.fullmatch(r"\$?[A-Z]{1,3}\$?[0-9]+", cell := cells.get(one.column, "")):
            raise ParsimonError(f"The column {one.column!r} needs a cell such as B2, not {cell!r}.")
        read = f"{cell}-{SHEET_EPOCH}" if one.kind == "date" else cell
        if one.category == "True":
            read = f'IF(OR(UPPER(TRIM({cell}))="TRUE",TRIM({cell})="1"),1,0)'
        elif one.category is not None:
            category = one.category.replace('"', '""')
            read = f'IF(EXACT(TRIM({cell}),"{category}"),1,0)'
        return f'IF({cell}="",{"NA()" if one.fill is None else number(one.fill).upper()},{read})'

    return "=" + write(tokens, value, _SHEET_CALLS, lambda token: number(token).upper())


def sheet_column(index: int) -> str:
    """A for 0, Z for 25, AA for 26."""
    return (sheet_column(index // 26 - 1) if index >= 26 else "") + chr(ord("A") + index % 26)
