"""What `survival` returns."""

from __future__ import annotations

import datetime
import math
import numbers
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any, ClassVar, TypeAlias, overload

import numpy as np

from covary._data.column import Level
from covary._display.blocks import Block, Figure, Grid, Heading, cell_text, number, p_value, shortened
from covary._display.result import Result, Spec, Working
from covary._numeric.arrays import Vector
from covary.errors import check_between
from covary.lifetimes.curve import CurveEstimate, SurvivalCurve, shares_at, time_by_which
from covary.lifetimes.display import curve_working, survival_chart
from covary.messages import counted

Time: TypeAlias = float | datetime.timedelta

_SHARES_SHOWN = (0.25, 0.5, 0.75, 0.9)
_MOST_GROUPS_SHOWN = 40
_LEVEL_DIGITS = 15


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class Survival(Result):
    """How long times last, allowing for those that have not ended. With `by`, this is all groups together.

    Attributes:
        time: the column of times.
        event: the column that says whether each ended.
        by: the column whose levels form the groups, or None.
        n: the rows that were used.
        events: how many of them ended.
        confidence: the level of the intervals.
        curve: the share that has not ended, just after each distinct time.
        groups: each level's own `Survival`.
        expected: for a group, the events that it would have had if all groups shared one curve.
        statistic: the log-rank χ², or NaN without groups.
        df: its degrees of freedom.
        p: its p-value, against one curve for all groups.
        median: the time by which half have ended, or NaN if they have not. It carries its interval.
        median_interval: the two ends of that interval.
    """

    time: str
    event: str
    by: str | None = None
    n: int
    events: int
    confidence: float
    curve: SurvivalCurve
    groups: dict[Level, Survival] = field(default_factory=dict)
    expected: float = math.nan
    statistic: float = math.nan
    df: int = 0
    p: float = math.nan
    _events_by_time: Vector
    _is_robust: bool

    _derived: ClassVar[tuple[str, ...]] = ("median", "median_interval")

    @property
    def median(self) -> CurveEstimate:
        return self.quantile(0.5)

    @property
    def median_interval(self) -> tuple[float, float]:
        median = self.median
        return median.ci_low, median.ci_high

    def quantile(self, share: float) -> CurveEstimate:
        """The time by which this share has ended, with its interval. NaN if the curve stops short of it."""
        check_between("quantile", share, 0, 1, ends=False)
        return time_by_which(self.curve, share)

    @overload
    def at(self, times: Time) -> CurveEstimate: ...

    @overload
    def at(self, times: Iterable[Time]) -> SurvivalCurve: ...

    def at(self, times: Time | Iterable[Time]) -> CurveEstimate | SurvivalCurve:
        """The share that lasts beyond a time, or each of several, with its interval.

        It is NaN past the last time that any row was followed to, unless all had ended by then.
        """
        if isinstance(times, str) or not isinstance(times, Iterable):
            return self.at([times])[0]
        return shares_at(self.curve, np.array([checked_time(time) for time in times], float))

    def explain(self) -> Working:
        """The working of the curve, and of the log-rank test."""
        steps = [
            Heading(f"Kaplan-Meier curve of {self.time}"),
            *curve_working(self.curve, self._events_by_time, is_robust=self._is_robust),
        ]
        if not self.groups:
            return Working(steps)

        rows = []
        for name, group in self._named_groups().items():
            observed = float(group._events_by_time.sum())
            rows.append([name, observed, group.expected, observed - group.expected])
        covariance = "robust" if self._is_robust else "hypergeometric"
        test: list[Block] = [
            Heading("Log-rank test"),
            "Each time's events are shared among the groups in proportion to their rows at risk, and summed.",
            Grid([str(self.by), "observed", "expected", "excess"], shortened(rows, _MOST_GROUPS_SHOWN)),
            f"With u the excesses and V their {covariance} covariance, χ² = uᵀV⁻u = {self.statistic:.7g}. "
            "The test can miss a difference between curves that cross.",
        ]
        return Working([*steps, *test])

    def _named_groups(self) -> dict[str, Survival]:
        return {cell_text(level, _LEVEL_DIGITS): group for level, group in self.groups.items()}

    def _blocks(self) -> Sequence[Block]:
        title = f"Kaplan-Meier curve of {self.time}: {counted(self.n, 'row')}, of which {self.events:,} ended"
        blocks = [Heading(title), self._quantile_grid(_SHARES_SHOWN)]
        if not self.groups:
            return blocks

        rows = [
            [name, group.n, group.events, *_with_interval(group.median)]
            for name, group in self._named_groups().items()
        ]
        header = [str(self.by), "rows", "ended", "median", *self._interval_header]
        test = f"Log-rank test: χ² {number(self.statistic)} on {self.df} df; p {p_value(self.p).text}."
        return [*blocks, Grid(header, shortened(rows, _MOST_GROUPS_SHOWN)), test]

    @property
    def _interval_header(self) -> list[str]:
        return [f"{100 * self.confidence:g}% low", "high"]

    def _quantile_grid(self, shares: Sequence[float]) -> Block:
        rows = [[Figure(f"{100 * share:g}%"), *_with_interval(self.quantile(share))] for share in shares]
        return Grid(["ended", f"by {self.time}", *self._interval_header], rows)

    def _readings(self, times: Sequence[float], shares: Sequence[float]) -> list[Block]:
        """Each curve at the times and shares that the command was asked for."""
        if not (times or shares):
            return []
        curves = {f"{self.by} = {name}": group for name, group in self._named_groups().items()}

        blocks: list[Block] = []
        for title, curve in {"All rows": self, **curves}.items():
            blocks.append(Heading(title))
            if times:
                blocks += curve.at(times)._blocks()
            if shares:
                blocks.append(curve._quantile_grid(shares))
        return blocks

    def _tidy(self) -> Mapping[str, Any]:
        parts = list(self.groups.values()) or [self]
        columns = {
            "time": [part.curve.times for part in parts],
            "at_risk": [part.curve.at_risk for part in parts],
            "events": [part._events_by_time for part in parts],
            "survival": [part.curve.estimate for part in parts],
            "se": [part.curve.se for part in parts],
            "ci_low": [part.curve.ci_low for part in parts],
            "ci_high": [part.curve.ci_high for part in parts],
        }
        stacked = {name: np.concatenate(pieces) for name, pieces in columns.items()}
        if self.by is None:
            return stacked
        levels = [level for level, group in self.groups.items() for _ in range(len(group.curve))]
        return {"group" if self.by in stacked else self.by: levels, **stacked}

    def _charts(self) -> Mapping[str, Callable[[], Spec]]:
        curves = {name: group.curve for name, group in self._named_groups().items()} or {"all": self.curve}
        return {"survival": partial(survival_chart, curves, time=self.time, by=self.by)}


def checked_time(time: object) -> float:
    """A time that the user asks about, with a duration in days."""
    if isinstance(time, datetime.timedelta | np.timedelta64):
        time = np.timedelta64(time) / np.timedelta64(1, "D")
    check_between("at", time, 0, math.inf)
    assert isinstance(time, numbers.Real)
    return float(time)


def _with_interval(time: CurveEstimate) -> list[object]:
    ends = (time.estimate, time.ci_low, time.ci_high)
    return [Figure("not reached") if math.isnan(end) else end for end in ends]
