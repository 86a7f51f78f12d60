"""Rule out far panels by dot products in single precision, at a quarter of the cost of measuring them.

The expansion |a|² + |b|² − 2 a·b is given room for its worst rounding, and only decides what to measure.
"""

import numpy as np

from covary._numeric.arrays import Array, Matrix, Vector
from covary._numeric.jit import HAS_FEW_REGISTERS
from covary.distance.kernels import bare_kernel, helper
from covary.distance.kernels.lane_access import load, load_vector, store, store_vector
from covary.distance.kernels.lanes import broadcast, first_lane, mask_of, multiply_add, to_float32
from covary.distance.kernels.rules import SQUARES

_ERROR_PER_STEP = 2.0**-22
"""Twice the machine epsilon of single precision."""
_EXTRA_STEPS = 8
"""More than the roundings that come before and after a dot product."""
_LIMIT_MARGIN = 1 + 1e-6
_UNDERFLOW_MARGIN = 1e-30
"""Values are at most 1, so this covers whatever single precision flushes to 0."""


@bare_kernel
def fill_coarse_panels(panels: Array, centre: Vector, scales: Vector, coarse: Array) -> None:
    """Write centred, scaled panels in single precision, each followed by minus half its squared lengths."""
    # Lengths are shrunk by more than single precision can lose over this many features.
    shrink = 1 - (len(centre) + _EXTRA_STEPS) * _ERROR_PER_STEP
    for panel in range(len(panels)):
        squares = broadcast(0.0)
        for feature in range(len(centre)):
            values = (load(panels[panel], feature) - centre[feature]) * scales[feature]
            squares = multiply_add(values, values, squares)
            store(coarse[panel], feature, to_float32(values))
        store(coarse[panel], len(centre), to_float32(squares * (-shrink / 2)))


@helper
def screen(
    form: int,
    scale: float,
    queries: Matrix,
    by_query: Matrix,
    thresholds: Array,
    active: int,
    panel: Matrix,
    limits: Vector,
) -> int:
    """The mask of the active lanes that may have a record of the coarse panel within their limit.

    `queries` is a coarse panel too, `by_query` is its transpose, and `thresholds` is scratch space.
    """
    lengths_row = len(panel) - 1
    scaled_limits = load_vector(limits) * scale
    half_squares = scaled_limits * scaled_limits * 0.5 if form == SQUARES else scaled_limits * scale
    lowest_allowed = to_float32(-_UNDERFLOW_MARGIN - half_squares * _LIMIT_MARGIN)
    store_vector(thresholds, lowest_allowed - load(queries, lengths_row))

    survivors = 0
    while active:
        # Two or four queries share each load. Where fewer are left, the first stands in.
        lane_a = first_lane(active)
        active &= active - 1
        lane_b = first_lane(active or 1 << lane_a)
        active &= active - 1
        lane_c = lane_d = lane_a
        if not HAS_FEW_REGISTERS:
            lane_c = first_lane(active or 1 << lane_a)
            active &= active - 1
            lane_d = first_lane(active or 1 << lane_a)
            active &= active - 1

        query_a = by_query[lane_a]
        query_b = by_query[lane_b]
        query_c = by_query[lane_c]
        query_d = by_query[lane_d]
        sum_a = sum_b = sum_c = sum_d = load(panel, lengths_row)
        for feature in range(np.uint64(lengths_row)):
            values = load(panel, feature)
            sum_a = multiply_add(values, query_a[feature], sum_a)
            sum_b = multiply_add(values, query_b[feature], sum_b)
            sum_c = multiply_add(values, query_c[feature], sum_c)
            sum_d = multiply_add(values, query_d[feature], sum_d)

        survivors |= (mask_of(sum_a > thresholds[lane_a]) != 0) << lane_a
        survivors |= (mask_of(sum_b > thresholds[lane_b]) != 0) << lane_b
        if not HAS_FEW_REGISTERS:  # Otherwise the compiler drops these two sums.
            survivors |= (mask_of(sum_c > thresholds[lane_c]) != 0) << lane_c
            survivors |= (mask_of(sum_d > thresholds[lane_d]) != 0) << lane_d
    return survivors
