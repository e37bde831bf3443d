"""What all stored formats share: a version, and writes that are whole or absent."""

import os
from pathlib import Path
from uuid import uuid4

from parsimon_core.errors import ParsimonError


def write_atomically(path: str | os.PathLike[str], content: bytes) -> None:
    target = Path(path).resolve()
    if target.exists() and not target.is_file():
        raise ParsimonError(f"Cannot write {str(path)!r}: it is not an ordinary file.")
    draft = target.with_name(f".{uuid4().hex}.tmp")
    try:
        with draft.open("xb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


def check_version(found: object, known: int, label: str) -> None:
    if found != known:
        raise ParsimonError(
            f"The format version of {label} is {found!r}, and this parsimon reads version "
            f"{known}; a newer version needs a newer parsimon."
        )
