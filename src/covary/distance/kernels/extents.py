"""Each feature's minimum, maximum, mean and sum of squares, for values of any size."""

import numpy as np

from covary._numeric.arrays import Matrix
from covary.distance.kernels import bare_kernel

LARGEST_PLAIN = 1e100
SMALLEST_PLAIN = 1e-100
"""Between these sizes, a difference can be squared with no overflow or underflow."""
_LARGE_UNIT = 2.0**600


@bare_kernel
def measure_extents(block: Matrix, out: Matrix) -> tuple[bool, bool]:
    """Fill `out` with each feature's low, its high, and then the fields of Spreads.

    Returns whether a value is missing, and whether one other than 0 lies beyond the plain sizes.
    """
    has_missing = False
    smallest = np.inf
    largest = 0.0
    for feature in range(len(block)):
        low, high = np.inf, -np.inf
        n = 0
        for value in block[feature]:
            low = value if value < low else low
            high = value if value > high else high
            smallest = abs(value) if 0 < abs(value) < smallest else smallest
            n += value == value
        size = max(high, -low)
        largest = max(largest, size)
        has_missing |= n < block.shape[1]

        scale = 1.0
        if size > LARGEST_PLAIN:
            scale = 1 / _LARGE_UNIT
        elif size < SMALLEST_PLAIN:
            scale = _LARGE_UNIT
        origin = low if n else 0.0
        total = squares = 0.0
        for value in block[feature]:
            deviation = value * scale - origin * scale if value == value else 0.0
            total += deviation
            squares += deviation * deviation

        offset = total / max(n, 1)
        out[0, feature] = low
        out[1, feature] = high
        out[2, feature] = n
        out[3, feature] = origin
        out[4, feature] = offset
        out[5, feature] = max(squares - total * offset, 0.0)
        out[6, feature] = 1 / scale
    return has_missing, smallest < SMALLEST_PLAIN or largest > LARGEST_PLAIN
