"""covary's steps and models as scikit-learn estimators.

Data frames may hold columns of any kinds. Other input is read as an array of numbers.
"""

from __future__ import annotations

from functools import partial
from typing import Any, Self

import numpy as np

from covary._data.frames import as_table, column_store, library_of
from covary._data.table import Table
from covary._engine.memory import MemorySource
from covary._numeric.arrays import Array, Mask
from covary.errors import CovaryError
from covary.recipes.discretization import discretize
from covary.recipes.normalization import normalize
from covary.recipes.replay import names_after
from covary.regression.regress import regress
from covary.selection.pruning import select

try:
    from sklearn.base import BaseEstimator, OneToOneFeatureMixin, RegressorMixin, TransformerMixin
    from sklearn.feature_selection import SelectorMixin
    from sklearn.utils.validation import check_array, check_is_fitted, column_or_1d, validate_data
except ImportError as error:
    raise ImportError(
        'covary.sklearn needs scikit-learn. Run pip install ".[sklearn]" in a clone of covary.'
    ) from error

__all__ = ["Discretizer", "Normalizer", "Regression", "Selector"]


class _Estimator(BaseEstimator):
    _allows_gaps = True

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = self._allows_gaps
        return tags

    def _table(self, X: Any, *, fitting: bool) -> Any:
        """A frame with named columns stays as it is, so that its categories and dates are understood."""
        if not fitting:
            check_is_fitted(self)
        is_frame = library_of(X) in ("pandas", "polars") and hasattr(X, "columns")
        if (
            is_frame
            and all(isinstance(name, str) for name in X.columns)
            and (fitting or hasattr(self, "feature_names_in_"))
        ):
            return validate_data(self, X, reset=fitting, skip_check_array=True)
        # Where gaps are allowed, covary's own pass over the rows refuses an infinity.
        finite = not self._allows_gaps
        return validate_data(self, X, reset=fitting, ensure_all_finite=finite, ensure_min_samples=1 + fitting)


def _joined(features: Any, **extra: Any) -> tuple[MemorySource, dict[str, str]]:
    """The features and further columns as one table, without a copy; and the name that each of those got."""
    table = as_table(features)
    stores, names = {name: partial(table.store, name) for name in table.names}, {}
    for role, values in extra.items():
        if values is None:
            continue
        is_series = library_of(values) in ("pandas", "polars") and not hasattr(values, "columns")
        values = values if is_series else column_or_1d(values, warn=True)
        if len(values) != table.rows:
            raise CovaryError(
                f"X has {table.rows:,} rows and {role} has {len(values):,}. Give them the same rows."
            )
        names[role] = role
        while names[role] in stores:
            names[role] += "_"
        stores[names[role]] = partial(column_store, values)
    return MemorySource(Table(stores, table.rows, table.library, None)), names


def _weight_kind(sample_weight: Any) -> str:
    """scikit-learn reads a whole weight as that many copies of the row."""
    weights = np.asarray(sample_weight, dtype=np.float64)
    if not weights.any():
        raise CovaryError("Every sample_weight is zero. Give some rows a weight above zero.")
    return "precision" if (weights % 1).any() else "frequency"


class _RecipeEstimator(OneToOneFeatureMixin, TransformerMixin, _Estimator):
    def transform(self, X: Any) -> Any:
        table = self._table(X, fitting=False)
        return self.recipe_.apply(table)

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        names = super().get_feature_names_out(input_features).tolist()
        return np.array(names_after(names, self.recipe_.steps), dtype=object)


class Normalizer(_RecipeEstimator):
    """`covary.normalize` as a transformer, with the same options. `recipe_` holds what it learnt.

    Example:
        >>> from covary.sklearn import Normalizer
        >>> Normalizer("minmax").fit([[0], [5], [10]]).transform([[2]]).tolist()
        [[0.2]]
    """

    def __init__(
        self,
        method: str = "auto",
        *,
        columns: Any = None,
        exclude: Any = None,
        axis: str = "columns",
        keep_stats: bool = False,
        ddof: int = 1,
        bounds: Any = None,
        kinds: Any = None,
    ) -> None:
        self.method, self.columns, self.exclude, self.axis = method, columns, exclude, axis
        self.keep_stats, self.ddof, self.bounds, self.kinds = keep_stats, ddof, bounds, kinds

    def fit(self, X: Any, y: Any = None) -> Self:
        self.recipe_ = normalize(self._table(X, fitting=True), **self.get_params(), recipe=True)
        return self

    def inverse_transform(self, X: Any) -> Any:
        check_is_fitted(self)
        is_named = hasattr(X, "columns") and list(X.columns) == self.get_feature_names_out().tolist()
        return self.recipe_.invert(X if is_named else check_array(X, dtype=None, ensure_all_finite=False))


class Discretizer(_RecipeEstimator):
    """`covary.discretize` as a transformer, with the same options. `recipe_` holds the edges.

    Example:
        >>> from covary.sklearn import Discretizer
        >>> Discretizer(2).fit([[1], [2], [3], [4]]).transform([[0], [9]]).tolist()
        [[0], [1]]
    """

    def __init__(
        self,
        bins: Any = 5,
        *,
        columns: Any = None,
        exclude: Any = None,
        strategy: str = "frequency",
        labels: Any = False,
        kinds: Any = None,
    ) -> None:
        self.bins, self.columns, self.exclude = bins, columns, exclude
        self.strategy, self.labels, self.kinds = strategy, labels, kinds

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = []
        return tags

    def fit(self, X: Any, y: Any = None) -> Self:
        self.recipe_ = discretize(self._table(X, fitting=True), **self.get_params(), recipe=True)
        return self


class Selector(SelectorMixin, _Estimator):
    """`covary.select` as a feature selector, with `y` as its target. `selection_` holds the reasons.

    Example:
        >>> from covary.sklearn import Selector
        >>> Selector().fit([[1, 10, 5], [2, 20, 9], [4, 40, 6], [3, 30, 1]]).get_feature_names_out().tolist()
        ['x0', 'x2']
    """

    def __init__(
        self,
        *,
        max_correlation: float | None = 0.9,
        min_variance: float | None = None,
        max_vif: float | None = None,
        k: int | None = None,
        exclude: Any = None,
        kinds: Any = None,
    ) -> None:
        self.max_correlation, self.min_variance, self.max_vif = max_correlation, min_variance, max_vif
        self.k, self.exclude, self.kinds = k, exclude, kinds

    def fit(self, X: Any, y: Any = None) -> Self:
        source, names = _joined(self._table(X, fitting=True), y=y)
        self.selection_ = select(source, target=names.get("y"), **self.get_params())
        # Identifiers and free text are no features, so they go too.
        gone = self.selection_.dropped.keys() | self.selection_.skipped.keys()
        self.support_ = np.array([name not in gone for name in source.names[: self.n_features_in_]])
        return self

    def _get_support_mask(self) -> Mask:
        check_is_fitted(self)
        return self.support_


class Regression(RegressorMixin, _Estimator):
    """`covary.regress` as a regressor, with the same options. `model_` holds the table of estimates.

    `coef_` follows `terms_`, with 0 for what the model left out. A logistic model predicts probabilities.

    Example:
        >>> from covary.sklearn import Regression
        >>> Regression().fit([[0], [1], [2], [3]], [1, 3, 5, 7]).predict([[10]]).round(6).tolist()
        [21.0]
    """

    _allows_gaps = False

    def __init__(
        self,
        *,
        family: str = "linear",
        intercept: bool = True,
        reference: Any = None,
        se: str | None = None,
        missing: str = "complete",
        log_target: bool = False,
        penalty: str | None = None,
        alpha: float | str = "cv",
        l1_ratio: float = 0.5,
        standardize: bool = True,
        kinds: Any = None,
    ) -> None:
        self.family, self.intercept, self.reference, self.se = family, intercept, reference, se
        self.missing, self.log_target, self.penalty, self.alpha = missing, log_target, penalty, alpha
        self.l1_ratio, self.standardize, self.kinds = l1_ratio, standardize, kinds

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        if y is None:
            raise CovaryError("Regression requires y to be passed, but the target y is None.")
        if self.family not in ("logistic", "auto"):
            y = check_array(y, ensure_2d=False, dtype=np.float64, input_name="y")
        source, names = _joined(self._table(X, fitting=True), y=y, sample_weight=sample_weight)
        options = self.get_params() | ({} if self.penalty else {"alpha": "cv"})
        if sample_weight is not None:
            options |= {"weights": names["sample_weight"], "weight_kind": _weight_kind(sample_weight)}
        self.model_ = regress(source, names["y"], **options)
        self._columns = source.names[: self.n_features_in_]
        estimates, spans = np.nan_to_num(self.model_.estimate), self.model_._spans
        found = [
            pair
            for name in self._columns
            for pair in [(self.model_.terms[place], estimates[place]) for place in spans.get(name, ())]
            or [(name, 0.0)]
        ]
        self.terms_, self.coef_ = [term for term, _ in found], np.array([value for _, value in found])
        self.intercept_ = float(estimates[0]) if self.intercept else 0.0
        return self

    def predict(self, X: Any) -> Array:
        table = as_table(self._table(X, fitting=False))
        # Named here, because the model would expect an array to hold the weights too.
        stores = {
            name: partial(table.store, own) for name, own in zip(self._columns, table.names, strict=True)
        }
        return self.model_.predict(MemorySource(Table(stores, table.rows, "dict", None)))
