"""The scratch space of one thread's tree search, allocated outside the kernel."""

from typing import NamedTuple

import numpy as np

from covary._numeric.arrays import Array, Integers, Matrix, Vector
from covary.distance.kernels.boxes import MOST_LEVELS
from covary.distance.kernels.heap import LONGEST_SORTED_HEAP, NO_ROW
from covary.distance.kernels.lanes import LANES
from covary.distance.kernels.panels import aligned_empty
from covary.distance.kernels.shortlists import MOST_PENDING, Shortlists

# A stack entry: a node, its depth, its lane in its parent, the mask of its queries, and its lowest row.
NODE, DEPTH, LANE, ACTIVE, LOWEST_ROW = range(5)
_STACK_SHAPE = (2 * LANES * MOST_LEVELS + 1, LOWEST_ROW + 1)
"""Each level stacks each child at most twice. An entry is written before it is known to be needed."""


class Workspace(NamedTuple):
    tiles: Array
    """The distances to a leaf's records, and then to the boxes of the node that is open at each depth."""
    limits: Vector
    """The distance of each query's furthest neighbour so far."""
    worst_rows: Integers
    """The row of that neighbour."""
    child_scores: Vector
    """For each child of a node, the sum of the queries' distances to its box."""
    child_order: Integers
    home_queries: Integers
    """For each child, the mask of the queries that have no limit yet and are nearest to its box."""
    stack: Integers
    nearest_points: Matrix
    """A panel of the point in each box that is nearest to a query."""
    coarse_by_query: Array
    thresholds: Array
    axes: Matrix
    shortlists: Shortlists
    """They have no slots if the heaps are too long for them, or if pairs are wanted."""


def new_workspace(n_features: int, axes: Matrix, k: int) -> Workspace:
    """For a search that keeps k neighbours. A search for pairs keeps 0."""
    return Workspace(
        tiles=aligned_empty((MOST_LEVELS + 1, LANES, LANES)),
        limits=np.zeros(LANES),
        worst_rows=np.zeros(LANES, np.int64),
        child_scores=np.zeros(LANES),
        child_order=np.zeros(LANES, np.int64),
        home_queries=np.zeros(LANES, np.int64),
        stack=np.empty(_STACK_SHAPE, np.int64),
        nearest_points=aligned_empty((n_features, LANES)),
        coarse_by_query=np.empty((LANES, n_features + 1), np.float32),
        thresholds=np.empty(LANES, np.float32),
        axes=axes,
        shortlists=_empty_shortlists(k if k <= LONGEST_SORTED_HEAP else 0),
    )


def _empty_shortlists(k: int) -> Shortlists:
    memory = aligned_empty((2, k + MOST_PENDING, LANES))
    distances = memory[0]
    distances[:k] = np.inf
    distances[k:] = np.nan
    rows = memory[1].view(np.int64)
    rows[:] = NO_ROW
    return Shortlists(
        distances=distances[:k],
        rows=rows[:k],
        pending_distances=distances[k:],
        pending_rows=rows[k:],
        pending_counts=np.zeros(LANES, np.int64),
    )
