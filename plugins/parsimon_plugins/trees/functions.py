"""The built-in tree functions. Each is one line of numpy, as a plugin's would be."""

from typing import Any

import numpy as np

from parsimon_core import Function


class Add(Function):
    """a + b"""

    name = "add"

    def apply(self, a: Any, b: Any) -> Any:
        return a + b


class Sub(Function):
    """a - b"""

    name = "sub"

    def apply(self, a: Any, b: Any) -> Any:
        return a - b


class Mul(Function):
    """a*b"""

    name = "mul"

    def apply(self, a: Any, b: Any) -> Any:
        return a * b


class Div(Function):
    """a/b, unprotected: a tree that divides by zero fails."""

    name = "div"

    def apply(self, a: Any, b: Any) -> Any:
        return a / b


class Aq(Function):
    """The analytic quotient a/sqrt(1 + b**2), a division with no pole (Ni et al., 2013)."""

    name = "aq"

    def apply(self, a: Any, b: Any) -> Any:
        return a / np.sqrt(1 + b**2)


class Pow(Function):
    """a**b"""

    name = "pow"

    def apply(self, a: Any, b: Any) -> Any:
        return a**b


class Square(Function):
    """a**2"""

    name = "square"

    def apply(self, a: Any) -> Any:
        return a**2


class Sqrt(Function):
    """The square root."""

    name = "sqrt"

    def apply(self, a: Any) -> Any:
        return np.sqrt(a)


class Exp(Function):
    """The exponential."""

    name = "exp"

    def apply(self, a: Any) -> Any:
        return np.exp(a)


class Log(Function):
    """The natural logarithm."""

    name = "log"

    def apply(self, a: Any) -> Any:
        return np.log(a)


class Sin(Function):
    """The sine, in radians."""

    name = "sin"

    def apply(self, a: Any) -> Any:
        return np.sin(a)


class Cos(Function):
    """The cosine, in radians."""

    name = "cos"

    def apply(self, a: Any) -> Any:
        return np.cos(a)


class Tanh(Function):
    """The hyperbolic tangent."""

    name = "tanh"

    def apply(self, a: Any) -> Any:
        return np.tanh(a)


class Abs(Function):
    """The absolute value."""

    name = "abs"

    def apply(self, a: Any) -> Any:
        return abs(a)
