"""How many rows stay complete as columns are added one by one."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from covary._numeric.arrays import Array, Integers, Mask


@dataclass(frozen=True, eq=False)
class CompleteCounts:
    """The complete cases of each leading run of some columns, in a fixed order."""

    rows: int
    """The rows that count, such as those that have a target."""
    complete: Integers
    """Entry k is how many of them have a value in all of columns 0 to k, so it never rises."""

    @classmethod
    def of(cls, eligible: Mask, present: Iterable[Mask]) -> CompleteCounts:
        """Count among the `eligible` rows. `present` marks each column's rows that have a value."""
        is_complete = eligible.copy()
        counts = []
        for has_value in present:
            is_complete &= has_value
            counts.append(np.count_nonzero(is_complete))
        return cls(int(np.count_nonzero(eligible)), np.array(counts, np.int64))

    @classmethod
    def upper_bound(cls, rows: int, n_missing: Array) -> CompleteCounts:
        """The most that can be complete: as if the columns were missing in the same rows."""
        return cls(rows, rows - np.maximum.accumulate(n_missing))

    @classmethod
    def lower_bound(cls, rows: int, n_missing: Array) -> CompleteCounts:
        """The fewest that can be complete (Bonferroni's bound): as if no row lacked two values."""
        return cls(rows, np.maximum(rows - np.cumsum(n_missing), 0))

    def merge(self, other: CompleteCounts) -> CompleteCounts:
        return CompleteCounts(self.rows + other.rows, self.complete + other.complete)

    def share(self, columns: int) -> float:
        """The share of the rows that is complete in the first so many columns."""
        return int(self.complete[columns - 1]) / self.rows if columns else 1.0
