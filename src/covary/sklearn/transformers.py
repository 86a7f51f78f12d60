"""The steps of a recipe as transformers."""

from __future__ import annotations

from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import OneToOneFeatureMixin, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_array, check_is_fitted

from covary._data.kinds.declared import Kinds
from covary._data.table_types import AnyTable
from covary._engine.choosing import Names
from covary._engine.opening import Data
from covary._numeric.arrays import Array
from covary.recipes.automatic import Bounds
from covary.recipes.binning import BinsOption, LabelsOption
from covary.recipes.discretization import discretize
from covary.recipes.forward import names_after
from covary.recipes.normalization import normalize
from covary.recipes.preparation import prepare
from covary.recipes.recipe import Recipe
from covary.sklearn.base import Estimator


class _RecipeTransformer(OneToOneFeatureMixin, TransformerMixin, Estimator):
    recipe_: Recipe

    def transform(self, X: Data) -> AnyTable:
        """Apply the fitted steps. A frame with named columns gives a frame, and anything else an array."""
        table = self._validate(X, fitting=False)
        return self.recipe_.apply(table)

    def get_feature_names_out(self, input_features: ArrayLike | None = None) -> Array:
        """The columns of what `transform` returns."""
        names = super().get_feature_names_out(input_features).tolist()
        return np.array(names_after(names, self.recipe_.steps), dtype=object)


class Normalizer(_RecipeTransformer):
    """`covary.normalize` as a transformer, with the same options.

    Attributes:
        recipe_: the fitted `Recipe`, with each column's scale and the reason for it.

    Example:
        >>> from covary.sklearn import Normalizer
        >>> Normalizer("minmax").fit([[0], [5], [10]]).transform([[2]]).tolist()
        [[0.2]]
    """

    def __init__(
        self,
        method: str = "auto",
        *,
        columns: Names | None = None,
        exclude: Names | None = None,
        axis: str = "columns",
        keep_stats: bool = False,
        ddof: int = 1,
        bounds: Bounds | None = None,
        kinds: Kinds | None = None,
    ) -> None:
        self.method = method
        self.columns = columns
        self.exclude = exclude
        self.axis = axis
        self.keep_stats = keep_stats
        self.ddof = ddof
        self.bounds = bounds
        self.kinds = kinds

    def fit(self, X: Data, y: ArrayLike | None = None) -> Self:
        """Fit each column's scale. `y` is not used."""
        self.recipe_ = normalize(self._validate(X, fitting=True), **self.get_params(), recipe=True)
        return self

    def inverse_transform(self, X: Data) -> AnyTable:
        """Put what `transform` returned back on its original scales."""
        check_is_fitted(self)
        is_named = hasattr(X, "columns") and list(X.columns) == self.get_feature_names_out().tolist()
        table = X if is_named else check_array(X, dtype=None, ensure_all_finite=False)
        return self.recipe_.invert(table)


class Discretizer(_RecipeTransformer):
    """`covary.discretize` as a transformer, with the same options.

    Attributes:
        recipe_: the fitted `Recipe`, with the edges of the bins.

    Example:
        >>> from covary.sklearn import Discretizer
        >>> Discretizer(2).fit([[1], [2], [3], [4]]).transform([[0], [9]]).tolist()
        [[0], [1]]
    """

    def __init__(
        self,
        bins: BinsOption = 5,
        *,
        columns: Names | None = None,
        exclude: Names | None = None,
        strategy: str = "frequency",
        labels: LabelsOption = False,
        kinds: Kinds | None = None,
    ) -> None:
        self.bins = bins
        self.columns = columns
        self.exclude = exclude
        self.strategy = strategy
        self.labels = labels
        self.kinds = kinds

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = []
        return tags

    def fit(self, X: Data, y: ArrayLike | None = None) -> Self:
        """Fit each column's bins. `y` is not used."""
        self.recipe_ = discretize(self._validate(X, fitting=True), **self.get_params(), recipe=True)
        return self


class Encoder(_RecipeTransformer):
    """Make a table complete and numeric, for any estimator. It is the step "encode" of `covary.prepare`.

    An unordered category becomes an indicator for each of its `max_levels` commonest levels, and a missing
    number becomes the median, with an indicator. Identifiers and free text are dropped.

    Attributes:
        recipe_: the fitted `Recipe`, with each column's encoding.

    Example:
        >>> import polars as pl
        >>> from covary.sklearn import Encoder
        >>> table = pl.DataFrame({"site": ["a", "b", "c", "a"], "age": [30, None, 50, 70]})
        >>> Encoder().fit(table).get_feature_names_out().tolist()
        ['age', 'site=a', 'site=b', 'site=c', 'age=(missing)']
    """

    def __init__(
        self,
        *,
        max_levels: int = 50,
        columns: Names | None = None,
        exclude: Names | None = None,
        kinds: Kinds | None = None,
    ) -> None:
        self.max_levels = max_levels
        self.columns = columns
        self.exclude = exclude
        self.kinds = kinds

    def fit(self, X: Data, y: ArrayLike | None = None) -> Self:
        """Learn each column's levels or median. `y` is not used."""
        step = ("encode", {"columns": self.columns, "max_levels": self.max_levels})
        table = self._validate(X, fitting=True)
        self.recipe_ = prepare(table, steps=[step], exclude=self.exclude, kinds=self.kinds)
        return self
