"""Each tutorial runs from top to bottom in a real kernel, with tracking on."""

import ast
import os
from pathlib import Path

import nbformat
import pytest
from jupyter_client import AsyncKernelManager
from jupyter_core.utils import run_sync
from nbclient import NotebookClient

NOTEBOOKS = sorted((Path(__file__).parents[1] / "tutorials").glob("*.ipynb"))
#: Something that each must show.
SHOWN = {
    "1": "R2 on held-out rows: ",
    "2": "'age'",
    "3": "'generation': 5",
    "4": "metrics.size/mean",
    "5": "best_share",
    "6": "3,  7, 19",
}


@pytest.fixture(scope="module")
def kernel(tmp_path_factory):
    """One for all, since imports take longer than most tutorials."""
    env = {k: v for k, v in os.environ.items() if not k.startswith(("PARSIMON_", "MLFLOW_"))}
    # pip reads "0" here as the flag --no-build-isolation, so it downloads nothing.
    env |= {"PIP_NO_BUILD_ISOLATION": "0", "PIP_NO_INDEX": "1", "MLFLOW_DISABLE_TELEMETRY": "true"}
    manager = AsyncKernelManager()
    run_sync(manager.start_kernel)(cwd=tmp_path_factory.mktemp("tutorials"), env=env)
    yield manager
    run_sync(manager.shutdown_kernel)(now=True)


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
def test_a_tutorial_runs(kernel, path):
    notebook = nbformat.read(path, 4)
    notebook.cells.insert(0, nbformat.v4.new_code_cell("%reset -f"))
    client = NotebookClient(notebook, km=kernel, timeout=300)
    client.execute()
    client.kc.stop_channels()
    assert SHOWN[path.name[0]] in "".join(
        output.get("text") or output.get("data", {}).get("text/plain", "")
        for output in _outputs(notebook)
    )


def _outputs(notebook):
    return [output for cell in notebook.cells for output in cell.get("outputs", [])]


@pytest.mark.parametrize(("base", "most"), [("Selection", 15), ("Representation", 60)])
def test_a_plugin_is_short(base, most):
    cells = [cell for path in NOTEBOOKS for cell in nbformat.read(path, 4).cells]
    (found,) = [
        node
        for cell in cells
        if cell.cell_type == "code"
        for node in ast.parse(cell.source).body
        if isinstance(node, ast.ClassDef) and ast.unparse(node.bases[0]) == f"parsimon.{base}"
    ]
    assert found.end_lineno - found.lineno + 1 + len(found.decorator_list) <= most
