"""Tables of counts for pairs of coded columns. Row 0 and column 0 of each table count the gaps."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from covary._numeric.arrays import Array, Integers, Matrix, Vector
from covary._numeric.jit import kernel

_JOINT_CELLS = 1 << 14
_STRETCH = 2048
_NO_CELLS = np.empty(0, np.int64)


@dataclass(frozen=True, eq=False)
class PairCounts:
    """Tables laid end to end. Pair k's counts lie from starts[k] to starts[k + 1], row by row."""

    shapes: Integers
    """Pairs × 2: each table's rows and columns."""
    starts: Integers
    counts: Vector
    cells: Integers
    """Empty, unless this is one sparse table: then the rising places of its counts."""

    @classmethod
    def dense(
        cls, codes: Array, sizes: Integers, first: Integers, second: Integers, weights: Vector | None
    ) -> PairCounts:
        """`codes` is columns × rows, with 0 for a gap, and each column's are below its size."""
        shapes = np.column_stack([sizes[first], sizes[second]])
        starts = np.append(0, np.cumsum(shapes[:, 0] * shapes[:, 1]))
        counts = np.zeros(starts[-1])
        shared_cells = min(_JOINT_CELLS, codes.shape[1] // 8)
        joint = np.empty(
            max(shared_cells, np.diff(starts).max()), np.int32 if weights is None else np.float64
        )
        _count(
            codes,
            sizes,
            first,
            second,
            weights,
            shared_cells,
            joint,
            np.empty(_STRETCH, np.uint32),
            starts,
            counts,
        )
        return cls(shapes, starts, counts, _NO_CELLS)

    @classmethod
    def sparse(
        cls, codes: Array, sizes: Integers, first: int, second: int, weights: Vector | None
    ) -> PairCounts:
        """One pair whose table is far larger than its rows."""
        cells = codes[first] * np.int64(sizes[second]) + codes[second]
        return cls._of_cells(np.array([[sizes[first], sizes[second]]]), cells, weights)

    @classmethod
    def _of_cells(cls, shapes: Integers, cells: Integers, weights: Vector | None) -> PairCounts:
        if weights is None:
            cells, counts = np.unique(cells, return_counts=True)
        else:
            cells, places = np.unique(cells, return_inverse=True)
            counts = np.bincount(places, weights)
        return cls(shapes, np.array([0, len(cells)]), counts.astype(np.float64), cells)

    def merge(self, other: PairCounts) -> PairCounts:
        if not len(self.counts) or not len(other.counts):
            return self if len(self.counts) else other
        if not len(self.cells):
            return PairCounts(self.shapes, self.starts, self.counts + other.counts, _NO_CELLS)
        return self._of_cells(
            self.shapes, np.append(self.cells, other.cells), np.append(self.counts, other.counts)
        )

    def table(self, pair: int = 0) -> Matrix:
        """One pair's full table, with its row and column of gaps."""
        table = np.zeros(self.shapes[pair])
        table.flat[self.cells if len(self.cells) else slice(None)] = self.counts[
            self.starts[pair] : self.starts[pair + 1]
        ]
        return table


@kernel
def _count(
    codes: Array,
    sizes: Integers,
    first: Integers,
    second: Integers,
    weights: Vector | None,
    shared_cells: int,
    joint: Array,
    cell_of: Array,
    starts: Integers,
    counts: Vector,
) -> None:
    """Pairs with the same first column share one joint table, so each row costs one increment for all."""
    pair = 0
    while pair < len(first):
        stop, cells = pair + 1, sizes[first[pair]] * sizes[second[pair]]
        while (
            stop < len(first) and first[stop] == first[pair] and cells * sizes[second[stop]] <= shared_cells
        ):
            cells, stop = cells * sizes[second[stop]], stop + 1
        for cell in range(cells):
            joint[cell] = 0
        for start in range(0, codes.shape[1], _STRETCH):
            own = codes[first[pair]][start : start + _STRETCH]
            for row in range(len(own)):
                cell_of[row] = own[row]
            for partner in range(pair, stop):
                other, size = (
                    codes[second[partner]][start : start + _STRETCH],
                    np.uint32(sizes[second[partner]]),
                )
                for row in range(len(own)):
                    cell_of[row] = cell_of[row] * size + other[row]
            for row in range(len(own)):
                joint[cell_of[row]] += 1 if weights is None else weights[start + row]
        # Read off the last partner's table, sum that partner out, and repeat.
        for partner in range(stop - 1, pair - 1, -1):
            size = sizes[second[partner]]
            cells //= size
            between = cells // sizes[first[pair]]
            for level in range(sizes[first[pair]]):
                table_row = counts[starts[partner] + level * size :]
                for cell in range(level * between, (level + 1) * between):
                    joint_row, total = joint[cell * size :], 0
                    for other_level in range(size):
                        table_row[other_level] += joint_row[other_level]
                        total += joint_row[other_level]
                    joint[cell] = total
        pair = stop
