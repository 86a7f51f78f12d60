"""Compute a transformation's outputs for a table in memory, batch by batch in threads."""

import math
from collections.abc import Callable
from functools import reduce
from typing import Any, TypeVar

import numpy as np

from covary._data.column import MISSING
from covary._data.derived import DerivedTable
from covary._data.outputs import NewColumns
from covary._data.rebuilding import rebuilt
from covary._data.slabs import SLAB_CELLS, is_row_major
from covary._data.table import Batch, Table
from covary._data.transformation import Transformation
from covary._engine.batching import batch_rows, batches_of, encode_labels
from covary._numeric import progress, threads
from covary._numeric.arrays import Array, Mask, Matrix
from covary._numeric.memory import check_fits
from covary.messages import Call, Message

T = TypeVar("T")

_ROW_WISE_CELLS = 1 << 17
_FEWEST_ROWS = 128
_ROWS_WORTH_THREADS = 1 << 14
_STREAM_INSTEAD = Message(
    "Pass {remedy}, which is transformed in batches.",
    code="stream_instead",
    remedy=Call("cv.scan(path)", "--stream"),
)


def transform_table(table: Table, transformation: Transformation) -> Any:
    """The transformed table, in the library that the table came from."""
    return rebuilt(table, transformation.names, _compute_outputs(table, transformation))


def derive_table(table: Table, transformation: Transformation) -> DerivedTable:
    """The transformed table, for more statistics."""
    return DerivedTable(table, transformation.names, _compute_outputs(table, transformation))


def _compute_outputs(table: Table, transformation: Transformation) -> NewColumns:
    outputs = transformation.outputs
    is_coded = np.array([output.is_coded for output in outputs], bool)
    codes = allocate(int(is_coded.sum()), table.rows, np.int32)
    numbers = allocate_numbers(table, transformation, len(outputs) - len(codes))
    keeps_nan = table.library in ("numpy", "pandas")

    def fill_codes(batch: Batch) -> Mask:
        block = rows_of(codes, batch)
        transformation.fill(batch, block)
        return block.min(axis=1, initial=0) == MISSING

    def fill_numbers(batch: Batch) -> Mask:
        block = rows_of(numbers, batch)
        has_missing = transformation.fill(batch, block)
        if has_missing is not None:
            return has_missing
        return np.ones(len(block), bool) if keeps_nan else _has_nan(block)

    def fill_and_convert(batch: Batch) -> Mask:
        block = np.empty((len(outputs), batch.rows))
        has_missing = transformation.fill(batch, block)
        if has_missing is None:
            has_missing = _has_nan(block)

        if len(numbers):
            rows_of(numbers, batch)[:] = block[~is_coded]
            block = block[is_coded]
        if has_missing.any():
            np.fmax(block, MISSING, out=block)
        rows_of(codes, batch)[:] = block
        return has_missing

    if not outputs:
        return NewColumns(outputs, numbers, codes, has_missing=[])

    if transformation.writes_codes:
        fill = fill_codes
    elif len(codes):
        fill = fill_and_convert
    else:
        fill = fill_numbers
    by_batch = each_batch(table, transformation, fill)
    return NewColumns(outputs, numbers, codes, reduce(np.logical_or, by_batch).tolist())


def _has_nan(block: Matrix) -> Mask:
    return np.isnan(block.min(axis=1, initial=0.0))


def allocate_numbers(table: Table, transformation: Transformation, count: int) -> Matrix:
    """A matrix of `count` outputs × the table's rows, laid out as `fill` expects."""
    if transformation.reads == "slabs" and is_row_major(table, transformation.columns):
        return allocate(table.rows, count, np.float64).T
    return allocate(count, table.rows, np.float64)


def allocate(columns: int, rows: int, dtype: type) -> Array:
    check_fits(columns * rows * np.dtype(dtype).itemsize, "The new columns", _STREAM_INSTEAD)
    return np.empty((columns, rows), dtype)


def rows_of(matrix: Array, batch: Batch) -> Array:
    """The batch's part of a matrix of outputs × table rows."""
    return matrix[:, batch.start : batch.stop]


def each_batch(table: Table, transformation: Transformation, work: Callable[[Batch], T]) -> list[T]:
    size = _rows_in_batch(table, transformation)
    if table.rows <= size:
        return [work(table.batch())]

    encode_labels(table, transformation.columns)
    batches = batches_of(table, size)
    return list(progress.track(threads.each(work, batches), "Transforming", len(batches)))


def _rows_in_batch(table: Table, transformation: Transformation) -> int:
    width = max(len(transformation.columns), len(transformation.outputs), 1)
    if transformation.reads == "rows":  # No work goes by column, so even a wide batch can fit in the cache.
        return max(_ROW_WISE_CELLS // width, _FEWEST_ROWS)
    if transformation.reads == "columns" or table.rows * width < SLAB_CELLS:
        return batch_rows(width)

    # The system zeroes fresh memory 2 MB at a time, and a longer run finds it still in the cache.
    most_rows = max(SLAB_CELLS // width, 1) if table.is_strided(transformation.columns) else SLAB_CELLS
    workers = threads.thread_count() if table.rows > _ROWS_WORTH_THREADS else 1
    batches = workers * math.ceil(table.rows / most_rows / workers)
    return math.ceil(table.rows / batches)
