"""A column as a few codes: a category's own levels, or bins of its numbers."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from covary._data.column import Column, shown_value
from covary._data.table import Batch
from covary._display.blocks import cell_text
from covary._encode.bins import bin_codes
from covary._numeric.arrays import Integers, Vector
from covary._summaries.distribution import Distribution


@dataclass(frozen=True, eq=False)
class Coding:
    column: Column
    cuts: Vector | None = None
    """None for a category. Bins are [a, b)."""
    low: float = np.nan
    high: float = np.nan
    is_binned: bool = False
    """Whether some bin holds more than one value."""

    @classmethod
    def at_cuts(cls, column: Column, distribution: Distribution, cuts: Vector) -> Coding:
        if distribution.rank_error or len(distribution.values) > len(cuts) + 1:
            return cls(column, cuts, distribution.low, distribution.high, True)
        shares_a_bin = (np.diff(cuts.searchsorted(distribution.values, "right")) == 0).any()
        return cls(column, cuts, distribution.low, distribution.high, bool(shares_a_bin))

    @property
    def size(self) -> int:
        return len(self.column.levels) if self.cuts is None else len(self.cuts) + 1

    def codes(self, batch: Batch) -> Integers:
        """From 0 to size − 1, with GAP for gaps."""
        return (
            batch.codes(self.column)
            if self.cuts is None
            else bin_codes(batch.numbers(self.column), self.cuts)
        )

    def labels(self) -> list[str]:
        """Each code's level, value or interval."""
        if self.cuts is None:
            return [cell_text(level, 15) for level in self.column.levels]
        starts = [cell_text(shown_value(self.column, edge), 17) for edge in (self.low, *self.cuts.tolist())]
        if not self.is_binned:
            return starts
        last = f"[{starts[-1]}, {cell_text(shown_value(self.column, self.high), 17)}]"
        return [*(f"[{start}, {stop})" for start, stop in pairwise(starts)), last]
