import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from helpers import ALL_FUNCTIONS, first_genomes, tree_search
from parsimon import Formula, ParsimonError
from parsimon_plugins.formulas.formula import numeric_columns
from parsimon_plugins.formulas.simplify import simplify
from parsimon_plugins.formulas.tokens import compute

X = np.random.default_rng(0).uniform(0.5, 2, (30, 2))


def postfix(text):
    """From "x 2 *" and the like."""
    words = {"x": 0, "y": 1, "+": "add", "-": "subtract", "*": "multiply", "/": "divide"}
    words |= {"^": "power", "sqrt": "sqrt", "sin": "sin"}
    return tuple(words[word] if word in words else float(word) for word in text.split())


@pytest.mark.parametrize(
    ("tokens", "text"),
    [
        ("2.5 x * 1 +", "2.5*x + 1"),
        ("x y 1 - -", "x - (y - 1)"),
        ("x y 2 * /", "x/(y*2)"),
        ("-2 x ^", "(-2)**x"),
        ("x -2 ^", "x**(-2)"),
        ("x y ^ 2 ^", "(x**y)**2"),
        ("x -1e-20 y * +", "x + (-1e-20*y)"),
    ],
)
def test_printing(tokens, text):
    assert str(Formula(postfix(tokens), numeric_columns(["x", "y"]))) == text


@pytest.mark.parametrize(
    ("tokens", "text"),
    [
        ("x x +", "2*x"),
        ("x x / y *", "y"),
        ("0 x * y +", "y"),
        ("x x -", "0"),
        ("2 x * 3 y * *", "6*x*y"),
        ("x x * x *", "x**3"),
        ("1 2 x * -", "1 - 2*x"),
        ("2 x * 4 + 3 * 1 +", "6*x + 13"),
        ("3 4 x * sqrt *", "6*sqrt(x)"),
        ("x y + y x + /", "1"),
        ("y sin 1 sin * y 1 ^ sin /", "0.8414709848078965"),
    ],
)
def test_simplifying(tokens, text):
    assert str(Formula(simplify(postfix(tokens)), numeric_columns(["x", "y"]))) == text


@given(st.integers(0, 2**32 - 1), st.sets(st.sampled_from(ALL_FUNCTIONS), min_size=2))
def test_text_and_simplified_tokens_compute_what_the_tree_does(seed, functions):
    grower = {"name": "ptc2", "constant_range": 2}
    search = tree_search(X, X[:, 0], seed=seed, function=sorted(functions), initialiser=grower)
    scope = vars(np) | {"x": X[:, 0], "y": X[:, 1]}
    for nodes in first_genomes(search, 30):
        tokens = search.representation.decode(nodes)
        values, shorter = compute(tokens, X), simplify(tokens)
        assert len(shorter) <= len(tokens)
        with np.errstate(all="ignore"):
            shaken = tuple(
                t * (1 + 1e-10) if isinstance(t, float) and t != 2 else t for t in tokens
            )
            steady = np.isfinite(values) & np.isclose(compute(shaken, X), values, 1e-6, 0)
            np.testing.assert_allclose(compute(shorter, X)[steady], values[steady], 1e-6, 1e-9)
            if np.isfinite(values).all() and steady.all():
                printed = eval(str(Formula(shorter, numeric_columns(["x", "y"]))), scope)
                np.testing.assert_allclose(printed, compute(shorter, X), rtol=1e-9)


def test_odd_names_stay_text():
    names = ("N", "lambda", "a-b", "flow (m³/h)", r"50% \input{x}_$")
    formula = Formula((0, 1, "add", 2, "add", 3, "add", 4, "add"), numeric_columns(names))
    assert str(formula) == r"N + lambda + `a-b` + `flow (m³/h)` + `50% \input{x}_$`"
    assert {symbol.name for symbol in formula.sympy().free_symbols} == set(names)
    assert r"{\text{50\% }{\backslash}\text{input\{x\}\_\$}}" in formula.latex()


def test_predict_finds_columns_by_name_and_names_undefined_rows():
    formula = Formula(postfix("x y sqrt -"), numeric_columns(["x", "y", "unused"]))
    with pytest.warns(RuntimeWarning, match="not finite on the rows 1 "):
        assert formula.predict(pd.DataFrame({"y": [4, -1], "x": [5, 5]}))[0] == 3
    with pytest.raises(ParsimonError, match="no column 'y'"):
        formula.predict(pd.DataFrame({"x": [1]}))


def test_json_keeps_columns_and_whole_numbers_apart():
    Formula(postfix("y 1 +"), numeric_columns(["x", "y"])).save("f.json")
    assert str(Formula.load("f.json")) == "y + 1"


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format_version": 2}, "newer parsimon"),
        ({"postfix": [1.0, "system"]}, "do not make a formula"),
        ({"postfix": [1.0, "add"]}, "do not make a formula"),
        ({"postfix": [{"input": 7}]}, "do not make a formula"),
        ({"postfix": [{}]}, "postfix"),
        ({"columns": 3}, "columns"),
    ],
)
def test_a_damaged_file_is_refused(change, message):
    stored = json.loads(
        Formula(
            (0,),
            numeric_columns(
                [
                    "x",
                ]
            ),
        ).to_json()
    )
    Path("f.json").write_text(json.dumps(stored | change))
    with pytest.raises(ParsimonError, match=message):
        Formula.load("f.json")
