"""A few quantiles of a column, without sorting it."""

import math
from collections.abc import Sequence

import numpy as np

from covary._numeric.arrays import Vector, read_only
from covary._numeric.jit import inlined, kernel

_WORTH_SAMPLING = 1 << 14
_STRIDE_EXPONENT = 0.4
_BRACKET_ERRORS = 4.0
"""A bracket's half-width in standard errors of a sample quantile, which makes a miss rare."""

# Knuth's linear congruential generator, of which only the high bits are used.
_MULTIPLIER = np.uint64(6364136223846793005)
_INCREMENT = np.uint64(1442695040888963407)
_DISCARDED_BITS = np.uint64(33)


def quantiles(values: Vector, shares: Sequence[float]) -> tuple[int, list[float]]:
    """How many values are not NaN, and their linear quantiles (R's type 7) at these rising shares.

    As in Floyd and Rivest's selection, a sample brackets each quantile of a long column, and only the
    values inside the bracket are searched.
    """
    values = read_only(values)
    scratch = np.empty(len(values))
    if len(values) < _WORTH_SAMPLING:
        return _quantiles_within(values, shares, scratch)

    odd_stride = int(len(values) ** _STRIDE_EXPONENT) | 1
    sample = values[::odd_stride]
    results = []
    for share in shares:
        margin = _BRACKET_ERRORS * math.sqrt(share * (1 - share) / len(sample))
        _, (low, high) = quantiles(sample, [max(share - margin, 0), min(share + margin, 1)])
        n, (quantile,) = _quantiles_within(values, [share], scratch, low=low, high=high)
        if math.isnan(quantile):  # The bracket missed.
            n, (quantile,) = _quantiles_within(values, [share], scratch)
        results.append(quantile)
    return n, results


def _quantiles_within(
    values: Vector, shares: Sequence[float], scratch: Vector, low: float = -math.inf, high: float = math.inf
) -> tuple[int, list[float]]:
    """The count and the quantiles, with NaN for any that is not from low to high."""
    results = np.array(shares, np.float64)
    n = _select_quantiles(values, low, high, scratch, results)
    return n, results.tolist()


@kernel
def _select_quantiles(values: Vector, low: float, high: float, scratch: Vector, shares: Vector) -> int:
    """Overwrite each share with its quantile. Returns how many values are not NaN."""
    n = below = 0
    for row in range(len(values)):
        n += values[row] == values[row]
        below += values[row] < low

    inside = 0
    for row in range(len(values)):
        value = values[row]
        scratch[np.uint64(inside)] = value
        inside += (value >= low) & (value <= high)

    start = 0
    for index in range(len(shares)):
        position = shares[index] * (n - 1)
        rank = int(position) - below
        fraction = position - int(position)
        shares[index] = np.nan
        if rank >= 0 and rank + (fraction > 0) < inside:
            lower = upper = _quickselect(scratch, start, inside, rank)
            if fraction > 0:
                upper = scratch[rank + 1]
                for later in range(rank + 2, inside):
                    upper = min(upper, scratch[np.uint64(later)])
            # Halved first, so that the difference cannot overflow.
            shares[index] = lower + 2 * fraction * (upper / 2 - lower / 2)
            start = rank
    return n


@inlined
def _quickselect(values: Vector, start: int, stop: int, rank: int) -> float:
    """The value of this rank, by Lomuto partitions with no branch on a value.

    Afterwards nothing before `rank` exceeds anything after it.
    """
    seed = np.uint64(stop)
    ties_go_first = False
    pivot = values[rank]
    while stop - start > 1:
        if not ties_go_first:
            # The median of three values that lie a third of the range apart, from a random first.
            seed = seed * _MULTIPLIER + _INCREMENT
            third = (stop - start) // 3
            first = start + np.int64(seed >> _DISCARDED_BITS) % (stop - start - 2 * third)
            a = values[first]
            b = values[first + third]
            c = values[first + 2 * third]
            pivot = max(min(a, b), min(max(a, b), c))

        split = np.uint64(start)
        for row in range(np.uint64(start), np.uint64(stop)):
            value = values[row]
            values[row], values[split] = values[split], value
            split += np.uint64((value < pivot) | (ties_go_first & (value == pivot)))

        middle = int(np.int64(split))
        if rank < middle and ties_go_first:
            break
        # Nothing is below a pivot that is the least value, so the next round sets its equals aside.
        ties_go_first = middle == start
        if rank < middle:
            stop = middle
        else:
            start = middle
    return values[rank]
