"""A column as a few codes: a category's levels, or bins of its numbers."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from covary._data.column import Column, shown_value
from covary._data.table import Batch
from covary._display.blocks import ROUND_TRIP_DIGITS, cell_text
from covary._encode.bins import bin_codes
from covary._numeric.arrays import Integers, Vector
from covary._summaries.distribution import Distribution

_LEVEL_DIGITS = 15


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
        return cls(column, cuts, distribution.low, distribution.high, _share_a_bin(distribution, cuts))

    @property
    def size(self) -> int:
        return len(self.column.levels) if self.cuts is None else len(self.cuts) + 1

    def codes(self, batch: Batch) -> Integers:
        """Each row's code, from 0 to size − 1, or MISSING."""
        if self.cuts is None:
            return batch.codes(self.column)
        return bin_codes(batch.numbers(self.column), self.cuts)

    def labels(self) -> list[str]:
        """Each code's level, value or interval."""
        if self.cuts is None:
            return [cell_text(level, _LEVEL_DIGITS) for level in self.column.levels]
        starts = [self._edge_text(edge) for edge in (self.low, *self.cuts.tolist())]
        if not self.is_binned:
            return starts
        half_open = [f"[{start}, {stop})" for start, stop in pairwise(starts)]
        return [*half_open, f"[{starts[-1]}, {self._edge_text(self.high)}]"]

    def _edge_text(self, edge: float) -> str:
        return cell_text(shown_value(self.column, edge), ROUND_TRIP_DIGITS)


def _share_a_bin(distribution: Distribution, cuts: Vector) -> bool:
    """Whether any two distinct values fall in the same bin."""
    if distribution.rank_error or len(distribution.values) > len(cuts) + 1:
        return True
    codes = cuts.searchsorted(distribution.values, "right")
    return bool((np.diff(codes) == 0).any())
