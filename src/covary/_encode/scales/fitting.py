"""Learn each column's scale from a source, in as few passes as its method allows."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from itertools import compress

import numpy as np

from covary._data.column import Columns
from covary._data.table import Batch
from covary._encode.scales.linear import LINEAR_METHODS, learn_lines
from covary._encode.scales.statistics import ranges
from covary._encode.scales.transforms import UNCHANGED, FittedScale, Log, Method, Ranks
from covary._engine.source import Source
from covary._numeric.arrays import Vector
from covary._summaries.distribution import Distribution
from covary.errors import CovaryError
from covary.messages import counted

_PLAIN_LOG = FittedScale(Log(0.0))


def learn(source: Source, columns: Columns, method: Method, ddof: int = 1) -> list[FittedScale]:
    if not columns:
        return []
    if method in LINEAR_METHODS:
        return list(learn_lines(source, columns, method, ddof))
    if method == "log":
        doubtful = list(compress(columns, ranges(source, columns).low <= 0))
        shifted = dict(zip(doubtful, _shifted_logs(source, doubtful), strict=True)) if doubtful else {}
        return [shifted.get(column, _PLAIN_LOG) for column in columns]
    return source.each_distribution(columns, lambda _, seen: _ranks(seen, method == "normal"))


def _ranks(seen: Distribution, normal: bool) -> FittedScale:
    if not seen.n:
        return UNCHANGED
    values, counts = seen.values, seen.counts
    if seen.rank_error:
        # A sketch leaves out values, which must not share in a common neighbour's rows. Empty knots on
        # both sides of each kept value turn the line between them into a step.
        values = np.union1d(values, [np.nextafter(values[:-1], np.inf), np.nextafter(values[1:], -np.inf)])
        counts = np.zeros(len(values))
        counts[values.searchsorted(seen.values)] = seen.counts
    return FittedScale(Ranks(values, counts, normal), {"n": float(seen.n)}, "", seen.rank_error)


@dataclass(frozen=True, eq=False)
class _Signs:
    negative: Vector
    zeros: Vector
    least_positive: Vector
    places: dict[int, str]
    """For a column with negative values, words that say where the first one is."""

    @classmethod
    def of(cls, columns: Columns, batch: Batch) -> _Signs:
        block = batch.block(columns)
        least = np.fmin.reduce(block, 1, initial=np.inf)
        negative, zeros, places = np.zeros(len(columns)), np.zeros(len(columns)), {}
        for place in np.flatnonzero(least <= 0).tolist():
            values = block[place]
            negative[place], zeros[place] = np.count_nonzero(values < 0), np.count_nonzero(values == 0)
            least[place] = np.where(values > 0, values, np.inf).min()
            if negative[place]:
                places[place] = batch.row_hint(int((values < 0).argmax()))
        return cls(negative, zeros, least, places)

    def merge(self, other: _Signs) -> _Signs:
        least = np.minimum(self.least_positive, other.least_positive)
        return _Signs(
            self.negative + other.negative, self.zeros + other.zeros, least, other.places | self.places
        )


def _shifted_logs(source: Source, columns: Columns) -> Iterator[FittedScale]:
    signs = source.fold(partial(_Signs.of, columns), columns)
    for place, column in enumerate(columns):
        if negative := signs.negative[place]:
            raise CovaryError(
                f"Cannot take the log of {column.name!r}: {counted(negative, 'value is', 'values are')} "
                f'negative{signs.places[place]}. Use method="normal".'
            )
        zeros, least = float(signs.zeros[place]), float(signs.least_positive[place])
        if math.isinf(least):
            yield FittedScale(Log(1.0), {"zeros": zeros}, "it holds only zeros, so 1 is added first")
        else:
            remark = (
                f"it has {counted(zeros, 'zero')}, so its smallest positive value, {least:g}, is added first"
            )
            yield FittedScale(Log(least), {"zeros": zeros}, remark)
