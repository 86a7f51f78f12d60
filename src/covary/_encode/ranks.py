"""Dense ranks: each row's index among a column's sorted distinct values."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from covary._numeric.arrays import Integers, Vector, read_only
from covary._numeric.sorting import dense_ranks


@dataclass(frozen=True, eq=False)
class Ranked:
    codes: Integers
    """For each row, its index among the distinct values, as int32, or MISSING."""
    counts: Integers
    """The rows that each distinct value has, as int32."""
    present: int

    @classmethod
    def of(cls, values: Vector, codes: Integers | None = None) -> Ranked:
        """The dense ranks of `values`, written into `codes` if that is given."""
        if codes is None:
            codes = np.empty(len(values), np.int32)
        counts = dense_ranks(read_only(values), codes)
        return cls(codes, counts, int(counts.sum()))

    def mid_ranks(self) -> Vector:
        """For each distinct value, the mean of its rows' ranks, counting from 1."""
        return np.cumsum(self.counts, dtype=np.float64) - (self.counts - 1) / 2
