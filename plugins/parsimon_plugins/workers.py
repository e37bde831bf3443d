"""Call a function on many candidates, here or in joblib's workers, with failures as results."""

import sys
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any, NamedTuple, TypeVar

T = TypeVar("T")


class Failure(NamedTuple):
    reason: str

    @classmethod
    def of(cls, error: Exception) -> "Failure":
        return cls(f"{type(error).__name__}: {str(error).strip().partition(chr(10))[0]}")


def in_parallel(
    function: Callable[[Any], T], items: Sequence[Any], n_jobs: int
) -> list[T | Failure]:
    """The function's answers, in order. Each call has one BLAS thread, wherever it runs."""
    shares = min(n_jobs, len(items))
    if shares <= 1:
        return _call_each(function, items)
    from joblib import Parallel, delayed

    parts = Parallel(n_jobs)(delayed(_call_each)(function, items[i::shares]) for i in range(shares))
    return [parts[i % shares][i // shares] for i in range(len(items))]


def _call_each(function: Callable[[Any], T], items: Sequence[Any]) -> list[T | Failure]:
    answers: list[T | Failure] = []
    with one_thread():
        for item in items:
            try:
                answers.append(function(item))
            except Exception as error:
                answers.append(Failure.of(error))
    return answers


def one_thread() -> Any:
    """A context in which BLAS and OpenMP use one thread, so that sums keep their order."""
    return _thread_pools(len(sys.modules)).limit(limits=1)


@cache
def _thread_pools(n_modules: int) -> Any:
    """Finding the libraries takes milliseconds, so look again only after an import."""
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()
