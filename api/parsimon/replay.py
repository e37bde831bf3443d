"""Run a logged search again."""

import json
import tempfile
from pathlib import Path
from typing import Any

import pandas as pd

from parsimon.holdout import JOB_TAG, Job
from parsimon.inputs import SPLIT_TAG, hold_out
from parsimon_core import ParsimonError, Recipe
from parsimon_plugins.digest import digest
from parsimon_tracking.channel import Channel, TrackingError
from parsimon_tracking.recording import LONGEST_VALUE, Tracking


def rerun(run_id: str, table: pd.DataFrame, target: str | None) -> dict[str, Any]:
    """The new run's summary, with `same` for whether it found the model that the old one did."""
    try:
        old = Channel.current().ask("fetch", run_id=run_id)
    except TrackingError as error:
        raise ParsimonError(
            f"Cannot read the run {run_id!r}: {error.args[0].rstrip('.')}."
        ) from None
    params, tags = old["params"], old["tags"]
    given = json.loads(tags.get(JOB_TAG, "{}"))
    if "data.digest" not in params or ("data.estimator" in params and not given):
        raise ParsimonError(
            "Only formula searches and the command line's model searches can be rerun, since "
            "this run's function or estimator lives in Python."
        )
    if not (target := target or given.get("target")):
        raise ParsimonError("This run does not name its target; give it with --target.")
    job = Job.of(table, target, given.get("model"), given.get("classify", False))
    X, y = job.X, job.y
    if SPLIT_TAG in tags:
        share, seed = json.loads(tags[SPLIT_TAG])
        X, _, y, _ = hold_out(X, y, share, seed, job.classify)
    if digest(X, y) != params["data.digest"]:
        raise ParsimonError(
            f"This table is not the data of the run {run_id}: their digests differ."
        )

    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "recipe.toml").write_text(old["recipe"], "utf-8")
        recipe = Recipe.load(Path(folder, "recipe.toml"))
    kept = {name: tags[name] for name in (JOB_TAG, SPLIT_TAG) if name in tags}
    searcher = job.searcher(
        int(params["data.max_features"]) if "data.max_features" in params else None,
        recipe=recipe.replace(stop_at=json.loads(tags["result/stopped_at"])),
        random_state=int(params["seed"]),
        tracking=Tracking(tags=kept | {"parsimon.rerun_of": run_id}),
    ).fit(X, y)
    outcome = searcher.outcome()
    same = outcome["model"][:LONGEST_VALUE] == tags.get("result/model")
    return outcome | {"same": same, "run_id": searcher.run_id_, "url": searcher.run_url_}
