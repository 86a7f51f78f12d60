"""Spearman's correlation on a stream, from binned ranks. Each pair is ranked on the rows that it shares."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from covary._data.column import MISSING, Column, Columns
from covary._data.table import Batch
from covary._display.result import EXACT, Exactness
from covary._engine.source import Source
from covary._engine.weights import Weights
from covary._numeric.arrays import Array, Integers, Mask, Matrix
from covary._numeric.memory import check_fits
from covary._summaries.summary import Total
from covary.association.correlation.rank_bins import RankBins, look_up_ranks
from covary.association.correlation.spearman import rank_products
from covary.association.pair_values import PairValues, arrange_pairs, pair_indices, with_against
from covary.association.pairwise import missing_notes
from covary.messages import Message, Option

_BINS = 1023
_BYTES_PER_BIN = 64
_ALL_ROWS = -1
"""Row sets are numbered: the rows that each incomplete column has, and last of all, every row."""
_SMALLER_JOB = Message(
    "Use {remedy}, or fewer columns.", code="too_many_columns", remedy=Option("missing", "complete")
)


@dataclass(frozen=True)
class _BinnedColumns:
    """The two passes, which read each batch as bin codes."""

    columns: Columns
    bins: RankBins
    complete_only: bool
    weights: Weights

    def codes(self, batch: Batch) -> Integers:
        codes = self.bins.codes(map(batch.numbers, self.columns))
        if self.complete_only:
            codes[:, (codes < 0).any(axis=0)] = MISSING
        return codes

    def tally(self, incomplete: Integers, batch: Batch) -> Total:
        """Row sets × columns × bins."""
        codes = self.codes(batch)
        weights = self.weights.of(batch)
        slots = self.bins.slots(codes)
        everywhere = self.bins.tally(slots, weights)

        def tally_without(is_missing: Mask) -> Matrix:
            if weights is None:
                # Counts subtract exactly, and the missing rows are usually the fewer.
                return everywhere - self.bins.tally(slots[:, is_missing], None)
            return self.bins.tally(slots[:, ~is_missing], weights[~is_missing])

        return Total(np.array([*(tally_without(codes[column] < 0) for column in incomplete), everywhere]))

    def products(
        self, ranks: Array, row_set: Integers, first: Integers, second: Integers, batch: Batch
    ) -> Total:
        """Each pair's sum of products. `ranks[row_set[j], i]` ranks column i on the rows that j has."""
        codes = self.codes(batch)
        weights = self.weights.of(batch)
        ranked = look_up_ranks(ranks[_ALL_ROWS], codes)
        weighted = ranked if weights is None else ranked * weights
        sums = (ranked @ weighted.T)[first, second]

        is_incomplete = row_set != _ALL_ROWS
        for pair in np.flatnonzero(is_incomplete[first] | is_incomplete[second]):
            a = first[pair]
            b = second[pair]
            a_ranks = ranks[row_set[b], a]
            b_ranks = ranks[row_set[a], b]
            sums[pair] = rank_products(codes[a], a_ranks, codes[b], b_ranks, weights)
        return Total(sums)


def sketched_spearman(
    source: Source, columns: Columns, against: Column | None, missing: str, weights: Weights
) -> PairValues:
    """Of all pairs, or of each column with `against`. `exactness` bounds the error."""
    used = with_against(columns, against)
    one_against = against is not None
    bins = RankBins.of(source, used, _BINS)
    n_missing = source.each_distribution(used, lambda _, distribution: distribution.missing)
    notes = missing_notes(used, n_missing, missing)

    complete_only = missing == "complete"
    incomplete = np.flatnonzero([] if complete_only else n_missing)
    check_fits(_BYTES_PER_BIN * _BINS * len(used) * len(incomplete), "Ranking each pair", _SMALLER_JOB)
    row_set = np.full(len(used), _ALL_ROWS)
    row_set[incomplete] = np.arange(len(incomplete))

    binned = _BinnedColumns(used, bins, complete_only, weights)
    read = (*used, *weights.columns)
    tally = source.fold(partial(binned.tally, incomplete), read, label="Ranking columns").value
    ranks = bins.ranks(tally)
    first, second = pair_indices(len(columns), one_against)
    summarise = partial(binned.products, ranks.table, row_set, first, second)
    products = source.fold(summarise, read, label="Multiplying ranks").value

    n = tally.sum(axis=2)
    squares = (tally * ranks.table[..., 1:] ** 2).sum(axis=2)
    lengths = np.sqrt(np.where(squares > 0, squares, np.nan))
    r = np.clip(products / (lengths[row_set[second], first] * lengths[row_set[first], second]), -1, 1)
    return PairValues(
        values=arrange_pairs(r, np.where(squares[_ALL_ROWS] > 0, 1.0, np.nan), len(columns), one_against),
        n=arrange_pairs(n[row_set[second], first], n[_ALL_ROWS], len(columns), one_against),
        notes=notes,
        exactness=_exactness(np.arctan(np.nan_to_num(ranks.errors / lengths))),
    )


def _exactness(angles: Matrix) -> Exactness:
    """Binned ranks are a projection of the true ones, so a correlation moves by at most two such angles."""
    bound = 2 * float(angles.max())
    if not bound:
        return EXACT
    detail = (
        f"Values were ranked in {_BINS:,} bins, so each Spearman correlation is within {bound:.2g} of exact."
    )
    return Exactness("sketched", bound, detail)
