"""`regress` as a regressor."""

from __future__ import annotations

from collections.abc import Mapping
from functools import partial
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import RegressorMixin
from sklearn.utils.validation import check_array

from covary._data.column import Level
from covary._data.frames import as_table
from covary._data.kinds.declared import Kinds
from covary._data.table import Table
from covary._engine.memory import MemorySource
from covary._engine.opening import Data
from covary._numeric.arrays import Array
from covary.errors import CovaryError
from covary.regression.families.registry import FAMILIES
from covary.regression.regress import regress
from covary.sklearn.base import Estimator, join_columns


class Regression(RegressorMixin, Estimator):
    """`covary.regress` as a regressor, with the same options.

    Attributes:
        model_: the fitted `Model`, with the table of estimates.
        terms_: the names of the coefficients, in the order of the columns.
        coef_: the coefficients, with 0 for what the model left out.
        intercept_: the intercept, or 0 without one.

    Example:
        >>> from covary.sklearn import Regression
        >>> Regression().fit([[0], [1], [2], [3]], [1, 3, 5, 7]).predict([[10]]).round(6).tolist()
        [21.0]
    """

    _allows_missing = False

    def __init__(
        self,
        *,
        family: str = "linear",
        intercept: bool = True,
        reference: Mapping[str, Level] | None = None,
        se: str | None = None,
        missing: str = "complete",
        log_target: bool = False,
        penalty: str | None = None,
        alpha: float | str = "cv",
        l1_ratio: float = 0.5,
        standardize: bool = True,
        kinds: Kinds | None = None,
    ) -> None:
        self.family = family
        self.intercept = intercept
        self.reference = reference
        self.se = se
        self.missing = missing
        self.log_target = log_target
        self.penalty = penalty
        self.alpha = alpha
        self.l1_ratio = l1_ratio
        self.standardize = standardize
        self.kinds = kinds

    def fit(self, X: Data, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Fit the model. Whole weights count as copies of a row, and any others as precisions."""
        if y is None:
            # scikit-learn's checks look for these words.
            raise CovaryError(
                "Regression requires y to be passed, but the target y is None.", code="option_required"
            )
        family = FAMILIES.get(self.family)  # With "auto" there is none yet, and the target may be classes.
        if family is not None and not family.predicts_class:
            y = check_array(y, ensure_2d=False, dtype=np.float64, input_name="y")
        source, names = join_columns(self._validate(X, fitting=True), y=y, sample_weight=sample_weight)

        options = self.get_params()
        if not self.penalty:
            options["alpha"] = "cv"  # The default. A grid search may set alpha where there is no penalty.
        if sample_weight is not None:
            options["weights"] = names["sample_weight"]
            options["weight_kind"] = _weight_kind(sample_weight)

        model = regress(source, names["y"], absorb=[], **options)  # `coef_` lists every level.
        if model.classes is not None:
            raise CovaryError(
                "A regressor predicts one number for each row, and the {family} family gives a probability "
                "for each class. Use covary.regress.",
                code="option_does_not_apply",
                family=model.family,
            )
        self.model_ = model
        self._columns = source.names[: self.n_features_in_]
        self._set_coefficients()
        return self

    def _set_coefficients(self) -> None:
        estimates = np.nan_to_num(self.model_.estimate)
        self.terms_: list[str] = []
        coefficients = []
        for name in self._columns:
            indices = self.model_._spans.get(name, ())
            self.terms_ += [self.model_.terms[index] for index in indices] or [name]
            coefficients += [estimates[index] for index in indices] or [0.0]
        self.coef_ = np.array(coefficients)
        self.intercept_ = float(estimates[0]) if self.intercept else 0.0

    def predict(self, X: Data) -> Array:
        """The target's mean for each row, or under a logistic model its probability."""
        table = as_table(self._validate(X, fitting=False))
        # The columns are named here, because the model would expect an array to hold the weights too.
        stores = {
            fitted_name: partial(table.store, name)
            for fitted_name, name in zip(self._columns, table.names, strict=True)
        }
        return self.model_.predict(MemorySource(Table(stores, table.rows, "dict", None)))


def _weight_kind(sample_weight: ArrayLike) -> str:
    """scikit-learn reads a whole weight as that many copies of the row."""
    weights = np.asarray(sample_weight, dtype=np.float64)
    if not weights.any():
        raise CovaryError(
            "Every sample_weight is zero. Give some rows a weight above zero.", code="zero_weights"
        )
    return "precision" if (weights % 1).any() else "frequency"
