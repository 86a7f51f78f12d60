"""Run learnt steps over a table, forwards or backwards. Nothing here learns from the rows."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from covary._data.column import UNSEEN, Column, Columns, names_of
from covary._data.slabs import slabs
from covary._data.table import Batch
from covary._encode.scales import Linear, Log, Ranks, lanes_of, rescale
from covary._encode.scales_by_row import RowScale
from covary._engine.source import Source
from covary._engine.transforming import Output, Transformation
from covary._numeric.arrays import Flags, Matrix, Vector
from covary.errors import CovaryError, listed
from covary.recipes.steps import Bins, Step

_HOLDS = {
    "float": "numbers",
    "integer": "numbers",
    "boolean": "true and false",
    "text": "text",
    "datetime": "dates",
    "unsupported": "lists or other values",
}


def names_after(names: Sequence[str], steps: Sequence[Step]) -> list[str]:
    dropped = {step.column for step in steps if step.method == "drop"}
    added = [name for step in steps for name in step.added]
    if taken := [name for name in added if name in names or added.count(name) > 1]:
        raise CovaryError(f"keep_stats would add {listed(taken)}, which the table has. Rename its own first.")
    return [name for name in (*names, *added) if name not in dropped]


def forwards(
    source: Source, steps: Sequence[Step], inputs: Columns, *, labels: bool = True
) -> Transformation:
    """With labels=False, named bins stay codes, as later steps see them."""
    names, outputs = names_after(source.names, steps), {}
    changes = [step for step in steps if step.parameters is not None]
    for step in changes:
        for name in (*step.columns, *step.added):
            outputs[name] = _output(name, step, labels)
    made = [outputs[name] for name in names if name in outputs]
    scales: list[Any] = [step.parameters for step in changes]
    one_each = [step.column for step in changes] == names_of(inputs) == [output.name for output in made]
    if made and one_each and not any(column.labelled for column in inputs):
        if all(isinstance(scale, Linear) for scale in scales):
            each = [lanes_of([scale]) for scale in scales]
            return Transformation(
                inputs, partial(_run_linear, inputs, each, lanes_of(scales)), made, names, True
            )
        if all(scale == Log(0.0) for scale in scales):
            return Transformation(inputs, partial(_run_logs, inputs), made, names, True)
    return Transformation(
        inputs, partial(_run, inputs, changes, [output.name for output in made]), made, names
    )


def _output(name: str, step: Step, labels: bool) -> Output:
    if not isinstance(bins := step.parameters, Bins):
        return Output(name)
    return Output(name, "label", bins.labels) if bins.labels and labels else Output(name, "code")


def _run(columns: Columns, steps: Sequence[Step], made: Sequence[str], batch: Batch, out: Matrix) -> None:
    names, block = names_of(columns), batch.block(columns)
    values, targets = dict(zip(names, block, strict=True)), dict(zip(made, out, strict=True))
    for column in columns:
        if column.labelled:
            _refuse_unseen(column, batch)
    for number, step in enumerate(steps):
        if isinstance(step.parameters, RowScale):
            is_fresh = number == 0 and list(step.columns) == names
            rows = block if is_fresh else np.array([values[name] for name in step.columns])
            statistics = step.parameters.apply(rows, batch.place)
            for name, new in zip((*step.columns, *step.added), (*rows, *statistics), strict=True):
                values[name] = targets.get(name, new)
                values[name][:] = new
        elif step.parameters is not None:
            (name,) = step.columns
            if isinstance(step.parameters, Log):
                _refuse_without_log(name, step.parameters, values[name], batch)
            values[name] = step.parameters.apply(values[name], targets.get(name, values[name]))


def _run_linear(
    columns: Columns, each: Sequence[Matrix], together: Matrix, batch: Batch, out: Matrix
) -> Flags:
    odd = np.zeros(len(columns), dtype=bool)
    for places, values, target in _slabs_and_targets(columns, batch, out):
        odd[places] = rescale(values, each[places.start] if len(values) == batch.rows else together, target)
    if odd.any() and np.isinf(out).any():
        batch.block(columns)  # This names the infinity.
    return odd


def _run_logs(columns: Columns, batch: Batch, out: Matrix) -> Flags:
    odd, log = np.zeros(len(columns), dtype=bool), Log(0.0)
    with np.errstate(divide="ignore", invalid="ignore"):
        for places, values, target in _slabs_and_targets(columns, batch, out):
            odd[places] = not np.isfinite(log.apply(values, target).sum())
    if odd.any():
        for column, values in zip(columns, batch.block(columns), strict=True):
            _refuse_without_log(column.name, log, values, batch)
    return odd


def _slabs_and_targets(columns: Columns, batch: Batch, out: Matrix) -> Iterator[tuple[slice, Vector, Vector]]:
    for first, width, values in slabs(batch, columns):
        yield slice(first, first + width), values, out[first] if width == 1 else out.T.reshape(-1)


def _refuse_unseen(column: Column, batch: Batch) -> None:
    if (unseen := batch.codes(column) == UNSEEN).any():
        row, (codes, levels) = int(unseen.argmax()), batch.table.store(column.name).labels
        raise CovaryError(
            f"Column {column.name!r} holds {levels[codes[batch.start + row]]!r}{batch.place(row)}, and the "
            f"recipe knows only {listed(column.levels)}. Replace it, or learn the recipe with every level."
        )


def _refuse_without_log(name: str, log: Log, values: Vector, batch: Batch) -> None:
    if (refused := log.refuses(values)).any():
        row = int(refused.argmax())
        cause = "a negative value" if values[row] else "a zero"
        raise CovaryError(
            f"Cannot take the log of {name!r}: it holds {cause}{batch.place(row)}, and the rows that the "
            'recipe learnt from had none. Correct it, or learn the recipe with method="normal".'
        )


def as_read(source: Source, column: Column) -> Column:
    """How to read a new table's column as the recipe's own was read. Whole numbers and floats are alike."""
    storage = source.storage(column.name)
    if _HOLDS[storage] == _HOLDS[column.storage]:
        return column if storage == column.storage else replace(column, storage=storage)
    (seen,) = source.describe([column.name])
    if seen.kind == "constant" and not seen.levels:  # A column of gaps may have been given any type.
        return seen
    raise CovaryError(
        f"Column {column.name!r} holds {_HOLDS[storage]}, and the recipe needs {_HOLDS[column.storage]}. "
        "Convert it, or learn the recipe again."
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
        elif scale is not None and (columns := tuple(name for name in step.columns if name not in lost)):
            undone.append(replace(step, columns=columns))
    return undone, list(reversed(lost))


def backwards(source: Source, steps: Sequence[Step], originals: Mapping[str, Column]) -> Transformation:
    """Undo `steps`, which come last first. `originals` are the columns that get their own type back."""
    spent = {name for step in steps for name in step.added}
    changed = {name for step in steps for name in step.columns}
    read = [
        as_read(source, Column(name, "continuous", "float"))
        for name in source.names
        if name in changed | spent
    ]
    names = [name for name in source.names if name not in spent]
    restored = [originals.get(name, Column(name, "continuous", "float")) for name in names if name in changed]
    return Transformation(read, partial(_undo, read, steps, restored), [*map(_own_type, restored)], names)


def _own_type(column: Column) -> Output:
    if column.storage == "text":
        return Output(column.name, "label", tuple(map(str, column.levels)))
    return Output(column.name, "datetime" if column.storage == "datetime" else "number")


def _undo(columns: Columns, steps: Sequence[Step], restored: Columns, batch: Batch, out: Matrix) -> None:
    values = dict(zip(names_of(columns), batch.block(columns), strict=True))
    for step in steps:
        assert isinstance(step.parameters, Linear | Log | Ranks | RowScale)
        for name in step.columns:
            with np.errstate(over="ignore"):
                values[name] = step.parameters.invert(values[name], *(values[added] for added in step.added))
            if (infinite := np.isinf(values[name])).any():
                raise CovaryError(
                    f"Cannot invert {name!r}: a value is too large{batch.place(int(infinite.argmax()))}. "
                    "Pass the table that apply returned, not the original."
                )
    for column, target in zip(restored, out, strict=True):
        target[:] = _as_level(column, values[column.name]) if column.labelled else values[column.name]
        if column.storage in ("integer", "boolean"):
            # What was whole comes back whole. A prediction keeps its fraction.
            whole = np.rint(target) + 0.0
            np.copyto(target, whole, where=abs(target - whole) <= 1e-13 * np.maximum(abs(whole), 1e4))


def _as_level(column: Column, positions: Vector) -> Vector:
    """The nearest level: its place if it is text, and otherwise its value."""
    places = np.clip(np.rint(positions) - (column.kind == "ordinal"), 0, len(column.levels) - 1)
    if column.storage == "text":
        return places
    return np.array([*column.levels, np.nan], float)[np.nan_to_num(places, nan=-1).astype(np.intp)]
