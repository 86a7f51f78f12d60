"""The shape of a distribution: its histogram and its mode."""

import math
from dataclasses import dataclass

import numpy as np

from covary._numeric.arrays import Vector
from covary._summaries.distribution import Distribution

_MOST_BARS = 40
_GRID = np.linspace(0, 1, 513)
_ENOUGH_TO_REFLECT = 100


@dataclass(frozen=True, eq=False)
class Histogram:
    """Bins are [a, b). Whole numbers get whole edges, so that every bin spans as many of them."""

    edges: Vector
    counts: Vector


def histogram(seen: Distribution) -> Histogram:
    bars = min(_MOST_BARS, max(8, 2 * math.sqrt(max(seen.n, len(seen.values)))))
    rough = seen.high / bars - seen.low / bars or abs(seen.low) / 2**20 or 1.0
    if rough < 8 * math.ulp(max(seen.high, -seen.low)) or not 1e-300 < rough < 1e300:
        return Histogram(np.array([seen.low, seen.high]), np.array([seen.n]))
    power = math.floor(math.log10(rough))
    step = next(step for step in (1, 2, 5, 10) if step * 10.0**power >= rough)
    if seen.whole and power < 0:
        step, power = 1, 0
    width = step * 10.0**power
    multiples = np.arange(math.floor(seen.low / width) - 1.0, math.floor(seen.high / width) + 3.0) * step
    # Dividing by a power of ten gives the float that a user would type, which multiplying by 0.1 does not.
    edges = multiples * 10.0**power if power >= 0 else multiples / 10.0**-power
    first, last = edges.searchsorted([seen.low, seen.high], "right")
    edges = edges[max(first - 1, 0) : last + 1]
    below = seen.below(edges)
    below[0], below[-1] = 0, seen.cumulative[-1]
    return Histogram(edges, below[1:] - below[:-1])


def commonest(seen: Distribution) -> float:
    return float(seen.values[seen.counts.argmax()])


def density_peak(seen: Distribution, q1: float, median: float, q3: float, sd: float) -> float:
    """The top of a Gaussian kernel density, or the one value that makes most of that peak."""
    n, iqr = max(seen.n, len(seen.values)), q3 - q1
    low, high = max(seen.low, q1 - 3 * iqr), min(seen.high, q3 + 3 * iqr)
    if not (iqr > 0 and sd > 0 and math.isfinite(high - low)):
        return median
    # Wider than Silverman's n^(-1/5), which suits the whole curve but leaves its peak noisy.
    bandwidth = 0.9 * min(sd, iqr / 1.34) * n ** (-1 / 6)
    edges = low + (high - low) * _GRID
    below = seen.below(edges)
    below[-1] = seen.below(high, or_equal=True)
    counts, cells = below[1:] - below[:-1], max(bandwidth / (high - low) * (len(_GRID) - 1), 0.5)
    reach = min(math.ceil(4 * cells), len(counts))
    # Mirrored at its ends, a density that is highest at a bound peaks there.
    mirror = float(n >= _ENOUGH_TO_REFLECT)
    padded = np.concatenate([mirror * counts[:reach][::-1], counts, mirror * counts[-reach:][::-1]])
    top = np.convolve(padded, np.exp(-0.5 * (np.arange(-reach, reach + 1) / cells) ** 2), "valid").argmax()
    peak = float(edges[top] / 2 + edges[top + 1] / 2)
    start, stop = seen.values.searchsorted([peak - 2 * bandwidth, peak + 2 * bandwidth])
    near = seen.counts[start:stop]
    if 0 < len(near) <= 4096 and near.max() > near.sum() / 2:
        return float(seen.values[start + near.argmax()])
    return peak
