"""Call a function on many candidates, here or in joblib's workers, with failures as results."""

import sys
from collections.abc import Callable, Sequence
from functools import cache, cached_property
from typing import Any, Generic, NamedTuple, TypeVar

from parsimon_plugins.sharing import Shared

T = TypeVar("T")


class Failure(NamedTuple):
    reason: str

    @classmethod
    def of(cls, error: Exception) -> "Failure":
        return cls(f"{type(error).__name__}: {str(error).strip().partition(chr(10))[0]}")


class Workers(Generic[T]):
    """Calls one function. Each call has one BLAS thread, wherever it runs."""

    def __init__(self, function: Callable[[Any], T], n_jobs: int) -> None:
        self.function, self.n_jobs = function, n_jobs

    @cached_property
    def _shared(self) -> Shared[Callable[[Any], T]]:
        return Shared(self.function)

    def map(self, items: Sequence[Any]) -> list[T | Failure]:
        """The answers, in order."""
        n = min(self.n_jobs, len(items))
        if n <= 1:
            return _call_each(self.function, items)
        from joblib import Parallel, delayed

        parts = Parallel(self.n_jobs)(delayed(_task)(self._shared, items[i::n]) for i in range(n))
        return [parts[i % n][i // n] for i in range(len(items))]


def _task(function: Shared[Callable[[Any], T]], items: Sequence[Any]) -> list[T | Failure]:
    return _call_each(function.value, items)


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
