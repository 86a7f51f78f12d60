"""Ranks on a stream, for any subset of its rows: values are ranked by narrow bins of each column."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from covary._data.column import Columns
from covary._encode.bins import bin_codes, frequency_cuts, frequency_starts
from covary._engine.source import Source
from covary._numeric.arrays import Array, Integers, Mask, Matrix, Vector
from covary._summaries.distribution import Distribution

BINS = 4095
_MOST_COMMON = 256


def _narrow_bins(seen: Distribution, bins: int) -> tuple[Vector, Mask]:
    """The cuts, and which bins may hold more than one value."""
    mixed = np.zeros(bins, bool)
    if not seen.rank_error:
        starts = frequency_starts(seen, bins)
        mixed[: len(starts) + 1] = np.diff([0, *starts, len(seen.values)]) > 1
        return seen.values[starts], mixed
    # A sketch has lost the values next to a very common one, so that value is fenced off by itself.
    common = seen.values[seen.counts > seen.n / _MOST_COMMON]
    fences = np.append(common, np.nextafter(common, np.inf))
    cuts = np.union1d(frequency_cuts(seen, bins - len(fences)), fences)
    mixed[: len(cuts) + 1] = ~np.isin(np.append(-np.inf, cuts), common)
    return cuts, mixed


@dataclass(frozen=True, eq=False)
class RankBins:
    cuts: Sequence[Vector]
    mixed: Mask
    """Columns × bins: which may hold more than one value."""

    @classmethod
    def of(cls, source: Source, columns: Columns, bins: int = BINS) -> RankBins:
        cuts, mixed = zip(
            *source.each_distribution(columns, lambda _, seen: _narrow_bins(seen, bins)), strict=True
        )
        return cls(cuts, np.array(mixed))

    def coded(self, block: Matrix) -> Matrix:
        """Each value's bin, with NaN for gaps."""
        codes = [bin_codes(values, cuts) for values, cuts in zip(block, self.cuts, strict=True)]
        return np.where(np.isnan(block), np.nan, codes)

    @staticmethod
    def tally(coded: Matrix, weights: Vector) -> Matrix:
        """Each column's weight by bin. Rows with a gap must have no weight."""
        return np.array([np.bincount(codes, weights, BINS) for codes in _whole(coded)], np.float64)

    def ranks(self, places: Integers | slice, tally: Array) -> BinRanks:
        """`tally` is these columns × bins, or a stack of such."""
        ends = tally.cumsum(axis=-1)
        errors = np.sqrt((tally**3 * self.mixed[places] * (tally != 1)).sum(axis=-1) / 12)
        return BinRanks(ends - (tally + ends[..., -1:]) / 2, errors)


@dataclass(frozen=True, eq=False)
class BinRanks:
    table: Matrix
    """Columns × bins of centred mid-ranks."""
    errors: Vector
    """The greatest distance between a column's ranks by bin and its true ones."""

    def of(self, coded: Matrix) -> Matrix:
        return np.take_along_axis(self.table, _whole(coded), axis=1)


def _whole(coded: Matrix) -> Integers:
    return np.fmax(coded, 0).astype(np.intp)
