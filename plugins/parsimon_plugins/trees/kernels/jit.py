"""How kernels are compiled, and the types that they share."""

import logging
from collections.abc import Callable
from functools import cache
from typing import Any

import numba
from numba.core import event

from parsimon_plugins.trees.genome import NODE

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


class _Announcer(event.Listener):
    def on_start(self, event: Any) -> None:
        _announce()

    def on_end(self, event: Any) -> None:
        pass


@cache
def _announce() -> None:
    logging.getLogger("parsimon").warning("parsimon is compiling its kernels for this machine...")


def kernel(*arguments: Any) -> Callable[[Any], Any]:
    """Compile a function now, for these argument types, or load it from the cache."""

    def compile_(function: Any) -> Any:
        compiled = numba.njit(nogil=True, error_model="numpy")(function)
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
