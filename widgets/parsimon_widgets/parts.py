"""Small pieces that the panels share. Users' text reaches the page only through `escape`."""

import traceback
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from html import escape
from typing import Any

import ipywidgets as w

from parsimon_core import ParsimonError


def tag(name: str, text: object, style: str = "") -> str:
    return f'<{name} class="{style}">{escape(str(text))}</{name}>'


def styled(widget: Any, *classes: str) -> Any:
    for name in classes:
        widget.add_class(f"pm-{name}")
    return widget


def row(*children: Any) -> Any:
    return styled(w.HBox(children), "row")


def labelled(title: str, widget: Any) -> Any:
    """A field under its title. Its class names it for style sheets and browser tests."""
    box = w.VBox([w.HTML(tag("span", title, "pm-title")), widget])
    return styled(box, "field", title.lower().replace(" ", "-"))


def button(text: str, action: Callable[[], object], **options: Any) -> Any:
    made = w.Button(description=text, layout={"width": "auto"}, **options)
    made.on_click(lambda _: action())
    return made


def folded(title: str, content: Any) -> Any:
    return w.Accordion([content], titles=[title])


def on_change(widget: Any, action: Callable[[], object]) -> Any:
    widget.observe(lambda _: action(), "value")
    return widget


def show(widget: Any, visible: object) -> None:
    widget.layout.display = None if visible else "none"


def offer(widget: Any, options: Iterable[tuple[str, Any]], value: Any) -> None:
    """Give a list new options and a value. Its observers may see another value in between."""
    with widget.hold_sync():
        widget.options = tuple(options)
        widget.value = value


def refill(box: Any, children: Iterable[Any]) -> None:
    """Replace a box's children, and free the old ones in the kernel and in the page."""
    old, box.children = list(box.children), tuple(children)
    while old:
        widget = old.pop()
        old += [*getattr(widget, "children", ()), *filter(None, [getattr(widget, "layout", None)])]
        widget.close()


class Message(w.HTML):
    """A place for an error and its cause, which takes no room while there is none."""

    def __init__(self) -> None:
        super().__init__()
        self.report(None)

    def report(self, error: BaseException | None) -> None:
        show(self, error)
        if error is None:
            self.value = ""
            return
        plain = isinstance(error, ParsimonError)
        text = escape(str(error) if plain else f"{type(error).__name__}: {error}")
        if error.__cause__ or not plain:
            trace = tag("pre", "".join(traceback.format_exception(error)))
            text += f"<details><summary>Traceback</summary>{trace}</details>"
        self.value = f'<div class="pm-error" role="alert">{text}</div>'

    @contextmanager
    def catching(self) -> Iterator[None]:
        """An exception in a widget's callback would go to a log that nobody has open."""
        self.report(None)
        try:
            yield
        except Exception as error:
            self.report(error)
