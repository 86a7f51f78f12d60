"""One-way analysis of variance for several columns at once, each on the rows that it has."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from covary._numeric.arrays import Integers, Matrix, Vector
from covary._numeric.jit import kernel

_ROUNDING = 1e-12
"""A column is constant if centring leaves at most this share of its squares."""


@dataclass(frozen=True, eq=False)
class GroupSums:
    """Counts and sums, as levels × columns. Values must be centred, by the same numbers in every batch."""

    counts: Matrix
    sums: Matrix
    squares: Vector
    """Each column's sum of squares over the rows that have a level."""

    @classmethod
    def of(cls, codes: Integers, n_levels: int, centred: Matrix) -> GroupSums:
        """`centred` is rows × columns, with NaN for missing values. A negative code is in no level."""
        width = centred.shape[1]
        counts = np.zeros((n_levels, width))
        sums = np.zeros((n_levels, width))
        squares = np.zeros(width)
        _add_rows(codes, centred, counts, sums, squares)
        return cls(counts, sums, squares)

    def merge(self, other: GroupSums) -> GroupSums:
        return GroupSums(self.counts + other.counts, self.sums + other.sums, self.squares + other.squares)

    def means(self) -> Matrix:
        """NaN for a level without rows."""
        return self.sums / np.where(self.counts > 0, self.counts, np.nan)

    def total_squares(self) -> Vector:
        """Each column's sum of squares about its grand mean."""
        return self.squares - self._correction()

    def eta(self) -> Vector:
        """The correlation ratio: the root of the share of each column's variance between the levels."""
        correction = self._correction()
        between = np.nansum(self.sums * self.means(), axis=0) - correction
        total = self.squares - correction
        total = np.where(total > _ROUNDING * self.squares, total, np.nan)
        return np.sqrt(np.clip(between / total, 0, 1))

    def _correction(self) -> Vector:
        """The correction for the mean, (Σx)² ÷ n."""
        total = self.sums.sum(axis=0)
        return total * total / np.maximum(self.counts.sum(axis=0), 1)


@kernel
def _add_rows(codes: Integers, centred: Matrix, counts: Matrix, sums: Matrix, squares: Vector) -> None:
    for row in range(len(codes)):
        if codes[row] >= 0:
            level = np.uint32(codes[row])
            for column in range(len(squares)):
                is_present = centred[row, column] == centred[row, column]
                value = centred[row, column] if is_present else 0.0
                counts[level, column] += is_present
                sums[level, column] += value
                squares[column] += value * value
