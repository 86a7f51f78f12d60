"""Each level's count and sum, for several numeric columns at once."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from covary._numeric.arrays import Integers, Matrix, Vector
from covary._numeric.jit import kernel


@dataclass(frozen=True, eq=False)
class GroupSums:
    """Arrays of levels × columns. Values must be centred, by the same numbers in every batch."""

    counts: Matrix
    sums: Matrix
    squares: Vector
    """Each column's sum of squares over the rows that have a level."""

    @classmethod
    def of(cls, codes: Integers, levels: int, centred: Matrix) -> GroupSums:
        """`centred` is rows × columns, with NaN for gaps."""
        width = centred.shape[1]
        counts, sums, squares = np.zeros((levels, width)), np.zeros((levels, width)), np.zeros(width)
        _add_rows(codes, centred, counts, sums, squares)
        return cls(counts, sums, squares)

    def merge(self, other: GroupSums) -> GroupSums:
        return GroupSums(self.counts + other.counts, self.sums + other.sums, self.squares + other.squares)

    def means(self) -> Matrix:
        return self.sums / np.where(self.counts > 0, self.counts, np.nan)

    def eta(self) -> Vector:
        """The root of the share of each column's variance that lies between the levels."""
        total = self.sums.sum(axis=0)
        of_mean = total * total / np.maximum(self.counts.sum(axis=0), 1)
        spread = self.squares - of_mean
        # What is left of a constant's squares is rounding.
        spread = np.where(spread > 1e-12 * self.squares, spread, np.nan)
        return np.sqrt(np.clip((np.nansum(self.sums * self.means(), axis=0) - of_mean) / spread, 0, 1))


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
