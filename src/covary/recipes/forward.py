"""Apply fitted steps to a table. Nothing here is fitted to its rows."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Sequence
from functools import partial
from typing import TypeAlias, TypeVar, cast

import numpy as np

from covary._data.column import UNSEEN, Columns, names_of
from covary._data.outputs import OutputColumn
from covary._data.slabs import slabs_into
from covary._data.table import Batch
from covary._data.transformation import Transformation
from covary._encode.bins import bin_codes
from covary._encode.indicators import NEW_LEVEL, Fill, OneHot
from covary._encode.scales.by_row import RowScale
from covary._encode.scales.transforms import USE_NORMAL, Affine, ShiftedLog, coefficients, rescale
from covary._engine.new_data import refuse_unseen_levels
from covary._engine.source import Source
from covary._numeric.arrays import Array, Mask, Matrix, Vector
from covary.errors import CovaryError
from covary.messages import Cell, Message
from covary.recipes.steps import Bins, Parameters, Step

P = TypeVar("P", Affine, Bins)
OverflowReport: TypeAlias = Callable[[str, str], CovaryError]
"""Makes the error for a result that no float can hold, from the column's name and the row's hint."""

_UNSHIFTED_LOG = ShiftedLog(0.0)


def transformation(
    source: Source, steps: Sequence[Step], inputs: Columns, *, labels: bool = True
) -> Transformation:
    """All the steps as one pass over the rows. With labels=False, named bins stay codes, for later steps."""
    parameters = parameters_by_column(steps, inputs)
    if lines := all_of_type(parameters, Affine):
        return linear_transformation(inputs, coefficients(lines), source.names)
    if parameters and all(scale == _UNSHIFTED_LOG for scale in parameters):
        return log_transformation(inputs, source.names)
    if all_bins := all_of_type(parameters, Bins):
        outputs = [_output(step.column, step, labels) for step in steps]
        fill_codes = partial(_fill_bins, inputs, all_bins)
        return Transformation(inputs, fill_codes, outputs, source.names, writes_codes=True)

    names = names_after(source.names, steps)
    changes = [step for step in steps if step.parameters is not None]
    last_step = {name: step for step in changes for name in (*step.columns, *step.added)}
    output_names = [name for name in names if name in last_step]
    outputs = [_output(name, last_step[name], labels) for name in output_names]
    match changes:
        case [Step(parameters=RowScale() as scale) as step] if output_names == [
            *names_of(inputs),
            *step.added,
        ]:
            return Transformation(inputs, partial(_fill_by_row, inputs, scale), outputs, names, reads="rows")
    return Transformation(inputs, partial(_fill_step_by_step, inputs, changes, output_names), outputs, names)


def names_after(names: Sequence[str], steps: Sequence[Step]) -> list[str]:
    """A table's columns once the steps have added and dropped theirs."""
    check_added_names(names, steps)
    added = [name for step in steps for name in step.added]
    dropped = {step.column for step in steps if step.columns[0] not in step._outputs}
    return [name for name in (*names, *added) if name not in dropped]


def check_added_names(names: Sequence[str], steps: Sequence[Step]) -> None:
    added = [name for step in steps for name in step.added]
    counts = Counter([*names, *added])
    if clashes := [name for name in added if counts[name] > 1]:
        raise CovaryError(
            "The steps would add {columns:listed}, which the table has. Rename its own first.",
            code="name_taken",
            columns=clashes,
        )


def parameters_by_column(steps: Sequence[Step], columns: Columns) -> list[Parameters]:
    """The steps' parameters, if there is one step for each column in turn and none is labelled. Else []."""
    unlabelled = [(column.name,) for column in columns if not column.labelled]
    if len(steps) == len(columns) and [step.columns for step in steps] == unlabelled:
        return [step.parameters for step in steps]
    return []


def all_of_type(parameters: list[Parameters], kind: type[P]) -> list[P]:
    """The parameters, if every one is of this type. Else []."""
    if all(type(item) is kind for item in parameters):
        return cast(list[P], parameters)
    return []


def _scaling_overflow(name: str, row_hint: str) -> CovaryError:
    return CovaryError(
        "Cannot normalise {column!r}: a value is too far from the rest for a float to hold the result{row}. "
        "Correct it, or use {remedy}.",
        code="overflow",
        column=name,
        row=row_hint,
        remedy=USE_NORMAL,
    )


def linear_transformation(
    columns: Columns, lines: Matrix, names: Sequence[str], overflow: OverflowReport = _scaling_overflow
) -> Transformation:
    """Rescale each column by its row of `lines`, which holds its `coefficients`."""
    fill = partial(_fill_linear, columns, lines, overflow)
    return Transformation(columns, fill, _number_outputs(columns), names, reads="slabs")


def log_transformation(columns: Columns, names: Sequence[str]) -> Transformation:
    fill = partial(_fill_logs, columns)
    return Transformation(columns, fill, _number_outputs(columns), names, reads="slabs")


def _number_outputs(columns: Columns) -> list[OutputColumn]:
    return [OutputColumn(column.name) for column in columns]


def _output(name: str, last_step: Step, labels: bool) -> OutputColumn:
    bins = last_step.parameters
    if not isinstance(bins, Bins):
        return OutputColumn(name)
    if labels and bins.labels:
        return OutputColumn(name, "label", bins.labels)
    return OutputColumn(name, "code")


def _fill_step_by_step(
    columns: Columns, steps: Sequence[Step], output_names: Sequence[str], batch: Batch, out: Matrix
) -> None:
    """The general case. A column that is an output is worked on in its row of `out`."""
    first_steps = {name: step for step in reversed(steps) for name in step.columns}
    encoded = {name for name, step in first_steps.items() if isinstance(step.parameters, Fill | OneHot)}
    values = dict(zip(names_of(columns), _read_block(columns, batch, encoded), strict=True))
    outputs = dict(zip(output_names, out, strict=True))

    def store(step: Step, results: Iterable[Vector]) -> None:
        for name, result in zip(step._outputs, results, strict=True):
            values[name] = outputs.get(name, result)
            values[name][:] = result

    for step in steps:
        scale = step.parameters
        if isinstance(scale, RowScale):
            block = np.array([values[name] for name in step.columns])
            statistics = scale.apply(block, batch.row_hint)
            store(step, [*block, *statistics])
        elif isinstance(scale, Fill | OneHot):
            store(step, scale.encode(values[step.column]))
        elif scale is not None:
            (name,) = step.columns
            if isinstance(scale, ShiftedLog):
                _check_log_domain(name, scale, values[name], batch)
            values[name] = scale.apply(values[name], outputs.get(name, values[name]))
            if isinstance(scale, Affine | ShiftedLog):
                check_overflow(name, values[name], batch, _scaling_overflow)


def _fill_by_row(columns: Columns, scale: RowScale, batch: Batch, out: Matrix) -> None:
    block = _read_block(columns, batch)
    statistics = scale.apply(block, batch.row_hint)
    out[: len(block)] = block
    for output, statistic in zip(out[len(block) :], statistics, strict=True):
        output[:] = statistic


def _fill_bins(columns: Columns, all_bins: Sequence[Bins], batch: Batch, out: Array) -> None:
    for values, bins, codes in zip(batch.block(columns), all_bins, out, strict=True):
        bin_codes(values, bins.cuts, codes)


def _fill_linear(
    columns: Columns, lines: Matrix, overflow: OverflowReport, batch: Batch, out: Matrix
) -> Mask:
    """Returns which outputs may have missing values."""
    has_missing = np.empty(len(columns), bool)
    for first, width, values, results in slabs_into(batch, columns, out):
        has_infinity = rescale(values, width, first, lines, results, has_missing)
        if has_infinity:
            batch.refuse_infinities(columns)  # Otherwise the infinity is an overflow.
            for index in range(first, first + width * len(values)):
                check_overflow(columns[index].name, out[index], batch, overflow)
    return has_missing


def _fill_logs(columns: Columns, batch: Batch, out: Matrix) -> Mask:
    """Returns which outputs may have missing values."""
    not_finite = np.empty(len(columns), bool)
    with np.errstate(divide="ignore", invalid="ignore"):
        for first, width, values, results in slabs_into(batch, columns, out):
            totals = _UNSHIFTED_LOG.apply(values, results).sum(axis=1)
            not_finite[first : first + width * len(values)] = ~np.isfinite(totals)

    for index in np.flatnonzero(not_finite).tolist():
        column = columns[index]
        _check_log_domain(column.name, _UNSHIFTED_LOG, batch.numbers(column), batch)
    return not_finite


def _read_block(columns: Columns, batch: Batch, encoded: Collection[str] = ()) -> Matrix:
    """The batch's values. A level that the recipe was not fitted on is refused, unless it is `encoded`."""
    block = batch.block(columns)
    for column, values in zip(columns, block, strict=True):
        if not column.labelled:
            continue
        unseen = batch.codes(column) == UNSEEN
        if column.name in encoded:
            values[unseen] = NEW_LEVEL
        elif unseen.any():
            remedy = Message(
                "Replace it by one of {levels:listed}, or learn the recipe with every level.",
                code="unseen_level",
                levels=[Cell(level) for level in column.levels],
            )
            refuse_unseen_levels(batch, column, unseen, "recipe", remedy)
    return block


def check_overflow(name: str, results: Vector, batch: Batch, overflow: OverflowReport) -> None:
    infinite = np.isinf(results)
    if infinite.any():
        raise overflow(name, batch.row_hint(int(infinite.argmax())))


def _check_log_domain(name: str, log: ShiftedLog, values: Vector, batch: Batch) -> None:
    refused = log.refuses(values)
    if refused.any():
        row = int(refused.argmax())
        raise CovaryError(
            "Cannot take the log of {column!r}: it holds {cause}{row}, and the rows that the "
            "recipe learnt from had none. Correct it, or learn the recipe with {remedy}.",
            code="log_domain",
            column=name,
            cause="a negative value" if values[row] else "a zero",
            row=batch.row_hint(row),
            remedy=USE_NORMAL,
        )
