"""How kernels are compiled, and the types that they share."""

import logging
from collections.abc import Callable
from functools import cache
from typing import Any

import numba
from llvmlite.binding import add_symbol
from numba.core import cgutils, event
from numba.core.typing.templates import infer_global, make_concrete_template
from numba.extending import lower_builtin

from parsimon_plugins.trees.genome import NODE

INT, REAL, FLAG = numba.int64, numba.float64, numba.boolean
NODES = numba.from_dtype(NODE)[::1]
INTEGERS = numba.int64[::1]
REALS = numba.float64[::1]
#: `nodes, start, length`, as in `Trees`.
TREES = (NODES, INTEGERS, INTEGERS)
#: The most that a tree may have in length, depth and printed size.
LIMITS = numba.types.UniTuple(numba.int64, 3)
#: Row k holds the uniform random numbers for tree k, so the kernels themselves are deterministic.
DRAWS = numba.float64[:, ::1]

#: Index with this where speed counts: a signed index costs a test for counting from the end.
at = numba.uint64

_ROUTINES: list[Any] = []  # keeps their code loaded


class _Announcer(event.Listener):
    def on_start(self, event: Any) -> None:
        _announce()

    def on_end(self, event: Any) -> None:
        pass


@cache
def _announce() -> None:
    logging.getLogger("parsimon").warning("parsimon is compiling its kernels for this machine...")


def kernel(*arguments: Any, **options: Any) -> Callable[[Any], Any]:
    """Compile a function now, for these argument types, or load it from the cache."""

    def compile_(function: Any) -> Any:
        compiled = numba.njit(nogil=True, error_model="numpy", no_cfunc_wrapper=True, **options)(
            function
        )
        try:
            compiled.enable_caching()
        except RuntimeError:
            logging.getLogger("parsimon").info("No folder is writable, so kernels are not cached.")
        with event.install_listener("numba:compile", _Announcer()):
            compiled.compile(arguments)
        compiled.disable_compile()
        return compiled

    return compile_


def helper(*fastmath: str) -> Callable[[Any], Any]:
    """Mark a function that only kernels call, and that allocates nothing.

    No helper may assume that numbers are finite: NaN and infinity are how trees fail.
    """
    return numba.njit(
        error_model="numpy",
        fastmath=set(fastmath),
        forceinline=True,
        no_cpython_wrapper=True,
        no_cfunc_wrapper=True,
        _nrt=False,
    )


def routine(*arguments: Any, fastmath: tuple[str, ...] = ()) -> Callable[[Any], Any]:
    """Like `kernel`, for a function that only compiled code calls, and that allocates nothing.

    Callers link to it by name. Numba would copy it into each of them and optimise it again, at
    every level of calls, which makes the first run take twice as long.
    """

    def link(function: Any) -> Any:
        options = {"no_cpython_wrapper": True, "_nrt": False, "fastmath": set(fastmath)}
        compiled = kernel(*arguments, **options)(function).overloads[arguments]
        name, signature = f"{function.__module__}.{function.__name__}", compiled.signature
        add_symbol(name, compiled.library.get_pointer_to_function(compiled.fndesc.llvm_func_name))
        _ROUTINES.append(compiled)
        template = make_concrete_template(name, function, [signature])
        infer_global(function, numba.types.Function(template))

        @lower_builtin(function, *arguments)
        def call(context: Any, builder: Any, _: Any, values: Any) -> Any:
            convention, returned = context.call_conv, signature.return_type
            shape = convention.get_function_type(returned, arguments)
            callee = cgutils.get_or_insert_function(builder.module, shape, name)
            return convention.call_function(builder, callee, returned, arguments, values)[1]

        return function

    return link
