"""The part of `sharing` that needs Dask to be installed."""

from typing import Any

from distributed import WorkerPlugin


class Holder(WorkerPlugin):
    def __init__(self, value: Any) -> None:
        self.value = value
