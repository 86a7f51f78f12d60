"""The cheapest summaries of many columns at once: their ranges, or their means and spreads."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from covary._data.column import Columns
from covary._data.slabs import slabs
from covary._data.table import Batch
from covary._numeric.arrays import Matrix, Vector
from covary._numeric.jit import kernel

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
    """Each mean is origin + offset. Check the squares: extreme or infinite values spoil them."""

    n: Vector
    origin: Vector
    offset: Vector
    squares: Vector
    """The sum of squared deviations from the mean."""

    @classmethod
    def of(cls, columns: Columns, batch: Batch) -> Spreads:
        sums = np.zeros((4, len(columns)))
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
            return Spreads(n, origin, self.offset + share * shift, squares)


# A slab is dealt out to lanes, a whole number of rows at a time. Each lane keeps its own sums, so the loop
# vectorises whether the slab holds one column or many.


@kernel
def _extremes(values: Vector, width: int, first: int, ends: Matrix) -> None:
    lanes = width * (1 + _LANES // width)
    low, high = np.full(lanes, np.inf), np.full(lanes, -np.inf)
    for start in range(0, len(values), lanes):
        dealt = values[start : start + lanes]
        for lane in range(len(dealt)):
            low[lane] = dealt[lane] if dealt[lane] < low[lane] else low[lane]
            high[lane] = dealt[lane] if dealt[lane] > high[lane] else high[lane]
    for lane in range(lanes):
        place = first + lane % width
        ends[0, place], ends[1, place] = min(ends[0, place], low[lane]), max(ends[1, place], high[lane])


@kernel
def _deviations(values: Vector, width: int, first: int, sums: Matrix) -> None:
    """Measure from the first row's values, and again from the means if those lie far from them."""
    lanes = width * (1 + _LANES // width)
    origin, n, total, squares = np.empty(lanes), np.empty(lanes), np.empty(lanes), np.empty(lanes)
    for column in range(min(width, len(values))):
        sums[1, first + column] = values[column] if values[column] == values[column] else 0.0
    for _ in range(2):
        for lane in range(lanes):
            place = first + lane % width
            origin[lane], n[lane], total[lane], squares[lane] = sums[1, place] + sums[2, place], 0.0, 0.0, 0.0
        for start in range(0, len(values), lanes):
            dealt = values[start : start + lanes]
            for lane in range(len(dealt)):
                is_present = dealt[lane] == dealt[lane]
                deviation = dealt[lane] - origin[lane] if is_present else 0.0
                n[lane] += 1.0 if is_present else 0.0
                total[lane] += deviation
                squares[lane] += deviation * deviation
        is_far = len(values) < _ALWAYS_TWICE
        for column in range(width):
            count = linear = square = 0.0
            for lane in range(column, lanes, width):
                count, linear, square = count + n[lane], linear + total[lane], square + squares[lane]
            offset, place = linear / max(count, 1.0), first + column
            sums[0, place], sums[1, place], sums[2, place] = count, origin[column], offset
            sums[3, place] = square - linear * offset
            is_far |= square > _MOST_CANCELLED * sums[3, place]
        if not is_far:
            break
