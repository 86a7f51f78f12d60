"""Columns sorted once, in the form from which Spearman and Kendall re-rank each pair."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from covary._data.column import Columns
from covary._encode.ranks import Ranked
from covary._engine.memory import MemorySource
from covary._numeric import threads
from covary._numeric.arrays import Array, Integers, Matrix, Vector

_STEPS_A_TASK = 4_000_000


@dataclass(frozen=True, eq=False)
class RankTable:
    codes: Integers
    """Columns × rows of dense ranks from 0, with GAP for gaps."""
    distinct: Integers
    present: Integers
    counts: list[Integers]
    """The rows at each dense rank; empty for a column without ties."""

    @classmethod
    def of(cls, source: MemorySource, columns: Columns) -> RankTable:
        codes = np.empty((len(columns), source.rows), np.int32)

        def rank(place: int, values: Vector) -> tuple[int, int, Integers]:
            ranked = Ranked.of(values, codes[place])
            has_ties = len(ranked.counts) < ranked.present
            return len(ranked.counts), ranked.present, ranked.counts if has_ties else np.empty(0, np.int32)

        ranked = source.each_column(columns, rank, label="Ranking columns")
        distinct, present, counts = zip(*ranked, strict=True)
        return cls(codes, np.array(distinct), np.array(present), list(counts))

    @property
    def gaps(self) -> Integers:
        return self.codes.shape[1] - self.present


def end_to_end(pieces: list[Integers]) -> tuple[Integers, Integers]:
    """Arrays of differing lengths as one int32 array, and where each starts."""
    return np.concatenate(pieces, dtype=np.int32), np.cumsum([0, *map(len, pieces)])


def over_pairs(
    fill: Callable[[Integers, Integers, Matrix], None],
    first: Integers,
    second: Integers,
    outputs: int,
    steps: int,
) -> Array:
    """Call fill(first, second, out) on runs of pairs, in threads. Returns outputs × pairs."""
    out = np.full((len(first), outputs), np.nan)

    def run(span: tuple[int, int]) -> None:
        part = slice(*span)
        fill(first[part], second[part], out[part])

    spans = threads.spans(len(first), max(1, _STEPS_A_TASK // max(steps, 1)))
    threads.in_threads(run, spans, label="Comparing pairs")
    return out.T


def complete_rows(source: MemorySource, columns: Columns) -> tuple[MemorySource, Integers]:
    """The rows without a gap, and how many gaps each column has."""
    keep, gaps = np.ones(source.rows, bool), []
    for column in columns:
        is_gap = np.isnan(source.whole().numbers(column))
        gaps.append(np.count_nonzero(is_gap))
        keep &= ~is_gap
    return (source.take(np.flatnonzero(keep)) if any(gaps) else source), np.array(gaps)
