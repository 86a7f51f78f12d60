"""The shape of a distribution: its histogram and its mode."""

import math
from dataclasses import dataclass

import numpy as np

from covary._numeric.arrays import Vector
from covary._summaries.distribution import Distribution

_FEWEST_BARS = 8
_MOST_BARS = 40
_ROUND_STEPS = (1, 2, 5, 10)
_CONSTANT_WIDTH = 2.0**-20  # A constant's one bar is this share of its size.
_FEWEST_FLOATS_A_BAR = 8
_WIDTH_LIMITS = (1e-300, 1e300)  # Beyond them, a power of ten may not be a float.

_GRID = np.linspace(0, 1, 513)
_GRID_IQRS = 3  # The density is estimated this far beyond the quartiles.
_NORMAL_IQR = 1.34
_SILVERMAN = 0.9
_LEAST_BANDWIDTH_CELLS = 0.5
_KERNEL_BANDWIDTHS = 4  # The Gaussian is cut off here.
_ENOUGH_TO_REFLECT = 100
_PEAK_BANDWIDTHS = 2
_MOST_VALUES_IN_SPIKE = 4096


@dataclass(frozen=True, eq=False)
class Histogram:
    """Bins are [a, b). Whole numbers get whole edges, so that every bin spans as many of them.

    Attributes:
        edges: the bins' rising edges, one more than the bins. Dates are in days since 1970.
        counts: the rows in each bin, or their weight.
    """

    edges: Vector
    counts: Vector


def histogram(distribution: Distribution) -> Histogram:
    """About 2√n bars of a round width, or one bar if floats cannot part the range."""
    low, high = distribution.low, distribution.high
    bars = min(_MOST_BARS, max(_FEWEST_BARS, 2 * math.sqrt(_sample_size(distribution))))
    least_width = (high / bars - low / bars) or abs(low) * _CONSTANT_WIDTH or 1.0
    is_too_fine = least_width < _FEWEST_FLOATS_A_BAR * math.ulp(max(high, -low))
    if is_too_fine or not _WIDTH_LIMITS[0] < least_width < _WIDTH_LIMITS[1]:
        return Histogram(np.array([low, high]), np.array([distribution.n]))

    edges = _round_edges(low, high, least_width, whole=distribution.whole)
    below = distribution.below(edges)
    below[0] = 0
    below[-1] = distribution.cumulative[-1]
    return Histogram(edges, below[1:] - below[:-1])


def _round_edges(low: float, high: float, least_width: float, *, whole: bool) -> Vector:
    """Edges that cover low to high, at multiples of 1, 2 or 5 times a power of ten."""
    power = math.floor(math.log10(least_width))
    step = next(step for step in _ROUND_STEPS if step * 10.0**power >= least_width)
    if whole and power < 0:
        step = 1
        power = 0

    # Spare edges at both ends allow for rounding, and are then trimmed.
    width = step * 10.0**power
    multiples = np.arange(math.floor(low / width) - 1.0, math.floor(high / width) + 3.0) * step
    # Dividing by a power of ten gives the float that a user would type, which multiplying by 0.1 does not.
    edges = multiples * 10.0**power if power >= 0 else multiples / 10.0**-power
    first, last = edges.searchsorted([low, high], "right")
    return edges[max(first - 1, 0) : last + 1]


def commonest_value(distribution: Distribution) -> float:
    return float(distribution.values[distribution.counts.argmax()])


def density_peak(distribution: Distribution, *, q1: float, median: float, q3: float, sd: float) -> float:
    """The top of a binned Gaussian kernel density, or the one value that makes most of that peak."""
    iqr = q3 - q1
    low = max(distribution.low, q1 - _GRID_IQRS * iqr)
    high = min(distribution.high, q3 + _GRID_IQRS * iqr)
    if not (iqr > 0 and sd > 0 and math.isfinite(high - low)):
        return median

    edges = low + (high - low) * _GRID
    below = distribution.below(edges)
    below[-1] = distribution.below(high, or_equal=True)
    counts = below[1:] - below[:-1]

    # Wider than Silverman's n^(-1/5), which suits the whole curve but leaves its peak noisy.
    n = _sample_size(distribution)
    bandwidth = _SILVERMAN * min(sd, iqr / _NORMAL_IQR) * n ** (-1 / 6)
    cells = max(bandwidth / (high - low) * len(counts), _LEAST_BANDWIDTH_CELLS)
    top = _smooth(counts, cells, reflect=n >= _ENOUGH_TO_REFLECT).argmax()
    return _snap_to_spike(distribution, float(edges[top] / 2 + edges[top + 1] / 2), bandwidth)


def _smooth(counts: Vector, bandwidth: float, *, reflect: bool) -> Vector:
    """Convolve with a Gaussian. Reflected at its ends, a density that is highest at a bound peaks there."""
    radius = min(math.ceil(_KERNEL_BANDWIDTHS * bandwidth), len(counts))
    if reflect:
        padded = np.concatenate([counts[:radius][::-1], counts, counts[-radius:][::-1]])
    else:
        padded = np.concatenate([np.zeros(radius), counts, np.zeros(radius)])
    gaussian = np.exp(-0.5 * (np.arange(-radius, radius + 1) / bandwidth) ** 2)
    return np.convolve(padded, gaussian, "valid")


def _snap_to_spike(distribution: Distribution, peak: float, bandwidth: float) -> float:
    """The value that holds over half of the rows near the peak, or else the peak."""
    half_width = _PEAK_BANDWIDTHS * bandwidth
    start, stop = distribution.values.searchsorted([peak - half_width, peak + half_width])
    counts = distribution.counts[start:stop]
    if 0 < len(counts) <= _MOST_VALUES_IN_SPIKE and counts.max() > counts.sum() / 2:
        return float(distribution.values[start + counts.argmax()])
    return peak


def _sample_size(distribution: Distribution) -> float:
    """Probabilities add up to 1, so there the number of values stands in."""
    return max(distribution.n, len(distribution.values))
