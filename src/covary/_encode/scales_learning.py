"""Learn each column's scale from a source, in as few passes as its method allows."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from covary._data.column import Column, Columns
from covary._data.kinds import unit_for
from covary._data.table import Batch
from covary._encode.scales import CANCELLED, Linear, Log, Method, Ranks, Scale
from covary._encode.scales_quartiles import Quartiles, selected_quartiles, selects
from covary._engine.source import Source
from covary._numeric.arrays import Vector
from covary._summaries.distribution import Distribution
from covary._summaries.moments import Moments
from covary._summaries.spreads import Ranges, Spreads
from covary.errors import CovaryError, counted

_UNCHANGED = Linear(0.0, 1.0)


@dataclass(frozen=True)
class Learnt:
    scale: Scale
    facts: dict[str, float] = field(default_factory=dict)
    """The statistics that the scale came from, by name."""
    remark: str = ""
    """What was done where the method's own rule could not apply."""
    rank_error: float = 0.0


@dataclass(frozen=True)
class Shape:
    low: float
    high: float
    quartiles: Quartiles
    moments: Moments


def learn(source: Source, columns: Columns, method: Method, ddof: int = 1) -> list[Learnt]:
    if not columns:
        return []
    if method == "minmax":
        return [minmax(low, high) for low, high in ranges(source, columns)]
    if method == "log":
        doubtful = [
            column for column, (low, _) in zip(columns, ranges(source, columns), strict=True) if low <= 0
        ]
        shifted = dict(zip(doubtful, _shifted_logs(source, doubtful), strict=True)) if doubtful else {}
        return [shifted.get(column, Learnt(Log(0.0))) for column in columns]
    if method == "robust":
        return [robust(shape) for shape in shapes(source, columns)]
    if method in ("percentile", "normal"):
        return source.each_distribution(columns, lambda _, seen: _ranks(seen, method == "normal"))
    moments = column_moments(source, columns)
    if method == "zscore":
        return [zscore(each, ddof) for each in moments]
    return list(map(_unit, moments) if method == "unit" else map(_share, columns, moments))


def shapes(source: Source, columns: Columns) -> list[Shape]:
    if not selects(source):
        return source.each_distribution(
            columns, lambda _, seen: Shape(seen.low, seen.high, Quartiles.of(seen), seen.moments)
        )
    parts = zip(
        ranges(source, columns),
        selected_quartiles(source, columns),
        column_moments(source, columns),
        strict=True,
    )
    return [Shape(*ends, quartiles, moments) for ends, quartiles, moments in parts]


def ranges(source: Source, columns: Columns) -> list[tuple[float, float]]:
    found = source.fold(partial(Ranges.of, columns), columns, width=1 + len(columns) // 64)
    return list(zip(found.low.tolist(), found.high.tolist(), strict=True))


def column_moments(source: Source, columns: Columns) -> list[Moments]:
    """Counts, means and spreads from one pass. Extreme or nearly constant columns take a careful second."""
    sums = source.fold(partial(Spreads.of, columns), columns, width=1 + len(columns) // 64)
    rows = zip(
        sums.n.tolist(), sums.origin.tolist(), sums.offset.tolist(), sums.squares.tolist(), strict=True
    )
    moments = [Moments(*row) for row in rows]
    doubtful = [place for place, each in enumerate(moments) if not _is_trustworthy(each)]
    if doubtful:
        careful = source.each_distribution([columns[at] for at in doubtful], lambda _, seen: seen.moments)
        for place, each in zip(doubtful, careful, strict=True):
            moments[place] = each
    return moments


def _is_trustworthy(moments: Moments) -> bool:
    """Whether the squares kept clear of underflow, overflow and the rounding of the mean."""
    return 1e-200 < moments.m2 < 1e200 and moments.sd(0) > 1e-12 * abs(moments.origin)


def _constant(value: float, facts: dict[str, float]) -> Learnt:
    """Its value becomes 0. A new value is measured against its size, so that units still do not matter."""
    if math.isnan(value):
        return Learnt(_UNCHANGED, {}, "it has no values, so it is left as it is")
    return Learnt(Linear(value, abs(value) or 1.0), facts, "it is constant, so it becomes 0")


def zscore(moments: Moments, ddof: int) -> Learnt:
    facts = {"n": moments.n, "mean": moments.mean, "sd": 0.0, "ddof": float(ddof)}
    if moments.m2 == 0:
        return _constant(moments.mean, facts)
    if moments.n <= ddof:
        raise CovaryError(f"ddof={ddof} needs more than {counted(ddof, 'value')} in a column. Lower it.")
    unit, spread = moments.unit, math.sqrt(moments.m2 / (moments.n - ddof))
    center = moments.mean / unit
    correction = (moments.origin / unit - center) + moments.offset
    return Learnt(Linear(center, spread, correction, unit), facts | {"sd": spread * unit})


def minmax(low: float, high: float) -> Learnt:
    facts = {"min": low, "max": high}
    if not low < high:
        return _constant(low, facts)
    unit = unit_for(max(-low, high))
    return Learnt(Linear(low / unit, high / unit - low / unit, unit=unit), facts)


def robust(shape: Shape) -> Learnt:
    q1, median, q3 = shape.quartiles.q1, shape.quartiles.median, shape.quartiles.q3
    moments, facts = shape.moments, {"n": shape.moments.n, "q1": q1, "median": median, "q3": q3}
    if not shape.low < shape.high:
        return _constant(median, facts)
    unit, remark = moments.unit, ""
    if not (spread := q3 / unit - q1 / unit):
        spread = math.sqrt(moments.m2 / (moments.n - 1))
        facts["sd"], remark = spread * unit, "its IQR is 0, so the standard deviation stands in"
    return Learnt(Linear(median / unit, spread, unit=unit), facts, remark, shape.quartiles.rank_error)


def _ranks(seen: Distribution, normal: bool) -> Learnt:
    if not seen.n:
        return _constant(math.nan, {})
    values, counts = seen.values, seen.counts
    if seen.rank_error:
        # A sketch leaves out values, which must not share in a common neighbour's rows. Empty knots on
        # both sides of each kept value turn the line between them into a step.
        values = np.union1d(values, [np.nextafter(values[:-1], np.inf), np.nextafter(values[1:], -np.inf)])
        counts = np.zeros(len(values))
        counts[values.searchsorted(seen.values)] = seen.counts
    return Learnt(Ranks(values, counts, normal), {"n": seen.n}, "", seen.rank_error)


def _length(moments: Moments) -> float:
    """The root of the sum of squares, in the moments' unit."""
    return math.hypot(math.sqrt(moments.m2), math.sqrt(moments.n) * (moments.mean / moments.unit))


def _unit(moments: Moments) -> Learnt:
    if not (length := _length(moments)) > 0:
        return _constant(moments.mean, {"n": moments.n, "length": 0.0})
    return Learnt(Linear(0.0, length, unit=moments.unit), {"n": moments.n, "length": length * moments.unit})


def _share(column: Column, moments: Moments) -> Learnt:
    if not (length := _length(moments)) > 0:
        return _constant(moments.mean, {"n": moments.n, "total": 0.0})
    total = moments.n * (moments.origin / moments.unit) + moments.n * moments.offset
    if abs(total) <= CANCELLED * math.sqrt(moments.n) * length:
        raise CovaryError(f'Cannot take shares of {column.name!r}: its values sum to 0. Use method="unit".')
    return Learnt(Linear(0.0, total, unit=moments.unit), {"n": moments.n, "total": total * moments.unit})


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
                places[place] = batch.place(int((values < 0).argmax()))
        return cls(negative, zeros, least, places)

    def merge(self, other: _Signs) -> _Signs:
        least = np.minimum(self.least_positive, other.least_positive)
        return _Signs(
            self.negative + other.negative, self.zeros + other.zeros, least, other.places | self.places
        )


def _shifted_logs(source: Source, columns: Columns) -> Iterator[Learnt]:
    signs = source.fold(partial(_Signs.of, columns), columns)
    for place, column in enumerate(columns):
        if negative := signs.negative[place]:
            raise CovaryError(
                f"Cannot take the log of {column.name!r}: {counted(negative, 'value is', 'values are')} "
                f'negative{signs.places[place]}. Use method="normal".'
            )
        zeros, least = float(signs.zeros[place]), float(signs.least_positive[place])
        if math.isinf(least):
            yield Learnt(Log(1.0), {"zeros": zeros}, "it holds only zeros, so 1 is added first")
        else:
            remark = (
                f"it has {counted(zeros, 'zero')}, so its smallest positive value, {least:g}, is added first"
            )
            yield Learnt(Log(least), {"zeros": zeros}, remark)
