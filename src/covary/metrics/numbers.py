"""The errors of predicted numbers."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import partial

import numpy as np

from covary._data.column import Column
from covary._data.table import Batch
from covary._display.result import EXACT, Exactness
from covary._engine.source import Source
from covary._numeric import quickselect
from covary._numeric.arrays import Vector
from covary._numeric.jit import summing_kernel
from covary._summaries.cross_product import CrossProduct
from covary._summaries.distribution import Distribution
from covary._summaries.sketch import Sketch
from covary._summaries.summary import SummaryTuple, Total
from covary.association.products import check_squares
from covary.messages import counted
from covary.metrics.result import Measures, check_scored


@dataclass(frozen=True)
class _Largest:
    value: float

    def merge(self, other: _Largest) -> _Largest:
        return _Largest(max(self.value, other.value))


def number_measures(source: Source, actual: Column, predicted: Column) -> Measures:
    unit = max((column.unit for column in (actual, predicted) if column.levels != (0,)), default=1.0)
    summarise = partial(_errors_of, actual, predicted, unit, source.in_memory)
    with np.errstate(over="ignore", invalid="ignore"):
        products, sums, largest, sizes = source.fold(summarise, [actual, predicted], label="Scoring").parts
    check_scored(n := products.rows)
    check_squares(products.scatter.diagonal(), [actual, predicted])
    absolute, relative, symmetric, size, logged, zeros, negative, outside, fractional = sums.value.tolist()
    spread, scatter = products.scatter.diagonal().tolist()
    bias = float(products.mean[1])
    mse = scatter / n + bias * bias
    median, exactness = _median(sizes)
    values = {
        "mse": mse * unit * unit,
        "rmse": math.sqrt(mse) * unit,
        "mae": absolute / n * unit,
        "median_ae": median * unit,
        "max_error": largest.value * unit,
        "bias": bias * unit,
        "mape": math.nan if zeros else relative / n,
        "smape": symmetric / n,
        "wape": absolute / (size or math.nan),
        "rmsle": math.nan if negative else math.sqrt(logged / n),
        "r2": 1 - n * mse / (spread or math.nan),
        "explained_variance": 1 - scatter / (spread or math.nan),
        "within_unit": not outside,
        "whole": not fractional,
    }
    by_zero = f"it divides by {actual.name!r}, which has {counted(zeros, 'zero')}"
    causes = (
        (zeros, ["mape"] if size else ["mape", "wape"], by_zero),
        (negative, ["rmsle"], "some values are negative"),
        (not spread, ["r2", "explained_variance"], f"{actual.name!r} is constant"),
    )
    reasons = {name: cause for applies, names, cause in causes if applies for name in names}
    return Measures(n, values, reasons, exactness=exactness)


def _errors_of(actual: Column, predicted: Column, unit: float, in_memory: bool, batch: Batch) -> SummaryTuple:
    block = batch.block([actual, predicted])
    if (is_gap := np.isnan(block)).any():
        block = block.compress(~is_gap.any(axis=0), axis=1)
    sums, sizes, ratios = np.zeros(9), np.empty(block.shape[1]), np.empty(block.shape[1])
    _add_errors(block[0], block[1], 1 / unit, sizes, ratios, sums)
    with np.errstate(all="ignore"):
        if not sums[6]:
            sums[4] = np.einsum("i,i", np.log1p(ratios, out=ratios), ratios)
        products = CrossProduct.of(block, np.ones(2))
    kept = Total([sizes]) if in_memory else Sketch.of(Distribution.of(sizes))
    return SummaryTuple((products, Total(sums), _Largest(float(sizes.max(initial=0))), kept))


def _median(sizes: Total | Sketch) -> tuple[float, Exactness]:
    if isinstance(sizes, Total):
        return quickselect.quantiles(np.concatenate(sizes.value), [0.5])[1][0], EXACT
    seen = sizes.distribution()
    detail = f"median_ae is from a sketch: it is off by at most {seen.rank_error:.2%} of the rows."
    exactness = Exactness("sketched", seen.rank_error, detail) if seen.rank_error else EXACT
    return seen.quantiles([0.5]).item(), exactness


@summing_kernel
def _add_errors(
    actual: Vector, predicted: Vector, scale: float, sizes: Vector, ratios: Vector, sums: Vector
) -> None:
    """Leaves the scaled actual values and errors in place of the two inputs."""
    absolute = relative = symmetric = total = zeros = negative = outside = fractional = 0.0
    for row in range(len(actual)):
        y, guess = actual[row], predicted[row]
        zeros += y == 0
        negative += (y < 0) | (guess < 0)
        outside += (guess < 0) | (guess > 1)
        fractional += (y != np.floor(y)) | (guess != np.floor(guess))
        ratios[row] = abs(guess - y) / (1 + min(y, guess))
        error = (guess - y) * scale if scale >= 1 else guess * scale - y * scale
        y, guess, size = y * scale, guess * scale, abs(error)
        absolute, total = absolute + size, total + abs(y)
        relative += size / abs(y) if y else 0.0
        symmetric += 2 * size / (abs(y) + abs(guess)) if size else 0.0
        actual[row], predicted[row], sizes[row] = y, error, size
    sums[0], sums[1], sums[2], sums[3] = absolute, relative, symmetric, total
    sums[5], sums[6], sums[7], sums[8] = zeros, negative, outside, fractional
