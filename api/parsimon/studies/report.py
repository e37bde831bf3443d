"""What a study found: its tables, its figures, and both as HTML."""

import base64
import io
import json
import os
from collections.abc import Sequence
from html import escape
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from parsimon.studies import statistics
from parsimon_core.files import write_atomically

if TYPE_CHECKING:
    from matplotlib.figure import Figure

COLUMNS = (
    *("dataset", "recipe", "seed", "test_loss", "size", "seconds", "loss", "genome_size"),
    *("generations", "evaluations", "model", "run_id", "error"),
)
PAGE = """<!doctype html><html lang="en"><meta charset="utf-8"><title>parsimon study</title>
<style>
body {{ font: 15px/1.4 system-ui, sans-serif; max-width: 64rem; margin: auto; padding: 1rem }}
table {{ border-collapse: collapse; font-size: 13px; font-variant-numeric: tabular-nums }}
th, td {{ padding: .2rem .6rem; text-align: right; border-bottom: 1px solid #ddd }}
</style><h1>parsimon study</h1>{}</html>"""


class StudyReport:
    """`runs` has one row per run. A failed run has its reason in `error`, and is in no statistic.

    The error that is compared is `test_loss`, or `loss` if no rows were held out. A model that is
    undefined on a held-out row has an infinite `test_loss`, and so ranks last.
    """

    def __init__(self, rows: Sequence[dict[str, Any]], held_out: bool) -> None:
        self.runs = pd.DataFrame(rows, columns=list(COLUMNS))
        self.measures = ["test_loss" if held_out else "loss", "size"]
        self.run_id: str | None = None  # of the parent run in MLflow
        self.url: str | None = None
        self._curves = [row.get("curves") for row in rows]

    @property
    def finished(self) -> pd.DataFrame:
        return self.runs[self.runs["error"].isna()]

    @property
    def summary(self) -> pd.DataFrame:
        """Mean, deviation and median of error and size: all runs, and the most accurate quarter."""
        return statistics.summarise(self.finished, self.measures)

    @property
    def tests(self) -> pd.DataFrame:
        """One-tailed Mann-Whitney U tests between the recipes, with effect size and Holm's p."""
        return statistics.compare(self.finished, self.measures)

    @property
    def curves(self) -> pd.DataFrame:
        """The mean best loss, and its size, by generation. A run that has ended keeps its last."""
        means = []
        for (dataset, recipe), runs in self.finished.groupby(["dataset", "recipe"], sort=False):
            histories = [pd.DataFrame(self._curves[i]) for i in runs.index]
            span = pd.RangeIndex(max(map(len, histories)), name="generation")
            padded = pd.concat([history.reindex(span).ffill() for history in histories])
            mean = padded.groupby("generation").mean().reset_index()
            means.append(mean.assign(dataset=dataset, recipe=recipe))
        return pd.concat(means, ignore_index=True) if means else pd.DataFrame()

    def plot_densities(self, best_quarter: bool = False) -> "Figure":
        from parsimon.studies import plots

        runs = self.finished
        if best_quarter:
            runs = statistics.most_accurate_quarter(runs, self.measures[0])
        return plots.densities(runs, self.measures)

    def plot_curves(self) -> "Figure":
        from parsimon.studies import plots

        return plots.curves(self.curves)

    def to_json(self) -> str:
        """`runs`, `summary` and `tests`, each a list of rows. What is not finite is null."""
        tables = {name: getattr(self, name) for name in ("runs", "summary", "tests")}
        finite = {k: table.replace([np.inf, -np.inf], np.nan) for k, table in tables.items()}
        rows = {
            k: t.astype(object).where(t.notna(), None).to_dict("records") for k, t in finite.items()
        }
        return json.dumps(rows | {"run_id": self.run_id, "url": self.url})

    def save(self, path: str | os.PathLike[str]) -> None:
        """One HTML file that needs no other."""
        write_atomically(path, PAGE.format(self._repr_html_()).encode())

    def _repr_html_(self) -> str:
        failed = self.runs.drop(self.finished.index)
        parts = [f"<p>{len(self.finished)} runs finished and {len(failed)} failed.</p>"]
        if self.url:
            parts.append(f'<p><a href="{escape(self.url)}">The study in MLflow</a></p>')
        if len(failed):
            parts += [
                "<h3>Failed runs</h3>",
                _table(failed[["dataset", "recipe", "seed", "error"]]),
            ]
        if len(self.finished):
            parts += ["<h3>Error and size</h3>", _table(self.summary)]
            if len(tests := self.tests):
                parts += [
                    "<h3>Which is lower?</h3><p>One-tailed Mann-Whitney U at 0.05, with Holm's "
                    "correction. The effect is the chance that a run of the first is lower.</p>",
                    _table(tests[tests["effect"] >= 0.5]),
                ]
            parts += [
                *("<h3>All runs</h3>", _image(self.plot_densities(), "densities")),
                "<h3>The most accurate quarter</h3>",
                _image(self.plot_densities(best_quarter=True), "densities"),
                *("<h3>By generation</h3>", _image(self.plot_curves(), "curves")),
                "<details><summary>Every run</summary>",
                *(_table(self.finished.drop(columns="error")), "</details>"),
            ]
        return "\n".join(parts)

    def __repr__(self) -> str:
        failed = self.runs["error"].dropna().value_counts()
        lines = [f"{count} failed with {reason}" for reason, count in failed.items()]
        if len(self.finished):
            tables = [self.summary, self.tests.query("effect >= 0.5")]
            lines += [t.to_string(index=False, float_format=_digits) for t in tables if len(t)]
        return "\n\n".join([*lines, self.url] if self.url else lines)


def _digits(value: float) -> str:
    return f"{value:.4g}"


def _table(table: pd.DataFrame) -> str:
    """The classes keep a notebook from typesetting a label that holds dollar signs."""
    html = table.to_html(index=False, border=0, float_format=_digits, na_rep="")
    return f'<div class="tex2jax_ignore mathjax_ignore" style="overflow-x: auto">{html}</div>'


def _image(figure: "Figure", text: str) -> str:
    png = io.BytesIO()
    figure.savefig(png, format="png", dpi=130, metadata={"Software": None})
    source = f"data:image/png;base64,{base64.b64encode(png.getvalue()).decode()}"
    return f'<img alt="{text}" style="max-width: 100%" src="{source}">'
