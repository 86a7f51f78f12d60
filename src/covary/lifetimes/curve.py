"""A Kaplan-Meier curve with its band, and what is read from it: shares at times, and times at shares."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from covary._display.blocks import Block, Grid, number
from covary._display.result import Printable
from covary._numeric.arrays import Vector
from covary._numeric.inference import critical_value
from covary.lifetimes.life_table import LifeTable

_ROUNDING = 1e-10
"""A product of fractions that is this near to a share equals it."""


class CurveEstimate(float):
    """A number read from a survival curve, which carries its interval. What the rows do not reach is NaN.

    Attributes:
        estimate: the number as a plain float.
        ci_low: the low end of its confidence interval.
        ci_high: the high end.
    """

    ci_low: float
    ci_high: float

    def __new__(cls, estimate: float, ci_low: float = math.nan, ci_high: float = math.nan) -> Self:
        value = super().__new__(cls, estimate)
        value.ci_low = float(ci_low)
        value.ci_high = float(ci_high)
        return value

    @property
    def estimate(self) -> float:
        return float(self)

    def __repr__(self) -> str:
        return f"{number(self)} ({number(self.ci_low)} to {number(self.ci_high)})"

    __str__ = float.__repr__


@dataclass(frozen=True, repr=False, eq=False)
class SurvivalCurve(Printable):
    """The share whose time has not yet ended, at some times. Index it to get one `CurveEstimate`.

    Attributes:
        times: the times.
        at_risk: the rows that were still followed just before each.
        estimate: the share that lasts beyond it.
        se: Greenwood's standard error, or a robust one under weights that are not counts.
        ci_low: the low end of its confidence interval.
        ci_high: the high end.
    """

    times: Vector
    at_risk: Vector
    estimate: Vector
    se: Vector
    ci_low: Vector
    ci_high: Vector

    def __len__(self) -> int:
        return len(self.times)

    def __getitem__(self, index: int) -> CurveEstimate:
        return CurveEstimate(self.estimate[index], self.ci_low[index], self.ci_high[index])

    def _blocks(self) -> Sequence[Block]:
        columns = [self.times, self.at_risk, self.estimate, self.ci_low, self.ci_high]
        return [Grid(["time", "at risk", "not ended", "low", "high"], np.transpose(columns).tolist())]


def kaplan_meier(table: LifeTable, confidence: float) -> SurvivalCurve:
    """The curve at each time of a group's table, with its standard error and a log-log band."""
    survival = table.survival
    at_risk = table.at_risk
    with np.errstate(divide="ignore", invalid="ignore"):  # Where the curve is 1 or 0.
        se_of_log = np.sqrt(_robust_variance(table) if table.is_sampled else _greenwood_variance(table))
        power = np.exp(critical_value(confidence) * se_of_log / -np.log(survival))
        return SurvivalCurve(
            times=table.times,
            at_risk=at_risk,
            estimate=survival,
            se=survival * se_of_log,
            ci_low=survival**power,
            ci_high=survival ** (1 / power),
        )


def _greenwood_variance(table: LifeTable) -> Vector:
    """Of the log of the curve."""
    return np.cumsum(table.events / (table.at_risk * (table.at_risk - table.events)))


def _robust_variance(table: LifeTable) -> Vector:
    """The infinitesimal jackknife: the sum of the rows' squared influences on the log of the curve."""
    of_events, of_censored = table.squared_weights
    while_waiting = _greenwood_variance(table)
    at_event = 1 / (table.at_risk - table.events) - while_waiting
    gone = np.cumsum(of_events * at_event**2 + of_censored * while_waiting**2)
    still_waiting = np.append(np.cumsum((of_events + of_censored)[:0:-1])[::-1], 0)
    return gone + still_waiting * while_waiting**2


def shares_at(curve: SurvivalCurve, times: Vector) -> SurvivalCurve:
    """The steps of a whole curve at these times. Past its last time it is unknown, unless it fell to 0."""
    steps = curve.times.searchsorted(times, side="right")
    is_unknown = (times > curve.times[-1]) & (curve.estimate[-1] > 0)

    def read(values: Vector, at_start: float) -> Vector:
        return np.where(is_unknown, np.nan, np.append(at_start, values)[steps])

    return SurvivalCurve(
        times=times,
        at_risk=np.append(curve.at_risk, 0)[curve.times.searchsorted(times)],
        estimate=read(curve.estimate, 1),
        se=read(curve.se, 0),
        ci_low=read(curve.ci_low, 1),
        ci_high=read(curve.ci_high, 1),
    )


def time_by_which(curve: SurvivalCurve, share: float) -> CurveEstimate:
    """When this share has ended. Its interval is where the band crosses it (Brookmeyer and Crowley)."""
    # A curve that has fallen to 0 has no band, but the low end cannot lie above it.
    lines = (curve.estimate, np.fmin(curve.ci_low, curve.estimate), curve.ci_high)
    return CurveEstimate(*(_crossing(curve.times, line, 1 - share) for line in lines))


def _crossing(times: Vector, line: Vector, level: float) -> float:
    """The first time at or below the level. Where the line rests on it, the middle of that stretch."""
    is_reached = line <= level + _ROUNDING
    if not is_reached.any():
        return math.nan
    is_passed = line < level - _ROUNDING
    passed = times[is_passed.argmax()] if is_passed.any() else times[-1]
    return times[is_reached.argmax()] / 2 + passed / 2
