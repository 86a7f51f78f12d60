"""What a metric must know about all the records before it measures any two."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from covary._data.kinds.rules import unit_for
from covary._numeric.arrays import Matrix, Vector
from covary._summaries.spreads import Spreads
from covary.distance.kernels.extents import measure_extents


class Extent(NamedTuple):
    """A feature without values has a low of +∞ and a high of −∞."""

    low: Vector
    high: Vector
    spreads: Spreads
    records: int
    has_missing: bool
    is_extreme: bool
    """Some difference could overflow or vanish when squared."""

    @classmethod
    def of(cls, block: Matrix) -> Extent:
        out = np.empty((7, len(block)))
        has_missing, is_extreme = measure_extents(block, out)
        return cls(
            low=out[0],
            high=out[1],
            spreads=Spreads(*out[2:]),
            records=block.shape[1],
            has_missing=has_missing,
            is_extreme=is_extreme,
        )

    def merge(self, other: Extent) -> Extent:
        return Extent(
            low=np.minimum(self.low, other.low),
            high=np.maximum(self.high, other.high),
            spreads=self.spreads.merge(other.spreads),
            records=self.records + other.records,
            has_missing=self.has_missing or other.has_missing,
            is_extreme=self.is_extreme or other.is_extreme,
        )

    @property
    def n(self) -> Vector:
        return self.spreads.n

    @property
    def sd(self) -> Vector:
        """0 for a feature without values. Good to a few digits, which tell which feature dominates."""
        return np.sqrt(self.spreads.squares / np.maximum(self.n, 1)) * self.spreads.unit

    def units(self) -> Vector:
        """For each feature, a power of two that brings extreme values near 1."""
        return np.array([unit_for(size) for size in np.maximum(self.high, -self.low).clip(0)])
