"""Shorten a formula: fold constants, collect like terms and cancel factors."""

import math
from functools import partial

import numpy as np

from parsimon_plugins.formulas.tokens import Tokens, fold

#: Factors with their whole exponents. A factor is a column or a part that is not opened up,
#: held as the `repr` of its tokens beside them, since the column 1 and the number 1.0 are equal.
type Product = tuple[tuple[tuple[str, Tokens], int], ...]
#: Each product's coefficient. The empty product holds the constant.
type Sum = dict[Product, float]


def simplify(tokens: Tokens, both_waves: bool = False) -> Tokens:
    """An equal formula that is no longer, and that is defined wherever the given one is.

    With `both_waves` a sine may become a cosine, or the reverse, for a smaller phase.
    """
    with np.errstate(all="ignore"):
        shorter = _tokens(fold(tokens, _leaf, partial(_apply, both_waves)))
    finite = np.isfinite([token for token in shorter if isinstance(token, float)]).all()
    return shorter if finite and len(shorter) <= len(tokens) else tokens


def _leaf(token: float) -> Sum:
    return _factor((token,)) if isinstance(token, int) else _scaled({(): 1.0}, token)


def _factor(tokens: Tokens) -> Sum:
    return {(((repr(tokens), tokens), 1),): 1.0}


def _scaled(terms: Sum, by: float) -> Sum:
    return {product: c * by for product, c in terms.items() if c * by != 0}


def _constant(terms: Sum) -> float | None:
    return terms.get((), 0.0) if terms.keys() <= {()} else None


def _apply(both_waves: bool, name: str, *arguments: Sum) -> Sum:
    values = [_constant(argument) for argument in arguments]
    if None not in values:
        return _leaf(float(getattr(np, name)(*values)))
    a, b = arguments[0], arguments[-1]
    if name in ("add", "subtract"):
        b = _scaled(b, 1 if name == "add" else -1)
        return _scaled({product: a.get(product, 0) + b.get(product, 0) for product in a | b}, 1)
    if name == "multiply" and values != [None, None]:
        return _scaled(a, values[1]) if values[1] is not None else _scaled(b, values[0] or 0)
    if name == "divide" and values[1] is not None:
        return _scaled(a, float(np.divide(1, values[1])))
    if name in ("multiply", "divide"):
        return _product(a, b, 1 if name == "multiply" else -1)
    if name == "power" and values[1] in range(-8, 9):
        return a if values[1] == 1 else _product({(): 1.0}, a, int(values[1] or 0))
    if name in ("sin", "cos", "tanh"):
        return _oriented(name, a, both_waves)
    if name == "exp" and abs(a.get((), math.inf)) < 20:
        return _scaled(_apply(both_waves, name, {p: c for p, c in a.items() if p}), math.exp(a[()]))
    if name in ("sqrt", "log"):
        scale = abs(next(c for product, c in a.items() if product))
        inside = _factor((*_tokens({product: c / scale for product, c in a.items()}), name))
        return (
            _scaled(inside, scale**0.5) if name == "sqrt" else inside | _leaf(float(np.log(scale)))
        )
    return _factor((*(token for argument in arguments for token in _tokens(argument)), name))


def _oriented(name: str, argument: Sum, both_waves: bool) -> Sum:
    """With a positive coefficient first, and for a wave the smallest phase."""
    flip = math.copysign(1, next(c for product, c in argument.items() if product))
    argument, sign = _scaled(argument, flip), 1 if name == "cos" else flip
    if name != "tanh" and abs(phase := argument.get((), 0.0)) < 1e6:
        quarters = round(phase / math.pi * 2) if both_waves else 2 * round(phase / math.pi)
        argument = _scaled(argument | {(): phase - quarters * math.pi / 2}, 1)
        quarters += name == "cos"
        name, sign = "cos" if quarters % 2 else "sin", sign if quarters % 4 < 2 else -sign
    return _scaled(_factor((*_tokens(argument), name)), sign)


def _product(a: Sum, b: Sum, exponent: int) -> Sum:
    """`a * b**exponent`, with one coefficient in front."""
    if not a:
        return a
    (left, c), (right, d) = _one_term(a), _one_term(b)
    factors = dict(left)
    for factor, power in right:
        factors[factor] = factors.get(factor, 0) + power * exponent
    squared = [(f, power) for f, power in factors.items() if f[1][-1] == "sqrt" and power % 2 == 0]
    product = tuple(sorted(pair for pair in factors.items() if pair[1] and pair not in squared))
    result = _scaled({product: c}, float(np.float64(d) ** exponent))
    for (_, root), power in squared:
        result = _product(result, fold(root[:-1], _leaf, partial(_apply, False)), power // 2)
    return result


def _one_term(terms: Sum) -> tuple[Product, float]:
    """A sum as a coefficient times a product: `2*x + 6` is 2 times `x + 3`."""
    if len(terms) == 1:
        return next(iter(terms.items()))
    scale = terms[min(product for product in terms if product)]
    inside = {product: terms[product] / scale for product in sorted(terms)}
    return next(iter(_factor(_tokens(inside)))), scale


def _tokens(terms: Sum) -> Tokens:
    ordered = sorted(terms.items(), key=lambda term: not term[0])  # the constant last
    if not ordered:
        return (0.0,)
    lead = next((i for i, (_, c) in enumerate(ordered) if c > 0), 0)
    tokens = _term(*ordered.pop(lead))
    for product, c in ordered:
        tokens += (*_term(product, abs(c)), "add" if c > 0 else "subtract")
    return tokens


def _term(product: Product, coefficient: float) -> Tokens:
    above_first = sorted(product, key=lambda factor: factor[1] < 0)
    bare = coefficient == 1 and above_first and above_first[0][1] > 0
    tokens: Tokens = () if bare else (float(coefficient),)
    for (_, factor), power in above_first:
        raised = factor if abs(power) == 1 else (*factor, float(abs(power)), "power")
        tokens += (*raised, "multiply" if power > 0 else "divide") if tokens else raised
    return tokens
