"""Means and centred cross-products of complete rows: the summary behind every linear method."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from covary._data.column import Columns
from covary._numeric.arrays import Integers, Matrix, Vector
from covary._numeric.jit import summing_kernel
from covary._numeric.linalg.products import row_products
from covary._summaries.pooling import Pooling

NO_WEIGHTS = np.empty(0)
"""What a kernel takes for None, so that it compiles once."""


def units_of(columns: Columns) -> Vector:
    return np.array([column.unit for column in columns])


def divide_by_units(block: Matrix, unit: Vector) -> None:
    """In place. Most units are 1, and then the block is not touched."""
    if (unit != 1).any():
        block /= unit[:, None]


@dataclass(frozen=True, eq=False)
class CrossProduct:
    """`origin`, `offset` and `scatter` are in each column's `unit`, which is 1 unless it is extreme."""

    rows: int
    """The complete rows."""
    n: float
    """Their total weight."""
    origin: Vector
    offset: Vector
    """The mean less the origin."""
    scatter: Matrix
    """A column that is constant on these rows has exact zeros here."""
    unit: Vector
    n_missing: Integers
    """How many missing values each column has."""
    dropped: int = 0
    """The rows left out for a missing value."""

    @classmethod
    def of(cls, block: Matrix, unit: Vector, weights: Vector | None = None) -> CrossProduct:
        """The summary of the complete rows of a block of columns × rows. The block is overwritten."""
        if weights is None:
            summary = cls.if_complete(block, unit)
            if summary is not None:
                return summary

        is_missing = np.isnan(block)
        keep = ~is_missing.any(axis=0)
        dropped = block.shape[1] - int(np.count_nonzero(keep))
        if weights is not None:
            keep &= weights > 0
            weights = weights[keep]
        if not keep.all():
            block = block.compress(keep, axis=1)

        summary = cls._about(_rough_means(block, unit, weights), block, unit, weights)
        if not dropped:
            return summary
        return replace(summary, n_missing=np.count_nonzero(is_missing, axis=1), dropped=dropped)

    @classmethod
    def if_complete(cls, block: Matrix, unit: Vector) -> CrossProduct | None:
        """As `of` without weights, or None with the block untouched if it has a missing value."""
        origin = _rough_means(block, unit, None)
        if np.isnan(origin).any():
            return None
        return cls._about(origin, block, unit, None)

    @classmethod
    def _about(cls, origin: Vector, block: Matrix, unit: Vector, weights: Vector | None) -> CrossProduct:
        """The corrected two-pass algorithm's second pass, on rows that are all complete."""
        width, rows = block.shape
        n = float(rows if weights is None else weights.sum())
        offset = np.zeros(width)
        if rows:
            root_weights = NO_WEIGHTS if weights is None else np.sqrt(weights)
            _centre(block, unit, root_weights, n, origin, offset)
        return cls(
            rows=rows,
            n=n,
            origin=origin,
            offset=offset,
            scatter=row_products(block),
            unit=unit,
            n_missing=np.zeros(width, np.int64),
        )

    def merge(self, other: CrossProduct) -> CrossProduct:
        n_missing = self.n_missing + other.n_missing
        dropped = self.dropped + other.dropped
        if self.n == 0 or other.n == 0:
            return replace(self if self.n else other, n_missing=n_missing, dropped=dropped)

        pooling = Pooling(self.n, other.n)
        mean = pooling.mean((self.origin, self.offset), (other.origin, other.offset))
        return CrossProduct(
            rows=self.rows + other.rows,
            n=pooling.n,
            origin=mean.origin,
            offset=mean.offset,
            scatter=pooling.products(self.scatter, other.scatter, mean.shift[:, None], mean.shift),
            unit=self.unit,
            n_missing=n_missing,
            dropped=dropped,
        )

    def take(self, indices: Sequence[int] | Integers) -> CrossProduct:
        """The summary of some of the columns, on the same rows."""
        columns = np.asarray(indices, dtype=np.intp)
        return replace(
            self,
            origin=self.origin[columns],
            offset=self.offset[columns],
            scatter=self.scatter[np.ix_(columns, columns)],
            unit=self.unit[columns],
            n_missing=self.n_missing[columns],
        )

    @property
    def mean(self) -> Vector:
        return (self.origin + self.offset) * self.unit

    def sd(self, ddof: float = 1) -> Vector:
        df = self.n - ddof if self.n > ddof else np.nan
        return np.sqrt(self.scatter.diagonal() / df) * self.unit

    def correlation(self) -> Matrix:
        """Pearson's correlation matrix, with NaN where a column is constant."""
        squares = self.scatter.diagonal()
        scale = 1 / np.sqrt(np.where(squares > 0, squares, np.nan))
        matrix = np.clip(self.scatter * (scale[:, None] * scale), -1, 1)
        np.fill_diagonal(matrix, np.where(squares > 0, 1.0, np.nan))
        return matrix


def _rough_means(block: Matrix, unit: Vector, weights: Vector | None) -> Vector:
    """Each column's mean, in units. It stops at the first NaN, which shows that a value is missing."""
    means = np.zeros(len(block))
    if block.shape[1]:
        _find_means(block, unit, NO_WEIGHTS if weights is None else weights, means)
    return means


@summing_kernel
def _find_means(block: Matrix, unit: Vector, weights: Vector, means: Vector) -> None:
    """Each is measured from the column's first value, so that a constant's is exact."""
    for column in range(len(block)):
        values = block[column]
        scale = 1 / unit[column]
        first = values[0] * scale
        total = n = 0.0
        for row in range(len(values)):
            weight = weights[row] if len(weights) else 1.0
            total += weight * (values[row] * scale - first)
            n += weight
        means[column] = first + total / n
        if total != total:
            return


@summing_kernel
def _centre(
    block: Matrix, unit: Vector, root_weights: Vector, n: float, origin: Vector, offset: Vector
) -> None:
    """Overwrite the block with √weight × deviation, and fill `offset` with the mean less `origin`."""
    for column in range(len(block)):
        values = block[column]
        scale = 1 / unit[column]
        centre = origin[column]
        total = 0.0
        for row in range(len(values)):
            root = root_weights[row] if len(root_weights) else 1.0
            deviation = root * (values[row] * scale - centre)
            values[row] = deviation
            total += root * deviation

        remainder = total / n
        offset[column] = remainder
        for row in range(len(values)):
            root = root_weights[row] if len(root_weights) else 1.0
            values[row] -= remainder * root
