"""A fingerprint of a run's data."""

import hashlib
import re
from typing import Any

import numpy as np

CELLS_AT_ONCE = 2**18


def digest(*tables: Any) -> str:
    """SHA-256 over every value, whatever the container, dtype or memory layout."""
    hashed = hashlib.sha256()
    for table in tables:
        hashed.update(repr(table.shape).encode())
        step = max(1, CELLS_AT_ONCE // int(np.prod(table.shape[1:])))
        for first in range(0, table.shape[0], step):
            rows = np.asarray(getattr(table, "iloc", table)[first : first + step])
            if rows.dtype.kind in "biuf":
                hashed.update(np.ascontiguousarray(rows, "<f8").data)
            else:
                hashed.update(repr(rows.tolist()).encode())
    return hashed.hexdigest()


def timeless(value: object) -> str:
    """Its `repr`, without the memory addresses that differ from one process to the next."""
    return re.sub(r" at 0x[0-9a-fA-F]+", "", repr(value))
