"""The compiled loops behind PairProducts: sums over the rows that two columns share, or that one lacks."""

from typing import NamedTuple

import numpy as np

from covary._numeric.arrays import Array, Integers, Matrix, Vector
from covary._numeric.jit import inlined, kernel, summing_kernel

_MOST_CANCELLED = 0.9
"""Centring may cancel this share of a sum of squares. That is from three sd away, and loses under a digit."""
_ROWS_A_STEP = 4


class PairSums(NamedTuple):
    """A value for each listed pair."""

    n: Vector
    products: Vector
    left: Matrix
    """The left member's origin, offset and sum of squares, as three rows."""
    right: Matrix


class CentredBlock(NamedTuple):
    means: Vector
    n_missing: Integers
    deviations: Matrix
    """Rows × columns, with 0 for a missing value."""
    present: Array
    """Rows × columns: 1 for a value, and 0 for a missing one."""


def sum_listed_pairs(block: Matrix, left: Integers, right: Integers, weights: Vector) -> PairSums:
    """Sum the columns `left[k]` and `right[k]` directly, over the rows that they share."""
    sums = np.zeros((8, len(left)))
    _sum_pairs(block, np.ascontiguousarray(left), np.ascontiguousarray(right), weights, sums)
    return PairSums(n=sums[0], products=sums[1], left=sums[2:5], right=sums[5:])


def centre_with_missing(block: Matrix) -> CentredBlock:
    """Measure each column from the unweighted mean of its values."""
    width, rows = block.shape
    centred = CentredBlock(
        means=np.empty(width),
        n_missing=np.empty(width, np.int64),
        deviations=np.empty((rows, width)),
        present=np.empty((rows, width), np.uint8),
    )
    _centre_with_missing(block, *centred)
    return centred


def sum_where_missing(block: Matrix, centred: CentredBlock, weights: Vector) -> Array:
    """`[:, j, i]` is column i's weight, sum and squares where j is missing. A last j takes all rows."""
    width, rows = block.shape
    sums = np.zeros((3, width + 1, width))
    row_buffer = np.zeros(rows + _ROWS_A_STEP, np.uint32)
    _sum_where_missing(block, centred.deviations, centred.present, weights, row_buffer, sums)
    return sums


@kernel
def _sum_pairs(block: Matrix, left: Integers, right: Integers, weights: Vector, sums: Matrix) -> None:
    for pair in range(len(left)):
        x = block[left[pair]]
        y = block[right[pair]]
        row = _first_shared_row(x, y, weights)
        if row == len(x):
            continue

        # Measured first from one of the pair's own rows, so that a constant gives exact zeros.
        x0 = x[row]
        y0 = y[row]
        n = dx = dy = xx = yy = xy = 0.0
        for _ in range(2):
            x0 += dx
            y0 += dy
            n, sx, sy, xx, yy, xy = _shared_sums(x, y, weights, x0, y0)
            dx = sx / n
            dy = sy / n
            if n * dx * dx <= _MOST_CANCELLED * xx and n * dy * dy <= _MOST_CANCELLED * yy:
                break

        sums[0, pair] = n
        sums[1, pair] = xy - n * dx * dy
        sums[2, pair] = x0
        sums[3, pair] = dx
        sums[4, pair] = xx - n * dx * dx
        sums[5, pair] = y0
        sums[6, pair] = dy
        sums[7, pair] = yy - n * dy * dy


@inlined
def _first_shared_row(x: Vector, y: Vector, weights: Vector) -> int:
    """The first row with both values and some weight, or the number of rows if there is none."""
    for row in range(len(x)):
        if x[row] == x[row] and y[row] == y[row] and (len(weights) == 0 or weights[row] > 0):
            return row
    return len(x)


@summing_kernel
def _shared_sums(x: Vector, y: Vector, weights: Vector, x0: float, y0: float) -> tuple[float, ...]:
    n = sx = sy = xx = yy = xy = 0.0
    for row in range(len(x)):
        is_shared = (x[row] == x[row]) & (y[row] == y[row])
        weight = _weight(weights, row, is_shared)
        dx, dy = (x[row] - x0, y[row] - y0) if is_shared else (0.0, 0.0)
        n += weight
        sx += weight * dx
        sy += weight * dy
        xx += weight * dx * dx
        yy += weight * dy * dy
        xy += weight * dx * dy
    return n, sx, sy, xx, yy, xy


@summing_kernel
def _centre_with_missing(
    block: Matrix, means: Vector, n_missing: Integers, deviations: Matrix, present: Array
) -> None:
    width, rows = block.shape
    for column in range(width):
        values = block[column]
        first = 0.0
        for row in range(rows):
            if values[row] == values[row]:
                first = values[row]
                break
        total = 0.0
        count = 0
        for row in range(rows):
            total += values[row] - first if values[row] == values[row] else 0.0
            count += values[row] == values[row]
        means[column] = first + total / max(count, 1)
        n_missing[column] = rows - count

    for row in range(rows):
        for column in range(width):
            value = block[column, row]
            deviations[row, column] = value - means[column] if value == value else 0.0
            present[row, column] = value == value


@summing_kernel
def _sum_where_missing(
    block: Matrix, deviations: Matrix, present: Array, weights: Vector, missing_rows: Array, sums: Array
) -> None:
    width, rows = block.shape
    for column in range(width + 1):
        values = block[min(column, width - 1)]
        count = 0
        for row in range(rows):
            missing_rows[np.uint32(count)] = row
            count += (values[row] != values[row]) | (column == width)

        n = sums[0, column]
        total = sums[1, column]
        squares = sums[2, column]
        # Four rows at a time, so that the sums are loaded and stored a quarter as often.
        for first in range(0, count, _ROWS_A_STEP):
            a = missing_rows[first]
            b = missing_rows[first + 1]
            c = missing_rows[first + 2]
            d = missing_rows[first + 3]
            wa = _weight(weights, a, True)
            wb = _weight(weights, b, first + 1 < count)
            wc = _weight(weights, c, first + 2 < count)
            wd = _weight(weights, d, first + 3 < count)
            for k in range(width):
                xa = deviations[a, k]
                xb = deviations[b, k]
                xc = deviations[c, k]
                xd = deviations[d, k]
                n[k] += wa * present[a, k] + wb * present[b, k] + wc * present[c, k] + wd * present[d, k]
                total[k] += wa * xa + wb * xb + wc * xc + wd * xd
                squares[k] += wa * xa * xa + wb * xb * xb + wc * xc * xc + wd * xd * xd


@inlined
def _weight(weights: Vector, row: int, is_counted: bool) -> float:
    """The row's weight, or 0 if it is not counted. Multiplying spares a branch."""
    weight = weights[row] if len(weights) else 1.0
    return weight * is_counted
