"""The feature-search suite: its sets, splits, folds and errors. It needs no parsimon."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import get_scorer
from sklearn.model_selection import KFold, StratifiedKFold, train_test_split
from sklearn.preprocessing import StandardScaler

#: The defaults were tuned on the first half alone.
HALVES = {
    "tuning": ("crime", "tecator", "dow_chemical", "bank32nh", "sonar", "madelon"),
    "held-out": ("ailerons", "puma32H", "blog", "spambase", "libras", "prostate_ge"),
}
CLASSES = ("sonar", "madelon", "spambase", "libras", "prostate_ge")
#: "linear" is ridge, or logistic regression on classes. The others run on regression sets.
MODELS = ("linear", "kernel_ridge", "svr", "tree")


@dataclass
class Case:
    """One model on one 75/25 split of one set, standardised by its training rows."""

    data: Path
    name: str
    model: str
    split: int

    def __post_init__(self):
        self.classify = self.name in CLASSES
        folder = "classification" if self.classify else "regression"
        table = pd.read_csv(Path(self.data, folder, f"{self.name}.csv.gz"))
        most = 2000 if self.model == "kernel_ridge" else 5000
        table = table.sample(most, random_state=0) if len(table) > most else table
        X, y = table.drop(columns="target").to_numpy(float), table["target"].to_numpy(float)
        if self.classify:
            y = np.unique(y, return_inverse=True)[1]
        X, X_test, y, y_test = train_test_split(
            X, y, test_size=0.25, random_state=self.split, stratify=y if self.classify else None
        )
        scaler = StandardScaler().fit(X)
        self.X, self.X_test = scaler.transform(X), scaler.transform(X_test)
        if not self.classify:
            y, y_test = (y - y.mean()) / y.std(), (y_test - y.mean()) / y.std()
        self.y, self.y_test = y, y_test
        self.cv = (StratifiedKFold if self.classify else KFold)(5, shuffle=True, random_state=0)
        self.scoring = "neg_log_loss" if self.classify else "neg_root_mean_squared_error"

    def test_error(self, fitted, support):
        """RMSE or log loss on the test rows, of a model that was fitted on these columns."""
        return -float(get_scorer(self.scoring)(fitted, self.X_test[:, support], self.y_test))
