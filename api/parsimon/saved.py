"""Model files. A formula is JSON and a search is skops; neither runs code when it is loaded."""

import os
from dataclasses import dataclass
from typing import Any
from zipfile import is_zipfile

from parsimon_core import Array, ParsimonError
from parsimon_core.errors import listing
from parsimon_core.files import check_version, write_atomically
from parsimon_plugins.formulas.formula import Formula

FORMAT_VERSION = 1


@dataclass(frozen=True)
class SavedSearch:
    """A search's returned estimator, the columns that it takes, and all that the search was given."""

    estimator: Any
    features: list[str]
    columns: list[str]

    def predict(self, X: Any) -> Array:
        """From a DataFrame with the features, or an array with all the columns in order."""
        import pandas as pd

        names = list(getattr(X, "columns", [None]))
        if not all(isinstance(name, str) for name in names):
            X = pd.DataFrame(X).set_axis(self.columns, axis=1)
        chosen = X[self.features]
        by_name = hasattr(self.estimator, "feature_names_in_")
        return self.estimator.predict(chosen if by_name else chosen.to_numpy())

    def save(self, path: str | os.PathLike[str]) -> None:
        import skops.io

        stored = {"format_version": FORMAT_VERSION, **vars(self)}
        write_atomically(path, skops.io.dumps(stored))


def load_model(path: str | os.PathLike[str], trust: bool = False) -> Formula | SavedSearch:
    """`trust` allows types that skops does not, such as scikit-learn's decision trees."""
    if not is_zipfile(path):
        return Formula.load(path)
    import skops.io

    try:
        doubtful = skops.io.get_untrusted_types(file=path)
        if doubtful and not trust:
            raise ParsimonError(
                f"{str(path)!r} holds {listing(doubtful)}, which a forged file could abuse; "
                "if you know where it came from, add --trust."
            )
        stored = skops.io.load(path, trusted=doubtful)
        check_version(stored.pop("format_version"), FORMAT_VERSION, f"the model {str(path)!r}")
        return SavedSearch(**stored)
    except ParsimonError:
        raise
    except Exception:
        raise ParsimonError(f"{str(path)!r} is not a model that parsimon saved.") from None
