"""How a batch is read for partial correlations, so that several sets of columns share each pass."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from covary._data.column import Columns
from covary._data.table import Batch
from covary._engine.weights import Weights
from covary._numeric.arrays import Array, Integers, Mask, Vector
from covary._summaries.cross_product import divide_by_units, units_of
from covary._summaries.level_effects import LevelEffects
from covary._summaries.summary import SummaryTuple, Total
from covary.association.correlation.rank_bins import BinnedRanks, RankBins, look_up_ranks

Summariser: TypeAlias = Callable[["Covariates", Integers, Array, Vector], Any]
"""Makes one set's summary from its level codes, block and weights. An incomplete row has weight 0."""


@dataclass(frozen=True, eq=False)
class ColumnSet:
    """The numeric controls and some columns to correlate, with what the earlier passes fitted to them."""

    indices: Integers
    ranks: BinnedRanks | None = None
    effects: LevelEffects | None = None
    centre: Vector | None = None

    def adjust(self, codes: Integers, block: Array) -> Array:
        """Apply what has been fitted so far. The block may be overwritten."""
        if self.ranks:
            block = look_up_ranks(self.ranks.table, block)
        if self.effects:
            self.effects.subtract(codes, block)
        if self.centre is not None:
            block = block - self.centre[:, None]
        return block


@dataclass(frozen=True, eq=False)
class Covariates:
    """The first `n_controls` columns are held fixed, as are the categories. The rest are correlated."""

    columns: Columns
    n_controls: int
    categories: Columns
    """The one with most levels comes first."""
    weights: Weights
    origin: Vector
    """What is taken from each column, in its unit, so that sums by level keep their digits."""
    bins: RankBins | None = None
    """Set to use each set's ranks in place of the values."""

    @property
    def level_counts(self) -> tuple[int, ...]:
        return tuple(len(category.levels) for category in self.categories)

    def summarise(self, sets: Sequence[ColumnSet], summariser: Summariser, batch: Batch) -> SummaryTuple:
        """A summary for each set, and last the number of missing values in each column and category."""
        n_columns = len(self.columns)
        is_missing = np.empty((n_columns + len(self.categories), batch.rows), bool)
        block = self._read_block(batch, is_missing[:n_columns])
        codes = self._read_codes(batch, is_missing[n_columns:])
        weights = self.weights.of(batch)
        n_missing = np.zeros(len(is_missing), np.int64)
        if is_missing.any():
            n_missing += np.count_nonzero(is_missing, axis=1)

        summaries = []
        category_indices = np.arange(n_columns, len(is_missing))
        for column_set in sets:
            needed = np.append(column_set.indices, category_indices)
            is_complete = ~is_missing[needed[n_missing[needed] > 0]].any(axis=0)
            set_weights = is_complete * (1.0 if weights is None else weights)
            owns_block = len(sets) == 1 and len(column_set.indices) == n_columns
            with np.errstate(over="ignore", invalid="ignore"):
                adjusted = column_set.adjust(codes, block if owns_block else block[column_set.indices])
                summaries.append(summariser(self, codes, adjusted, set_weights))
        return SummaryTuple((*summaries, Total(n_missing)))

    def _read_block(self, batch: Batch, is_missing: Mask) -> Array:
        """Columns × rows of values, or of their bins. Fills `is_missing`."""
        block = batch.block(self.columns)
        if self.bins:
            np.isnan(block, out=is_missing)
            return self.bins.codes(block)

        units = units_of(self.columns)
        divide_by_units(block, units)
        if self.origin.any():
            block -= self.origin[:, None]
        np.isnan(block, out=is_missing)
        return block

    def _read_codes(self, batch: Batch, is_missing: Mask) -> Integers:
        """Categories × rows of levels, numbered as in LevelSums. Fills `is_missing`."""
        codes = np.empty((len(self.categories), batch.rows), np.int32)
        start = 0
        for index, category in enumerate(self.categories):
            levels = batch.codes(category)
            codes[index] = np.maximum(levels, 0) + start
            is_missing[index] = levels < 0
            start += len(category.levels)
        return codes
