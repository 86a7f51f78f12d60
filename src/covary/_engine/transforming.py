"""Make new columns from a table's rows, and hand the table back as it came in."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from covary._data.column import Columns
from covary._data.outputs import NewColumns, OutputColumn
from covary._data.rebuilding import rebuilt
from covary._data.table import Batch, Table
from covary._data.transformation import Transformation
from covary._engine.filling import allocate, allocate_numbers, each_batch, rows_of
from covary._engine.memory import MemorySource
from covary._numeric.arrays import Matrix, Vector


def computed(table: Table, transformation: Transformation) -> Matrix:
    """The outputs alone, as floats, with one row for each."""
    matrix = allocate_numbers(table, transformation, len(transformation.outputs))
    each_batch(table, transformation, lambda batch: transformation.fill(batch, rows_of(matrix, batch)))
    return matrix


def filled_by_column(source: MemorySource, columns: Columns, fill: Callable[[Vector, Vector], bool]) -> Any:
    """The table with whole columns replaced by numbers. `fill(values, out)` says if it wrote any NaN."""
    table = source.table
    numbers = allocate(len(columns), table.rows, np.float64)

    def fill_column(index: int, values: Vector) -> bool:
        return fill(values, numbers[index])

    new_columns = NewColumns(
        outputs=[OutputColumn(column.name) for column in columns],
        numbers=numbers,
        codes=np.empty((0, table.rows), np.int32),
        has_missing=source.each_column(columns, fill_column, label="Transforming"),
    )
    return rebuilt(table, table.names, new_columns)


def keeping(names: Sequence[str]) -> Transformation:
    """Pass these columns through, and make none."""
    return Transformation(columns=(), fill=_fill_nothing, outputs=(), names=names)


def _fill_nothing(batch: Batch, out: Matrix) -> None:
    pass
