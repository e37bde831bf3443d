"""For every kind, the scaffold is built, installed, tested, listed, offered and logged."""

import json
import os
import re
import subprocess
import sys
from contextlib import chdir

import pytest
from hatchling.build import build_wheel
from typer.testing import CliRunner

from parsimon import ParsimonError
from parsimon.cli import app
from parsimon.scaffold import scaffold
from parsimon_core.kinds import KINDS
from parsimon_core.registry import registry
from parsimon_widgets import Workbench


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    """Holds the package my-KIND for each kind, and the folder `site` in which all are installed."""
    root = tmp_path_factory.mktemp("scaffolds")
    for kind in KINDS:
        with chdir(root):
            assert (
                CliRunner().invoke(app, ["new-plugin", f"my-{kind}", "--kind", kind]).exit_code == 0
            )
        with chdir(root / f"my-{kind}"):
            build_wheel(str(root))
    pip = [sys.executable, "-m", "pip", "install", "-q", "--no-index", "--no-deps"]
    subprocess.run([*pip, "--target", root / "site", *root.glob("*.whl")], check=True)
    return root


def test_each_passes_its_own_test_and_is_listed(root, python):
    path = os.pathsep.join([str(root / "site"), *sys.path])
    tested = python("-m", "pytest", "-q", *root.glob("my-*/tests"), PYTHONPATH=path)
    assert f"{len(KINDS)} passed" in tested.stdout, tested.stdout
    listed = json.loads(python("-m", "parsimon", "plugins", "--json", PYTHONPATH=path).stdout)
    found = {(c["kind"], c["name"], c["package"]) for c in listed["components"]}
    assert {(kind, f"my_{kind}", f"my-{kind}") for kind in KINDS} <= found


def descendants(widget):
    return [widget, *(d for child in getattr(widget, "children", ()) for d in descendants(child))]


def test_each_appears_in_the_workbench_and_in_mlflow(root, monkeypatch, tracked):
    monkeypatch.syspath_prepend(root / "site")
    mixer = Workbench().choices.mixer
    for kind in KINDS:
        (example,) = re.findall(
            r"```python\n(.*?)```", (root / f"my-{kind}/README.md").read_text(), re.S
        )
        exec(example, names := {})
        done = next(names[name] for name in ("model", "search", "result") if name in names)
        params = tracked().get_run(getattr(done, "run_id", None) or done.run_id_).data.params
        assert f"my_{kind}" in params[kind]

        pickers = [d for d in descendants(mixer.pages[kind]) if hasattr(d, "options")]
        next(p for p in pickers if f"my_{kind}" in dict(p.options).values()).value = f"my_{kind}"
        page = "".join(str(getattr(d, "value", "")) for d in descendants(mixer.pages[kind]))
        for name, field in registry().components[kind][f"my_{kind}"].model_fields.items():
            assert params[f"{kind}.my_{kind}.{name}"] == str(field.default)
            assert f">{name}<" in page
            assert field.description[:12] in page


@pytest.mark.parametrize(
    ("name", "kind", "message"),
    [
        ("idea", "selektion", "did you mean 'selection'"),
        ("../idea", "stop", "cannot name a package"),
        ("tournament", "selection", "'parsimon' has a selection 'tournament'"),
        ("json", "stop", "keyword or module"),
        ("mine", "stop", "exists already"),
    ],
)
def test_a_name_that_would_do_harm_is_refused(tmp_path, name, kind, message):
    (tmp_path / "mine").mkdir()
    with pytest.raises(ParsimonError, match=message):
        scaffold(name, kind)
    assert list(tmp_path.rglob("*")) == [tmp_path / "mine"]
