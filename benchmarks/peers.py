"""The formula searches that parsimon is measured against, each on one thread."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from sklearn.ensemble import HistGradientBoostingRegressor, RandomForestRegressor
from sklearn.linear_model import RidgeCV
from sklearn.preprocessing import StandardScaler

from parsimon_core import Array

FOR_DATA = "add,sub,mul,aq,sin,square,constant,variable"
FOR_LAWS = "add,sub,mul,div,sin,cos,exp,log,sqrt,square,constant,variable"


class Fitted(NamedTuple):
    predict: Callable[[Array], Array]
    size: float = np.nan
    model: Any = None


def standardised(fit: Callable[..., Fitted]) -> Callable[..., Fitted]:
    def scaled_fit(X: Array, y: Array, *arguments: Any) -> Fitted:
        scaler = StandardScaler().fit(X)
        inner = fit(scaler.transform(X), (y - y.mean()) / y.std(), *arguments)
        return inner._replace(
            predict=lambda rows: inner.predict(scaler.transform(rows)) * y.std() + y.mean()
        )

    return scaled_fit


def operon(X: Array, y: Array, seed: int, seconds: int, symbols: str = FOR_DATA) -> Fitted:
    """With the settings that suit it best; the forest that estimates the noise is not timed."""
    from pyoperon.sklearn import SymbolicRegressor

    forest = RandomForestRegressor(oob_score=True, random_state=seed).fit(X[:5000], y[:5000])
    noise = float(np.sqrt(np.mean((forest.oob_prediction_ - y[:5000]) ** 2)))
    model = SymbolicRegressor(
        allowed_symbols=symbols,
        objectives=["r2", "length"],
        optimizer="lm",
        optimizer_iterations=3,
        population_size=300,
        max_length=50,
        max_depth=10,
        generations=10**6,
        max_evaluations=10**12,
        max_time=seconds,
        n_threads=1,
        random_state=seed,
        uncertainty=[noise],
        model_selection_criterion="bayesian_information_criterion",
    ).fit(np.array(X), np.array(y))
    return Fitted(
        lambda rows: model.predict(np.array(rows)), model.stats_["model_complexity"], model
    )


def gplearn(X: Array, y: Array, seed: int, seconds: float) -> Fitted:
    """One generation at a time, until the time is up."""
    import time

    from gplearn.genetic import SymbolicRegressor

    functions = ("add", "sub", "mul", "div", "sin", "sqrt")
    model = SymbolicRegressor(
        generations=1, function_set=functions, metric="mse", random_state=seed, warm_start=True
    )
    deadline = time.perf_counter() + seconds
    while model.fit(X, y) and time.perf_counter() < deadline:
        model.generations += 1
    return Fitted(model.predict, model._program.length_)


def ridge(X: Array, y: Array, seed: int) -> Fitted:
    return Fitted(RidgeCV(np.logspace(-3, 4, 15)).fit(X, y).predict)


def boosting(X: Array, y: Array, seed: int) -> Fitted:
    return Fitted(HistGradientBoostingRegressor(random_state=seed).fit(X, y).predict)
