"""JupyterLab, opened on a notebook that holds the workbench."""

import json
import os
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path
from typing import NoReturn

from parsimon_core import ParsimonError
from parsimon_core.files import write_atomically

NOTEBOOK = Path("workbench.ipynb")
CODE = """# Run this cell with Shift+Enter.
from parsimon_widgets import Workbench

workbench = Workbench()
workbench"""


def launch(options: list[str]) -> NoReturn:
    """Become JupyterLab, on loopback. An existing notebook is opened as it is."""
    if not find_spec("jupyterlab"):
        raise ParsimonError(
            "JupyterLab is not installed; add it with `pip install jupyterlab`, or install "
            "parsimon with the extra [lab]."
        )
    if not NOTEBOOK.exists():
        write_atomically(NOTEBOOK, json.dumps(_notebook(), indent=1).encode())
    command = [sys.executable, "-P", "-m", "jupyterlab", str(NOTEBOOK)]
    command += [f"--LabApp.default_url=/lab/tree/{NOTEBOOK}", "--ip=127.0.0.1", *options]
    if os.name == "nt":
        sys.exit(subprocess.call(command))
    os.execv(sys.executable, command)


def _notebook() -> dict[str, object]:
    cell = {"cell_type": "code", "id": "workbench", "source": CODE, "metadata": {}}
    kernel = {"name": "python3", "display_name": "Python 3", "language": "python"}
    return {
        "cells": [cell | {"outputs": [], "execution_count": None}],
        "metadata": {"kernelspec": kernel},
        "nbformat": 4,
        "nbformat_minor": 5,
    }
