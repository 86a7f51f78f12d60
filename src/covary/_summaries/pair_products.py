"""Co-moments of each pair of columns, on the rows that the pair shares."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from covary._numeric import threads
from covary._numeric.arrays import Array, Integers, Mask, Matrix, Vector
from covary._numeric.jit import inlined, kernel, summing_kernel
from covary._numeric.linalg.products import row_products
from covary._summaries.cross_product import NO_WEIGHTS, CrossProduct

# A pair that keeps less of a column's spread than this is summed afresh, as subtraction would lose digits.
_FRAGILE = 1e-3
_CACHED_CELLS = 1 << 17


@dataclass(frozen=True, eq=False)
class Marginals:
    """The means and sums of squares of one member of each pair. The arrays broadcast over the pairs."""

    origin: Matrix
    offset: Matrix
    squares: Matrix

    def flipped(self) -> Marginals:
        return Marginals(self.origin.T, self.offset.T, self.squares.T)

    def merged(
        self, other: Marginals, is_empty: Mask, share: Matrix, between: Matrix
    ) -> tuple[Marginals, Matrix]:
        origin, offset = self.origin, self.offset
        if is_empty.any():
            origin, offset = (
                np.where(is_empty, other.origin, origin),
                np.where(is_empty, other.offset, offset),
            )
        shift = (other.origin - origin) + (other.offset - offset)
        return Marginals(
            origin, offset + shift * share, self.squares + other.squares + between * shift**2
        ), shift


@dataclass(frozen=True, eq=False)
class PairProducts:
    """Values are in each column's unit. `products[i, j]` pairs left column i with right column j."""

    n: Array
    left: Marginals
    right: Marginals
    products: Matrix
    n_missing: Integers
    """How many gaps each column has."""
    is_symmetric: bool = True
    """Whether the right columns are the left ones."""

    @classmethod
    def of_complete(cls, rows: CrossProduct) -> PairProducts:
        side = Marginals(rows.origin[:, None], rows.offset[:, None], rows.scatter.diagonal()[:, None])
        return cls(np.full((1, 1), rows.n), side, side.flipped(), rows.scatter, rows.n_missing)

    @classmethod
    def of(cls, block: Matrix, unit: Vector, weights: Vector | None = None) -> PairProducts:
        """Of all pairs in a block of columns × rows. The block is overwritten."""
        if weights is None and (whole := CrossProduct.of_gapless(block, unit)):
            return cls.of_complete(whole)
        width, rows = block.shape
        row_weights = NO_WEIGHTS if weights is None else weights
        _rescale(block, unit)
        centred, present = np.empty((rows, width)), np.empty((rows, width), np.uint8)
        centres, gaps = np.empty(width), np.empty(width, np.int64)
        _centre_with_gaps(block, centres, gaps, centred, present)
        sums = np.zeros((3, width + 1, width))
        _sum_over_gaps(block, centred, present, row_weights, np.zeros(rows + 4, np.uint32), sums)
        if weights is not None:
            centred *= np.sqrt(weights)[:, None]
        n, total, squares = (sums[:, -1:] - sums[:, :-1]).transpose(0, 2, 1)
        offset = total / np.where(n > 0, n, 1)
        squares = squares - total * offset
        products = row_products(centred.T) - (total * offset.T + offset * total.T) / 2
        origin = np.repeat(centres[:, None], width, axis=1)
        fragile = (squares <= _FRAGILE * sums[2, -1, :, None]) | (n <= _FRAGILE * sums[0, -1, :, None])
        n = (n + n.T) / 2
        i, j = np.nonzero(np.triu(fragile | fragile.T))
        if len(i):
            fresh = _pair_sums(block, i, j, row_weights)
            for first, second, side in ((i, j, fresh[2:5]), (j, i, fresh[5:])):
                n[first, second], products[first, second] = fresh[:2]
                origin[first, second], offset[first, second], squares[first, second] = side
        left = Marginals(origin, offset, squares)
        return cls(n, left, left.flipped(), products, gaps)

    @classmethod
    def against_last(cls, block: Matrix, unit: Vector, weights: Vector | None = None) -> PairProducts:
        """Of each other column with the block's last. The block is overwritten."""
        _rescale(block, unit)
        others = np.arange(len(block) - 1)
        last = np.full(len(others), len(others))
        sums = _pair_sums(block, others, last, NO_WEIGHTS if weights is None else weights)[:, :, None]
        gaps = np.zeros(len(block), np.int64)
        if weights is not None or (sums[0] < block.shape[1]).any():
            gaps += np.count_nonzero(np.isnan(block), axis=1)
        return cls(sums[0], Marginals(*sums[2:5]), Marginals(*sums[5:]), sums[1], gaps, is_symmetric=False)

    def merge(self, other: PairProducts) -> PairProducts:
        n = self.n + other.n
        share = other.n / np.where(n > 0, n, 1)
        between, is_empty = self.n * share, self.n == 0
        left, left_shift = self.left.merged(other.left, is_empty, share, between)
        if self.is_symmetric:
            right, right_shift = left.flipped(), left_shift.T
        else:
            right, right_shift = self.right.merged(other.right, is_empty, share, between)
        products = left_shift * right_shift
        products *= between
        products += self.products
        products += other.products
        return PairProducts(n, left, right, products, self.n_missing + other.n_missing, self.is_symmetric)

    def counts(self) -> Matrix:
        """Each pair's n, in the shape of `products`."""
        return np.broadcast_to(self.n, self.products.shape)

    def correlation(self) -> Matrix:
        """NaN where either column is constant on the pair's rows."""
        left, right = (np.sqrt(np.where(s.squares > 0, s.squares, np.nan)) for s in (self.left, self.right))
        r = np.empty(self.products.shape)

        def fill(span: tuple[int, int]) -> None:
            rows = slice(*span)
            part = np.multiply(left[rows], right[rows] if len(right) > 1 else right, out=r[rows])
            np.divide(self.products[rows], part, out=part).clip(-1, 1, out=part)

        threads.in_threads(fill, threads.spans(len(r), _CACHED_CELLS * len(r) // r.size + 1))
        return r


def _rescale(block: Matrix, unit: Vector) -> None:
    if (unit != 1).any():
        block /= unit[:, None]


def _pair_sums(block: Matrix, left: Integers, right: Integers, weights: Vector) -> Matrix:
    """For each listed pair: n, the product, then the origin, offset and squares of each side."""
    sums = np.zeros((8, len(left)))
    _sum_pairs(block, np.ascontiguousarray(left), np.ascontiguousarray(right), weights, sums)
    return sums


@kernel
def _sum_pairs(block: Matrix, left: Integers, right: Integers, weights: Vector, sums: Matrix) -> None:
    for pair in range(len(left)):
        x, y = block[left[pair]], block[right[pair]]
        for row in range(len(x)):
            if x[row] == x[row] and y[row] == y[row] and (len(weights) == 0 or weights[row] > 0):
                # Measured first from one of the pair's own rows, so that a constant gives exact zeros.
                x0, y0, dx, dy, n, xx, yy, xy = x[row], y[row], 0.0, 0.0, 0.0, 0.0, 0.0, 0.0
                for _ in range(2):
                    x0, y0 = x0 + dx, y0 + dy
                    n, sx, sy, xx, yy, xy = _shared_sums(x, y, weights, x0, y0)
                    dx, dy = sx / n, sy / n
                    # From within three sd of the means, the sums have lost under one digit.
                    if n * dx * dx <= 0.9 * xx and n * dy * dy <= 0.9 * yy:
                        break
                sums[0, pair], sums[1, pair] = n, xy - n * dx * dy
                sums[2, pair], sums[3, pair], sums[4, pair] = x0, dx, xx - n * dx * dx
                sums[5, pair], sums[6, pair], sums[7, pair] = y0, dy, yy - n * dy * dy
                break


@summing_kernel
def _shared_sums(x: Vector, y: Vector, weights: Vector, x0: float, y0: float) -> tuple[float, ...]:
    n = sx = sy = xx = yy = xy = 0.0
    for row in range(len(x)):
        shared = (x[row] == x[row]) & (y[row] == y[row])
        weight = (weights[row] if len(weights) else 1.0) * shared
        dx, dy = (x[row] - x0, y[row] - y0) if shared else (0.0, 0.0)
        n, sx, sy = n + weight, sx + weight * dx, sy + weight * dy
        xx, yy, xy = xx + weight * dx * dx, yy + weight * dy * dy, xy + weight * dx * dy
    return n, sx, sy, xx, yy, xy


@summing_kernel
def _centre_with_gaps(
    block: Matrix, centres: Vector, gaps: Integers, centred: Matrix, present: Array
) -> None:
    """Write the block as rows × columns, centred, with zeros in its gaps."""
    width, rows = block.shape
    for column in range(width):
        values, first, total, count = block[column], 0.0, 0.0, 0
        for row in range(rows):
            if values[row] == values[row]:
                first = values[row]
                break
        for row in range(rows):
            total += values[row] - first if values[row] == values[row] else 0.0
            count += values[row] == values[row]
        centres[column], gaps[column] = first + total / max(count, 1), rows - count
    for row in range(rows):
        for column in range(width):
            value = block[column, row]
            centred[row, column] = value - centres[column] if value == value else 0.0
            present[row, column] = value == value


@summing_kernel
def _sum_over_gaps(
    block: Matrix, centred: Matrix, present: Array, weights: Vector, lacking: Array, sums: Array
) -> None:
    """sums[:, j, i] is column i's weight, sum and squares on the rows that j lacks; the last j takes all."""
    width, rows = block.shape
    for gappy in range(width + 1):
        count, own = 0, block[min(gappy, width - 1)]
        for row in range(rows):
            lacking[np.uint32(count)] = row
            count += (own[row] != own[row]) | (gappy == width)
        n, total, squares = sums[0, gappy], sums[1, gappy], sums[2, gappy]
        # Four rows at a time, so that the sums are loaded and stored a quarter as often.
        for first in range(0, count, 4):
            a, b, c, d = lacking[first], lacking[first + 1], lacking[first + 2], lacking[first + 3]
            wa, wb = _weight(weights, a, True), _weight(weights, b, first + 1 < count)
            wc, wd = _weight(weights, c, first + 2 < count), _weight(weights, d, first + 3 < count)
            for k in range(width):
                xa, xb, xc, xd = centred[a, k], centred[b, k], centred[c, k], centred[d, k]
                n[k] += wa * present[a, k] + wb * present[b, k] + wc * present[c, k] + wd * present[d, k]
                total[k] += wa * xa + wb * xb + wc * xc + wd * xd
                squares[k] += wa * xa * xa + wb * xb * xb + wc * xc * xc + wd * xd * xd


@inlined
def _weight(weights: Vector, row: int, counts: bool) -> float:
    return (weights[row] if len(weights) else 1.0) * counts
