"""What a metric must know about all the records before it measures any two."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from covary._numeric.arrays import Matrix, Vector
from covary.distance.kernels.surveying import survey


class Extent(NamedTuple):
    """A feature without values has a low of +∞ and a high of −∞."""

    low: Vector
    high: Vector
    n: Vector
    mean: Vector
    sd: Vector
    """Good to a few digits, which is enough to tell which feature dominates."""
    records: int
    has_missing: bool
    is_extreme: bool
    """Some difference could overflow or vanish when squared."""

    @classmethod
    def of(cls, block: Matrix) -> Extent:
        out = np.empty((5, len(block)))
        has_missing, smallest, largest = survey(block, out)
        is_extreme = smallest < 1e-100 or largest > 1e100
        return cls(out[0], out[1], out[2], out[3], out[4], block.shape[1], has_missing, is_extreme)

    def merge(self, other: Extent) -> Extent:
        n = self.n + other.n
        p, q = self.n / np.maximum(n, 1), other.n / np.maximum(n, 1)
        between = (self.mean / 2 - other.mean / 2) * (2 * np.sqrt(p * q))
        return Extent(
            np.minimum(self.low, other.low),
            np.maximum(self.high, other.high),
            n,
            p * self.mean + q * other.mean,
            np.hypot(np.hypot(np.sqrt(p) * self.sd, np.sqrt(q) * other.sd), between),
            self.records + other.records,
            self.has_missing or other.has_missing,
            self.is_extreme or other.is_extreme,
        )
