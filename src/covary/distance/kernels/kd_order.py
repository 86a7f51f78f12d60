"""Put records in the order of a k-d tree's leaves, so that each panel holds records that are alike."""

from typing import Any

import numpy as np

from covary._numeric.arrays import Array, Integers, Matrix, Vector
from covary.distance.kernels import bare_kernel, helper

_SAMPLED_PAIRS = 24
_MANY_LEVELS_PENALTY = 8
"""A category of very many levels would use up every split, and still not be sorted out."""
_NO_FEATURE = -1

# Park and Miller's generator, which draws the pivots.
_MULTIPLIER = 48271
_MODULUS = 2**31 - 1


@helper
def _widest_feature(block: Matrix, terms: Array, rows: Integers) -> int:
    """The feature on which a sample of these rows differ most, if they differ on any."""
    widest = _NO_FEATURE
    widest_spread = 0.0
    half = len(rows) // 2
    step = max(half // _SAMPLED_PAIRS, 1)
    for feature in range(len(terms)):
        values = block[feature]
        spread = 0.0
        for index in range(0, half, step):
            difference = abs(values[np.uint64(rows[index])] - values[np.uint64(rows[index + half])])
            spread += (difference > 0) if terms[feature].is_nominal else difference
        if terms[feature].is_nominal and spread == len(range(0, half, step)):
            spread /= _MANY_LEVELS_PENALTY

        if spread * terms[feature].factor > widest_spread:
            widest = feature
            widest_spread = spread * terms[feature].factor
    return widest


@helper
def _quickselect(keys: Vector, rows: Integers, count: int) -> None:
    """Move the `count` smallest keys to the front, with their rows, by branchless Lomuto partitions."""
    start, stop = 0, len(keys)
    random = 1
    pivot = 0.0
    takes_ties = False  # After a pass that moves nothing, the next moves the keys that equal the pivot.
    while start < count < stop:
        if not takes_ties:
            random = random * _MULTIPLIER % _MODULUS
            first = keys[start]
            drawn = keys[start + random % (stop - start)]
            last = keys[stop - 1]
            pivot = max(min(first, drawn), min(max(first, drawn), last))

        boundary = np.uint64(start)
        for index in range(np.uint64(start), np.uint64(stop)):
            key, row = keys[index], rows[index]
            keys[index], rows[index] = keys[boundary], rows[boundary]
            keys[boundary], rows[boundary] = key, row
            boundary += np.uint64((key < pivot) | (takes_ties & (key == pivot)))

        split: Any = np.int64(boundary)
        if takes_ties and split >= count:
            return
        takes_ties = split == start
        if split <= count:
            start = split
        else:
            stop = split


@bare_kernel
def split_spans(
    block: Matrix, terms: Array, edges: Integers, leaf_size: int, order: Integers, keys: Vector
) -> None:
    """Split each span of `order` between edges, until every piece lies within one multiple of `leaf_size`.

    A span is split at the position with the most trailing zero bits, so that the pieces are whole panels,
    or whole panels of panels, and need no stack. A feature must be present throughout a span, or missing
    throughout. `keys` is scratch space.
    """
    for span in range(len(edges) - 1):
        start = edges[span]
        while start < edges[span + 1]:
            stop = edges[span + 1]
            if start != edges[span]:
                lowest_bit = start & -start
                stop = min(start + lowest_bit, stop)

            while start // leaf_size != (stop - 1) // leaf_size:
                middle = stop - 1
                while middle & (middle - 1) > start:
                    middle &= middle - 1

                rows = order[start:stop]
                feature = _widest_feature(block, terms, rows)
                for index in range(len(rows)):
                    if feature < 0:
                        # Copies are split by row, since the lowest rows win their ties.
                        keys[start + index] = rows[index]
                    else:
                        keys[start + index] = block[feature, np.uint64(rows[index])]
                _quickselect(keys[start:stop], rows, middle - start)
                stop = middle
            start = stop
