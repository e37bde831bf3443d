"""Run a logged search again."""

import json
import tempfile
from pathlib import Path
from typing import Any

from parsimon.holdout import JOB_TAG, Job
from parsimon.splits import SPLIT_TAG, fit_on
from parsimon.table_options import Reading, Roles
from parsimon.tables import Samples, read_table
from parsimon.tables.names import find
from parsimon_core import ParsimonError, Recipe
from parsimon_plugins.columns import Encoding
from parsimon_plugins.digest import digest
from parsimon_tracking.channel import Channel, TrackingError
from parsimon_tracking.recording import LONGEST_VALUE, Tracking


def rerun(run_id: str, file: Path, target: str | None, reading: Reading) -> dict[str, Any]:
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
    job = _job(given, file, target, reading)
    if SPLIT_TAG in tags:
        job.hold_out(*json.loads(tags[SPLIT_TAG]))
    if not _has_same_data(job, given, params):
        raise ParsimonError(
            f"This table is not the data of the run {run_id}: their digests differ."
        )

    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "recipe.toml").write_text(old["recipe"], "utf-8")
        recipe = Recipe.load(Path(folder, "recipe.toml"))
    swaps = [{"generation": s["generation"], **s["changes"]} for s in old.get("swaps", [])]
    kept = {name: tags[name] for name in (JOB_TAG, SPLIT_TAG) if name in tags}
    searcher = job.searcher(
        int(params["data.max_features"]) if "data.max_features" in params else None,
        recipe=recipe.replace(stop_at=json.loads(tags["result/stopped_at"]), swaps=swaps or None),
        random_state=int(params["seed"]),
        tracking=Tracking(tags=kept | {"parsimon.rerun_of": run_id}),
    )
    fit_on(searcher, job.data.X, job.data.y, job.data.groups)
    outcome = searcher.outcome()
    same = outcome["model"][:LONGEST_VALUE] == tags.get("result/model")
    return outcome | {"same": same, "run_id": searcher.run_id_, "url": searcher.run_url_}


def _has_same_data(job: Job, given: dict[str, Any], params: dict[str, str]) -> bool:
    """A job knows its table's digest. A run from Python has that of the formula's inputs."""
    if given:
        return json.loads(job.tags[JOB_TAG])["digest"] == given.get("digest")
    X, y = job.data.X, job.data.y
    return digest(Encoding.fit(X, list(X)).transform(X), y) == params["data.digest"]


def _job(given: dict[str, Any], file: Path, target: str | None, reading: Reading) -> Job:
    """As the command line made it. A run from Python had every column, as it is."""
    if not (target := target or given.get("target")):
        raise ParsimonError("This run does not name its target; give it with --target.")
    if given:
        reading = Reading.of(given.get("reading", {}) | reading.given())
        roles = Roles.of(given.get("roles", {}))
        return Job.read(file, target, given["model"], given["classify"], reading, roles)
    table = read_table(file, **reading.given())
    y = table.pop(find(target, list(table)))
    return Job.of(Samples(table, y, groups=None, ordered=False, notes=[]), model=None)
