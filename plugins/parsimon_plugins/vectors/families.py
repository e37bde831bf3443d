"""Model families: what to search, and what makes one member more complex than another.

The ranges and the measures follow the authors of GA-PARSIMONY. Estimators are named by their
paths, so that listing the families does not import scikit-learn.
"""

import re
from collections.abc import Callable, Mapping
from pkgutil import resolve_name
from typing import Any, ClassVar

import numpy as np

from parsimon_core import Model, ParsimonError
from parsimon_plugins.vectors.genes import Integer, Real

ALPHA = Real(1e-5, 1e5, log=True)
C = Real(1e-5, 1e3, log=True)
RATE = Real(0.02, 0.5, log=True)
LEAVES = Integer(2, 64, log=True)


class SklearnFamily(Model):
    """A base for a family of a regressor, a classifier or both."""

    regressor: ClassVar[str | None] = None
    classifier: ClassVar[str | None] = None
    #: The settings that `build` gives the estimator.
    options: ClassVar[Mapping[str, Any]] = {}
    #: Whether `build` puts a `StandardScaler` in front.
    scaled: ClassVar[bool] = True
    #: Settings for the fits on folds, which change no prediction.
    fold_settings: ClassVar[Mapping[str, Any]] = {}
    #: The path of the family's class in `shortcuts`.
    shortcut: ClassVar[str | None] = None
    #: Whether a linear model can tell which features suit it.
    linear: ClassVar[bool] = False
    #: What a row counts for, where a search tries fewer candidates on many rows.
    row_cost: ClassVar[float] = 1.0

    def build(self, classify: bool) -> Any:
        from sklearn.pipeline import Pipeline
        from sklearn.preprocessing import StandardScaler

        if not (path := self.classifier if classify else self.regressor):
            return None
        try:
            model = resolve_name(path)(**self.options)
        except ModuleNotFoundError as error:
            raise ParsimonError(f"The {self} needs a package: pip install {error.name}") from None
        return Pipeline([("scale", StandardScaler()), ("model", model)]) if self.scaled else model

    def covers(self, estimator: Any) -> bool:
        paths = [path for path in (self.regressor, self.classifier) if path]
        lineage = {base.__name__ for base in type(estimator).__mro__}
        return any(
            path.partition(":")[2] in lineage
            and isinstance(estimator, resolve_name(path))
            and self.space(estimator, 2).keys() <= estimator.get_params().keys()
            for path in paths
        )

    def rules_of_thumb(self, estimator: Any, features: int) -> Mapping[str, float]:
        """Good first values for searched settings that the estimator does not give as numbers."""
        return {}

    def fast_scorer(self, problem: Any) -> Callable[..., Any] | None:
        if not self.shortcut:
            return None
        return resolve_name(f"{__package__}.shortcuts.{self.shortcut}").covering(problem)


class _Linear(SklearnFamily):
    linear, row_cost = True, 0.0

    def space(self, estimator: Any, rows: int) -> Mapping[str, Any]:
        return {"alpha": ALPHA}

    def inner_complexity(self, fitted: Any) -> float:
        return float(np.square(fitted.coef_).sum())


class Ridge(_Linear):
    """Ridge regression. Inner complexity: the sum of squared coefficients."""

    name = "ridge"
    regressor = "sklearn.linear_model:Ridge"
    classifier = "sklearn.linear_model:RidgeClassifier"
    shortcut = "linear:RidgeShortcut"


class LeastSquares(_Linear):
    """Linear regression. Inner complexity: the sum of squared coefficients."""

    name = "linear"
    regressor = "sklearn.linear_model:LinearRegression"
    shortcut = "linear:LeastSquaresShortcut"

    def space(self, estimator: Any, rows: int) -> Mapping[str, Any]:
        return {}


class ElasticNet(_Linear):
    """The elastic net. Inner complexity: the sum of squared coefficients."""

    name = "elastic_net"
    regressor = "sklearn.linear_model:ElasticNet"
    shortcut = "linear:ElasticNetShortcut"

    def space(self, estimator: Any, rows: int) -> Mapping[str, Any]:
        return {"alpha": ALPHA, "l1_ratio": Real(0.05, 1.0)}


class Lasso(_Linear):
    """The lasso. Inner complexity: the sum of squared coefficients."""

    name = "lasso"
    regressor = "sklearn.linear_model:Lasso"
    shortcut = "linear:LassoShortcut"


class Logistic(_Linear):
    """Logistic regression. Inner complexity: the sum of squared coefficients."""

    name = "logistic"
    classifier = "sklearn.linear_model:LogisticRegression"
    shortcut = "logistic:LogisticShortcut"

    def space(self, estimator: Any, rows: int) -> Mapping[str, Any]:
        # scikit-learn refuses alpha beside its inverse C, which is a word unless the user sets it.
        has_c = not isinstance(getattr(estimator, "C", ""), str)
        return {"C": C} if has_c else {"alpha": Real(1e-3, 1e5, log=True)}


class _Kernel(SklearnFamily):
    def rules_of_thumb(self, estimator: Any, features: int) -> Mapping[str, float]:
        return {"gamma": 1 / features} if estimator.gamma in (None, "scale", "auto") else {}


class KernelRidge(_Kernel):
    """Kernel ridge regression. Inner complexity: the sum of squared dual coefficients."""

    name = "kernel_ridge"
    regressor = "sklearn.kernel_ridge:KernelRidge"
    options: ClassVar = {"kernel": "rbf"}
    shortcut, row_cost = "kernel:KernelRidgeShortcut", 0.5

    def space(self, estimator: Any, rows: int) -> Mapping[str, Any]:
        return {"alpha": ALPHA, **_gamma(estimator, 1e3)}

    def inner_complexity(self, fitted: Any) -> float:
        return float(np.square(fitted.dual_coef_).sum())


class Svm(_Kernel):
    """Support vector machines. Inner complexity: the number of support vectors."""

    name = "svm"
    regressor = "sklearn.svm:SVR"
    classifier = "sklearn.svm:SVC"

    def space(self, estimator: Any, rows: int) -> Mapping[str, Any]:
        return {"C": C, **_gamma(estimator, 1.0)}

    def inner_complexity(self, fitted: Any) -> float:
        return len(fitted.support_)


class Mlp(SklearnFamily):
    """A neural network with one hidden layer. Inner complexity: the sum of squared weights."""

    name = "mlp"
    regressor = "sklearn.neural_network:MLPRegressor"
    classifier = "sklearn.neural_network:MLPClassifier"
    options: ClassVar = {"solver": "lbfgs"}

    def space(self, estimator: Any, rows: int) -> Mapping[str, Any]:
        return {"hidden_layer_sizes": Integer(1, 25), "alpha": ALPHA}

    def inner_complexity(self, fitted: Any) -> float:
        return float(sum(np.square(weights).sum() for weights in fitted.coefs_))


class Knn(SklearnFamily):
    """k nearest neighbours. Inner complexity: 1/k."""

    name = "knn"
    regressor = "sklearn.neighbors:KNeighborsRegressor"
    classifier = "sklearn.neighbors:KNeighborsClassifier"
    options: ClassVar = {"algorithm": "brute"}  # skops does not trust a stored search tree
    shortcut = "neighbours:NeighboursShortcut"

    def space(self, estimator: Any, rows: int) -> Mapping[str, Any]:
        return {"n_neighbors": Integer(1, min(50, rows)), "p": Integer(1, 3)}

    def inner_complexity(self, fitted: Any) -> float:
        return 1 / fitted.n_neighbors


class Tree(SklearnFamily):
    """A decision tree. Inner complexity: the number of leaves."""

    name = "tree"
    regressor = "sklearn.tree:DecisionTreeRegressor"
    classifier = "sklearn.tree:DecisionTreeClassifier"
    scaled, row_cost = False, 0.25

    def space(self, estimator: Any, rows: int) -> Mapping[str, Any]:
        return {"max_depth": Integer(2, 30), "min_samples_split": Integer(2, 25)}

    def inner_complexity(self, fitted: Any) -> float:
        return fitted.get_n_leaves()


class Forest(Tree):
    """A random forest. Inner complexity: the number of leaves in all its trees."""

    name = "forest"
    regressor = "sklearn.ensemble:RandomForestRegressor"
    classifier = "sklearn.ensemble:RandomForestClassifier"
    row_cost = 1.0

    def space(self, estimator: Any, rows: int) -> Mapping[str, Any]:
        return {**super().space(estimator, rows), "n_estimators": Integer(10, 500)}

    def inner_complexity(self, fitted: Any) -> float:
        return sum(tree.get_n_leaves() for tree in np.ravel(fitted.estimators_))


class Boosting(Forest):
    """Gradient boosting. Inner complexity: the number of leaves in all its trees."""

    name = "boosting"
    regressor = "sklearn.ensemble:GradientBoostingRegressor"
    classifier = "sklearn.ensemble:GradientBoostingClassifier"


class HistBoosting(SklearnFamily):
    """Histogram gradient boosting. Inner complexity: the most leaves that its trees may have."""

    name = "hist_boosting"
    regressor = "sklearn.ensemble:HistGradientBoostingRegressor"
    classifier = "sklearn.ensemble:HistGradientBoostingClassifier"
    scaled = False

    def space(self, estimator: Any, rows: int) -> Mapping[str, Any]:
        return {"learning_rate": RATE, "max_leaf_nodes": LEAVES, "min_samples_leaf": _leaf(rows)}

    def inner_complexity(self, fitted: Any) -> float:
        return fitted.n_iter_ * (fitted.max_leaf_nodes or 2 ** (fitted.max_depth or 30))


class LightGbm(SklearnFamily):
    """LightGBM, if it is installed. Inner complexity: the number of leaves in all its trees."""

    name = "lightgbm"
    regressor = "lightgbm:LGBMRegressor"
    classifier = "lightgbm:LGBMClassifier"
    options: ClassVar = {"verbose": -1}
    fold_settings: ClassVar = {"verbose": -1, "n_jobs": 1}
    scaled = False

    def space(self, estimator: Any, rows: int) -> Mapping[str, Any]:
        return {"learning_rate": RATE, "num_leaves": LEAVES, "min_child_samples": _leaf(rows)}

    def inner_complexity(self, fitted: Any) -> float:
        return sum(map(int, re.findall(r"\nnum_leaves=(\d+)", fitted.booster_.model_to_string())))


class XgBoost(SklearnFamily):
    """XGBoost, if it is installed. Inner complexity: the number of leaves in all its trees."""

    name = "xgboost"
    regressor = "xgboost:XGBRegressor"
    classifier = "xgboost:XGBClassifier"
    fold_settings: ClassVar = {"n_jobs": 1}
    scaled = False

    def space(self, estimator: Any, rows: int) -> Mapping[str, Any]:
        weight = Real(0.1, 30, log=True)
        return {"learning_rate": RATE, "max_depth": Integer(1, 8), "min_child_weight": weight}

    def inner_complexity(self, fitted: Any) -> float:
        return sum(tree.count("leaf=") for tree in fitted.get_booster().get_dump())


def _leaf(rows: int) -> Integer:
    """The range of the fewest rows in a leaf."""
    return Integer(2, max(2, min(100, rows // 4)), log=True)


def _gamma(estimator: Any, highest: float) -> dict[str, Real]:
    return {} if estimator.kernel == "linear" else {"gamma": Real(1e-5, highest, log=True)}
