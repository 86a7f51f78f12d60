"""Keep each query's k nearest in a bounded max-heap, or list every pair within a radius.

Ties go to the lower row. Indices are unsigned, which spares Numba's test for a negative one.
"""

import numpy as np

from covary._numeric.arrays import Integers, Matrix, Vector
from covary.distance.kernels import bare_kernel, helper

NO_ROW = np.iinfo(np.int64).max
"""The row of an empty slot, whose distance is infinite."""
NO_RADIUS = -1.0
"""In place of a radius, this asks a search for the k nearest."""
LONGEST_SORTED_HEAP = 48
"""A heap this short is kept in descending order, which costs fewer mispredicted branches."""


@helper
def precedes(distance: float, row: int, other_distance: float, other_row: int) -> bool:
    return (distance < other_distance) | ((distance == other_distance) & (row < other_row))


@helper
def replace_top(distances: Vector, rows: Integers, distance: float, row: int) -> None:
    """Put a neighbour into a heap in place of its top, which is its furthest."""
    slot = np.uint64(0)
    following = np.uint64(1)
    last = np.uint64(len(rows) - 1)
    if len(rows) <= LONGEST_SORTED_HEAP:
        while following <= last and precedes(distance, row, distances[following], rows[following]):
            distances[slot], rows[slot] = distances[following], rows[following]
            slot = following
            following += np.uint64(1)
        distances[slot], rows[slot] = distance, row
    else:
        _sift_down(distances, rows, distance, row)


@helper
def _sift_down(distances: Vector, rows: Integers, distance: float, row: int) -> None:
    slot = np.uint64(0)
    child = np.uint64(1)
    last = np.uint64(len(rows) - 1)
    while child <= last:
        sibling = min(child + np.uint64(1), last)
        child += np.uint64(precedes(distances[child], rows[child], distances[sibling], rows[sibling]))
        if not precedes(distance, row, distances[child], rows[child]):
            break
        distances[slot], rows[slot] = distances[child], rows[child]
        slot = child
        child = child + child + np.uint64(1)
    distances[slot], rows[slot] = distance, row


@helper
def add_pair(distances: Matrix, pairs: Integers, count: int, query: int, row: int, distance: float) -> int:
    """Record a pair while there is room, and count it in any case."""
    if count < len(pairs):
        pairs[count, 0] = query
        pairs[count, 1] = row
        distances[count, 0] = distance
    return count + 1


@bare_kernel
def sort_heaps(distances: Matrix, rows: Integers, queries: Integers, is_self_join: bool) -> None:
    """Sort these queries' heaps, nearest first. Empty slots take the lowest rows left, at NaN."""
    k = rows.shape[1]
    for query in queries:
        heap = distances[query]
        heap_rows = rows[query]
        if k <= LONGEST_SORTED_HEAP:
            for slot in range(k // 2):
                mirror = k - 1 - slot
                heap[slot], heap[mirror] = heap[mirror], heap[slot]
                heap_rows[slot], heap_rows[mirror] = heap_rows[mirror], heap_rows[slot]
        else:
            for end in range(k - 1, 0, -1):
                distance, row = heap[end], heap_rows[end]
                heap[end], heap_rows[end] = heap[0], heap_rows[0]
                _sift_down(heap[:end], heap_rows[:end], distance, row)

        row = n_defined = 0
        for slot in range(k):
            n_defined += heap_rows[slot] != NO_ROW
            while heap_rows[slot] == NO_ROW:
                is_taken = is_self_join and row == query
                for earlier in range(n_defined):
                    is_taken |= heap_rows[earlier] == row
                if not is_taken:
                    heap[slot], heap_rows[slot] = np.nan, row
                row += 1
