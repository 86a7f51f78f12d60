"""Which group each row is in, and the sums by group behind a balance table."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from covary._data.column import Level
from covary._encode.design.features import Category
from covary._encode.design.rows import DesignRows
from covary._numeric.arrays import Integers, Matrix, Vector
from covary._summaries.summary import SummaryTuple, Total
from covary.comparison.fit.products import CrossProducts
from covary.comparison.question import Question

HALVES: list[Level] = ["lower half", "upper half"]


@dataclass(frozen=True, eq=False, kw_only=True)
class ComparedGroups:
    """The reference is group 0, and the others follow their contrasts. A slope has two halves."""

    levels: list[Level]
    coordinates: Integers
    """Of each group's dummy, or the slope's one term."""
    row: int
    """Of `by`, among a batch's codes or, for a slope, its values."""
    midpoint: float | None
    numbers: Integers
    """The rows of the given numbers, among a batch's values."""
    size: int

    @classmethod
    def of(cls, question: Question, products: CrossProducts) -> ComparedGroups:
        by = question.by
        reader = products.stats.reader
        design = reader.design
        first = design.spans[by].start
        coordinates = products.coordinates[products.by]
        numbers = np.array([design.spans[each].start - 1 for each in design.numeric if each is not by], int)

        if isinstance(by, Category):
            coordinates = np.append(first + by.levels.index(products.reference), coordinates)
            levels = [by.levels[coordinate - first] for coordinate in coordinates]
            row = design.categories.index(by)
            midpoint = None
        else:
            levels = HALVES
            row = first - 1
            midpoint = question.midpoint / reader.unit[row] - reader.origin[row]
        return cls(
            levels=levels,
            coordinates=coordinates,
            row=row,
            midpoint=midpoint,
            numbers=numbers,
            size=design.size,
        )

    def __len__(self) -> int:
        return len(self.levels)

    def indices(self, rows: DesignRows) -> Integers:
        """Each row's group."""
        if self.midpoint is not None:
            return (rows.values[self.row] > self.midpoint).astype(np.intp)
        index_of = np.zeros(self.size, np.intp)
        index_of[self.coordinates] = np.arange(len(self))
        return index_of.take(rows.codes[self.row])

    def dummies(self, rows: DesignRows) -> Matrix:
        """Groups × rows."""
        if self.midpoint is not None:
            return (self.indices(rows) == np.arange(len(self))[:, None]).astype(float)
        return (rows.codes[self.row] == self.coordinates.astype(np.int32)[:, None]).astype(float)

    def summarise(self, rows: DesignRows, dummies: Matrix) -> SummaryTuple:
        """The fields of `ComparedSums`."""
        weighted = rows.weighted(dummies)
        counts = dummies.sum(axis=1)
        totals = counts if rows.weights is None else weighted.sum(axis=1)
        squared_weights = counts if rows.weights is None else weighted @ rows.weights

        numbers = rows.values[self.numbers]
        sums = np.dot(numbers, weighted.T)
        squares = np.dot(np.square(numbers, out=numbers), weighted.T)
        # For groups, the first pass has already crossed them with the levels.
        upper = 0.0 if self.midpoint is None else rows.weighted_sum(weighted[1], self.size)
        return SummaryTuple(tuple(map(Total, (counts, totals, squared_weights, sums, squares, upper))))


@dataclass(frozen=True, eq=False)
class ComparedSums:
    """The last axis is the group's."""

    counts: Vector
    weights: Vector
    squared_weights: Vector
    sums: Matrix
    """Of the given numbers."""
    squares: Matrix
    upper_half: Vector
    """For a slope, the sum of each of the design's coordinates in the upper half."""

    def sizes(self, weights_are_counts: bool) -> Vector:
        """How many rows each group counts as."""
        return self.weights if weights_are_counts else self.counts

    def effective_sizes(self, weights_are_counts: bool) -> Vector:
        """Kish's, where the weights are not counts."""
        if weights_are_counts:
            return self.weights
        return self.weights**2 / np.where(self.counts > 0, self.squared_weights, 1.0)
