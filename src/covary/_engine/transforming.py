"""Make new columns from each row of a table, and hand the table back as it came in."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Any, Literal

import numpy as np

from covary._data.column import MISSING, Columns
from covary._data.outputs import CODED, NewColumns, OutputColumn, rebuilt
from covary._data.slabs import SLAB_CELLS, is_row_major
from covary._data.table import Batch, Table
from covary._engine.memory import MemorySource, batch_rows
from covary._engine.source import Source
from covary._numeric import progress, threads
from covary._numeric.arrays import Array, Mask, Matrix, Vector
from covary._numeric.memory import check_fits

_ROW_CELLS = 1 << 17
_FEWEST_ROWS = 128
_SHARED_ROWS = 1 << 14


@dataclass(frozen=True)
class Transformation:
    """New columns that depend on one row at a time. It can be sent to another process."""

    columns: Columns
    """What `fill` reads."""
    fill: Callable[[Batch, Matrix], Mask | None]
    """Writes a batch's new values into a matrix that has one row for each output, with NaN for gaps.

    It may return which outputs can have gaps, which spares a search for them.
    """
    outputs: Sequence[OutputColumn]
    names: Sequence[str]
    """The result's columns in order. A name that is not an output's passes through from the input."""
    reads: Literal["columns", "rows", "slabs"] = "columns"
    """How `fill` works, which sets the length of its batches. By slabs, `out` is laid out as they are."""
    writes_codes: bool = False
    """Every output is coded, and `fill` writes them as they are stored: int32, with GAP for gaps."""


def transform(source: Source, transformation: Transformation) -> Any:
    """The table in the library that it came from: at once if it is in memory, and otherwise lazily."""
    if isinstance(source, MemorySource):
        return transform_table(source.table, transformation)
    return source.transform(transformation)


def computed(table: Table, transformation: Transformation) -> Matrix:
    """The outputs alone, as floats, with one row for each."""
    matrix = _numbers(table, transformation, len(transformation.outputs))
    _each_batch(table, transformation, lambda batch: transformation.fill(batch, _span(matrix, batch)))
    return matrix


def transform_table(table: Table, transformation: Transformation) -> Any:
    """Transform rows that are in memory: a whole table, or one part of a stream."""
    outputs = transformation.outputs
    coded = [output.type in CODED for output in outputs]
    codes = _allocate(sum(coded), table.rows, np.int32)
    numbers = _numbers(table, transformation, len(outputs) - len(codes))
    keeps_nan = table.library in ("numpy", "pandas") and not len(codes)

    def fill(batch: Batch) -> Mask:
        if transformation.writes_codes:
            transformation.fill(batch, _span(codes, batch))
            return _span(codes, batch).min(axis=1, initial=0) == MISSING
        block = np.empty((len(outputs), batch.rows)) if len(codes) else _span(numbers, batch)
        if (has_missing := transformation.fill(batch, block)) is None:
            has_missing = np.ones(len(block), bool) if keeps_nan else np.isnan(block.min(axis=1, initial=0.0))
        if len(codes):
            if len(numbers):
                _span(numbers, batch)[:], block = block[np.logical_not(coded)], block[coded]
            _span(codes, batch)[:] = np.fmax(block, MISSING, out=block) if has_missing.any() else block
        return has_missing

    has_missing = reduce(np.logical_or, _each_batch(table, transformation, fill)).tolist() if outputs else []
    return rebuilt(table, transformation.names, NewColumns(outputs, numbers, codes, has_missing))


def filled_by_column(source: MemorySource, columns: Columns, fill: Callable[[Vector, Vector], bool]) -> Any:
    """Replace whole columns by numbers. `fill(values, out)` says whether it wrote a gap."""
    outputs, table = [OutputColumn(column.name) for column in columns], source.table
    numbers, no_codes = _allocate(len(columns), table.rows, np.float64), _allocate(0, table.rows, np.int32)
    has_missing = source.each_column(
        columns, lambda at, values: fill(values, numbers[at]), label="Transforming"
    )
    return rebuilt(table, table.names, NewColumns(outputs, numbers, no_codes, has_missing))


def _numbers(table: Table, transformation: Transformation, count: int) -> Matrix:
    if transformation.reads == "slabs" and is_row_major(table, transformation.columns):
        return _allocate(table.rows, count, np.float64).T
    return _allocate(count, table.rows, np.float64)


def _allocate(columns: int, rows: int, dtype: type) -> Array:
    remedy = "Pass cv.scan(path), which is transformed in batches."
    check_fits(columns * rows * np.dtype(dtype).itemsize, "The new columns", remedy)
    return np.empty((columns, rows), dtype)


def _span(matrix: Matrix, batch: Batch) -> Matrix:
    return matrix[:, batch.start : batch.stop]


def _each_batch(table: Table, transformation: Transformation, work: Callable[[Batch], Any]) -> list[Any]:
    if table.rows <= (size := _batch_rows(table, transformation)):
        return [work(table.batch())]
    # Labels are encoded for a whole column, so two batches must not both start on that.
    threads.in_threads(table.recoding, [column for column in transformation.columns if column.labelled])
    batches = [table.batch(*span) for span in threads.spans(table.rows, size)]
    return list(progress.track(threads.each(work, batches), "Transforming", len(batches)))


def _batch_rows(table: Table, transformation: Transformation) -> int:
    width = max(len(transformation.columns), len(transformation.outputs), 1)
    if transformation.reads == "rows":  # No work goes by column, so even a wide batch can fit in the cache.
        return max(_ROW_CELLS // width, _FEWEST_ROWS)
    if transformation.reads == "columns" or table.rows * width < SLAB_CELLS:
        return batch_rows(width)
    # The system zeroes fresh memory 2 MB at a time, and a longer run finds it still in the cache.
    most = max(SLAB_CELLS // width, 1) if table.is_strided(transformation.columns) else SLAB_CELLS
    parts = threads.thread_count() if table.rows > _SHARED_ROWS else 1
    return math.ceil(table.rows / (parts * math.ceil(table.rows / most / parts)))


def keeping(names: Sequence[str]) -> Transformation:
    """Pass these columns through, and make none."""
    return Transformation((), _fill_nothing, (), names)


def _fill_nothing(batch: Batch, out: Matrix) -> None:
    pass
