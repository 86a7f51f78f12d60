"""Learn the scales that are straight lines, for all their columns at once."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from itertools import compress
from typing import Any

import numpy as np

from covary._data.column import Columns
from covary._data.kinds.rules import unit_for
from covary._encode.scales.statistics import Quartiles, quartiles, ranges, spreads
from covary._encode.scales.transforms import CANCELLED, UNCHANGED, FittedScale, Linear
from covary._engine.source import Source
from covary._numeric.arrays import Mask, Matrix, Vector
from covary._summaries.spreads import Ranges, Spreads
from covary.errors import CovaryError
from covary.messages import counted

LINEAR_METHODS = ("zscore", "minmax", "robust", "unit", "share")


@dataclass(frozen=True, eq=False)
class Lines:
    coefficients: Matrix
    """As `rescale` takes them."""
    facts: Mapping[str, Vector]
    """NaN where one does not apply to a column."""
    remarks: Mapping[int, str] = field(default_factory=dict)
    rank_error: float = 0.0

    def __iter__(self) -> Iterator[FittedScale]:
        """Each column's own."""
        names, table = list(self.facts), np.array(list(self.facts.values())).T
        rows = zip(self.coefficients.tolist(), table.tolist(), strict=True)
        for place, ((center, spread, correction, factor), values) in enumerate(rows):
            facts = {name: value for name, value in zip(names, values, strict=True) if math.isfinite(value)}
            remark = self.remarks.get(place, "")
            learnt = FittedScale(
                Linear(center, spread, correction, 1 / factor), facts, remark, self.rank_error
            )
            yield UNCHANGED if remark == UNCHANGED.remark else learnt


def learn_lines(source: Source, columns: Columns, method: str, ddof: int) -> Lines:
    if method == "minmax":
        return minmax(ranges(source, columns))
    if method == "robust":
        return robust(source, columns, quartiles(source, columns))
    if method == "zscore":
        return zscore(spreads(source, columns), ddof)
    return _unit(spreads(source, columns)) if method == "unit" else _share(columns, spreads(source, columns))


def _units(low: Vector, high: Vector) -> Vector:
    return np.array([unit_for(size) for size in np.maximum(-low, high).tolist()])


def _lines(parts: tuple[Any, ...], facts: Mapping[str, Vector], varies: Mask, value: Vector) -> Lines:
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
    low, high, unit = ends.low, ends.high, _units(ends.low, ends.high)
    return _lines((low / unit, high / unit - low / unit, 0, unit), {"min": low, "max": high}, low < high, low)


@np.errstate(over="ignore")
def robust(source: Source, columns: Columns, seen: Quartiles) -> Lines:
    """The source is read again only for the columns whose IQR is 0."""
    unit, sd = _units(seen.q1, seen.q3), np.full(len(columns), np.nan)
    spread = seen.q3 / unit - seen.q1 / unit
    if (lacks_iqr := spread == 0).any():
        rest = spreads(source, list(compress(columns, lacks_iqr)))
        spread[lacks_iqr], unit[lacks_iqr] = rest.sd(1), rest.unit
        sd = np.where(lacks_iqr & (spread > 0), spread * unit, np.nan)
    facts = {"n": seen.n, "q1": seen.q1, "median": seen.median, "q3": seen.q3, "sd": sd}
    lines = _lines((seen.median / unit, spread, 0, unit), facts, spread > 0, seen.median)
    remarks = dict.fromkeys(
        np.flatnonzero(sd > 0).tolist(), "its IQR is 0, so the standard deviation stands in"
    )
    return replace(lines, remarks={**lines.remarks, **remarks}, rank_error=float(seen.rank_error.max()))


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
