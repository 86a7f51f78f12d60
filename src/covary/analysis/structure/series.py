"""One row for each step in time, where neighbours are alike and unrelated series drift together."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from covary._data.column import Column, names_of
from covary._numeric.arrays import Integers, Vector
from covary.analysis.structure import names
from covary.analysis.structure.dependence import correlation, is_walk, serial_correlation
from covary.analysis.structure.keys import combined_codes, count_distinct, is_calendar_time, is_evenly_spaced
from covary.analysis.structure.preview import Preview
from covary.analysis.structure.record import Decision, Structure, Timeline
from covary.analysis.thresholds.structure import TIME
from covary.analysis.wording import decimals, joined, signed
from covary.messages import Message, Option
from covary.report.picture import Picture

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")


def find_series(preview: Preview, structure: Structure) -> Structure:
    """Take the first order in time along which the target, or most measurements, are serially correlated."""
    if preview.stated.cluster:
        return structure
    if preview.stated.time:
        return _with_series(preview, structure, Timeline(name=preview.stated.time, is_series=True))
    if structure.counts or structure.event:
        return structure

    for time in _timelines(preview):
        if _are_neighbours_alike(preview, time):
            return _with_series(preview, structure, time)
    return structure


def find_undated_series(preview: Preview, structure: Structure) -> Structure:
    """Where nothing else explains why neighbouring rows are alike, their order may be that of time."""
    if structure.time or structure.groups or structure.counts or structure.event:
        return structure
    is_waived = any(_may_be_time(preview, preview.source.named(name)) for name in preview.stated.keep)
    if is_waived or preview.sample.rows < TIME.fewest_undated or not _wanders(preview):
        return structure
    return _with_series(preview, structure, Timeline(name=None, is_series=True))


def time_order(preview: Preview, time: Timeline) -> Integers:
    """The sampled rows' indices, from the earliest to the latest."""
    return np.argsort(time_codes(preview, time), kind="stable")


def time_codes(preview: Preview, time: Timeline) -> Integers:
    """Codes that rise with each sampled row's time."""
    if time.name is None:
        return np.arange(preview.sample.rows)
    columns = [preview.source.named(name) for name in filter(None, [time.name, time.within])]
    return combined_codes(_in_calendar_order(preview, column) for column in columns)


def _in_calendar_order(preview: Preview, column: Column) -> Integers:
    codes = preview.codes(column)
    if not _holds_months(column):
        return codes
    return np.array([*(_MONTHS.index(str(level)[:3].lower()) for level in column.levels), -1])[codes]


def _holds_months(column: Column) -> bool:
    return column.kind == "nominal" and all(str(level)[:3].lower() in _MONTHS for level in column.levels)


def _timelines(preview: Preview) -> Iterator[Timeline]:
    """Those with about one row to a step: a date, a year with its month, or a count of steps."""
    free = [column for column in preview.others if column.name not in preview.stated.unfit_for_time]
    numbers = [column for column in free if column.has_numbers and not column.labelled]
    dates = [column for column in numbers if is_calendar_time(column, preview.distribution(column))]
    parts = [column for column in free if _holds_months(column) or names.is_calendar(column.name)]
    steps = [column for column in numbers if _counts_steps(preview, column)]

    timelines = [Timeline(name=column.name) for column in dates]
    timelines += [
        Timeline(name=year.name, within=part.name)
        for year in dict.fromkeys([*dates, *steps])
        for part in parts
        if part is not year and (part in numbers or _holds_months(part)) and _fill_grid(preview, year, part)
    ]
    timelines += [Timeline(name=column.name) for column in steps]
    for time in timelines[: TIME.most_tried]:
        if count_distinct(time_codes(preview, time)) >= TIME.least_distinct * preview.sample.rows:
            yield replace(time, is_series=True)


def _fill_grid(preview: Preview, year: Column, part: Column) -> bool:
    """Whether each part comes round in nearly every year."""
    cells = preview.distribution(year).distinct * preview.distribution(part).distinct
    return preview.source.rows >= TIME.least_filled * cells


def _may_be_time(preview: Preview, column: Column) -> bool:
    return column.has_numbers and (
        names.is_time(column.name) or is_calendar_time(column, preview.distribution(column))
    )


def _counts_steps(preview: Preview, column: Column) -> bool:
    return names.is_time(column.name) and is_evenly_spaced(preview.distribution(column))


def _measures(preview: Preview, time: Timeline) -> list[Column]:
    return [
        column
        for column in filter(None, [preview.target, *preview.varying])
        if column.has_numbers and column.name not in (time.name, time.within)
    ]


def _are_neighbours_alike(preview: Preview, time: Timeline) -> bool:
    order = time_order(preview, time)
    clock = [column for column in preview.others if column.name in (time.name, time.within)]
    serial = [serial_correlation(preview.ranks(column)[order]) for column in preview.outcomes(clock)]
    if not serial or len(order) < TIME.fewest_steps:
        return False
    bar = max(TIME.least_serial, min(TIME.serial_ses / math.sqrt(len(order)), TIME.drifting))
    return float(np.median(serial)) >= bar


def _wanders(preview: Preview) -> bool:
    """Whether the target drifts and many columns move as random walks do, in a table that is not sorted."""
    labels = [column for column in preview.varying if column.storage == "text" and not _holds_months(column)]
    if any(np.mean(np.diff(preview.codes(column)) != 0) < TIME.most_runs for column in labels):
        return False
    # A price index only rises, so it is no walk. If the rows were merely sorted by it, nothing else would be.
    if not all(_drifts(preview.numbers(column)) for column in preview.outcomes()[:1]):
        return False
    measures = [column for column in _measures(preview, Timeline(name=None)) if column.is_measure]
    walks = sum(is_walk(preview.numbers(column)) for column in measures)
    return walks >= max(2, TIME.least_walking * len(measures))


def _drifts(series: Vector) -> bool:
    is_long = len(series) >= TIME.fewest_undated
    return is_walk(series) or (is_long and serial_correlation(series) >= TIME.long_walk)


def _with_series(preview: Preview, structure: Structure, time: Timeline) -> Structure:
    order = time_order(preview, time)
    series = {column: preview.numbers(column)[order] for column in _measures(preview, time)}
    drifting = {
        column: values for column, values in series.items() if serial_correlation(values) >= TIME.drifting
    }
    time = replace(time, drifting=tuple(names_of(list(drifting))))
    structure = replace(structure, time=time)

    subject = preview.target or next(iter(drifting or series), None)
    if subject is None or (subject.name == time.name) or not subject.has_numbers:
        return structure
    values = series[subject]
    if serial_correlation(values) < TIME.least_serial:
        return structure

    partners = {column: other for column, other in drifting.items() if column is not subject}
    partners = partners if subject in drifting else {}
    by_link = sorted(partners, key=lambda column: -abs(correlation(values, partners[column])))
    text = _drift_text(time, subject, by_link, series) if by_link else _serial_text(time, subject, values)
    return structure.telling(
        Decision(
            kind="trend",
            columns=[subject.name, *names_of(by_link), *filter(None, [time.name, time.within])],
            text=text,
            action=_action(preview, time, has_partners=bool(by_link)),
            value=serial_correlation(values),
            importance=TIME.drift_importance() if subject in drifting else TIME.serial_importance(),
            picture=_picture(subject, values),
        )
    )


def _along(time: Timeline) -> str:
    return f"over {time.name}" if time.name else "down the rows"


def _drift_text(
    time: Timeline, subject: Column, partners: list[Column], series: dict[Column, Vector]
) -> Message:
    x = series[partners[0]]
    y = series[subject]
    return Message(
        "{columns} drift {along}, so they would go together even if unrelated: {subject} and {partner} have "
        "r = {levels} in their levels, and {changes} in their changes from step to step.",
        code="shared_drift",
        columns=joined(names_of([subject, *partners])),
        along=_along(time),
        subject=subject.name,
        partner=partners[0].name,
        levels=signed(correlation(x, y)),
        changes=signed(correlation(np.diff(x), np.diff(y))),
    )


def _serial_text(time: Timeline, subject: Column, values: Vector) -> Message:
    return Message(
        "{subject} is a series {along}, and each value is like the one before (serial correlation {serial}), "
        "so the rows are not independent.",
        code="serial_correlation",
        subject=subject.name,
        along=_along(time),
        serial=decimals(serial_correlation(values)),
    )


def _action(preview: Preview, time: Timeline, *, has_partners: bool) -> Message:
    done = Message("Tests, errors and folds allow for the order.", code="series_used")
    if has_partners:
        done = Message(
            "Links between them were tested on the changes, and errors and folds go by stretches of time. "
            "Model the changes before you trust a slope.",
            code="series_used",
        )
    if preview.stated.time:
        return done
    if time.name is None:
        return Message(
            "{done} If a column gives the order, name it in {remedy}; if it means nothing, shuffle the rows.",
            code="series_used",
            done=done,
            remedy=Option("time"),
        )
    return Message(
        "{done} If the order means nothing, pass {remedy}.",
        code="series_used",
        done=done,
        remedy=Option("keep", [time.name]),
    )


def _picture(subject: Column, values: Vector) -> Picture:
    present = values[~np.isnan(values)] * subject.unit
    stretches = np.array_split(present, min(TIME.pictured_stretches, len(present)))
    labels = [str(index + 1) for index in range(len(stretches))]
    means = [float(stretch.mean()) for stretch in stretches]
    return Picture("line", f"mean {subject.name} by stretch of time", labels, means)._in_units_of(subject)
