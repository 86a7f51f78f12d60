"""Spearman's correlation in memory. Each pair is ranked on the rows that it shares."""

from collections.abc import Sequence

import numpy as np

from covary._data.column import Column
from covary._data.frames import as_table
from covary._engine.memory import MemorySource
from covary._numeric import threads
from covary._numeric.arrays import Array, Integers, Matrix, Vector
from covary._numeric.jit import inlined, summing_kernel
from covary.association.correlation.rank_table import RankTable, fill_pairs
from covary.association.pair_values import PairValues, pair_indices
from covary.association.products import pearson

# Above both of these, the complete columns are ranked once and multiplied by BLAS.
_BLAS_COLUMNS = 4
_BLAS_STEPS = 2_000_000
_THREADED_ROWS = 4096
"""Columns no longer than this are not worth a thread."""


def spearman(ranks: RankTable, one_against: bool, weights: Vector | None = None) -> PairValues:
    """Of all pairs, or of each other column with the last. The table's codes may be overwritten."""
    width, rows = ranks.codes.shape
    n_missing = ranks.n_missing
    complete = np.flatnonzero(n_missing == 0)
    is_large = len(complete) > _BLAS_COLUMNS and len(complete) ** 2 * rows > _BLAS_STEPS
    uses_blas = is_large and weights is None and not one_against
    if uses_blas and len(complete) == width:
        return PairValues(_by_blas(ranks, complete), np.broadcast_to(float(rows), (width, width)))

    first, second = pair_indices(width - one_against, one_against)
    r = np.full(len(first), np.nan)
    n = np.full(len(first), float(rows))
    reranked = (n_missing[first] + n_missing[second] > 0) if uses_blas else slice(None)
    r[reranked], n[reranked] = _by_reranking(ranks, first[reranked], second[reranked], weights)

    pairs = ranks.pair_values(r, n, one_against, weights)
    if uses_blas:
        pairs.values[np.ix_(complete, complete)] = _by_blas(ranks, complete)
    return pairs


def _by_blas(ranks: RankTable, indices: Integers) -> Matrix:
    """Pearson's r of complete columns' mid-ranks, which are doubled so as to stay whole."""

    def to_mid_ranks(index: int) -> None:
        counts = ranks.counts[index]
        codes = ranks.codes[index]
        if len(counts):
            codes[:] = (2 * np.cumsum(counts) - counts - len(codes)).astype(np.int32).take(codes)

    work = ranks.codes.size if ranks.codes.shape[1] > _THREADED_ROWS else 0
    threads.in_threads(to_mid_ranks, indices.tolist(), work=work)
    source = MemorySource(as_table(ranks.codes.T))
    columns = [Column(source.names[index], "continuous", "integer") for index in indices]
    return pearson(source, columns).values


def _by_reranking(ranks: RankTable, first: Integers, second: Integers, weights: Vector | None) -> Array:
    """2 × pairs: r and n."""
    no_rows = np.empty(0, np.int32)
    missing_by_column = [
        np.flatnonzero(codes < 0).astype(np.int32) if count else no_rows
        for codes, count in zip(ranks.codes, ranks.n_missing, strict=True)
    ]
    missing_rows, missing_starts = _end_to_end(missing_by_column)
    counts, count_starts = _end_to_end(ranks.counts)
    dtype = np.int32 if weights is None else np.float64

    def fill(first: Integers, second: Integers, out: Matrix) -> None:
        _correlate_pairs(
            codes=ranks.codes,
            distinct=ranks.distinct,
            counts=counts,
            count_starts=count_starts,
            missing_rows=missing_rows,
            missing_starts=missing_starts,
            weights=weights,
            first=first,
            second=second,
            tables=np.empty((2, ranks.distinct.max() + 1), dtype),
            out=out,
        )

    return fill_pairs(fill, first, second, n_outputs=2, steps_per_pair=2 * ranks.codes.shape[1])


def _end_to_end(pieces: Sequence[Integers]) -> tuple[Integers, Integers]:
    """Arrays of differing lengths as one int32 array, and where each starts."""
    return np.concatenate(pieces, dtype=np.int32), np.cumsum([0, *map(len, pieces)])


@inlined
def _piece(flat: Integers, starts: Integers, index: int) -> Integers:
    return flat[starts[index] : starts[index + 1]]


@inlined
def _counts_to_ranks(table: Array) -> tuple[float, float]:
    """Turn counts by code + 1 into doubled, centred mid-ranks. Returns n and their sum of squares."""
    table[0] = 0
    n = below = table[0] * 1  # A zero that is whole if the counts are.
    for slot in range(len(table)):
        n += table[slot]

    squares = 0.0
    for slot in range(1, len(table)):
        count = table[slot]
        rank = 2 * below + count - n
        table[slot] = rank
        squares += float(count) * rank * rank
        below += count
    return float(n), squares


@summing_kernel
def rank_products(x: Integers, x_ranks: Array, y: Integers, y_ranks: Array, weights: Vector | None) -> float:
    """The sum of products of ranks, looked up by code + 1. A missing value's rank is 0."""
    total = 0.0
    for row in range(len(x)):
        product = float(x_ranks[np.uint32(x[row] + 1)]) * y_ranks[np.uint32(y[row] + 1)]
        total += product if weights is None else product * weights[row]
    return total


@summing_kernel
def _correlate_pairs(
    codes: Integers,
    distinct: Integers,
    counts: Integers,
    count_starts: Integers,
    missing_rows: Integers,
    missing_starts: Integers,
    weights: Vector | None,
    first: Integers,
    second: Integers,
    tables: Array,
    out: Matrix,
) -> None:
    """Write each pair's r and n. `tables` is scratch space for its two columns' ranks."""
    for pair in range(len(first)):
        a = first[pair]
        b = second[pair]
        squares = 1.0
        for side in range(2):
            column, partner = (a, b) if side == 0 else (b, a)
            table = tables[side][: distinct[column] + 1]
            column_codes = codes[column]
            if weights is None:
                # Start from the whole column's counts, and visit only the rows that its partner misses.
                ties = _piece(counts, count_starts, column)
                for code in range(distinct[column]):
                    table[code + 1] = ties[code] if len(ties) else 1
                for row in _piece(missing_rows, missing_starts, partner):
                    table[np.uint32(column_codes[np.uint32(row)] + 1)] -= 1
            else:
                table[:] = 0
                for row in range(len(column_codes)):
                    table[column_codes[row] + 1] += weights[row] * (codes[partner, row] >= 0)
            out[pair, 1], column_squares = _counts_to_ranks(table)
            squares *= column_squares

        r = rank_products(codes[a], tables[0], codes[b], tables[1], weights) / np.sqrt(squares)
        out[pair, 0] = max(-1.0, min(r, 1.0)) if squares > 0 else np.nan
