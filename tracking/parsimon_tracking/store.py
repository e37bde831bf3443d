"""Which MLflow store a run goes to, and the environment in which MLflow is started."""

import os
import re
from urllib.parse import unquote

DEFAULT_FILE = "mlflow.db"
DEFAULT_URI = f"sqlite:///{DEFAULT_FILE}"
UI_HOST, UI_PORT = "127.0.0.1", 5000


def tracking_uri() -> str:
    """`mlflow.set_tracking_uri` sets this variable too."""
    return os.environ.get("MLFLOW_TRACKING_URI") or DEFAULT_URI


def environment() -> dict[str, str]:
    return {
        # MLflow's own defaults wait four minutes for a server that is down.
        "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "0",
        "MLFLOW_HTTP_REQUEST_TIMEOUT": "3",
        **os.environ,
        "MLFLOW_TRACKING_URI": tracking_uri(),
        "MLFLOW_DISABLE_TELEMETRY": "true",
    }


def without_credentials(text: str) -> str:
    """Without the user, password and query of any URI in it, or the tracking URI's password."""
    text = re.sub(r"(://\S*?)\?\S*", r"\1", re.sub(r"(?<=://)\S*@", "", text))
    if found := re.search(r"://[^:/]*:(.+)@", tracking_uri()):
        for password in (found[1], unquote(found[1])):
            text = re.sub(rf"(?<!\w){re.escape(password)}(?!\w)", "***", text)
    return text


def is_server(uri: str) -> bool:
    return uri.startswith(("http://", "https://"))


def link(uri: str, experiment: str, run_id: str | None = None, port: int = UI_PORT) -> str:
    """The page of a run or of an experiment's runs: on the server, or else in `parsimon ui`."""
    site = without_credentials(uri).rstrip("/") if is_server(uri) else f"http://{UI_HOST}:{port}"
    page = f"runs/{run_id}" if run_id else "runs"
    return f"{site}/#/experiments/{experiment}/{page}?workflowType=machine_learning"
