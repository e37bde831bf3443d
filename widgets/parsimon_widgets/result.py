"""One member of the front: what it is, how it fits, and how to get it again."""

import io
from collections.abc import Callable
from html import escape
from pathlib import Path
from typing import Any

import ipywidgets as w
import pandas as pd

from parsimon_core import ParsimonError
from parsimon_widgets import charts
from parsimon_widgets.parts import Message, button, offer, on_change, row, show, styled, tag
from parsimon_widgets.run import Run

LONGEST_LABEL, TREE_DPI = 160, 90
#: The script is constant: it reads the code from the page, where that is escaped text.
COPY = (
    '<button class="jupyter-button" onclick="navigator.clipboard.writeText('
    "this.parentNode.querySelector('pre').textContent).then(() => this.textContent = 'Copied')\">"
    "Copy as Python</button>"
)


class Result(w.VBox):
    """`export` is the part that is folded away."""

    def __init__(self, pick: Callable[[int], None]) -> None:
        self._run: Run | None = None
        self._shown: int | None = None
        self.members = styled(w.Select(rows=5), "members")
        on_change(self.members, lambda: pick(self.members.value) if self._run else None)
        self.formula, self.tree = styled(w.HTMLMath(), "formula"), styled(w.Image(), "figure")
        self.features, self.caption, self.fit, self.code, self._saved = (w.HTML() for _ in range(5))
        self.file, self.message, self._trouble = w.Text(), Message(), Message()
        saving = row(self.file, button("Save recipe", self.save, icon="save"), self._saved)
        self.export = w.VBox([styled(self.code, "code"), saving, self._trouble])
        detail = styled(w.Box([self.fit, self.tree, self.features]), "detail")
        super().__init__([self.members, self.message, self.formula, self.caption, detail])
        show(self, False)

    def draw(self, run: Run) -> None:
        show(self, run.has_result)
        if (
            not run.has_result
            or run.picked is None
            or (run, run.picked) == (self._run, self._shown)
        ):
            return
        front, self._shown = run.estimator.front_, run.picked
        if run is not self._run:
            self._run, returned = None, run.fit.returned()
            labels = [_label(member, i == returned) for i, member in front.iterrows()]
            offer(self.members, zip(labels, range(len(front)), strict=True), run.picked)
            self.members.rows = min(5, max(2, len(front)))
            self.file.value, self._saved.value = f"{run.name.lower().replace(' ', '-')}.toml", ""
        self._run, self.members.value = run, run.picked
        self.code.value = f"<div>{COPY}{tag('pre', run.python())}</div>"
        with self.message.catching():
            self._draw_fit(run, run.picked)
            self._draw_member(front.iloc[run.picked])

    def save(self) -> None:
        self._saved.value = ""
        with self._trouble.catching():
            assert self._run is not None
            path, seed = Path(self.file.value).expanduser(), self._run.plan.options.seed
            if path.exists():
                raise ParsimonError(f"{str(path)!r} exists already; choose another name.")
            self._run.replay.replace(description=f"Repeats a run with the seed {seed}.").save(path)
            self._saved.value = tag("span", f"Saved. Use it with the seed {seed}.", "pm-hint")

    def _draw_fit(self, run: Run, index: int) -> None:
        self.caption.value = self.fit.value = ""
        actual, predicted, score = run.held_out(index)
        text = f"{run.metric} {score:.4f} on {len(actual):,} held-out rows"
        self.caption.value = tag(
            "span", text if score == score else "Undefined on some held-out rows"
        )
        if run.fit.job.classify:
            counts = pd.crosstab(actual, predicted, rownames=["actual"], colnames=["predicted"])
            self.fit.value = counts.to_html(border=0)
        else:
            self.fit.value = charts.fit(actual.astype(float), predicted).svg()

    def _draw_member(self, member: Any) -> None:
        formula = member.get("formula")
        for widget, visible in (
            (self.formula, formula),
            (self.tree, formula),
            (self.features, not formula),
        ):
            show(widget, visible)
        if formula:
            self.formula.value = rf"\(\displaystyle {escape(formula.latex())}\)"
            self.tree.value, self.tree.width = _tree(formula)
        else:
            given = [f"{k.rpartition('__')[2]} = {_short(v)}" for k, v in member["params"].items()]
            groups = {"Features": member["features"], "Hyperparameters": given}
            self.features.value = "".join(
                tag("p", title, "pm-title")
                + " ".join(tag("code", item, "pm-chip") for item in items)
                for title, items in groups.items()
                if items
            )


def _label(member: Any, returned: bool) -> str:
    what = str(member["formula"]) if "formula" in member else ", ".join(member["features"])
    text = (
        f"{'★' if returned else ' '} size {member['size']:<3} loss {member['loss']:<11.5g} {what}"
    )
    return text[:LONGEST_LABEL].replace(" ", "\N{NO-BREAK SPACE}")


def _short(value: Any) -> str:
    return f"{value:.4g}" if isinstance(value, float) else repr(value)


def _tree(formula: Any) -> tuple[bytes, int]:
    """A PNG with pixels to spare, and the width at which to show it."""
    from parsimon import formula_plots

    image, figure = io.BytesIO(), formula_plots.tree(formula)
    figure.savefig(image, format="png", dpi=2 * TREE_DPI, transparent=True)
    return image.getvalue(), round(TREE_DPI * figure.get_figwidth())
