"""The first step of a returned model whose estimator cannot take text, dates or gaps itself."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from parsimon.inputs import column_names
from parsimon_core import Array
from parsimon_plugins.columns import Encoding


class ColumnEncoder(TransformerMixin, BaseEstimator):
    """Make indicators of text and numbers of dates, and fill gaps from the training rows.

    `encoding_` holds plain values alone, so a saved model loads without running code.
    """

    def fit(self, X: Any, y: Any = None) -> Self:
        validate_data(self, X, skip_check_array=True)
        self.encoding_ = Encoding.fit(X, column_names(X, self.n_features_in_)).to_json()
        return self

    def transform(self, X: Any) -> Array:
        return self._encoding().transform(X)

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        return np.array(self._encoding().names, object)

    def _encoding(self) -> Encoding:
        check_is_fitted(self)
        return Encoding.from_json(self.encoding_)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags
