"""A tree of bounding boxes with LANES children at each node, over leaves that are panels."""

from typing import NamedTuple

import numpy as np

from covary._numeric.arrays import Array, Integers
from covary.distance.kernels import bare_kernel
from covary.distance.kernels.heap import NO_ROW
from covary.distance.kernels.lane_access import load
from covary.distance.kernels.lanes import LANES, reduce_max, reduce_min, where

MOST_LEVELS = 8
"""So many levels of boxes hold 32⁹ records, which is more than any memory does."""


class BoxTree(NamedTuple):
    leaves: Array
    low: Array
    """Inner node i is the boxes from `low[i]` to `high[i]`, one child's in each lane."""
    high: Array
    rows: Integers
    """For the leaves and then the inner nodes: each lane's row, or the lowest in its box. NO_ROW if spare."""
    first_child: Integers
    """For each inner node, where its children start in `rows`. The root is last."""
    coarse_leaves: Array
    """The leaves as `screen` takes them. It is empty if they are not screened."""
    coarse_scale: float
    slack: float
    """What a box's distance is multiplied by, where rounding could carry it past a record's."""


@bare_kernel
def fill_boxes(
    low: Array, high: Array, rows: Integers, parent_low: Array, parent_high: Array, parent_rows: Integers
) -> None:
    """Give each node a lane of its parent, with its box and lowest row. A missing value unbounds a box."""
    for child in range(len(parent_low) * LANES):
        parent = child // LANES
        lane = child % LANES
        node = min(child, len(low) - 1)  # The last node fills the spare lanes.
        for feature in range(low.shape[1]):
            lows = load(low[node], feature)
            highs = load(high[node], feature)
            parent_low[parent, feature, lane] = reduce_min(where(lows == lows, lows, -np.inf))
            parent_high[parent, feature, lane] = reduce_max(where(highs == highs, highs, np.inf))

        lowest_row = NO_ROW
        if child == node:
            for index in range(LANES):
                lowest_row = min(lowest_row, rows[node, index])
        parent_rows[parent, lane] = lowest_row
