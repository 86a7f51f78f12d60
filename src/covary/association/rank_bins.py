"""Ranks on a stream, for any subset of its rows: values are ranked by narrow bins of each column."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from covary._data.column import Columns
from covary._encode.bins import bin_codes, frequency_starts
from covary._engine.source import Source
from covary._numeric.arrays import Flags, Integers, Matrix, Vector

BINS = 4095


@dataclass(frozen=True, eq=False)
class RankBins:
    cuts: Sequence[Vector]
    mixed: Flags
    """Columns × bins: which may hold more than one value."""

    @classmethod
    def of(cls, source: Source, columns: Columns) -> RankBins:
        cuts, mixed = [], np.zeros((len(columns), BINS), bool)
        for column, seen, own in zip(columns, source.distributions(columns), mixed, strict=True):
            starts = frequency_starts(seen, BINS)
            cuts.append(seen.values[starts] + (column.labelled and column.kind == "ordinal"))
            own[: len(starts) + 1] = (np.diff([0, *starts, len(seen.values)]) > 1) | (seen.rank_error > 0)
        return cls(cuts, mixed)

    def coded(self, block: Matrix) -> Matrix:
        """Each value's bin, with NaN for gaps."""
        codes = [bin_codes(values, cuts) for values, cuts in zip(block, self.cuts, strict=True)]
        return np.where(np.isnan(block), np.nan, codes)

    @staticmethod
    def tally(coded: Matrix, weights: Vector) -> Matrix:
        """Each column's weight by bin. Rows with a gap must have no weight."""
        return np.array([np.bincount(codes, weights, BINS) for codes in _whole(coded)], np.float64)

    def ranks(self, places: Integers, tally: Matrix) -> BinRanks:
        ends = tally.cumsum(axis=1)
        errors = np.sqrt((tally**3 * self.mixed[places] * (tally != 1)).sum(axis=1) / 12)
        return BinRanks(ends - (tally + ends[:, -1:]) / 2, errors)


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
