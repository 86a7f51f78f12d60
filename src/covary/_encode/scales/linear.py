"""Fit the scales that are straight lines, for all their columns at once."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from itertools import compress

import numpy as np

from covary._data.column import Columns
from covary._data.kinds.rules import unit_for
from covary._encode.scales.statistics import Quartiles, quartiles, ranges, spreads
from covary._encode.scales.transforms import CANCELLED, UNCHANGED, USE_UNIT, Affine, FittedScale
from covary._engine.source import Source
from covary._numeric.arrays import Mask, Matrix, Vector
from covary._summaries.spreads import Ranges, Spreads
from covary.errors import CovaryError
from covary.messages import Option

LINEAR_METHODS = ("zscore", "minmax", "robust", "unit", "share")

_CONSTANT = "it is constant, so it becomes 0"
_SD_FOR_IQR = "its IQR is 0, so the standard deviation stands in"


@dataclass(frozen=True, eq=False)
class LinearScales:
    """The Linear scales of many columns, as arrays. Iterating gives each column's FittedScale."""

    coefficients: Matrix
    """As `rescale` takes them."""
    facts: Mapping[str, Vector]
    """The statistics that the scales came from, with NaN where one does not apply to a column."""
    remarks: Mapping[int, str] = field(default_factory=dict)
    """By the column's index."""
    rank_error: float = 0.0

    def __iter__(self) -> Iterator[FittedScale]:
        names = list(self.facts)
        facts_by_column = np.array(list(self.facts.values())).T.tolist()
        for index, (center, spread, correction, factor) in enumerate(self.coefficients.tolist()):
            remark = self.remarks.get(index, "")
            if remark == UNCHANGED.remark:
                yield UNCHANGED
                continue
            named = zip(names, facts_by_column[index], strict=True)
            facts = {name: value for name, value in named if math.isfinite(value)}
            yield FittedScale(Affine(center, spread, correction, 1 / factor), facts, remark, self.rank_error)


def fit_linear_scales(source: Source, columns: Columns, method: str, ddof: int) -> LinearScales:
    """The scales of one of the LINEAR_METHODS."""
    if method == "minmax":
        return minmax(ranges(source, columns))
    if method == "robust":
        return robust(source, columns, quartiles(source, columns))
    if method == "zscore":
        return zscore(spreads(source, columns), ddof)
    if method == "unit":
        return _unit_length(spreads(source, columns))
    return _share_of_total(columns, spreads(source, columns))


@np.errstate(over="ignore")
def zscore(summary: Spreads, ddof: int) -> LinearScales:
    """(x − mean) ÷ sd."""
    varies = summary.squares > 0
    sd = np.where(varies, summary.sd(ddof), 0.0)
    if np.isnan(sd).any():
        raise CovaryError(
            "{option} needs more than {count:counted value} in a column. Lower it.",
            code="ddof_too_high",
            option=Option("ddof", int(ddof)),
            count=ddof,
        )

    mean = summary.mean
    unit = summary.unit
    center = mean / unit
    correction = (summary.origin / unit - center) + summary.offset
    facts = {"n": summary.n, "mean": mean, "sd": sd * unit, "ddof": np.full(len(mean), float(ddof))}
    return _lines(_coefficients(center, sd, unit, correction), facts, varies=varies, constant=mean)


def minmax(ends: Ranges) -> LinearScales:
    """(x − min) ÷ (max − min)."""
    low, high = ends.low, ends.high
    unit = _units(low, high)
    coefficients = _coefficients(low / unit, high / unit - low / unit, unit)
    return _lines(coefficients, {"min": low, "max": high}, varies=low < high, constant=low)


@np.errstate(over="ignore")
def robust(source: Source, columns: Columns, summary: Quartiles) -> LinearScales:
    """(x − median) ÷ IQR. The source is read again only for the sd of the columns whose IQR is 0."""
    unit = _units(summary.q1, summary.q3)
    spread = summary.q3 / unit - summary.q1 / unit
    sd = np.full(len(columns), np.nan)
    lacks_iqr = spread == 0
    if lacks_iqr.any():
        fallback = spreads(source, list(compress(columns, lacks_iqr)))
        spread[lacks_iqr] = fallback.sd(ddof=1)
        unit[lacks_iqr] = fallback.unit
        sd = np.where(lacks_iqr & (spread > 0), spread * unit, np.nan)

    facts = {"n": summary.n, "q1": summary.q1, "median": summary.median, "q3": summary.q3, "sd": sd}
    coefficients = _coefficients(summary.median / unit, spread, unit)
    lines = _lines(coefficients, facts, varies=spread > 0, constant=summary.median)
    remarks = dict.fromkeys(np.flatnonzero(sd > 0).tolist(), _SD_FOR_IQR)
    return replace(lines, remarks={**lines.remarks, **remarks}, rank_error=float(summary.rank_error.max()))


@np.errstate(over="ignore")
def _unit_length(summary: Spreads) -> LinearScales:
    length = _length(summary)
    facts = {"n": summary.n, "length": length * summary.unit}
    return _lines(_coefficients(0, length, summary.unit), facts, varies=length > 0, constant=summary.mean)


@np.errstate(over="ignore")
def _share_of_total(columns: Columns, summary: Spreads) -> LinearScales:
    length = _length(summary)
    total = summary.n * (summary.origin / summary.unit) + summary.n * summary.offset
    cancels = abs(total) < CANCELLED * np.sqrt(summary.n) * length
    if cancels.any():
        raise CovaryError(
            "Cannot take shares of {column!r}: its values sum to 0. Use {remedy}.",
            code="zero_total",
            column=columns[int(cancels.argmax())].name,
            remedy=USE_UNIT,
        )
    facts = {"n": summary.n, "total": total * summary.unit}
    return _lines(_coefficients(0, total, summary.unit), facts, varies=length > 0, constant=summary.mean)


def _length(summary: Spreads) -> Vector:
    """Each column's Euclidean norm, in units."""
    mean = summary.origin / summary.unit + summary.offset
    return np.hypot(np.sqrt(summary.squares), np.sqrt(summary.n) * mean)


def _units(low: Vector, high: Vector) -> Vector:
    return np.array([unit_for(size) for size in np.maximum(-low, high).tolist()])


def _coefficients(
    center: Vector | float, spread: Vector, unit: Vector, correction: Vector | float = 0
) -> Matrix:
    coefficients = np.empty((len(spread), 4))
    coefficients[:, 0] = center
    coefficients[:, 1] = spread
    coefficients[:, 2] = correction
    coefficients[:, 3] = 1 / unit
    return coefficients


def _lines(
    coefficients: Matrix, facts: Mapping[str, Vector], *, varies: Mask, constant: Vector
) -> LinearScales:
    """Mend the columns that do not vary. `constant` holds the one value of each, or NaN if it has none."""
    if varies.all():
        return LinearScales(coefficients, facts)

    remarks = {}
    for index in np.flatnonzero(~varies).tolist():
        value = constant[index]
        if math.isnan(value):
            coefficients[index] = (0, 1, 0, 1)
            remarks[index] = UNCHANGED.remark
        else:
            # A new value is measured against the constant's size, so that units still do not matter.
            coefficients[index] = (value, abs(value) or 1, 0, 1)
            remarks[index] = _CONSTANT
    return LinearScales(coefficients, facts, remarks)
