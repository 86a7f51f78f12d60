"""A group's weighted mean with its interval, and the test of two groups, from sums."""

from __future__ import annotations

import math
from dataclasses import astuple, dataclass
from typing import ClassVar

import numpy as np

from covary._numeric.arrays import Matrix, Vector
from covary._numeric.inference import critical_value, t_p

CONFIDENCE = 0.95
_FEWEST_UNITS = 1.5
"""Effective rows or clusters. One alone has no spread."""


@dataclass(frozen=True)
class Sums:
    """Over observations of y with weights w."""

    w: float
    wy: float
    wyy: float
    ww: float
    wwy: float
    wwyy: float
    n: float

    ARE_SQUARES: ClassVar = (False, False, True, False, False, True, False)

    @staticmethod
    def addends(y: Vector, count: Vector, weight: Vector) -> Matrix:
        """Fields × rows."""
        w = count * weight
        wy = w * y
        wyy = wy * y
        return np.array([w, wy, wyy, w * weight, wy * weight, wyy * weight, count])

    def __add__(self, other: Sums) -> Sums:
        return Sums(*np.add(astuple(self), astuple(other)))


@dataclass(frozen=True, eq=False)
class Group:
    sums: Sums
    by_cluster: Matrix | None
    """Each cluster's Σw, and its Σwy."""
    has_precisions: bool

    @property
    def mean(self) -> float:
        return float(self.sums.wy / self.sums.w)

    @property
    def is_estimable(self) -> bool:
        return self.sums.n >= _FEWEST_UNITS and self.sums.ww > 0 and self.df + 1 >= _FEWEST_UNITS

    @property
    def effective_rows(self) -> float:
        """Kish's, unless the weights are precisions."""
        return self.sums.n if self.has_precisions else self.sums.w**2 / self.sums.ww

    @property
    def information(self) -> float:
        """What the variance of the mean is inversely proportional to."""
        return self.sums.w if self.has_precisions else self.effective_rows

    @property
    def df(self) -> float:
        if self.by_cluster is None:
            return self.effective_rows - 1
        weights = self.by_cluster[0]
        return float(weights.sum() ** 2 / (weights @ weights) - 1)

    @property
    def row_variance(self) -> float:
        """Of the mean, if rows are independent: classical for precisions, and otherwise the sandwich."""
        sums = self.sums
        if self.has_precisions:
            plug_in = (sums.wyy - self.mean * sums.wy) / (sums.w * sums.n)
        else:
            plug_in = (sums.wwyy - 2 * self.mean * sums.wwy + self.mean**2 * sums.ww) / sums.w**2
        return max(plug_in, 0.0) * self.effective_rows / (self.effective_rows - 1)

    def cluster_influences(self) -> Vector:
        """How far the mean moves when each cluster is left out (the jackknife). Empty without clusters."""
        if self.by_cluster is None:
            return np.empty(0)
        weights, totals = self.by_cluster
        return (totals - self.mean * weights) / (self.sums.w - weights)

    @property
    def se(self) -> float:
        influences = self.cluster_influences()
        return math.sqrt(max(self.row_variance, float(influences @ influences)))

    def t_interval(self) -> tuple[float, float]:
        half_width = critical_value(CONFIDENCE, self.df) * self.se
        return self.mean - half_width, self.mean + half_width

    def wilson_interval(self) -> tuple[float, float]:
        """For a share, on as many independent rows as would give its standard error (Korn and Graubard)."""
        share = min(max(self.mean, 0.0), 1.0)
        n = self.df + 1
        if 0 < share < 1 and self.se > 0:
            n = min(share * (1 - share) / self.se**2 + 1, self.effective_rows)
        prior = critical_value(CONFIDENCE, np.inf if self.by_cluster is None else self.df) ** 2 / n
        centre = (share + prior / 2) / (1 + prior)
        half_width = math.sqrt(prior * share * (1 - share) + prior**2 / 4) / (1 + prior)
        return max(min(centre - half_width, share), 0.0), min(max(centre + half_width, share), 1.0)


def difference_p(inside: Group, outside: Group, sign: int) -> float:
    """The two-sided p-value of a difference in means, or 1 if it lacks the sign that was predicted.

    On a skewed target Welch's variance is too small in one tail, and the pooled variance in the other. So
    the test takes the largest of those and the clusters' jackknife.
    """
    if not (inside.is_estimable and outside.is_estimable):
        return 1.0
    both = Group(inside.sums + outside.sums, None, inside.has_precisions)
    if not both.is_estimable:
        return 1.0

    welch = inside.row_variance + outside.row_variance
    pooled = both.row_variance * both.information * (1 / inside.information + 1 / outside.information)
    influences = inside.cluster_influences() - outside.cluster_influences()
    variance = max(welch, pooled, float(influences @ influences))

    difference = sign * (inside.mean - outside.mean)
    if not (difference > 0 and variance > 0):
        return 1.0
    return float(t_p(difference / math.sqrt(variance), min(inside.df, outside.df)))
