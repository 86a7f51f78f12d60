"""Lay records out in panels."""

import math

import numpy as np

from covary._numeric.arrays import Array, Integers, Matrix, Vector
from covary.distance.kernels import bare_kernel
from covary.distance.kernels.lanes import (
    LANES,
    load,
    magnitude,
    root,
    spread,
    store,
    where,
)


@bare_kernel
def pack(block: Matrix, order: Integers, panels: Array) -> None:
    """Copy a block of features × records into panels. The last record fills the spare lanes."""
    for panel in range(len(panels)):
        for feature in range(len(block)):
            for lane in range(LANES):
                record = order[np.uint64(min(panel * LANES + lane, len(order) - 1))]
                panels[panel, feature, lane] = block[feature, np.uint64(record)]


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
