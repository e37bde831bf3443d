"""Where a table comes from, with the Python that gets it again."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from IPython import get_ipython

from parsimon.inputs import column_names
from parsimon.tables import read_table
from parsimon_core import ParsimonError
from parsimon_core.errors import suggest
from parsimon_core.files import write_atomically

UPLOADS = Path("parsimon-uploads")
_IMPORTS = "from parsimon.tables import samples\nfrom parsimon_widgets import "


@dataclass(frozen=True, eq=False)
class Source:
    title: str
    table: pd.DataFrame
    imports: str
    expression: str
    reading: dict[str, Any] = field(default_factory=dict)


def call(function: str, *arguments: Any, **keywords: Any) -> str:
    """A call as Python, in which every value is a literal."""
    given = [*map(repr, arguments), *(f"{name}={value!r}" for name, value in keywords.items())]
    return f"{function}({', '.join(given)})"


def from_file(path: Path, **options: Any) -> Source:
    expression = call("read_table", str(path), **options)
    imports = "from parsimon.tables import read_table, samples"
    return Source(path.name, read_table(path, **options), imports, expression, options)


def from_sample(name: str) -> Source:
    return Source(name, sample(name), _IMPORTS + "sample", call("sample", name))


def from_memory(X: Any, y: Any) -> Source:
    names = [_variable(X, "X"), *([] if y is None else [_variable(y, "y")])]
    imports = _IMPORTS + "as_table"
    return Source(", ".join(names), as_table(X, y), imports, f"as_table({', '.join(names)})")


def keep_upload(name: str, content: bytes) -> Path:
    """In a folder named by its content, so that no upload replaces another."""
    path = UPLOADS / hashlib.sha256(content).hexdigest()[:8] / Path(name).name
    path.parent.mkdir(parents=True, exist_ok=True)
    write_atomically(path, content)
    return path


def as_table(X: Any, y: Any = None) -> pd.DataFrame:
    """One table with the target last. Rows are matched by position, as `fit` matches them."""
    if np.ndim(X) != 2:
        raise ParsimonError(f"X must be a table of rows and columns, not of shape {np.shape(X)}.")
    table = pd.DataFrame(X).set_axis(column_names(X, np.shape(X)[1]), axis=1)
    if y is None:
        return table
    if np.shape(y) not in ((len(table),), (len(table), 1)):
        raise ParsimonError(f"X has {len(table)} rows but y has the shape {np.shape(y)}.")
    name = y.name if isinstance(getattr(y, "name", None), str) else "y"
    while name in table.columns:
        name += "_"
    table[name] = y.array if isinstance(y, pd.Series) else np.ravel(y)
    return table


def sample(name: str) -> pd.DataFrame:
    """A table that is generated or comes with scikit-learn, with its target last."""
    if name not in SAMPLES:
        raise ParsimonError(f"There is no sample {name!r}; {suggest(name, SAMPLES)}")
    return SAMPLES[name]()


def _energy() -> pd.DataFrame:
    rng, names = np.random.default_rng(0), ["mass", "speed", "height", "temperature", "humidity"]
    table = pd.DataFrame(rng.uniform(1, 10, (400, len(names))), columns=names)
    law = table.eval("0.5*mass*speed**2 + 9.81*mass*height")
    return table.assign(energy=law + 5 * rng.normal(size=len(table)))


def _diabetes() -> pd.DataFrame:
    from sklearn.datasets import load_diabetes

    return load_diabetes(as_frame=True, scaled=False).frame


def _breast_cancer() -> pd.DataFrame:
    from sklearn.datasets import load_breast_cancer

    found = load_breast_cancer(as_frame=True)
    return found.data.assign(diagnosis=found.target_names[found.target])


SAMPLES: dict[str, Callable[[], pd.DataFrame]] = {
    "energy": _energy,
    "diabetes": _diabetes,
    "breast cancer": _breast_cancer,
}


def _variable(value: Any, otherwise: str) -> str:
    """What the notebook calls this value."""
    known = getattr(get_ipython(), "user_ns", {})
    return next((k for k, v in known.items() if v is value and not k.startswith("_")), otherwise)
