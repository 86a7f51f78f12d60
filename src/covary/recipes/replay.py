"""Run learnt steps over a table. Nothing here learns from the rows."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from covary._data.column import UNSEEN, Column, Columns, names_of
from covary._data.slabs import slabs_into
from covary._data.table import Batch
from covary._encode.bins import bin_codes
from covary._encode.scales.by_row import RowScale
from covary._encode.scales.transforms import Linear, Log, coefficients, rescale
from covary._engine.new_data import check_types, refuse_unseen_levels
from covary._engine.source import Source
from covary._engine.transforming import OutputColumn, Transformation
from covary._numeric.arrays import Array, Mask, Matrix, Vector
from covary.errors import CovaryError
from covary.messages import listed
from covary.recipes.steps import Bins, Step

OVERFLOWS = (
    "Cannot normalise {name!r}: a value is too far from the rest for a float to hold the result{place}. "
    'Correct it, or use method="normal".'
)
_PLAIN_LOG = Log(0.0)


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
    if scales := one_each(steps, inputs):
        if all(type(scale) is Linear for scale in scales):
            return linear(inputs, coefficients(scales), source.names)
        if all(scale == _PLAIN_LOG for scale in scales):
            return logs(inputs, source.names)
        if all(type(scale) is Bins for scale in scales):
            made = [_output(step.column, step, labels) for step in steps]
            return Transformation(
                inputs, partial(_run_bins, inputs, scales), made, source.names, writes_codes=True
            )
    names, changes = names_after(source.names, steps), [step for step in steps if step.parameters is not None]
    last = {name: step for step in changes for name in (*step.columns, *step.added)}
    made = [_output(name, last[name], labels) for name in names if name in last]
    made_names = [output.name for output in made]
    scale = changes[0].parameters if len(changes) == 1 else None
    if isinstance(scale, RowScale) and made_names == [*names_of(inputs), *changes[0].added]:
        return Transformation(inputs, partial(_run_rows, inputs, scale), made, names, "rows")
    return Transformation(inputs, partial(_run, inputs, changes, made_names), made, names)


def one_each(steps: Sequence[Step], columns: Columns) -> list[Any]:
    """The steps' parameters, if they only change each of these columns of plain numbers once, in turn."""
    are_plain = [step.columns for step in steps] == [(c.name,) for c in columns if not c.labelled]
    return [step.parameters for step in steps] if are_plain and len(steps) == len(columns) else []


def linear(columns: Columns, numbers: Matrix, names: Sequence[str], fault: str = OVERFLOWS) -> Transformation:
    """Rescale each column by its row of coefficients. `fault` words an overflow."""
    return Transformation(
        columns, partial(_run_linear, columns, numbers, fault), _numbers(columns), names, "slabs"
    )


def logs(columns: Columns, names: Sequence[str]) -> Transformation:
    return Transformation(columns, partial(_run_logs, columns), _numbers(columns), names, "slabs")


def _numbers(columns: Columns) -> list[OutputColumn]:
    return [OutputColumn(column.name) for column in columns]


def _output(name: str, step: Step, labels: bool) -> OutputColumn:
    if not isinstance(bins := step.parameters, Bins):
        return OutputColumn(name)
    return OutputColumn(name, "label", bins.labels) if bins.labels and labels else OutputColumn(name, "code")


def _run(columns: Columns, steps: Sequence[Step], made: Sequence[str], batch: Batch, out: Matrix) -> None:
    values = dict(zip(names_of(columns), _known_block(columns, batch), strict=True))
    targets = dict(zip(made, out, strict=True))
    for step in steps:
        if isinstance(scale := step.parameters, RowScale):
            rows = np.array([values[name] for name in step.columns])
            statistics = scale.apply(rows, batch.row_hint)
            for name, new in zip((*step.columns, *step.added), (*rows, *statistics), strict=True):
                values[name] = targets.get(name, new)
                values[name][:] = new
        elif scale is not None:
            (name,) = step.columns
            if isinstance(scale, Log):
                _refuse_without_log(name, scale, values[name], batch)
            values[name] = scale.apply(values[name], targets.get(name, values[name]))
            if isinstance(scale, Linear | Log):
                refuse_overflow(name, values[name], batch, OVERFLOWS)


def _run_rows(columns: Columns, scale: RowScale, batch: Batch, out: Matrix) -> None:
    block = _known_block(columns, batch)
    for target, statistic in zip(out[len(block) :], scale.apply(block, batch.row_hint), strict=True):
        target[:] = statistic
    out[: len(block)] = block


def _run_bins(columns: Columns, all_bins: Sequence[Bins], batch: Batch, out: Array) -> None:
    for values, bins, codes in zip(batch.block(columns), all_bins, out, strict=True):
        bin_codes(values, bins.cuts, codes)


def _run_linear(columns: Columns, numbers: Matrix, fault: str, batch: Batch, out: Matrix) -> Mask:
    has_missing = np.empty(len(columns), bool)
    for first, width, values, target in slabs_into(batch, columns, out):
        if rescale(values, width, first, numbers, target, has_missing):
            batch.block(columns)  # This names an infinity among the values.
            for place in range(first, first + width * len(values)):
                refuse_overflow(columns[place].name, out[place], batch, fault)
    return has_missing


def _run_logs(columns: Columns, batch: Batch, out: Matrix) -> Mask:
    is_odd = np.empty(len(columns), bool)
    with np.errstate(divide="ignore", invalid="ignore"):
        for first, width, values, target in slabs_into(batch, columns, out):
            totals = _PLAIN_LOG.apply(values, target).sum(axis=1)
            is_odd[first : first + width * len(values)] = ~np.isfinite(totals)
    for place in np.flatnonzero(is_odd).tolist():
        _refuse_without_log(columns[place].name, _PLAIN_LOG, batch.numbers(columns[place]), batch)
    return is_odd


def _known_block(columns: Columns, batch: Batch) -> Matrix:
    for column in columns:
        if column.labelled:
            remedy = f"Replace it by one of {listed(column.levels)}, or learn the recipe with every level."
            refuse_unseen_levels(batch, column, batch.codes(column) == UNSEEN, "recipe", remedy)
    return batch.block(columns)


def refuse_overflow(name: str, results: Vector, batch: Batch, fault: str) -> None:
    if (infinite := np.isinf(results)).any():
        raise CovaryError(fault.format(name=name, place=batch.row_hint(int(infinite.argmax()))))


def _refuse_without_log(name: str, log: Log, values: Vector, batch: Batch) -> None:
    if (refused := log.refuses(values)).any():
        row = int(refused.argmax())
        cause = "a negative value" if values[row] else "a zero"
        raise CovaryError(
            f"Cannot take the log of {name!r}: it holds {cause}{batch.row_hint(row)}, and the rows that the "
            'recipe learnt from had none. Correct it, or learn the recipe with method="normal".'
        )


def as_read(source: Source, column: Column) -> Column:
    """How to read a new table's column as the recipe's own was read. Whole numbers and floats are alike."""
    if (storage := source.storage(column.name)) == column.storage:
        return column
    if (
        storage == "text"
        and (seen := source.describe([column.name])[0]).kind == "constant"
        and not seen.levels
    ):
        return seen  # A column of gaps may have been given any type.
    check_types(source, [column], "recipe")
    return replace(column, storage=storage)
