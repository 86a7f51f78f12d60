"""The first significant hill in the autocorrelation of a detrended series."""

import math
from typing import NamedTuple

import numpy as np

from covary._numeric.arrays import Integers, Mask, Vector
from covary.timeseries.periods.lines import FALSE_ALARM_RATE, FEWEST_CYCLES
from covary.timeseries.series import CenteredSeries, autocorrelations, bartlett_errors

_LONGEST_LAG = 2000
_LARGEST_CORRELATION = 0.999
"""Keeps Fisher's z finite."""
_LAG_EXPONENT = 1.25
"""Later lags are more numerous, so each one's part of the false alarms falls by this power of the lag."""
_RATE_MULTIPLE = 4
"""The threshold inverts exp(−z² ÷ 2), which is several times the normal tail that it bounds."""
_LEAST_SHARE_OF_TALLEST = 0.6
_SHALLOWEST_DIP = 0.7
"""Before a hill, the autocorrelation must have fallen below this share of its height."""
_HILL_WIDTH = 1.3
"""The top is sought up to this multiple of the lag at which the hill becomes significant."""
_CONVINCING_HEIGHT = 0.6
_LEAST_Z = 3
"""A lower hill must have this z by its own products, or a few large ones may have made it by coincidence."""


class Hill(NamedTuple):
    lag: int
    height: float
    """The autocorrelation at its top."""


def find_hill(residuals: Vector, series: CenteredSeries) -> Hill | None:
    pairs = series.pairs(min(int(len(residuals) / FEWEST_CYCLES), _LONGEST_LAG) + 1)
    all_acf = autocorrelations(residuals, pairs)
    lags = np.flatnonzero(pairs > 0)
    errors = np.append(1, bartlett_errors(all_acf, pairs))[lags]
    acf = all_acf[lags]

    is_tall = _rises_significantly(acf, lags, pairs[lags], errors)
    is_tall &= acf >= _LEAST_SHARE_OF_TALLEST * acf.max(where=is_tall, initial=0)
    is_tall &= np.minimum.accumulate(acf) < _SHALLOWEST_DIP * acf
    if not is_tall.any():
        return None

    start = int(is_tall.argmax())
    stop = lags.searchsorted(_HILL_WIDTH * lags[start], "right")
    top = start + int(acf[start:stop].argmax())
    if not 1 < top < len(lags) - 1 or acf[top] < acf[top + 1] or acf[top] < acf[top - 1]:
        return None

    hill = Hill(lag=lags[top], height=acf[top])
    return None if _is_coincidence(hill, residuals) else hill


def _rises_significantly(acf: Vector, lags: Integers, pairs: Integers, errors: Vector) -> Mask:
    """Whether each lag's Fisher z is further above the lowest before it than Bartlett's error allows."""
    # Undo the shrinking with the lag, so that an exact repeat scores near 1 even in a short series.
    unbiased = acf * (1 + lags / pairs)
    z = np.arctanh(np.clip(unbiased, -_LARGEST_CORRELATION, _LARGEST_CORRELATION))
    rise = z - np.maximum(np.minimum.accumulate(z), 0)

    # A wave also dips below zero halfway, which is further evidence.
    dip = -z[lags.searchsorted(lags // 2)]
    rise = np.maximum(rise, math.sqrt(2) * np.minimum(rise, dip))

    one_in = np.maximum(lags, 1) ** _LAG_EXPONENT / (_RATE_MULTIPLE * FALSE_ALARM_RATE)
    return rise > errors * np.sqrt(2 * np.log(one_in))


def _is_coincidence(hill: Hill, residuals: Vector) -> bool:
    if hill.height >= _CONVINCING_HEIGHT:
        return False
    products = residuals[: -hill.lag] * residuals[hill.lag :]
    return products.sum() < _LEAST_Z * math.sqrt(np.square(products).sum())
