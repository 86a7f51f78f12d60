"""A few quantiles of a column, without sorting it."""

import math
from collections.abc import Sequence

import numpy as np

from covary._numeric.arrays import Vector, read_only
from covary._numeric.jit import inlined, kernel

_WORTH_PROBING = 1 << 14
_SAFE_ERRORS = 4.0


def quantiles(values: Vector, shares: Sequence[float]) -> tuple[int, list[float]]:
    """How many values are not NaN, and their linear quantiles (R's type 7) at these rising shares."""
    values, near = read_only(values), np.empty(len(values))
    if len(values) < _WORTH_PROBING:
        return _among(values, -math.inf, math.inf, shares, near)
    probes = values[:: int(len(values) ** 0.4) | 1]
    found = []
    for share in shares:
        # Probes bracket the quantile, so that only the values between are searched. A miss searches all.
        margin = _SAFE_ERRORS * math.sqrt(share * (1 - share) / len(probes))
        _, (low, high) = quantiles(probes, [max(share - margin, 0), min(share + margin, 1)])
        n, own = _among(values, low, high, [share], near)
        found += _among(values, -math.inf, math.inf, [share], near)[1] if math.isnan(own[0]) else own
    return n, found


def _among(
    values: Vector, low: float, high: float, shares: Sequence[float], near: Vector
) -> tuple[int, list[float]]:
    """The quantiles, with NaN for any that is not from low to high."""
    found = np.array(shares, np.float64)
    return _find(values, low, high, near, found), found.tolist()


@kernel
def _find(values: Vector, low: float, high: float, near: Vector, shares: Vector) -> int:
    n = below = count = start = 0
    for row in range(len(values)):
        n += values[row] == values[row]
        below += values[row] < low
    for row in range(len(values)):
        near[np.uint64(count)] = value = values[row]
        count += (value >= low) & (value <= high)
    for wanted in range(len(shares)):
        position = shares[wanted] * (n - 1)
        place, fraction = int(position) - below, position - int(position)
        shares[wanted] = np.nan
        if place >= 0 and place + (fraction > 0) < count:
            lower = upper = _select(near, start, count, place)
            if fraction > 0:
                upper = near[place + 1]
                for later in range(place + 2, count):
                    upper = min(upper, near[np.uint64(later)])
            shares[wanted], start = lower + 2 * fraction * (upper / 2 - lower / 2), place
    return n


@inlined
def _select(values: Vector, start: int, stop: int, place: int) -> float:
    """Quickselect with no branch on a value. Afterwards nothing before `place` exceeds anything after it."""
    seed, ties_go_first = np.uint64(stop), False
    pivot = values[place]
    while stop - start > 1:
        if not ties_go_first:
            seed = seed * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
            third = (stop - start) // 3
            first = start + np.int64(seed >> np.uint64(33)) % (stop - start - 2 * third)
            a, b, c = values[first], values[first + third], values[first + 2 * third]
            pivot = max(min(a, b), min(max(a, b), c))
        split = np.uint64(start)
        for row in range(np.uint64(start), np.uint64(stop)):
            value = values[row]
            values[row], values[split] = values[split], value
            split += np.uint64((value < pivot) | (ties_go_first & (value == pivot)))
        middle = int(np.int64(split))
        if place < middle and ties_go_first:
            break
        # Nothing is below a pivot that is the least value, so the next round sets its equals aside.
        ties_go_first = middle == start
        start, stop = (start, middle) if place < middle else (middle, stop)
    return values[place]
