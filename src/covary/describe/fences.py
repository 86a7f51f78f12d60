"""The limits beyond which a value is an outlier."""

from bisect import bisect_left

import numpy as np

from covary._summaries.distribution import Distribution
from covary._summaries.moments import Moments

THRESHOLDS = {"iqr": 1.5, "sd": 3.0, "mad": 3.5}
_MAD_TO_SD = 1.482602218505602
_FEWEST_OTHERS = 4


def fences(seen: Distribution, method: str, threshold: float, center: str) -> tuple[float, float, bool]:
    """The low and high limits, and whether they were taken apart from one value that most rows share."""
    if len(seen.values) < 2:
        return seen.low, seen.high, False
    low, high = _plain_fences(seen, method, threshold, center)
    if low < high:
        return low, high, False
    # With no spread, every other value would be flagged. They are judged among themselves instead.
    others = _without(seen, int(seen.counts.argmax()))
    if others.n < _FEWEST_OTHERS:
        return *_plain_fences(seen, "sd", THRESHOLDS["sd"], "median"), True
    other_low, other_high = _plain_fences(others, method, threshold, center)
    if other_low == other_high:
        other_low, other_high = _plain_fences(others, "sd", THRESHOLDS["sd"], "median")
    return min(low, other_low), max(high, other_high), True


def _plain_fences(seen: Distribution, method: str, threshold: float, center: str) -> tuple[float, float]:
    q1, median, q3 = seen.quantiles([0.25, 0.5, 0.75]).tolist()
    if method == "iqr":
        return q1 - threshold * (q3 - q1), q3 + threshold * (q3 - q1)
    middle = seen.moments.mean if center == "mean" else median
    spread = seen.moments.sd() if method == "sd" else _MAD_TO_SD * _median_distance(seen, middle)
    return middle - threshold * spread, middle + threshold * spread


def _median_distance(seen: Distribution, middle: float) -> float:
    lower, upper = (_nth_distance(seen, middle, nth) for nth in ((seen.n + 1) // 2, seen.n // 2 + 1))
    return lower / 2 + upper / 2


def _nth_distance(seen: Distribution, middle: float, nth: float) -> float:
    """The nth least distance from the middle. The n nearest rows are consecutive, so bisection finds them."""

    def value(row: float) -> float:
        return float(seen.values[seen.cumulative[1:-1].searchsorted(row, "right")])

    starts = range(int(seen.n - nth) + 1)
    balanced = bisect_left(starts, True, key=lambda row: value(row + nth - 1) - middle >= middle - value(row))
    nearby = starts[max(balanced - 1, 0) : balanced + 1]
    return min(max(middle - value(row), value(row + nth - 1) - middle) for row in nearby)


def _without(seen: Distribution, place: int) -> Distribution:
    values, counts = np.delete(seen.values, place), np.delete(seen.counts, place)
    moments = Moments.of(values, counts, seen.moments.unit)
    return Distribution(values, counts, seen.missing, seen.distinct - 1, seen.whole, moments, seen.rank_error)
