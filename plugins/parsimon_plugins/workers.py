"""Call a function on many candidates, here or in joblib's workers, with failures as results."""

import sys
import weakref
from collections.abc import Callable, Sequence
from functools import cache, cached_property
from typing import Any, NamedTuple

from parsimon_plugins.sharing import Shared

TASKS_PER_WORKER = 8  # calls vary in length, so a worker that is done early takes another task


class Failure(NamedTuple):
    reason: str

    @classmethod
    def of(cls, error: Exception) -> Failure:
        return cls(f"{type(error).__name__}: {str(error).strip().partition(chr(10))[0]}")


class Workers[T]:
    """Calls one function. Each call has one BLAS thread, wherever it runs."""

    def __init__(self, function: Callable[[Any], T], n_jobs: int) -> None:
        self.function, self.n_jobs = function, n_jobs

    @cached_property
    def _shared(self) -> Shared[Callable[[Any], T]]:
        return Shared(self.function)

    @cached_property
    def _parallel(self) -> Any:
        """Local processes stay open, so that large arrays are mapped into them once for all."""
        from joblib import Parallel
        from joblib.parallel import LokyBackend, get_active_backend

        parallel = Parallel(self.n_jobs, batch_size=1, pre_dispatch="all")
        if isinstance(get_active_backend()[0], LokyBackend):
            weakref.finalize(self, parallel.__enter__().__exit__, None, None, None).atexit = False
        return parallel

    def map(self, items: Sequence[Any]) -> list[T | Failure]:
        """The answers, in order."""
        n = min(TASKS_PER_WORKER * self.n_jobs, len(items))
        if min(n, self.n_jobs) <= 1:
            return _call_each(self.function, items)
        from joblib import delayed

        parts = self._parallel(delayed(_task)(self._shared, items[i::n]) for i in range(n))
        return [parts[i % n][i // n] for i in range(len(items))]


def _task[T](function: Shared[Callable[[Any], T]], items: Sequence[Any]) -> list[T | Failure]:
    return _call_each(function.value, items)


def _call_each[T](function: Callable[[Any], T], items: Sequence[Any]) -> list[T | Failure]:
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
