"""Learn the scales that are straight lines, for all their columns at once."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from covary._data.column import Columns
from covary._data.kinds import unit_for
from covary._encode.scales import CANCELLED, UNCHANGED, Learnt, Linear
from covary._encode.scales_statistics import Shapes, ranges, spreads
from covary._engine.source import Source
from covary._numeric.arrays import Flags, Matrix, Vector
from covary._summaries.spreads import Ranges, Spreads
from covary.errors import CovaryError, counted

LINEAR_METHODS = ("zscore", "minmax", "robust", "unit", "share")


@dataclass(frozen=True, eq=False)
class Lines:
    coefficients: Matrix
    """As `rescale` takes them."""
    facts: Mapping[str, Vector]
    """NaN where one does not apply to a column."""
    remarks: Mapping[int, str] = field(default_factory=dict)
    rank_error: float = 0.0

    def __iter__(self) -> Iterator[Learnt]:
        """Each column's own."""
        names, table = list(self.facts), np.array(list(self.facts.values())).T
        rows = zip(self.coefficients.tolist(), table.tolist(), strict=True)
        for place, ((center, spread, correction, factor), values) in enumerate(rows):
            facts = {name: value for name, value in zip(names, values, strict=True) if math.isfinite(value)}
            remark = self.remarks.get(place, "")
            learnt = Learnt(Linear(center, spread, correction, 1 / factor), facts, remark, self.rank_error)
            yield UNCHANGED if remark == UNCHANGED.remark else learnt


def learn_lines(source: Source, columns: Columns, method: str, ddof: int) -> Lines:
    if method == "minmax":
        return minmax(ranges(source, columns))
    if method == "robust":
        return robust(Shapes.of(source, columns))
    seen = spreads(source, columns)
    return (
        zscore(seen, ddof)
        if method == "zscore"
        else _unit(seen)
        if method == "unit"
        else _share(columns, seen)
    )


def _lines(parts: tuple[Any, ...], facts: Mapping[str, Vector], varies: Flags, value: Vector) -> Lines:
    """`parts` are those of a Linear. A column that does not vary has the one `value`, or NaN for none."""
    numbers, remarks = np.empty((len(varies), 4)), {}
    numbers[:, 0], numbers[:, 1], numbers[:, 2], numbers[:, 3] = *parts[:3], 1 / parts[3]
    for place in () if varies.all() else np.flatnonzero(~varies).tolist():
        is_empty = math.isnan(value[place])
        # A new value is measured against the constant's size, so that units still do not matter.
        numbers[place] = (0, 1, 0, 1) if is_empty else (value[place], abs(value[place]) or 1, 0, 1)
        remarks[place] = UNCHANGED.remark if is_empty else "it is constant, so it becomes 0"
    return Lines(numbers, facts, remarks)


@np.errstate(over="ignore")
def zscore(seen: Spreads, ddof: int) -> Lines:
    varies, mean, unit = seen.squares > 0, seen.mean, seen.unit
    spread = np.where(varies, seen.sd(ddof), 0.0)
    if np.isnan(spread).any():
        raise CovaryError(f"ddof={ddof} needs more than {counted(ddof, 'value')} in a column. Lower it.")
    center = mean / unit
    facts = {"n": seen.n, "mean": mean, "sd": spread * unit, "ddof": np.full(len(mean), float(ddof))}
    return _lines((center, spread, (seen.origin / unit - center) + seen.offset, unit), facts, varies, mean)


def minmax(ends: Ranges) -> Lines:
    low, high = ends.low, ends.high
    unit = np.array([unit_for(size) for size in np.maximum(-low, high).tolist()])
    return _lines((low / unit, high / unit - low / unit, 0, unit), {"min": low, "max": high}, low < high, low)


@np.errstate(over="ignore")
def robust(seen: Shapes) -> Lines:
    (q1, median, q3), unit, varies = seen.quartiles, seen.spreads.unit, seen.ranges.low < seen.ranges.high
    iqr = q3 / unit - q1 / unit
    lacks_iqr = varies & (iqr == 0)
    sd = np.where(lacks_iqr, seen.spreads.sd(1), np.nan)
    facts = {"n": seen.spreads.n, "q1": q1, "median": median, "q3": q3, "sd": sd * unit}
    lines = _lines((median / unit, np.where(lacks_iqr, sd, iqr), 0, unit), facts, varies, median)
    remarks = dict.fromkeys(
        lacks_iqr.nonzero()[0].tolist(), "its IQR is 0, so the standard deviation stands in"
    )
    return replace(lines, remarks={**lines.remarks, **remarks}, rank_error=seen.rank_error)


def _total_and_length(seen: Spreads) -> tuple[Vector, Vector]:
    """Each column's sum and the root of its sum of squares, in units."""
    origin = seen.origin / seen.unit
    length = np.hypot(np.sqrt(seen.squares), np.sqrt(seen.n) * (origin + seen.offset))
    return seen.n * origin + seen.n * seen.offset, length


@np.errstate(over="ignore")
def _unit(seen: Spreads) -> Lines:
    _, length = _total_and_length(seen)
    return _lines(
        (0, length, 0, seen.unit), {"n": seen.n, "length": length * seen.unit}, length > 0, seen.mean
    )


@np.errstate(over="ignore")
def _share(columns: Columns, seen: Spreads) -> Lines:
    total, length = _total_and_length(seen)
    if (cancels := abs(total) < CANCELLED * np.sqrt(seen.n) * length).any():
        name = columns[int(cancels.argmax())].name
        raise CovaryError(f'Cannot take shares of {name!r}: its values sum to 0. Use method="unit".')
    return _lines((0, total, 0, seen.unit), {"n": seen.n, "total": total * seen.unit}, length > 0, seen.mean)
