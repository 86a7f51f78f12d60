"""Each row's count, ends, mean and spread. A block is columns × rows, so the work runs along axis 0."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from covary._numeric.arrays import Matrix, Vector
from covary._numeric.jit import inlined, kernel

_STRETCH = 256
_LARGEST_PLAIN = 1e100
_SMALLEST_PLAIN = 1e-100
"""A row whose greatest size lies between these is squared as it is. Any other is scaled first."""
_RESCALING = 2.0**600


@dataclass(frozen=True, eq=False)
class RowMoments:
    """`low` and `high` are the values themselves. The sums are of the values times `scale`.

    A row lies whole in one batch, so unlike Spreads these are never merged.
    """

    n: Vector
    low: Vector
    high: Vector
    scale: Vector
    total: Vector
    origin: Vector
    offset: Vector
    """The mean less the origin."""
    squares: Vector
    """The sum of squared deviations from the mean."""

    @classmethod
    def of(cls, block: Matrix) -> RowMoments:
        sums = np.empty((8, block.shape[1]))
        _sum_rows(block, sums)
        return cls(*sums)

    def variance(self, ddof: int) -> Vector:
        """NaN where a row has too few values."""
        return self.squares / np.where(self.n > ddof, self.n - ddof, np.nan)

    def length(self) -> Vector:
        """The Euclidean norm."""
        return np.sqrt(self.squares + self.total * self.origin)


@inlined
def _scale_for(size: float) -> float:
    if size > _LARGEST_PLAIN:
        return 1 / _RESCALING
    if size < _SMALLEST_PLAIN:
        return _RESCALING
    return 1.0


@kernel
def _sum_rows(block: Matrix, sums: Matrix) -> None:
    """Fill `sums`, whose rows are the fields of RowMoments, by the corrected two-pass algorithm."""
    # Each loop runs along a stretch of rows, which vectorises and keeps the sums in the nearest cache.
    for start in range(0, block.shape[1], _STRETCH):
        stop = start + _STRETCH
        n = sums[0][start:stop]
        low = sums[1][start:stop]
        high = sums[2][start:stop]
        scale = sums[3][start:stop]
        total = sums[4][start:stop]
        origin = sums[5][start:stop]
        offset = sums[6][start:stop]
        squares = sums[7][start:stop]
        for row in range(len(n)):
            n[row] = total[row] = offset[row] = squares[row] = 0
            low[row] = np.inf
            high[row] = -np.inf

        for column in range(len(block)):
            values = block[column][start:stop]
            for row in range(len(n)):
                n[row] += values[row] == values[row]
                low[row] = values[row] if values[row] < low[row] else low[row]
                high[row] = values[row] if values[row] > high[row] else high[row]
        for row in range(len(n)):
            scale[row] = _scale_for(max(-low[row], high[row]))

        for column in range(len(block)):
            values = block[column][start:stop]
            for row in range(len(n)):
                total[row] += values[row] * scale[row] if values[row] == values[row] else 0.0
        for row in range(len(n)):
            is_constant = low[row] == high[row]
            origin[row] = low[row] * scale[row] if is_constant else total[row] / n[row]

        for column in range(len(block)):
            values = block[column][start:stop]
            for row in range(len(n)):
                deviation = values[row] * scale[row] - origin[row] if values[row] == values[row] else 0.0
                offset[row] += deviation
                squares[row] += deviation * deviation
        for row in range(len(n)):
            offset[row] /= n[row]
            squares[row] = max(squares[row] - n[row] * offset[row] * offset[row], 0.0)
            if n[row] == 0:
                low[row] = high[row] = np.nan
