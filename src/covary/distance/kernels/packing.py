"""Lay records out in panels."""

import math

import numpy as np

from covary._numeric.arrays import Array, Integers, Matrix, Vector
from covary.distance.kernels import bare_kernel
from covary.distance.kernels.heap import NO_ROW
from covary.distance.kernels.lanes import LANES, greatest, least, load, magnitude, root, spread, store, where


@bare_kernel
def pack(block: Matrix, order: Integers, panels: Array) -> None:
    """Copy a block of features × records into panels. The last record fills the spare lanes."""
    for panel in range(len(panels)):
        for feature in range(len(block)):
            for lane in range(LANES):
                record = order[np.uint64(min(panel * LANES + lane, len(order) - 1))]
                panels[panel, feature, lane] = block[feature, np.uint64(record)]


@bare_kernel
def enclose(
    low: Array, high: Array, rows: Integers, node_low: Array, node_high: Array, node_rows: Integers
) -> None:
    """Give each panel a lane of a node, with its box and its lowest row. A gap opens a box without end."""
    for child in range(len(node_low) * LANES):
        node, lane, panel = child // LANES, child % LANES, min(child, len(low) - 1)
        for feature in range(low.shape[1]):
            lows, highs = load(low[panel], feature), load(high[panel], feature)
            node_low[node, feature, lane] = least(where(lows == lows, lows, -np.inf))
            node_high[node, feature, lane] = greatest(where(highs == highs, highs, np.inf))
        lowest_row = NO_ROW
        for place in range(LANES if child == panel else 0):
            lowest_row = min(lowest_row, rows[panel, place])
        node_rows[node, lane] = lowest_row


@bare_kernel
def to_unit_length(panels: Array, weights: Vector, centred: bool) -> None:
    """Give each record a weighted length of 1, about its own mean if `centred`. Zeros become NaN."""
    for panel in panels:
        # Halves, so that no difference overflows.
        origin = load(panel, 0) * 0.5 if centred else spread(0.0)
        largest = mean = squares = weight = spread(0.0)
        for feature in range(len(panel)):
            size = magnitude(load(panel, feature) * 0.5 - origin)
            largest = where(size > largest, size, largest)
        # Dividing by the largest value first gives records in exact proportion the same bits.
        for feature in range(len(panel)):
            store(panel, feature, (load(panel, feature) * 0.5 - origin) / largest)
            mean, weight = mean + load(panel, feature) * weights[feature], weight + weights[feature]
        mean = mean / weight if centred else spread(0.0)
        for feature in range(len(panel)):
            value = (load(panel, feature) - mean) * math.sqrt(weights[feature])
            squares = squares + value * value
            store(panel, feature, value)
        for feature in range(len(panel)):
            store(panel, feature, load(panel, feature) * (1.0 / root(squares)))
