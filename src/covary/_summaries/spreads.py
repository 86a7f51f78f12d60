"""The cheapest summaries of many columns at once: their ranges, or their means and spreads."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from covary._data.column import Columns
from covary._data.table import Batch
from covary._numeric.arrays import Matrix, Vector
from covary._numeric.jit import summing_kernel


@dataclass(frozen=True, eq=False)
class Ranges:
    """NaN for a column without values."""

    low: Vector
    high: Vector

    @classmethod
    def of(cls, columns: Columns, batch: Batch) -> Ranges:
        block = batch.block(columns)
        return cls(np.fmin.reduce(block, 1, initial=np.nan), np.fmax.reduce(block, 1, initial=np.nan))

    def merge(self, other: Ranges) -> Ranges:
        return Ranges(np.fmin(self.low, other.low), np.fmax(self.high, other.high))


@dataclass(frozen=True, eq=False)
class Spreads:
    """Each mean is origin + offset. The squares overflow or vanish for extreme values, so check them."""

    n: Vector
    origin: Vector
    offset: Vector
    squares: Vector
    """The sum of squared deviations from the mean."""

    @classmethod
    def of(cls, columns: Columns, batch: Batch) -> Spreads:
        sums = np.zeros((4, len(columns)))
        _deviations(batch.block(columns), sums)
        return cls(*sums)

    def merge(self, other: Spreads) -> Spreads:
        n = self.n + other.n
        share = other.n / np.maximum(n, 1)
        origin = np.where(self.n > 0, self.origin, other.origin)
        with np.errstate(over="ignore", invalid="ignore"):
            shift = (other.origin - origin) + (other.offset - self.offset)
            squares = self.squares + other.squares + self.n * share * shift * shift
            return Spreads(n, origin, self.offset + share * shift, squares)


@summing_kernel
def _deviations(block: Matrix, sums: Matrix) -> None:
    for column in range(len(block)):
        values, n, total = block[column], 0.0, 0.0
        for row in range(len(values)):
            is_present = values[row] == values[row]
            n += 1.0 if is_present else 0.0
            total += values[row] if is_present else 0.0
        if n:
            origin, first, second = total / n, 0.0, 0.0
            for row in range(len(values)):
                deviation = values[row] - origin if values[row] == values[row] else 0.0
                first += deviation
                second += deviation * deviation
            sums[0, column], sums[1, column] = n, origin
            sums[2, column], sums[3, column] = first / n, second - first * first / n
