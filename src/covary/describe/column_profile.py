"""One column's profile: what it holds, and how it is shown."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, TypeAlias

import numpy as np

from covary._data.column import Kind, Level
from covary._display.blocks import Block, Grid, Heading, number, percent
from covary._display.result import Result, Spec
from covary._numeric.arrays import Vector
from covary.describe.long_tail import LongTail
from covary.describe.profile_charts import Box, box_plot, histogram_chart, levels_chart
from covary.describe.shape import Histogram

Location: TypeAlias = float | Any
"""A float, or a datetime for a column of dates. Naming the datetime would make every caller narrow it."""

NORMAL_SHARES = ("68%", "95%", "99.7%")
"""The shares of a normal distribution within 1, 2 and 3 sd of its mean."""

_FIVE_NUMBERS = ("min", "q1", "median", "q3", "max")
_STATISTICS = ("mean", "sd", "variance", *_FIVE_NUMBERS, "range", "iqr", "skewness", "kurtosis")


@dataclass(frozen=True, repr=False, eq=False)
class ColumnProfile(Result):
    """One column's statistics. A number that does not apply is NaN.

    For dates, the mean, the mode, the ends and the quartiles are datetimes in UTC, and spreads are in days.

    Attributes:
        name: the column's name.
        kind: the column's kind, such as "continuous" or "nominal".
        n: how many values it has, or their total weight.
        missing: how many are missing, or their total weight.
        distinct: how many distinct values it has.
        mean: the arithmetic mean.
        sd: the standard deviation: a sample's, unless the weights are not counts.
        variance: the square of `sd`.
        min: the least value.
        q1: the first quartile.
        median: the middle value.
        q3: the third quartile.
        max: the greatest value.
        range: `max` less `min`.
        iqr: `q3` less `q1`.
        mode: the commonest level or value. For a continuous column or a date, the peak of its density.
        skewness: G1, or a population's own if the weights are not counts.
        kurtosis: the excess over a normal's: G2, or a population's own.
        within: the shares of values within 1, 2 and 3 sd of the mean.
        whiskers: the furthest values within 1.5 IQR of the quartiles. Dates are in days since 1970.
        top: up to 12 of the commonest levels or values, with their counts.
        positive: of two labels, the one that counts as 1; otherwise None.
        histogram: the bins of a discrete, continuous or date column; otherwise None.
        tail: how much of the total the largest rows or levels hold, or None.
    """

    name: str
    kind: Kind
    n: float
    missing: float
    distinct: int
    mean: Location = math.nan
    sd: float = math.nan
    variance: float = math.nan
    min: Location = math.nan
    q1: Location = math.nan
    median: Location = math.nan
    q3: Location = math.nan
    max: Location = math.nan
    range: float = math.nan
    iqr: float = math.nan
    mode: Any = math.nan
    skewness: float = math.nan
    kurtosis: float = math.nan
    within: tuple[float, ...] = (math.nan, math.nan, math.nan)
    whiskers: tuple[float, ...] = (math.nan, math.nan)
    top: list[tuple[Level, float]] = field(default_factory=list)
    positive: Level = None
    histogram: Histogram | None = None
    tail: LongTail | None = None

    def _numeric(self, statistic: str) -> float:
        """A statistic as a number, which for a datetime is days since 1970."""
        value = getattr(self, statistic)
        if isinstance(value, float):
            return value
        return float((np.datetime64(value) - np.datetime64(0, "D")) / np.timedelta64(1, "D"))

    def _tail_sentence(self) -> str:
        """What `tail` says, in words. Empty if there is no `tail`."""
        if not self.tail:
            return ""
        share = percent(self.tail.top_20).text
        if self.kind == "nominal":
            sentence = f"The top 20% of levels hold {share} of the rows"
        else:
            sentence = f"The top 20% of rows hold {share} of the total"
        if math.isnan(self.tail.exponent):
            return f"{sentence}."
        return (
            f"{sentence}; from {number(self.tail.start)} up, "
            f"a power law with exponent {self.tail.exponent:.2f} fits."
        )

    def _blocks(self) -> Sequence[Block]:
        blocks: list[Block] = [Heading(f"{self.name} ({self.kind})"), self._statistics_grid()]
        if self.top:
            levels = [[str(level), count, percent(count / self.n)] for level, count in self.top]
            blocks.append(Grid(["commonest", "count", "share"], levels))
        if self.positive is not None:
            blocks.append(f"{self.positive!r} counts as 1.")
        if self.tail:
            blocks.append(self._tail_sentence())
        return blocks

    def _statistics_grid(self) -> Grid:
        values = {name: getattr(self, name) for name in ("n", "missing", "distinct", "mode", *_STATISTICS)}
        rows = [[name, value] for name, value in values.items() if value == value]
        if self.sd > 0 and self.histogram:
            for sds, (share, normal) in enumerate(zip(self.within, NORMAL_SHARES, strict=True), 1):
                rows.append([f"within {sds} sd (normal: {normal})", percent(share)])
        return Grid(["", "value"], rows, digits=6)

    def _tidy(self) -> Mapping[str, Any]:
        return tidy_profiles([self])

    def _charts(self) -> Mapping[str, Callable[[], Spec]]:
        histogram = self.histogram
        if histogram is None:
            return {"histogram": lambda: levels_chart(self.top, self.name)}
        return {
            "histogram": lambda: histogram_chart(histogram, self.name, self.kind),
            "box": lambda: box_plot({"": box_of(self)}, self.name, self.kind),
        }


def box_of(profile: ColumnProfile) -> Box:
    """What a box plot draws of a profile that has a histogram."""
    return Box(*map(profile._numeric, _FIVE_NUMBERS), *profile.whiskers)


def tidy_profiles(profiles: Sequence[ColumnProfile]) -> dict[str, Any]:
    """One row for each column. Dates go in `earliest` and `latest`, so that every column has one type."""

    def values_of(name: str) -> list[Any]:
        return [getattr(profile, name) for profile in profiles]

    tails = values_of("tail")
    return {
        "column": values_of("name"),
        **{name: values_of(name) for name in ("kind", "n", "missing", "distinct")},
        **{name: _only_numbers(values_of(name)) for name in (*_STATISTICS, "mode")},
        "within_1sd": _only_numbers(profile.within[0] for profile in profiles),
        "within_2sd": _only_numbers(profile.within[1] for profile in profiles),
        "within_3sd": _only_numbers(profile.within[2] for profile in profiles),
        "top_20_share": _only_numbers(tail and tail.top_20 for tail in tails),
        "exponent": _only_numbers(tail and tail.exponent for tail in tails),
        "top_level": [str(top[0][0]) if top else None for top in values_of("top")],
        "earliest": _only_dates(values_of("min")),
        "latest": _only_dates(values_of("max")),
    }


def _only_numbers(values: Iterable[object]) -> Vector:
    return np.array([value if isinstance(value, int | float) else math.nan for value in values], float)


def _only_dates(values: Iterable[object]) -> list[datetime | None]:
    return [value if isinstance(value, datetime) else None for value in values]
