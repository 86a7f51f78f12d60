"""From one column's distribution to its profile."""

from __future__ import annotations

import math
from typing import Any, TypeAlias

import numpy as np

from covary._data.column import Column, Level, shown_value
from covary._data.kinds.facts import LabelFacts
from covary._data.stores.base import whole_if_possible
from covary._display.result import EXACT, Exactness
from covary._numeric.arrays import Integers, Vector
from covary._summaries.distinct import DISTINCT_ERROR
from covary._summaries.distribution import Distribution
from covary.describe.column_profile import ColumnProfile
from covary.describe.fences import THRESHOLDS
from covary.describe.long_tail import long_tail
from covary.describe.shape import commonest_value, density_peak, histogram
from covary.messages import Message

Fields: TypeAlias = dict[str, Any]
"""Some of a ColumnProfile's attributes, by name."""

_LOCATIONS = ("mean", "min", "q1", "median", "q3", "max")
_MOST_LEVELS = 12
_SD_MULTIPLES = np.array([1.0, 2.0, 3.0])

_NO_VALUES = Message("Every statistic is NaN: there are no values.", code="no_values")
_CONSTANT = Message("Some statistics are NaN: the column is constant.", code="constant_column")
_TOO_FEW = Message("Some statistics are NaN: there are too few values.", code="too_few_values")


def profile_distribution(
    column: Column, distribution: Distribution, *, are_counts: bool, library: str
) -> ColumnProfile:
    """Every statistic that suits the column's kind. Unless `are_counts`, the counts are probabilities."""
    as_count = round if are_counts else float
    return ColumnProfile(
        name=column.name,
        kind=column.kind,
        n=as_count(distribution.n),
        missing=as_count(distribution.missing),
        distinct=round(distribution.distinct),
        exactness=_exactness(distribution.rank_error),
        _library=library,
        **_statistics(column, distribution, are_counts),
    )


def profile_text(column: Column, facts: LabelFacts, *, rows: int, library: str) -> ColumnProfile:
    """The profile of free text or of a text identifier, which are only counted."""
    present = round(facts.present)
    return ColumnProfile(
        name=column.name,
        kind=column.kind,
        n=present,
        missing=rows - present,
        distinct=round(facts.distinct),
        exactness=_exactness(rank_error=0, is_estimate=facts.is_estimate),
        _library=library,
    )


def _exactness(rank_error: float, is_estimate: bool = False) -> Exactness:
    if not rank_error and not is_estimate:
        return EXACT
    sentences = ["Counts, moments and ends are exact."]
    if rank_error:
        sentences.append(f"Quantiles and shares are within {rank_error:.2g} in rank.")
    sentences.append(f"Large distinct counts are within about {DISTINCT_ERROR:.0%}.")
    return Exactness("sketched", rank_error, " ".join(sentences))


def _statistics(column: Column, distribution: Distribution, are_counts: bool) -> Fields:
    if not len(distribution.values):
        return {"notes": [_NO_VALUES]}

    fields: Fields = {}
    if column.kind == "identifier":
        fields = {"min": distribution.low, "max": distribution.high}
    elif column.has_numbers:
        fields = _numeric_statistics(column, distribution, is_sample=are_counts)

    has_few_values = column.kind in ("binary", "discrete", "constant") and not distribution.rank_error
    if column.labelled or has_few_values:
        top = _top_levels(column, distribution, are_counts)
        fields["top"] = top
        fields["mode"] = top[0][0]
    if column.kind == "binary" and column.labelled:
        fields["positive"] = column.levels[1]
    if are_counts and column.kind in ("nominal", "discrete", "continuous"):
        sizes = Distribution.of(distribution.counts) if column.labelled else distribution
        fields["tail"] = long_tail(sizes)
    return fields


def _numeric_statistics(column: Column, distribution: Distribution, *, is_sample: bool) -> Fields:
    moments = distribution.moments
    q1, median, q3 = distribution.quantiles([0.25, 0.5, 0.75], sample=is_sample).tolist()
    sd = moments.sd(ddof=1 if is_sample else 0)
    fields: Fields = {
        "mean": moments.mean,
        "sd": sd,
        "variance": sd * sd,
        "min": distribution.low,
        "q1": q1,
        "median": median,
        "q3": q3,
        "max": distribution.high,
        "range": distribution.high - distribution.low,
        "iqr": q3 - q1,
        "skewness": moments.skewness(is_sample),
        "kurtosis": moments.kurtosis(is_sample),
    }
    if sd > 0:
        fields["within"] = _shares_within(distribution, moments.mean, sd)
    if math.isnan(fields["kurtosis"]):
        is_constant = distribution.n > 1 and not moments.m2
        fields["notes"] = [_CONSTANT if is_constant else _TOO_FEW]

    if column.is_measure:
        if column.kind == "discrete":
            mode = commonest_value(distribution)
        else:
            mode = density_peak(distribution, q1=q1, median=median, q3=q3, sd=sd)
        fields["mode"] = shown_value(column, mode)
        fields["whiskers"] = _whiskers(distribution.values, q1, q3)
        fields["histogram"] = histogram(distribution)
    if column.storage == "datetime":
        fields |= {name: shown_value(column, fields[name]) for name in _LOCATIONS}
    return fields


def _shares_within(distribution: Distribution, mean: float, sd: float) -> tuple[float, ...]:
    with np.errstate(over="ignore"):
        margins = sd * _SD_MULTIPLES
        inside = distribution.below(mean + margins, or_equal=True) - distribution.below(mean - margins)
    return tuple((inside / distribution.cumulative[-1]).tolist())


def _whiskers(values: Vector, q1: float, q3: float) -> tuple[float, float]:
    """The least and the greatest of the rising values that lie within Tukey's fences."""
    margin = THRESHOLDS["iqr"] * (q3 - q1)
    start = values.searchsorted(q1 - margin)
    stop = values.searchsorted(q3 + margin, "right")
    return values[start].item(), values[stop - 1].item()


def _top_levels(column: Column, distribution: Distribution, are_counts: bool) -> list[tuple[Level, float]]:
    as_count = round if are_counts else float
    indices = _commonest_indices(distribution.counts)
    pairs = zip(distribution.values[indices].tolist(), distribution.counts[indices].tolist(), strict=True)
    return [(_as_level(column, value), as_count(count)) for value, count in pairs]


def _commonest_indices(counts: Vector) -> Integers:
    """The indices of the greatest counts, in falling order. Of equal counts, the first comes first."""
    # The least of the peaks of k stretches is no more than the kth greatest count, so few need sorting.
    peaks = np.maximum.reduceat(counts, np.arange(_MOST_LEVELS) * len(counts) // _MOST_LEVELS)
    (candidates,) = (counts >= peaks.min()).nonzero()
    return candidates[np.argsort(-counts[candidates], kind="stable")[:_MOST_LEVELS]]


def _as_level(column: Column, value: float) -> Level:
    if column.labelled:
        return column.levels[int(value) - column.first_number]
    if column.storage == "datetime":
        return shown_value(column, value)
    if column.storage == "boolean":
        return bool(value)
    return whole_if_possible(value)
