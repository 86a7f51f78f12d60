"""Lay records out in panels. A panel holds LANES records, as features × LANES."""

import math

import numpy as np

from covary._numeric.arrays import Array, Integers, Matrix, Vector
from covary._numeric.memory import check_fits
from covary.distance.kernels import bare_kernel
from covary.distance.kernels.lane_access import load, store
from covary.distance.kernels.lanes import LANES, absolute, broadcast, sqrt, where

_CACHE_LINE_BYTES = 64
_MOST_UNALIGNED = 4096
"""Aligning an array of no more elements than this would cost more than it saves."""
_MOST_PADDED_FEATURES = 1024
"""A lone record with more features is not padded. A shorter one is, which spares compiling for it."""


def aligned_empty(shape: tuple[int, ...], dtype: type[np.floating] = np.float64) -> Array:
    """An empty array that starts on a cache line. A load that straddles two takes twice as long."""
    size = math.prod(shape)
    if size <= _MOST_UNALIGNED:
        return np.empty(shape, dtype)

    check_fits(8 * size, "Laying out these records", "Use fewer rows or columns.")
    itemsize = np.dtype(dtype).itemsize
    padded: Array = np.empty(size + _CACHE_LINE_BYTES // itemsize, dtype)
    start = -padded.ctypes.data % _CACHE_LINE_BYTES // itemsize
    return padded[start : start + size].reshape(shape)


def count_panels(records: int) -> int:
    return -(-records // LANES)


def to_panels(block: Matrix, order: Integers | None = None) -> Array:
    """The records of a block of features × records, in this order, as panels × features × LANES."""
    n_features, n_records = block.shape
    panels = aligned_empty((count_panels(n_records), n_features, LANES))
    _pack(block, np.arange(n_records) if order is None else order, panels)
    return panels


def to_compact_panels(block: Matrix) -> Array:
    """As `to_panels`, but a lone long record is one 1-D panel, which `load` reads into every lane."""
    n_features, n_records = block.shape
    if n_records == 1 and n_features > _MOST_PADDED_FEATURES:
        return block.T.copy()
    return to_panels(block)


def with_lane_axis(panels: Array) -> Array:
    """Compact panels as panels × features × lanes, for ordinary indexing. A lone record has one lane."""
    return panels.reshape(*panels.shape[:2], -1)


def to_block(panels: Array, n_records: int) -> Matrix:
    """Panels, compact or not, as features × records."""
    by_feature = with_lane_axis(panels).transpose(1, 0, 2).reshape(panels.shape[1], -1)
    return np.ascontiguousarray(by_feature[:, :n_records])


@bare_kernel
def _pack(block: Matrix, order: Integers, panels: Array) -> None:
    """The last record fills the spare lanes."""
    for panel in range(len(panels)):
        for feature in range(len(block)):
            for lane in range(LANES):
                record = order[np.uint64(min(panel * LANES + lane, len(order) - 1))]
                panels[panel, feature, lane] = block[feature, np.uint64(record)]


@bare_kernel
def scale_to_unit_length(panels: Array, weights: Vector, centred: bool) -> None:
    """Give each record a weighted length of 1, about its own mean if `centred`. Zeros become NaN."""
    for index in range(len(panels)):
        panel = panels[index]  # Iterating would lose the type's promise that it is contiguous.
        # Values are halved, so that no difference overflows.
        origin = load(panel, 0) * 0.5 if centred else broadcast(0.0)
        largest = mean = squares = total_weight = broadcast(0.0)
        for feature in range(len(panel)):
            size = absolute(load(panel, feature) * 0.5 - origin)
            largest = where(size > largest, size, largest)

        # Dividing by the largest value first gives records in exact proportion the same bits.
        for feature in range(len(panel)):
            store(panel, feature, (load(panel, feature) * 0.5 - origin) / largest)
            mean = mean + load(panel, feature) * weights[feature]
            total_weight = total_weight + weights[feature]
        mean = mean / total_weight if centred else broadcast(0.0)

        for feature in range(len(panel)):
            value = (load(panel, feature) - mean) * math.sqrt(weights[feature])
            squares = squares + value * value
            store(panel, feature, value)
        for feature in range(len(panel)):
            store(panel, feature, load(panel, feature) * (1.0 / sqrt(squares)))
