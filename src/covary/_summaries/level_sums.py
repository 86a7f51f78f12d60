"""Weighted sums of columns within the levels of one or more categories.

This is the summary from which a category is held fixed, however many levels it has. Its relatives are
`GroupSums`, for columns that each miss their own rows, and `ClusterSums`, for sums that are mostly 0.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from covary._numeric.arrays import Integers, Matrix, Vector
from covary._numeric.jit import kernel

if TYPE_CHECKING:
    from scipy.sparse import csr_array


@dataclass(frozen=True, eq=False)
class LevelSums:
    """The levels of all the categories are numbered as one list. Put the largest category first."""

    sizes: tuple[int, ...]
    """Each category's number of levels."""
    totals: Matrix
    """`sums`, with `weights` as one more row."""
    crosstab: csr_array | None
    """With several categories, the weight that each level shares with each level past the first category."""

    @classmethod
    def of(cls, codes: Integers, sizes: tuple[int, ...], block: Matrix, weights: Vector) -> LevelSums:
        """`codes` is categories × rows and `block` columns × rows. A row of weight 0 may hold NaN."""
        n_levels = sum(sizes)
        totals = np.zeros((len(block) + 1, n_levels))
        _add_by_level(codes, block, weights, totals)
        crosstab = _crosstab(codes, n_levels, weights) if len(codes) > 1 else None
        return cls(sizes, totals, crosstab)

    def merge(self, other: LevelSums) -> LevelSums:
        crosstab = None if self.crosstab is None else self.crosstab + other.crosstab
        return LevelSums(self.sizes, self.totals + other.totals, crosstab)

    @property
    def sums(self) -> Matrix:
        """Columns × levels."""
        return self.totals[:-1]

    @property
    def weights(self) -> Vector:
        """Each level's total weight."""
        return self.totals[-1]


def _crosstab(codes: Integers, n_levels: int, weights: Vector) -> csr_array:
    from scipy.sparse import csr_array

    shape = (len(codes), len(codes) - 1, len(weights))
    rows = np.broadcast_to(codes[:, None], shape).ravel()
    columns = np.broadcast_to(codes[1:], shape).ravel()
    entries = np.broadcast_to(weights, shape).ravel()
    return csr_array((entries, (rows, columns)), shape=(n_levels, n_levels))


@kernel
def _add_by_level(codes: Integers, block: Matrix, weights: Vector, totals: Matrix) -> None:
    for levels in codes:
        for column in range(len(totals)):
            for row in range(len(weights)):
                if weights[row] > 0:
                    value = block[column, row] if column < len(block) else 1.0
                    totals[column, np.uint32(levels[row])] += weights[row] * value
