"""`regress` as a regressor and a classifier."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import RegressorMixin

from covary._data.column import Level
from covary._data.kinds.declared import Kinds
from covary._engine.memory import MemorySource
from covary._engine.opening import Data
from covary._numeric.arrays import Array
from covary.errors import CovaryError
from covary.regression.families.registry import FAMILIES
from covary.regression.regress import regress
from covary.sklearn.stand_ins import StandIns
from covary.sklearn.supervised import Classifier, Supervised, as_numbers


class _LinearModel(Supervised):
    intercept: bool

    def _fit_model(self, source: MemorySource, keywords: Mapping[str, Any]) -> None:
        options = self.get_params() | keywords
        if not options["penalty"]:
            options["alpha"] = "cv"  # The default. A grid search may set alpha where there is no penalty.
        self.model_ = regress(source, absorb=[], **options)  # `coef_` lists every level.
        self._stand_ins = StandIns.of(self.model_, source)

    def _coefficients(self) -> tuple[list[str], Array, Array]:
        """The terms' names, their coefficients and the intercepts, with one row for each equation."""
        model = self.model_
        n_equations = len(model.classes) - 1 if model.classes else 1
        estimates = np.nan_to_num(model.estimate)
        names = [term.partition(": ")[2] for term in model.terms] if model.classes else model.terms

        terms: list[str] = []
        blocks = []
        for name in self._columns:
            indices = list(model._spans.get(name, ()))
            terms += [names[index] for index in indices[::n_equations]] or [name]
            blocks.append(estimates[indices] if indices else np.zeros(n_equations))
        intercepts = estimates[:n_equations] if self.intercept else np.zeros(n_equations)
        return terms, np.concatenate(blocks).reshape(-1, n_equations).T, intercepts


class Regression(RegressorMixin, _LinearModel):
    """`covary.regress` as a regressor, with the same options. Missing values get an indicator.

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

    def __init__(
        self,
        *,
        family: str = "linear",
        intercept: bool = True,
        reference: Mapping[str, Level] | None = None,
        se: str | None = None,
        missing: str = "indicator",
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
        y = self._required(y)
        family = FAMILIES.get(self.family)  # With "auto" there is none yet, and the target may be classes.
        if family is not None and not family.predicts_class:
            y = as_numbers(y)
        self._fit_model(*self._training_rows(X, y, sample_weight))
        if self.model_.classes is not None:
            raise CovaryError(
                "A regressor predicts one number for each row, and the {family} family gives a probability "
                "for each class. Use Classification, or covary.regress.",
                code="option_does_not_apply",
                family=self.model_.family,
            )

        self.terms_, coefficients, intercepts = self._coefficients()
        self.coef_ = coefficients[0]
        self.intercept_ = float(intercepts[0])
        return self

    def predict(self, X: Data) -> Array:
        """The target's mean for each row, or under a logistic model its probability."""
        rows = self._new_rows(X)
        return self._stand_ins.predict(rows)


class Classification(Classifier, _LinearModel):
    """`covary.regress` as a classifier: logistic for two classes, and multinomial for more.

    Attributes:
        model_: the fitted `Model`, with the table of estimates. Its classes are indices into `classes_`.
        classes_: the classes, in the order of `predict_proba`.
        terms_: the names of the coefficients, in the order of the columns.
        coef_: log odds against the first class. For two classes there is one row, and otherwise one for each.
        intercept_: the intercepts of those rows.

    Example:
        >>> from covary.sklearn import Classification
        >>> X, y = [[0], [0], [0], [0], [1], [1], [1], [1]], list("aaababbb")
        >>> Classification().fit(X, y).predict_proba([[1]]).round(6).tolist()
        [[0.25, 0.75]]
    """

    def __init__(
        self,
        *,
        intercept: bool = True,
        reference: Mapping[str, Level] | None = None,
        se: str | None = None,
        missing: str = "indicator",
        penalty: str | None = None,
        alpha: float | str = "cv",
        l1_ratio: float = 0.5,
        standardize: bool = True,
        kinds: Kinds | None = None,
    ) -> None:
        self.intercept = intercept
        self.reference = reference
        self.se = se
        self.missing = missing
        self.penalty = penalty
        self.alpha = alpha
        self.l1_ratio = l1_ratio
        self.standardize = standardize
        self.kinds = kinds

    def fit(self, X: Data, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Fit the model. Whole weights count as copies of a row, and any others as precisions."""
        source, keywords = self._training_rows(X, self._class_indices(y, sample_weight), sample_weight)
        is_multinomial = len(self.classes_) > 2
        keywords["family"] = "multinomial" if is_multinomial else "logistic"
        if is_multinomial:
            keywords["reference"] = {**(self.reference or {}), keywords["target"]: 0}
        self._fit_model(source, keywords)

        self.terms_, self.coef_, self.intercept_ = self._coefficients()
        if is_multinomial:
            self.coef_ = np.insert(self.coef_, 0, 0.0, axis=0)
            self.intercept_ = np.insert(self.intercept_, 0, 0.0)
        return self

    def _probabilities(self, rows: MemorySource) -> Array:
        return self._stand_ins.predict(rows)
