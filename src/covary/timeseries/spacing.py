"""Put sorted times on an even grid, whose step is given or inferred."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from covary._data.column import EXACT_INTEGERS, Column
from covary._display.blocks import number
from covary._numeric.arrays import Integers, Vector
from covary.errors import CovaryError, check_between, check_choice
from covary.messages import Option, counted

_DAYS_IN = {"week": 7.0, "day": 1.0, "hour": 1 / 24, "minute": 1 / 1440, "second": 1 / 86400}
_MONTHS_IN = {"year": 12, "quarter": 3, "month": 1}
_SECONDS_A_DAY = 86400
_FIRST_MONDAY = 4
"""In days since 1970. Named steps count from it, so that weeks start on Mondays."""
_MEAN_MONTH = 365.25 / 12
_SHORTEST_MONTH = 25
"""In days, allowing for a month's last working day."""
_MONTH_SHIFTS = (1, 15)
"""Days to add before taking a date's month. The 1st in one time zone may be the day before in another."""

_JITTER = 0.2
"""How far from its step a time may lie, as a share of the step."""
_MOST_STEPS_PER_VALUE = 100
_MOST_SKIPPED_STEPS = 10
_EDGE_ULPS = 4
"""A time on the edge of a step must not round down into the step before."""
_UNIT_TOLERANCE = 0.01


class TimeGrid(NamedTuple):
    indices: Vector
    """Each time's number of steps from the first. They are floats, as they may be too many for integers."""
    step: str
    """In words, such as '1 week'."""


def infer_grid(times: Vector, time: Column) -> TimeGrid:
    """The grid that distinct, rising times lie on, with some steps perhaps skipped."""
    intervals = np.diff(times)
    is_date = time.storage == "datetime"
    if is_date and (monthly := _calendar_grid(times, intervals)):
        return monthly

    for step in _candidate_steps(intervals):
        strides = np.rint(intervals / step)
        if strides.min() >= 1 and np.abs(intervals - strides * step).max() <= _JITTER * step:
            indices = np.append(0, np.cumsum(strides))
            if indices[-1] <= _MOST_STEPS_PER_VALUE * len(times):
                return TimeGrid(indices, _step_in_words(step, is_date))

    raise CovaryError(
        "The times in {column!r} are not evenly spaced. Give a step, as in {remedy}, "
        "to average the rows within each step.",
        code="uneven_times",
        column=time.name,
        remedy=Option("step", "day" if is_date else _rounded(float(np.median(intervals)))),
    )


def _rounded(value: float) -> float:
    """The number as it is printed."""
    text = number(value).replace(",", "")
    return int(text) if text.isdigit() else float(text)


def _calendar_grid(days: Vector, intervals: Vector) -> TimeGrid | None:
    """Months, quarters or years, which are not a fixed number of days."""
    shortest = intervals.min()
    if shortest < _SHORTEST_MONTH or not (np.rint(intervals) % round(shortest)).any():
        return None
    for shift in _MONTH_SHIFTS:
        months = _months_since_1970(days + shift)
        month_intervals = np.diff(months)
        if (month_intervals == np.rint(intervals / _MEAN_MONTH)).all():
            stride = int(np.gcd.reduce(month_intervals))
            unit = next(unit for unit, size in _MONTHS_IN.items() if stride % size == 0)
            return TimeGrid((months - months[0]) / stride, counted(stride // _MONTHS_IN[unit], unit))
    return None


def _candidate_steps(intervals: Vector) -> list[float]:
    """The usual shortest interval, which allows for a clock's jitter, and what divides whole intervals."""
    single_steps = intervals[intervals < 1.5 * intervals.min()]  # Nearer to one step than to two.
    steps = [float(np.median(single_steps)), float(single_steps.mean())]
    if intervals.max() >= EXACT_INTEGERS or not (intervals == np.rint(intervals)).all():
        return steps

    divisor = float(np.gcd.reduce(intervals.astype(np.int64)))
    # Whole intervals that differ by a step or two are skipped steps, unless they are far longer.
    if intervals.min() <= _MOST_SKIPPED_STEPS * divisor:
        return [divisor, *steps]
    return [*steps, divisor]


def bin_times(times: Vector, time: Column, step: float | str) -> TimeGrid:
    """The step that each of some rising times falls in."""
    is_date = time.storage == "datetime"
    if isinstance(step, str):
        check_choice("step", step, [*_MONTHS_IN, *_DAYS_IN])
        if not is_date:
            raise CovaryError(
                "{option} needs dates, and {column!r} holds numbers. Give a number.",
                code="option_does_not_apply",
                option=Option("step", step),
                column=time.name,
            )
        if step in _MONTHS_IN:
            periods = _months_since_1970(times) // _MONTHS_IN[step]
            return TimeGrid((periods - periods[0]).astype(np.float64), f"1 {step}")
        size = _DAYS_IN[step]
        origin = _FIRST_MONDAY
    else:
        check_between("step", step, 0, np.inf, ends=False)
        size = float(step)
        origin = times[0]

    rounding = _EDGE_ULPS * np.spacing(np.abs(times).max())
    indices = np.floor((times - origin + rounding) / size)
    return TimeGrid(indices - indices[0], _step_in_words(size, is_date))


def _months_since_1970(days: Vector) -> Integers:
    dates = np.floor(days).astype(np.int64).astype("datetime64[D]")
    return dates.astype("datetime64[M]").astype(np.int64)


def _step_in_words(step: float, is_date: bool) -> str:
    if not is_date:
        return number(step)
    for unit, days in _DAYS_IN.items():
        count = round(step / days)
        if count and abs(step / days - count) < _UNIT_TOLERANCE:
            return counted(count, unit)
    return f"{number(step * _SECONDS_A_DAY)} seconds"
