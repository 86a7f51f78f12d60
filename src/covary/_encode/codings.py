"""A column as a few codes: a category's levels, or bins of its numbers."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from covary._data.column import Column, shown_value
from covary._data.table import Batch
from covary._display.blocks import ROUND_TRIP_DIGITS, cell_text
from covary._display.notation import level_text
from covary._encode.bins import bin_codes, frequency_starts
from covary._numeric.arrays import Integers, Vector
from covary._summaries.distribution import Distribution

_VALUE_DIGITS = 7
_SLACK = 0.15
"""The share of a bin's rows that may go to its neighbour, for the sake of a round cut."""
_TIME_ROUNDING = 1e-11
"""In days, about a microsecond."""


@dataclass(frozen=True, eq=False)
class Coding:
    column: Column
    cuts: Vector | None = None
    """None for a category. Bins are [a, b)."""
    low: float = np.nan
    high: float = np.nan
    is_binned: bool = False
    """Whether some bin holds more than one value."""
    whole: bool = False
    """Whether every value is a whole number."""

    @classmethod
    def at_cuts(cls, column: Column, distribution: Distribution, cuts: Vector) -> Coding:
        is_binned = _share_a_bin(distribution, cuts)
        return cls(column, cuts, distribution.low, distribution.high, is_binned, distribution.whole)

    @classmethod
    def readable(cls, column: Column, distribution: Distribution, bins: int) -> Coding:
        """A category's levels, or bins of nearly equal frequency whose cuts are short to write."""
        if column.labelled:
            return cls(column)
        starts = frequency_starts(distribution, bins)
        exact = cls.at_cuts(column, distribution, distribution.values[starts])
        if not exact.is_binned or not len(starts):
            return exact
        return cls.at_cuts(column, distribution, _round_cuts(column, distribution, starts))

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
            return [level_text(level) for level in self.column.levels]
        starts = [self._edge_text(edge) for edge in (self.low, *self.cuts.tolist())]
        if not self.is_binned:
            return starts
        half_open = [f"[{start}, {stop})" for start, stop in pairwise(starts)]
        return [*half_open, f"[{starts[-1]}, {self._edge_text(self.high)}]"]

    def starts(self) -> list[str]:
        """Each code's level or value, or where its bin starts. Cutting at these gives the same bins."""
        if self.cuts is None:
            return self.labels()
        notation = self.column.notation
        cuts = self.cuts.tolist()
        if not self.is_binned:
            rounded = notation.texts([self.low, *cuts], digits=_VALUE_DIGITS)
            return rounded if len(set(rounded)) == self.size else list(map(notation.exact, [self.low, *cuts]))
        width = (cuts[0] if cuts else self.high) - self.low
        return list(map(notation.exact, [notation.roundest(self.low - _SLACK * width, self.low), *cuts]))

    def ranges(self) -> list[str]:
        """Each code's level or value, or its bin in words: '69 to 71'."""
        if self.cuts is None or not self.is_binned:
            return self.starts()
        return self.column.notation.ranges(self.cuts.tolist(), whole=self.whole)

    def _edge_text(self, edge: float) -> str:
        return cell_text(shown_value(self.column, edge), ROUND_TRIP_DIGITS)


def _round_cuts(column: Column, distribution: Distribution, starts: Integers) -> Vector:
    """For each start, the roundest cut that moves only a few rows across it."""
    values = distribution.values
    cumulative = distribution.cumulative
    rows = np.diff(cumulative[[0, *starts, -1]])
    slack = _SLACK * np.minimum(rows[:-1], rows[1:])
    lowest = values[cumulative.searchsorted(cumulative[starts] - slack) - 1]
    highest = values[cumulative.searchsorted(cumulative[starts] + slack, "right") - 1]
    cuts = np.array(list(map(column.notation.roundest, lowest.tolist(), highest.tolist())))
    if column.storage != "datetime" and column.span is None:
        return cuts
    # A time that misses its cut only by rounding belongs on it.
    return np.minimum(cuts, values[values.searchsorted(cuts - _TIME_ROUNDING)])


def _share_a_bin(distribution: Distribution, cuts: Vector) -> bool:
    """Whether any two distinct values fall in the same bin."""
    if distribution.rank_error or len(distribution.values) > len(cuts) + 1:
        return True
    codes = cuts.searchsorted(distribution.values, "right")
    return bool((np.diff(codes) == 0).any())
