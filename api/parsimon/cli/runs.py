"""The commands that work on logged runs."""

import json
import sys
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from parsimon.cli.app import AsJson, File, app, with_options
from parsimon.table_options import Reading
from parsimon_core import ParsimonError


@app.command()
def ui(
    port: Annotated[int, Option(min=1, max=65535, help="The port on 127.0.0.1.")] = 5000,
) -> None:
    """Start MLflow's UI on this folder's runs."""
    from parsimon_tracking.ui import serve

    print("Starting MLflow's UI; Ctrl-C stops it.", file=sys.stderr)
    raise typer.Exit(serve(port, lambda link: print(f"Open {link}", flush=True)))


@app.command()
@with_options
def rerun(
    run_id: Annotated[str, Argument(help="An MLflow run's id.")],
    file: File,
    reading: Reading,
    target: Annotated[str | None, Option(help="For a run that was made from Python.")] = None,
    as_json: AsJson = False,
) -> None:
    """Replay a run on its own data, and tell whether it finds the same model."""
    from parsimon import replay

    found = replay.rerun(run_id, file, target, reading)
    lines = [found["model"], *filter(None, [found["url"]])]
    print(json.dumps(found) if as_json else "\n".join(lines))
    if not found["same"]:
        raise ParsimonError("The replay found another model; compare the two runs' versions.json.")


@app.command()
def sync() -> None:
    """Upload the runs that were kept here because MLFLOW_TRACKING_URI could not be reached."""
    from parsimon_tracking.channel import Channel, TrackingError
    from parsimon_tracking.store import DEFAULT_FILE

    if not Path(DEFAULT_FILE).exists():
        raise ParsimonError(f"This folder has no {DEFAULT_FILE}, so no run was kept here.")
    try:
        found = Channel.current().ask("sync")
    except TrackingError as error:
        raise ParsimonError(f"The upload stopped, and the runs are still here: {error}") from None
    print(f"Uploaded {found['uploaded']} run{'s' * (found['uploaded'] != 1)}.")
    for uri in found["elsewhere"]:
        print(f"Others wait for {uri}; set MLFLOW_TRACKING_URI to that and run this again.")
