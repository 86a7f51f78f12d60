"""The sparse design of some rows: a hat basis for each grid of one or two axes, and its products."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from itertools import islice
from typing import TypeAlias

import numpy as np

from covary._numeric import threads
from covary._numeric.arrays import Integers, Matrix, Vector, read_only
from covary._numeric.jit import kernel
from covary.gam.basis.axes import Axis, Strip

Grid: TypeAlias = tuple[Axis, ...]
"""No axis for the intercept, one for a curve and two for a pair. The last axis's cells are neighbours."""

_STRIPS_A_BAND = 4
_PRODUCTS_A_STEP = 10  # So that threads are woken only for a millisecond of work or more.


def cells_in(grid: Grid) -> int:
    return math.prod(axis.size for axis in grid)


def spans_of(sizes: Sequence[int]) -> list[slice]:
    """Where each of these blocks lies, when they are laid end to end."""
    ends = np.cumsum(sizes, dtype=np.intp).tolist()
    return [slice(end - size, end) for size, end in zip(sizes, ends, strict=True)]


def block_diagonal(blocks: Sequence[Matrix]) -> Matrix:
    """SciPy's own spends a twelfth of a small fit on checking its arguments."""
    heights, widths = zip(*(block.shape for block in blocks), strict=True)
    matrix = np.zeros((sum(heights), sum(widths)))
    for block, rows, columns in zip(blocks, spans_of(heights), spans_of(widths), strict=True):
        matrix[rows, columns] = block
    return matrix


@dataclass(frozen=True, eq=False)
class CellDesign:
    """Strips × rows. The cells are numbered through all the grids.

    Each product is taken with one spare cell, for the 0 that the last cell's strip puts beyond it.
    """

    cell: Integers
    lower: Matrix
    upper: Matrix
    size: int

    @classmethod
    def of(cls, grids: Sequence[Grid], values: Matrix) -> CellDesign:
        shape = (sum(map(_count_strips, grids)), values.shape[1])
        design = cls(np.empty(shape, np.uint32), np.empty(shape), np.empty(shape), sum(map(cells_in, grids)))
        strips = map(Strip, design.cell, design.lower, design.upper)
        for grid, cells in zip(grids, spans_of(list(map(cells_in, grids))), strict=True):
            own = list(islice(strips, _count_strips(grid)))
            _fill_strips(grid, values, own)
            for strip in own:
                np.add(strip.cell, np.uint32(cells.start), out=strip.cell)
        return design

    def take(self, rows: Integers) -> CellDesign:
        return CellDesign(
            self.cell.take(rows, 1), self.lower.take(rows, 1), self.upper.take(rows, 1), self.size
        )

    def times(self, effects: Vector) -> Vector:
        """Xβ."""
        result = np.zeros(self.cell.shape[1])
        _gather(self.cell, self.lower, self.upper, np.append(effects, 0.0), result)
        return result

    def sums(self, values: Vector) -> Vector:
        """Xᵀv."""
        return self.sums_by(np.zeros(len(values), np.intp), 1, values)[0]

    def sums_by(self, buckets: Integers, count: int, values: Vector) -> Matrix:
        """Xᵀv within each of `count` buckets of rows."""
        sums = np.zeros((count, self.size + 1))
        _scatter(self.cell, self.lower, self.upper, read_only(values), read_only(buckets), sums)
        return sums[:, :-1]

    def gram(self, weights: Vector) -> Matrix:
        """XᵀWX. Threads fill its lower triangle in bands, one for each few strips."""
        count, rows = self.cell.shape
        spans = threads.spans(count, _STRIPS_A_BAND)[::-1]
        work = rows * count**2 / _PRODUCTS_A_STEP
        gram = np.zeros((self.size, self.size))
        for band in threads.in_threads(partial(self._band, read_only(weights)), spans, work=work):
            first = band.shape[1] - len(band)
            band = band[: self.size - first, : self.size]
            stop = band.shape[1]
            gram[first:stop, :stop] += band
            gram[:stop, first:stop] += band.T
        return gram

    def _band(self, weights: Vector, span: tuple[int, int]) -> Matrix:
        """The rows of these strips' cells, up to the diagonal. In a row, later strips have later cells."""
        start, stop = span
        last = int(self.cell[stop - 1].max(initial=0)) + 1
        first = int(self.cell[start].min(initial=last))
        band = np.zeros((last + 1 - first, last + 1))
        _add_products(self.cell, self.lower, self.upper, weights, start, stop, first, band)
        return band


def _count_strips(grid: Grid) -> int:
    """A row of a pair lies between two of the first axis's knots, or at one of its levels."""
    return 2 if len(grid) == 2 and not grid[0].feature.is_nominal else 1


def _fill_strips(grid: Grid, values: Matrix, strips: list[Strip]) -> None:
    if not grid:
        for array, constant in zip(strips[0], (0, 1, 0), strict=True):
            array.fill(constant)
    elif len(grid) == 1:
        grid[0].locate(values, out=strips[0])
    else:
        outer, inner = (axis.locate(values) for axis in grid)
        next_cell = np.minimum(outer.cell + np.uint32(1), np.uint32(grid[0].size - 1))
        for strip, cell, side in zip(strips, (outer.cell, next_cell), outer[1:], strict=False):
            np.add(cell * np.uint32(grid[1].size), inner.cell, out=strip.cell)
            np.multiply(side, inner.lower, out=strip.lower)
            np.multiply(side, inner.upper, out=strip.upper)


# Unsigned indices spare the check for negative ones.


@kernel
def _gather(cell: Integers, lower: Matrix, upper: Matrix, effects: Vector, result: Vector) -> None:
    for strip in range(len(cell)):
        for row in range(len(result)):
            i = cell[strip, row]
            result[row] += lower[strip, row] * effects[i] + upper[strip, row] * effects[i + np.uint32(1)]


@kernel
def _scatter(
    cell: Integers, lower: Matrix, upper: Matrix, values: Vector, buckets: Integers, sums: Matrix
) -> None:
    for strip in range(len(cell)):
        for row in range(len(values)):
            bucket = np.uint64(buckets[row])
            i = cell[strip, row]
            sums[bucket, i] += lower[strip, row] * values[row]
            sums[bucket, i + np.uint32(1)] += upper[strip, row] * values[row]


@kernel
def _add_products(
    cell: Integers,
    lower: Matrix,
    upper: Matrix,
    weights: Vector,
    start: int,
    stop: int,
    first_cell: int,
    band: Matrix,
) -> None:
    """Each of these strips times those before it, and half of itself."""
    one = np.uint32(1)
    offset = np.uint32(first_cell)
    for strip in range(start, stop):
        for other in range(strip + 1):
            factor = 0.5 if other == strip else 1.0
            for row in range(len(weights)):
                i = cell[strip, row] - offset
                j = cell[other, row]
                weight = weights[row] * factor
                top = lower[strip, row] * weight
                bottom = upper[strip, row] * weight
                left = lower[other, row]
                right = upper[other, row]
                band[i, j] += top * left
                band[i, j + one] += top * right
                band[i + one, j] += bottom * left
                band[i + one, j + one] += bottom * right
