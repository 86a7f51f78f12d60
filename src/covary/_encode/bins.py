"""Equal-frequency and equal-width cut points, and the bin that each value falls in. Bins are [a, b)."""

from decimal import Decimal

import numpy as np

from covary._data.column import MISSING
from covary._numeric.arrays import Integers, Vector, read_only
from covary._numeric.jit import kernel
from covary._summaries.distribution import Distribution

_ROUNDING = 1e-15
"""How far rounding may move a value, as a share of the column's greatest size."""
_NARROWEST_BIN = 1000
"""In bins no more than this many roundings wide, a value near a cut need not belong on it."""
_SCAN_ROWS = 256
_SEARCH_ROWS = 1024
_COUNTED_CUTS = 20
"""Up to this many cuts, comparing a value with each is quicker than a binary search."""
_CUTS_A_STEP = 5


def frequency_starts(distribution: Distribution, bins: int) -> Integers:
    """The index among the distinct values at which each bin but the first starts.

    Equal values share a bin. A value too common for its share gets a bin to itself, and the other
    rows are spread over the other bins, so there are fewer bins only if there are fewer values.
    """
    counts = distribution.counts
    cumulative = distribution.cumulative
    if len(counts) <= bins:
        return np.arange(1, len(counts))
    if counts.max() <= cumulative[-1] / bins:
        return _even_starts(cumulative, 0, len(counts), bins)

    # Each heavy value is a segment, and so is each stretch of values between two of them.
    heavy = _heavy_values(counts, cumulative[-1], bins)
    bounds = np.unique(np.concatenate([[0, len(counts)], heavy, heavy + 1]))
    if len(bounds) - 1 > bins:
        return _even_starts(cumulative, 0, len(counts), bins)

    segment_bins = _apportion(np.diff(cumulative[bounds]), np.diff(bounds), bins)
    segments = zip(bounds[:-1], bounds[1:], segment_bins, strict=True)
    inner_starts = [_even_starts(cumulative, *segment) for segment in segments]
    return np.sort(np.concatenate([bounds[1:-1], *inner_starts]))


def frequency_cuts(distribution: Distribution, bins: int) -> Vector:
    """The least value of each bin but the first."""
    return distribution.values[frequency_starts(distribution, bins)]


def _heavy_values(counts: Vector, total: float, bins: int) -> Integers:
    """The indices of the values that would overfill a bin by themselves."""
    heavy = np.empty(0, dtype=np.intp)
    while len(heavy) < bins - 1:
        rows_a_bin = (total - counts[heavy].sum()) / (bins - len(heavy))
        overfull = np.flatnonzero(counts > rows_a_bin)
        if len(overfull) <= len(heavy):
            break
        heavy = overfull
    return heavy


def _apportion(rows: Vector, distinct: Integers, bins: int) -> Integers:
    """Share bins among segments by Adams's method: each next bin goes where the bins are fullest."""
    if len(rows) == 1:
        return np.array([bins])
    shares = np.ones(len(rows), dtype=np.intp)
    for _ in range(bins - len(rows)):
        rows_a_bin = np.where(shares < distinct, rows / shares, 0)
        shares[rows_a_bin.argmax()] += 1
    return shares


def _even_starts(cumulative: Vector, start: int, stop: int, bins: int) -> Integers:
    """Cut values[start:stop] at the boundaries nearest to equal shares, leaving no bin empty."""
    steps = np.arange(1, bins)
    goals = cumulative[start] + (cumulative[stop] - cumulative[start]) * steps / bins
    after = cumulative.searchsorted(goals)
    is_nearer_before = goals - cumulative[after - 1] < cumulative[after] - goals
    nearest = after - is_nearer_before

    # Starts rise strictly if, less their step, they never fall.
    slack = np.maximum.accumulate(nearest - steps)
    return steps + np.minimum(np.maximum(slack, start), stop - bins)


def width_cuts(distribution: Distribution, bins: int) -> Vector:
    """The cuts that part the range equally. There are fewer if floats cannot tell them apart."""
    low, high = distribution.low, distribution.high
    return lowered_to(distribution.values, even_cuts(low, high, bins), low, high)


def even_cuts(low: float, high: float, bins: int) -> Vector:
    """Equally spaced cuts, exact in the decimals that the ends print as: 3/5 of [0, 1] is 0.6."""
    if not low < high:
        return np.empty(0)
    low_numerator, low_denominator = Decimal(repr(low)).as_integer_ratio()
    high_numerator, high_denominator = Decimal(repr(high)).as_integer_ratio()

    start = low_numerator * high_denominator
    stop = high_numerator * low_denominator
    denominator = low_denominator * high_denominator * bins
    cuts = {(start * bins + (stop - start) * step) / denominator for step in range(1, bins)}
    return np.array(sorted(cuts - {low}), dtype=np.float64)


def lowered_to(values: Vector, cuts: Vector, low: float, high: float) -> Vector:
    """Move each even cut down to a value that misses it by rounding alone, so that units change no bin."""
    if not len(cuts):
        return cuts
    bins = len(cuts) + 1
    width = high / bins - low / bins
    rounding = _ROUNDING * max(-low, high)
    if not 0 < _NARROWEST_BIN * rounding < width:
        return cuts

    lowered = cuts.copy()
    _lower_cuts(read_only(values), cuts, width, rounding, lowered)
    return lowered


@kernel
def _lower_cuts(values: Vector, cuts: Vector, width: float, rounding: float, lowered: Vector) -> None:
    """Few stretches hold a value that lies near a whole number of widths, and only those are searched."""
    first_cut = cuts[0] / width
    tolerance = 4 * rounding / width  # Generous, as the test in widths has rounding of its own.
    for start in range(0, len(values), _SCAN_ROWS):
        stretch = values[start : start + _SCAN_ROWS]
        has_near_value = False
        for row in range(len(stretch)):
            widths = stretch[row] / width - first_cut
            has_near_value |= abs(widths - np.rint(widths)) <= tolerance
        if not has_near_value:
            continue

        for row in range(len(stretch)):
            x = stretch[row]
            nearest = np.rint(x / width - first_cut) if x == x else 0.0
            index = np.uint64(min(max(nearest, 0.0), len(cuts) - 1.0))
            if (cuts[index] - rounding <= x) & (x < lowered[index]):
                lowered[index] = x


def bin_codes(values: Vector, cuts: Vector, out: Integers | None = None) -> Integers:
    """How many cuts lie at or below each value, as int32, or MISSING."""
    codes = np.empty(len(values), dtype=np.int32) if out is None else out
    stride = 1 << max((len(cuts) - 1) // _COUNTED_CUTS, 0).bit_length()
    padded = np.empty((len(cuts) // stride + _CUTS_A_STEP) * stride)
    padded[: len(cuts)] = cuts
    padded[len(cuts) :] = np.nan  # No value reaches NaN.
    _search_cuts(read_only(values), padded, len(cuts), stride, codes)
    return codes


@kernel
def _search_cuts(values: Vector, padded: Vector, n_cuts: int, stride: int, out: Integers) -> None:
    """Count among every `stride`th cut, then bisect. Steps take a stretch, so no row waits on a branch."""
    for start in range(0, len(values), _SEARCH_ROWS):
        stretch = values[start : start + _SEARCH_ROWS]
        codes = out[start : start + _SEARCH_ROWS]
        for row in range(len(codes)):
            codes[row] = 0

        for index in range(stride - 1, n_cuts, _CUTS_A_STEP * stride):
            a = padded[index]
            b = padded[index + stride]
            c = padded[index + 2 * stride]
            d = padded[index + 3 * stride]
            e = padded[index + 4 * stride]
            for row in range(len(codes)):
                x = stretch[row]
                codes[row] += stride * ((x >= a) + (x >= b) + (x >= c) + (x >= d) + (x >= e))

        step = stride >> 1
        while step:
            for row in range(len(codes)):
                codes[row] += step * (stretch[row] >= padded[np.uint32(codes[row] + step - 1)])
            step >>= 1

        for row in range(len(codes)):
            if stretch[row] != stretch[row]:
                codes[row] = MISSING
