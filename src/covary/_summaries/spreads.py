"""The cheapest summaries of many columns at once: their ranges, or their means and spreads."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from covary._data.column import Columns
from covary._data.slabs import slabs
from covary._data.table import Batch
from covary._numeric.arrays import Matrix, Vector
from covary._numeric.jit import inlined, kernel

_LANES = 127
_ALWAYS_TWICE = 1 << 14
_MOST_CANCELLED = 32


@dataclass(frozen=True, eq=False)
class Ranges:
    """NaN for a column without values."""

    low: Vector
    high: Vector

    @classmethod
    def of(cls, columns: Columns, batch: Batch) -> Ranges:
        ends = np.empty((2, len(columns)))
        ends[0], ends[1] = np.inf, -np.inf
        for first, width, values in slabs(batch, columns):
            _extremes(values, width, first, ends)
        if not np.isfinite(ends).all():
            ends[:, ends[0] > ends[1]] = np.nan
            if np.isinf(ends).any():
                batch.block(columns)  # This names the infinity.
        return cls(*ends)

    def merge(self, other: Ranges) -> Ranges:
        return Ranges(np.fmin(self.low, other.low), np.fmax(self.high, other.high))


@dataclass(frozen=True, eq=False)
class Spreads:
    """As Moments, for many columns. From batches the unit is 1, so extreme values spoil the squares."""

    n: Vector
    origin: Vector
    offset: Vector
    squares: Vector
    """The sum of squared deviations from the mean."""
    unit: Vector

    @classmethod
    def of(cls, columns: Columns, batch: Batch) -> Spreads:
        sums = np.zeros((5, len(columns)))
        sums[4] = 1
        for first, width, values in slabs(batch, columns):
            _deviations(values, width, first, sums)
        return cls(*sums)

    def merge(self, other: Spreads) -> Spreads:
        n = self.n + other.n
        share = other.n / np.maximum(n, 1)
        origin = np.where(self.n > 0, self.origin, other.origin)
        with np.errstate(over="ignore", invalid="ignore"):
            shift = (other.origin - origin) + (other.offset - self.offset)
            squares = self.squares + other.squares + self.n * share * shift * shift
            return Spreads(n, origin, self.offset + share * shift, squares, self.unit)

    @property
    def mean(self) -> Vector:
        return np.where(self.n > 0, self.origin + self.offset * self.unit, np.nan)

    def sd(self, ddof: float) -> Vector:
        """In units. NaN where there are too few values."""
        return np.sqrt(self.squares / np.where(self.n > ddof, self.n - ddof, np.nan))


# A run is dealt out to lanes, a whole number of rows at a time. Each lane keeps its own sums, so the loop
# vectorises whether the run holds one column or many. Four deals at once spare loading and storing the sums.


@inlined
def _deals(values: Vector, start: int, quarter: int) -> tuple[Vector, ...]:
    return (
        values[start:],
        values[start + quarter :],
        values[start + 2 * quarter :],
        values[start + 3 * quarter :],
    )


@inlined
def _widened(low: float, high: float, value: float) -> tuple[float, float]:
    return value if value < low else low, value if value > high else high


@inlined
def _added(sums: tuple[float, float, float], value: float, origin: float) -> tuple[float, float, float]:
    deviation = value - origin if value == value else 0.0
    return sums[0] + (1.0 if value == value else 0.0), sums[1] + deviation, sums[2] + deviation * deviation


@kernel
def _extremes(runs: Matrix, width: int, first: int, ends: Matrix) -> None:
    lanes = width * (1 + _LANES // width)
    low, high = np.empty(lanes), np.empty(lanes)
    for run in range(len(runs)):
        values, quarter = runs[run], runs.shape[1] // (4 * lanes) * lanes
        for lane in range(lanes):
            low[lane], high[lane] = np.inf, -np.inf
        for start in range(0, quarter, lanes):
            a, b, c, d = _deals(values, start, quarter)
            for lane in range(lanes):
                least, most = _widened(low[lane], high[lane], a[lane])
                least, most = _widened(least, most, b[lane])
                least, most = _widened(least, most, c[lane])
                low[lane], high[lane] = _widened(least, most, d[lane])
        for start in range(4 * quarter, len(values), lanes):
            rest = values[start : start + lanes]
            for lane in range(len(rest)):
                low[lane], high[lane] = _widened(low[lane], high[lane], rest[lane])
        for column in range(width):
            place = first + run + column
            for lane in range(column, lanes, width):
                ends[0, place], ends[1, place] = (
                    min(ends[0, place], low[lane]),
                    max(ends[1, place], high[lane]),
                )


@kernel
def _deviations(runs: Matrix, width: int, first: int, sums: Matrix) -> None:
    """Measure from the first row's values, and again from the means if those lie far from them."""
    lanes = width * (1 + _LANES // width)
    origin, n, total, squares = np.empty(lanes), np.empty(lanes), np.empty(lanes), np.empty(lanes)
    for run in range(len(runs)):
        values, quarter = runs[run], runs.shape[1] // (4 * lanes) * lanes
        for column in range(min(width, len(values))):
            sums[1, first + run + column] = values[column] if values[column] == values[column] else 0.0
        for _ in range(2):
            for column in range(width):
                center = sums[1, first + run + column] + sums[2, first + run + column]
                for lane in range(column, lanes, width):
                    origin[lane], n[lane], total[lane], squares[lane] = center, 0.0, 0.0, 0.0
            for start in range(0, quarter, lanes):
                a, b, c, d = _deals(values, start, quarter)
                for lane in range(lanes):
                    own, center = (n[lane], total[lane], squares[lane]), origin[lane]
                    own = _added(_added(own, a[lane], center), b[lane], center)
                    n[lane], total[lane], squares[lane] = _added(
                        _added(own, c[lane], center), d[lane], center
                    )
            for start in range(4 * quarter, len(values), lanes):
                rest = values[start : start + lanes]
                for lane in range(len(rest)):
                    own = (n[lane], total[lane], squares[lane])
                    n[lane], total[lane], squares[lane] = _added(own, rest[lane], origin[lane])
            is_far = len(values) < _ALWAYS_TWICE
            for column in range(width):
                count = linear = square = 0.0
                for lane in range(column, lanes, width):
                    count, linear, square = count + n[lane], linear + total[lane], square + squares[lane]
                offset, place = linear / max(count, 1.0), first + run + column
                sums[0, place], sums[1, place], sums[2, place] = count, origin[column], offset
                sums[3, place] = square - linear * offset
                is_far |= square > _MOST_CANCELLED * sums[3, place]
            if not is_far:
                break
