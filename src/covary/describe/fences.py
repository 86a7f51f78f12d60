"""The limits beyond which a value is an outlier: Tukey's fences, or a multiple of the sd or the MAD."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from covary._data.kinds.rules import unit_for
from covary._numeric.arrays import Vector
from covary._numeric.quickselect import quantiles
from covary._summaries.moments import Moments

THRESHOLDS = {"iqr": 1.5, "sd": 3.0, "mad": 3.5}
_MAD_TO_SD = 1.482602218505602  # 1 ÷ Φ⁻¹(¾)
_FEWEST_OTHERS = 4
"""Fewer values than this, beside one that most rows share, cannot be judged among themselves."""


@dataclass(frozen=True)
class FenceRule:
    method: str
    threshold: float
    center: str

    @property
    def needs_moments(self) -> bool:
        return self.method == "sd" or self.center == "mean"


_FALLBACK = FenceRule("sd", THRESHOLDS["sd"], center="median")


class MeanAndSd(NamedTuple):
    n: int
    mean: float
    sd: float

    @classmethod
    def of(cls, values: Vector) -> MeanAndSd:
        """Of the values that are present, of which there must be one."""
        present = values[values == values]
        unit = unit_for(max(-present.min(), present.max()))
        moments = Moments.of(present, np.ones(len(present)), unit)
        return cls(len(present), moments.mean, moments.sd())


@dataclass(frozen=True)
class Fences:
    n: int
    low: float
    high: float
    ignores_mode: bool = False
    """Whether they come from the other values, because most rows share one."""


def find_fences(values: Vector, rule: FenceRule, moments: MeanAndSd | None = None) -> Fences:
    """One column's limits. Pass its `moments` if they are known and the rule needs them."""
    fences = _apply_rule(values, rule, moments)
    if fences.low < fences.high or not fences.n:
        return fences

    # With no spread, every other value would be flagged. They are judged among themselves instead.
    mode = _median(values)
    others = values[(values != mode) & (values == values)]
    if not len(others):
        return Fences(fences.n, mode, mode)
    if len(others) < _FEWEST_OTHERS:
        wider = _apply_rule(values, _FALLBACK, moments)
    else:
        wider = _apply_rule(others, rule)
        if wider.low == wider.high:
            wider = _apply_rule(others, _FALLBACK)
    return Fences(fences.n, min(mode, wider.low), max(mode, wider.high), ignores_mode=True)


def _apply_rule(values: Vector, rule: FenceRule, moments: MeanAndSd | None = None) -> Fences:
    if rule.method == "iqr":
        n, (q1, q3) = quantiles(values, [0.25, 0.75])
        margin = rule.threshold * (q3 - q1)
        return Fences(n, q1 - margin, q3 + margin)

    if rule.needs_moments:
        n, center, spread = moments or MeanAndSd.of(values)
    if rule.center == "median":
        n, (center,) = quantiles(values, [0.5])
    if rule.method == "mad":
        with np.errstate(over="ignore"):
            spread = _MAD_TO_SD * _median(np.abs(values - center))
    margin = rule.threshold * spread
    return Fences(n, center - margin, center + margin)


def _median(values: Vector) -> float:
    _, (median,) = quantiles(values, [0.5])
    return median
