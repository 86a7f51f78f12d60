"""Fit each column's scale to a source, in as few passes as its method allows."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import partial
from itertools import compress

import numpy as np

from covary._data.column import Column, Columns
from covary._data.table import Batch
from covary._encode.scales.linear import LINEAR_METHODS, fit_linear_scales
from covary._encode.scales.statistics import ranges
from covary._encode.scales.transforms import UNCHANGED, USE_NORMAL, FittedScale, Method, Ranks, ShiftedLog
from covary._engine.source import Source
from covary._numeric.arrays import Vector
from covary._summaries.distribution import Distribution
from covary.errors import CovaryError
from covary.messages import counted

_PLAIN_LOG = FittedScale(ShiftedLog(0.0))


def fit_scales(source: Source, columns: Columns, method: Method, ddof: int = 1) -> list[FittedScale]:
    """Each column's fitted scale, all by one method."""
    if not columns:
        return []
    if method in LINEAR_METHODS:
        return list(fit_linear_scales(source, columns, method, ddof))
    if method == "log":
        return _fit_logs(source, columns)
    return source.each_distribution(columns, partial(_fit_ranks, normal=method == "normal"))


def _fit_ranks(_: Column, distribution: Distribution, *, normal: bool) -> FittedScale:
    if not distribution.n:
        return UNCHANGED
    values = distribution.values
    counts = distribution.counts
    if distribution.rank_error:
        # A sketch leaves out values, which must not share in a common neighbour's rows. Empty knots on
        # both sides of each kept value turn the line between them into a step.
        just_above = np.nextafter(values[:-1], np.inf)
        just_below = np.nextafter(values[1:], -np.inf)
        values = np.union1d(values, [just_above, just_below])
        counts = np.zeros(len(values))
        counts[values.searchsorted(distribution.values)] = distribution.counts
    facts = {"n": float(distribution.n)}
    return FittedScale(Ranks(values, counts, normal), facts, rank_error=distribution.rank_error)


def _fit_logs(source: Source, columns: Columns) -> list[FittedScale]:
    """Only the columns with a value of 0 or less are read a second time."""
    not_positive = list(compress(columns, ranges(source, columns).low <= 0))
    if not not_positive:
        return [_PLAIN_LOG] * len(columns)
    signs = source.fold(partial(_Signs.of, not_positive), not_positive)
    shifted = {column: _shifted_log(column, signs, index) for index, column in enumerate(not_positive)}
    return [shifted.get(column, _PLAIN_LOG) for column in columns]


def _shifted_log(column: Column, signs: _Signs, index: int) -> FittedScale:
    if signs.negative[index]:
        raise CovaryError(
            "Cannot take the log of {column!r}: {count:counted value is/values are} negative{row_hint}. "
            "Use {remedy}.",
            code="log_of_negative",
            column=column.name,
            count=int(signs.negative[index]),
            row_hint=signs.row_hints[index],
            remedy=USE_NORMAL,
        )

    zeros = float(signs.zeros[index])
    shift = float(signs.least_positive[index])
    if math.isinf(shift):
        return FittedScale(ShiftedLog(1.0), {"zeros": zeros}, "it holds only zeros, so 1 is added first")
    remark = f"it has {counted(zeros, 'zero')}, so its smallest positive value, {shift:g}, is added first"
    return FittedScale(ShiftedLog(shift), {"zeros": zeros}, remark)


@dataclass(frozen=True, eq=False)
class _Signs:
    """For each column, its counts of negative values and of zeros, and its least value above 0."""

    negative: Vector
    zeros: Vector
    least_positive: Vector
    row_hints: dict[int, str]
    """From the index of a column with negative values to words that say where the first one is."""

    @classmethod
    def of(cls, columns: Columns, batch: Batch) -> _Signs:
        block = batch.block(columns)
        least = np.fmin.reduce(block, axis=1, initial=np.inf)
        negative = np.zeros(len(columns))
        zeros = np.zeros(len(columns))
        row_hints = {}
        for index in np.flatnonzero(least <= 0).tolist():
            values = block[index]
            negative[index] = np.count_nonzero(values < 0)
            zeros[index] = np.count_nonzero(values == 0)
            least[index] = np.where(values > 0, values, np.inf).min()
            if negative[index]:
                row_hints[index] = batch.row_hint(int((values < 0).argmax()))
        return cls(negative, zeros, least, row_hints)

    def merge(self, other: _Signs) -> _Signs:
        return _Signs(
            negative=self.negative + other.negative,
            zeros=self.zeros + other.zeros,
            least_positive=np.minimum(self.least_positive, other.least_positive),
            row_hints=other.row_hints | self.row_hints,  # The earlier rows win.
        )
