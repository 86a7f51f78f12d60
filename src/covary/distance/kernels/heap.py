"""Keep each query's k nearest, or every pair within a distance. Ties go to the lower row."""

import numpy as np

from covary._numeric.arrays import Integers, Matrix, Vector
from covary.distance.kernels import bare_kernel, helper

NO_ROW = np.iinfo(np.int64).max
"""The row of an empty place, whose distance is infinite."""
MOST_IN_LINE = 48
"""A heap this short is kept in falling order, which costs fewer mispredicted branches."""


@helper
def precedes(distance: float, row: int, other_distance: float, other_row: int) -> bool:
    return (distance < other_distance) | ((distance == other_distance) & (row < other_row))


@helper
def replace_worst(distances: Vector, rows: Integers, distance: float, row: int) -> None:
    """Put a neighbour into a heap in place of its top, which is its furthest."""
    place, child, last = np.uint64(0), np.uint64(1), np.uint64(len(rows) - 1)
    if len(rows) <= MOST_IN_LINE:
        while child <= last and precedes(distance, row, distances[child], rows[child]):
            distances[place], rows[place] = distances[child], rows[child]
            place, child = child, child + np.uint64(1)
        distances[place], rows[place] = distance, row
    else:
        _sift(distances, rows, distance, row)


@helper
def _sift(distances: Vector, rows: Integers, distance: float, row: int) -> None:
    place, child, last = np.uint64(0), np.uint64(1), np.uint64(len(rows) - 1)
    while child <= last:
        sibling = min(child + np.uint64(1), last)
        child += np.uint64(precedes(distances[child], rows[child], distances[sibling], rows[sibling]))
        if not precedes(distance, row, distances[child], rows[child]):
            break
        distances[place], rows[place] = distances[child], rows[child]
        place, child = child, child + child + np.uint64(1)
    distances[place], rows[place] = distance, row


@helper
def add_pair(distances: Matrix, rows: Integers, count: int, query: int, row: int, distance: float) -> int:
    """Record a pair while there is room, and count it in any case."""
    if count < len(rows):
        rows[count, 0], rows[count, 1], distances[count, 0] = query, row, distance
    return count + 1


@bare_kernel
def put_in_order(distances: Matrix, rows: Integers, queries: Integers, own: bool) -> None:
    """Sort these queries' heaps. Empty places take the lowest rows that are left, at a distance of NaN."""
    for query in queries:
        near, found, k = distances[query], rows[query], rows.shape[1]
        for place in range(k // 2 if k <= MOST_IN_LINE else 0):
            near[place], near[k - 1 - place] = near[k - 1 - place], near[place]
            found[place], found[k - 1 - place] = found[k - 1 - place], found[place]
        for end in range(k - 1 if k > MOST_IN_LINE else 0, 0, -1):
            distance, row = near[end], found[end]
            near[end], found[end] = near[0], found[0]
            _sift(near[:end], found[:end], distance, row)
        row = defined = 0
        for place in range(k):
            defined += found[place] != NO_ROW
            while found[place] == NO_ROW:
                is_taken = own and row == query
                for earlier in range(defined):
                    is_taken |= found[earlier] == row
                if not is_taken:
                    near[place], found[place] = np.nan, row
                row += 1
