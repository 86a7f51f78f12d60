"""Resample a column to evenly spaced times: rows are sorted, and a skipped time becomes a missing value."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import partial

import numpy as np

from covary._data.column import Column
from covary._data.table import Batch
from covary._engine.source import Source
from covary._numeric.arrays import Array, Matrix, Vector
from covary._numeric.memory import check_fits
from covary._summaries.summary import Total
from covary.errors import CovaryError
from covary.messages import Message, Option
from covary.timeseries.spacing import bin_times, infer_grid

_BYTES_PER_STEP = 96
"""For the series, its spectra and their temporaries."""


@dataclass(frozen=True, eq=False)
class EvenSeries:
    values: Vector
    step: str
    """In words, such as '1 week'."""
    notes: list[str] = field(default_factory=list)


def resample(source: Source, column: Column, time: Column, step: float | str | None) -> EvenSeries:
    """The column's mean at each step, with NaN where a step has no value."""
    parts = source.fold(partial(_summarise_batch, column, time), [column, time], width=1).value
    times, counts, sums = _sum_by_time(np.concatenate([entries for entries, _ in parts], axis=1))
    _check_times(times, time.name)

    grid = infer_grid(times, time) if step is None else bin_times(times, time, step)
    remedy = Message("Give a longer {option}.", code="too_many_steps", option=Option("step"))
    check_fits(_BYTES_PER_STEP * grid.indices[-1], f"A series of {grid.indices[-1]:,.0f} steps", remedy)
    indices = grid.indices.astype(np.int64)
    step_counts = np.bincount(indices, counts)
    means = np.bincount(indices, sums) / np.where(step_counts > 0, step_counts, np.nan) * column.unit

    rows_without_time = sum(count for _, count in parts)
    return EvenSeries(means, grid.step, _notes(time.name, rows_without_time, step_counts))


def _summarise_batch(column: Column, time: Column, batch: Batch) -> Total:
    """The batch's entries by time, with its number of rows that have no time."""
    times = batch.numbers(time)
    values = batch.numbers(column) / column.unit
    missing = np.isnan(values)
    entries = np.array([times, ~missing, np.where(missing, 0, values)])

    without_time = np.isnan(times)
    if without_time.any():
        entries = entries[:, ~without_time]
    return Total([(_sum_by_time(entries), int(np.count_nonzero(without_time)))])


def _sum_by_time(entries: Matrix) -> Matrix:
    """Sort entries, and add up those that share a time. The three rows are times, counts and sums."""
    if (entries[0, 1:] > entries[0, :-1]).all():
        return entries
    entries = entries.take(np.argsort(entries[0]), axis=1)
    times = entries[0]
    starts = np.flatnonzero(np.append(True, times[1:] > times[:-1]))
    if len(starts) == len(times):
        return entries
    return np.vstack([times[starts], np.add.reduceat(entries[1:], starts, axis=1)])


def _check_times(times: Vector, name: str) -> None:
    if len(times) < 2:
        raise CovaryError(
            "{column!r} has {count:counted distinct time}, and a series needs at least 2. "
            "Name the column that holds each row's time.",
            code="too_few_values",
            column=name,
            count=len(times),
        )
    if not np.isfinite(float(times[-1]) - float(times[0])):
        raise CovaryError(
            "The times in {column!r} span more than a float can hold. Rescale them.",
            code="overflow",
            column=name,
        )


def _notes(time: str, rows_without_time: int, step_counts: Array) -> list[str]:
    notes: list[str] = []
    if rows_without_time:
        notes.append(
            Message(
                "Left out {rows:counted row} with a missing value in {column!r}.",
                code="dropped_rows",
                rows=rows_without_time,
                column=time,
            )
        )
    if step_counts.max() > 1:
        notes.append(
            Message(
                "Rows that share a step were averaged: {rows:,} rows gave these values.",
                code="averaged_rows",
                rows=int(step_counts.sum()),
            )
        )
    return notes
