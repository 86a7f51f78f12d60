"""The columns that `select` compares, and which of them it would rather keep."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np

from covary._data.column import Column
from covary._engine.source import Source
from covary._numeric.arrays import Vector
from covary._summaries.distribution import Distribution
from covary.selection.closeness import Closeness
from covary.selection.relevance import Relevance

MERIT_DECIMALS = 9
"""Merits that agree to this many decimals are a tie, which rounding must not decide."""
_KURTOSIS_DECIMALS = 7


@dataclass(frozen=True, eq=False)
class Candidates:
    """The rules name each column by its index in `closeness`."""

    source: Source
    closeness: Closeness
    relevance: Relevance
    preference: Mapping[int, int] | None = None
    """Each column's turn in forward selection, which outranks its merits alone."""

    def columns_at(self, indices: Iterable[int]) -> list[Column]:
        return [self.closeness.columns[index] for index in indices]

    def coverage_discount(self, indices: list[int]) -> Vector:
        """A column says nothing about the rows that it lacks, and explained variance goes as strength²."""
        n_present = self.closeness.n_present
        return np.sqrt(n_present[indices] / max(n_present.max(initial=0), 1))

    def best_first(self, indices: Iterable[int]) -> list[int]:
        """Order columns by what they hold, never by where they stand. Names part what nothing else can."""
        if self.preference is not None:
            return sorted(indices, key=self.preference.__getitem__)
        keys = self._merit_keys(list(indices))

        # A shape costs a sort, so it is found only where the merits tie.
        key_counts = Counter(keys.values())
        tied = [index for index, key in keys.items() if key_counts[key] > 1]
        if tied:
            shapes = self.source.each_distribution(self.columns_at(tied), _shape_key)
            for index, shape in zip(tied, shapes, strict=True):
                keys[index] += shape
        return sorted(keys, key=lambda index: (keys[index], self.closeness.columns[index].name))

    def _merit_keys(self, indices: list[int]) -> dict[int, tuple[float, ...]]:
        """Sort keys: the most relevant, then the fullest, with the most levels, and least like the others."""
        columns = self.columns_at(indices)
        discount = self.coverage_discount(indices)
        merits = [
            self.relevance.strengths(columns) * discount,
            self.relevance.correlations(columns) * discount,
            discount,
            [len(column.levels) or math.inf for column in columns],
            -self.closeness.absolute[indices].sum(axis=1),
        ]
        keys = -np.array(merits).round(MERIT_DECIMALS).T
        return {index: tuple(key) for index, key in zip(indices, keys.tolist(), strict=True)}


def _shape_key(column: Column, distribution: Distribution) -> tuple[float, float]:
    """Prefer more distinct values, and then lighter tails. Neither depends on units or on levels' names."""
    if column.labelled:
        concentration = float(distribution.counts @ distribution.counts)
    else:
        concentration = distribution.moments.kurtosis(sample=False)
    return -distribution.distinct, round(float(np.nan_to_num(concentration)), _KURTOSIS_DECIMALS)
