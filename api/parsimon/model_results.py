"""Every candidate of a model search, in the form of scikit-learn's `cv_results_`."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from scipy.stats import rankdata

from parsimon_plugins.vectors.cross_validation import Trial
from parsimon_plugins.vectors.representation import Candidate


def cv_results(tried: Iterable[tuple[Candidate, Trial]], folds: int) -> dict[str, Any]:
    """A fold that was not fitted has NaN for its score, and so has that candidate's mean."""
    candidates, trials = zip(*tried, strict=True)
    scores = np.full((len(trials), folds), np.nan)
    for row, trial in zip(scores, trials, strict=True):
        row[: len(trial["scores"])] = trial["scores"]
    means, failed = scores.mean(axis=1), [bool(trial["failure"]) for trial in trials]
    parameters = [candidate.parameters for candidate in candidates]
    return {
        "params": parameters,
        **{
            f"param_{name}": np.fromiter((own[name] for own in parameters), object)
            for name in parameters[0]
        },
        "support": [candidate.support for candidate in candidates],
        "n_features": np.array([candidate.support.sum() for candidate in candidates]),
        **{f"split{fold}_test_score": scores[:, fold] for fold in range(folds)},
        "mean_test_score": means,
        "std_test_score": scores.std(axis=1),
        "rank_test_score": rankdata(np.where(np.isnan(means), np.inf, -means), "min").astype(int),
        "status": np.select([failed, np.isnan(means)], ["failed", "dropped"], "scored"),
        "generation": np.array([trial["generation"] for trial in trials]),
    }


def index_of(candidate: Candidate, results: dict[str, Any]) -> int:
    return next(
        i
        for i, (support, own) in enumerate(zip(results["support"], results["params"], strict=True))
        if np.array_equal(support, candidate.support)
        and all(own[k] is v or repr(own[k]) == repr(v) for k, v in candidate.parameters.items())
    )
