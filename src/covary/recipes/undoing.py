"""Run learnt steps backwards, to restore the values and their types."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from covary._data.column import Column, Columns, names_of
from covary._data.frames import column_store
from covary._data.table import Batch
from covary._encode.scales.by_row import RowScale
from covary._encode.scales.transforms import Linear, Log, Ranks, coefficients, inverted
from covary._engine.source import Source
from covary._engine.transforming import OutputColumn, Transformation
from covary._numeric.arrays import Matrix, Vector
from covary.recipes.replay import as_read, linear, one_each, refuse_overflow
from covary.recipes.steps import Bins, Step

_OVERFLOWS = (
    "Cannot invert {name!r}: a value is too large{place}. "
    "Pass the table that apply returned, not the original."
)


def reversible(steps: Sequence[Step]) -> tuple[list[Step], list[str]]:
    """The steps that can be undone, last first, and the columns that cannot be wholly restored."""
    undone: list[Step] = []
    lost: dict[str, None] = {}
    for step in reversed(steps):
        scale = step.parameters
        loses = step.method == "drop" or isinstance(scale, Bins)
        loses |= isinstance(scale, RowScale) and not (
            scale.is_invertible and lost.keys().isdisjoint(step.added)
        )
        if loses:
            lost |= dict.fromkeys(reversed(step.columns))
        elif scale is not None and lost.keys().isdisjoint(step.columns):
            undone.append(step)
        elif scale is not None and (columns := tuple(name for name in step.columns if name not in lost)):
            undone.append(replace(step, columns=columns))
    return undone, list(reversed(lost))


def backwards(source: Source, steps: Sequence[Step], originals: Mapping[str, Column]) -> Transformation:
    """Undo `steps`, which come last first. `originals` are the columns that get their own type back."""
    spent = {name for step in steps for name in step.added}
    changed = {name for step in steps for name in step.columns}
    numbers = {
        name: Column(name, "continuous", "float") for name in source.names if name in changed or name in spent
    }
    read = [as_read(source, column) for column in numbers.values()]
    restored = [originals.get(name, column) for name, column in numbers.items() if name not in spent]
    scales = one_each(steps[::-1], restored)
    if (
        scales
        and all(type(scale) is Linear for scale in scales)
        and all(c.storage == "float" for c in restored)
    ):
        return linear(read, inverted(coefficients(scales)), source.names, _OVERFLOWS)
    names = [name for name in source.names if name not in spent]
    return Transformation(read, partial(_undo, read, steps, restored), [*map(_own_type, restored)], names)


def _own_type(column: Column) -> OutputColumn:
    if column.labelled and _level_values(column) is None:
        return OutputColumn(column.name, "label", tuple(map(str, column.levels)))
    return OutputColumn(column.name, "datetime" if column.storage == "datetime" else "number")


def _level_values(column: Column) -> Vector | None:
    """None if the levels are words."""
    store = column_store(list(column.levels))
    is_text = column.storage == "text" or store.storage in ("text", "unsupported")
    return None if is_text else store.numbers(0, len(store))


def _undo(columns: Columns, steps: Sequence[Step], restored: Columns, batch: Batch, out: Matrix) -> None:
    values = dict(zip(names_of(columns), batch.block(columns), strict=True))
    for step in steps:
        assert isinstance(step.parameters, Linear | Log | Ranks | RowScale)
        for name in step.columns:
            with np.errstate(over="ignore"):
                values[name] = step.parameters.invert(values[name], *(values[added] for added in step.added))
            refuse_overflow(name, values[name], batch, _OVERFLOWS)
    for column, target in zip(restored, out, strict=True):
        target[:] = _as_level(column, values[column.name]) if column.labelled else values[column.name]
        if column.storage in ("integer", "boolean"):
            # What was whole comes back whole. A prediction keeps its fraction.
            whole = np.rint(target) + 0.0
            np.copyto(target, whole, where=abs(target - whole) <= 1e-13 * np.maximum(abs(whole), 1e4))


def _as_level(column: Column, positions: Vector) -> Vector:
    """The nearest level: its place if it is text, and otherwise its value."""
    places = np.clip(np.rint(positions) - column.first_number, 0, len(column.levels) - 1)
    if (values := _level_values(column)) is None:
        return places
    return np.append(values, np.nan)[np.nan_to_num(places, nan=-1).astype(np.intp)]
