"""The errors of predicted numbers."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from covary._data.column import Column
from covary._data.table import Batch
from covary._display.result import EXACT, Exactness
from covary._engine.source import Source
from covary._numeric import quickselect
from covary._numeric.arrays import Vector
from covary._numeric.jit import summing_kernel
from covary._summaries.cross_product import CrossProduct
from covary._summaries.summary import SummaryTuple, Total
from covary.association.products import check_squares
from covary.messages import Message
from covary.metrics.measures import Collected, Measures, check_scored, collect


class NumberScores(NamedTuple):
    """The measures, and what the same pass saw of other ways to read the predictions."""

    measures: Measures
    could_be_probabilities: bool
    """Every prediction lies from 0 to 1."""
    could_be_classes: bool
    """Every actual and predicted value is a whole number."""


class _ErrorSums(NamedTuple):
    """Sums over the rows, where y is the actual value, ŷ its prediction, and e = ŷ − y."""

    absolute: float
    """Σ|e|, in units."""
    relative: float
    """Σ|e| ÷ |y|, where y is not 0."""
    symmetric: float
    """Σ2|e| ÷ (|y| + |ŷ|)."""
    actual_size: float
    """Σ|y|, in units."""
    # The rest count rows.
    zeros: float
    negative: float
    beyond_unit_interval: float
    fractional: float


@dataclass(frozen=True)
class _Largest:
    value: float

    def merge(self, other: _Largest) -> _Largest:
        return _Largest(max(self.value, other.value))


def score_numbers(source: Source, actual: Column, predicted: Column) -> NumberScores:
    """Every measure of numeric errors, in one pass."""
    # A column of zeros has no size of its own.
    unit = max((column.unit for column in (actual, predicted) if column.levels != (0,)), default=1.0)
    summarise = partial(_summarise, actual, predicted, unit, source.in_memory)
    with np.errstate(over="ignore", invalid="ignore"):
        summary = source.fold(summarise, [actual, predicted], label="Scoring")
    products, totals, log_squares, largest, absolute_errors = summary.parts
    n = products.rows
    check_scored(n)
    check_squares(products.scatter.diagonal(), [actual, predicted])

    sums = _ErrorSums(*totals.value.tolist())
    actual_squares, error_squares = products.scatter.diagonal().tolist()
    bias = float(products.mean[1])
    mse = error_squares / n + bias * bias
    median, exactness = _median(absolute_errors)
    values = {
        "mse": mse * unit * unit,
        "rmse": math.sqrt(mse) * unit,
        "mae": sums.absolute / n * unit,
        "median_ae": median * unit,
        "max_error": largest.value * unit,
        "bias": bias * unit,
        "mape": math.nan if sums.zeros else sums.relative / n,
        "smape": sums.symmetric / n,
        "wape": sums.absolute / (sums.actual_size or math.nan),
        "rmsle": math.nan if sums.negative else math.sqrt(log_squares.value / n),
        "r2": 1 - n * mse / (actual_squares or math.nan),
        "explained_variance": 1 - error_squares / (actual_squares or math.nan),
    }
    reasons = _undefined_reasons(actual.name, sums, is_constant=not actual_squares)
    return NumberScores(
        Measures(n, values, reasons, exactness=exactness),
        could_be_probabilities=not sums.beyond_unit_interval,
        could_be_classes=not sums.fractional,
    )


def _undefined_reasons(actual: str, sums: _ErrorSums, *, is_constant: bool) -> dict[str, str]:
    reasons: dict[str, str] = {}
    if sums.zeros:
        reasons["mape"] = Message(
            "it divides by {column!r}, which has {count:counted zero}",
            code="divides_by_zero",
            column=actual,
            count=int(sums.zeros),
        )
        if not sums.actual_size:
            reasons["wape"] = reasons["mape"]
    if sums.negative:
        reasons["rmsle"] = "some values are negative"
    if is_constant:
        reasons["r2"] = Message("{column!r} is constant", code="constant_column", column=actual)
        reasons["explained_variance"] = reasons["r2"]
    return reasons


def _summarise(actual: Column, predicted: Column, unit: float, in_memory: bool, batch: Batch) -> SummaryTuple:
    block = batch.block([actual, predicted])
    is_missing = np.isnan(block)
    if is_missing.any():
        block = block.compress(~is_missing.any(axis=0), axis=1)

    absolute_errors = np.empty(block.shape[1])
    ratios = np.empty(block.shape[1])
    sums = _ErrorSums(*_sum_errors(block[0], block[1], 1 / unit, absolute_errors, ratios))
    log_squares = 0.0
    with np.errstate(all="ignore"):
        if not sums.negative:
            log_errors = np.log1p(ratios, out=ratios)
            log_squares = float(np.einsum("i,i", log_errors, log_errors))
        products = CrossProduct.of(block, np.ones(2))  # Of the actual values and the errors.

    largest = _Largest(float(absolute_errors.max(initial=0)))
    return SummaryTuple(
        (products, Total(np.array(sums)), Total(log_squares), largest, collect(absolute_errors, in_memory))
    )


def _median(values: Collected) -> tuple[float, Exactness]:
    if isinstance(values, Total):
        _, (median,) = quickselect.quantiles(np.concatenate(values.value), [0.5])
        return median, EXACT

    distribution = values.distribution()
    median = distribution.quantiles([0.5]).item()
    if not distribution.rank_error:
        return median, EXACT
    detail = f"median_ae is from a sketch: it is off by at most {distribution.rank_error:.2%} of the rows."
    return median, Exactness("sketched", distribution.rank_error, detail)


@summing_kernel
def _sum_errors(
    actual: Vector, predicted: Vector, scale: float, absolute_errors: Vector, ratios: Vector
) -> tuple[float, ...]:
    """The fields of _ErrorSums. The two inputs are overwritten with the scaled actual values and errors.

    ln(1 + ratio) is the absolute difference of the two ln(1 + value), free of cancellation.
    """
    absolute = relative = symmetric = actual_size = 0.0
    zeros = negative = beyond_unit_interval = fractional = 0.0
    for row in range(len(actual)):
        y = actual[row]
        y_hat = predicted[row]
        zeros += y == 0
        negative += (y < 0) | (y_hat < 0)
        beyond_unit_interval += (y_hat < 0) | (y_hat > 1)
        fractional += (y != np.floor(y)) | (y_hat != np.floor(y_hat))
        ratios[row] = abs(y_hat - y) / (1 + min(y, y_hat))

        # Huge values are scaled before they are subtracted, or the difference could overflow.
        error = (y_hat - y) * scale if scale >= 1 else y_hat * scale - y * scale
        y *= scale
        y_hat *= scale
        absolute += abs(error)
        actual_size += abs(y)
        relative += abs(error) / abs(y) if y else 0.0
        symmetric += 2 * abs(error) / (abs(y) + abs(y_hat)) if error else 0.0

        actual[row] = y
        predicted[row] = error
        absolute_errors[row] = abs(error)
    return absolute, relative, symmetric, actual_size, zeros, negative, beyond_unit_interval, fractional
