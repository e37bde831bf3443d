"""Which MLflow store a run goes to, and the environment in which MLflow is started."""

import os
import re

DEFAULT_FILE = "mlflow.db"
DEFAULT_URI = f"sqlite:///{DEFAULT_FILE}"


def tracking_uri() -> str:
    """`mlflow.set_tracking_uri` sets this variable too."""
    return os.environ.get("MLFLOW_TRACKING_URI") or DEFAULT_URI


def environment() -> dict[str, str]:
    return {
        # MLflow's own defaults wait four minutes for a server that is down.
        "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "2",
        "MLFLOW_HTTP_REQUEST_BACKOFF_FACTOR": "1",
        "MLFLOW_HTTP_REQUEST_TIMEOUT": "20",
        **os.environ,
        "MLFLOW_TRACKING_URI": tracking_uri(),
        "MLFLOW_DISABLE_TELEMETRY": "true",
    }


def without_credentials(text: str) -> str:
    return re.sub(r"(?<=://)\S*@", "", text)
