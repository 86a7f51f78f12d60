"""Whether a few items hold most of the total, and whether their sizes follow a power law."""

import math
from dataclasses import dataclass

import numpy as np

from covary._numeric.arrays import Vector
from covary._summaries.distribution import Distribution

_TOP = np.array([0.01, 0.1, 0.2])
_FEWEST_ITEMS = 10
_FEWEST_IN_TAIL = 50
_MOST_POINTS = 4000
_TAIL_STARTS = (0.0, 0.5, 0.75, 0.9)
_LEAST_WHOLE_START = 5  # Below it, the continuous formula is biased for whole numbers.


@dataclass(frozen=True)
class LongTail:
    """The shares of the total that the top 1%, 10% and 20% of items hold: rows, or a category's levels."""

    top_1: float
    top_10: float
    top_20: float
    exponent: float = math.nan
    """α of a density that falls as size^−α from `start` up; NaN unless such a law fits."""
    start: float = math.nan

    @property
    def is_long(self) -> bool:
        return self.top_20 >= 0.6


def long_tail(sizes: Distribution) -> LongTail | None:
    """None unless there are enough items and no size is negative."""
    total = sizes.moments.mean * sizes.n
    if sizes.n < _FEWEST_ITEMS or sizes.low < 0 or not 0 < total < math.inf:
        return None
    limits = sizes.n * (1 - _TOP)
    places = sizes.cumulative.searchsorted(limits, "right") - 1
    start = places[-1]
    held = sizes.values[start:] * sizes.counts[start:]
    shares = [
        float(held[place - start :].sum() - (limit - sizes.cumulative[place]) * sizes.values[place]) / total
        for place, limit in zip(places.tolist(), limits.tolist(), strict=True)
    ]
    return LongTail(*shares, *(_power_law(sizes) if sizes.moments.skewness() > 2 else ()))


def _power_law(sizes: Distribution) -> tuple[float, ...]:
    """Hill's estimate on the longest tail that spans a factor of ten and passes both checks."""
    for start in sizes.quantiles(_TAIL_STARTS).tolist():
        start = max(math.ceil(start), _LEAST_WHOLE_START) if sizes.whole else start
        below = float(sizes.below(start))
        count = sizes.n - below
        if start <= 0 or count < _FEWEST_IN_TAIL or sizes.high < 10 * start:
            continue
        points = int(min(count, _MOST_POINTS))
        shares = (np.arange(points) + 0.5) / points
        tail = sizes.values[sizes.cumulative[1:-1].searchsorted(below + count * shares, "right")]
        half = 0.5 * sizes.whole
        excess = np.log(tail) - math.log(start - half)
        if excess.mean() > 0 and _fits(excess, np.log(tail + half) - math.log(start - half)):
            return 1 + 1 / float(excess.mean()), float(start)
    return ()


def _fits(excess: Vector, upper_excess: Vector) -> bool:
    """Under a power law the log sizes are exponential: Kolmogorov's distance is small, and sd = mean."""
    root = math.sqrt(len(excess))
    at_or_below = excess.searchsorted(excess, "right") / len(excess)
    distance = np.abs(at_or_below + np.expm1(-upper_excess / excess.mean())).max()
    return bool(distance * root < 1.3 and abs(excess.var() / excess.mean() ** 2 - 1) * root / 2 < 2.5)
