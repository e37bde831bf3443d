"""Shorten a formula: fold constants, collect like terms, cancel factors and round."""

from collections.abc import Iterator
from typing import TypeAlias

import numpy as np

from parsimon_plugins.trees.formula import Tokens, fold

#: Factors with their whole exponents. A factor is a column or a part that is not opened up,
#: held as the `repr` of its tokens beside them, since the column 1 and the number 1.0 are equal.
Product: TypeAlias = tuple[tuple[tuple[str, Tokens], int], ...]
#: Each product's coefficient. The empty product holds the constant.
Sum: TypeAlias = dict[Product, float]


def simplify(tokens: Tokens) -> Tokens:
    """An equal formula that is no longer, and that is defined wherever the given one is."""
    with np.errstate(all="ignore"):
        shorter = _tokens(fold(tokens, _leaf, _apply))
    finite = np.isfinite([token for token in shorter if isinstance(token, float)]).all()
    return shorter if finite and len(shorter) <= len(tokens) else tokens


def without_constant(tokens: Tokens) -> Tokens:
    """A simplified formula less its constant term."""
    with np.errstate(all="ignore"):
        return _tokens(
            {product: c for product, c in fold(tokens, _leaf, _apply).items() if product}
        )


def roundings(tokens: Tokens) -> Iterator[Tokens]:
    """The formula with ever more digits in its numbers."""
    for digits in (2, 3, 4, 5, 6, 8, 10, 13):
        yield tuple(float(f"{t:.{digits}g}") if isinstance(t, float) else t for t in tokens)


def _leaf(token: float) -> Sum:
    return _factor((token,)) if isinstance(token, int) else _scaled({(): 1.0}, token)


def _factor(tokens: Tokens) -> Sum:
    return {(((repr(tokens), tokens), 1),): 1.0}


def _scaled(terms: Sum, by: float) -> Sum:
    return {product: c * by for product, c in terms.items() if c * by != 0}


def _constant(terms: Sum) -> float | None:
    return terms.get((), 0.0) if terms.keys() <= {()} else None


def _apply(name: str, *arguments: Sum) -> Sum:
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
    if name == "power" and values[1] in (-2, -1, 0, 1, 2, 3):
        return a if values[1] == 1 else _product({(): 1.0}, a, int(values[1] or 0))
    if name == "sqrt":
        scale = abs(next(c for product, c in a.items() if product))
        inside = {product: c / scale for product, c in a.items()}
        return _scaled(_factor((*_tokens(inside), name)), scale**0.5)
    return _factor((*(token for argument in arguments for token in _tokens(argument)), name))


def _product(a: Sum, b: Sum, exponent: int) -> Sum:
    """`a * b**exponent`, with one coefficient in front."""
    if not a:
        return a
    (left, c), (right, d) = _one_term(a), _one_term(b)
    factors = dict(left)
    for factor, power in right:
        factors[factor] = factors.get(factor, 0) + power * exponent
    product = tuple(sorted((factor, power) for factor, power in factors.items() if power))
    return _scaled({product: c}, float(np.float64(d) ** exponent))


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
