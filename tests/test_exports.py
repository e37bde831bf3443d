"""Formulas as text, in and out."""

import ctypes
import re
import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from parsimon import Formula, ParsimonError, formula_plots
from parsimon_plugins.columns import Encoding

HOSTILE = '"); */ import os #\n$\\x'
TABLE = pd.DataFrame(
    {
        "lambda": [1.0, 2, np.nan, 4],
        "flow (m³/h)": [0.5, 1, 2, 3],
        "a-b": [3, 1, 2, 5],
        "a b": [1, 1, 2, 3],
        "np": [True, False, True, True],
        HOSTILE: ["red", 'x"*/', None, "red"],
        "int": pd.to_datetime(["2020-01-01", "2020-03-01", None, "2021-01-01"]),
    }
)
TEXT = (
    "-2**lambda/3 + abs(sin(`flow (m³/h)`))*log(`a-b`) - exp(tanh(`a b`))**-1.5 + 7*`np=True`"
    f' + 11*`{HOSTILE}=x"*/` + sqrt(int)*cos(1/2)'
)
FORMULA = Formula.parse(TEXT, Encoding.fit(TABLE, list(TABLE)))
DAYS = np.array([18262, 18322, 18322, 18628])
EXPECTED = (
    -(2.0 ** np.array([1, 2, 2, 4])) / 3
    + np.abs(np.sin(TABLE["flow (m³/h)"])) * np.log(TABLE["a-b"])
    - np.exp(np.tanh(TABLE["a b"])) ** -1.5
    + 7 * TABLE["np"]
    + 11 * np.array([0, 1, 0, 0])
    + np.sqrt(DAYS) * np.cos(0.5)
).to_numpy()


def test_predict_text_and_json_agree():
    FORMULA.save("f.json")
    for formula in (FORMULA, Formula.load("f.json"), Formula.parse(str(FORMULA), FORMULA.encoding)):
        assert formula.predict(TABLE[TABLE.columns[::-1]]) == pytest.approx(EXPECTED, rel=1e-12)


def test_python():
    exec(FORMULA.python("model"), scope := {})
    assert scope["model"](*(TABLE[name] for name in FORMULA.features)) == pytest.approx(EXPECTED)
    assert scope["model"](*TABLE.iloc[1]) == pytest.approx(EXPECTED[1])


@pytest.mark.skipif(not shutil.which("cc"), reason="needs a C compiler")
def test_c(tmp_path):
    command = ["cc", "-Wall", "-Werror", "-shared", "-fPIC", "-xc", "-", "-o", "f.so", "-lm"]
    subprocess.run(command, input=FORMULA.c(), text=True, check=True)
    function = ctypes.CDLL(str(tmp_path / "f.so")).predict
    function.restype = ctypes.c_double
    function.argtypes = [*[ctypes.c_double] * 5, ctypes.c_char_p, ctypes.c_double]
    for i, (*numbers, text, _) in enumerate(TABLE.itertuples(index=False)):
        day, text = (np.nan, None) if i == 2 else (DAYS[i], text.encode())
        assert function(*numbers, text, day) == pytest.approx(EXPECTED[i])


def test_spreadsheet():
    formula = Formula.parse(f'-lambda**2 + log(int)*`{HOSTILE}=x"*/`', FORMULA.encoding)
    assert formula.spreadsheet(row=5) == (
        '=POWER(IF(A5="",2,A5), 2)*(-1) + LN(IF(G5="",18322,G5-25569))'
        '*IF(F5="",0,IF(EXACT(TRIM(F5),"x""*/"),1,0))'
    )
    with pytest.raises(ParsimonError, match="needs a cell"):
        formula.spreadsheet({"lambda": "A1)+CMD("})


def test_figures_draw_any_names():
    figures = [formula_plots.tree(FORMULA), formula_plots.partial_dependence(FORMULA, TABLE)]
    for figure in [*figures, formula_plots.residuals(FORMULA, TABLE, EXPECTED + 1)]:
        figure.draw_without_rendering()
    assert "flow (m³/h)" in [text.get_text() for text in figures[0].axes[0].texts]
    assert figure.axes[1].lines[0].get_ydata() == pytest.approx(1)
    assert FORMULA._repr_latex_().count("$") - FORMULA._repr_latex_().count("\\$") == 2


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("__import__('os')", "no function '__import__'"),
        ("x.real", "no known column"),
        ("x y", "'y' at character 3 where it needs an operator"),
        ("sine(x)", "did you mean 'sin'"),
        ("(x", "ends where it needs ')'"),
        ("", "ends where it needs a number"),
        ("1e999", "too large"),
        ("(" * 1000 + "x", "limit of 100 levels"),
        ("x+" * 20_000 + "x", "limit of 20,000 nodes"),
    ],
    ids=range(9),
)
def test_bad_text_is_named(text, message):
    with pytest.raises(ParsimonError, match=re.escape(message)):
        Formula.parse(text, ["x", "y"])


@given(st.recursive(
    st.sampled_from(["x", "2.0", "0.5"]),
    lambda inner: st.tuples(inner, st.sampled_from(["+", "-", "*", "/", "**"]), inner).map("".join)
    | inner.map("({})".format) | inner.map("-{}".format) | inner.map("sin({})".format),
    max_leaves=7,
))  # fmt: skip
@pytest.mark.filterwarnings("ignore")
def test_the_parser_reads_as_python_does(text):
    typed = re.sub(r"\d\.\d", r"float64(\g<0>)", text)
    expected = eval(typed, vars(np) | {"x": np.float64(1.25)})
    found = Formula.parse(text, ["x"]).predict([[1.25]])
    assert found == pytest.approx(expected, nan_ok=True)


def test_a_users_formula_is_scored_and_refitted(table):
    X, y = table
    guess = Formula.parse("1*a**2 + 1*a*b + 1*c")
    fitted = guess.refit(X, y)
    weights = np.linalg.lstsq(np.column_stack([X.a**2, X.a * X.b, X.c]), y)[0]
    assert [t for t in fitted.tokens if isinstance(t, float)] == pytest.approx(
        [weights[0], 2, *weights[1:]], abs=1e-6
    )
    assert guess.score(X, y) < 0.5 < 0.999 < fitted.score(X, y)
    shares = Formula.parse("3*a + b").importance(X)
    assert shares["a"] == pytest.approx(0.9, abs=0.03)


@pytest.mark.parametrize("weight", [100, 1000])
def test_importance_is_finite_where_shuffling_makes_a_formula_overflow(weight):
    a = np.random.default_rng(0).uniform(0, 5, 200)
    X = pd.DataFrame({"a": a, "b": a + 1e-3 * np.sin(9 * a), "c": a[::-1]})
    shares = Formula.parse(f"exp({weight}*(a - b)) + c").importance(X)
    assert shares == pytest.approx({"a": 0.5, "b": 0.5, "c": 0}, abs=0.2)
