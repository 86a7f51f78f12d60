"""The short heaps of a panel of queries, side by side, so that all take in a neighbour at once.

Each lane is a query's neighbours in falling order. No branch depends on a distance, so none is mispredicted.
"""

from typing import NamedTuple

import numpy as np

from covary._numeric.arrays import Integers, Matrix
from covary.distance.kernels import helper
from covary.distance.kernels.heap import NO_ROW
from covary.distance.kernels.lanes import LANES, load, precede, spread, store, where

WORTH_ADMITTING = LANES // 2
"""Fewer candidates than this are left waiting, since they would use too few lanes."""


class Shortlists(NamedTuple):
    distances: Matrix
    rows: Integers
    waiting_distances: Matrix
    """The candidates that are still to be admitted, and then NaN."""
    waiting_rows: Integers
    waiting: Integers
    """How many candidates each lane has."""


@helper
def put_forward(lists: Shortlists, lane: int, distance: float, row: int) -> None:
    turn = np.uint64(lists.waiting[lane])
    lists.waiting_distances[turn, lane], lists.waiting_rows[turn, lane] = distance, row
    lists.waiting[lane] += 1


@helper
def admit(lists: Shortlists) -> None:
    """Give each waiting candidate its place, if it earns one."""
    turns = 0
    for lane in range(LANES):
        turns, lists.waiting[lane] = max(turns, lists.waiting[lane]), 0
    distances, rows = lists.distances, lists.rows
    for turn in range(turns):
        distance, row = load(lists.waiting_distances, turn), load(lists.waiting_rows, turn)
        store(lists.waiting_distances, turn, spread(np.nan))
        held, held_row = load(distances, 0), load(rows, 0)
        passes = precede(distance, row, held, held_row)
        held, held_row = where(passes, distance, held), where(passes, row, held_row)
        for place in range(1, len(rows)):
            nearer, nearer_row = load(distances, place), load(rows, place)
            passes = precede(distance, row, nearer, nearer_row)
            store(distances, place - 1, where(passes, nearer, held))
            store(rows, place - 1, where(passes, nearer_row, held_row))
            held, held_row = where(passes, distance, nearer), where(passes, row, nearer_row)
        store(distances, len(rows) - 1, held)
        store(rows, len(rows) - 1, held_row)


@helper
def hand_over(lists: Shortlists, queries: Integers, distances: Matrix, rows: Integers) -> None:
    """Move each lane to its query's heap, and leave it empty."""
    admit(lists)
    for lane, query in enumerate(queries):
        near, found = distances[query], rows[query]
        for place in range(len(lists.rows)):
            near[place], found[place] = lists.distances[place, lane], lists.rows[place, lane]
            lists.distances[place, lane], lists.rows[place, lane] = np.inf, NO_ROW
