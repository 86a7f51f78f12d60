"""Whether a few items hold most of the total, and whether their sizes follow a power law."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from covary._numeric.arrays import Vector
from covary._summaries.distribution import Distribution

_TOP_SHARES = np.array([0.01, 0.1, 0.2])
_FEWEST_ITEMS = 10
_LONG_TAIL_SHARE = 0.6

_EXPONENTIAL_SKEWNESS = 2  # A power law is sought only in sizes that are more skewed than this.
_TAIL_STARTS = (0.0, 0.5, 0.75, 0.9)
_LEAST_WHOLE_START = 5  # Below it, the continuous formula is biased for whole numbers.
_FEWEST_IN_TAIL = 50
_LEAST_TAIL_RATIO = 10
_MOST_POINTS = 4000
_MOST_KOLMOGOROV = 1.3  # The limit on √n × Kolmogorov's distance.
_MOST_DISPERSION_Z = 2.5


@dataclass(frozen=True)
class LongTail:
    """How much of the total the largest items hold. The items are rows, or a category's levels.

    Attributes:
        top_1: the share of the total that the top 1% of items hold.
        top_10: the same for the top 10%.
        top_20: the same for the top 20%.
        exponent: α of a density that falls as size^−α from `start` up; NaN unless such a law fits.
        start: the size from which that law holds, or NaN.
        is_long: whether the top 20% hold 60% or more.
    """

    top_1: float
    top_10: float
    top_20: float
    exponent: float = math.nan
    start: float = math.nan

    @property
    def is_long(self) -> bool:
        return self.top_20 >= _LONG_TAIL_SHARE


class _PowerLaw(NamedTuple):
    exponent: float = math.nan
    start: float = math.nan


def long_tail(sizes: Distribution) -> LongTail | None:
    """The concentration of the sizes, or None if there are too few items or a size is negative."""
    total = sizes.moments.mean * sizes.n
    if sizes.n < _FEWEST_ITEMS or sizes.low < 0 or not 0 < total < math.inf:
        return None
    top_1, top_10, top_20 = (amount / total for amount in _top_amounts(sizes))
    law = _fit_power_law(sizes) if sizes.moments.skewness() > _EXPONENTIAL_SKEWNESS else _PowerLaw()
    return LongTail(top_1, top_10, top_20, law.exponent, law.start)


def _top_amounts(sizes: Distribution) -> list[float]:
    """What each of the _TOP_SHARES of items holds. The value on the boundary counts in part."""
    items_below = sizes.n * (1 - _TOP_SHARES)
    boundaries = sizes.cumulative.searchsorted(items_below, "right") - 1
    start = boundaries[-1]
    amounts = sizes.values[start:] * sizes.counts[start:]

    top_amounts = []
    for boundary, below in zip(boundaries.tolist(), items_below.tolist(), strict=True):
        surplus = (below - sizes.cumulative[boundary]) * sizes.values[boundary]
        top_amounts.append(float(amounts[boundary - start :].sum() - surplus))
    return top_amounts


def _fit_power_law(sizes: Distribution) -> _PowerLaw:
    """Hill's estimate on the longest tail that spans a factor of ten and passes both checks of fit."""
    continuity = 0.5 if sizes.whole else 0.0
    for start in sizes.quantiles(_TAIL_STARTS).tolist():
        if sizes.whole:
            start = max(math.ceil(start), _LEAST_WHOLE_START)
        below = float(sizes.below(start))
        if start <= 0 or sizes.n - below < _FEWEST_IN_TAIL or sizes.high < _LEAST_TAIL_RATIO * start:
            continue

        tail = _tail_points(sizes, below)
        log_start = math.log(start - continuity)
        excess = np.log(tail) - log_start
        if excess.mean() > 0 and _is_exponential(excess, np.log(tail + continuity) - log_start):
            return _PowerLaw(1 + 1 / float(excess.mean()), float(start))
    return _PowerLaw()


def _tail_points(sizes: Distribution, below: float) -> Vector:
    """Evenly spaced quantiles of the items that are not among the `below` smallest."""
    count = sizes.n - below
    points = int(min(count, _MOST_POINTS))
    shares = (np.arange(points) + 0.5) / points
    return sizes.values[sizes.cumulative[1:-1].searchsorted(below + count * shares, "right")]


def _is_exponential(excess: Vector, upper_excess: Vector) -> bool:
    """Under a power law the log sizes are exponential: Kolmogorov's distance is small, and sd = mean.

    `upper_excess` is at the top of the interval that each whole number stands for.
    """
    root_n = math.sqrt(len(excess))
    mean = excess.mean()
    empirical = excess.searchsorted(excess, "right") / len(excess)
    fitted = -np.expm1(-upper_excess / mean)
    distance = np.abs(empirical - fitted).max()
    dispersion_z = abs(excess.var() / mean**2 - 1) * root_n / 2
    return bool(distance * root_n < _MOST_KOLMOGOROV and dispersion_z < _MOST_DISPERSION_Z)
