import os
import signal
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from hypothesis import HealthCheck, settings

from parsimon_core.registry import registry

os.environ["MLFLOW_DISABLE_TELEMETRY"] = "true"  # for the tests' own MLflow clients
# A shell's background job ignores Ctrl-C, and so would the processes that the tests interrupt.
signal.signal(signal.SIGINT, signal.default_int_handler)

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=40,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def _sandbox(tmp_path, monkeypatch):
    """Each test has its own folder and registry, and logs nothing unless it asks for `tracked`."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PARSIMON_TRACKING", "0")
    for name in ("TRACKING_URI", "EXPERIMENT_ID", "EXPERIMENT_NAME"):
        monkeypatch.delenv(f"MLFLOW_{name}", raising=False)
    registry.cache_clear()


@pytest.fixture
def tracked(monkeypatch, tmp_path):
    """Turns tracking on, and gives a function that opens the default store."""
    from mlflow import MlflowClient

    monkeypatch.delenv("PARSIMON_TRACKING")
    return lambda: MlflowClient(f"sqlite:///{tmp_path}/mlflow.db")


@pytest.fixture
def table():
    """y = 3*a*b + 2*c + noise; d, e and f are useless."""
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.uniform(1, 3, (200, 6)), columns=list("abcdef"))
    return X, 3 * X.a * X.b + 2 * X.c + 0.05 * rng.normal(size=200)


@pytest.fixture
def python():
    def run(*arguments, **env):
        command = [sys.executable, *map(str, arguments)]
        return subprocess.run(command, env=os.environ | env, capture_output=True, text=True)

    return run
