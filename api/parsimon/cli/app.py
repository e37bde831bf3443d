"""The application that the commands join, and the options that they share."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

app = typer.Typer(
    help="Find the simplest model that fits the data.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

AsJson = Annotated[bool, Option("--json", help="Print one JSON object and nothing else.")]
File = Annotated[Path, Argument(help="A CSV file with a header.")]
