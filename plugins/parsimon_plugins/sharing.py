"""Send a large value to each Dask worker once, however many tasks use it.

It travels as a worker plugin, which the scheduler also gives to a worker that joins later.
Scattered data would not do: Dask thins that to one copy, and cancels its tasks if the holder dies.
"""

import weakref
from contextlib import suppress
from typing import Any
from uuid import uuid4


class Shared[T]:
    """Holds `value`. While joblib's backend is Dask it pickles as a name, and otherwise whole."""

    def __init__(self, value: T) -> None:
        from joblib.parallel import get_active_backend

        self._value, self._name = value, None
        if client := getattr(get_active_backend()[0], "client", None):
            from parsimon_plugins.dask_plugin import Holder

            self._name = f"parsimon-{uuid4().hex}"
            client.register_plugin(Holder(value), self._name)
            weakref.finalize(self, _release, client, self._name).atexit = False

    @property
    def value(self) -> T:
        if not hasattr(self, "_value"):
            from distributed import get_worker

            self._value = get_worker().plugins[self._name].value
        return self._value

    def __getstate__(self) -> dict[str, Any]:
        return {"_name": self._name} if self._name else vars(self)


def _release(client: Any, name: str) -> None:
    async def release() -> None:
        with suppress(Exception):  # the cluster may be going
            await client.unregister_worker_plugin(name)

    if client.status == "running":
        client.loop.add_callback(release)
