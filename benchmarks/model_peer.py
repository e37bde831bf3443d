"""One run of hybparsimony, which needs pandas<3 and so an environment of its own.

`models.py` calls it as: python model_peer.py DATA SET MODEL SPLIT CAP_SECONDS RESULT_FILE
"""

import json
import sys
import time
from pathlib import Path
from types import SimpleNamespace

from hybparsimony import HYBparsimony
from sklearn.model_selection import cross_val_score

from model_suite import Case

ALGORITHMS = {"kernel_ridge": "KernelRidge", "svr": "SVR", "tree": "DecisionTreeRegressor"}


def run(case, cap):
    curve = []

    def cross_validate(estimator, X, y):
        scores = cross_val_score(estimator, X, y, cv=case.cv, scoring=case.scoring, n_jobs=1)
        if not curve or -scores.mean() < curve[-1][1]:
            curve.append([time.process_time() - began, -scores.mean()])
        return scores

    # Its time limit then counts CPU time, so that a busy machine does not cut it short.
    sys.modules[HYBparsimony.__module__].time = SimpleNamespace(time=time.process_time)
    search = HYBparsimony(
        algorithm=ALGORITHMS.get(case.model, "LogisticRegression" if case.classify else "Ridge"),
        custom_eval_fun=cross_validate,
        npart=40,
        maxiter=200,
        early_stop=35,
        rerank_error=1e-3,
        gamma_crossover=0.5,
        seed_ini=1,
        n_jobs=1,
    )
    began = time.process_time()
    model = search.fit(case.X, case.y, time_limit=cap / 60)
    seconds, support = time.process_time() - began, search.selected_features_boolean
    return {
        "seconds": seconds,
        "capped": seconds >= cap,
        "cv_error": -float(search.best_score),
        "features": int(support.sum()),
        "test_error": case.test_error(model, support),
        "curve": curve,
    }


if __name__ == "__main__":
    data, name, model, split, cap, result = sys.argv[1:]
    found = run(Case(Path(data), name, model, int(split)), float(cap))
    Path(result).write_text(json.dumps(found))
