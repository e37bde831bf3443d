"""Least squares on a Gram matrix, by the sweep operator (Goodnight, 1979).

Products are summed in float32 within a block and in float64 across blocks. That is safe since the
columns are centred, the last is a residual and not the target, and weak pivots are refused.
"""

from typing import Any

from numba import float32 as f32

from parsimon_plugins.sums.kernels.layout import (
    FLOATS,
    MATRIX,
)
from parsimon_plugins.trees.kernels.jit import INT, REALS, at, helper, routine
from parsimon_plugins.trees.kernels.program import floats_at

#: A column that the others explain up to this share of its variance counts as a duplicate.
PIVOT = 1e-5


@helper()
def four(place: int, width: int) -> tuple[Any, Any, Any, Any]:
    """Four columns that follow each other."""
    step = 4 * width
    a, b = floats_at(place), floats_at(place + step)
    return a, b, floats_at(place + 2 * step), floats_at(place + 3 * step)


@helper()
def _add(row: Any, first: int, a: Any, b: Any, c: Any, d: Any) -> None:
    row[at(first)] += a
    row[at(first + 1)] += b
    row[at(first + 2)] += c
    row[at(first + 3)] += d


@routine(INT, INT, INT, MATRIX, fastmath=("reassoc", "contract"))
def add_gram(columns: int, n: int, width: int, gram: Any) -> None:
    """Add the products of the n columns at an address to the lower triangle of `gram`."""
    width = width // 64 * 64
    for j in range(0, n, 4):
        a, b, c, d = four(columns + 4 * width * j, width)
        for k in range(0, j + 1, 4):
            p, q, r, s = four(columns + 4 * width * k, width)
            ap = aq = ar = as_ = bp = bq = br = bs = cp = cq = cr = cs = dp = dq = dr = ds = f32(0)
            for i in range(width):
                w, x, y, z = p[i], q[i], r[i], s[i]
                ap, aq, ar, as_ = ap + a[i] * w, aq + a[i] * x, ar + a[i] * y, as_ + a[i] * z
                bp, bq, br, bs = bp + b[i] * w, bq + b[i] * x, br + b[i] * y, bs + b[i] * z
                cp, cq, cr, cs = cp + c[i] * w, cq + c[i] * x, cr + c[i] * y, cs + c[i] * z
                dp, dq, dr, ds = dp + d[i] * w, dq + d[i] * x, dr + d[i] * y, ds + d[i] * z
            _add(gram[j], k, ap, aq, ar, as_)
            _add(gram[j + 1], k, bp, bq, br, bs)
            _add(gram[j + 2], k, cp, cq, cr, cs)
            _add(gram[j + 3], k, dp, dq, dr, ds)


@routine(FLOATS, INT, INT, INT, REALS, fastmath=("reassoc", "contract"))
def add_products(column: Any, columns: int, n: int, width: int, products: Any) -> None:
    """Add one column's products with n others."""
    width = width // 64 * 64
    for k in range(0, n, 4):
        p, q, r, s = four(columns + 4 * width * k, width)
        a = b = c = d = f32(0)
        for i in range(width):
            x = column[i]
            a, b, c, d = a + x * p[i], b + x * q[i], c + x * r[i], d + x * s[i]
        _add(products, k, a, b, c, d)


@routine(FLOATS, FLOATS, FLOATS, INT, fastmath=("reassoc", "contract"))
def dot(a: Any, b: Any, c: Any, width: int) -> float:
    total = f32(0)
    for i in range(width // 64 * 64):
        total += a[i] * b[i] * c[i]
    return total


@routine(FLOATS, INT, REALS, INT, INT, fastmath=("contract",))
def subtract(out: Any, columns: int, weights: Any, n: int, width: int) -> None:
    """Take a weighted sum of the n columns at an address from `out`, which is none of them."""
    width = width // 64 * 64
    for k in range(0, n - 3, 4):
        p, q, r, s = four(columns + 4 * width * k, width)
        a, b, c, d = f32(weights[k]), f32(weights[k + 1]), f32(weights[k + 2]), f32(weights[k + 3])
        for i in range(width):
            out[i] = out[i] - a * p[i] - b * q[i] - c * r[i] - d * s[i]
    for k in range(n // 4 * 4, n):
        p, a = floats_at(columns + 4 * width * k), f32(weights[k])
        for i in range(width):
            out[i] -= a * p[i]


@routine(MATRIX, INT, INT, fastmath=("contract",))
def sweep(matrix: Any, n: int, j: int) -> None:
    """Regress all other columns on column j too, or if they already are, no longer.

    Among the swept, the matrix is minus the inverse. Between a swept and another column it holds a
    coefficient, and among the others the products of their residuals.
    """
    pivot, inverse = matrix[j], 1 / matrix[j, j]
    for k in range(n):
        if k != j:
            row = matrix[k]
            factor = row[j] * inverse
            for i in range(n):
                row[i] -= factor * pivot[i]
    for k in range(n):
        matrix[k, j] = pivot[k] = pivot[k] * abs(inverse)
    pivot[j] = -inverse


@helper()
def copy_matrix(source: Any, target: Any, n: int) -> None:
    for j in range(n):
        for k in range(n):
            target[j, k] = source[j, k]
