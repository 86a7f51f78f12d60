"""The table of level counts: each combination of levels that occurs is a cell, with its rows' totals."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from covary._numeric.arrays import Integers, Mask, Matrix, Vector
from covary._numeric.jit import kernel
from covary._summaries.level_totals import LevelTotals

_ROWS_A_DENSE_CELL = 4
"""With this many rows for each possible cell, a batch is counted in a dense table."""
_MOST_LOOSE_CELLS = 1 << 21
_MOST_PARTS = 256


@dataclass(frozen=True, eq=False)
class Cells:
    """A combination may occur more than once, and its totals then add up."""

    spans: tuple[range, ...]
    """The numbers of each column's levels."""
    codes: Integers
    """Columns × cells."""
    totals: Matrix
    """Quantities × cells. The first is the weight."""
    known_starts: Integers | None = None

    @property
    def count(self) -> int:
        return self.codes.shape[1]

    @property
    def weights(self) -> Vector:
        return self.totals[0]

    @property
    def n_levels(self) -> int:
        return max(span.stop for span in self.spans)

    @cached_property
    def starts(self) -> Integers:
        """Where each level of the first column begins, and the last ends, once the cells are `grouped`."""
        return _starts(self.codes[0], self.spans[0]) if self.known_starts is None else self.known_starts

    def level_sums(self, values: Vector) -> Vector:
        """Each level's total of a value that each cell has."""
        return LevelTotals.of(self.n_levels, self.codes, values[None]).sums()[0]

    def select(self, columns: Sequence[int]) -> Cells:
        """The same cells, told apart by these columns alone. Levels keep their numbers."""
        if list(columns) == list(range(len(columns))):
            return replace(self, spans=self.spans[: len(columns)], codes=self.codes[: len(columns)])
        return Cells(tuple(self.spans[column] for column in columns), self.codes[list(columns)], self.totals)

    def where(self, is_wanted: Mask) -> Cells:
        return self if is_wanted.all() else self._take(np.flatnonzero(is_wanted))

    def grouped(self, column: int = 0) -> Cells:
        """In the order of one column's levels."""
        return self.sorting(column).cells

    def sorting(self, column: int = 0) -> Sorting:
        """By a stable counting sort."""
        order = np.empty(self.count, np.intp)
        span = self.spans[column]
        starts = _starts(self.codes[column], span)
        _place_in_order(self.codes[column], span.start, starts.copy(), order)
        return Sorting(self.codes, order, self._take(order, starts if column == 0 else None))

    def distinct(self) -> Cells:
        """Each combination once, grouped by the first column."""
        if not self.count:
            return self
        cells = self
        for column in reversed(range(len(self.spans))):
            cells = cells.grouped(column)
        differs = (cells.codes[:, 1:] != cells.codes[:, :-1]).any(axis=0)
        firsts = np.flatnonzero(np.append(True, differs))
        return Cells(self.spans, cells.codes.take(firsts, axis=1), np.add.reduceat(cells.totals, firsts, 1))

    def coarsening(self, fine: int, coarse: int, among: Mask | None = None) -> Integers | None:
        """For each level of `fine`, the one level of `coarse` that it lies in. None if it is not nested.

        A level without cells has −1.
        """
        parents = np.full(self.n_levels, -1, np.int32)
        is_counted = np.ones(self.count, bool) if among is None else among
        if not _find_parents(self.codes[fine], self.codes[coarse], is_counted, parents):
            return None
        return parents[self.spans[fine].start : self.spans[fine].stop]

    def _take(self, indices: Integers, starts: Integers | None = None) -> Cells:
        return Cells(self.spans, self.codes.take(indices, axis=1), self.totals.take(indices, axis=1), starts)


class Sorting(NamedTuple):
    unsorted_codes: Integers
    order: Integers
    cells: Cells


@dataclass(frozen=True, eq=False)
class CellTable:
    """Cells as a summary. Repeats are added up whenever it has doubled, so the work stays linear."""

    parts: tuple[Cells, ...]

    @classmethod
    def of(cls, spans: tuple[range, ...], codes: Integers, totals: Matrix) -> CellTable:
        """From a batch's codes and quantities, each with a column for every row."""
        shape = [len(span) for span in spans]
        if _ROWS_A_DENSE_CELL * math.prod(shape) > codes.shape[1]:
            return cls((Cells(spans, codes, totals),))

        firsts = np.array([[span.start] for span in spans], np.int32)
        indices = np.ravel_multi_index(tuple(codes - firsts), shape)
        present = np.flatnonzero(np.bincount(indices))
        sums = np.array([np.bincount(indices, quantity)[present] for quantity in totals], float)
        return cls((Cells(spans, np.array(np.unravel_index(present, shape), np.int32) + firsts, sums),))

    def merge(self, other: CellTable) -> CellTable:
        merged = CellTable(self.parts + other.parts)
        n_loose = sum(part.count for part in merged.parts[1:])
        if n_loose > max(merged.parts[0].count, _MOST_LOOSE_CELLS) or len(merged.parts) > _MOST_PARTS:
            return CellTable((merged._joined().distinct(),))
        return merged

    def sorting(self, earlier: Sorting | None = None) -> Sorting:
        """All the cells, grouped. A pass over the same rows mostly finds them as the `earlier` one did."""
        if earlier is None or not self._has_codes(earlier.unsorted_codes):
            return self._joined().sorting()
        totals = np.concatenate([part.totals for part in self.parts], axis=1).take(earlier.order, axis=1)
        return earlier._replace(cells=replace(earlier.cells, totals=totals))

    def _has_codes(self, codes: Integers) -> bool:
        pieces = np.split(codes, np.cumsum([part.count for part in self.parts[:-1]], dtype=int), axis=1)
        return all(np.array_equal(part.codes, piece) for part, piece in zip(self.parts, pieces, strict=True))

    def _joined(self) -> Cells:
        codes = np.concatenate([part.codes for part in self.parts], axis=1)
        totals = np.concatenate([part.totals for part in self.parts], axis=1)
        return Cells(self.parts[0].spans, codes, totals)


def _starts(codes: Integers, span: range) -> Integers:
    counts = np.bincount(codes, minlength=span.stop)[span.start :]
    return np.append(0, counts.cumsum())


@kernel
def _place_in_order(codes: Integers, first_level: int, next_free: Integers, order: Integers) -> None:
    for cell in range(len(codes)):
        level = np.uint32(codes[cell] - first_level)
        order[np.uint64(next_free[level])] = cell
        next_free[level] += 1


@kernel
def _find_parents(fine: Integers, coarse: Integers, is_counted: Mask, parents: Integers) -> bool:
    for cell in range(len(fine)):
        if is_counted[cell]:
            if parents[fine[cell]] >= 0 and parents[fine[cell]] != coarse[cell]:
                return False
            parents[fine[cell]] = coarse[cell]
    return True
