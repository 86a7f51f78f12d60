"""Undo fitted steps, to restore the values and their types."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from covary._data.column import Column, Columns, names_of
from covary._data.frames import column_store
from covary._data.outputs import OutputColumn
from covary._data.table import Batch
from covary._data.transformation import Transformation
from covary._encode.indicators import Fill, OneHot
from covary._encode.scales.by_row import RowScale
from covary._encode.scales.transforms import Affine, Ranks, ShiftedLog, coefficients, inverted
from covary._engine.new_data import check_types
from covary._engine.source import Source
from covary._numeric.arrays import Matrix, Vector
from covary.errors import CovaryError, warn
from covary.messages import Message
from covary.recipes import forward
from covary.recipes.steps import Bins, Step

_WHY_LOST = "bins, encoding, drops and most methods by row lose the values"
_ROUNDING = 1e-13
"""The relative error that a round trip may leave in a whole number."""
_LEAST_MAGNITUDE = 1e4
"""A value near zero keeps the rounding error of the centre that was added back to it."""


def invertible_steps(steps: Sequence[Step]) -> tuple[list[Step], list[str]]:
    """The steps that can be undone, last first, and the columns that cannot be wholly restored."""
    invertible: list[Step] = []
    lost: dict[str, None] = {}  # An ordered set.
    for step in reversed(steps):
        if _loses_values(step, lost):
            lost |= dict.fromkeys(reversed(step.columns))
        elif step.parameters is None:
            continue
        elif lost.keys().isdisjoint(step.columns):
            invertible.append(step)
        elif remaining := tuple(name for name in step.columns if name not in lost):
            invertible.append(replace(step, columns=remaining))
    return invertible, list(reversed(lost))


def _loses_values(step: Step, lost_later: Mapping[str, None]) -> bool:
    if isinstance(step.parameters, RowScale):
        return not (step.parameters.is_invertible and lost_later.keys().isdisjoint(step.added))
    return step.method == "drop" or isinstance(step.parameters, Bins | Fill | OneHot)


def report_lost(columns: list[str], *, restores_others: bool) -> None:
    """Warn of columns that cannot be restored, or raise if there is nothing else to invert."""
    if not restores_others:
        raise CovaryError(
            "Cannot invert {columns:listed}: {cause}. Keep the original table.",
            code="not_invertible",
            columns=columns,
            cause=_WHY_LOST,
        )
    warn(
        Message(
            "Cannot restore {columns:listed}: {cause}. The other columns are restored.",
            code="not_invertible",
            columns=columns,
            cause=_WHY_LOST,
        )
    )


def transformation(source: Source, steps: Sequence[Step], originals: Mapping[str, Column]) -> Transformation:
    """Undo `steps`, which come last first. `originals` are the columns that get their type back."""
    row_statistics = {name for step in steps for name in step.added}
    needed = row_statistics | {name for step in steps for name in step.columns}
    inputs = [Column(name, "continuous", "float") for name in source.names if name in needed]
    check_types(source, inputs, "recipe")
    restored = [originals.get(column.name, column) for column in inputs if column.name not in row_statistics]

    lines = forward.all_of_type(forward.parameters_by_column(steps[::-1], restored), Affine)
    if lines and all(column.storage == "float" for column in restored):
        return forward.linear_transformation(inputs, inverted(coefficients(lines)), source.names, _overflow)

    names = [name for name in source.names if name not in row_statistics]
    outputs = [_output(column) for column in restored]
    return Transformation(inputs, partial(_fill, inputs, steps, restored), outputs, names)


def _overflow(name: str, row_hint: str) -> CovaryError:
    return CovaryError(
        "Cannot invert {column!r}: a value is too large{row}. "
        "Pass the table that apply returned, not the original.",
        code="overflow",
        column=name,
        row=row_hint,
    )


def _output(column: Column) -> OutputColumn:
    if column.labelled and _levels_as_numbers(column) is None:
        return OutputColumn(column.name, "label", tuple(map(str, column.levels)))
    return OutputColumn(
        column.name, "datetime" if column.storage == "datetime" else "number", zone=column.zone
    )


def _levels_as_numbers(column: Column) -> Vector | None:
    """None if the levels are words."""
    store = column_store(list(column.levels))
    if column.storage == "text" or store.storage in ("text", "unsupported"):
        return None
    return store.numbers(0, len(store))


def _fill(inputs: Columns, steps: Sequence[Step], restored: Columns, batch: Batch, out: Matrix) -> None:
    values = dict(zip(names_of(inputs), batch.block(inputs), strict=True))
    for step in steps:
        assert isinstance(step.parameters, Affine | ShiftedLog | Ranks | RowScale)
        row_statistics = [values[name] for name in step.added]
        for name in step.columns:
            with np.errstate(over="ignore"):
                values[name] = step.parameters.invert(values[name], *row_statistics)
            forward.check_overflow(name, values[name], batch, _overflow)

    for column, output in zip(restored, out, strict=True):
        result = values[column.name]
        output[:] = _nearest_levels(column, result) if column.labelled else result
        if column.storage in ("integer", "boolean"):
            _round_if_nearly_whole(output)


def _round_if_nearly_whole(values: Vector) -> None:
    """What was whole comes back whole, and a prediction keeps its fraction."""
    whole = np.rint(values) + 0.0  # Adding 0.0 turns -0.0 into 0.0.
    tolerance = _ROUNDING * np.maximum(abs(whole), _LEAST_MAGNITUDE)
    np.copyto(values, whole, where=abs(values - whole) <= tolerance)


def _nearest_levels(column: Column, positions: Vector) -> Vector:
    """Each position's nearest level: its index if the levels are words, and otherwise its value."""
    indices = np.clip(np.rint(positions) - column.first_number, 0, len(column.levels) - 1)
    levels = _levels_as_numbers(column)
    if levels is None:
        return indices
    return np.append(levels, np.nan)[np.nan_to_num(indices, nan=-1).astype(np.intp)]
