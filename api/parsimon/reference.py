"""The component reference in Markdown, written from the declarations."""

import inspect
import re
from collections.abc import Iterator
from typing import Any

from parsimon.declarations import parameters, summary
from parsimon.listing import installed
from parsimon_core import Component
from parsimon_core.kinds import KINDS
from parsimon_core.registry import registry

INTRODUCTION = """# Components

`parsimon plugins --markdown > docs/components.md` writes this page from the declarations of all
that is installed. Give a component by its name, or as `{"name": NAME, PARAMETER: VALUE}`. It works
where the problem or another component offers all that it needs; [Plugins](plugins.md) has the rest.
"""


def markdown() -> str:
    return "\n".join([INTRODUCTION, *_contents(), *_kinds(), *_recipes()])


def _contents() -> Iterator[str]:
    rows = [(f"[{k}](#{k})", _codes(some)) for k, some in registry().components.items()]
    yield from _table(("Kind", "Components"), rows)


def _kinds() -> Iterator[str]:
    for kind, components in registry().components.items():
        yield from (f"## {kind}", "", summary(KINDS[kind]), "")
        for name in sorted(components):
            yield from _component(components[name])


def _component(component: type[Component]) -> Iterator[str]:
    yield from (f"### `{component.name}`", "")
    if component.__doc__:
        yield from (_escaped(inspect.cleandoc(component.__doc__)), "")
    foreign = {component.package or "parsimon"} - {"parsimon"}
    lists = {"Needs": component.needs, "Offers": component.offers, "Uses": component.uses}
    if facts := [f"{k}: {_codes(v)}." for k, v in {"Package": foreign, **lists}.items() if v]:
        yield from (" ".join(facts), "")
    if rows := [
        (f"`{p.name}`", p.allowed, "required" if p.required else f"`{p.default!r}`", p.help)
        for p in parameters(component)
    ]:
        yield from _table(("Parameter", "Values", "Default", "Meaning"), rows)


def _recipes() -> Iterator[str]:
    rows = [(f"`{e['name']}`", e["summary"]) for e in installed() if e["kind"] == "recipe"]
    yield from ("## Recipes", "", *_table(("Recipe", "Description"), rows))


def _table(header: tuple[str, ...], rows: list[Any]) -> Iterator[str]:
    for row in (header, ["---"] * len(header), *rows):
        yield "| " + " | ".join(_escaped(cell).replace("|", r"\|") for cell in row) + " |"
    yield ""


def _codes(names: Any) -> str:
    return ", ".join(f"`{name}`" for name in sorted(names))


def _escaped(text: str) -> str:
    """Outside code, `*` is a product and `<` a comparison."""
    return re.sub(r"(`[^`]*`)|([*<])", lambda found: found[1] or "\\" + found[2], text)
