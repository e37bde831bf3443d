"""ParsimonySearchCV against its peers on the feature-search suite, in CPU time on one thread.

Each run is kept as a file in --out and never repeated, so a benchmark can be stopped and resumed.
hybparsimony runs in an environment of its own: pip install hybparsimony==0.0.5 "pandas<3".
"""

import argparse
import itertools
import json
import os
import subprocess
import time
import warnings
from collections import defaultdict
from pathlib import Path

import numpy as np
from sklearn.base import clone
from sklearn.feature_selection import RFECV, SequentialFeatureSelector
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import LassoCV, LogisticRegression, LogisticRegressionCV, Ridge
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.svm import SVR
from sklearn.tree import DecisionTreeRegressor
from threadpoolctl import threadpool_limits

import parsimon
from common import header, row
from model_suite import CLASSES, HALVES, MODELS, Case
from parsimon_core.registry import registry

NEAR = 0.001  # in cross-validated error
MARGIN = 1.02  # in test error
QUICK = {"sets": ["dow_chemical", "bank32nh", "puma32H"], "models": ["linear"], "splits": 1}
FORMS = {
    "Seconds": ("seconds", ".1f"),
    "CV error": ("cv_error", ".4f"),
    "Features": ("features", ".4g"),
    "Test error": ("test_error", ".4f"),
}


def estimator_for(case):
    if case.model == "linear":
        return LogisticRegression() if case.classify else Ridge()
    others = {"kernel_ridge": KernelRidge(kernel="rbf"), "svr": SVR()}
    return others.get(case.model, DecisionTreeRegressor(random_state=0))


class Curve:
    """The lowest cross-validated error after each generation, by CPU time."""

    def __init__(self):
        self.began, self.points = time.process_time(), []

    @parsimon.hookimpl
    def parsimon_generation_finished(self, generation):
        self.points.append([time.process_time() - self.began, generation.metrics["best_loss"]])


def ours(case):
    options = {
        "cv": case.cv,
        "scoring": case.scoring,
        "random_state": case.split,
        "tracking": False,
    }
    search = parsimon.ParsimonySearchCV(estimator_for(case), **options)
    clone(search).set_params(max_generations=2, population_size=2).fit(
        case.X[:, :2], case.y
    )  # imports
    registry().plugins.append(curve := Curve())
    search.fit(case.X, case.y)
    seconds = time.process_time() - curve.began
    registry().plugins.remove(curve)
    front = []
    for member in search.front_.itertuples():
        columns = [int(name[1:]) for name in member.features]
        fitted = estimator_for(case).set_params(**member.params).fit(case.X[:, columns], case.y)
        front.append([len(columns), member.loss, case.test_error(fitted, columns)])
    return outcome(case, search.best_estimator_, search.support_) | {
        "seconds": seconds,
        "generations": len(curve.points),
        "curve": curve.points,
        "front": front,
    }


def outcome(case, fitted, support):
    return {"features": int(support.sum()), "test_error": case.test_error(fitted, support)}


def tuned(case, support):
    """The linear model on these columns, with its penalty chosen on the same folds."""
    grid = {"alpha": np.logspace(-3, 5, 9) if case.classify else np.logspace(-5, 5, 11)}
    search = GridSearchCV(estimator_for(case), grid, cv=case.cv, scoring=case.scoring)
    return search.fit(case.X[:, support], case.y).best_estimator_


def rfecv(case, _):
    everything = np.ones(case.X.shape[1], bool)
    step = 1 + len(everything) // 200
    selector = RFECV(tuned(case, everything), step=step, cv=case.cv, scoring=case.scoring)
    support = selector.fit(case.X, case.y).support_
    return outcome(case, tuned(case, support), support)


def sequential(case, _):
    model = tuned(case, np.ones(case.X.shape[1], bool))
    selector = SequentialFeatureSelector(model, tol=NEAR, cv=case.cv, scoring=case.scoring)
    support = selector.fit(case.X, case.y).support_
    return outcome(case, tuned(case, support), support)


def lasso(case, _):
    model = LassoCV(cv=case.cv)
    if case.classify:
        model = LogisticRegressionCV(
            alphas=np.logspace(3, -2, 11),
            l1_ratios=[1],
            cv=case.cv,
            scoring=case.scoring,
            random_state=0,
        )
    used = np.atleast_2d(model.fit(case.X, case.y).coef_).any(axis=0)
    return {"features": int(used.sum()), "test_error": case.test_error(model, slice(None))}


def tpe(case, seconds):
    """Optuna on the same mask and range of the penalty, for as much CPU time as we took."""
    import optuna

    lowest = 1e-3 if case.classify else 1e-5

    def error(trial):
        alpha = trial.suggest_float("alpha", lowest, 1e5, log=True)
        model = estimator_for(case).set_params(alpha=alpha)
        on = [trial.suggest_categorical(f"x{j}", [False, True]) for j in range(case.X.shape[1])]
        if not any(on):
            return np.inf
        return -cross_val_score(
            model, case.X[:, on], case.y, cv=case.cv, scoring=case.scoring
        ).mean()

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    study = optuna.create_study(sampler=optuna.samplers.TPESampler(seed=case.split))
    deadline = time.process_time() + seconds
    while not study.trials or time.process_time() < deadline:
        study.optimize(error, n_trials=1)
    best = study.best_params
    support = np.array([best[f"x{j}"] for j in range(case.X.shape[1])])
    model = estimator_for(case).set_params(alpha=best["alpha"])
    return outcome(case, model.fit(case.X[:, support], case.y), support)


PEERS = {"rfecv": rfecv, "sequential": sequential, "lasso": lasso, "tpe": tpe}


def result_file(folder, who, model, name, split):
    return folder / f"{who}-{model}-{name}-{split}.json"


def read(folder, *key):
    path = result_file(folder, *key)
    return json.loads(path.read_text()) if path.exists() else None


def run(options, who, *key):
    """One run, unless its result is there."""
    model, name, split = key
    path = result_file(options.out, who, *key)
    if path.exists() or (who in PEERS and model != "linear"):
        return
    if who == "hybparsimony":
        script = Path(__file__).with_name("model_peer.py")
        command = [options.peer_python, script, options.data, name, model, split, options.cap, path]
        threads = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "1")
        subprocess.run(list(map(str, command)), env=os.environ | threads, check=True)
        return
    case = Case(options.data, name, model, split)
    if who != "parsimon":
        run(options, "parsimon", *key)
    with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
        if who == "parsimon":
            found = ours(case)
        else:
            found = PEERS[who](case, read(options.out, "parsimon", *key)["seconds"])
    path.write_text(json.dumps(found))


def speed_up(own, peer):
    """The peer's running time over our time to come near its final error, or None."""
    reached = [seconds for seconds, error in own["curve"] if error <= peer["cv_error"] + NEAR]
    return peer["seconds"] / reached[0] if reached else None


def geometric_mean(values):
    return float(np.exp(np.mean(np.log(list(values)))))


def pairs(folder, who, model, name):
    """Our run and the peer's, for each split that has both."""
    found = [[read(folder, w, model, name, split) for w in ("parsimon", who)] for split in range(3)]
    return [pair for pair in found if all(pair)]


def label_of(model, name):
    if model == "linear":
        return "logistic" if name in CLASSES else "ridge"
    return {"kernel_ridge": "kernel ridge", "svr": "SVR"}.get(model, model)


def report_hybparsimony(folder):
    """A row for each set, and then the geometric means over the runs of each model and half."""
    header("Model", "Half", "Set", "Splits", "Speed-up", *FORMS)
    groups = defaultdict(list)
    for model, classes, (half, names) in itertools.product(MODELS, (False, True), HALVES.items()):
        for name in (name for name in names if (name in CLASSES) == classes):
            if runs := pairs(folder, "hybparsimony", model, name):
                label = label_of(model, name)
                row(label, half, name, len(runs), speed_cell(runs), *side_by_side(runs))
                for group in itertools.product((label, "all"), (half, "both")):
                    groups[group] += runs
    print()
    header("Model", "Half", "Runs", "Speed-up", "Whole fit", "Features", "Test error")
    labels = dict.fromkeys([*(label for label, _ in groups if label != "all"), "all"])
    for group in itertools.product(labels, [*HALVES, "both"]):
        if runs := groups.get(group):
            seconds, size, error = (
                geometric_mean(own[key] / peer[key] for own, peer in runs)
                for key in ("seconds", "features", "test_error")
            )
            ratios = f"{1 / seconds:.1f}x", f"{size:.2f}", f"{error:.3f}"
            row(*group, len(runs), speed_cell(runs), *ratios)


def speed_cell(runs):
    speeds = [speed_up(*pair) for pair in runs]
    missed = f" ({speeds.count(None)} not reached)" * (None in speeds)
    return f"{geometric_mean(speed or 1 for speed in speeds):.0f}x{missed}"


def side_by_side(runs):
    """Ours / theirs, as means over the splits. A star marks a peer that was capped."""
    for own, _ in runs:
        own["cv_error"] = own["curve"][-1][1]
    sides = list(zip(*runs, strict=True))
    seconds, *others = (
        " / ".join(f"{np.mean([found[key] for found in side]):{form}}" for side in sides)
        for key, form in FORMS.values()
    )
    return seconds + "*" * any(peer["capped"] for _, peer in runs), *others


def matched(own, peer):
    """Whether our front has a model that is no larger than the peer's, and about as good."""
    return any(
        size <= peer["features"] and error <= MARGIN * peer["test_error"]
        for size, _, error in own["front"]
    )


def report_others(folder):
    header("Half", "Set", "Ours", *PEERS)
    for half, names in HALVES.items():
        for name in names:
            if own := pairs(folder, "parsimon", "linear", name):
                runs = [pairs(folder, who, "linear", name) for who in PEERS]
                verdicts = [f" {sum(matched(*p) for p in r)}/{len(r)}" if r else "" for r in runs]
                row(
                    half,
                    name,
                    brief(own),
                    *(brief(r) + v for r, v in zip(runs, verdicts, strict=True)),
                )


def brief(runs):
    if not runs:
        return "not run"
    error, size = (np.mean([peer[key] for _, peer in runs]) for key in ("test_error", "features"))
    return f"{error:.3f} ({size:.0f})"


def draw(folder, path):
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    cases = itertools.product(MODELS, itertools.chain(*HALVES.values()))
    shown = [(m, n, runs[0]) for m, n in cases if (runs := pairs(folder, "hybparsimony", m, n))]
    lines = -(-len(shown) // 4)
    figure = Figure(figsize=(10, 0.5 + 1.9 * lines), layout="constrained")
    for i, (model, name, runs) in enumerate(shown):
        axes = figure.add_subplot(lines, 4, i + 1, xscale="log")
        for label, found in zip(("parsimon", "hybparsimony"), runs, strict=True):
            points = [*found["curve"], [found["seconds"], found["curve"][-1][1]]]
            axes.step(*np.transpose(points), where="post", label=label)
        ends = [found["curve"][-1][1] for found in runs]
        axes.set_ylim(0.98 * min(ends), max(ends) + max(0.08 * max(ends), np.ptp(ends)))
        axes.set_title(f"{name}, {label_of(model, name)}", fontsize=10)
    figure.axes[0].legend(fontsize=8)
    figure.supxlabel("CPU seconds")
    figure.supylabel("lowest cross-validated error")
    with rc_context({"svg.fonttype": "none"}):
        figure.savefig(path, dpi=80)


def main():
    everyone, sets = ["parsimon", "hybparsimony", *PEERS], [*itertools.chain(*HALVES.values())]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--peer-python", help="the Python that has hybparsimony")
    parser.add_argument(
        "--who", nargs="*", choices=everyone, default=everyone, help="none: only report"
    )
    parser.add_argument("--sets", nargs="+", choices=sets, default=sets)
    parser.add_argument("--models", nargs="+", choices=MODELS, default=MODELS)
    parser.add_argument("--splits", type=int, choices=(1, 2, 3), default=3)
    parser.add_argument(
        "--cap", type=float, default=300, help="CPU seconds for a run of hybparsimony"
    )
    parser.add_argument("--quick", action="store_true", help="three sets, ridge and one split")
    parser.add_argument("--figure", type=Path, help="where to draw the curves")
    options = parser.parse_args()
    if "hybparsimony" in options.who and not options.peer_python:
        parser.error("hybparsimony needs --peer-python")
    vars(options).update(QUICK if options.quick else {})
    options.out.mkdir(parents=True, exist_ok=True)
    for split, model, name in itertools.product(
        range(options.splits), options.models, options.sets
    ):
        for who in options.who if model == "linear" or name not in CLASSES else ():
            run(options, who, model, name, split)
    report_hybparsimony(options.out)
    print()
    report_others(options.out)
    if options.figure:
        draw(options.out, options.figure)


if __name__ == "__main__":
    main()
