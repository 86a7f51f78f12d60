"""Spearman's correlation in memory. Each pair is ranked on the rows that it shares."""

import numpy as np

from covary._data.column import Column
from covary._data.frames import as_table
from covary._engine.memory import MemorySource
from covary._numeric import threads
from covary._numeric.arrays import Array, Integers, Matrix, Vector
from covary._numeric.jit import inlined, summing_kernel
from covary.association.correlation.rank_table import RankTable, end_to_end, over_pairs
from covary.association.pairwise import PairValues, laid_out, pair_indices
from covary.association.products import pearson

# Above this many steps, columns without gaps are ranked once and multiplied by BLAS.
_WORTH_BLAS = 2_000_000


def spearman(ranks: RankTable, one_against: bool, weights: Vector | None = None) -> PairValues:
    """Of all pairs, or of each other column with the last. The table's codes are used up."""
    width, rows = ranks.codes.shape
    count = width - one_against
    gapless = np.flatnonzero(ranks.gaps == 0)
    by_blas = (
        weights is None and not one_against and len(gapless) > 4 and len(gapless) ** 2 * rows > _WORTH_BLAS
    )
    if by_blas and len(gapless) == width:
        return PairValues(_of_gapless(ranks, gapless), np.broadcast_to(float(rows), (width, width)))
    first, second = pair_indices(count, one_against)
    r, n = np.full(len(first), np.nan), np.full(len(first), float(rows))
    listed = (ranks.gaps[first] + ranks.gaps[second] > 0) if by_blas else slice(None)
    r[listed], n[listed] = _of_pairs(ranks, first[listed], second[listed], weights)
    own_n = ranks.present if weights is None else [weights[codes >= 0].sum() for codes in ranks.codes]
    r = laid_out(r, np.where(ranks.distinct > 1, 1.0, np.nan), count, one_against)
    if by_blas:
        r[np.ix_(gapless, gapless)] = _of_gapless(ranks, gapless)
    return PairValues(r, laid_out(n, own_n, count, one_against))


def _of_gapless(ranks: RankTable, places: Integers) -> Matrix:
    def to_mid_ranks(place: int) -> None:
        counts, codes = ranks.counts[place], ranks.codes[place]
        if len(counts):
            codes[:] = (2 * np.cumsum(counts) - counts - len(codes)).astype(np.int32).take(codes)

    threads.in_threads(
        to_mid_ranks, places.tolist(), work=ranks.codes.size if ranks.codes.shape[1] > 4096 else 0
    )
    ranked = MemorySource(as_table(ranks.codes.T))
    return pearson(ranked, [Column(ranked.names[place], "continuous", "integer") for place in places]).values


def _of_pairs(ranks: RankTable, first: Integers, second: Integers, weights: Vector | None) -> Array:
    counts = end_to_end(ranks.counts)
    no_gaps = np.empty(0, np.int32)
    gaps = end_to_end(
        [
            np.flatnonzero(codes < 0).astype(np.int32) if count else no_gaps
            for codes, count in zip(ranks.codes, ranks.gaps, strict=True)
        ]
    )

    def fill(first: Integers, second: Integers, out: Matrix) -> None:
        tables = np.empty((2, ranks.distinct.max() + 1), np.int32 if weights is None else np.float64)
        _correlate_pairs(ranks.codes, ranks.distinct, *counts, *gaps, weights, first, second, tables, out)

    return over_pairs(fill, first, second, 2, 2 * ranks.codes.shape[1])


@inlined
def _centre_ranks(table: Array) -> tuple[float, float]:
    """Turn counts by code + 1 into doubled, centred mid-ranks. Returns n and their sum of squares."""
    table[0] = 0
    n = below = table[0] * 1
    for place in range(len(table)):
        n += table[place]
    squares = 0.0
    for place in range(1, len(table)):
        count = table[place]
        table[place] = rank = 2 * below + count - n
        squares += float(count) * rank * rank
        below += count
    return float(n), squares


@summing_kernel
def rank_products(x: Integers, x_ranks: Array, y: Integers, y_ranks: Array, weights: Vector | None) -> float:
    """Gaps have rank 0, so they add nothing."""
    total = 0.0
    for row in range(len(x)):
        product = float(x_ranks[np.uint32(x[row] + 1)]) * y_ranks[np.uint32(y[row] + 1)]
        total += product if weights is None else product * weights[row]
    return total


@inlined
def _piece(flat: Integers, starts: Integers, place: int) -> Integers:
    return flat[starts[place] : starts[place + 1]]


@summing_kernel
def _correlate_pairs(
    codes: Integers,
    distinct: Integers,
    counts: Integers,
    count_starts: Integers,
    gap_rows: Integers,
    gap_starts: Integers,
    weights: Vector | None,
    first: Integers,
    second: Integers,
    tables: Array,
    out: Matrix,
) -> None:
    for pair in range(len(first)):
        a, b, squares = first[pair], second[pair], 1.0
        for side in range(2):
            own, other = (a, b) if side == 0 else (b, a)
            table, own_codes = tables[side][: distinct[own] + 1], codes[own]
            if weights is None:
                # Start from the whole column's counts, and visit only the other column's gaps.
                ties = _piece(counts, count_starts, own)
                for code in range(distinct[own]):
                    table[code + 1] = ties[code] if len(ties) else 1
                for row in _piece(gap_rows, gap_starts, other):
                    table[np.uint32(own_codes[np.uint32(row)] + 1)] -= 1
            else:
                table[:] = 0
                for row in range(len(own_codes)):
                    table[own_codes[row] + 1] += weights[row] * (codes[other, row] >= 0)
            out[pair, 1], own_squares = _centre_ranks(table)
            squares *= own_squares
        r = rank_products(codes[a], tables[0], codes[b], tables[1], weights) / np.sqrt(squares)
        out[pair, 0] = max(-1.0, min(r, 1.0)) if squares > 0 else np.nan
