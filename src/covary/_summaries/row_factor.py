"""A few rows with the same cross-products as many. They keep the digits that squaring would lose."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from covary._numeric.arrays import Matrix, Vector
from covary._numeric.linalg.spectra import triangle_of


@dataclass(frozen=True, eq=False)
class RowFactor:
    root: Matrix
    """The triangle R of a QR factorisation, so that RᵀR = XᵀX."""

    @classmethod
    def of(cls, block: Matrix) -> RowFactor:
        """Of the complete rows of a block of columns × rows."""
        complete = ~np.isnan(block).any(axis=0)
        rows = (block if complete.all() else block.compress(complete, axis=1)).T
        return cls(triangle_of(rows) if len(rows) else rows)

    @classmethod
    def to_centre(cls, block: Matrix, weights: Vector | None = None) -> RowFactor:
        """With a column of ones in front, which `centred` takes out. The values should lie around zero."""
        block = np.vstack([np.ones(block.shape[1]), block])
        return cls.of(block if weights is None else block * np.sqrt(weights))

    def merge(self, other: RowFactor) -> RowFactor:
        return RowFactor.of(np.vstack([self.root, other.root]).T)

    def centred(self) -> Matrix:
        return self.root[1:, 1:]
