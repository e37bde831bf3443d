"""How many physical laws are recovered exactly from 1,000 rows in 10 s, beside Operon.

A law counts if the formula holds outside the training range, and if sympy finds it to be the law
times a number near 1 once the constants of both are rounded to simple ones. With noise, a constant
term below the noise is dropped first. Laws at even places in the file were used for tuning.
"""

import argparse
import signal
import time
from fractions import Fraction
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import sympy
from sympy.core.parameters import distribute

import peers
from common import header, kept, row
from parsimon import SymbolicRegressor
from parsimon_core import Array

ROWS, SECONDS, BEYOND = 1000, 10, 0.2


def read_law(entry: Any) -> tuple[Any, list[Any], Array]:
    """The law, its variables renamed X1, X2, ..., and their ranges."""
    places = [j for j in range(1, 11) if isinstance(entry[f"v{j}_name"], str)]
    symbols = [sympy.Symbol(f"X{j}", positive=True) for j in places]
    names = {entry[f"v{j}_name"]: symbol for j, symbol in zip(places, symbols, strict=True)}
    law = sympy.sympify(entry["Formula"], {"arcsin": sympy.asin, "ln": sympy.log} | names)
    return (
        law,
        symbols,
        np.array([[entry[f"v{j}_low"], entry[f"v{j}_high"]] for j in places], float),
    )


def values(formula: Any, symbols: list[Any], X: Array) -> Array:
    with np.errstate(all="ignore"):
        return sympy.lambdify(symbols, formula)(*X.T) + np.zeros(len(X))


def simple(number: float, tolerance: float) -> Any:
    """The simplest fraction, or else such a multiple of pi or of 1/pi, that is this near."""
    for unit in (1, sympy.pi, 1 / sympy.pi):
        for most in range(1, 11):
            near = Fraction(number / float(unit)).limit_denominator(most)
            if abs(near.numerator) <= 10 and abs(float(near * unit) - number) <= tolerance * abs(
                number
            ):
                return sympy.Rational(near) * unit
    return sympy.Float(f"{number:.3g}")


def is_recovered(found: Any, law: Any, symbols: list[Any], box: Array, noise: float) -> bool:
    low, high = box.T
    rng, margin = np.random.default_rng(1), BEYOND * (high - low)
    inside = rng.uniform(low, high, (ROWS, len(box)))
    wider = rng.uniform(np.maximum(low - margin, low / 2), high + margin, (ROWS, len(box)))
    tolerance, truth = 0.03 if noise else 1e-3, values(law, symbols, wider)
    spread, defined = values(law, symbols, inside).std(), np.isfinite(truth)
    misses = np.abs(values(found, symbols, wider) - truth)[defined] / (
        np.abs(truth[defined]) + spread
    )
    if not np.quantile(misses, 0.98) < tolerance:
        return False
    constant, rest = found.as_coeff_Add()
    found = rest if abs(constant) < max(noise, 1e-5) * spread else found

    def rounded(formula: Any) -> Any:
        """Each sum is divided by one of its coefficients first, so that only ratios are rounded."""
        if formula.is_Add:
            terms = [rounded(term).as_independent(*symbols, as_Add=False) for term in formula.args]
            unit = max((c for c, _ in terms), key=abs)
            return unit * sympy.Add(*(simple(float(c / unit), tolerance) * t for c, t in terms))
        if formula.is_Function:
            c, inner = rounded(formula.args[0]).as_independent(*symbols, as_Add=False)
            return formula.func(simple(float(c), tolerance) * inner)
        return formula.func(*map(rounded, formula.args)) if formula.args else formula

    with distribute(False):  # or sympy multiplies each unit into its sum again
        found = rounded(found)
    ratio = found / law
    samples = values(ratio, symbols, inside[:50])
    if not (np.ptp(samples) < 1e-9 and abs(samples[0] - 1) < tolerance):
        return False
    varying = ratio.as_independent(*symbols, as_Add=False)[1]
    forms = (varying, varying**2, sympy.expand_trig(varying), varying.rewrite(sympy.exp))
    return any(not sympy.simplify(form).free_symbols for form in forms)


def by_parsimon(X: Array, y: Array) -> str:
    table = pd.DataFrame(X, columns=[f"X{j + 1}" for j in range(X.shape[1])])
    return str(
        SymbolicRegressor(max_time=SECONDS, random_state=0, tracking=False).fit(table, y).formula_
    )


def by_operon(X: Array, y: Array) -> str:
    model = peers.operon(X, y, 0, SECONDS, peers.FOR_LAWS).model
    return model.get_model_string(model.model_, 9)


def attempt(method: Any, entry: Any, noise: float) -> dict[str, Any]:
    law, symbols, box = read_law(entry)
    rng = np.random.default_rng(0)
    X = rng.uniform(*box.T, (ROWS, len(box)))
    y = values(law, symbols, X)
    began = time.perf_counter()
    text = method(X, y + noise * y.std() * rng.normal(size=ROWS))
    return {"formula": text, "seconds": time.perf_counter() - began}


def judged(text: str, entry: Any, noise: float) -> bool:
    """Where sympy cannot tell within 20 s, the law does not count."""

    def give_up(*_: Any) -> None:
        raise TimeoutError

    law, symbols, box = read_law(entry)
    signal.signal(signal.SIGALRM, give_up)
    signal.alarm(20)
    try:
        found = sympy.sympify(text, {symbol.name: symbol for symbol in symbols})
        return is_recovered(found, law, symbols, box, noise)
    except TimeoutError:
        return False
    finally:
        signal.alarm(0)


if __name__ == "__main__":
    methods = {"parsimon": by_parsimon, "operon": by_operon}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="holds laws/feynman.csv")
    parser.add_argument("--out", type=Path, required=True, help="keeps the results")
    parser.add_argument("--methods", nargs="+", choices=methods, default=list(methods))
    parser.add_argument("--noise", nargs="+", type=float, default=[0.0, 0.01])
    given = parser.parse_args()
    laws = pd.read_csv(given.data / "laws" / "feynman.csv")
    header("Method", "Noise", "Recovered", "Tuning half", "Other half", "Median seconds", "Missed")
    for name in given.methods:
        for noise in given.noise:
            folder, found, seconds = given.out / f"laws-{name}-{noise}", [], []
            for _, entry in laws.iterrows():
                measure = partial(attempt, methods[name], entry, noise)
                result = kept(folder / f"{entry['Filename']}.json", measure)
                found.append(judged(result["formula"], entry, noise))
                seconds.append(result["seconds"])
            counts = (f"{sum(some)} of {len(some)}" for some in (found, found[::2], found[1::2]))
            missed = " ".join(laws["Filename"][~np.array(found)])
            row(name, noise, *counts, f"{np.median(seconds):.1f}", missed)
