"""Normalise each row by its own values. A block has one row for each column, so work runs along axis 0."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from covary._encode.scales.transforms import CANCELLED, Log, Method, normal_quantiles
from covary._numeric.arrays import Integers, Mask, Matrix, Vector
from covary._numeric.jit import kernel
from covary.errors import CovaryError

STATISTICS = ("row_mean", "row_variance", "row_min", "row_max")


@dataclass(frozen=True, eq=False)
class RowMoments:
    """`low` and `high` are the values themselves. The sums are of the values times `scale`."""

    n: Vector
    low: Vector
    high: Vector
    scale: Vector
    total: Vector
    origin: Vector
    offset: Vector
    squares: Vector

    @classmethod
    def of(cls, block: Matrix) -> RowMoments:
        sums = np.empty((8, block.shape[1]))
        _row_moments(block, sums)
        return cls(*sums)

    def variance(self, ddof: int) -> Vector:
        return self.squares / np.where(self.n > ddof, self.n - ddof, np.nan)

    def length(self) -> Vector:
        return np.sqrt(self.squares + self.total * self.origin)


@dataclass(frozen=True)
class RowScale:
    method: Method
    ddof: int = 1
    keep_stats: bool = False

    @property
    def is_invertible(self) -> bool:
        return self.keep_stats and self.method in ("zscore", "minmax")

    @property
    def is_linear(self) -> bool:
        return self.method not in ("log", "percentile", "normal")

    def apply(self, block: Matrix, place: Callable[[int], str]) -> list[Vector]:
        """Overwrite the block, and return the STATISTICS if they are kept. `place` words a row's number."""
        moments = RowMoments.of(block)
        if self.method == "log":
            _take_logs(block, moments, place)
        elif self.method in ("percentile", "normal"):
            _percentiles(block, np.argsort(block.T, axis=1), moments.n)
            if self.method == "normal":
                normal_quantiles(block)
        else:
            center, correction, spread = self.linear(block, moments, place)
            _rescale_rows(block, moments.scale, center, correction, np.where(abs(spread) > 0, spread, 1.0))
        if self.method in ("robust", "log"):
            _refuse(
                np.isinf(block).sum(axis=0) > 0,
                place,
                "a result is too large for a float",
                'Use method="normal"',
            )
        if not self.keep_stats:
            return []
        with np.errstate(over="ignore"):
            variance = moments.variance(self.ddof) / moments.scale / moments.scale
        _refuse(np.isinf(variance), place, "its variance is too large to keep", "Use larger units")
        return [(moments.origin + moments.offset) / moments.scale, variance, moments.low, moments.high]

    def invert(self, values: Vector, mean: Vector, variance: Vector, low: Vector, high: Vector) -> Vector:
        if self.method == "minmax":
            return low * (1 - values) + high * values
        return values * np.sqrt(np.where(low < high, variance, 0.0)) + mean

    def linear(
        self, block: Matrix, moments: RowMoments, place: Callable[[int], str] = str
    ) -> tuple[Vector, ...]:
        """Each row's centre, the centre's correction, and its divisor, all times the row's `scale`."""
        zero, scale = np.zeros(block.shape[1]), moments.scale
        if self.method == "zscore":
            variance = moments.variance(self.ddof)
            _refuse(
                np.isnan(variance) & (moments.squares > 0), place, f"ddof={self.ddof} is too high", "Lower it"
            )
            return moments.origin, moments.offset, np.sqrt(variance)
        if self.method == "minmax":
            return moments.low * scale, zero, moments.high * scale - moments.low * scale
        if self.method == "robust":
            q1, median, q3 = _quartiles(np.sort(block * scale, axis=0), moments.n)
            return median, zero, np.where(q3 > q1, q3 - q1, np.sqrt(moments.variance(1)))
        if self.method == "unit":
            return zero, zero, moments.length()
        cancels = abs(moments.total) < CANCELLED * np.sqrt(moments.n) * moments.length()
        _refuse(cancels, place, "its values sum to 0, so they have no shares", 'Use method="unit"')
        return zero, zero, moments.total


def _refuse(rows: Mask, place: Callable[[int], str], cause: str, remedy: str) -> None:
    if rows.any():
        raise CovaryError(f"Cannot normalise a row{place(int(rows.argmax()))}: {cause}. {remedy}.")


def _take_logs(block: Matrix, moments: RowMoments, place: Callable[[int], str]) -> None:
    _refuse(moments.low < 0, place, "it holds a negative value, which has no log", 'Use method="normal"')
    if (has_zero := moments.low == 0).any():
        least = np.where(block > 0, block, np.inf).min(axis=0)
        with np.errstate(over="ignore"):
            block += np.where(has_zero, np.where(np.isinf(least), 1.0, least), 0.0)
    Log(0.0).apply(block, block)


def _quartiles(ordered: Matrix, n: Vector) -> Matrix:
    """Linear quantiles. Gaps sort last."""
    fraction, whole = np.modf(np.array([[0.25], [0.5], [0.75]]) * np.maximum(n - 1, 0))
    below = whole.astype(np.intp)
    lower, upper = (np.take_along_axis(ordered, at, axis=0) for at in (below, below + (fraction > 0)))
    return lower + fraction * (upper - lower)


@kernel
def _row_moments(block: Matrix, sums: Matrix) -> None:
    # Each loop runs along a stretch of rows, which vectorises and keeps the sums in the nearest cache.
    for start in range(0, block.shape[1], 256):
        stop = start + 256
        n, scale = sums[0][start:stop], sums[3][start:stop]
        low, high = sums[1][start:stop], sums[2][start:stop]
        total, origin = sums[4][start:stop], sums[5][start:stop]
        offset, squares = sums[6][start:stop], sums[7][start:stop]
        for row in range(len(n)):
            n[row], low[row], high[row], total[row], offset[row], squares[row] = 0, np.inf, -np.inf, 0, 0, 0
        for column in range(len(block)):
            values = block[column][start:stop]
            for row in range(len(n)):
                n[row] += values[row] == values[row]
                low[row] = values[row] if values[row] < low[row] else low[row]
                high[row] = values[row] if values[row] > high[row] else high[row]
        for row in range(len(n)):
            size = max(-low[row], high[row])
            scale[row] = 2.0**-600 if size > 1e100 else 2.0**600 if size < 1e-100 else 1.0
        for column in range(len(block)):
            values = block[column][start:stop]
            for row in range(len(n)):
                total[row] += values[row] * scale[row] if values[row] == values[row] else 0.0
        for row in range(len(n)):
            origin[row] = low[row] * scale[row] if low[row] == high[row] else total[row] / n[row]
        for column in range(len(block)):
            values = block[column][start:stop]
            for row in range(len(n)):
                deviation = values[row] * scale[row] - origin[row] if values[row] == values[row] else 0.0
                offset[row] += deviation
                squares[row] += deviation * deviation
        for row in range(len(n)):
            offset[row] /= n[row]
            squares[row] = max(squares[row] - n[row] * offset[row] * offset[row], 0.0)
            if n[row] == 0:
                low[row] = high[row] = np.nan


@kernel
def _rescale_rows(block: Matrix, scale: Vector, center: Vector, correction: Vector, spread: Vector) -> None:
    for column in range(len(block)):
        values = block[column]
        for row in range(len(values)):
            values[row] = (values[row] * scale[row] - center[row] - correction[row]) / spread[row]


@kernel
def _percentiles(block: Matrix, orders: Integers, n: Vector) -> None:
    for row in range(block.shape[1]):
        order, first = orders[row], 0
        while first < n[row]:
            stop = first + 1
            while stop < n[row] and block[order[stop], row] == block[order[first], row]:
                stop += 1
            for place in range(first, stop):
                block[order[place], row] = (first + stop) / 2 / n[row]
            first = stop
