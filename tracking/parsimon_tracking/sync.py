"""Upload the runs that were kept in the local store because their server was down."""

import tempfile
from typing import Any

from filelock import FileLock

from parsimon_tracking.client import KEY, PARENT, Closing, Opening, Run, Store, files_in, points_of
from parsimon_tracking.store import DEFAULT_FILE, without_credentials

#: Tags of a kept run: where it was bound, and its id there once it has been uploaded.
DESTINATION, EXPERIMENT_ID, UPLOADED = (
    "parsimon.destination",
    "parsimon.experiment",
    "parsimon.uploaded",
)


def upload(local: Store, remote: Store) -> dict[str, Any]:
    """A part of a run that reached the server before it went down is completed, not repeated."""
    uploaded, elsewhere, ids = 0, set(), {}
    with FileLock(f"{DEFAULT_FILE}.sync"):
        for run in _kept(local):
            tags = run.data.tags
            if UPLOADED in tags:
                ids[run.info.run_id] = tags[UPLOADED]
            elif tags[DESTINATION] != without_credentials(remote.uri):
                elsewhere.add(tags[DESTINATION])
            elif run.info.status != "RUNNING":
                ids[run.info.run_id] = _copy(run, local, remote, ids)
                local.client.set_tag(run.info.run_id, UPLOADED, ids[run.info.run_id])
                uploaded += 1
    return {"uploaded": uploaded, "elsewhere": sorted(elsewhere)}


def _kept(local: Store) -> list[Any]:
    """Oldest first, which puts a parent before its children."""
    experiments = [experiment.experiment_id for experiment in local.client.search_experiments()]
    wanted = f"tags.`{DESTINATION}` != ''"
    return local.client.search_runs(
        experiments, wanted, max_results=50_000, order_by=["start_time"]
    )


def _copy(run: Any, local: Store, remote: Store, ids: dict[str, str]) -> str:
    info, tags = run.info, dict(run.data.tags)
    del tags[DESTINATION]
    if PARENT in tags:
        tags[PARENT] = ids.get(tags[PARENT], tags[PARENT])
    name = local.client.get_experiment(info.experiment_id).name
    chosen = tags.pop(EXPERIMENT_ID, None)
    opening = Opening(
        tags[KEY], info.run_name, info.start_time, run.data.params, tags, name, chosen, True
    )
    copy = Run(remote, opening)
    copy.add(points_of(local.client, run))
    if copy.was_finished and info.status != "FINISHED":  # it was resumed, and finished there
        copy.close(Closing("FINISHED", info.end_time))
        return copy.id
    with tempfile.TemporaryDirectory() as folder:
        local.client.download_artifacts(info.run_id, "", folder)
        copy.close(Closing(info.status, info.end_time, tags, files_in(folder)))
    return copy.id
