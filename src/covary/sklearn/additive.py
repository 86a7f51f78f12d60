"""`additive` as a regressor and a classifier."""

from __future__ import annotations

from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import RegressorMixin

from covary._data.kinds.declared import Kinds
from covary._engine.choosing import Names
from covary._engine.memory import MemorySource
from covary._engine.opening import Data
from covary._numeric.arrays import Array
from covary.errors import check_choice
from covary.gam.additive import additive
from covary.gam.specification import Pairs
from covary.sklearn.supervised import Classifier, Supervised, as_numbers


class AdditiveRegression(RegressorMixin, Supervised):
    """`covary.additive` as a regressor. It takes categories, dates and missing values as they are.

    Attributes:
        model_: the fitted `Additive`, with its curves, pairs and importances.

    Example:
        >>> import numpy as np
        >>> from covary.sklearn import AdditiveRegression
        >>> x = np.linspace(-3, 3, 200)
        >>> AdditiveRegression().fit(x[:, None], np.abs(x)).predict([[-2]]).round(1).tolist()
        [2.0]
    """

    def __init__(
        self,
        *,
        pairs: Pairs = "auto",
        family: str = "auto",
        exclude: Names | None = None,
        kinds: Kinds | None = None,
    ) -> None:
        self.pairs = pairs
        self.family = family
        self.exclude = exclude
        self.kinds = kinds

    def fit(self, X: Data, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Fit the model. Whole weights count as copies of a row, and any others as precisions."""
        check_choice("family", self.family, ("auto", "linear", "poisson"))
        source, keywords = self._training_rows(X, as_numbers(self._required(y)), sample_weight)
        source = source.with_kinds({keywords["target"]: "continuous"})  # Two values are still no classes.
        self.model_ = additive(source, **keywords, **self.get_params())
        return self

    def predict(self, X: Data) -> Array:
        """The target's mean for each row."""
        rows = self._new_rows(X)
        return np.asarray(self.model_.predict(rows))


class AdditiveClassification(Classifier):
    """`covary.additive` as a classifier. It takes categories, dates and missing values as they are.

    Attributes:
        model_: the fitted `Additive`. Its classes are indices into `classes_`.
        classes_: the classes, in the order of `predict_proba`.

    Example:
        >>> import numpy as np
        >>> from covary.sklearn import AdditiveClassification
        >>> x = np.linspace(-3, 3, 200)
        >>> y = np.where(np.abs(x) < 1, "near", "far")
        >>> AdditiveClassification().fit(x[:, None], y).predict([[0], [2]]).tolist()
        ['near', 'far']
    """

    def __init__(
        self, *, pairs: Pairs = "auto", exclude: Names | None = None, kinds: Kinds | None = None
    ) -> None:
        self.pairs = pairs
        self.exclude = exclude
        self.kinds = kinds

    def fit(self, X: Data, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Fit the model. Whole weights count as copies of a row, and any others as precisions."""
        source, keywords = self._training_rows(X, self._class_indices(y, sample_weight), sample_weight)
        self.model_ = additive(source, family="logistic", **keywords, **self.get_params())
        return self

    def _probabilities(self, rows: MemorySource) -> Array:
        return np.asarray(self.model_.predict(rows))
