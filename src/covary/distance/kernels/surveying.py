"""One pass for each feature's ends and spread."""

import math

import numpy as np

from covary._numeric.arrays import Matrix
from covary.distance.kernels import bare_kernel


@bare_kernel
def survey(block: Matrix, out: Matrix) -> tuple[bool, float, float]:
    """Write each feature's low, high, count, mean and sd.

    Returns whether there is a gap, and the least and greatest size of any value but 0.
    """
    has_missing, smallest, largest = False, np.inf, 0.0
    for feature in range(len(block)):
        low, high, n = np.inf, -np.inf, 0
        for value in block[feature]:
            low, high = value if value < low else low, value if value > high else high
            smallest = abs(value) if 0 < abs(value) < smallest else smallest
            n += value == value
        half_range, total, squares = max(high / 2 - low / 2, 1e-307), 0.0, 0.0
        for value in block[feature]:
            share = (value / 2 - low / 2) * (1 / half_range) if value == value else 0.0
            total, squares = total + share, squares + share * share
        has_missing, largest, mean = (
            has_missing or n < block.shape[1],
            max(largest, high, -low),
            total / max(n, 1),
        )
        out[0, feature], out[1, feature], out[2, feature] = low, high, n
        out[3, feature] = low * (1 - mean) + high * mean if n else 0.0
        out[4, feature] = 2 * math.sqrt(max(squares / max(n, 1) - mean * mean, 0.0)) * half_range
    return has_missing, smallest, largest
