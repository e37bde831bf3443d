"""What `parsimon plugins` shows."""

from typing import Any

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from parsimon.declarations import parameters, summary
from parsimon_core import Recipe, RecipeError
from parsimon_core.registry import registry


def installed() -> list[dict[str, Any]]:
    """Each component and recipe, with its package, its summary and its parameters' help."""
    found, entries = registry(), []
    for kind, components in found.components.items():
        for name, component in sorted(components.items()):
            helps = {parameter.name: parameter.help for parameter in parameters(component)}
            entries.append((kind, name, summary(component), helps))
    for name in sorted(found.recipes):
        try:
            entries.append(("recipe", name, Recipe.load(name).settings.description, {}))
        except RecipeError as error:
            entries.append(("recipe", name, str(error), {}))
    return [
        {"kind": kind, "name": name, "package": found.packages[kind, name]}
        | {"summary": text, "parameters": helps}
        for kind, name, text, helps in entries
    ]


def show(entries: list[dict[str, Any]]) -> None:
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False)
    for title in ("kind", "name", "package", "summary"):
        table.add_column(title, no_wrap=title != "summary")
    for entry in entries:
        table.add_row(*(Text(entry[str(column.header)]) for column in table.columns))
    console = Console()
    (console if console.is_terminal else Console(width=200)).print(table)
