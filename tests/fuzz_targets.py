"""What reads a user's text or file, as functions of bytes: for test_loaders.py and the fuzzer.

An archive's checksums would stop every changed byte, so its JSON is changed and packed again.
All files are written to the current folder.
"""

import io
import json
import random
import tomllib
import warnings
import zipfile
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import tomli_w

from parsimon_core import ParsimonError, Recipe

ODD_VALUES = [0, -1, 1, 2**31, 10**30, 10**400, 0.5, 1e308, float("nan"), float("inf"), True]
ODD_VALUES += ["", "x", "\0", "add", [], [[]], [0], ["x"], {}, {"name": []}, None]
TABLE = pd.DataFrame({"a": [1.0, 2, np.nan, 4] * 3, "b": range(12), "c": ["u", "v"] * 6})
JSON = (json.loads, json.dumps)


@dataclass
class Target:
    load: Callable[[bytes], object]
    seeds: list[bytes]  # all of which load
    syntax: tuple[Callable[[str], Any], Callable[[Any], str]] | None = None

    def attempt(self, data: bytes) -> None:
        with suppress(ParsimonError), warnings.catch_warnings(action="ignore"):
            self.load(data)

    def changed(self, data: bytes, seed: int) -> bytes | None:
        """With one value replaced, removed or doubled; None if that cannot be written."""
        if self.syntax is None:
            return None
        rng = random.Random(seed)
        try:
            tree = self.syntax[0](data.decode())
            places = _places(tree)
            (parent, key), (other, other_key) = rng.choice(places), rng.choice(places)
            own = parent[key]
            parent[key] = rng.choice([rng.choice(ODD_VALUES)] * 3 + [other[other_key], [own, own]])
            if rng.random() < 0.15:
                del parent[key]
            return self.syntax[1](tree).encode()
        except ValueError, TypeError, IndexError, AttributeError, RecursionError:
            return None


def parser() -> Target:
    from parsimon import Formula

    def load(data: bytes) -> None:
        formula = Formula.parse(data.decode(errors="replace"))
        Formula.parse(str(formula))
        formula.predict(np.ones((2, len(formula.columns))))

    return Target(load, [b"2.5*sin(x) + `flow (m/s)`**2 - 1e-3/(y + 1)", b"-sqrt(exp(a)*log(b))^3"])


def formula() -> Target:
    from parsimon import Formula
    from parsimon.saved import load_model
    from parsimon_plugins.columns import Encoding

    def load(data: bytes) -> None:
        model = load_model(_written("formula.json", data))
        str(model), model.python(), model.c(), model.spreadsheet(), model.predict(TABLE)

    model = Formula.parse("2.5*sqrt(a) + b*`c=u`", Encoding.fit(TABLE, list(TABLE)))
    stored = json.loads(model.to_json()) | {"conventions": {"na": ["-200"], "dates": "dmy"}}
    return Target(load, [json.dumps(stored).encode()], JSON)


def search() -> Target:
    from sklearn.linear_model import Ridge
    from sklearn.pipeline import make_pipeline

    from parsimon.encoder import ColumnEncoder
    from parsimon.saved import SavedSearch, load_model

    estimator = make_pipeline(ColumnEncoder(), Ridge()).fit(TABLE[["a", "c"]], TABLE["b"])
    SavedSearch(estimator, ["a", "c"], list(TABLE)).save("sound.skops")
    members = _members(Path("sound.skops"))

    def load(data: bytes) -> None:
        content = data if data.startswith(b"PK") else _packed(members | {"schema.json": data})
        load_model(_written("search.skops", content)).predict(TABLE)

    schema = json.dumps(json.loads(members["schema.json"])).encode()
    return Target(load, [schema, Path("sound.skops").read_bytes()], JSON)


def recipe() -> Target:
    from parsimon_core.registry import registry

    def load(data: bytes) -> None:
        Recipe.load(_written("recipe.toml", data)).to_toml()

    seeds = [Recipe.load(name).to_toml().encode() for name in sorted(registry().recipes)]
    swaps = b'base = "std-gp"\nswaps = [{generation = 2, selection = "tournament"}]'
    return Target(load, [*seeds, swaps], (tomllib.loads, tomli_w.dumps))


def checkpoint() -> Target:
    """Resumes a swarm, which compiles nothing, and takes it to its end."""
    import parsimon

    def minimize() -> Any:
        options = {"population_size": 4, "max_generations": 4, "tracking": False}
        return parsimon.minimize(
            lambda x: float(x @ x), [(-1, 1)] * 2, random_state=0, checkpoint="saves", **options
        )

    minimize()
    path = min(Path("saves").glob("*.npz"))
    sound, members = path.read_bytes(), _members(path)

    def load(data: bytes) -> None:
        for old in Path("saves").glob("*.npz"):
            old.unlink()
        np.save(state := io.BytesIO(), np.frombuffer(data, np.uint8))
        packed = _packed(members | {"state.npy": state.getvalue()})
        path.write_bytes(data if data.startswith(b"PK") else packed)
        minimize()

    return Target(load, [np.load(io.BytesIO(members["state.npy"])).tobytes(), sound], JSON)


def table() -> Target:
    from parsimon.tables import read_table, samples

    def load(data: bytes) -> None:
        samples(read_table(io.BytesIO(data), "t.csv"), "y")

    seeds = [
        b'Title\n\nx,day,ok,y\n(m),,,kg\n"1,234.5",2024-01-31,true,5%\n2,2024-02-01,NA,6%\n',
        b"t;at;w;y\n31/01/2024;18:00;a;1.234,5\n1/2/2024 10:00;6:30 PM;b;(2,5)\nTotal;;;3\n",
    ]
    return Target(load, seeds)


TARGETS = {made.__name__: made for made in (parser, formula, search, recipe, checkpoint, table)}


def _places(tree: Any) -> list[tuple[Any, Any]]:
    keys = tree if isinstance(tree, dict) else range(len(tree)) if isinstance(tree, list) else ()
    return [place for key in keys for place in [(tree, key), *_places(tree[key])]]


def _written(name: str, data: bytes) -> Path:
    Path(name).write_bytes(data)
    return Path(name)


def _members(path: Path) -> dict[str, bytes]:
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def _packed(members: dict[str, bytes]) -> bytes:
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return file.getvalue()
