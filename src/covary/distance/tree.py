"""Build the tree of boxes that a search prunes with."""

import numpy as np

from covary._numeric import threads
from covary._numeric.arrays import Array, Integers, Matrix, Vector
from covary.distance.kernels.heap import MOST_IN_LINE, NO_ROW
from covary.distance.kernels.lanes import LANES
from covary.distance.kernels.ordering import arrange
from covary.distance.kernels.packing import enclose
from covary.distance.kernels.screening import roughen
from covary.distance.kernels.searching import MOST_LEVELS, Tree, Workspace
from covary.distance.kernels.shortlists import WORTH_ADMITTING, Shortlists
from covary.distance.ruler import aligned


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


def rough_panels(sides: list[Array], weights: Vector) -> tuple[list[Array], float]:
    """Each side's panels as `screen` takes them, and the scale that brings every value within 1."""
    sample = sides[0][:: len(sides[0]) // 64 + 1, :, 0]
    centre, roots = np.median(np.nan_to_num(sample), axis=0)[:, None], np.sqrt(weights)[:, None]
    ends = [end.reduce(side, axis=0) for side in sides for end in (np.fmin, np.fmax)]
    scale = 1 / (np.fmax.reduce(np.abs(ends - centre) * roots, axis=None, initial=0) or 1.0)
    roughs = [aligned((len(side), len(weights) + 1, LANES), np.float32) for side in sides]
    for side, rough in zip(sides, roughs, strict=True):
        roughen(side, centre[:, 0], roots[:, 0] * scale, rough)
    return roughs, scale


def build_tree(panels: Array, order: Integers, rough: Array, scale: float, slack: float) -> Tree:
    leaves, sizes = len(panels), [-(-len(panels) // LANES)]
    while sizes[-1] > 1:
        sizes.append(-(-sizes[-1] // LANES))
    low, high = aligned((2, sum(sizes), *panels.shape[1:]))
    rows, first_child = np.full((leaves + len(low), LANES), NO_ROW), np.empty(len(low), np.int64)
    rows.reshape(-1)[: len(order)] = order
    below, first, start = (panels, panels), 0, 0
    for size in sizes:
        level = slice(start, start + size)
        enclose(*below, rows[first:], low[level], high[level], rows[leaves + start :])
        first_child[level] = np.arange(first, first + LANES * size, LANES)
        below, first, start = (low[level], high[level]), leaves + start, start + size
    return Tree(panels, low, high, rows, first_child, rough, scale, slack)


def _shortlists(k: int) -> Shortlists:
    """Empty lists of k places, with room for a whole leaf's candidates beside those left waiting."""
    room = aligned((2, k + WORTH_ADMITTING + LANES, LANES))
    distances, rows = room[0], room[1].view(np.int64)
    distances[:k], distances[k:], rows[:] = np.inf, np.nan, NO_ROW
    return Shortlists(distances[:k], rows[:k], distances[k:], rows[k:], np.zeros(LANES, np.int64))


def workspace(features: int, axes: Matrix, k: int) -> Workspace:
    return Workspace(
        tiles=aligned((MOST_LEVELS + 1, LANES, LANES)),
        limits=np.zeros((2, LANES)),
        tallies=np.zeros((3, LANES), np.int64),
        stack=np.empty((2 * LANES * MOST_LEVELS + 1, 5), np.int64),
        corner=aligned((features, LANES)),
        by_query=np.empty((LANES, features + 1), np.float32),
        floors=np.empty(LANES, np.float32),
        axes=axes,
        lists=_shortlists(k if k <= MOST_IN_LINE else 0),
    )
