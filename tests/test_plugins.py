"""Real packages, built and installed with pip, then found by a new process."""

import json
import subprocess
import sys
import typing
from pathlib import Path
from typing import Annotated

import numpy as np
import pytest
from pydantic import Field

import parsimon
from helpers import QUICK
from parsimon import PluginError, PluginWarning, SymbolicRegressor
from parsimon.declarations import parameters
from parsimon.reference import markdown

TRUNCATION = '''
from pathlib import Path
from typing import Annotated
from pydantic import Field
import parsimon

CALLS = []

class Truncation(parsimon.Selection):
    """Draw parents from the best share of the population."""

    name = "truncation"
    share: Annotated[float, Field(gt=0, le=1)] = 0.3

    def select(self, population, n, rng):
        CALLS.append((type(population.genomes).__name__, self.share))
        best = population.order[: max(1, int(self.share * len(population)))]
        return rng.choice(best, n)

@parsimon.hookimpl
def parsimon_components():
    return [Truncation]

@parsimon.hookimpl
def parsimon_recipes():
    return [Path(__file__).with_name("greedy.toml")]
'''
SOURCES = {
    "truncation": TRUNCATION,
    "rival": TRUNCATION,
    "broken": "import not_installed",
    "faulty": """
import parsimon

class Faulty(parsimon.Selection):
    crash: bool = False

    def select(self, population, n, rng):
        return population["fitness"] if self.crash else None

@parsimon.hookimpl
def parsimon_components():
    return [Faulty]

@parsimon.hookimpl
def parsimon_generation_finished(generation):
    assert generation.number < 3, "too long"
""",
    "misspelt": "import parsimon\n@parsimon.hookimpl\ndef parsimon_component(): ...",
}


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """Gives the PYTHONPATH on which the named packages are installed."""
    root = tmp_path_factory.mktemp("packages")
    for name, source in SOURCES.items():
        module = root / name / f"acme_{name}"
        module.mkdir(parents=True)
        (module / "__init__.py").write_text(source)
        (module / "greedy.toml").write_text(
            'scheme = "generational"\nselection = "truncation"\ncrossover = "blend_swap"'
        )
        (root / name / "pyproject.toml").write_text(
            '[build-system]\nrequires = ["hatchling"]\nbuild-backend = "hatchling.build"\n'
            f'[project]\nname = "acme-{name}"\nversion = "1"\n'
            f'[project.entry-points.parsimon]\n{name} = "acme_{name}"\n'
        )
        pip = [sys.executable, "-m", "pip", "install", "-q", "--no-index", "--no-build-isolation"]
        subprocess.run([*pip, "--target", root / f"{name}-site", root / name], check=True)
    return lambda *names: ":".join(str(root / f"{name}-site") for name in names)


def test_an_installed_selection_drives_trees_and_vectors(site, python, table):
    table[0].assign(y=table[1]).to_csv("data.csv", index=False)
    code = """
import json, sys, pandas as pd, parsimon
from sklearn.linear_model import Ridge
X = pd.read_csv("data.csv"); y = X.pop("y")
trees = parsimon.SymbolicRegressor(
    selection="truncation", population_size=200, max_generations=10, random_state=0).fit(X, y)
masks = parsimon.ParsimonySearchCV(
    Ridge(), selection={"name": "truncation", "share": 0.5}, random_state=0).fit(X, y)
calls = sorted(set(sys.modules["acme_truncation"].CALLS))
low = parsimon.minimize(lambda x: x @ x, [(-1, 1)], recipe="greedy", random_state=0).fun
print(json.dumps([calls, trees.score(X, y), list(masks.get_feature_names_out()), low]))
"""
    done = python("-c", code, PYTHONPATH=site("truncation"))
    calls, score, features, low = json.loads(done.stdout)
    assert calls == [["Trees", 0.3], ["ndarray", 0.5]]
    assert score > 0.95
    assert features[:3] == ["a", "b", "c"]
    assert len(features) < 6
    assert low < 1e-4


def test_a_plugin_that_fails_to_import_is_named_and_the_rest_load(site, python):
    done = python("-m", "parsimon", "plugins", "--json", PYTHONPATH=site("broken", "truncation"))
    listed = {(c["name"], c["package"]) for c in json.loads(done.stdout)["components"]}
    assert {("truncation", "acme-truncation"), ("tournament", "parsimon")} <= listed
    assert "'acme-broken' failed to load" in done.stderr
    assert "not_installed" in done.stderr
    assert done.returncode == 0


@pytest.mark.parametrize(
    ("packages", "message"),
    [
        (["truncation", "rival"], "'acme-rival' and 'acme-truncation' both define the selection"),
        (["misspelt"], "unknown hook 'parsimon_component'; did you mean 'parsimon_components'"),
    ],
)
def test_a_clash_and_a_misspelt_hook_are_errors(site, python, packages, message):
    done = python("-m", "parsimon", "plugins", PYTHONPATH=site(*packages))
    assert done.returncode == 1
    assert message in done.stderr
    assert "Traceback" not in done.stderr


@pytest.mark.parametrize(
    ("selection", "message"),
    [
        (
            {"name": "faulty", "crash": True},
            "selection 'faulty' {} failed in `select` with KeyError",
        ),
        ("faulty", "selection 'faulty' {} must return n indices .* not this NoneType"),
        ("rank", "plugin 'acme_faulty' {} failed in `parsimon_generation_finished` .* too long"),
    ],
)
def test_an_error_names_the_plugin_and_its_package(site, monkeypatch, selection, message):
    monkeypatch.syspath_prepend(site("faulty"))
    with pytest.raises(PluginError, match=message.format("of the package 'acme-faulty'")):
        parsimon.minimize(sum, [(0, 1)], recipe="ga", selection=selection)


@pytest.mark.parametrize(
    ("base", "method", "wrong"),
    [
        (parsimon.Initialiser, "initialise", lambda n, *_: np.zeros((n - 1, 2))),
        (parsimon.Objective, "evaluate", lambda genomes, _: genomes[:, 0]),
        (parsimon.Objective, "evaluate", lambda genomes, _: parsimon.Evaluation(genomes)),
        (parsimon.Scheme, "step", lambda population, *_: population.genomes),
        (parsimon.Crossover, "cross", lambda mothers, fathers, *_: (mothers, fathers)),
        (parsimon.BloatControl, "veto", lambda children, *_: np.zeros(len(children), int)),
        (parsimon.BloatControl, "rerank", lambda population, *_: population.order * 0),
        (parsimon.BloatControl, "prune", lambda population, *_: population.take(slice(0))),
        (parsimon.Complexity, "measure", lambda *_: 1.0),
        (parsimon.Refinement, "refine", lambda *_: None),
        (parsimon.Stop, "reason", lambda _: True),
        (parsimon.Choice, "choose", lambda front, _: len(front)),
    ],
)
def test_a_malformed_return_of_any_kind_is_named(base, method, wrong):
    part = type("Odd", (base,), {method: lambda self, *arguments: wrong(*arguments)})
    with pytest.raises(PluginError, match=f"{base.kind} 'odd' must return .* from `{method}`"):
        parsimon.minimize(sum, [(0, 1)] * 2, recipe="ga", **{base.kind: part})


def test_the_reference_is_up_to_date():
    page = (Path(__file__).parents[1] / "docs/components.md").read_text("utf-8")
    assert page == markdown(), "run: parsimon plugins --markdown > docs/components.md"
    assert "| `size` | int ≥ 1, ≤ 1000 | `5` | How many take part in each tournament. |" in page
    assert "| `gamma` | float ≥ 0 or 'adaptive' |" in page


def test_a_parameter_may_be_declared_through_a_type_alias():
    type Share = Annotated[float, Field(gt=0, le=1)]

    class Some(parsimon.Selection):
        share: Share = 0.5
        other: Share | None = None

    assert [p.allowed for p in parameters(Some)] == ["float > 0, ≤ 1", "float > 0, ≤ 1 or None"]


def test_a_list_need_not_say_what_it_holds():
    class Some(parsimon.Selection):
        names: typing.List  # noqa: UP006

    assert parameters(Some)[0].allowed == "List"


def test_a_parameter_declared_in_a_notebook_keeps_its_help(python):
    cell = """
import parsimon
from parsimon.declarations import parameters

@parsimon.register
class Some(parsimon.Selection):
    share: float = 0.3
    "The share that may breed."

    def select(self, population, n, rng): ...

print(parameters(Some)[0].help)
"""
    shell = "from IPython import InteractiveShell as S; S.instance().run_cell({!r})"
    assert python("-c", shell.format(cell), IPYTHONDIR=".").stdout == "The share that may breed.\n"


def test_registering_again_replaces(table):
    calls = []
    for version in (1, 2):

        @parsimon.register
        class Mine(parsimon.Selection):
            def select(self, population, n, rng, version=version):
                calls.append(version)
                return rng.integers(len(population), size=n)

    SymbolicRegressor(selection="mine", **QUICK).fit(*table)
    assert set(calls) == {2}


def test_registering_checks_the_class():
    class Tournament(parsimon.Selection):
        def select(self, population, n, rng): ...

    class Unfinished(parsimon.Selection): ...

    with pytest.warns(PluginWarning, match="replaces the one from 'parsimon'"):
        parsimon.register(Tournament)
    with pytest.raises(PluginError, match="must define select"):
        parsimon.register(Unfinished)
    with pytest.raises(PluginError, match="not a subclass of a kind"):
        parsimon.register(dict)


def test_a_function_plugin_is_one_line_and_its_formula_loads_without_it():
    class Bell(parsimon.Function):
        def apply(self, a):
            return np.exp(-(a**2))

    X = np.linspace(-3, 3, 200)[:, None]
    y = 4 * np.exp(-(X[:, 0] ** 2)) + 1
    model = SymbolicRegressor(functions=[Bell()], **QUICK).fit(X, y)
    model.formula_.save("bell.json")
    assert "bell" not in Path("bell.json").read_text()
    assert parsimon.Formula.load("bell.json").predict(X) == pytest.approx(y, abs=0.02)


def test_a_function_outside_the_vocabulary_is_refused(table):
    class Floor(parsimon.Function):
        def apply(self, a):
            return np.floor(a)

    with pytest.raises(PluginError, match=r"function 'floor' .*numpy\.floor"):
        SymbolicRegressor(functions=[Floor()]).fit(*table)


def test_a_loss_plugin_sets_the_loss(table):
    class Absolute(parsimon.Loss):
        def errors(self, predictions, target):
            return np.abs(predictions - target)

    X, y = table
    model = SymbolicRegressor(loss=Absolute(), **QUICK).fit(X, y)
    best = model.front_.iloc[-1]
    assert best.loss == pytest.approx(np.abs(best.formula.predict(X) - y).mean())
    assert model.history_["best_loss"].iloc[-1] == pytest.approx(best.loss, rel=0.3)


def test_a_plain_python_tree_mutation_is_kept_within_limits(table):
    class Double(parsimon.TreeMutation):
        def mutate_tree(self, nodes, representation, rng):
            add = (representation.primitives.names.index("add"), 2, 0, 0.0)
            return [*nodes.tolist(), *nodes.tolist(), add]

    options = {"recipe": "std-gp", "selection": "random", "crossover": [], "mutation": Double()}
    sizes = SymbolicRegressor(**options, **QUICK).fit(*table).history_["mean_size"]
    assert sizes[1] > 1.5 * sizes[0]
    assert sizes.max() <= 100


def test_a_broken_tree_is_an_error_and_not_a_crash(table):
    class Behead(parsimon.TreeMutation):
        def mutate_tree(self, nodes, representation, rng):
            return nodes[1:]

    with pytest.raises(PluginError, match="mutation 'behead' made nodes that are not a tree"):
        SymbolicRegressor(mutation=Behead(), **QUICK).fit(*table)
