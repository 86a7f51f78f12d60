"""Means and centred cross-products of complete rows: the summary behind every linear method."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from covary._data.column import Columns
from covary._numeric.arrays import Integers, Matrix, Vector
from covary._numeric.jit import summing_kernel
from covary._numeric.linalg.products import row_products

NO_WEIGHTS = np.empty(0)


def units_of(columns: Columns) -> Vector:
    return np.array([column.unit for column in columns])


@dataclass(frozen=True, eq=False)
class CrossProduct:
    """`origin`, `offset` and `scatter` are in each column's `unit`, which is 1 unless it is extreme."""

    rows: int
    """The complete rows."""
    n: float
    """Their total weight."""
    origin: Vector
    offset: Vector
    """The mean less the origin. Near 1e15 one float cannot hold the mean well enough."""
    scatter: Matrix
    """A column that is constant on these rows has exact zeros here."""
    unit: Vector
    n_missing: Integers
    """How many gaps each column has."""
    dropped: int = 0
    """The rows left out for a gap."""

    @classmethod
    def of(cls, block: Matrix, unit: Vector, weights: Vector | None = None) -> CrossProduct:
        """Of the complete rows of a block of columns × rows. The block is overwritten."""
        if weights is None and (whole := cls.of_gapless(block, unit)):
            return whole
        is_gap = np.isnan(block)
        keep = ~is_gap.any(axis=0)
        dropped = block.shape[1] - int(np.count_nonzero(keep))
        if weights is not None:
            keep &= weights > 0
            weights = weights[keep]
        kept = block if keep.all() else block.compress(keep, axis=1)
        gaps = np.count_nonzero(is_gap, axis=1) if dropped else np.zeros(len(block), np.int64)
        return cls._centred(kept, unit, weights, _centres(kept, unit, weights), gaps, dropped)

    @classmethod
    def of_gapless(cls, block: Matrix, unit: Vector) -> CrossProduct | None:
        """The same, or None with the block untouched if it has a gap."""
        origin = _centres(block, unit, None)
        if np.isnan(origin).any():
            return None
        return cls._centred(block, unit, None, origin, np.zeros(len(block), np.int64), 0)

    @classmethod
    def _centred(
        cls, block: Matrix, unit: Vector, weights: Vector | None, origin: Vector, gaps: Integers, dropped: int
    ) -> CrossProduct:
        rows = block.shape[1]
        n = float(rows if weights is None else weights.sum())
        offset = np.zeros(len(block))
        if rows:
            _centre(block, unit, NO_WEIGHTS if weights is None else np.sqrt(weights), n, origin, offset)
        return cls(rows, n, origin, offset, row_products(block), unit, gaps, dropped)

    def merge(self, other: CrossProduct) -> CrossProduct:
        gaps, dropped = self.n_missing + other.n_missing, self.dropped + other.dropped
        a, b = (self, other) if self.n else (other, self)
        if b.n == 0:
            return CrossProduct(a.rows, a.n, a.origin, a.offset, a.scatter, a.unit, gaps, dropped)
        n = a.n + b.n
        shift = (b.origin - a.origin) + (b.offset - a.offset)
        between = shift * np.sqrt(a.n / n * b.n)
        scatter = a.scatter + b.scatter + between[:, None] * between
        return CrossProduct(
            a.rows + b.rows, n, a.origin, a.offset + shift * (b.n / n), scatter, a.unit, gaps, dropped
        )

    def take(self, places: Sequence[int] | Integers) -> CrossProduct:
        """The summary of some of the columns, on the same rows."""
        at = np.asarray(places, dtype=np.intp)
        origin, offset, scatter = self.origin[at], self.offset[at], self.scatter[np.ix_(at, at)]
        return CrossProduct(
            self.rows, self.n, origin, offset, scatter, self.unit[at], self.n_missing[at], self.dropped
        )

    @property
    def mean(self) -> Vector:
        return (self.origin + self.offset) * self.unit

    def sd(self, ddof: float = 1) -> Vector:
        return np.sqrt(self.scatter.diagonal() / (self.n - ddof if self.n > ddof else np.nan)) * self.unit

    def correlation(self) -> Matrix:
        """NaN where a column is constant."""
        squares = self.scatter.diagonal()
        scale = 1 / np.sqrt(np.where(squares > 0, squares, np.nan))
        matrix = np.clip(self.scatter * (scale[:, None] * scale), -1, 1)
        np.fill_diagonal(matrix, np.where(squares > 0, 1.0, np.nan))
        return matrix


def _centres(block: Matrix, unit: Vector, weights: Vector | None) -> Vector:
    origin = np.zeros(len(block))
    if block.shape[1]:
        _find_centres(block, unit, NO_WEIGHTS if weights is None else weights, origin)
    return origin


@summing_kernel
def _find_centres(block: Matrix, unit: Vector, weights: Vector, origin: Vector) -> None:
    """Each mean, measured from the column's first value so that a constant's is exact."""
    for column in range(len(block)):
        values, scale = block[column], 1 / unit[column]
        first, total, n = values[0] * scale, 0.0, 0.0
        for row in range(len(values)):
            weight = weights[row] if len(weights) else 1.0
            total += weight * (values[row] * scale - first)
            n += weight
        origin[column] = first + total / n
        if total != total:
            return


@summing_kernel
def _centre(block: Matrix, unit: Vector, roots: Vector, n: float, origin: Vector, offset: Vector) -> None:
    for column in range(len(block)):
        values, scale, centre, total = block[column], 1 / unit[column], origin[column], 0.0
        for row in range(len(values)):
            root = roots[row] if len(roots) else 1.0
            values[row] = root * (values[row] * scale - centre)
            total += root * values[row]
        offset[column] = rest = total / n
        for row in range(len(values)):
            values[row] -= rest * (roots[row] if len(roots) else 1.0)
