"""The statistics that scales are learnt from, for many columns at once and in few passes."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial, reduce
from typing import Any, TypeVar

import numpy as np

from covary._data.column import Column, Columns
from covary._data.slabs import SLAB_CELLS
from covary._engine.memory import MemorySource
from covary._engine.source import Source
from covary._numeric import threads
from covary._numeric.arrays import Mask, Vector
from covary._numeric.quickselect import quantiles
from covary._summaries.distribution import Distribution
from covary._summaries.spreads import Ranges, Spreads

_SHARES = (0.25, 0.5, 0.75)
A = TypeVar("A", Ranges, Spreads, "Quartiles")
S = TypeVar("S", Ranges, Spreads)


def _folded(summary: type[S], source: Source, columns: Columns) -> S:
    """Slabs are read where they lie, so a batch need not fit in a cache."""
    if (
        not isinstance(source, MemorySource)
        or source.rows * len(columns) <= SLAB_CELLS
        or source.table.is_strided(columns)
    ):
        return source.fold(partial(summary.of, columns), columns, width=1 + len(columns) // 64)
    # Threads take turns at the GIL between slabs, so each gets a few columns in long runs.
    batches = [source.table.batch(*span) for span in threads.spans(source.rows, SLAB_CELLS)]

    def of_few(span: tuple[int, int]) -> list[Vector]:
        parts: list[Any] = [summary.of(columns[slice(*span)], batch) for batch in batches]
        return [*vars(reduce(lambda total, part: total.merge(part), parts)).values()]

    found = threads.in_threads(
        of_few, threads.spans(len(columns), max(SLAB_CELLS // source.rows, 1)), label="Reading"
    )
    return summary(*np.concatenate(found, axis=1))


def ranges(source: Source, columns: Columns) -> Ranges:
    return _folded(Ranges, source, columns)


def spreads(source: Source, columns: Columns) -> Spreads:
    """One pass. Extreme or nearly constant columns take a careful second."""
    found = _folded(Spreads, source, columns)
    with np.errstate(over="ignore", invalid="ignore"):
        # The squares must keep clear of underflow, overflow and the rounding of the mean.
        is_sound = (found.squares > 1e-200 + 1e-24 * found.n * found.origin**2) & (found.squares < 1e200)
    if is_sound.all():
        return found
    sums, doubtful = np.array([*vars(found).values()]), np.flatnonzero(~is_sound).tolist()
    sums.T[doubtful] = source.each_distribution([columns[place] for place in doubtful], _sums)
    return Spreads(*sums)


def _sums(_: Column, seen: Distribution) -> tuple[float, ...]:
    moments = seen.moments
    return moments.n, moments.origin, moments.offset, moments.m2, moments.unit


@dataclass(frozen=True, eq=False)
class Quartiles:
    n: Vector
    q1: Vector
    median: Vector
    q3: Vector
    rank_error: Vector


def quartiles(source: Source, columns: Columns) -> Quartiles:
    """Columns in memory are spared a sort."""
    if not isinstance(source, MemorySource):
        return shapes(source, columns)[2]
    found = source.each_column(columns, lambda _, x: quantiles(x, _SHARES), label="Finding quartiles")
    return Quartiles(*np.array([(n, *three, 0) for n, three in found]).T)


def shapes(source: Source, columns: Columns) -> tuple[Ranges, Spreads, Quartiles]:
    """All three. Beyond memory, they come from the one pass that finds the distributions."""
    if isinstance(source, MemorySource):
        return ranges(source, columns), spreads(source, columns), quartiles(source, columns)

    def listed(column: Column, seen: Distribution) -> tuple[float, ...]:
        return seen.low, seen.high, *_sums(column, seen), seen.n, *seen.quantiles(_SHARES), seen.rank_error

    rows = np.array(source.each_distribution(columns, listed)).T
    return Ranges(*rows[:2]), Spreads(*rows[2:7]), Quartiles(*rows[7:])


def of_some(statistics: A, wanted: Mask) -> A:
    """The same statistics, of the wanted columns."""
    return type(statistics)(*(row[wanted] for row in vars(statistics).values()))
