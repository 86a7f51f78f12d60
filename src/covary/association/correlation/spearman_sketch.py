"""Spearman's correlation on a stream: values are ranked by narrow bins of each column's sketch."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from covary._data.column import Column, Columns
from covary._data.table import Batch
from covary._display.result import EXACT, Exactness
from covary._encode.bins import bin_codes
from covary._engine.source import Source
from covary._engine.weights import Weights
from covary._numeric.arrays import Array, Integers, Matrix, Vector
from covary._numeric.memory import check_fits
from covary._summaries.summary import Total
from covary.association.correlation.rank_bins import RankBins
from covary.association.correlation.spearman import rank_products
from covary.association.pairwise import PairValues, laid_out, missing_notes, pair_indices, with_against

_BINS = 1023


@dataclass(frozen=True)
class _Binned:
    """Reads a batch as bin codes. Under missing="complete", a row with any gap is all gaps."""

    columns: Columns
    cuts: Sequence[Vector]
    complete: bool
    weights: Weights

    def codes(self, batch: Batch) -> Integers:
        numbers = zip(self.columns, self.cuts, strict=True)
        codes = np.array([bin_codes(batch.numbers(c), cuts) for c, cuts in numbers])
        if self.complete:
            codes[:, (codes < 0).any(axis=0)] = -1
        return codes

    def tally(self, gappy: Integers, batch: Batch) -> Total:
        """Each column's rows by bin: among the rows that each gappy column has, and then among all."""
        codes, weights = self.codes(batch), self.weights.of(batch)
        slots = codes + 1 + (_BINS + 1) * np.arange(len(codes))[:, None]

        def count(rows: Array | slice) -> Vector:
            repeated = None if weights is None else np.tile(weights[rows], len(codes))
            return np.bincount(slots[:, rows].ravel(), repeated, len(codes) * (_BINS + 1)).astype(np.float64)

        everywhere = count(slice(None))
        shared = [
            everywhere - count(codes[c] < 0) if weights is None else count(codes[c] >= 0) for c in gappy
        ]
        return Total(np.array([*shared, everywhere]).reshape(-1, len(codes), _BINS + 1))

    def products(
        self, ranks: Array, among: Integers, first: Integers, second: Integers, batch: Batch
    ) -> Total:
        """`ranks[among[j], i]` ranks column i on the rows that column j has."""
        codes, weights = self.codes(batch), self.weights.of(batch)
        plain = np.array([table.take(own + 1) for table, own in zip(ranks[-1], codes, strict=True)])
        sums = (plain @ (plain if weights is None else plain * weights).T)[first, second]
        for pair in np.flatnonzero((among[first] >= 0) | (among[second] >= 0)):
            a, b = first[pair], second[pair]
            sums[pair] = rank_products(codes[a], ranks[among[b], a], codes[b], ranks[among[a], b], weights)
        return Total(sums)


def sketched_spearman(
    source: Source, columns: Columns, against: Column | None, missing: str, weights: Weights
) -> PairValues:
    used, one_against = with_against(columns, against), against is not None
    bins = RankBins.of(source, used, _BINS)
    gaps = source.each_distribution(used, lambda _, seen: seen.missing)
    notes = missing_notes(used, gaps, missing)
    binned, read = _Binned(used, bins.cuts, missing == "complete", weights), (*used, *weights.columns)
    gappy = np.flatnonzero(np.array(gaps) * (missing != "complete"))
    check_fits(
        64 * _BINS * len(used) * len(gappy), "Ranking each pair", "Use missing='complete', or fewer columns."
    )
    among = np.full(len(used), -1)
    among[gappy] = np.arange(len(gappy))

    tally = source.fold(partial(binned.tally, gappy), read, label="Ranking columns").value[..., 1:]
    ranked = bins.ranks(slice(None), tally)
    n, squares = tally.sum(axis=2), (tally * ranked.table**2).sum(axis=2)
    ranks = np.pad(ranked.table, [(0, 0), (0, 0), (1, 0)])  # A gap has rank 0, so it adds nothing.
    first, second = pair_indices(len(columns), one_against)
    summarise = partial(binned.products, ranks, among, first, second)
    products = source.fold(summarise, read, label="Multiplying ranks").value
    spread: Matrix = np.sqrt(np.where(squares > 0, squares, np.nan))
    r = np.clip(products / (spread[among[second], first] * spread[among[first], second]), -1, 1)
    return PairValues(
        laid_out(r, np.where(squares[-1] > 0, 1.0, np.nan), len(columns), one_against),
        laid_out(n[among[second], first], n[-1], len(columns), one_against),
        notes,
        exactness=_exactness(np.arctan(np.nan_to_num(ranked.errors / spread))),
    )


def _exactness(angles: Matrix) -> Exactness:
    """Binned ranks are a projection of the true ones, so a correlation moves by at most two such angles."""
    if not (bound := 2 * float(angles.max())):
        return EXACT
    detail = (
        f"Values were ranked in {_BINS:,} bins, so each Spearman correlation is within {bound:.2g} of exact."
    )
    return Exactness("sketched", bound, detail)
