"""Equal-frequency and equal-width cut points, and the bin that each value falls in. Bins are [a, b)."""

from decimal import Decimal

import numpy as np

from covary._data.column import MISSING
from covary._numeric.arrays import Integers, Vector, read_only
from covary._numeric.jit import kernel
from covary._summaries.distribution import Distribution

_COUNTED_CUTS = 20


def frequency_starts(distribution: Distribution, bins: int) -> Integers:
    """Where each bin but the first starts among the distinct values.

    Equal values share a bin. A value too common for its share gets a bin to itself, and the other
    rows are spread over the other bins, so there are fewer bins only if there are fewer values.
    """
    counts, cumulative = distribution.counts, distribution.cumulative
    if len(counts) <= bins:
        return np.arange(1, len(counts))
    if counts.max() <= cumulative[-1] / bins:
        return _even_starts(cumulative, 0, len(counts), bins)
    heavy = _heavy_values(counts, cumulative[-1], bins)
    fences = np.unique(np.concatenate([[0, len(counts)], heavy, heavy + 1]))
    if len(fences) - 1 > bins:
        return _even_starts(cumulative, 0, len(counts), bins)
    shares = _apportion(np.diff(cumulative[fences]), np.diff(fences), bins)
    inner = [_even_starts(cumulative, *span) for span in zip(fences[:-1], fences[1:], shares, strict=True)]
    return np.sort(np.concatenate([fences[1:-1], *inner]))


def frequency_cuts(distribution: Distribution, bins: int) -> Vector:
    """The least value of each bin but the first."""
    return distribution.values[frequency_starts(distribution, bins)]


def width_cuts(distribution: Distribution, bins: int) -> Vector:
    """The cuts that part the range equally. There are fewer if floats cannot tell them apart."""
    low, high = distribution.low, distribution.high
    return lowered_to(distribution.values, even_cuts(low, high, bins), low, high)


def even_cuts(low: float, high: float, bins: int) -> Vector:
    """Work in the decimals that the ends print as, so that 3/5 of [0, 1] is 0.6 and not just above it."""
    if not low < high:
        return np.empty(0)
    (first, under_first), (last, under_last) = (Decimal(repr(end)).as_integer_ratio() for end in (low, high))
    start, stop, divisor = first * under_last, last * under_first, under_first * under_last * bins
    cuts = {(start * bins + (stop - start) * place) / divisor for place in range(1, bins)}
    return np.array(sorted(cuts - {low}), dtype=np.float64)


def lowered_to(values: Vector, cuts: Vector, low: float, high: float) -> Vector:
    """Move each even cut down to a value that misses it by rounding alone, so that units change no bin."""
    rounding = 1e-15 * max(-low, high)
    if not len(cuts) or not 0 < 1000 * rounding < (width := high / (len(cuts) + 1) - low / (len(cuts) + 1)):
        return cuts
    lowered = cuts.copy()
    _lower(read_only(values), cuts, width, rounding, lowered)
    return lowered


@kernel
def _lower(values: Vector, cuts: Vector, width: float, rounding: float, lowered: Vector) -> None:
    """Few stretches hold a value that lies near a whole number of widths, and only those are searched."""
    first, near = cuts[0] / width, 4 * rounding / width
    for start in range(0, len(values), 256):
        stretch, is_near = values[start : start + 256], False
        for row in range(len(stretch)):
            widths = stretch[row] / width - first
            is_near |= abs(widths - np.rint(widths)) <= near
        for row in range(len(stretch) if is_near else 0):
            x = stretch[row]
            place = np.uint64(min(max(np.rint(x / width - first), 0.0), len(cuts) - 1.0) if x == x else 0.0)
            if (cuts[place] - rounding <= x) & (x < lowered[place]):
                lowered[place] = x


def _heavy_values(counts: Vector, total: float, bins: int) -> Integers:
    """The places of the values that would overfill a bin by themselves."""
    heavy = np.empty(0, dtype=np.intp)
    while len(heavy) < bins - 1:
        found = np.flatnonzero(counts > (total - counts[heavy].sum()) / (bins - len(heavy)))
        if len(found) <= len(heavy):
            break
        heavy = found
    return heavy


def _apportion(rows: Vector, distinct: Integers, bins: int) -> Integers:
    """Share bins among stretches of values: each next bin goes where the bins are fullest."""
    if len(rows) == 1:
        return np.array([bins])
    shares = np.ones(len(rows), dtype=np.intp)
    for _ in range(bins - len(rows)):
        shares[np.argmax(np.where(shares < distinct, rows / shares, 0))] += 1
    return shares


def _even_starts(cumulative: Vector, first: int, stop: int, bins: int) -> Integers:
    """Cut values[first:stop] at the boundaries nearest to equal shares, leaving no bin empty."""
    steps = np.arange(1, bins)
    goals = cumulative[first] + (cumulative[stop] - cumulative[first]) * steps / bins
    after = cumulative.searchsorted(goals)
    nearest = after - (goals - cumulative[after - 1] < cumulative[after] - goals)
    return steps + np.minimum(np.maximum(np.maximum.accumulate(nearest - steps), first), stop - bins)


def bin_codes(values: Vector, cuts: Vector, out: Integers | None = None) -> Integers:
    """How many cuts lie at or below each value, as int32; GAP for a gap."""
    codes = np.empty(len(values), dtype=np.int32) if out is None else out
    stride = 1 << max((len(cuts) - 1) // _COUNTED_CUTS, 0).bit_length()
    padded = np.empty((len(cuts) // stride + 5) * stride)
    padded[: len(cuts)], padded[len(cuts) :] = cuts, np.nan  # No value reaches NaN.
    _search(read_only(values), padded, len(cuts), stride, codes)
    return codes


@kernel
def _search(values: Vector, padded: Vector, cuts: int, stride: int, codes: Integers) -> None:
    """Count among a few spread cuts, then halve. Steps take a stretch, so that no row waits on a branch."""
    for start in range(0, len(values), 1024):
        stretch, found = values[start : start + 1024], codes[start : start + 1024]
        for row in range(len(found)):
            found[row] = 0
        for at in range(stride - 1, cuts, 5 * stride):
            a, b, c = padded[at], padded[at + stride], padded[at + 2 * stride]
            d, e = padded[at + 3 * stride], padded[at + 4 * stride]
            for row in range(len(found)):
                x = stretch[row]
                found[row] += stride * ((x >= a) + (x >= b) + (x >= c) + (x >= d) + (x >= e))
        step = stride >> 1
        while step:
            for row in range(len(found)):
                found[row] += step * (stretch[row] >= padded[np.uint32(found[row] + step - 1)])
            step >>= 1
        for row in range(len(found)):
            if stretch[row] != stretch[row]:
                found[row] = MISSING
