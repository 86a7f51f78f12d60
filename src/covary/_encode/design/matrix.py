"""The design matrix of a model. A category is held as one code for each row, never as dummies.

Its coordinates are the intercept, the numeric terms, the target, and then every level of every category.
"""

from collections.abc import Sequence
from functools import cached_property
from itertools import accumulate, pairwise, starmap

import numpy as np

from covary._data.column import MISSING, Column
from covary._data.table import Batch
from covary._encode.design.features import Category, Feature, NumericFeature
from covary._encode.design.rows import DesignRows
from covary._numeric.arrays import Array, Integers, Mask


class Design:
    def __init__(self, features: list[Feature]) -> None:
        self.features = features
        self.numeric = [feature for feature in features if isinstance(feature, NumericFeature)]
        self.categories = [feature for feature in features if isinstance(feature, Category)]
        # With the largest last, no table of its levels against themselves is needed.
        self.categories.sort(key=lambda category: len(category.levels))

        n_terms = [len(feature.terms) for feature in self.numeric]
        self.n_numeric = sum(n_terms)
        self.n_levels = [len(category.levels) for category in self.categories]
        self.target = self.n_numeric + 1
        """The target's coordinate."""
        self.size = self.target + 1 + sum(self.n_levels)
        """The number of coordinates."""
        self.spans = _spans(self.numeric, n_terms, 1) | _spans(
            self.categories, self.n_levels, self.target + 1
        )
        """Each feature's coordinates."""

        # A computed term's row of the block first holds a stand-in, so that one call fills the block.
        self._block_columns = tuple(feature.columns[0] for feature in self.numeric for _ in feature.terms)
        self._computed = [feature for feature in self.numeric if not feature.is_plain]

    @cached_property
    def columns(self) -> tuple[Column, ...]:
        return tuple(dict.fromkeys(column for feature in self.features for column in feature.columns))

    @cached_property
    def names(self) -> list[str]:
        """Of each coordinate. The intercept's and the target's are empty."""
        numeric = [term for feature in self.numeric for term in feature.terms]
        levels = [category.term(level) for category in self.categories for level in category.levels]
        return ["", *numeric, "", *levels]

    def embed(self, coordinates: Integers, values: Array) -> Array:
        """A vector or a square matrix over some coordinates, as one over all of them."""
        full = np.zeros((self.size,) * values.ndim)
        if values.ndim == 1:
            full[coordinates] = values
        else:
            full[np.ix_(coordinates, coordinates)] = values
        return full

    def encode(self, batch: Batch, target: Column | None = None) -> DesignRows:
        """Every row. A missing value or an unseen level is NaN among the values, and a negative code."""
        values = batch.block((*self._block_columns, target) if target else self._block_columns)
        for feature in self._computed:
            span = self.spans[feature]
            values[span.start - 1 : span.stop - 1] = feature.compute(batch)

        codes = np.empty((len(self.categories), batch.rows), np.int32)
        for index, category in enumerate(self.categories):
            level_codes = category.codes(batch)
            np.add(level_codes, self.spans[category].start, out=codes[index])
            codes[index, level_codes < 0] = MISSING
        return DesignRows(values, codes, self.n_numeric)

    def missing_mask(self, rows: DesignRows) -> Mask:
        """Features × rows."""
        in_values = np.isnan(rows.values)
        in_codes = dict(zip(self.categories, rows.codes < 0, strict=True))

        missing = np.empty((len(self.features), rows.count), bool)
        for index, feature in enumerate(self.features):
            if isinstance(feature, Category):
                missing[index] = in_codes[feature]
            else:
                missing[index] = in_values[self.spans[feature].start - 1]
        return missing


def _spans(features: Sequence[Feature], lengths: list[int], first: int) -> dict[Feature, range]:
    ends = accumulate(lengths, initial=first)
    return dict(zip(features, starmap(range, pairwise(ends)), strict=True))
