"""Turn each `Function` into operators that the interpreter, the printer and sympy all know.

`apply` is called once, with stand-ins that record what is done to them. So a plugin's function
needs no compiling, runs on the same kernels as a built-in, and its formulas load without it.
"""

import inspect
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from parsimon_core import Function, PluginError
from parsimon_plugins.formulas.tokens import OPERATORS, Tokens, fold, used

#: One operation of a function. An operand is an argument (0 or 1), the result of the function's
#: step k (2 + k), or `NUMBER`, which stands for the value beside it.
STEP = np.dtype(
    [("operator", "i8"), ("a", "i8"), ("b", "i8"), ("a_value", "f8"), ("b_value", "f8")]
)
NUMBER = -1
CODES = {name: code for code, name in enumerate(OPERATORS)}
#: The definitions from which any formula can be built.
ELEMENTARY: list[Tokens] = [(*range(o.arity), name) for name, o in OPERATORS.items()]
ELEMENTARY.append((0, 2.0, "power"))


class _Recorder(NDArrayOperatorsMixin):
    def __init__(self, tokens: Tokens) -> None:
        self.tokens = tokens

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        if ufunc is np.negative:
            return -1 * self
        if ufunc is np.square:
            return self**2
        if ufunc.__name__ not in OPERATORS:
            raise TypeError(f"it uses numpy.{ufunc.__name__}")
        parts = [x.tokens if isinstance(x, _Recorder) else (float(x),) for x in inputs]
        return _Recorder((*(token for part in parts for token in part), ufunc.__name__))


def trace(function: Function) -> tuple[int, Tokens]:
    """A function's arity, and its definition with the arguments as the columns 0 and 1."""
    try:
        arity = len(inspect.signature(function.apply).parameters)
        if arity not in (1, 2):
            raise TypeError(f"it takes {arity} values")
        tokens = function.apply(*(_Recorder((i,)) for i in range(arity))).tokens
        if len(tokens) == 1:
            raise TypeError("it computes nothing")
    except Exception as error:
        raise PluginError(
            f"The {function} cannot be used ({error}); its `apply` must take one or two values "
            f"and combine them with numpy's {', '.join(OPERATORS)}."
        ) from None
    return arity, tokens


class Primitives:
    """A search's symbols as tables. Symbol 0 is a constant, 1 a variable, 2 the first function.

    The `reserved` definitions that the functions lack come last, and operators do not draw them.
    """

    def __init__(
        self, functions: Sequence[Function], variable_cost: int, reserved: Sequence[Tokens] = ()
    ) -> None:
        traced, drawn = [trace(function) for function in functions], len(functions)
        known = {repr(tokens) for _, tokens in traced}
        for tokens in reserved:
            traced += [(len(used(tokens)), tokens)] * (repr(tokens) not in known)
        steps = [_steps(tokens) for _, tokens in traced]
        self.names = ["constant", "variable", *(function.name for function in functions)]
        self.definitions: list[Tokens] = [(), (), *(tokens for _, tokens in traced)]
        self.arities = np.array([0, 0, *(arity for arity, _ in traced)], np.int64)
        self.drawn_arities = self.arities[: 2 + drawn]
        #: How many nodes each symbol prints as, its arguments aside.
        self.costs = np.array(
            [1, variable_cost, *(len(tokens) - arity for arity, tokens in traced)], np.int64
        )
        self.steps = np.array([step for some in steps for step in some], STEP)
        #: Symbol s runs `steps[first_step[s]:first_step[s + 1]]`.
        self.first_step = np.cumsum([0, 0, 0, *map(len, steps)], dtype=np.int64)

    def symbol(self, definition: Tokens) -> int:
        return [repr(tokens) for tokens in self.definitions].index(repr(definition))


def _steps(tokens: Tokens) -> list[tuple[Any, ...]]:
    steps: list[tuple[Any, ...]] = []

    def apply(name: str, *operands: tuple[int, float]) -> tuple[int, float]:
        a, b = operands[0], operands[-1]
        if name == "power" and b == (NUMBER, 2):
            name, b = "multiply", a
        step = (CODES[name], a[0], b[0], a[1], b[1])
        if step not in steps:
            steps.append(step)
        return 2 + steps.index(step), 0.0

    fold(tokens, lambda token: (token, 0.0) if isinstance(token, int) else (NUMBER, token), apply)
    return steps
