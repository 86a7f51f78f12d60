"""Lay a column out on evenly spaced times: rows are sorted, and a skipped time becomes a gap."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial

import numpy as np

from covary._data.column import Column
from covary._data.table import Batch
from covary._display.blocks import number
from covary._engine.source import Source
from covary._numeric.arrays import Integers, Matrix, Vector
from covary._numeric.memory import check_fits
from covary._summaries.summary import Total
from covary.errors import CovaryError, check_between, check_choice
from covary.messages import counted

_DAYS = {"week": 7.0, "day": 1.0, "hour": 1 / 24, "minute": 1 / 1440, "second": 1 / 86400}
_MONTHS = {"year": 12, "quarter": 3, "month": 1}
_JITTER = 0.2
"""How far from its step a time may lie, as a share of the step."""
_MOST_STEPS_PER_VALUE = 100
_FIRST_MONDAY = 4


@dataclass(frozen=True, eq=False)
class Timeline:
    values: Vector
    step: str
    notes: list[str]


def timeline(source: Source, column: Column, time: Column, step: float | str | None) -> Timeline:
    """The column's mean at each step, with NaN where a step has no value."""
    pieces = source.fold(partial(_piece, column, time), [column, time], width=1).value
    times, counts, sums = _by_time(np.concatenate([piece for piece, _ in pieces], axis=1))
    if len(times) < 2:
        raise CovaryError(
            f"{time.name!r} has {counted(len(times), 'distinct time')}, and a series needs at least 2. "
            "Name the column that holds each row's time."
        )
    if not np.isfinite(float(times[-1]) - float(times[0])):
        raise CovaryError(f"The times in {time.name!r} span more than a float can hold. Rescale them.")
    places, named = _inferred_places(times, time) if step is None else _binned_places(times, time, step)
    check_fits(96 * places[-1], f"A series of {places[-1]:,.0f} steps", "Give a longer step=.")
    places = places.astype(np.int64)
    counts, sums = np.bincount(places, counts), np.bincount(places, sums)
    notes = []
    if timeless := sum(count for _, count in pieces):
        notes.append(f"Left out {counted(timeless, 'row')} with a gap in {time.name!r}.")
    if counts.max() > 1:
        notes.append(f"Rows that share a step were averaged: {counts.sum():,.0f} rows gave these values.")
    return Timeline(sums / np.where(counts > 0, counts, np.nan) * column.unit, named, notes)


def _piece(column: Column, time: Column, batch: Batch) -> Total:
    times, values = batch.numbers(time), batch.numbers(column) / column.unit
    timeless, gaps = np.isnan(times), np.isnan(values)
    rows = np.array([times, ~gaps, np.where(gaps, 0, values)])
    rows = rows[:, ~timeless] if timeless.any() else rows
    return Total([(_by_time(rows), int(np.count_nonzero(timeless)))])


def _by_time(rows: Matrix) -> Matrix:
    """Sort entries of a time, a count and a sum, and add up those that share a time."""
    if (rows[0, 1:] > rows[0, :-1]).all():
        return rows
    rows = rows.take(np.argsort(rows[0]), axis=1)
    starts = np.flatnonzero(np.append(True, rows[0, 1:] > rows[0, :-1]))
    if len(starts) == rows.shape[1]:
        return rows
    return np.vstack([rows[0, starts], np.add.reduceat(rows[1:], starts, axis=1)])


def _inferred_places(times: Vector, time: Column) -> tuple[Vector, str]:
    """Each time's number of steps from the first, and the step in words."""
    spaces, is_date = np.diff(times), time.storage == "datetime"
    if is_date and spaces.min() >= 25 and (np.rint(spaces) % round(spaces.min())).any():
        # The 1st of a month in one time zone may be the last day of the month before in another.
        months = _months(times + 1)
        months = months if (np.diff(months) == np.rint(spaces / 30.4375)).all() else _months(times + 15)
        if (np.diff(months) == np.rint(spaces / 30.4375)).all():
            stride = int(np.gcd.reduce(np.diff(months)))
            name = next(name for name, size in _MONTHS.items() if stride % size == 0)
            return (months - months[0]) / stride, counted(stride // _MONTHS[name], name)
    for step in _candidate_steps(spaces):
        strides = np.rint(spaces / step)
        if strides.min() >= 1 and np.abs(spaces - strides * step).max() <= _JITTER * step:
            places = np.append(0, np.cumsum(strides))
            if places[-1] <= _MOST_STEPS_PER_VALUE * len(times):
                return places, _in_words(step, is_date)
    example = '"day"' if is_date else number(float(np.median(spaces)))
    raise CovaryError(
        f"The times in {time.name!r} are not evenly spaced. Give a step, as in step={example}, "
        "to average the rows within each step."
    )


def _candidate_steps(spaces: Vector) -> list[float]:
    """The usual shortest space, which allows for a clock's jitter; then what divides whole spaces."""
    shortest = spaces[spaces < 1.5 * spaces.min()]
    steps = [float(np.median(shortest)), float(shortest.mean())]
    if spaces.max() < 2**53 and (spaces == np.rint(spaces)).all():
        divisor = float(np.gcd.reduce(spaces.astype(np.int64)))
        # Whole spaces that differ by a step or two are skipped steps, unless they are far longer.
        steps.insert(0 if spaces.min() <= 10 * divisor else 2, divisor)
    return steps


def _binned_places(times: Vector, time: Column, step: float | str) -> tuple[Vector, str]:
    is_date = time.storage == "datetime"
    if isinstance(step, str):
        check_choice("step", step, [*_MONTHS, *_DAYS])
        if not is_date:
            raise CovaryError(f"step={step!r} needs dates, and {time.name!r} holds numbers. Give a number.")
        if step in _MONTHS:
            places = _months(times) // _MONTHS[step]
            return (places - places[0]).astype(np.float64), f"1 {step}"
    else:
        check_between("step", step, 0, np.inf, ends=False)
    size = _DAYS[step] if isinstance(step, str) else float(step)
    start = _FIRST_MONDAY if isinstance(step, str) else times[0]
    # A time on the edge of a step must not round down into the step before.
    places = np.floor((times - start + 4 * np.spacing(np.abs(times).max())) / size)
    return places - places[0], _in_words(size, is_date)


def _months(days: Vector) -> Integers:
    return np.floor(days).astype(np.int64).astype("datetime64[D]").astype("datetime64[M]").astype(np.int64)


def _in_words(step: float, is_date: bool) -> str:
    if not is_date:
        return number(step)
    for name, days in _DAYS.items():
        if (count := round(step / days)) and abs(step / days - count) < 0.01:
            return counted(count, name)
    return f"{number(step * 86400)} seconds"
