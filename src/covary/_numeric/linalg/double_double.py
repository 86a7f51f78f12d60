"""Cross-products and their elimination in double-double arithmetic: each number is the sum of two floats.

Squaring a design costs twice the digits that its condition number does. With 32 to spend, what is left is
all that the float64 inputs hold.
"""

from typing import Any, TypeVar

import numpy as np
from numba import types
from numba.extending import intrinsic

from covary._numeric.arrays import Array, Integers, Mask, Matrix, Vector
from covary._numeric.jit import inlined, kernel
from covary._numeric.linalg.cholesky import PivotedCholesky

Floats = TypeVar("Floats", float, Array)

_LANES = 64
"""Independent running sums, so that the compiler can vectorise without reordering any of them."""
_INPUT_ROUNDING = 1e-14
"""The relative error of values that have been through a few operations, or through text with 15 digits."""
_INDEPENDENT_SHARE = 1e-12
"""A column is never dependent if the earlier ones leave more than this share of its variance."""
_ARITHMETIC_ROUNDING = 1e-26
"""The share of its sum of squares that this arithmetic leaves of a constant not quite at its origin."""


def two_sum(a: Floats, b: Floats) -> tuple[Floats, Floats]:
    """A sum and its rounding error (Knuth's TwoSum), for numbers or arrays."""
    total = a + b
    b_part = total - a
    return total, (a - (total - b_part)) + (b - b_part)


_two_sum = inlined(two_sum)


@intrinsic
def _fma(context: Any, a: Any, b: Any, c: Any) -> Any:
    """The fused multiply-add: a·b + c with one rounding."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.fma(*arguments)

    return types.float64(types.float64, types.float64, types.float64), build


@kernel
def _plus_product(high: float, low: float, a: float, b: float) -> tuple[float, float]:
    """(high, low) + a·b, with the rounding of both the product and the sum carried in the low part."""
    product = a * b
    total, error = _two_sum(high, product)
    return total, low + (error + _fma(a, b, -product))


def add_products(values: Matrix, codes: Integers, high: Matrix, low: Matrix) -> None:
    """Fill the lower triangle of a Gram's table. The first row of `values` holds the roots of the weights."""
    _add_products(
        values,
        codes,
        highs=np.empty(_LANES),
        lows=np.empty(_LANES),
        row_values=np.empty(len(values)),
        high=high,
        low=low,
    )


@kernel
def _add_products(
    values: Matrix,
    codes: Integers,
    highs: Vector,
    lows: Vector,
    row_values: Vector,
    high: Matrix,
    low: Matrix,
) -> None:
    terms, rows = values.shape

    # Each numeric term with each other one.
    for i in range(terms):
        for j in range(i + 1):
            for lane in range(_LANES):
                highs[lane] = lows[lane] = 0.0
            for start in range(0, rows, _LANES):
                a = values[i][start : start + _LANES]
                b = values[j][start : start + _LANES]
                for lane in range(len(a)):
                    highs[lane], lows[lane] = _plus_product(highs[lane], lows[lane], a[lane], b[lane])
            for lane in range(min(_LANES, rows)):
                high[i, j], low[i, j] = _plus_product(high[i, j], low[i, j] + lows[lane], highs[lane], 1.0)

    # Each row's levels with its numeric terms, and with one another.
    for row in range(rows):
        for j in range(terms):
            row_values[j] = values[j, row]
        root_weight = row_values[0]
        for category in range(len(codes)):
            highs = high[codes[category, row]]
            lows = low[codes[category, row]]
            for j in range(terms):
                highs[j], lows[j] = _plus_product(highs[j], lows[j], root_weight, row_values[j])
            for other in range(min(category + 1, len(codes) - 1)):
                j = codes[other, row]
                highs[j], lows[j] = _plus_product(highs[j], lows[j], root_weight, root_weight)


def precise_pivoted_cholesky(high: Matrix, low: Matrix, magnitude: Vector, spread: Vector) -> PivotedCholesky:
    """Like `pivoted_cholesky`, but a column is dependent only if its residual is within the inputs' rounding.

    Args:
        magnitude: each column's length as it was stored, before any origin was subtracted.
        spread: each column's sum of squares about its mean, or about 0 if there is no intercept.
    """
    high, low = two_sum(high, low)
    total = high.diagonal().copy()
    independent = np.empty(len(high), bool)
    _eliminate(
        high,
        low,
        rounding=_INPUT_ROUNDING * magnitude,
        ceiling=np.maximum(_INDEPENDENT_SHARE * spread, _ARITHMETIC_ROUNDING * total),
        independent=independent,
        pivot_row=np.empty((2, len(high))),
    )
    return PivotedCholesky(
        independent=independent,
        residuals=np.tril(high, -1) + np.eye(len(high)),
        unexplained=np.maximum(high.diagonal(), 0),
        total=total,
    )


@kernel
def _eliminate(
    high: Matrix, low: Matrix, rounding: Vector, ceiling: Vector, independent: Mask, pivot_row: Matrix
) -> None:
    """Symmetric Gaussian elimination, in place, in the lower triangle.

    Left of the pivot each row holds its residual's weights; from there to the diagonal, the Schur complement.
    """
    highs = pivot_row[0]
    lows = pivot_row[1]
    for k in range(len(high)):
        pivot = high[k, k]
        noise = rounding[k]
        for j in range(k):
            noise += abs(high[k, j]) * rounding[j]
            highs[j] = high[k, j]
            lows[j] = low[k, j]
        independent[k] = pivot > min(noise * noise, ceiling[k])
        highs[k] = 1.0
        lows[k] = 0.0

        for i in range(k + 1, len(high)):
            entry_high = highs[i] = high[i, k]
            entry_low = lows[i] = low[i, k]
            high[i, k] = low[i, k] = 0.0
            if entry_high == 0 or not independent[k]:
                continue
            factor = -entry_high / pivot
            factor_low = -(_fma(factor, pivot, entry_high) + entry_low + factor * low[k, k]) / pivot
            row_high = high[i]
            row_low = low[i]
            for j in range(i + 1):
                carried = row_low[j] + (factor * lows[j] + factor_low * highs[j])
                total, error = _plus_product(row_high[j], carried, factor, highs[j])
                row_high[j], row_low[j] = _two_sum(total, error)
