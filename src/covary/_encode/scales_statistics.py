"""The statistics that scales are learnt from, for many columns at once and in few passes."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import TypeVar

import numpy as np

from covary._data.column import Column, Columns
from covary._engine.memory import MemorySource
from covary._engine.source import Source
from covary._numeric.arrays import Flags, Matrix
from covary._numeric.selecting import quantiles
from covary._summaries.distribution import Distribution
from covary._summaries.spreads import Ranges, Spreads

_SHARES = (0.25, 0.5, 0.75)
T = TypeVar("T")
S = TypeVar("S", Ranges, Spreads)


def each_in_order(source: Source, columns: Columns, use: Callable[[Column, Distribution], T]) -> list[T]:
    """`each_distribution` of the numbers that batches give: an ordinal counts from 1, its codes from 0."""

    def used(column: Column, seen: Distribution) -> T:
        if column.labelled and column.kind == "ordinal":
            seen = replace(
                seen, values=seen.values + 1, moments=replace(seen.moments, origin=seen.moments.origin + 1)
            )
        return use(column, seen)

    return source.each_distribution(columns, used) if columns else []


def _folded(summary: type[S], source: Source, columns: Columns) -> S:
    # Slabs are read where they lie, so a batch need not fit in a cache.
    return source.fold(partial(summary.of, columns), columns, width=1 + len(columns) // 64)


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
    sums.T[doubtful] = each_in_order(source, [columns[place] for place in doubtful], _sums)
    return Spreads(*sums)


def _sums(_: Column, seen: Distribution) -> tuple[float, ...]:
    moments = seen.moments
    return moments.n, moments.origin, moments.offset, moments.m2, moments.unit


@dataclass(frozen=True, eq=False)
class Shapes:
    ranges: Ranges
    spreads: Spreads
    quartiles: Matrix
    """A row each for q1, the median and q3."""
    rank_error: float = 0.0

    @classmethod
    def of(cls, source: Source, columns: Columns) -> Shapes:
        if isinstance(source, MemorySource):  # Columns in memory are spared a sort.
            found = source.each_column(
                columns, lambda _, x: quantiles(x, _SHARES)[1], label="Finding quartiles"
            )
            return cls(ranges(source, columns), spreads(source, columns), np.array(found).T)

        def listed(column: Column, seen: Distribution) -> tuple[float, ...]:
            return seen.low, seen.high, *_sums(column, seen), *seen.quantiles(_SHARES), seen.rank_error

        rows = np.array(each_in_order(source, columns, listed)).T
        return cls(Ranges(*rows[:2]), Spreads(*rows[2:7]), rows[7:10], float(rows[10].max()))

    def take(self, wanted: Flags) -> Shapes:
        if wanted.all():
            return self
        ends, sums = ([row[wanted] for row in vars(each).values()] for each in (self.ranges, self.spreads))
        return Shapes(Ranges(*ends), Spreads(*sums), self.quartiles[:, wanted], self.rank_error)
