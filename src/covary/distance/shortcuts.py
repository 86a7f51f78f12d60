"""The similarity of two plain records, which panels of many records would take far longer to give.

Each function returns None for whatever needs care: gaps, extreme sizes, empty records and other metrics.
"""

import math
from collections import Counter
from typing import Any

import numpy as np

from covary._numeric.arrays import Vector, read_only
from covary._numeric.jit import summing_kernel
from covary.distance.items import items_of
from covary.distance.metrics import FOR_SETS, similarity_of

_SMALL, _LARGE = 1e-150, 1e150


def of_vectors(a: Vector, b: Vector, metric: str) -> float | None:
    if metric == "correlation":
        with np.errstate(all="ignore"):
            # From the first value, so that a constant leaves exact zeros.
            a, b = (moved - moved.mean() for moved in (a - a[0], b - b[0]))
    aa, bb, ab, apart, squares, both, either = _sums(read_only(a), read_only(b))
    if not (_SMALL < aa < _LARGE and _SMALL < bb < _LARGE):
        return None
    match metric:
        case "cosine" | "correlation":
            return _cosine(aa, bb, ab)
        case "jaccard":
            return both / either
        case "manhattan" | "euclidean":
            return similarity_of(apart if metric == "manhattan" else math.sqrt(squares), metric)
    return None


def of_items(a: Any, b: Any, metric: str) -> float | None:
    """Of two texts or sets."""
    if metric not in FOR_SETS:
        return None
    first, second = Counter(items_of(a, 0, None)), Counter(items_of(b, 0, None))
    if not (first and second):
        return None
    shared = first.keys() & second.keys()
    if metric == "jaccard":
        return len(shared) / (len(first) + len(second) - len(shared))
    aa, bb = (sum(count * count for count in bag.values()) for bag in (first, second))
    return _cosine(aa, bb, sum(first[item] * second[item] for item in shared))


def _cosine(aa: float, bb: float, ab: float) -> float:
    return max(-1.0, min(ab / math.sqrt(aa * bb), 1.0))


@summing_kernel
def _sums(a: Vector, b: Vector) -> tuple[float, float, float, float, float, int, int]:
    aa = bb = ab = apart = squares = 0.0
    both = either = 0
    for place in range(len(a)):
        x, y = a[place], b[place]
        aa, bb, ab = aa + x * x, bb + y * y, ab + x * y
        apart, squares = apart + abs(x - y), squares + (x - y) * (x - y)
        both, either = both + ((x != 0) & (y != 0)), either + ((x != 0) | (y != 0))
    return aa, bb, ab, apart, squares, both, either
