"""The cheapest summaries of many columns at once: their ranges, or their means and spreads."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from covary._data.column import Columns
from covary._data.slabs import slabs
from covary._data.table import Batch
from covary._numeric.arrays import Matrix, Vector
from covary._numeric.jit import allocating_kernel, inlined
from covary._summaries.pooling import Pooling

_LANES = 127
_SHORT_RUN = 1 << 14
"""A run of fewer values is always measured twice, which costs little and gives the last digits."""
_MOST_CANCELLED = 32
"""A longer run is measured again if centring shrinks a sum of squares by more than this factor."""


@dataclass(frozen=True, eq=False)
class Ranges:
    """Each column's least and greatest value, or NaN if it has none."""

    low: Vector
    high: Vector

    @classmethod
    def of(cls, columns: Columns, batch: Batch) -> Ranges:
        ends = np.empty((2, len(columns)))
        ends[0] = np.inf
        ends[1] = -np.inf
        for first, width, values in slabs(batch, columns):
            _widen_ends(values, width, first, ends)

        if not np.isfinite(ends).all():
            ends[:, ends[0] > ends[1]] = np.nan
            if np.isinf(ends).any():
                batch.refuse_infinities(columns)
        return cls(*ends)

    def merge(self, other: Ranges) -> Ranges:
        return Ranges(np.fmin(self.low, other.low), np.fmax(self.high, other.high))


@dataclass(frozen=True, eq=False)
class Spreads:
    """Each column's count, mean and sum of squares: Moments up to the second, for many columns."""

    n: Vector
    origin: Vector
    offset: Vector
    """The mean less the origin, in units."""
    squares: Vector
    """The sum of squared deviations from the mean, in units."""
    unit: Vector

    @classmethod
    def of(cls, columns: Columns, batch: Batch) -> Spreads:
        """In a unit of 1, so extreme values spoil the squares. The caller must check them."""
        sums = np.zeros((5, len(columns)))
        spreads = cls(*sums)
        spreads.unit[:] = 1
        for first, width, values in slabs(batch, columns):
            _sum_deviations(values, width, first, sums)
        return spreads

    @np.errstate(over="ignore", invalid="ignore")
    def merge(self, other: Spreads) -> Spreads:
        unit = np.maximum(self.unit, other.unit)
        first_mean, first_squares = self._in_unit(unit)
        second_mean, second_squares = other._in_unit(unit)

        pooling = Pooling(self.n, other.n)
        mean = pooling.mean(first_mean, second_mean)
        squares = pooling.squares(first_squares, second_squares, mean.shift)
        return Spreads(pooling.n, mean.origin * unit, mean.offset, squares, unit)

    def _in_unit(self, unit: Vector) -> tuple[tuple[Vector, Vector], Vector]:
        """The two-part mean and the squares, in another unit."""
        ratio = self.unit / unit
        return (self.origin / unit, self.offset * ratio), self.squares * ratio * ratio

    @property
    def mean(self) -> Vector:
        return np.where(self.n > 0, self.origin + self.offset * self.unit, np.nan)

    def sd(self, ddof: float) -> Vector:
        """In units. NaN where there are too few values."""
        return np.sqrt(self.squares / np.where(self.n > ddof, self.n - ddof, np.nan))


# A run is dealt out to lanes, a whole number of rows at a time. Each lane keeps its own sums, so the loop
# vectorises whether the run holds one column or many. Reading its four quarters side by side spares loading
# and storing the sums.


@inlined
def _quarters(values: Vector, start: int, quarter: int) -> tuple[Vector, ...]:
    return (
        values[start:],
        values[start + quarter :],
        values[start + 2 * quarter :],
        values[start + 3 * quarter :],
    )


@inlined
def _widened(ends: tuple[float, float], value: float) -> tuple[float, float]:
    """NaN fails both comparisons, so a missing value changes nothing."""
    low = value if value < ends[0] else ends[0]
    high = value if value > ends[1] else ends[1]
    return low, high


@inlined
def _added(sums: tuple[float, float, float], value: float, origin: float) -> tuple[float, float, float]:
    """The count, sum and sum of squares of the deviations, with one more value unless it is missing."""
    count = 1.0 if value == value else 0.0
    deviation = value - origin if value == value else 0.0
    return sums[0] + count, sums[1] + deviation, sums[2] + deviation * deviation


@allocating_kernel
def _widen_ends(runs: Matrix, width: int, first: int, ends: Matrix) -> None:
    lanes = width * (1 + _LANES // width)
    quarter = runs.shape[1] // (4 * lanes) * lanes
    low = np.empty(lanes)
    high = np.empty(lanes)
    for run in range(len(runs)):
        values = runs[run]
        for lane in range(lanes):
            low[lane] = np.inf
            high[lane] = -np.inf

        for start in range(0, quarter, lanes):
            a, b, c, d = _quarters(values, start, quarter)
            for lane in range(lanes):
                span = _widened((low[lane], high[lane]), a[lane])
                span = _widened(span, b[lane])
                span = _widened(span, c[lane])
                low[lane], high[lane] = _widened(span, d[lane])
        for start in range(4 * quarter, len(values), lanes):
            rest = values[start : start + lanes]
            for lane in range(len(rest)):
                low[lane], high[lane] = _widened((low[lane], high[lane]), rest[lane])

        for column in range(width):
            index = first + run + column
            for lane in range(column, lanes, width):
                ends[0, index] = min(ends[0, index], low[lane])
                ends[1, index] = max(ends[1, index], high[lane])


@allocating_kernel
def _sum_deviations(runs: Matrix, width: int, first: int, sums: Matrix) -> None:
    """Fill `sums`, whose rows are the fields of Spreads.

    It measures from the first row's values, and again from the means if those lie far from them.
    """
    lanes = width * (1 + _LANES // width)
    quarter = runs.shape[1] // (4 * lanes) * lanes
    origin = np.empty(lanes)
    n = np.empty(lanes)
    total = np.empty(lanes)
    squares = np.empty(lanes)
    for run in range(len(runs)):
        values = runs[run]
        for column in range(min(width, len(values))):
            sums[1, first + run + column] = values[column] if values[column] == values[column] else 0.0

        for _ in range(2):
            for column in range(width):
                center = sums[1, first + run + column] + sums[2, first + run + column]
                for lane in range(column, lanes, width):
                    origin[lane] = center
                    n[lane] = total[lane] = squares[lane] = 0.0

            for start in range(0, quarter, lanes):
                a, b, c, d = _quarters(values, start, quarter)
                for lane in range(lanes):
                    center = origin[lane]
                    running = _added((n[lane], total[lane], squares[lane]), a[lane], center)
                    running = _added(running, b[lane], center)
                    running = _added(running, c[lane], center)
                    n[lane], total[lane], squares[lane] = _added(running, d[lane], center)
            for start in range(4 * quarter, len(values), lanes):
                rest = values[start : start + lanes]
                for lane in range(len(rest)):
                    running = (n[lane], total[lane], squares[lane])
                    n[lane], total[lane], squares[lane] = _added(running, rest[lane], origin[lane])

            measure_again = len(values) < _SHORT_RUN
            for column in range(width):
                column_n = column_total = column_squares = 0.0
                for lane in range(column, lanes, width):
                    column_n += n[lane]
                    column_total += total[lane]
                    column_squares += squares[lane]
                index = first + run + column
                offset = column_total / max(column_n, 1.0)
                sums[0, index] = column_n
                sums[1, index] = origin[column]
                sums[2, index] = offset
                sums[3, index] = column_squares - column_total * offset
                measure_again |= column_squares > _MOST_CANCELLED * sums[3, index]
            if not measure_again:
                break
