"""The wall time of a model search on the general path, with one worker and with two."""

import time

from sklearn.svm import SVR
from sklearn.tree import DecisionTreeRegressor

from common import friedman, header, row
from parsimon import ParsimonySearchCV, Real

SPACES = {SVR: {"C": Real(0.1, 100, log=True), "gamma": Real(0.01, 1, log=True)}}


def seconds(kind, rows, n_jobs, generations):
    X, y = friedman(rows, 20)
    options = {"space": SPACES.get(kind), "random_state": 0, "tracking": False}
    search = ParsimonySearchCV(kind(), n_jobs=n_jobs, max_generations=generations, **options)
    began = time.perf_counter()
    search.fit(X, y)
    return time.perf_counter() - began


if __name__ == "__main__":
    header("Estimator", "Rows", "One worker", "Two workers", "Speed-up")
    for kind, rows in ((SVR, 1000), (DecisionTreeRegressor, 5000)):
        seconds(kind, 50, 2, 1)  # starts the workers
        one, two = (seconds(kind, rows, n_jobs, 6) for n_jobs in (1, 2))
        row(kind.__name__, rows, f"{one:.1f} s", f"{two:.1f} s", f"{one / two:.2f}x")
