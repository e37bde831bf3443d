"""The GP paper's statistics on a table of runs."""

import math
from collections.abc import Sequence
from itertools import permutations

import numpy as np
import pandas as pd
from scipy.stats import mannwhitneyu

from parsimon_core import Array

LEVEL = 0.05


def most_accurate_quarter(runs: pd.DataFrame, error: str) -> pd.DataFrame:
    """Of each recipe's runs on each data set. Ties go to the smaller."""
    groups = runs.groupby(["dataset", "recipe"], sort=False)
    best = [g.sort_values([error, "size"]).index[: math.ceil(len(g) / 4)] for _, g in groups]
    return runs.loc[sorted(index for indices in best for index in indices)]


def summarise(runs: pd.DataFrame, measures: Sequence[str]) -> pd.DataFrame:
    """Mean, sample deviation and median of each measure. The first measure is the error."""
    subsets = {"all": runs, "best quarter": most_accurate_quarter(runs, measures[0])}
    rows = []
    for subset, some in subsets.items():
        for (dataset, recipe), group in some.groupby(["dataset", "recipe"], sort=False):
            row = {"dataset": dataset, "subset": subset, "recipe": recipe, "runs": len(group)}
            with np.errstate(invalid="ignore"):
                for name in measures:
                    figures = group[name].agg(["mean", "std", "median"])
                    row |= {f"{name} {what}": value for what, value in figures.items()}
            rows.append(row)
    return pd.DataFrame(rows)


def compare(runs: pd.DataFrame, measures: Sequence[str]) -> pd.DataFrame:
    """One-tailed Mann-Whitney U tests that `lower` tends to be below `higher`.

    `effect` is the chance of that for two random runs (Vargha and Delaney's A). Both directions of
    each pair are tested, and Holm's correction runs over all tests of one measure on one data set.
    """
    rows = []
    for dataset, some in runs.groupby("dataset", sort=False):
        pairs = list(permutations(some.groupby("recipe", sort=False), 2))
        for measure in measures:
            tests = [
                mannwhitneyu(a[measure], b[measure], alternative="less") for (_, a), (_, b) in pairs
            ]
            corrected = holm(np.nan_to_num([test.pvalue for test in tests], nan=1))
            for ((lower, a), (higher, b)), test, p in zip(pairs, tests, corrected, strict=True):
                effect = 1 - test.statistic / (len(a) * len(b))
                rows.append((dataset, measure, lower, higher, effect, test.pvalue, p, p <= LEVEL))
    names = ["dataset", "measure", "lower", "higher", "effect", "p", "p_holm", "significant"]
    return pd.DataFrame(rows, columns=names)


def holm(p: Array) -> Array:
    order, corrected = p.argsort(), np.empty(len(p))
    corrected[order] = np.maximum.accumulate(p[order] * np.arange(len(p), 0, -1)).clip(max=1)
    return corrected
