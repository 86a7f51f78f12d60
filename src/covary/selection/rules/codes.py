"""Numbers that only stand for the levels of a category in the same table."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from covary._data.column import Column
from covary._data.table import Batch
from covary._numeric.arrays import Vector
from covary._summaries.summary import SummaryTuple
from covary.selection.candidates import Candidates
from covary.selection.closeness import Closeness

_LEAST_CLOSENESS = 0.5
"""A code of many values is binned for its strength, which then falls short of 1."""
_LEAST_COVERAGE = 0.95
_ROWS_A_LEVEL = 2
"""Levels of one row each would match any numbers."""


@dataclass(frozen=True, eq=False)
class _LevelRanges:
    """A number's least and greatest value in each level of a category."""

    low: Vector
    high: Vector

    @classmethod
    def of(cls, batch: Batch, category: Column, number: Column) -> _LevelRanges:
        codes = batch.codes(category)
        values = batch.numbers(number)
        has_both = (codes >= 0) & ~np.isnan(values)

        low = np.full(len(category.levels), np.inf)
        high = -low
        np.minimum.at(low, codes[has_both], values[has_both])
        np.maximum.at(high, codes[has_both], values[has_both])
        return cls(low, high)

    def merge(self, other: _LevelRanges) -> _LevelRanges:
        return _LevelRanges(np.minimum(self.low, other.low), np.maximum(self.high, other.high))

    def is_code(self) -> bool:
        """Whether each level has one whole number, which no other level has."""
        has_rows = self.low <= self.high
        values = self.low[has_rows]
        is_one_to_one = (values == self.high[has_rows]).all() and len(np.unique(values)) == len(values)
        return bool(is_one_to_one and (values == values.round()).all())


def drop_codes(candidates: Candidates) -> dict[int, str]:
    """A model would read a code's order and size, which mean nothing, so its category is what stays."""
    closeness = candidates.closeness
    columns = closeness.columns
    categories = sorted(np.flatnonzero(~closeness.is_numeric).tolist(), key=lambda index: columns[index].name)
    suspects = [
        (category, number)
        for category in categories
        for number in np.flatnonzero(closeness.absolute[category] >= _LEAST_CLOSENESS).tolist()
        if _may_be_code(closeness, category, number)
    ]
    if not suspects:
        return {}

    pairs = [(columns[category], columns[number]) for category, number in suspects]
    used = candidates.columns_at(np.unique(suspects).tolist())
    ranges = candidates.source.fold(partial(_level_ranges, pairs), used, label="Looking for codes").parts
    return {
        number: f"a numeric code for {columns[category].name!r}"
        for (category, number), each in zip(suspects, ranges, strict=True)
        if each.is_code()
    }


def _may_be_code(closeness: Closeness, category: int, number: int) -> bool:
    labels = closeness.columns[category]
    numbers = closeness.columns[number]
    if numbers.storage not in ("integer", "float") or (numbers.labelled and labels.storage != "text"):
        return False
    needed = max(_LEAST_COVERAGE * closeness.n_present[number], _ROWS_A_LEVEL * len(labels.levels))
    return bool(closeness.n_shared[category, number] >= needed)


def _level_ranges(pairs: Sequence[tuple[Column, Column]], batch: Batch) -> SummaryTuple:
    return SummaryTuple(tuple(_LevelRanges.of(batch, category, number) for category, number in pairs))
