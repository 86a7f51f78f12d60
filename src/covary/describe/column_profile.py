"""One column's profile."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from functools import partial
from typing import Any

import numpy as np

from covary._data.column import Column, Kind, Level, shown_value
from covary._data.stores.base import whole_if_possible
from covary._display.blocks import Block, Grid, Heading, number, percent
from covary._display.result import Result, Spec
from covary._numeric.arrays import Integers, Vector
from covary._summaries.distribution import Distribution
from covary.describe import profile_charts
from covary.describe.long_tail import LongTail, long_tail
from covary.describe.shape import Histogram, commonest, density_peak, histogram

NAN = math.nan
STATISTICS = (
    "mean",
    "sd",
    "variance",
    "min",
    "q1",
    "median",
    "q3",
    "max",
    "range",
    "iqr",
    "skewness",
    "kurtosis",
)
NORMAL_SHARES = ("68%", "95%", "99.7%")
_IN_OWN_TERMS = ("mean", "min", "q1", "median", "q3", "max")
_MOST_LEVELS = 12
_SD_STEPS = np.array([1.0, 2.0, 3.0])


@dataclass(frozen=True, repr=False, eq=False)
class ColumnProfile(Result):
    """What does not apply is NaN. A datetime's places are datetimes in UTC, and its spreads are in days."""

    name: str
    kind: Kind
    n: float
    missing: float
    distinct: int
    mean: Any = NAN
    sd: float = NAN
    variance: float = NAN
    min: Any = NAN
    q1: Any = NAN
    median: Any = NAN
    q3: Any = NAN
    max: Any = NAN
    range: float = NAN
    iqr: float = NAN
    mode: Any = NAN
    skewness: float = NAN
    kurtosis: float = NAN
    within: tuple[float, ...] = (NAN, NAN, NAN)
    """The shares of values within 1, 2 and 3 sd of the mean."""
    whiskers: tuple[float, ...] = (NAN, NAN)
    """The furthest values within 1.5 IQR of the quartiles."""
    top: list[tuple[Level, float]] = field(default_factory=list)
    """The commonest levels or values, with their counts."""
    positive: Level = None
    """Of two labels, the one that counts as 1."""
    histogram: Histogram | None = None
    tail: LongTail | None = None

    def numeric(self, statistic: str) -> float:
        """A statistic as a number, which for a datetime is days since 1970."""
        value = getattr(self, statistic)
        return (
            value
            if isinstance(value, float)
            else float((np.datetime64(value) - np.datetime64(0, "D")) / np.timedelta64(1, "D"))
        )

    def _blocks(self) -> Sequence[Block]:
        names = ["n", "missing", "distinct", "mode", *STATISTICS]
        rows = [[name, value] for name in names if (value := getattr(self, name)) == value]
        if self.sd > 0 and self.histogram:
            rows += [
                [f"within {k} sd (normal: {normal})", percent(share)]
                for k, (share, normal) in enumerate(zip(self.within, NORMAL_SHARES, strict=True), 1)
            ]
        blocks: list[Block] = [Heading(f"{self.name} ({self.kind})"), Grid(["", "value"], rows, digits=6)]
        if self.top:
            levels = [[str(level), count, percent(count / self.n)] for level, count in self.top]
            blocks.append(Grid(["commonest", "count", "share"], levels))
        if self.positive is not None:
            blocks.append(f"{self.positive!r} counts as 1.")
        return [*blocks, *filter(None, [self.tail_sentence()])]

    def tail_sentence(self) -> str:
        if not self.tail:
            return ""
        items, whole = ("levels", "the rows") if self.kind == "nominal" else ("rows", "the total")
        sentence = f"The top 20% of {items} hold {percent(self.tail.top_20).text} of {whole}"
        if math.isnan(self.tail.exponent):
            return f"{sentence}."
        return (
            f"{sentence}; from {number(self.tail.start)} up, "
            f"a power law with exponent {self.tail.exponent:.2f} fits."
        )

    def _tidy(self) -> Mapping[str, Any]:
        return tidy_profiles([self])

    def _charts(self) -> Mapping[str, Callable[[], Spec]]:
        boxes = {"box": partial(profile_charts.box_plot, {"": self}, self.name)} if self.histogram else {}
        return {"histogram": partial(profile_charts.distribution_chart, self), **boxes}


def tidy_profiles(profiles: Sequence[ColumnProfile]) -> dict[str, Any]:
    """One row for each column. Dates go in `earliest` and `latest`, so that every column has one type."""

    def numbers(values: Iterable[Any]) -> Vector:
        return np.array([value if isinstance(value, int | float) else NAN for value in values], float)

    return {
        "column": [one.name for one in profiles],
        **{name: [getattr(one, name) for one in profiles] for name in ("kind", "n", "missing", "distinct")},
        **{name: numbers(getattr(one, name) for one in profiles) for name in (*STATISTICS, "mode")},
        **{f"within_{k + 1}sd": numbers(one.within[k] for one in profiles) for k in (0, 1, 2)},
        "top_20_share": numbers(one.tail and one.tail.top_20 for one in profiles),
        "exponent": numbers(one.tail and one.tail.exponent for one in profiles),
        "top_level": [str(one.top[0][0]) if one.top else None for one in profiles],
        "earliest": [one.min if isinstance(one.min, datetime) else None for one in profiles],
        "latest": [one.max if isinstance(one.max, datetime) else None for one in profiles],
    }


def column_profile(column: Column, seen: Distribution, are_counts: bool = True, **rest: Any) -> ColumnProfile:
    count = round if are_counts else float
    values: dict[str, Any] = {
        "n": count(seen.n),
        "missing": count(seen.missing),
        "distinct": round(seen.distinct),
        **rest,
    }
    if not len(seen.values):
        return ColumnProfile(
            column.name, column.kind, **values, notes=["Every statistic is NaN: there are no values."]
        )
    if column.kind == "identifier":
        values |= {"min": seen.low, "max": seen.high}
    elif column.has_numbers:
        values |= _statistics(column, seen, are_counts)
    if column.labelled or (column.kind in ("binary", "discrete", "constant") and not seen.rank_error):
        order = _commonest_places(seen.counts)
        top_counts = zip(seen.values[order].tolist(), seen.counts[order].tolist(), strict=True)
        top = [(_level(column, value), count(rows)) for value, rows in top_counts]
        values |= {"top": top, "mode": top[0][0]}
    if column.kind == "binary" and column.labelled:
        values["positive"] = column.levels[1]
    if are_counts and column.kind in ("nominal", "discrete", "continuous"):
        values["tail"] = long_tail(Distribution.of(seen.counts) if column.labelled else seen)
    return ColumnProfile(column.name, column.kind, **values)


def _commonest_places(counts: Vector) -> Integers:
    """Of equal counts, the first comes first."""
    # The least of the peaks of twelve stretches is no more than the twelfth greatest count.
    peaks = np.maximum.reduceat(counts, np.arange(_MOST_LEVELS) * len(counts) // _MOST_LEVELS)
    (places,) = (counts >= peaks.min()).nonzero()
    return places[np.argsort(-counts[places], kind="stable")[:_MOST_LEVELS]]


def _level(column: Column, value: float) -> Level:
    if column.labelled:
        return column.levels[int(value) - column.first_number]
    if column.storage == "datetime":
        return shown_value(column, value)
    return bool(value) if column.storage == "boolean" else whole_if_possible(value)


def _statistics(column: Column, seen: Distribution, is_sample: bool) -> dict[str, Any]:
    moments = seen.moments
    q1, median, q3 = seen.quantiles([0.25, 0.5, 0.75], sample=is_sample).tolist()
    mean, sd, iqr = moments.mean, moments.sd(ddof=is_sample), q3 - q1
    values: dict[str, Any] = {
        "mean": mean,
        "sd": sd,
        "variance": sd * sd,
        "min": seen.low,
        "q1": q1,
        "median": median,
        "q3": q3,
        "max": seen.high,
        "range": seen.high - seen.low,
        "iqr": iqr,
        "skewness": moments.skewness(is_sample),
        "kurtosis": moments.kurtosis(is_sample),
    }
    if sd > 0:
        with np.errstate(over="ignore"):
            inside = seen.below(mean + sd * _SD_STEPS, or_equal=True) - seen.below(mean - sd * _SD_STEPS)
        values["within"] = tuple((inside / seen.cumulative[-1]).tolist())
    if math.isnan(values["kurtosis"]):
        cause = "the column is constant" if seen.n > 1 and not moments.m2 else "there are too few values"
        values["notes"] = [f"Some statistics are NaN: {cause}."]
    if column.is_measure:
        first, stop = (
            seen.values.searchsorted(q1 - 1.5 * iqr),
            seen.values.searchsorted(q3 + 1.5 * iqr, "right"),
        )
        mode = commonest(seen) if column.kind == "discrete" else density_peak(seen, q1, median, q3, sd)
        values |= {
            "whiskers": (seen.values[first].item(), seen.values[stop - 1].item()),
            "histogram": histogram(seen),
        }
        values["mode"] = shown_value(column, mode)
    if column.storage == "datetime":
        values |= {name: shown_value(column, values[name]) for name in _IN_OWN_TERMS}
    return values
