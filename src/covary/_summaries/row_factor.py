"""Tall-skinny QR: a few rows with the cross-products of many, and the digits that squaring would lose."""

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
        """The factor of the complete rows of a block of columns × rows."""
        is_complete = ~np.isnan(block).any(axis=0)
        if not is_complete.all():
            block = block.compress(is_complete, axis=1)
        rows = block.T
        return cls(triangle_of(rows) if len(rows) else rows)

    @classmethod
    def to_centre(cls, block: Matrix, weights: Vector | None = None) -> RowFactor:
        """The factor with an intercept in front, for `centred` to take out. Values should lie around zero."""
        block = np.vstack([np.ones(block.shape[1]), block])
        if weights is not None:
            block *= np.sqrt(weights)
        return cls.of(block)

    def merge(self, other: RowFactor) -> RowFactor:
        return RowFactor.of(np.vstack([self.root, other.root]).T)

    def centred(self) -> Matrix:
        """The triangle of the centred columns, from a factor that `to_centre` made."""
        return self.root[1:, 1:]
