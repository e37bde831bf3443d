"""What tracking costs: on long and short fits, in a full store, and when a server fails."""

import os
import signal
import subprocess
import sys
import tempfile
import time
import warnings
from collections.abc import Callable
from statistics import median
from typing import Any

import psutil
from sklearn.linear_model import Ridge

from common import friedman, header, row
from parsimon import ParsimonySearchCV, SymbolicRegressor, minimize

PORT = 5871


def seconds(call: Callable[[], object]) -> float:
    began = time.perf_counter()
    call()
    return time.perf_counter() - began


def cost(label: str, estimator: Any, rows: int, repeats: int) -> None:
    """The same seeded fit with tracking off and on, in turns."""
    X, y = friedman(rows, 10)

    def fit(tracking: bool) -> float:
        return seconds(lambda: estimator.set_params(tracking=tracking, random_state=0).fit(X, y))

    off, on = map(median, zip(*((fit(False), fit(True)) for _ in range(repeats)), strict=True))
    row(label, f"{off:.3f}", f"{on - off:+.3f} ({on / off - 1:+.1%})")


def short_fits(where: str) -> None:
    cost(f"Short formula fit, {where}", SymbolicRegressor(max_generations=3), 300, 9)
    cost(f"Short ridge search, {where}", ParsimonySearchCV(Ridge(), max_generations=10), 300, 9)


def outages() -> None:
    """Each in a new process and folder, so that the local store has to be created as well."""
    code = """import os, sys, time, parsimon
class Outage(parsimon.Stop):
    def reason(self, search):
        time.sleep(0.2)
        for pid in sys.argv[2:] if len(search.history) == 20 else ():
            os.kill(int(pid), int(sys.argv[1]))
parsimon.minimize(sum, [(0, 1)], stop=Outage(), max_generations=22, random_state=0)"""
    command = [sys.executable, "-m", "parsimon", "ui", "--port", str(PORT)]
    server = psutil.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
    server.stdout.readline()
    family = server.children(recursive=True)

    def run(*arguments: object) -> float:
        env = os.environ | {"MLFLOW_TRACKING_URI": f"http://127.0.0.1:{PORT}"}
        call = [sys.executable, "-W", "ignore", "-c", code, *map(str, arguments)]
        with tempfile.TemporaryDirectory() as folder:
            return seconds(lambda: subprocess.run(call, env=env, cwd=folder, check=True))

    try:
        healthy, pids = run(), [member.pid for member in family]
        frozen = run(int(signal.SIGSTOP), *pids)
        for member in family:
            member.resume()
        cases = {"Server hangs near the end": frozen}
        cases |= {
            "Server dies near the end": run(int(signal.SIGKILL), *pids),
            "Server down from the start": run(),
        }
    finally:
        server.terminate()
        server.communicate()
    for label, taken in cases.items():
        row(label, f"{healthy:.3f}", f"{taken - healthy:+.3f}")


if __name__ == "__main__":
    warnings.simplefilter("error")
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        header("Case", "Seconds without", "Added")
        minimize(sum, [(0, 1)], max_generations=1)
        short_fits("new store")
        cost("Long formula fit", SymbolicRegressor(stop=[], max_generations=400), 3500, 3)
        for _ in range(1000):
            minimize(sum, [(0, 1)], max_generations=5)
        short_fits("1,000 runs in the store")
        outages()
