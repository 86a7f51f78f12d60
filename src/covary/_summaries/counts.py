"""Contingency tables for pairs of coded columns. Row 0 and column 0 of each count the missing values."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from covary._numeric.arrays import Array, Integers, Matrix, Vector
from covary._numeric.jit import kernel

_MOST_JOINT_CELLS = 1 << 14
"""A joint table of several pairs must stay in the processor's cache."""
_ROWS_PER_JOINT_CELL = 8
"""With fewer, reading the pairs off a joint table costs more than it saves."""
_TILE_ROWS = 2048
_NO_CELLS = np.empty(0, np.int64)


@dataclass(frozen=True, eq=False)
class PairCounts:
    """Tables laid end to end. Pair k's counts lie from starts[k] to starts[k + 1], row by row."""

    shapes: Integers
    """Pairs × 2: each table's rows and columns."""
    starts: Integers
    counts: Vector
    cells: Integers
    """Empty, unless this is one sparse table: then the flat indices of its counts, in rising order."""

    @classmethod
    def dense(
        cls, codes: Array, sizes: Integers, first: Integers, second: Integers, weights: Vector | None
    ) -> PairCounts:
        """`codes` is columns × rows, with 0 for a missing value, and each column's are below its size."""
        shapes = np.column_stack([sizes[first], sizes[second]])
        starts = np.append(0, np.cumsum(shapes[:, 0] * shapes[:, 1]))
        counts = np.zeros(starts[-1])

        most_cells = min(_MOST_JOINT_CELLS, codes.shape[1] // _ROWS_PER_JOINT_CELL)
        dtype = np.int32 if weights is None else np.float64
        _count_pairs(
            codes=codes,
            sizes=sizes,
            first=first,
            second=second,
            weights=weights,
            most_cells=most_cells,
            joint=np.empty(max(most_cells, np.diff(starts).max()), dtype),
            row_cells=np.empty(_TILE_ROWS, np.uint32),
            starts=starts,
            counts=counts,
        )
        return cls(shapes, starts, counts, _NO_CELLS)

    @classmethod
    def sparse(
        cls, codes: Array, sizes: Integers, first: int, second: int, weights: Vector | None
    ) -> PairCounts:
        """One pair whose table has far more cells than there are rows."""
        cells = codes[first] * np.int64(sizes[second]) + codes[second]
        return cls._of_cells(np.array([[sizes[first], sizes[second]]]), cells, weights)

    @classmethod
    def _of_cells(cls, shapes: Integers, cells: Integers, weights: Vector | None) -> PairCounts:
        if weights is None:
            cells, counts = np.unique(cells, return_counts=True)
        else:
            cells, indices = np.unique(cells, return_inverse=True)
            counts = np.bincount(indices, weights)
        return cls(shapes, np.array([0, len(cells)]), counts.astype(np.float64), cells)

    @property
    def is_sparse(self) -> bool:
        return len(self.cells) > 0

    def merge(self, other: PairCounts) -> PairCounts:
        if not len(self.counts):
            return other
        if not len(other.counts):
            return self
        if not self.is_sparse:
            return PairCounts(self.shapes, self.starts, self.counts + other.counts, _NO_CELLS)
        cells = np.append(self.cells, other.cells)
        return self._of_cells(self.shapes, cells, np.append(self.counts, other.counts))

    def table(self, pair: int = 0) -> Matrix:
        """One pair's full table, with its row and column of missing values."""
        table = np.zeros(self.shapes[pair])
        cells = self.cells if self.is_sparse else slice(None)
        table.flat[cells] = self.counts[self.starts[pair] : self.starts[pair + 1]]
        return table


@kernel
def _count_pairs(
    codes: Array,
    sizes: Integers,
    first: Integers,
    second: Integers,
    weights: Vector | None,
    most_cells: int,
    joint: Array,
    row_cells: Array,
    starts: Integers,
    counts: Vector,
) -> None:
    """Pairs with the same first column share one joint table, so each row costs one increment for all.

    `joint` and `row_cells` are scratch space.
    """
    pair = 0
    while pair < len(first):
        column = first[pair]

        # Take as many of this column's partners as fit.
        stop = pair + 1
        cells = sizes[column] * sizes[second[pair]]
        while stop < len(first) and first[stop] == column and cells * sizes[second[stop]] <= most_cells:
            cells *= sizes[second[stop]]
            stop += 1

        for cell in range(cells):
            joint[cell] = 0
        for start in range(0, codes.shape[1], _TILE_ROWS):
            tile = codes[column][start : start + _TILE_ROWS]
            for row in range(len(tile)):
                row_cells[row] = tile[row]
            for partner in range(pair, stop):
                partner_tile = codes[second[partner]][start : start + _TILE_ROWS]
                radix = np.uint32(sizes[second[partner]])
                for row in range(len(tile)):
                    row_cells[row] = row_cells[row] * radix + partner_tile[row]
            for row in range(len(tile)):
                joint[row_cells[row]] += 1 if weights is None else weights[start + row]

        # Read off the last partner's table, sum that partner out, and repeat.
        for partner in range(stop - 1, pair - 1, -1):
            size = sizes[second[partner]]
            cells //= size
            cells_per_level = cells // sizes[column]
            for level in range(sizes[column]):
                table_row = counts[starts[partner] + level * size :]
                for cell in range(level * cells_per_level, (level + 1) * cells_per_level):
                    joint_row = joint[cell * size :]
                    total = 0
                    for partner_level in range(size):
                        table_row[partner_level] += joint_row[partner_level]
                        total += joint_row[partner_level]
                    joint[cell] = total
        pair = stop
