"""float32 exp, log, sin, cos, pow and tanh that the compiler can turn into vector instructions.

The C library's versions are calls, which keep a loop scalar. These reduce the argument to a short
range and sum a Taylor series there, with selects in place of branches.
"""

import math
from typing import Any

import numpy as np
from numba import float32 as f32
from numba import int32 as i32
from numba.extending import intrinsic

from parsimon_plugins.trees.kernels.jit import helper

#: Adding this rounds a float32 to a whole number, and leaves that number in the low bits.
ROUNDER = np.float32(1.5 * 2**23)
#: From here on a float32 has no fraction, so its sine, or its parity as an exponent, is noise.
NO_FRACTION = np.float32(2**23)
LN2_HIGH = np.float32(round(math.log(2) * 2**12) / 2**12)  # short, so that n*LN2_HIGH is exact
LN2_LOW = np.float32(math.log(2) - float(LN2_HIGH))
BITS_OF_SQRT_HALF = int(np.float32(0.5**0.5).view(np.int32))
NAN, INFINITY = np.float32("nan"), np.float32("inf")

fused = helper("contract")


@intrinsic
def to_bits(typing: Any, value: Any) -> Any:
    return i32(f32), lambda context, builder, _, args: builder.bitcast(
        args[0], context.get_value_type(i32)
    )


@intrinsic
def from_bits(typing: Any, bits: Any) -> Any:
    return f32(i32), lambda context, builder, _, args: builder.bitcast(
        args[0], context.get_value_type(f32)
    )


@fused
def exp(x: Any) -> Any:
    """2**n * exp(r), where x = n*ln(2) + r."""
    x = f32(90) if x > f32(90) else x
    x = f32(-105) if x < f32(-105) else x
    rounded = x * f32(1 / math.log(2)) + ROUNDER
    n = rounded - ROUNDER
    r = x - n * LN2_HIGH - n * LN2_LOW
    tail = f32(1 / 24) + r * (f32(1 / 120) + r * (f32(1 / 720) + r * f32(1 / 5040)))
    series = f32(1) + r * (f32(1) + r * (f32(1 / 2) + r * (f32(1 / 6) + r * tail)))
    # Two factors, so that the ends of the range overflow and underflow as they should.
    whole = i32(to_bits(rounded) - to_bits(ROUNDER))
    half = i32(whole >> 1)
    return series * from_bits(i32((half + 127) << 23)) * from_bits(i32((whole - half + 127) << 23))


@fused
def log(x: Any) -> Any:
    """n*ln(2) + 2*atanh((m - 1)/(m + 1)), where x = 2**n * m and m is near 1."""
    tiny = x < f32(2.0**-126)
    bits = to_bits(x * f32(2.0**23) if tiny else x)
    n = i32(i32(bits - BITS_OF_SQRT_HALF) >> 23)
    m = from_bits(i32(bits - (n << 23)))
    s = (m - f32(1)) / (m + f32(1))
    q = s * s
    series = f32(2) + q * (f32(2 / 3) + q * (f32(2 / 5) + q * (f32(2 / 7) + q * f32(2 / 9))))
    value = (f32(n) - (f32(23) if tiny else f32(0))) * f32(math.log(2)) + s * series
    value = value if x < INFINITY else x
    return value if x > f32(0) else (-INFINITY if x == f32(0) else NAN)


@fused
def wave(x: Any, turn: Any) -> Any:
    """sin(x + turn*pi), as plus or minus sin(r) with |r| near pi/2 at most."""
    rounded = x * f32(1 / math.pi) + turn + ROUNDER
    r = f32(np.float64(x) - np.float64(rounded - ROUNDER - turn) * math.pi)
    q = r * r
    tail = f32(1 / 362880) + q * (f32(-1 / 39916800) + q * f32(1 / 6227020800))
    series = r + r * q * (f32(-1 / 6) + q * (f32(1 / 120) + q * (f32(-1 / 5040) + q * tail)))
    value = from_bits(i32(to_bits(series) ^ (to_bits(rounded) << 31)))
    return value if abs(x) < NO_FRACTION else NAN


@fused
def sin(x: Any) -> Any:
    return wave(x, f32(0))


@fused
def cos(x: Any) -> Any:
    return wave(x, f32(0.5))


@fused
def power(base: Any, exponent: Any, size: Any) -> Any:
    """The power from its `size`, exp(exponent*log|base|). Negative bases need whole exponents."""
    half = exponent * f32(0.5)
    signed = size if np.floor(half) == half else -size
    whole = (np.floor(exponent) == exponent) & (abs(exponent) < NO_FRACTION)
    value = (signed if whole else NAN) if base < f32(0) else size
    return f32(1) if (exponent == f32(0)) | (base == f32(1)) else value


@fused
def tanh(x: Any) -> Any:
    q = x * x
    near_zero = x + x * q * (f32(-1 / 3) + q * (f32(2 / 15) + q * f32(-17 / 315)))
    return near_zero if q < f32(0.04) else f32(1) - f32(2) / (exp(x + x) + f32(1))
