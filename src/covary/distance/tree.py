"""Build the tree of boxes that a search prunes with."""

import numpy as np

from covary._numeric import threads
from covary._numeric.arrays import Array, Integers, Matrix
from covary.distance.kernels.heap import NO_ROW
from covary.distance.kernels.lanes import LANES
from covary.distance.kernels.ordering import arrange
from covary.distance.kernels.searching import MOST_LEVELS, Tree, Workspace
from covary.distance.ruler import as_panels


def alike_together(block: Matrix, terms: Array) -> Integers:
    """An order of the records in which neighbours tend to share a panel."""
    records = block.shape[1]
    order, edges, keys = np.arange(records), np.array([0, records]), np.empty(records)
    if (gappy := np.isnan(block.min(axis=1))).any():
        # One gap opens a box without end, so records with the same gaps are kept together.
        patterns = np.packbits([np.isnan(block[feature]) for feature in np.flatnonzero(gappy)], axis=0)
        order = np.lexsort(patterns)
        changes = np.flatnonzero(np.diff(patterns[:, order]).any(axis=0)) + 1
        edges = np.concatenate([[0], changes, [records]])
    piece = max(1 << (records // 4).bit_length(), 4096)
    arrange(block, terms, edges, piece, order, keys)

    def arrange_piece(span: tuple[int, int]) -> None:
        arrange(block, terms, np.unique(edges.clip(*span)), LANES, order, keys)

    threads.in_threads(arrange_piece, threads.spans(records, piece))
    return order


def build_tree(block: Matrix, order: Integers, slack: float) -> Tree:
    panels = low = high = as_panels(block, order)
    rows, lows, highs, first_child = [_in_lanes(order)], [], [], []
    while not lows or len(low) > 1:
        least, most = low.min(axis=2), high.max(axis=2)
        low = as_panels(np.where(np.isnan(least), -np.inf, least).T.copy())
        high = as_panels(np.where(np.isnan(most), np.inf, most).T.copy())
        lows.append(low)
        highs.append(high)
        first_child.append(sum(map(len, rows[:-1])) + LANES * np.arange(len(low)))
        rows.append(_in_lanes(rows[-1].min(axis=1)))
    joined = np.concatenate
    return Tree(panels, joined(lows), joined(highs), joined(rows), joined(first_child), slack)


def _in_lanes(rows: Integers) -> Integers:
    return np.concatenate([rows, np.full(-len(rows) % LANES, NO_ROW)]).reshape(-1, LANES)


def workspace(features: int, axes: Matrix) -> Workspace:
    return Workspace(
        tiles=np.zeros((MOST_LEVELS + 1, LANES, LANES)),
        limits=np.zeros((2, LANES)),
        tallies=np.zeros((3, LANES), np.int64),
        stack=np.empty((2 * LANES * MOST_LEVELS + 1, 5), np.int64),
        corner=np.empty((features, LANES)),
        axes=axes,
    )
