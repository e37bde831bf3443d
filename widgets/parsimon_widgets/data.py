"""The panel in which the table and its target are chosen."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import ipywidgets as w

from parsimon.declarations import parameters
from parsimon.table_options import Reading, Roles
from parsimon.tables import SUFFIXES
from parsimon_widgets import sources
from parsimon_widgets.controls import form
from parsimon_widgets.parts import Message, labelled, offer, on_change, row, show, styled, tag
from parsimon_widgets.sources import Source

PREVIEW_ROWS, PREVIEW_COLUMNS = 5, 30


class DataPanel(w.VBox):
    """`source` is None until a table is loaded. `details` is the part that is folded away."""

    def __init__(self, given: Source | None, changed: Callable[[], None]) -> None:
        self.source: Source | None = None
        self.reading: dict[str, Any] = {}
        self.roles: dict[str, Any] = {}
        self._given, self._changed, self._listing = given, changed, False
        self.picker = on_change(w.Dropdown(), self._load)
        self.path = w.Text(placeholder="data/table.csv", continuous_update=False)
        self.upload = w.FileUpload(accept=",".join(SUFFIXES), layout={"width": "auto"})
        self.target = on_change(w.Dropdown(), lambda: None if self._listing else changed())
        self.message, self._notes, self._preview = Message(), w.HTML(), w.HTML()
        on_change(self.path, lambda: self.browse(Path(self.path.value.strip()).expanduser()))
        on_change(self.upload, self._uploaded)
        self._reading_form = form(parameters(Reading), self.reading, self._load)
        forms = self._reading_form, form(parameters(Roles), self.roles, changed)
        self.details = w.VBox([styled(self._preview, "scroll"), *forms])
        fields = labelled("Data", self.picker), labelled("File or folder", self.path)
        super().__init__([row(*fields, self.upload), self._notes, self.message])
        show(self._notes, False)

    def browse(self, path: Path) -> None:
        """Offer the tables in a folder, or load a file and offer those beside it."""
        with self.message.catching():
            folder, file = (path, None) if path.is_dir() else (path.parent, path)
            found = {item for item in folder.iterdir() if item.suffix.lower() in SUFFIXES}
            options: list[Any] = [
                (self._given.title, self._given) if self._given else ("Choose…", "")
            ]
            options += [(f"Sample: {name}", name) for name in sources.SAMPLES]
            options += [(item.name, item) for item in sorted(found | {file} - {None})]  # type: ignore[type-var,union-attr]
            self._listing = True
            offer(self.picker, options, file or self._given or "")
            self._listing = False
            self._load()

    def lock(self, locked: bool) -> None:
        for widget in (self.picker, self.path, self.upload, self.target):
            widget.disabled = locked

    def note(self, lines: list[str]) -> None:
        self._notes.value = "<br>".join(tag("span", line, "pm-hint") for line in lines)
        show(self._notes, lines)

    def _uploaded(self) -> None:
        for file in self.upload.value:
            with self.message.catching():
                self.browse(sources.keep_upload(file["name"], bytes(file["content"])))

    def _load(self) -> None:
        if self._listing:
            return
        chosen, self.source = self.picker.value, None
        with self.message.catching():
            from_file = partial(sources.from_file, **self.reading)
            load: Any = {str: sources.from_sample, Source: lambda given: given}.get(
                type(chosen), from_file
            )
            self.source = load(chosen) if chosen else None
        show(self._reading_form, isinstance(chosen, Path))
        self._describe()
        self._changed()

    def _describe(self) -> None:
        names = list(self.source.table.columns) if self.source else []
        kept = self.target.value if self.target.value in names else next(reversed(names), None)
        self._listing = True
        offer(self.target, [(name, name) for name in names], kept)
        self._listing, self._preview.value = False, ""
        self.note([])
        if self.source:
            table = self.source.table
            first = table.head(PREVIEW_ROWS)
            self._preview.value = first.to_html(max_cols=PREVIEW_COLUMNS, index=False, border=0)
            self.note([f"{len(table):,} rows, {len(names):,} columns"])
