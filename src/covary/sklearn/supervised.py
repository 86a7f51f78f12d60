"""What the estimators that predict share: their targets, their weights, and the names of their columns."""

from __future__ import annotations

from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_array, column_or_1d

from covary._data.frames import as_table
from covary._data.table import Table
from covary._engine.memory import MemorySource
from covary._engine.opening import Data
from covary._numeric.arrays import Array, Matrix
from covary.errors import CovaryError
from covary.sklearn.base import Estimator, join_columns


class Supervised(Estimator):
    def _training_rows(
        self, X: Data, y: ArrayLike, sample_weight: ArrayLike | None
    ) -> tuple[MemorySource, dict[str, Any]]:
        """One table of everything, and the keywords that give its target and weights."""
        source, names = join_columns(self._validate(X, fitting=True), y=y, sample_weight=sample_weight)
        self._columns = source.names[: self.n_features_in_]

        keywords = {"target": names["y"]}
        if sample_weight is not None:
            keywords["weights"] = names["sample_weight"]
            keywords["weight_kind"] = _weight_kind(sample_weight)
        return source, keywords

    def _new_rows(self, X: Data) -> MemorySource:
        """Under the names of the fit, because a model would expect an array to hold the weights too."""
        table = as_table(self._validate(X, fitting=False))
        stores = {
            fitted_name: partial(table.store, name)
            for fitted_name, name in zip(self._columns, table.names, strict=True)
        }
        return MemorySource(Table(stores, table.rows, "dict", None))

    def _required(self, y: ArrayLike | None) -> ArrayLike:
        if y is None:
            # scikit-learn's checks look for these words.
            raise CovaryError(
                "{estimator} requires y to be passed, but the target y is None.",
                code="option_required",
                estimator=type(self).__name__,
            )
        return y


class Classifier(ClassifierMixin, Supervised):
    """The model sees each class as its index in `classes_`, so its probabilities come in that order."""

    classes_: Array

    def predict_proba(self, X: Data) -> Matrix:
        """Each row's probability of each of `classes_`."""
        probabilities = self._probabilities(self._new_rows(X))
        if probabilities.ndim == 1:
            return np.column_stack([1 - probabilities, probabilities])
        return probabilities

    def predict(self, X: Data) -> Array:
        """Each row's most probable class."""
        probabilities = self.predict_proba(X)
        return self.classes_[probabilities.argmax(axis=1)]

    def _probabilities(self, rows: MemorySource) -> Array:
        raise NotImplementedError

    def _class_indices(self, y: ArrayLike | None, sample_weight: ArrayLike | None) -> Array:
        labels = check_array(column_or_1d(self._required(y), warn=True), ensure_2d=False, dtype=None)
        check_classification_targets(labels)
        self.classes_, indices = np.unique(labels, return_inverse=True)

        weights = np.asarray(sample_weight, np.float64)
        totals = np.bincount(indices, weights if weights.shape == indices.shape else None)
        if np.count_nonzero(totals) == 1:
            raise CovaryError("y has only one class. Give rows of two or more.", code="constant_target")
        return indices


def as_numbers(y: ArrayLike) -> Array:
    return check_array(y, ensure_2d=False, dtype=np.float64, input_name="y")


def _weight_kind(sample_weight: ArrayLike) -> str:
    """scikit-learn reads a whole weight as that many copies of the row."""
    weights = np.asarray(sample_weight, dtype=np.float64)
    if not weights.any():
        raise CovaryError(
            "Every sample_weight is zero. Give some rows a weight above zero.", code="zero_weights"
        )
    return "precision" if (weights % 1).any() else "frequency"
