"""The application that the commands join, and the options that they share."""

import sys
from collections.abc import Callable
from inspect import Parameter, Signature, signature
from pathlib import Path
from typing import Annotated, Any

import typer
from pydantic.fields import FieldInfo
from typer import Argument, Option

from parsimon.table_options import Reading, Roles

app = typer.Typer(
    help="Find the simplest model that fits the data.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

AsJson = Annotated[bool, Option("--json", help="Print one JSON object and nothing else.")]
File = Annotated[Path, Argument(help="A table with a header: CSV, TSV, Excel or Parquet.")]


def with_options(command: Callable[..., None]) -> Callable[..., None]:
    """Offer each field of the command's `Options` parameters as an option of its own."""
    parameters = signature(command).parameters
    groups = {n: p.annotation for n, p in parameters.items() if p.annotation in (Reading, Roles)}

    def gathered(**given: Any) -> None:
        for name, group in groups.items():
            values = {field: given.pop(field) for field in group.model_fields}
            given[name] = group.of({k: v for k, v in values.items() if v not in (None, [])})
        command(**given)

    offered = [parameter for name, parameter in parameters.items() if name not in groups]
    for group in groups.values():
        offered += [_option(name, field) for name, field in group.model_fields.items()]
    gathered.__name__, gathered.__doc__ = command.__name__, command.__doc__
    gathered.__annotations__ = {parameter.name: parameter.annotation for parameter in offered}
    gathered.__signature__ = Signature(offered)  # type: ignore[attr-defined]
    return gathered


def tell(notes: list[str]) -> None:
    for note in notes:
        print(note, file=sys.stderr, flush=True)


def _option(name: str, field: FieldInfo) -> Parameter:
    text = field.metadata[-1] + " Repeatable." * (field.default == [])
    annotation = Annotated[field.annotation, Option(help=text)]  # type: ignore[name-defined]
    return Parameter(
        name, Parameter.KEYWORD_ONLY, default=field.default or None, annotation=annotation
    )
