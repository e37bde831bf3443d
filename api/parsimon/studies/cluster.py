"""Dask as joblib's backend, for the command line."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import joblib

from parsimon_core import ParsimonError
from parsimon_tracking.store import without_credentials

LOOPBACK = "127.0.0.1"
#: By default Dask's workers give freed memory back at once, which slows a search by a third.
KEEP_MEMORY = {"distributed.nanny.pre-spawn-environ.MALLOC_TRIM_THRESHOLD_": None}


@contextmanager
def on_cluster(scheduler: str, n_workers: int) -> Iterator[None]:
    """`scheduler` is an address, or "local" for a new cluster of `n_workers` on loopback."""
    try:
        import dask
        from distributed import Client, LocalCluster
    except ImportError:
        raise ParsimonError("--scheduler needs Dask; install parsimon's extra `dask`.") from None
    with ExitStack() as stack:
        if scheduler == "local":
            addresses = dict.fromkeys(
                ("dashboard_address", "worker_dashboard_address"), f"{LOOPBACK}:0"
            )
            stack.enter_context(dask.config.set(KEEP_MEMORY))
            cluster = LocalCluster(
                n_workers=n_workers, threads_per_worker=1, host=LOOPBACK, **addresses
            )
            scheduler = stack.enter_context(cluster).scheduler_address
        try:
            stack.enter_context(Client(scheduler, timeout=10))
        except OSError, ValueError:
            address = without_credentials(scheduler)
            raise ParsimonError(f"No Dask scheduler answers at {address!r}.") from None
        stack.enter_context(joblib.parallel_config(backend="dask"))
        yield
