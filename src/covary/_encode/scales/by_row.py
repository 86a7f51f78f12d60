"""Normalise each row by its own values. A block is columns × rows, so the work runs along axis 0."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

import numpy as np

from covary._encode.scales.row_moments import RowMoments
from covary._encode.scales.transforms import (
    CANCELLED,
    USE_NORMAL,
    USE_UNIT,
    Method,
    ShiftedLog,
    normal_quantiles,
)
from covary._numeric.arrays import Integers, Mask, Matrix, Vector
from covary._numeric.jit import kernel
from covary.errors import CovaryError
from covary.messages import Message, Option

STATISTICS = ("row_mean", "row_variance", "row_min", "row_max")

RowHint: TypeAlias = Callable[[int], str]
"""From a row's index in the block to words for an error, as `Batch.row_hint` gives them."""

_QUARTILES = np.array([[0.25], [0.5], [0.75]])
_TOO_LARGE = Message("a result is too large for a float. Use {remedy}", code="overflow", remedy=USE_NORMAL)
_VARIANCE_TOO_LARGE = Message("its variance is too large to keep. Use larger units", code="overflow")
_ZERO_TOTAL = Message(
    "its values sum to 0, so they have no shares. Use {remedy}", code="zero_total", remedy=USE_UNIT
)
_NEGATIVE = Message(
    "it holds a negative value, which has no log. Use {remedy}", code="log_of_negative", remedy=USE_NORMAL
)


class RowLines(NamedTuple):
    """Each row becomes (x × scale − center − correction) ÷ spread, with the `scale` of its RowMoments."""

    center: Vector
    correction: Vector
    spread: Vector


def _no_hint(row: int) -> str:
    return ""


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

    def apply(self, block: Matrix, row_hint: RowHint) -> list[Vector]:
        """Overwrite the block, and return the STATISTICS if they are kept."""
        moments = RowMoments.of(block)
        if self.is_linear:
            center, correction, spread = self.linear(block, moments, row_hint)
            divisor = np.where(abs(spread) > 0, spread, 1.0)
            _rescale_rows(block, moments.scale, center, correction, divisor)
        elif self.method == "log":
            _take_logs(block, moments, row_hint)
        else:
            _to_percentiles(block, np.argsort(block.T, axis=1), moments.n)
            if self.method == "normal":
                normal_quantiles(block)

        if self.method in ("robust", "log"):
            _refuse(np.isinf(block).sum(axis=0) > 0, _TOO_LARGE, row_hint)
        return self._statistics(moments, row_hint) if self.keep_stats else []

    def _statistics(self, moments: RowMoments, row_hint: RowHint) -> list[Vector]:
        with np.errstate(over="ignore"):
            variance = moments.variance(self.ddof) / moments.scale / moments.scale
        _refuse(np.isinf(variance), _VARIANCE_TOO_LARGE, row_hint)
        mean = (moments.origin + moments.offset) / moments.scale
        return [mean, variance, moments.low, moments.high]

    def invert(self, values: Vector, mean: Vector, variance: Vector, low: Vector, high: Vector) -> Vector:
        """One column's original values, from the STATISTICS that were kept."""
        if self.method == "minmax":
            return low * (1 - values) + high * values
        return values * np.sqrt(np.where(low < high, variance, 0.0)) + mean

    def linear(self, block: Matrix, moments: RowMoments, row_hint: RowHint = _no_hint) -> RowLines:
        """Each row's line, for a method that `is_linear`."""
        zero = np.zeros(block.shape[1])
        if self.method == "zscore":
            return RowLines(moments.origin, moments.offset, self._sd(moments, row_hint))
        if self.method == "minmax":
            low = moments.low * moments.scale
            return RowLines(low, zero, moments.high * moments.scale - low)
        if self.method == "robust":
            q1, median, q3 = _quartiles(np.sort(block * moments.scale, axis=0), moments.n)
            return RowLines(median, zero, np.where(q3 > q1, q3 - q1, np.sqrt(moments.variance(1))))
        if self.method == "unit":
            return RowLines(zero, zero, moments.length())

        cancels = abs(moments.total) < CANCELLED * np.sqrt(moments.n) * moments.length()
        _refuse(cancels, _ZERO_TOTAL, row_hint)
        return RowLines(zero, zero, moments.total)

    def _sd(self, moments: RowMoments, row_hint: RowHint) -> Vector:
        variance = moments.variance(self.ddof)
        has_too_few = np.isnan(variance) & (moments.squares > 0)
        if has_too_few.any():
            ddof = Option("ddof", int(self.ddof))
            fault = Message("{option} is too high. Lower it", code="ddof_too_high", option=ddof)
            _refuse(has_too_few, fault, row_hint)
        return np.sqrt(variance)


def _refuse(is_faulty: Mask, fault: Message, row_hint: RowHint) -> None:
    """Raise for the first faulty row, if there is one. `fault` gives the cause and the remedy."""
    if is_faulty.any():
        raise CovaryError(
            "Cannot normalise a row{row_hint}: {fault}.",
            code=fault.code,
            row_hint=row_hint(int(is_faulty.argmax())),
            fault=fault,
        )


def _take_logs(block: Matrix, moments: RowMoments, row_hint: RowHint) -> None:
    """A row that holds a zero is first shifted by its least positive value, or else by 1."""
    _refuse(moments.low < 0, _NEGATIVE, row_hint)
    has_zero = moments.low == 0
    if has_zero.any():
        least_positive = np.where(block > 0, block, np.inf).min(axis=0)
        shift = np.where(np.isinf(least_positive), 1.0, least_positive)
        with np.errstate(over="ignore"):
            block += np.where(has_zero, shift, 0.0)
    ShiftedLog(0.0).apply(block, block)


def _quartiles(ordered: Matrix, n: Vector) -> Matrix:
    """Linear quantiles (R's type 7) of each row's `n` values. Missing values sort last."""
    fraction, whole = np.modf(_QUARTILES * np.maximum(n - 1, 0))
    below = whole.astype(np.intp)
    lower = np.take_along_axis(ordered, below, axis=0)
    upper = np.take_along_axis(ordered, below + (fraction > 0), axis=0)
    return lower + fraction * (upper - lower)


@kernel
def _rescale_rows(block: Matrix, scale: Vector, center: Vector, correction: Vector, spread: Vector) -> None:
    for column in range(len(block)):
        values = block[column]
        for row in range(len(values)):
            values[row] = (values[row] * scale[row] - center[row] - correction[row]) / spread[row]


@kernel
def _to_percentiles(block: Matrix, orders: Integers, n: Vector) -> None:
    """Replace each value by (mid-rank − ½) ÷ n within its row."""
    for row in range(block.shape[1]):
        order = orders[row]
        start = 0
        while start < n[row]:
            stop = start + 1
            while stop < n[row] and block[order[stop], row] == block[order[start], row]:
                stop += 1
            for rank in range(start, stop):
                block[order[rank], row] = (start + stop) / 2 / n[row]
            start = stop
