"""Ranks on a stream, for any subset of its rows: values are ranked by narrow bins of each column.

One pass tallies the bins on the rows in question. A later one gives each value the mid-rank of its bin.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from covary._data.column import Columns
from covary._encode.bins import bin_codes, frequency_cuts, frequency_starts
from covary._engine.source import Source
from covary._numeric.arrays import Array, Integers, Mask, Matrix, Vector
from covary._summaries.distribution import Distribution

_COMMON_SHARE = 1 / 256
"""A value with more than this share of a sketched column gets a bin to itself."""


@dataclass(frozen=True, eq=False)
class BinnedRanks:
    table: Array
    """Columns × (1 + bins) of centred mid-ranks. A missing value comes first, and its rank 0 adds nothing."""
    errors: Array
    """A bound on the Euclidean distance between a column's ranks by bin and its true ones."""


@dataclass(frozen=True, eq=False)
class RankBins:
    cuts: Sequence[Vector]
    is_mixed: Mask
    """Columns × bins: which may hold more than one value."""

    @classmethod
    def of(cls, source: Source, columns: Columns, n_bins: int) -> RankBins:
        bins = source.each_distribution(columns, lambda _, distribution: _narrow_bins(distribution, n_bins))
        cuts, is_mixed = zip(*bins, strict=True)
        return cls(cuts, np.array(is_mixed))

    @property
    def n_bins(self) -> int:
        return self.is_mixed.shape[1]

    def codes(self, columns: Iterable[Vector]) -> Integers:
        """Columns × rows: each value's bin, or MISSING."""
        return np.array([bin_codes(values, cuts) for values, cuts in zip(columns, self.cuts, strict=True)])

    def slots(self, codes: Integers) -> Integers:
        """The codes of any of the columns, numbered as one list so that one count tallies them all."""
        return codes + (1 + (self.n_bins + 1) * np.arange(len(codes)))[:, None]

    def tally(self, slots: Integers, weights: Vector | None) -> Matrix:
        """Columns × bins: the weight in each bin."""
        width = len(slots)
        repeated = None if weights is None else np.tile(weights, width)
        counts = np.bincount(slots.ravel(), repeated, width * (self.n_bins + 1))
        return counts.astype(np.float64, copy=False).reshape(width, -1)[:, 1:]

    def ranks(self, tally: Array, indices: Integers | slice = slice(None)) -> BinnedRanks:
        """From a tally of the columns at `indices`, or from a stack of such tallies."""
        table = np.zeros((*tally.shape[:-1], 1 + self.n_bins))
        table[..., 1:] = centred_mid_ranks(tally)
        # The k ranks within a bin have a sum of squares under k³ ÷ 12 about their mean.
        cubes = tally**3 * self.is_mixed[indices] * (tally != 1)
        return BinnedRanks(table, np.sqrt(cubes.sum(axis=-1) / 12))


def centred_mid_ranks(counts: Array) -> Array:
    """The mid-rank of each run of tied rows, less the mean rank. Runs lie along the last axis."""
    ends = counts.cumsum(axis=-1)
    return ends - (counts + ends[..., -1:]) / 2


def look_up_ranks(table: Matrix, codes: Integers) -> Matrix:
    """Columns × rows of ranks, from the table of a BinnedRanks."""
    return np.array([ranks.take(bins + 1) for ranks, bins in zip(table, codes, strict=True)])


def _narrow_bins(distribution: Distribution, n_bins: int) -> tuple[Vector, Mask]:
    """The cuts, and which bins may hold more than one value."""
    values = distribution.values
    is_mixed = np.zeros(n_bins, bool)
    if not distribution.rank_error:
        starts = frequency_starts(distribution, n_bins)
        is_mixed[: len(starts) + 1] = np.diff([0, *starts, len(values)]) > 1
        return values[starts], is_mixed

    # A sketch has lost the values next to a very common one, so that value is fenced off by itself.
    common = values[distribution.counts > distribution.n * _COMMON_SHARE]
    fences = np.append(common, np.nextafter(common, np.inf))
    cuts = np.union1d(frequency_cuts(distribution, n_bins - len(fences)), fences)
    is_mixed[: len(cuts) + 1] = ~np.isin(np.append(-np.inf, cuts), common)
    return cuts, is_mixed
