"""Read a batch where it lies, for work so light that copying it into a block would double the time."""

from collections.abc import Iterator

import numpy as np

from covary._data.column import Columns
from covary._data.table import Batch, Table
from covary._numeric.arrays import Matrix, read_only

SLAB_CELLS = 1 << 20
"""The longest slab to ask for. One that is not of floats is converted whole."""
_WORTH_SLABS = 1 << 14
_LONG_RUN = 2048


def is_row_major(table: Table, columns: Columns) -> bool:
    """Whether the columns are the whole of one large array that is stored row by row."""
    if table.rows * len(columns) < _WORTH_SLABS or (view := table.matrix(columns)) is None:
        return False
    return view.T.flags.c_contiguous


def slabs(batch: Batch, columns: Columns) -> Iterator[tuple[int, int, Matrix]]:
    """Yield a place among the columns, a width, and the values of the columns from that place on.

    Each row of the values is a run that deals out `width` columns in turn, as a row-major array does.
    Infinities may be among them. Read the batch in any other way to refuse those.
    """
    table = batch.table
    view = batch.view(columns) if table.rows * len(columns) >= _WORTH_SLABS else None
    if view is not None and is_row_major(table, columns):
        yield 0, len(columns), read_only(np.asarray(view.T, np.float64).reshape(1, -1))
    elif view is not None and view.flags.c_contiguous and view.dtype == np.float64:
        yield 0, 1, read_only(view)
    elif batch.rows < _LONG_RUN or table.is_strided(columns):
        yield 0, 1, read_only(batch.block(columns))
    else:
        for place, column in enumerate(columns):
            store = table.store(column.name)
            values = batch.numbers(column) if column.labelled else store.numbers(batch.start, batch.stop)
            yield place, 1, read_only(values)[None]


def slabs_into(batch: Batch, columns: Columns, out: Matrix) -> Iterator[tuple[int, int, Matrix, Matrix]]:
    """Each slab with its part of `out`, which has a row for each column and is row-major if they are."""
    for first, width, values in slabs(batch, columns):
        target = out.T.reshape(1, -1) if width > 1 else out[first : first + len(values)]
        if target.flags.c_contiguous:
            yield first, width, values, target
        else:
            for run in range(len(values)):
                yield first + run, 1, values[run : run + 1], target[run : run + 1]
