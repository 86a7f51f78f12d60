"""Co-moments of each pair of columns, on the rows that the pair shares."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from covary._numeric import threads
from covary._numeric.arrays import Array, Integers, Matrix, Vector
from covary._numeric.linalg.products import row_products
from covary._summaries.cross_product import NO_WEIGHTS, CrossProduct, divide_by_units
from covary._summaries.pair_sums import centre_with_missing, sum_listed_pairs, sum_where_missing
from covary._summaries.pooling import Pooling

_FRAGILE = 1e-3
"""A pair that keeps less of a column's spread or weight is summed afresh: subtraction would lose digits."""
_CACHED_CELLS = 1 << 17


@dataclass(frozen=True, eq=False)
class Marginals:
    """The means and sums of squares of one member of each pair. The arrays broadcast over the pairs."""

    origin: Matrix
    offset: Matrix
    squares: Matrix

    def transposed(self) -> Marginals:
        return Marginals(self.origin.T, self.offset.T, self.squares.T)

    def pooled(self, other: Marginals, pooling: Pooling) -> tuple[Marginals, Matrix]:
        """The marginals of both sets of rows, and the shift between their means."""
        mean = pooling.mean((self.origin, self.offset), (other.origin, other.offset))
        squares = pooling.squares(self.squares, other.squares, mean.shift)
        return Marginals(mean.origin, mean.offset, squares), mean.shift

    def root_squares(self) -> Matrix:
        """NaN where the column is constant on the pair's rows."""
        return np.sqrt(np.where(self.squares > 0, self.squares, np.nan))


@dataclass(frozen=True, eq=False)
class PairProducts:
    """Values are in each column's unit. `products[i, j]` pairs left column i with right column j."""

    n: Array
    left: Marginals
    right: Marginals
    products: Matrix
    n_missing: Integers
    """How many missing values each column has."""
    is_symmetric: bool = True
    """Whether the right columns are the left ones."""

    @classmethod
    def of_complete(cls, rows: CrossProduct) -> PairProducts:
        """The same summary, where every pair has the same rows."""
        left = Marginals(rows.origin[:, None], rows.offset[:, None], rows.scatter.diagonal()[:, None])
        return cls(np.full((1, 1), rows.n), left, left.transposed(), rows.scatter, rows.n_missing)

    @classmethod
    def of(cls, block: Matrix, unit: Vector, weights: Vector | None = None) -> PairProducts:
        """The summary of all pairs in a block of columns × rows. The block is overwritten."""
        if weights is None:
            complete = CrossProduct.if_complete(block, unit)
            if complete is not None:
                return cls.of_complete(complete)
        divide_by_units(block, unit)
        return cls._by_subtraction(block, weights)

    @classmethod
    def _by_subtraction(cls, block: Matrix, weights: Vector | None) -> PairProducts:
        """A pair's sums are a column's totals less its sums on the rows where the other is missing."""
        row_weights = NO_WEIGHTS if weights is None else weights
        centred = centre_with_missing(block)
        sums = sum_where_missing(block, centred, row_weights)
        column_n, _, column_squares = sums[:, -1, :, None]
        n, total, squares = (sums[:, -1:] - sums[:, :-1]).transpose(0, 2, 1)

        deviations = centred.deviations
        if weights is not None:
            deviations *= np.sqrt(weights)[:, None]
        offset = total / np.where(n > 0, n, 1)
        origin = np.repeat(centred.means[:, None], len(block), axis=1)
        left = Marginals(origin, offset, squares - total * offset)
        products = row_products(deviations.T) - (total * offset.T + offset * total.T) / 2
        summary = cls((n + n.T) / 2, left, left.transposed(), products, centred.n_missing)

        is_fragile = (left.squares <= _FRAGILE * column_squares) | (n <= _FRAGILE * column_n)
        i, j = np.nonzero(np.triu(is_fragile | is_fragile.T))
        if len(i):
            summary._sum_afresh(block, i, j, row_weights)
        return summary

    def _sum_afresh(self, block: Matrix, i: Integers, j: Integers, weights: Vector) -> None:
        """Overwrite the pairs (i, j) and their mirror images with direct sums."""
        sums = sum_listed_pairs(block, i, j, weights)
        for pairs, (origin, offset, squares) in (((i, j), sums.left), ((j, i), sums.right)):
            self.n[pairs] = sums.n
            self.products[pairs] = sums.products
            self.left.origin[pairs] = origin
            self.left.offset[pairs] = offset
            self.left.squares[pairs] = squares

    @classmethod
    def against_last(cls, block: Matrix, unit: Vector, weights: Vector | None = None) -> PairProducts:
        """The summary of each other column with the block's last. The block is overwritten."""
        divide_by_units(block, unit)
        others = np.arange(len(block) - 1)
        last = np.full(len(others), len(others))
        sums = sum_listed_pairs(block, others, last, NO_WEIGHTS if weights is None else weights)

        n_missing = np.zeros(len(block), np.int64)
        if weights is not None or (sums.n < block.shape[1]).any():
            n_missing += np.count_nonzero(np.isnan(block), axis=1)
        return cls(
            n=sums.n[:, None],
            left=Marginals(*sums.left[:, :, None]),
            right=Marginals(*sums.right[:, :, None]),
            products=sums.products[:, None],
            n_missing=n_missing,
            is_symmetric=False,
        )

    def merge(self, other: PairProducts) -> PairProducts:
        pooling = Pooling(self.n, other.n)
        left, left_shift = self.left.pooled(other.left, pooling)
        if self.is_symmetric:
            right = left.transposed()
            right_shift = left_shift.T
        else:
            right, right_shift = self.right.pooled(other.right, pooling)
        return PairProducts(
            n=pooling.n,
            left=left,
            right=right,
            products=pooling.products(self.products, other.products, left_shift, right_shift),
            n_missing=self.n_missing + other.n_missing,
            is_symmetric=self.is_symmetric,
        )

    def counts(self) -> Matrix:
        """Each pair's n, in the shape of `products`."""
        return np.broadcast_to(self.n, self.products.shape)

    def correlation(self) -> Matrix:
        """Pearson's r, with NaN where either column is constant on the pair's rows."""
        left = self.left.root_squares()
        right = self.right.root_squares()
        r = np.empty(self.products.shape)

        def fill(span: tuple[int, int]) -> None:
            rows = slice(*span)
            right_rows = right[rows] if len(right) > 1 else right
            part = np.multiply(left[rows], right_rows, out=r[rows])
            np.divide(self.products[rows], part, out=part)
            part.clip(-1, 1, out=part)

        cached_rows = _CACHED_CELLS * len(r) // r.size + 1
        threads.in_threads(fill, threads.spans(len(r), cached_rows))
        return r
