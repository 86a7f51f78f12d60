"""Rule out far panels by dot products in single precision, at a quarter of the cost of measuring them.

The shortcut |a|² + |b|² − 2 a·b is given room for its worst rounding, and only decides what to measure.
"""

import numpy as np

from covary._numeric.arrays import Array, Matrix, Vector
from covary.distance.kernels import bare_kernel, helper
from covary.distance.kernels.lanes import bits, load, lowest, multiply_add, single, spread, store
from covary.distance.kernels.measuring import SQUARES


@bare_kernel
def roughen(panels: Array, centre: Vector, scales: Vector, rough: Array) -> None:
    """Write centred, scaled panels, each followed by minus half of its squared lengths."""
    # Lengths are shrunk by more than single precision can lose over this many features.
    shrink = 1 - (len(centre) + 8) * 2.0**-22
    for panel in range(len(panels)):
        squares = spread(0.0)
        for feature in range(len(centre)):
            values = (load(panels[panel], feature) - centre[feature]) * scales[feature]
            squares = multiply_add(values, values, squares)
            store(rough[panel], feature, single(values))
        store(rough[panel], len(centre), single(squares * (-shrink / 2)))


@helper
def screen(
    form: int,
    scale: float,
    own: Matrix,
    asked: Matrix,
    floors: Array,
    active: int,
    panel: Matrix,
    limits: Matrix,
) -> int:
    """The active lanes that may have a record of the panel within their limit.

    `own` is the queries' rough panel, `asked` is its transpose, and `floors` is room to work.
    """
    last, near, reach = len(panel) - 1, 0, load(limits, 0) * scale
    half_square = reach * reach * 0.5 if form == SQUARES else reach * scale
    # Values are at most 1, so the last term covers whatever single precision flushes to 0.
    store(floors, 0, single(-1e-30 - half_square * (1 + 1e-6)) - load(own, last))
    while active:
        # Four queries share each load. Where fewer are left, the first stands in.
        first, active = lowest(active), active & (active - 1)
        second, active = lowest(active or 1 << first), active & (active - 1)
        third, active = lowest(active or 1 << first), active & (active - 1)
        fourth, active = lowest(active or 1 << first), active & (active - 1)
        a = b = c = d = load(panel, last)
        w, x, y, z = asked[first], asked[second], asked[third], asked[fourth]
        for feature in range(np.uint64(last)):
            values = load(panel, feature)
            a, b = multiply_add(values, w[feature], a), multiply_add(values, x[feature], b)
            c, d = multiply_add(values, y[feature], c), multiply_add(values, z[feature], d)
        near |= (bits(a > floors[first]) != 0) << first | (bits(b > floors[second]) != 0) << second
        near |= (bits(c > floors[third]) != 0) << third | (bits(d > floors[fourth]) != 0) << fourth
    return near
