"""Model files. A formula is JSON and a search is skops; neither runs code when it is loaded."""

import json
import math
import os
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any
from zipfile import ZipFile

from parsimon.table_options import Conventions
from parsimon_core import Array, ParsimonError
from parsimon_core.errors import listing
from parsimon_core.files import check_version, write_atomically
from parsimon_core.registry import validated
from parsimon_plugins.columns import Encoding
from parsimon_plugins.formulas.formula import Formula

FORMAT_VERSION = 1
MOST_BYTES = 2_000_000_000
#: Our own step, whose state is plain values that are checked before each use.
ENCODER = "parsimon.encoder.ColumnEncoder"


@dataclass(frozen=True)
class SavedSearch:
    """A search's returned estimator, the columns that it takes, and all that it was given."""

    estimator: Any
    features: list[str]
    columns: list[str]
    fills: dict[str, float] = field(default_factory=dict)  # for an estimator that takes no gaps

    @property
    def encoding(self) -> Encoding | None:
        """How the estimator's first step makes numbers of the features, if it is our encoder."""
        first = getattr(self.estimator, "steps", [(None, None)])[0][1]
        return Encoding.from_json(first.encoding_) if hasattr(first, "encoding_") else None

    def check(self) -> None:
        """Raise if these are not the parts of a search, as they may not be in a file."""
        named = all(isinstance(name, str) for name in self.features + self.columns)
        needed = self.encoding.used if self.encoding else []
        nested = set(needed) <= set(self.features) <= set(self.columns)
        finite = all(map(math.isfinite, self.fills.values()))
        if not (named and nested and finite and callable(self.estimator.predict)):
            raise ValueError("not a saved search")

    def predict(self, X: Any) -> Array:
        """From a DataFrame with the features, or an array with all the columns in order."""
        import pandas as pd

        names = list(getattr(X, "columns", [None]))
        if not all(isinstance(name, str) for name in names):
            X = pd.DataFrame(X).set_axis(self.columns, axis=1)
        if absent := [name for name in self.features if name not in X]:
            raise ParsimonError(f"The table lacks {listing(absent)}, which the model needs.")
        chosen = X[self.features]
        if gaps := {k: v for k, v in self.fills.items() if k in chosen and chosen[k].hasnans}:
            chosen = chosen.astype(dict.fromkeys(gaps, float)).fillna(gaps)
        by_name = hasattr(self.estimator, "feature_names_in_")
        try:
            return self.estimator.predict(chosen if by_name else chosen.to_numpy())
        except ParsimonError:
            raise
        except Exception as error:  # a file can hold any state, and only a prediction tries it
            cause = f"{type(error).__name__}: {' '.join(str(error).split())[:200]}"
            raise ParsimonError(f"The saved model cannot predict these rows ({cause}).") from error

    def save(self, path: str | os.PathLike[str]) -> None:
        save_model(self, path, Conventions())


def save_model(
    model: Formula | SavedSearch, path: str | os.PathLike[str], conventions: Conventions
) -> None:
    kept = {"conventions": conventions.given()} if conventions.given() else {}
    if isinstance(model, Formula):
        write_atomically(path, json.dumps(json.loads(model.to_json()) | kept).encode())
    else:
        import skops.io

        stored = {"format_version": FORMAT_VERSION, **vars(model), **kept}
        write_atomically(path, skops.io.dumps(stored))


def load_model(path: str | os.PathLike[str], trust: bool = False) -> Formula | SavedSearch:
    """`trust` allows types that skops does not, such as scikit-learn's decision trees."""
    return load_with_conventions(path, trust)[0]


def load_with_conventions(
    path: str | os.PathLike[str], trust: bool
) -> tuple[Formula | SavedSearch, Conventions]:
    model: Formula | SavedSearch
    with Path(path).open("rb") as file:
        is_search = file.read(2) == b"PK"
    if is_search:
        model, stored = _load_search(path, trust)
    else:
        model, stored = Formula.load(path), json.loads(Path(path).read_bytes())
    return model, validated(Conventions, stored.get("conventions", {}), f"the model {str(path)!r}")


def column_kinds(model: Formula | SavedSearch) -> dict[str, str]:
    """The kind of input that the model makes from each column that it needs."""
    kinds = {made.column: made.kind for made in model.encoding.inputs} if model.encoding else {}
    return {name: kinds.get(name, "number") for name in model.features}


def _load_search(path: str | os.PathLike[str], trust: bool) -> tuple[SavedSearch, dict[str, Any]]:
    import skops.io

    try:
        with ZipFile(path) as archive:
            if sum(entry.file_size for entry in archive.infolist()) > MOST_BYTES and not trust:
                raise ParsimonError(
                    f"{str(path)!r} unpacks to more than {MOST_BYTES:,} bytes; "
                    "if you know where it came from, add --trust."
                )
        unknown = skops.io.get_untrusted_types(file=path)
        if (doubtful := [name for name in unknown if name != ENCODER]) and not trust:
            raise ParsimonError(
                f"{str(path)!r} holds {listing(doubtful)}, which a forged file could abuse; "
                "if you know where it came from, add --trust."
            )
        stored = skops.io.load(path, trusted=unknown)
        check_version(stored["format_version"], FORMAT_VERSION, f"the model {str(path)!r}")
        search = SavedSearch(*(stored[part.name] for part in fields(SavedSearch)))
        search.check()
        return search, stored
    except ParsimonError:
        raise
    except Exception:
        raise ParsimonError(f"{str(path)!r} is not a model that parsimon saved.") from None
