"""Weighted cross-products of a few long columns, where BLAS spends most of its time packing them."""

import numpy as np

from covary._numeric.arrays import Matrix, Vector, read_only
from covary._numeric.jit import HAS_FEW_REGISTERS, summing_kernel

# Beyond these shapes BLAS is the faster. Without weights it wins sooner, as it needs no scaled copy.
_MOST_COLUMNS = 64
_FEWEST_ROWS = 4096
_MOST_UNWEIGHTED_COLUMNS = 32
_FEWEST_UNWEIGHTED_ROWS = 8192

_WIDEST_TILE = 4
_TILE = 3 if HAS_FEW_REGISTERS else _WIDEST_TILE
_CHUNK = 512 if HAS_FEW_REGISTERS else 1024
"""Rows at a time, so that every column's part stays in the cache while the tiles are summed."""


def row_products(values: Matrix) -> Matrix:
    """values @ values.T, with both triangles filled."""
    columns, rows = values.shape
    suits_tiles = columns <= _MOST_UNWEIGHTED_COLUMNS and rows >= _FEWEST_UNWEIGHTED_ROWS
    if not (suits_tiles and values.flags.c_contiguous):
        # Unlike the operator, np.dot lets go of the GIL for a small result.
        return np.dot(values, values.T)

    lower = weighted_products(values, None)
    indices = np.arange(columns)
    return np.where(indices <= indices[:, None], lower, lower.T)


def weighted_products(values: Matrix, weights: Vector | None) -> Matrix:
    """XᵀWX, from a block of columns × rows. Only the lower triangle is sure to be filled."""
    columns, rows = values.shape
    if columns > _MOST_COLUMNS or rows < _FEWEST_ROWS:
        scaled = values if weights is None else values * np.sqrt(weights)
        return np.dot(scaled, scaled.T)

    padded = np.zeros((columns + _WIDEST_TILE, columns + _WIDEST_TILE))
    _add_tiles(values, read_only(np.ones(rows) if weights is None else weights), padded)
    return padded[:columns, :columns]


@summing_kernel
def _add_tiles(values: Matrix, weights: Vector, sums: Matrix) -> None:
    """Register tiling: columns a to d times columns e to h, with all the sums held in registers.

    A tile that overhangs repeats the last column. The compiler drops the sums that a narrow one never stores.
    """
    last = len(values) - 1
    for start in range(0, len(weights), _CHUNK):
        stop = start + _CHUNK
        chunk = weights[start:stop]
        for i in range(0, len(values), _TILE):
            a = values[i][start:stop]
            b = values[min(i + 1, last)][start:stop]
            c = values[min(i + 2, last)][start:stop]
            d = values[min(i + 3, last)][start:stop]
            for j in range(0, i + 1, _TILE):
                e = values[j][start:stop]
                f = values[min(j + 1, last)][start:stop]
                g = values[min(j + 2, last)][start:stop]
                h = values[min(j + 3, last)][start:stop]
                ae = af = ag = ah = be = bf = bg = bh = ce = cf = cg = ch = de = df = dg = dh = 0.0
                for row in range(len(chunk)):
                    weight = chunk[row]
                    p, q, r, s = e[row], f[row], g[row], h[row]
                    x = weight * a[row]
                    ae, af, ag, ah = ae + x * p, af + x * q, ag + x * r, ah + x * s
                    x = weight * b[row]
                    be, bf, bg, bh = be + x * p, bf + x * q, bg + x * r, bh + x * s
                    x = weight * c[row]
                    ce, cf, cg, ch = ce + x * p, cf + x * q, cg + x * r, ch + x * s
                    x = weight * d[row]
                    de, df, dg, dh = de + x * p, df + x * q, dg + x * r, dh + x * s
                tile = (ae, af, ag, ah, be, bf, bg, bh, ce, cf, cg, ch, de, df, dg, dh)
                for down in range(_TILE):
                    for across in range(_TILE):
                        sums[i + down, j + across] += tile[_WIDEST_TILE * down + across]
