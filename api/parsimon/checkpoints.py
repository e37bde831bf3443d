"""Save a search as it goes, as arrays and JSON in an npz file, and take it up again."""

import hashlib
import io
import json
import os
import time
import warnings
from pathlib import Path
from typing import Any
from uuid import uuid4

import numpy as np

from parsimon_core import Array, ParsimonError, Search
from parsimon_core.files import check_version, write_atomically
from parsimon_core.state import restore, snapshot

FORMAT_VERSION = 1
WORK_PER_SAVE = 50  # so that saving takes about a fiftieth of the time


class CheckpointWarning(UserWarning):
    """A checkpoint could not be read or written."""


class Checkpoints:
    """One search's files, `KEY-SERIAL.npz`. The key stands for its problem, recipe and seed."""

    def __init__(self, folder: str | os.PathLike[str], search: Search) -> None:
        self.folder, self.search = Path(folder).resolve(), search
        recipe = search.recipe.replace(name="", description="").to_toml()
        identity = json.dumps([search.problem.identity(), recipe, search.seed], default=repr)
        self.key = hashlib.sha256(identity.encode()).hexdigest()[:20]
        self._files = sorted(self.folder.glob(f"{self.key}-{'[0-9]' * 8}.npz"))
        self._serial = int(self._files[-1].stem[-8:]) if self._files else 0
        self._due = 0.0

    def resume(self) -> None:
        """Put the search in its newest sound state, and have it log to the run that it began."""
        run_key = kept_text(self.folder / f"{self.key}.run", uuid4().hex)
        self.search.info.update(run_key=run_key, run_lock=str(self.folder / f"{self.key}.lock"))
        while self._files:
            try:
                state = read(self._files[-1])
            except ParsimonError:
                raise
            except Exception:
                message = f"The checkpoint {self._files.pop()} is damaged; it is left as it is."
                warnings.warn(message, CheckpointWarning, stacklevel=2)
            else:
                return restore(self.search, state)

    def save_if_due(self) -> None:
        """Call this between generations. One that a request to stop cut short is not kept."""
        began, reason = time.perf_counter(), self.search.stop_reason
        if reason == "requested" or (began < self._due and not reason):
            return
        self._serial += 1
        path = self.folder / f"{self.key}-{self._serial:08}.npz"
        try:
            write(path, snapshot(self.search))
            self._files.append(path)
            while len(self._files) > 2:
                self._files.pop(0).unlink(missing_ok=True)
        except OSError as error:
            message = f"A checkpoint cannot be written to {self.folder}: {error.strerror}."
            warnings.warn(message, CheckpointWarning, stacklevel=2)
        self._due = time.perf_counter() + WORK_PER_SAVE * (time.perf_counter() - began)


def kept_text(path: Path, new: str) -> str:
    """What an earlier call left in this file; the first call leaves `new`."""
    try:
        if not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            write_atomically(path, new.encode())
        text = path.read_text(errors="replace")
    except OSError as error:
        folder = str(path.parent)
        raise ParsimonError(f"Cannot keep checkpoints in {folder!r}: {error.strerror}.") from None
    if not (text.isascii() and text.isalnum()):
        raise ParsimonError(f"{str(path)!r} is damaged; delete it.")
    return text


def write(path: Path, state: dict[str, Any]) -> None:
    arrays: list[Array] = []

    def plain(value: Any) -> Any:
        if isinstance(value, np.generic):
            return value.item()
        if not isinstance(value, np.ndarray) or value.dtype.hasobject:
            what = type(value).__name__
            raise ParsimonError(f"A checkpoint takes numeric arrays and JSON, not this {what}.")
        arrays.append(value)
        return {"__array__": len(arrays) - 1}

    text = json.dumps({"format_version": FORMAT_VERSION, **state}, default=plain)
    content = io.BytesIO()
    stored = np.frombuffer(text.encode(), np.uint8)
    np.savez(content, *arrays, state=stored, seal=_seal([stored, *arrays]))
    write_atomically(path, content.getvalue())


def read(path: Path) -> dict[str, Any]:
    with path.open("rb") as file, np.load(file, allow_pickle=False) as arrays:

        def filled(entry: dict[str, Any]) -> Any:
            return arrays[f"arr_{entry['__array__']}"] if "__array__" in entry else entry

        state = json.loads(arrays["state"].tobytes(), object_hook=filled)
        check_version(state.pop("format_version"), FORMAT_VERSION, f"the checkpoint {str(path)!r}")
        names = ["state", *(f"arr_{i}" for i in range(len(arrays.files) - 2))]
        if not np.array_equal(arrays["seal"], _seal([arrays[name] for name in names])):
            raise ValueError("The seal is broken.")
    return state


def _seal(arrays: list[Array]) -> Array:
    """Components' states have no schema to check, so a file that was edited counts as damaged."""
    hashed = hashlib.sha256()
    for array in arrays:
        hashed.update(repr((array.shape, array.dtype.descr)).encode() + array.tobytes())
    return np.frombuffer(hashed.digest(), np.uint8)
