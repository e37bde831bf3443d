"""Runs side by side, a study of their mixes, and their pages in MLflow."""

import threading
from collections.abc import Callable
from html import escape
from textwrap import shorten

import ipywidgets as w

from parsimon_core import ParsimonError
from parsimon_widgets import charts
from parsimon_widgets.background import BackgroundStudy, MlflowPages
from parsimon_widgets.parts import Message, button, labelled, offer, on_change, row, styled, tag
from parsimon_widgets.progress import changes_in_words, swap_in_words
from parsimon_widgets.run import Run

LONGEST_MODEL = 100
HEADINGS = ("", "Data", "Mix", "Generations", "Size", "Held out", "Model")


class Comparison(w.VBox):
    def __init__(self, display: Callable[[Run], None]) -> None:
        self._display = display
        self.runs: list[Run] = []
        self.study: BackgroundStudy | None = None
        self.chosen = on_change(w.SelectMultiple(rows=6), self._draw_curves)
        self.repeats = w.BoundedIntText(10, min=2, max=1000)
        self.table, self.link, self.progress, self.report = (w.HTML() for _ in range(4))
        self.loss, self.size, self.message = w.HTML(), w.HTML(), Message()
        self.launch = button("Launch study", self.toggle_study, icon="flask")
        actions = row(
            button("Show above", self._show_chosen, icon="eye"),
            button("Open in MLflow", self.open_mlflow, icon="external-link"),
            labelled("Seeds", self.repeats),
            self.launch,
            self.progress,
        )
        chooser = labelled("Chosen runs", self.chosen)
        curves = styled(w.Box([self.loss, self.size, chooser]), "charts")
        table, report = styled(self.table, "scroll"), styled(self.report, "scroll", "report")
        super().__init__([table, curves, actions, self.link, self.message, report])

    def add(self, run: Run) -> None:
        self.runs.append(run)
        head = "".join(tag("th", heading) for heading in HEADINGS)
        rows = "".join(_row(run, i) for i, run in enumerate(self.runs))
        self.table.value = f'<table class="pm-runs"><tr>{head}</tr>{rows}</table>'
        alike = [other for other in self.runs if other.plan.task == run.plan.task]
        offer(self.chosen, [(other.name, other) for other in self.runs], tuple(alike))

    def toggle_study(self) -> None:
        with self.message.catching():
            if self.study and not self.study.ended:
                return self.study.stop()
            self.study = BackgroundStudy(self.chosen.value, self.repeats.value, self._draw_study)
            self._draw_study()
            self.study.thread.start()

    def open_mlflow(self) -> threading.Thread:
        (thread := threading.Thread(target=self._draw_link, daemon=True)).start()
        return thread

    def _show_chosen(self) -> None:
        for run in self.chosen.value[-1:]:
            self._display(run)

    def _draw_link(self) -> None:
        with self.message.catching():
            pages = {"The chosen runs": [run.estimator.run_id_ for run in self.chosen.value]}
            if self.study and self.study.report:
                pages["The study"] = [self.study.report.run_id]
            if not (logged := {title: ids for title, ids in pages.items() if ids and all(ids)}):
                raise ParsimonError("Choose runs that were logged; tracking may be turned off.")
            self.link.value = tag("span", "Starting MLflow's UI…", "pm-hint")
            self.link.value = " · ".join(
                f'<a href="{escape(MlflowPages.link(ids))}" target="_blank">{title} in MLflow</a>'
                for title, ids in logged.items()
            )

    def _draw_curves(self) -> None:
        """In the colours of the table's rows."""
        for widget, title in ((self.loss, "Loss"), (self.size, "Size")):
            histories = [run.history if run in self.chosen.value else [] for run in self.runs]
            series = [("", history, f"best_{title.lower()}") for history in histories]
            widget.value = charts.curves(f"{title} of the best", series).svg() if series else ""

    def _draw_study(self) -> None:
        study = self.study
        assert study is not None
        self.launch.description = "Launch study" if study.ended else "Stop study"
        text = f"Search {study.started} of {study.total}"
        if study.ended:
            text = "The study is done." if study.report else "The study did not finish."
        self.progress.value = tag("span", text, "pm-hint")
        self.message.report(study.error)
        self.report.value = study.report._repr_html_() if study.report else ""


def _row(run: Run, place: int) -> str:
    plan, outcome = run.plan, run.estimator.outcome()
    mix = [plan.recipe, changes_in_words(plan.changes), *map(swap_in_words, run.swaps)]
    cells = (
        f"{plan.source.title}: {plan.target}",
        "; ".join(filter(None, [*mix, f"seed {plan.options.seed}"])),
        len(run.history),
        outcome["size"],
        f"{run.metric} {run.score:.4f}",
        shorten(outcome["model"], LONGEST_MODEL, placeholder=" …"),
    )
    name = f'<th style="color:{charts.COLOURS[place % len(charts.COLOURS)]}">{run.name}</th>'
    return f"<tr>{name}{''.join(tag('td', cell) for cell in cells)}</tr>"
