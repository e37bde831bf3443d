"""The command line. Results go to standard output; progress, warnings and errors do not."""

import sys
import warnings

from parsimon.cli import fitting, runs, toolkit  # noqa: F401  (each adds its commands)
from parsimon.cli.app import app
from parsimon_core import ParsimonError


def main() -> None:
    warnings.formatwarning = lambda message, *_, **__: f"Warning: {message}\n"
    try:
        app()
    except ParsimonError as error:
        sys.exit(f"Error: {' '.join(str(error).split())}")
    except OSError as error:
        where = f" {error.filename!r}" if error.filename else " a file"
        sys.exit(f"Error: Cannot use{where}: {(error.strerror or str(error)).lower()}.")
