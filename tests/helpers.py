import os
import signal
import socket
import subprocess
import sys
from contextlib import suppress

import numpy as np
import psutil

from parsimon import Population, Recipe, Search
from parsimon.symbolic import DEFAULTS
from parsimon_core.registry import registry
from parsimon_plugins.trees.problem import RegressionProblem
from parsimon_plugins.vectors.genes import Layout
from parsimon_plugins.vectors.problem import MASKS, BoxProblem

QUICK = {"population_size": 12, "max_generations": 10, "random_state": 0}
ALL_FUNCTIONS = "add sub mul div aq pow square sqrt exp log sin cos tanh abs".split()  # noqa: SIM905


def tree_search(X, y, recipe="ehd-gp", seed=0, n_jobs=1, **changes):
    recipe = Recipe.load(recipe).replace(**changes).with_defaults(**DEFAULTS)
    return Search(recipe, RegressionProblem(np.asarray(X), np.asarray(y)), seed=seed, n_jobs=n_jobs)


def mask_search(function, recipe="hyb-parsimony", parameters=(), seed=0, layout=None, **changes):
    """A search on a function of a candidate with 12 features."""
    problem = BoxProblem(function, layout or Layout(dict(parameters), 12))
    problem.offers = problem.offers | MASKS
    defaults = {"objective": "function", "complexity": "features", "choice": "lowest_loss"}
    recipe = Recipe.load(recipe).replace(**changes).with_defaults(**defaults)
    return Search(recipe, problem, seed=seed)


def first_genomes(search, n):
    return search.recipe["initialiser"][0].initialise(n, search.representation, search.rng)


def population(loss, complexity=None, **columns):
    """Individuals whose genome is their index."""
    loss = np.array(loss, float)
    complexity = np.ones(len(loss)) if complexity is None else np.array(complexity, float)
    complexity = complexity.reshape(len(loss), -1)
    known = {"loss": loss, "status": np.isinf(loss) * 1, "size": complexity[:, 0]}
    columns = {name: np.array(values) for name, values in columns.items()}
    return Population(np.arange(len(loss))[:, None], known | {"complexity": complexity} | columns)


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def build(kind, name, **parameters):
    return registry().build(kind, {"name": name, **parameters})


class Server:
    """`parsimon ui` in a folder of its own, which is a real MLflow tracking server on loopback."""

    def __init__(self, folder):
        self.folder, self.port = folder, free_port()
        self.address, self.process = f"http://127.0.0.1:{self.port}", None

    def start(self):
        if self.process and self.process.poll() is None:
            return
        env = {k: v for k, v in os.environ.items() if not k.startswith("MLFLOW_")}
        command = [sys.executable, "-m", "parsimon", "ui", "--port", str(self.port)]
        self.process = psutil.Popen(
            command, cwd=self.folder, env=env, stdout=subprocess.PIPE, text=True
        )
        self.link = self.process.stdout.readline().split()[-1]
        self.family = self.process.children(recursive=True)

    def signal(self, number):
        for member in self.family:
            with suppress(psutil.NoSuchProcess):
                member.send_signal(number)

    def stop(self):
        self.signal(signal.SIGKILL)
        if not self.process.stdout.closed:
            self.process.communicate()
