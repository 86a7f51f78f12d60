"""The sparse design of some rows: a hat basis for each grid of one or two axes, and its products."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from covary._numeric.arrays import Integers, Matrix, Vector, read_only
from covary._numeric.jit import kernel
from covary.gam.basis.axes import Axis, Strip

Grid: TypeAlias = tuple[Axis, ...]
"""No axis for the intercept, one for a curve and two for a pair. The last axis's cells are neighbours."""


def cells_in(grid: Grid) -> int:
    return math.prod(axis.size for axis in grid)


def spans_of(sizes: Sequence[int]) -> list[slice]:
    """Where each of these blocks lies, when they are laid end to end."""
    ends = np.cumsum(sizes, dtype=np.intp).tolist()
    return [slice(end - size, end) for size, end in zip(sizes, ends, strict=True)]


@dataclass(frozen=True, eq=False)
class Design:
    """Each product is taken with one spare cell, for the 0 that the last cell's strip puts beyond it."""

    strips: list[Strip]
    """Their cells are numbered through all the grids."""
    size: int

    @classmethod
    def of(cls, grids: Sequence[Grid], values: Matrix) -> Design:
        return cls([], 0).extended(grids, values)

    def extended(self, grids: Sequence[Grid], values: Matrix) -> Design:
        strips = list(self.strips)
        size = self.size
        for grid in grids:
            for strip in _strips_of(grid, values):
                np.add(strip.cell, np.uint32(size), out=strip.cell)
                strips.append(strip)
            size += cells_in(grid)
        return Design(strips, size)

    def take(self, rows: Integers) -> Design:
        strips = [Strip(cell[rows], lower[rows], upper[rows]) for cell, lower, upper in self.strips]
        return Design(strips, self.size)

    def times(self, effects: Vector) -> Vector:
        """Xβ."""
        padded = np.append(effects, 0.0)
        result = np.zeros(len(self.strips[0].cell))
        for strip in self.strips:
            _gather(*strip, padded, result)
        return result

    def sums(self, values: Vector) -> Vector:
        """Xᵀv."""
        return self.sums_by(np.zeros(len(values), np.intp), 1, values)[0]

    def sums_by(self, buckets: Integers, count: int, values: Vector) -> Matrix:
        """Xᵀv within each of `count` buckets of rows."""
        sums = np.zeros((self.size + 1, count))
        for strip in self.strips:
            _scatter(*strip, read_only(values), read_only(buckets), sums)
        return sums[:-1].T

    def gram(self, weights: Vector) -> Matrix:
        """XᵀWX."""
        half = np.zeros((self.size + 1, self.size + 1))
        for index, (cell, lower, upper) in enumerate(self.strips):
            weighted = Strip(cell, lower * weights, upper * weights)
            for other in self.strips[:index]:
                _add_products(*weighted, *other, 1.0, half)
            _add_products(*weighted, cell, lower, upper, 0.5, half)
        return half[:-1, :-1] + half[:-1, :-1].T


def _strips_of(grid: Grid, values: Matrix) -> list[Strip]:
    if not grid:
        rows = values.shape[1]
        return [Strip(np.zeros(rows, np.uint32), np.ones(rows), np.zeros(rows))]
    inner = grid[-1].locate(values)
    if len(grid) == 1:
        return [inner]

    outer = grid[0].locate(values)
    sides = [(outer.cell, outer.lower)]
    if not grid[0].feature.is_nominal:
        sides.append((np.minimum(outer.cell + np.uint32(1), np.uint32(grid[0].size - 1)), outer.upper))
    stride = np.uint32(grid[1].size)
    return [Strip(cell * stride + inner.cell, side * inner.lower, side * inner.upper) for cell, side in sides]


@kernel
def _gather(cell: Integers, lower: Vector, upper: Vector, effects: Vector, result: Vector) -> None:
    for row in range(len(result)):
        result[row] += lower[row] * effects[cell[row]] + upper[row] * effects[cell[row] + np.uint32(1)]


@kernel
def _scatter(
    cell: Integers, lower: Vector, upper: Vector, values: Vector, buckets: Integers, sums: Matrix
) -> None:
    for row in range(len(values)):
        bucket = np.uint64(buckets[row])
        sums[cell[row], bucket] += lower[row] * values[row]
        sums[cell[row] + np.uint32(1), bucket] += upper[row] * values[row]


@kernel
def _add_products(
    cell: Integers,
    lower: Vector,
    upper: Vector,
    other_cell: Integers,
    other_lower: Vector,
    other_upper: Vector,
    factor: float,
    gram: Matrix,
) -> None:
    one = np.uint32(1)  # Unsigned indices spare the check for negative ones.
    for row in range(len(cell)):
        i = cell[row]
        j = other_cell[row]
        top = lower[row] * factor
        bottom = upper[row] * factor
        left = other_lower[row]
        right = other_upper[row]
        gram[i, j] += top * left
        gram[i, j + one] += top * right
        gram[i + one, j] += bottom * left
        gram[i + one, j + one] += bottom * right
