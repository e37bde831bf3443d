"""Find 10 informative columns among 2,000, from 300 rows with a linear signal of R2 0.9."""

import time

import numpy as np
from sklearn.linear_model import Ridge

from common import header, row
from parsimon import ParsimonySearchCV


def needles(seed, rows=300, columns=2000, informative=10):
    """Weights of either sign and of size 0.5 to 1.5, on columns drawn at random."""
    rng = np.random.default_rng(seed)
    X, true = rng.normal(size=(rows, columns)), rng.choice(columns, informative, replace=False)
    signal = X[:, true] @ (rng.uniform(0.5, 1.5, informative) * rng.choice([-1, 1], informative))
    return X, signal + signal.std() / 3 * rng.normal(size=rows), true


if __name__ == "__main__":
    header("Seed", "Found", "False", "CPU seconds")
    results = []
    for seed in range(10):
        X, y, true = needles(seed)
        began = time.process_time()
        support = ParsimonySearchCV(Ridge(), random_state=seed, tracking=False).fit(X, y).support_
        found = support[true].sum()
        results.append([found, support.sum() - found, round(time.process_time() - began, 1)])
        row(seed, *results[-1])
    row("mean", *np.mean(results, axis=0).round(1))
