"""MLflow's own UI on the store that runs are logged to."""

import os
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Callable

from parsimon_core import ParsimonError
from parsimon_tracking.channel import Channel, TrackingError
from parsimon_tracking.recording import experiment_name
from parsimon_tracking.store import (
    UI_HOST,
    environment,
    is_server,
    link,
    tracking_uri,
    without_credentials,
)


def serve(port: int, ready: Callable[[str], None]) -> int:
    """Serve the UI on loopback until stopped, and call `ready` with the link to the runs.

    If runs go to a tracking server, that has its own UI, so `ready` gets that link instead.
    """
    uri = tracking_uri()
    remote = is_server(uri)
    if not remote and _listening(port):
        raise ParsimonError(f"Port {port} is in use; choose another with --port.")
    try:
        experiment = os.environ.get("MLFLOW_EXPERIMENT_ID") or Channel().ask(
            "experiment", name=experiment_name()
        )
    except TrackingError as error:
        raise ParsimonError(f"Cannot open {without_credentials(uri)}: {error}") from None
    page = link(uri, experiment, port=port)
    if remote:
        ready(page)
        return 0

    command = [sys.executable, "-P", "-m", "mlflow", "ui", "--host", UI_HOST, "--port", str(port)]
    options = {
        "MLFLOW_BACKEND_STORE_URI": uri,  # not an argument, since it may hold a password
        "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false",
        "PYTHONSAFEPATH": "1",
    }
    logs = ["--workers", "1", "--uvicorn-opts", "--log-level warning"]
    with subprocess.Popen([*command, *logs], env=environment() | options, stdout=2) as server:
        signal.signal(signal.SIGTERM, lambda *_: server.terminate())
        try:
            while server.poll() is None and not _listening(port):
                time.sleep(0.1)
            if server.poll() is None:
                ready(page)
            return max(server.wait(), 0)
        except KeyboardInterrupt:
            server.terminate()
            return 0


def _listening(port: int) -> bool:
    """Found by trying to take the port, so that nothing is sent to whatever holds it."""
    with socket.socket() as probe:
        probe.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, os.name == "posix")
        try:
            probe.bind((UI_HOST, port))
        except OSError:
            return True
    return False
