"""The commands that search a table or predict for one."""

import json
import os
import sys
from contextlib import nullcontext
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

from parsimon.cli.app import AsJson, File, app, tell, with_options
from parsimon.table_options import Conventions, Reading, Roles
from parsimon_core import ParsimonError

INTERRUPTED = 130

Target = Annotated[str, Option(help="The column to predict.")]
Family = Annotated[
    str | None, Option(help="Search this family's features and hyperparameters, e.g. ridge.")
]
Classify = Annotated[
    bool, Option("--classify", help="With --model: take a numeric target as class labels.")
]
MaxTime = Annotated[float | None, Option(help="Seconds that a search may take.")]
MaxSize = Annotated[int | None, Option(help="The most nodes, or features, to allow.")]
Checkpoint = Annotated[Path | None, Option(help="Save progress in this folder, and resume.")]
Jobs = Annotated[int, Option(help="Threads or processes; -1 for one per core.")]


@app.command()
@with_options
def fit(
    file: File,
    target: Target,
    reading: Reading,
    roles: Roles,
    model: Family = None,
    classify: Classify = False,
    recipe: Annotated[str, Option(help="A recipe's name or TOML file.")] = "auto",
    seed: Annotated[int | None, Option(help="For the split and the search.")] = None,
    max_time: MaxTime = None,
    max_size: MaxSize = None,
    jobs: Jobs = 1,
    checkpoint: Checkpoint = None,
    out: Annotated[Path | None, Option(help="Save the model here.")] = None,
    upload_rows: Annotated[
        bool, Option("--upload-rows", help="Log the model even if it holds training rows.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Find a formula, or with --model a small model, and score it on held-out rows."""
    from parsimon.holdout import Job, fit_and_score
    from parsimon.saved import save_model

    _check_destination(out, file)
    job = Job.read(file, target, model, classify, reading, roles)
    tell(job.data.notes)
    found, summary = fit_and_score(
        job,
        seed,
        upload_rows,
        checkpoint=checkpoint,
        max_size=max_size,
        recipe=recipe,
        max_time=max_time,
        n_jobs=jobs,
        verbose=sys.stderr.isatty(),
    )
    print(json.dumps(summary) if as_json else _describe(summary))
    if out:
        save_model(found, out, Conventions(na=reading.na, dates=reading.dates, real=roles.real))
    _exit_if_interrupted(summary)


@app.command()
@with_options
def study(
    file: File,
    target: Target,
    reading: Reading,
    roles: Roles,
    recipes: Annotated[str, Option(help="Names or TOML files, with commas between them.")],
    runs: Annotated[int, Option(help="Runs of each recipe.")] = 30,
    model: Family = None,
    classify: Classify = False,
    seed: Annotated[int, Option(help="The first run's seed.")] = 0,
    resplit: Annotated[bool, Option(help="Give each seed its own split.")] = True,
    max_time: MaxTime = None,
    max_size: MaxSize = None,
    jobs: Jobs = -1,
    scheduler: Annotated[
        str | None, Option(help="A Dask scheduler's address, or `local` to start a cluster.")
    ] = None,
    checkpoint: Checkpoint = None,
    out: Annotated[Path | None, Option(help="Save the report here, as HTML.")] = None,
    as_json: AsJson = False,
) -> None:
    """Run several recipes many times on the same splits, and compare them."""
    from parsimon.holdout import Job
    from parsimon.running import workers
    from parsimon.studies.cluster import on_cluster
    from parsimon.studies.study import Study
    from parsimon_tracking.recording import Tracking

    _check_destination(out, file)
    job = Job.read(file, target, model, classify, reading, roles)
    tell(job.data.notes)
    planned = Study(
        job.searcher(max_size, max_time=max_time, tracking=Tracking(tags=job.tags)),
        [name.strip() for name in recipes.split(",")],
        runs=runs,
        split=roles.split,
        resplit=resplit,
        random_state=seed,
        n_jobs=-1 if scheduler else jobs,
        checkpoint=checkpoint,
        verbose=sys.stderr.isatty(),
    )
    with on_cluster(scheduler, workers(jobs)) if scheduler else nullcontext():
        report = planned.run({file.name: (job.data.X, job.data.y, job.data.groups)})
    print(report.to_json() if as_json else report)
    if out:
        report.save(out)
    if report.finished.empty:
        raise ParsimonError(f"Every run failed, the first with {report.runs['error'][0]}")


@app.command()
def demo(as_json: AsJson = False) -> None:
    """Run both searches on sample data."""
    import numpy as np
    import pandas as pd
    from sklearn.datasets import load_diabetes

    from parsimon.holdout import Job, fit_and_score
    from parsimon.tables import samples

    rng = np.random.default_rng(0)
    names = ["mass", "speed", "height", "temperature", "humidity"]
    bodies = pd.DataFrame(rng.uniform(1, 10, (400, len(names))), columns=names)
    law = "0.5*mass*speed**2 + 9.81*mass*height"
    bodies["energy"] = bodies.eval(law) + rng.normal(size=len(bodies))
    patients = load_diabetes(as_frame=True, scaled=False).frame
    jobs: dict[str, tuple[str, Any, str, str | None, dict[str, Any]]] = {
        "formula": (
            f"A formula for noisy samples of {law}",
            bodies,
            "energy",
            None,
            {"max_size": 30},
        ),
        "model": ("A ridge model of scikit-learn's diabetes data", patients, "target", "ridge", {}),
    }
    summaries = {}
    for job, (title, table, target, model, options) in jobs.items():
        print(title, file=sys.stderr if as_json else sys.stdout, flush=True)
        data = Job.of(samples(table, target), model)
        _, summaries[job] = fit_and_score(data, 0, verbose=sys.stderr.isatty(), **options)
        if not as_json:
            print(_describe(summaries[job]), end="\n\n")
        _exit_if_interrupted(summaries[job])
    if as_json:
        print(json.dumps(summaries))
    elif all(summary["run_id"] for summary in summaries.values()):
        print("Both runs are in MLflow; the links open once the command `ui` is running.")


@app.command()
@with_options
def predict(
    model: Annotated[Path, Argument(help="A file from `fit --out`.")],
    file: Annotated[Path, Argument(help="A table with the model's columns, in any order.")],
    reading: Reading,
    real: Annotated[list[str] | None, Option(help=Roles.model_fields["real"].metadata[-1])] = None,
    trust: Annotated[
        bool, Option("--trust", help="Load types that skops does not trust, such as trees.")
    ] = False,
) -> None:
    """Print a saved model's predictions as CSV."""
    from parsimon.saved import column_kinds, load_with_conventions
    from parsimon.tables import read_table
    from parsimon.tables.predictions import check_rows, write_predictions

    loaded, kept = load_with_conventions(model, trust)
    kinds = column_kinds(loaded)
    options: dict[str, Any] = reading.given() | {
        "dates": reading.dates or kept.dates,
        "na": kept.na + reading.na,
    }
    table = read_table(file, needed=kinds, **options)
    tell(check_rows(table, kinds, kept.real + (real or [])))
    write_predictions(loaded.predict(table), sys.stdout)


def _check_destination(out: Path | None, source: Path) -> None:
    """Before the search, so that none is wasted."""
    if out is None:
        return
    if out.exists() and (not out.is_file() or out.samefile(source)):
        raise ParsimonError(f"--out {str(out)!r} is the input or not a file; choose another name.")
    if not (out.parent.is_dir() and os.access(out.parent, os.W_OK)):
        raise ParsimonError(f"Cannot write {str(out)!r}: its folder is missing or read-only.")


def _describe(summary: dict[str, Any]) -> str:
    if "formula" in summary:
        lines = [f"{summary['target']} = {summary['formula']}", f"Size: {summary['size']} nodes"]
    else:
        settings = (
            f"{k}={v:.4g}" if isinstance(v, float) else f"{k}={v}"
            for k, v in summary["params"].items()
        )
        lines = [
            f"Features ({summary['size']} of {summary['columns']}): "
            + ", ".join(summary["features"]),
            f"Hyperparameters: {', '.join(settings)}",
        ]
    score = "undefined" if summary["test_score"] is None else f"{summary['test_score']:.4f}"
    lines.append(f"{summary['metric']} on {summary['test_rows']} held-out rows: {score}")
    lines.append(
        f"Seed {summary['seed']}, {summary['generations']} generations, "
        f"ended by {summary['stop_reason']}"
    )
    return "\n".join([*lines, f"MLflow: {summary['url']}"] if summary["run_id"] else lines)


def _exit_if_interrupted(summary: dict[str, Any]) -> None:
    if summary["stop_reason"] == "interrupted":
        raise typer.Exit(INTERRUPTED)
