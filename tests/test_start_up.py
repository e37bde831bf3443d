import shutil
from pathlib import Path

import parsimon_plugins

FIT = """
import numpy as np, parsimon, parsimon_plugins
X = np.arange(20.0)[:, None]
model = parsimon.SymbolicRegressor(population_size=50, max_generations=2, random_state=0)
print(model.fit(X, 2 * X[:, 0] + 1).formula_, parsimon_plugins.__file__)
"""


def test_importing_and_finding_plugins_loads_no_heavy_library(python):
    code = """import sys, parsimon
parsimon.Recipe.load("ehd-gp"), parsimon.Recipe.load("hyb-parsimony")
print({"mlflow", "numba", "pandas", "scipy", "sklearn", "sympy"} & set(sys.modules))"""
    assert python("-c", code).stdout == "set()\n"


def test_only_the_first_run_compiles_and_it_says_so(python, tmp_path):
    first, second = (python("-c", FIT, NUMBA_CACHE_DIR=str(tmp_path)) for _ in range(2))
    assert first.stderr.count("compiling") == 1
    assert second.stderr == ""
    assert second.stdout.startswith("2*x0 + 1")


def test_an_install_with_nowhere_to_cache_still_works(python, tmp_path):
    """A file in the place of each cache folder stops even root, which permissions would not."""
    copy = tmp_path / "site" / "parsimon_plugins"
    source = Path(parsimon_plugins.__file__).parent
    shutil.copytree(source, copy, ignore=shutil.ignore_patterns("__pycache__"))
    for blocker in [f / "__pycache__" for f in copy.glob("*/kernels")] + [tmp_path / "home"]:
        blocker.touch()
    home = dict.fromkeys(("HOME", "XDG_CACHE_HOME"), str(tmp_path / "home"))
    done = python("-c", FIT, PYTHONPATH=str(copy.parent), NUMBA_CACHE_DIR="", **home)
    assert done.stdout.startswith(f"2*x0 + 1 {copy}")
    assert not list(tmp_path.rglob("*.nbi"))
