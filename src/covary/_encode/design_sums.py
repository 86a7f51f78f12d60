"""Each row's weighted sum of centred columns, in one reading of the caller's own memory."""

import numpy as np

from covary._data.column import Columns
from covary._data.table import Batch
from covary._numeric.arrays import Matrix, Vector
from covary._numeric.jit import summing_kernel


def in_place(batch: Batch, columns: Columns) -> Matrix | None:
    """Columns × rows without a copy, if they are the floats of one array that runs along either."""
    view = batch.view(columns)
    is_ready = view is not None and view.dtype == np.float64 and min(view.strides) == view.itemsize
    return view if is_ready else None


def add_weighted(
    batch: Batch, columns: Columns, unit: Vector, origin: Vector, weights: Vector, out: Vector
) -> None:
    """Add Σ weight · (value ÷ unit − origin) to each row's `out`. A gap gives NaN."""
    if not batch.rows:
        return
    if (values := in_place(batch, columns)) is None:
        values = batch.block(columns)
    across, down = (stride // values.itemsize for stride in values.strides)
    extent = across * (len(columns) - 1) + down * (batch.rows - 1) + 1
    cells = np.lib.stride_tricks.as_strided(values, (extent,), (values.itemsize,), writeable=False)
    if _add(cells, across, down, 1 / unit, origin, weights, out):
        batch.block(columns)  # This refuses the infinity by its column and row.


@summing_kernel
def _add(
    cells: Vector, across: int, down: int, scale: Vector, origin: Vector, weights: Vector, out: Vector
) -> bool:
    """One of the two steps through `cells` is 1. Returns whether there is an infinity."""
    infinite = False
    if down == 1:
        # Memory serves several columns at once faster than one. A group that overhangs repeats the last.
        last = len(weights) - 1
        for i in range(0, len(weights), 4):
            j, k, m = min(i + 1, last), min(i + 2, last), min(i + 3, last)
            a, b, c, d = cells[i * across :], cells[j * across :], cells[k * across :], cells[m * across :]
            sa, sb, sc, sd = scale[i], scale[j], scale[k], scale[m]
            oa, ob, oc, od = origin[i], origin[j], origin[k], origin[m]
            wa, wb, wc, wd = weights[i], weights[j] * (j > i), weights[k] * (k > j), weights[m] * (m > k)
            for row in range(len(out)):
                p, q, r, s = a[row], b[row], c[row], d[row]
                out[row] += (p * sa - oa) * wa + (q * sb - ob) * wb + (r * sc - oc) * wc + (s * sd - od) * wd
                infinite |= (abs(p) == np.inf) | (abs(q) == np.inf) | (abs(r) == np.inf) | (abs(s) == np.inf)
        return infinite
    for row in range(len(out)):
        values, total = cells[row * down :], 0.0
        for term in range(len(weights)):
            total += (values[term] * scale[term] - origin[term]) * weights[term]
            infinite |= abs(values[term]) == np.inf
        out[row] += total
    return infinite
