"""Take the effects of categories out of numeric columns, from each level's sums and without dummies."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from covary._numeric.arrays import Integers, Matrix, Vector
from covary._numeric.jit import kernel
from covary._numeric.linalg.cholesky import DEPENDENCE_TOLERANCE, pivoted_cholesky


@dataclass(frozen=True, eq=False)
class LevelSums:
    """The levels of all the categories are numbered as one list, with the largest category first."""

    sums: Matrix
    """Columns × levels. The last row holds each level's weight."""
    together: Any
    """With several categories, a sparse table of the weight that each two levels share."""

    @classmethod
    def of(cls, codes: Integers, levels: int, block: Matrix, weights: Vector) -> LevelSums:
        """`codes` is categories × rows. A row whose weight is 0 is passed over."""
        sums, together = np.zeros((len(block) + 1, levels)), None
        _add_by_level(codes, block, weights, sums)
        if len(codes) > 1:
            from scipy.sparse import csr_array

            shape = (len(codes), len(codes) - 1, len(weights))
            cells = np.broadcast_to(codes[:, None], shape).ravel(), np.broadcast_to(codes[1:], shape).ravel()
            together = csr_array((np.broadcast_to(weights, shape).ravel(), cells), shape=(levels, levels))
        return cls(sums, together)

    def merge(self, other: LevelSums) -> LevelSums:
        return LevelSums(
            self.sums + other.sums, None if self.together is None else self.together + other.together
        )

    def fit(self, first_levels: int) -> Effects:
        """The first category is absorbed by its means, so only the others' levels form a square."""
        sums, weight = self.sums[:-1], self.sums[-1]
        first, rest = slice(first_levels), slice(first_levels, None)
        inverse = 1 / np.where(weight[first] > 0, weight[first], np.inf)
        effects, spent = np.zeros_like(sums), max(int(np.count_nonzero(weight[first])) - 1, 0)
        effects[:, first] = sums[:, first] * inverse
        if self.together is not None:
            shared = self.together[first, rest]
            within = (self.together[rest, rest] - shared.T @ (shared * inverse[:, None])).toarray()
            # A level that is a union of the first category's levels leaves only rounding.
            np.fill_diagonal(
                within, within.diagonal() * (within.diagonal() > DEPENDENCE_TOLERANCE * weight[rest])
            )
            elimination = pivoted_cholesky(within)
            kept, root = elimination.independent, elimination.inverse_root()
            left = sums[:, rest] - effects[:, first] @ shared
            effects[:, first_levels + np.flatnonzero(kept)] = left[:, kept] @ root.T @ root
            effects[:, first] -= (effects[:, rest] @ shared.T) * inverse
            spent += len(root)
        return Effects(effects, np.abs((effects * sums).sum(axis=1)), spent)


@dataclass(frozen=True, eq=False)
class Effects:
    effects: Matrix
    squares: Vector
    """How much of each column's sum of squares they take."""
    spent: int
    """Their degrees of freedom, beyond the mean."""

    def subtract(self, codes: Integers, block: Matrix) -> None:
        _subtract_by_level(codes, self.effects, block)


@kernel
def _add_by_level(codes: Integers, block: Matrix, weights: Vector, sums: Matrix) -> None:
    for levels in codes:
        for column in range(len(sums)):
            for row in range(len(weights)):
                if weights[row] > 0:
                    value = block[column, row] if column < len(block) else 1.0
                    sums[column, np.uint32(levels[row])] += weights[row] * value


@kernel
def _subtract_by_level(codes: Integers, effects: Matrix, block: Matrix) -> None:
    for levels in codes:
        for column in range(len(block)):
            for row in range(len(levels)):
                block[column, row] -= effects[column, np.uint32(levels[row])]
