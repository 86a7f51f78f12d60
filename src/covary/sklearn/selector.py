"""`select` as a feature selector."""

from __future__ import annotations

from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.feature_selection import SelectorMixin
from sklearn.utils.validation import check_is_fitted

from covary._data.kinds.declared import Kinds
from covary._engine.choosing import Names
from covary._engine.opening import Data
from covary._numeric.arrays import Mask
from covary.selection.pruning import MaxCorrelation, select
from covary.sklearn.base import Estimator, join_columns


class Selector(SelectorMixin, Estimator):
    """`covary.select` as a feature selector, with `y` as its target.

    Attributes:
        selection_: the `Selection`, with the reason for each column that was dropped.
        support_: whether each column is kept.

    Example:
        >>> from covary.sklearn import Selector
        >>> Selector().fit([[1, 10, 5], [2, 20, 9], [4, 40, 6], [3, 30, 1]]).get_feature_names_out().tolist()
        ['x0', 'x2']
    """

    def __init__(
        self,
        *,
        max_correlation: MaxCorrelation = "auto",
        min_variance: float | None = None,
        max_vif: float | None = None,
        k: int | None = None,
        exclude: Names | None = None,
        kinds: Kinds | None = None,
    ) -> None:
        self.max_correlation = max_correlation
        self.min_variance = min_variance
        self.max_vif = max_vif
        self.k = k
        self.exclude = exclude
        self.kinds = kinds

    def fit(self, X: Data, y: ArrayLike | None = None) -> Self:
        """Choose the columns to keep."""
        source, names = join_columns(self._validate(X, fitting=True), y=y)
        self.selection_ = select(source, target=names.get("y"), **self.get_params())

        # Identifiers and free text are not features, so skipped columns go too.
        removed = self.selection_.dropped.keys() | self.selection_.skipped.keys()
        self.support_ = np.array([name not in removed for name in source.names[: self.n_features_in_]])
        return self

    def _get_support_mask(self) -> Mask:
        check_is_fitted(self)
        return self.support_
