"""The sorted heaps of a panel of queries, side by side, so that all insert a neighbour at once.

Each lane is a query's neighbours in descending order. No branch depends on a distance, so none is
mispredicted.
"""

from typing import NamedTuple

import numpy as np

from covary._numeric.arrays import Integers, Matrix
from covary.distance.kernels import helper
from covary.distance.kernels.heap import NO_ROW
from covary.distance.kernels.lane_access import load, store
from covary.distance.kernels.lanes import LANES, broadcast, lanes_precede, where

WORTH_INSERTING = LANES // 2
"""Fewer candidates than this are left pending, since they would use too few lanes."""
MOST_PENDING = WORTH_INSERTING + LANES
"""A lane needs room for a whole leaf's candidates beside those left pending."""


class Shortlists(NamedTuple):
    distances: Matrix
    """k × LANES, the furthest first."""
    rows: Integers
    pending_distances: Matrix
    """The candidates that are still to be inserted, and then NaN."""
    pending_rows: Integers
    pending_counts: Integers
    """How many candidates each lane has."""


@helper
def add_candidate(lists: Shortlists, lane: int, distance: float, row: int) -> None:
    slot = np.uint64(lists.pending_counts[lane])
    lists.pending_distances[slot, lane] = distance
    lists.pending_rows[slot, lane] = row
    lists.pending_counts[lane] += 1


@helper
def insert_candidates(lists: Shortlists) -> None:
    """One step of insertion sort for each pending candidate. The furthest of a lane falls off."""
    rounds = 0
    for lane in range(LANES):
        rounds = max(rounds, lists.pending_counts[lane])
        lists.pending_counts[lane] = 0

    distances, rows = lists.distances, lists.rows
    for candidate in range(rounds):
        distance = load(lists.pending_distances, candidate)
        row = load(lists.pending_rows, candidate)
        store(lists.pending_distances, candidate, broadcast(np.nan))

        carried = load(distances, 0)
        carried_row = load(rows, 0)
        overtakes = lanes_precede(distance, row, carried, carried_row)
        carried = where(overtakes, distance, carried)
        carried_row = where(overtakes, row, carried_row)
        for slot in range(1, len(rows)):
            nearer = load(distances, slot)
            nearer_row = load(rows, slot)
            overtakes = lanes_precede(distance, row, nearer, nearer_row)
            store(distances, slot - 1, where(overtakes, nearer, carried))
            store(rows, slot - 1, where(overtakes, nearer_row, carried_row))
            carried = where(overtakes, distance, nearer)
            carried_row = where(overtakes, row, nearer_row)
        store(distances, len(rows) - 1, carried)
        store(rows, len(rows) - 1, carried_row)


@helper
def move_to_heaps(lists: Shortlists, queries: Integers, distances: Matrix, rows: Integers) -> None:
    """Move each lane to its query's heap, and leave it empty."""
    insert_candidates(lists)
    for lane, query in enumerate(queries):
        heap = distances[query]
        heap_rows = rows[query]
        for slot in range(len(lists.rows)):
            heap[slot] = lists.distances[slot, lane]
            heap_rows[slot] = lists.rows[slot, lane]
            lists.distances[slot, lane] = np.inf
            lists.rows[slot, lane] = NO_ROW
