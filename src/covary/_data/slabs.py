"""Read a batch where it lies, for work so light that copying it into a block would double the time."""

from collections.abc import Iterator

import numpy as np

from covary._data.column import Columns, names_of
from covary._data.table import Batch, Table
from covary._numeric.arrays import Vector, read_only

_WORTH_SLABS = 2048


def is_row_major(table: Table, columns: Columns) -> bool:
    """Whether the columns are the whole of one array of floats that is stored row by row."""
    array = table.native
    if (
        type(array) is not np.ndarray
        or array.dtype != np.float64
        or array.ndim != 2
        or table.rows < _WORTH_SLABS
    ):
        return False
    return (
        array.flags.c_contiguous and names_of(columns) == table.names and not any(c.labelled for c in columns)
    )


def slabs(batch: Batch, columns: Columns) -> Iterator[tuple[int, int, Vector]]:
    """Yield a place among the columns, a count of columns from there, and their values row by row.

    Infinities may be among the values. Read the batch in any other way to refuse them.
    """
    table = batch.table
    if is_row_major(table, columns):
        yield 0, len(columns), read_only(table.native[batch.start : batch.stop].reshape(-1))
    elif batch.rows < _WORTH_SLABS or table.gatherer(columns).is_strided:
        for place, values in enumerate(read_only(batch.block(columns))):
            yield place, 1, values
    else:
        for place, column in enumerate(columns):
            store = table.store(column.name)
            values = batch.numbers(column) if column.labelled else store.numbers(batch.start, batch.stop)
            yield place, 1, read_only(values)
