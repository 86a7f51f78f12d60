"""Make new columns from each row of a table, and hand the table back as it came in."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from covary._data.column import GAP, Columns
from covary._data.outputs import Filled, Output, from_matrix, rebuilt
from covary._data.slabs import is_row_major
from covary._data.table import Batch, Table
from covary._engine.memory import MemorySource, batch_rows
from covary._engine.source import Source
from covary._numeric import progress, threads
from covary._numeric.arrays import Flags, Matrix, Vector
from covary._numeric.memory import check_fits
from covary.errors import CovaryError, counted, listed


@dataclass(frozen=True)
class Transformation:
    """New columns that depend on one row at a time. It can be sent to another process."""

    columns: Columns
    """What `fill` reads."""
    fill: Callable[[Batch, Matrix], Flags | None]
    """Writes a batch's new values into a matrix that has one row for each output, with NaN for gaps.

    It may return which outputs can have gaps, which spares a search for them.
    """
    outputs: Sequence[Output]
    names: Sequence[str]
    """The result's columns in order. A name that is not an output's passes through from the input."""
    by_slabs: bool = False
    """Whether `fill` maps each column's slab to an output. It then gets long batches, laid out alike."""


def transform(source: Source, transformation: Transformation) -> Any:
    """The table in the library that it came from: at once if it is in memory, and otherwise lazily."""
    if isinstance(source, MemorySource):
        return transform_table(source.table, transformation)
    return source.transform(transformation)


def computed(table: Table, transformation: Transformation) -> Matrix:
    """The outputs alone, as floats, with one row for each."""
    if transformation.by_slabs and is_row_major(table, transformation.columns):
        matrix = _allocate(table.rows, len(transformation.outputs), np.float64).T
    else:
        matrix = _allocate(len(transformation.outputs), table.rows, np.float64)
    _each_batch(table, transformation, lambda batch: transformation.fill(batch, _span(matrix, batch)))
    return matrix


def transform_table(table: Table, transformation: Transformation) -> Any:
    """Transform rows that are in memory: a whole table, or one part of a stream."""
    outputs, names = transformation.outputs, list(transformation.names)
    if _is_one_matrix(table, outputs, names):
        return from_matrix(table, names, computed(table, transformation))
    return rebuilt(table, names, {filled.output.name: filled for filled in _filled(table, transformation)})


def filled_by_column(source: MemorySource, columns: Columns, fill: Callable[[Vector, Vector], bool]) -> Any:
    """Replace whole columns by numbers. `fill(values, out)` says whether it wrote a gap."""
    outputs, table = [Output(column.name) for column in columns], source.table
    matrix = _allocate(len(columns), table.rows, np.float64)
    has_gaps = source.each_column(
        columns, lambda place, values: fill(values, matrix[place]), label="Transforming"
    )
    if _is_one_matrix(table, outputs, table.names):
        return from_matrix(table, table.names, matrix)
    return rebuilt(
        table, table.names, {new.output.name: new for new in map(Filled, outputs, matrix, has_gaps)}
    )


def _is_one_matrix(table: Table, outputs: Sequence[Output], names: list[str]) -> bool:
    numbers = [output.name if output.type == "number" else None for output in outputs]
    return table.library in ("numpy", "pandas") and numbers == names


def _filled(table: Table, transformation: Transformation) -> list[Filled]:
    outputs = transformation.outputs
    if not outputs:
        return []
    coded = np.array([output.is_coded for output in outputs])
    codes = _allocate(int(coded.sum()), table.rows, np.int32)
    numbers = _allocate(len(outputs) - len(codes), table.rows, np.float64)

    def fill(batch: Batch) -> Flags:
        block = np.empty((len(outputs), batch.rows)) if len(codes) else _span(numbers, batch)
        if (has_gaps := transformation.fill(batch, block)) is None:
            has_gaps = np.isnan(block.min(axis=1, initial=0.0))
        if len(codes):
            _span(numbers, batch)[:] = block[~coded]
            places = block[coded] if len(numbers) else block
            _span(codes, batch)[:] = np.fmax(places, GAP, out=places) if has_gaps.any() else places
        return has_gaps

    has_gaps = np.any(_each_batch(table, transformation, fill), axis=0).tolist()
    rows = {True: iter(codes), False: iter(numbers)}
    return [
        Filled(output, next(rows[output.is_coded]), gaps)
        for output, gaps in zip(outputs, has_gaps, strict=True)
    ]


def _allocate(columns: int, rows: int, dtype: type) -> Matrix:
    remedy = "Pass cv.scan(path), which is transformed in batches."
    check_fits(columns * rows * np.dtype(dtype).itemsize, "The new columns", remedy)
    return np.empty((columns, rows), dtype)


def _span(matrix: Matrix, batch: Batch) -> Matrix:
    return matrix[:, batch.start : batch.stop]


def _each_batch(table: Table, transformation: Transformation, work: Callable[[Batch], Any]) -> list[Any]:
    width = max(len(transformation.columns), len(transformation.outputs))
    size = batch_rows(width // 64 if transformation.by_slabs else width)
    if table.rows <= size:
        return [work(table.batch())]
    # Labels are encoded for a whole column, so two batches must not both start on that.
    threads.in_threads(table.recoding, [column for column in transformation.columns if column.labelled])
    batches = [table.batch(*span) for span in threads.spans(table.rows, size)]
    return list(progress.track(threads.each(work, batches), "Transforming", len(batches)))


def learnt_layout(source: Source, names: Sequence[str], target: str | None = None) -> Source:
    """An array's columns go by position, so name them as in the table that was learnt from."""
    if not isinstance(source, MemorySource) or source.library != "numpy" or source.names == list(names):
        return source
    table = source.table
    given = [name for name in names if name != target] if len(table.names) < len(names) else names
    if len(given) != len(table.names):
        raise CovaryError(
            f"The array has {counted(len(table.names), 'column')}, and this needs {len(names):,}: "
            f"{listed(names)}. Pass them all, in that order."
        )
    stores = {new: partial(table.store, old) for new, old in zip(given, table.names, strict=True)}
    return MemorySource(Table(stores, table.rows, table.library, table.native))


def require(source: Source, names: Iterable[str], what: str) -> None:
    """Refuse a table that lacks a column that the `what` was learnt with."""
    present = set(source.names)
    if missing := list(dict.fromkeys(name for name in names if name not in present)):
        raise CovaryError(
            f"The table lacks {listed(missing)}, which the {what} needs. It has {listed(source.names)}. "
            "Add or rename the missing columns."
        )


def keeping(names: Sequence[str]) -> Transformation:
    """Pass these columns through, and make none."""
    return Transformation((), _fill_nothing, (), names)


def _fill_nothing(batch: Batch, out: Matrix) -> None:
    pass
