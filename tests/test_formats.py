"""Files that users may have stored. They are never regenerated: a new format adds new ones."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import skops.io
from sklearn.linear_model import Ridge

from parsimon import (
    Formula,
    ParsimonError,
    ParsimonySearchCV,
    Recipe,
    SymbolicRegressor,
    checkpoints,
)
from parsimon.saved import load_model

STORED = Path(__file__).with_name("formats")
X = 1 + np.arange(120.0).reshape(40, 3) ** 2 % 17
Y = 2 * X[:, 0] + X[:, 1]


def test_a_recipe():
    recipe = Recipe.load(STORED / "recipe-1.toml")
    assert [control.name for control in recipe["bloat_control"]] == [
        "dynamic_limit",
        "tournament_pruning",
    ]
    assert (recipe.settings.population_size, recipe["scheme"][0].mutation_rate) == (20, 0.3)


def test_a_formula():
    formula = Formula.load(STORED / "formula-1.json")
    assert str(formula) == "2.5*`flow (m³/h)` + sqrt(t) - `kind=b`"
    assert formula.predict(np.array([[np.nan, 9, "b"]], object)) == [7]


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")
def test_a_search():
    saved = load_model(STORED / "search-1.skops")
    assert saved.features == ["x0", "x1"]
    assert saved.predict(X) == pytest.approx(Y, abs=0.01)


@pytest.mark.parametrize(
    "estimator",
    [
        SymbolicRegressor(recipe=STORED / "recipe-1.toml"),
        SymbolicRegressor(recipe=STORED / "sums-1.toml"),
        ParsimonySearchCV(Ridge(), recipe=STORED / "swarm-1.toml"),
    ],
)
def test_a_checkpoint_is_found_and_goes_on(estimator):
    """The stored runs were interrupted after three of six generations, and their history marked."""
    shutil.copytree(STORED / "checkpoints-1", "saves")
    history = estimator.set_params(random_state=0, checkpoint="saves").fit(X, Y).history_
    assert history["marked"].notna().tolist() == [True] * 3 + [False] * 3


def test_a_newer_version_is_refused():
    newer = {"format_version": 2}
    Path("r.toml").write_text("format_version = 2")
    Path("f.json").write_text(json.dumps(newer))
    skops.io.dump(newer, "s.skops")
    checkpoints.write(Path("c.npz"), newer)
    loaders = {
        "r.toml": Recipe.load,
        "f.json": load_model,
        "s.skops": load_model,
        "c.npz": checkpoints.read,
    }
    for name, load in loaders.items():
        with pytest.raises(ParsimonError, match="needs a newer parsimon"):
            load(Path(name))
