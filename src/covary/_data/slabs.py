"""Read a batch where it lies, for work so light that copying it into a block would double the time."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from covary._data.column import Columns
from covary._data.table import Batch, Table
from covary._numeric.arrays import Array, Matrix, read_only

SLAB_CELLS = 1 << 20
"""The longest slab to ask for. One that is not of floats is converted whole."""
_CELLS_WORTH_SLABS = 1 << 14
_ROWS_WORTH_A_CALL = 2048


class Slab(NamedTuple):
    """Some of a batch's columns. Each row of `values` deals out `width` of them in turn."""

    first: int
    """The index of the first of them among the columns that were asked for."""
    width: int
    values: Matrix


class SlabAndTarget(NamedTuple):
    first: int
    width: int
    values: Matrix
    target: Matrix
    """Where the results for `values` go. It has their shape."""


def is_row_major(table: Table, columns: Columns) -> bool:
    """Whether the columns are the whole of one large array that is stored row by row."""
    matrix = _large_matrix(table, columns)
    return matrix is not None and matrix.T.flags.c_contiguous


def _large_matrix(table: Table, columns: Columns) -> Array | None:
    return table.matrix(columns) if table.rows * len(columns) >= _CELLS_WORTH_SLABS else None


def slabs(batch: Batch, columns: Columns) -> Iterator[Slab]:
    """The batch's values, read-only. If an infinity turns up, call `batch.refuse_infinities`."""
    table = batch.table
    matrix = _large_matrix(table, columns)
    if matrix is not None:
        view = matrix[:, batch.start : batch.stop]
        if matrix.T.flags.c_contiguous:
            yield Slab(0, len(columns), read_only(np.asarray(view.T, np.float64).reshape(1, -1)))
            return
        if view.flags.c_contiguous and view.dtype == np.float64:
            yield Slab(0, 1, read_only(view))
            return

    if batch.rows < _ROWS_WORTH_A_CALL or table.is_strided(columns):
        yield Slab(0, 1, read_only(batch.block(columns)))
        return

    for index, column in enumerate(columns):
        store = table.store(column.name)
        values = batch.numbers(column) if column.labelled else store.numbers(batch.start, batch.stop)
        yield Slab(index, 1, read_only(values)[None])


def slabs_into(batch: Batch, columns: Columns, out: Matrix) -> Iterator[SlabAndTarget]:
    """Each slab with its part of `out`, which has a row for each column and is row-major if they are."""
    for first, width, values in slabs(batch, columns):
        target = out.T.reshape(1, -1) if width > 1 else out[first : first + len(values)]
        if target.flags.c_contiguous:
            yield SlabAndTarget(first, width, values, target)
        else:
            for row in range(len(values)):
                yield SlabAndTarget(first + row, 1, values[row : row + 1], target[row : row + 1])
