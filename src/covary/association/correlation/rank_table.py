"""Columns sorted once, in the form from which Spearman and Kendall re-rank each pair."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from covary._data.column import Columns
from covary._encode.ranks import Ranked
from covary._engine.memory import MemorySource
from covary._numeric import threads
from covary._numeric.arrays import Array, Integers, Matrix, Vector
from covary.association.pair_values import PairValues, arrange_pairs

_STEPS_PER_TASK = 4_000_000


class _ColumnTies(NamedTuple):
    distinct: int
    present: int
    counts: Integers


@dataclass(frozen=True, eq=False)
class RankTable:
    codes: Integers
    """Columns × rows of dense ranks from 0, or MISSING."""
    distinct: Integers
    present: Integers
    counts: list[Integers]
    """The rows at each dense rank; empty for a column without ties."""

    @classmethod
    def of(cls, source: MemorySource, columns: Columns) -> RankTable:
        codes = np.empty((len(columns), source.rows), np.int32)

        def rank(index: int, values: Vector) -> _ColumnTies:
            ranked = Ranked.of(values, codes[index])
            has_ties = len(ranked.counts) < ranked.present
            counts = ranked.counts if has_ties else np.empty(0, np.int32)
            return _ColumnTies(len(ranked.counts), ranked.present, counts)

        ties = source.each_column(columns, rank, label="Ranking columns")
        distinct, present, counts = zip(*ties, strict=True)
        return cls(codes, np.array(distinct), np.array(present), list(counts))

    @property
    def n_missing(self) -> Integers:
        return self.codes.shape[1] - self.present

    def pair_values(self, r: Vector, n: Vector, one_against: bool, weights: Vector | None) -> PairValues:
        """Arrange a value for each of `pair_indices`, with each column's own on the diagonal."""
        count = len(self.codes) - one_against
        column_r = np.where(self.distinct > 1, 1.0, np.nan)
        column_n = self.present if weights is None else [weights[codes >= 0].sum() for codes in self.codes]
        return PairValues(
            values=arrange_pairs(r, column_r, count, one_against),
            n=arrange_pairs(n, column_n, count, one_against),
        )


def fill_pairs(
    fill: Callable[[Integers, Integers, Matrix], None],
    first: Integers,
    second: Integers,
    *,
    n_outputs: int,
    steps_per_pair: int,
) -> Array:
    """Call fill(first, second, out) on runs of pairs, in threads. Returns outputs × pairs."""
    out = np.full((len(first), n_outputs), np.nan)

    def fill_run(span: tuple[int, int]) -> None:
        run = slice(*span)
        fill(first[run], second[run], out[run])

    pairs_per_task = max(1, _STEPS_PER_TASK // max(steps_per_pair, 1))
    threads.in_threads(fill_run, threads.spans(len(first), pairs_per_task), label="Comparing pairs")
    return out.T


def complete_rows(source: MemorySource, columns: Columns) -> tuple[MemorySource, Integers]:
    """The rows without a missing value, and how many missing values each column has."""
    is_complete = np.ones(source.rows, bool)
    n_missing = []
    for column in columns:
        is_missing = np.isnan(source.whole().numbers(column))
        n_missing.append(np.count_nonzero(is_missing))
        is_complete &= ~is_missing
    if any(n_missing):
        source = source.take(np.flatnonzero(is_complete))
    return source, np.array(n_missing)
