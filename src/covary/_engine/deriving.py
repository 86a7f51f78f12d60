"""The transformations behind `Source.with_columns`: one that checks levels, and two that run in turn."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from covary._data.column import MISSING, UNSEEN, Column, Columns
from covary._data.outputs import NewColumn, OutputColumn
from covary._data.table import Batch, Table
from covary._data.transformation import Transformation
from covary._engine.filling import derive_table
from covary._numeric.arrays import Array, Mask, Matrix
from covary.errors import CovaryError, unknown_column
from covary.messages import Cell


def with_levels_checked(transformation: Transformation, kept: Columns) -> Transformation:
    """The same transformation, but it refuses to write a value that a kept column's kind cannot hold."""
    indices = {output.name: index for index, output in enumerate(transformation.outputs)}
    for column in kept:
        if column.name not in indices:
            raise unknown_column(column.name, indices, "the new columns")
        _check_type(transformation.outputs[indices[column.name]], column)

    with_levels = {indices[column.name]: column for column in kept if column.levels}
    if not with_levels:
        return transformation
    return replace(transformation, fill=partial(_fill_and_check, transformation, with_levels))


def _check_type(output: OutputColumn, column: Column) -> None:
    """A labelled column is checked by its levels instead."""
    is_alike = output.type != "label" and (output.type == "datetime") == (column.storage == "datetime")
    if not (is_alike or column.labelled):
        raise CovaryError(
            "Column {column!r} cannot stay {kind} if a {type} replaces it.",
            code="wrong_type",
            column=column.name,
            kind=column.kind,
            type=output.type,
        )


def _fill_and_check(
    transformation: Transformation, kept: Mapping[int, Column], batch: Batch, out: Matrix
) -> Mask | None:
    has_missing = transformation.fill(batch, out)
    for index, column in kept.items():
        _check_levels(transformation.outputs[index], out[index], column)
    return has_missing


def _check_levels(output: OutputColumn, values: Array, column: Column) -> None:
    if output.is_coded:
        values = np.fmax(values, MISSING).astype(np.int32)
    new = NewColumn(output, values, has_missing=True)

    table = Table({column.name: new.as_store}, len(values), "dict", None)
    is_unseen = table.batch().codes(column) == UNSEEN
    if is_unseen.any():
        raise CovaryError(
            "Column {column!r} is given {value}, which is not one of its levels.",
            code="unseen_level",
            column=column.name,
            value=Cell(new.as_array()[is_unseen].item(0)),
        )


def composed(first: Transformation, second: Transformation) -> Transformation:
    """One transformation that makes what `second` would make of the result of `first`."""
    made_first = {output.name: output for output in first.outputs}
    carried = [made_first[name] for name in second.passed_through if name in made_first]
    read_by_second = [column for column in second.columns if column.name not in made_first]
    return Transformation(
        columns=[*first.columns, *read_by_second],
        fill=partial(_fill_in_turn, first, second, carried),
        outputs=[*second.outputs, *carried],
        names=second.names,
    )


def _fill_in_turn(
    first: Transformation, second: Transformation, carried: Sequence[OutputColumn], batch: Batch, out: Matrix
) -> None:
    after_first = derive_table(batch.table.take(slice(batch.start, batch.stop)), first)
    after_second = derive_table(after_first, second)

    columns = [*after_second.new.values(), *(after_first.new[output.name] for output in carried)]
    for values, column in zip(out, columns, strict=True):
        values[:] = column.as_floats()
