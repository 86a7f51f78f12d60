"""Put records in the order of a k-d tree's leaves, so that each panel holds records that are alike."""

from typing import Any

import numpy as np

from covary._numeric.arrays import Array, Integers, Matrix, Vector
from covary.distance.kernels import bare_kernel, helper

_SAMPLED_PAIRS = 24


@helper
def _widest(block: Matrix, terms: Array, rows: Integers) -> int:
    """The feature on which a sample of these rows differ most, or -1 if they differ on none."""
    widest, most, half = -1, 0.0, len(rows) // 2
    step = max(half // _SAMPLED_PAIRS, 1)
    for feature in range(len(terms)):
        values, total = block[feature], 0.0
        for place in range(0, half, step):
            apart = abs(values[np.uint64(rows[place])] - values[np.uint64(rows[place + half])])
            total += (apart > 0) if terms[feature].nominal else apart
        if terms[feature].nominal and total == len(range(0, half, step)):
            # A category of very many levels would use up every split, and still not be sorted out.
            total /= 8
        if total * terms[feature].factor > most:
            widest, most = feature, total * terms[feature].factor
    return widest


@helper
def _select(keys: Vector, rows: Integers, count: int) -> None:
    """Move the `count` smallest keys to the front, with their rows."""
    start, stop, draw, with_equal, pivot = 0, len(keys), 1, False, 0.0
    while start < count < stop:
        if not with_equal:
            draw = draw * 48271 % 2147483647
            a, b, c = keys[start], keys[start + draw % (stop - start)], keys[stop - 1]
            pivot = max(min(a, b), min(max(a, b), c))
        edge = np.uint64(start)
        for place in range(np.uint64(start), np.uint64(stop)):
            key, row = keys[place], rows[place]
            keys[place], rows[place] = keys[edge], rows[edge]
            keys[edge], rows[edge] = key, row
            edge += np.uint64((key < pivot) | (with_equal & (key == pivot)))
        split: Any = np.int64(edge)
        if with_equal and split >= count:
            return
        with_equal = split == start
        start, stop = (split, stop) if split <= count else (start, split)


@bare_kernel
def arrange(block: Matrix, terms: Array, edges: Integers, size: int, order: Integers, keys: Vector) -> None:
    """Split each span between edges again and again, until it lies within one multiple of `size`.

    A span is split at the roundest position in it, so that the pieces are whole panels, or whole
    panels of panels. A feature must be present throughout a span, or missing throughout.
    """
    for span in range(len(edges) - 1):
        start = edges[span]
        while start < edges[span + 1]:
            stop = edges[span + 1] if start == edges[span] else min(start + (start & -start), edges[span + 1])
            while start // size != (stop - 1) // size:
                middle = stop - 1
                while middle & (middle - 1) > start:
                    middle &= middle - 1
                rows = order[start:stop]
                feature = _widest(block, terms, rows)
                for place in range(len(rows)):
                    # Copies are split by row, since the lowest rows win their ties.
                    keys[start + place] = (
                        rows[place] if feature < 0 else block[feature, np.uint64(rows[place])]
                    )
                _select(keys[start:stop], rows, middle - start)
                stop = middle
            start = stop
