"""Cross-products and their elimination in double-double arithmetic: each number is the sum of two floats.

Squaring a design costs twice the digits that its condition number does. With 32 to spend, what is left is
all that the float64 inputs hold.
"""

from typing import Any

import numpy as np
from numba import types
from numba.extending import intrinsic

from covary._numeric.arrays import Integers, Mask, Matrix, Vector
from covary._numeric.jit import inlined, kernel
from covary._numeric.linalg.cholesky import PivotedCholesky

_LANES = 64
_INPUT_ROUNDING = 1e-14
"""The relative error of values that have been through a few operations, or through text with 15 digits."""
_OWN_SHARE = 1e-12
"""A column is never dependent if more than this share of its variance is its own."""


def two_sum(a: Any, b: Any) -> tuple[Any, Any]:
    """A sum and its rounding error (Knuth), for numbers or arrays."""
    total = a + b
    b_part = total - a
    return total, (a - (total - b_part)) + (b - b_part)


_two_sum = inlined(two_sum)


@intrinsic
def _fused(context: Any, a: Any, b: Any, c: Any) -> Any:
    """a·b + c with one rounding."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.fma(*arguments)

    return types.float64(types.float64, types.float64, types.float64), build


@kernel
def _plus_product(high: float, low: float, a: float, b: float) -> tuple[float, float]:
    product = a * b
    total, error = _two_sum(high, product)
    return total, low + (error + _fused(a, b, -product))


def add_products(values: Matrix, codes: Integers, high: Matrix, low: Matrix) -> None:
    """Fill the lower triangle of a Gram's table. The first row of `values` holds the roots of the weights."""
    _add_products(values, codes, np.empty(_LANES), np.empty(_LANES), np.empty(len(values)), high, low)


@kernel
def _add_products(
    values: Matrix, codes: Integers, highs: Vector, lows: Vector, own: Vector, high: Matrix, low: Matrix
) -> None:
    terms, rows = values.shape
    for i in range(terms):
        for j in range(i + 1):
            for lane in range(_LANES):
                highs[lane] = lows[lane] = 0.0
            for start in range(0, rows, _LANES):
                a, b = values[i][start : start + _LANES], values[j][start : start + _LANES]
                for lane in range(len(a)):
                    highs[lane], lows[lane] = _plus_product(highs[lane], lows[lane], a[lane], b[lane])
            for lane in range(min(_LANES, rows)):
                high[i, j], low[i, j] = _plus_product(high[i, j], low[i, j] + lows[lane], highs[lane], 1.0)
    for row in range(rows):
        for j in range(terms):
            own[j] = values[j, row]
        root = own[0]
        for category in range(len(codes)):
            highs, lows = high[codes[category, row]], low[codes[category, row]]
            for j in range(terms):
                highs[j], lows[j] = _plus_product(highs[j], lows[j], root, own[j])
            for other in range(min(category + 1, len(codes) - 1)):
                j = codes[other, row]
                highs[j], lows[j] = _plus_product(highs[j], lows[j], root, root)


def precise_pivoted_cholesky(high: Matrix, low: Matrix, magnitude: Vector, spread: Vector) -> PivotedCholesky:
    """Like `eliminate`, but a column is dependent only if its residual is within the inputs' rounding.

    Args:
        magnitude: each column's length as it was stored, before any origin was subtracted.
        spread: each column's sum of squares about its mean, or about 0 if there is no intercept.
    """
    high, low = two_sum(high, low)
    total, independent = high.diagonal().copy(), np.empty(len(high), bool)
    # A constant that is not quite at its origin leaves only the rounding of this arithmetic.
    ceiling = np.maximum(_OWN_SHARE * spread, 1e-26 * total)
    _eliminate(high, low, _INPUT_ROUNDING * magnitude, ceiling, independent, np.empty((2, len(high))))
    residuals = np.tril(high, -1) + np.eye(len(high))
    return PivotedCholesky(independent, residuals, np.maximum(high.diagonal(), 0), total)


@kernel
def _eliminate(
    high: Matrix, low: Matrix, rounding: Vector, ceiling: Vector, independent: Mask, pivot_row: Matrix
) -> None:
    """Left of the pivot each row holds its residual's weights; from there to the diagonal, what is left."""
    highs, lows = pivot_row[0], pivot_row[1]
    for k in range(len(high)):
        pivot, noise = high[k, k], rounding[k]
        for j in range(k):
            noise += abs(high[k, j]) * rounding[j]
            highs[j], lows[j] = high[k, j], low[k, j]
        independent[k] = pivot > min(noise * noise, ceiling[k])
        highs[k], lows[k] = 1.0, 0.0
        for i in range(k + 1, len(high)):
            top, rest = highs[i], lows[i] = high[i, k], low[i, k]
            high[i, k] = low[i, k] = 0.0
            if top == 0 or not independent[k]:
                continue
            factor = -top / pivot
            factor_low = -(_fused(factor, pivot, top) + rest + factor * low[k, k]) / pivot
            row_high, row_low = high[i], low[i]
            for j in range(i + 1):
                carried = row_low[j] + (factor * lows[j] + factor_low * highs[j])
                total, error = _plus_product(row_high[j], carried, factor, highs[j])
                row_high[j], row_low[j] = _two_sum(total, error)
