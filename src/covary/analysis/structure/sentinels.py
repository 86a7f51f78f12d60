"""Values that stand for 'unknown': a code such as −999, an impossible 0, a far date, or a '?'."""

from __future__ import annotations

import datetime
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import TypeAlias

import numpy as np

from covary._data.column import Column, shown_value
from covary._data.outputs import OutputColumn
from covary._data.spellings import is_missing_marker
from covary._data.table import Batch
from covary._data.transformation import Transformation
from covary._numeric.arrays import Matrix
from covary.analysis.structure import names
from covary.analysis.structure.apart import is_usual_code, values_apart
from covary.analysis.structure.dependence import OneWay
from covary.analysis.structure.preview import Preview
from covary.analysis.structure.record import Decision, Structure
from covary.analysis.thresholds.structure import SENTINEL
from covary.analysis.thresholds.study import STUDY
from covary.analysis.wording import ALL_DIGITS, agreeing, joined, value_text
from covary.messages import Message, Option, counted
from covary.report.picture import Picture

_Found: TypeAlias = dict[Column, list[float]]

_FIRST_AND_LAST_DAYS = {(1, 1), (12, 30), (12, 31)}
_ORIGIN_YEARS = {1, 1753, 1800, 1899, 1900, 1901, 1970}
"""Where databases and spreadsheets start counting."""
_FAR_YEAR = 2099
_MOST_BARS = 6


def read_sentinels(preview: Preview, structure: Structure) -> tuple[Preview, Structure]:
    """Read the sure ones as missing, and tell of the rest."""
    roles = set(preview.stated.roles.values()) - {preview.stated.target, preview.stated.time}
    columns = [
        column
        for column in filter(None, [preview.target, *preview.varying])
        if column.is_measure and column.name not in {*roles, *preview.source.declared}
        if preview.distribution(column).n >= STUDY.fewest_for_shape and not names.is_unit(column.name)
    ]
    found = {column: values for column in columns if (values := _apart(preview, column))}
    found = _with_like_codes(preview, columns, found)
    found = _with_like_zeros(preview, columns, found)

    sure = {column: values for column, values in found.items() if _is_sure(preview, column, values)}
    doubtful = {column: values for column, values in found.items() if column not in sure}
    if doubtful:
        structure = structure.telling(_doubtful_decision(preview, doubtful))
    if marked := _marked_levels(preview):
        structure = structure.telling(_marked_decision(marked))
    if not sure:
        return preview, structure

    structure = structure.telling(_sure_decision(preview, sure))
    structure = replace(structure, missing_values={column.name: tuple(sure[column]) for column in sure})
    outputs = [_output(column) for column in sure]
    masking = Transformation(list(sure), partial(_mask, sure), outputs, preview.source.names)
    return preview.transformed(masking), structure


def _apart(preview: Preview, column: Column) -> list[float]:
    distribution = preview.distribution(column)
    if column.kind != "datetime":
        return list(values_apart(distribution))

    days = distribution.values
    if len(days) < SENTINEL.fewest_dates:
        return []
    span = days[-2] - days[1]
    distances = {float(days[0]): days[1] - days[0], float(days[-1]): days[-1] - days[-2]}
    least = max(SENTINEL.date_spans * span, SENTINEL.least_days)
    return [day for day, distance in distances.items() if distance > least and _is_placeholder(column, day)]


def _is_placeholder(column: Column, day: float) -> bool:
    date = shown_value(column, day)
    if not isinstance(date, datetime.datetime):
        return True
    is_origin = date.year in _ORIGIN_YEARS and (date.month, date.day) in _FIRST_AND_LAST_DAYS
    return is_origin or date.year >= _FAR_YEAR


def _with_like_codes(preview: Preview, columns: list[Column], found: _Found) -> _Found:
    """One row is enough for a code that another column is known to use."""
    known = {value for values in found.values() for value in values if is_usual_code(value)}
    if not known:
        return found
    lone = {
        column: [
            value for value in values_apart(preview.distribution(column), fewest_rows=1) if value in known
        ]
        for column in columns
        if column not in found
    }
    return found | {column: values for column, values in lone.items() if values}


def _with_like_zeros(preview: Preview, columns: list[Column], found: _Found) -> _Found:
    """Zeros that lie apart are unmeasured too, if they come on the rows whose other zeros are impossible."""
    impossible = [preview.numbers(column) == 0 for column, values in found.items() if values == [0]]
    is_unmeasured = np.any(impossible, axis=0)
    if np.count_nonzero(is_unmeasured) < SENTINEL.many_rows:
        return found

    found = dict(found)
    for column in columns:
        values = preview.distribution(column).values
        if column in found or len(values) < SENTINEL.fewest_for_zero or values[0] != 0:
            continue
        is_zero = preview.numbers(column) == 0
        is_apart = values[1] > SENTINEL.steps * np.median(np.diff(values))
        rate = is_zero[is_unmeasured].mean()
        usual_rate = is_zero[~is_unmeasured].sum() / max(np.count_nonzero(~is_unmeasured), 1)
        if is_apart and rate >= SENTINEL.shared_zeros and 1 - rate < (1 - usual_rate) / 2:
            found[column] = [0.0]
    return found


def _rows_with(preview: Preview, column: Column, values: list[float]) -> float:
    distribution = preview.distribution(column)
    return float(distribution.counts[np.isin(distribution.values, values)].sum())


def _is_sure(preview: Preview, column: Column, values: list[float]) -> bool:
    """A code on most rows says something, such as 'never', and a target's 0 may be a true one."""
    if _rows_with(preview, column, values) > SENTINEL.most_read_share * preview.distribution(column).n:
        return False
    if values == [0] and column.kind != "datetime":
        return column is not preview.target
    if column.kind == "datetime":
        return True
    return all(map(is_usual_code, values)) and not _is_top_code(preview, column, values)


def _is_top_code(preview: Preview, column: Column, values: list[float]) -> bool:
    """Whether the target is on these rows as on those of the highest real values, and unlike the rest."""
    if preview.target is None or column is preview.target or min(values) < preview.distribution(column).high:
        return False
    numbers = preview.numbers(column)
    is_code = numbers == values[0] / column.unit
    if np.count_nonzero(is_code) < SENTINEL.fewest_top_coded:
        return False
    is_high = ~is_code & (numbers >= np.nanquantile(numbers[~is_code], 1 - SENTINEL.high_share))
    parts = np.where(np.isnan(numbers), -1, is_high + 2 * is_code)
    anova = OneWay.of(parts, preview.ranks(preview.target))
    if len(anova.sizes) < 3 or not anova.is_defined:
        return False
    rest, high, coded = anova.means
    is_linked = abs(high - rest) > SENTINEL.link_ses * anova.errors[1]
    return bool(is_linked and (coded - high) * (high - rest) >= 0)


def _output(column: Column) -> OutputColumn:
    return OutputColumn(column.name, "datetime" if column.kind == "datetime" else "number", zone=column.zone)


def _mask(found: _Found, batch: Batch, out: Matrix) -> None:
    for row, (column, values) in zip(out, found.items(), strict=True):
        row[:] = batch.numbers(column)
        row[np.isin(row, values)] = np.nan


def _marked_levels(preview: Preview) -> dict[str, float]:
    """The rows of each category whose level is a mark such as '?'."""
    marked = {}
    for column in filter(None, [preview.target, *preview.varying]):
        if column.kind != "nominal" or len(column.levels) > SENTINEL.most_levels:
            continue
        texts = [str(level).strip() for level in column.levels]
        codes = [code for code, text in enumerate(texts) if _is_mark(text)]
        if codes and not any(text.startswith("+") for text in texts):  # Beside '+', '-' is an answer.
            marked[column.name] = _rows_with(preview, column, [float(code) for code in codes])
    return marked


def _is_mark(text: str) -> bool:
    """'None' is an answer, and 'NA' and 'ND' are places."""
    return is_missing_marker(text) and text.lower() not in ("none", "na", "nd", "nat")


def _seen(preview: Preview, found: _Found) -> Message:
    places = [
        f"{joined([value_text(column, value, ALL_DIGITS) for value in values], word='or')} in {column.name} "
        f"({counted(_rows_with(preview, column, values), 'row')})"
        for column, values in found.items()
    ]
    return Message(
        "{places} {stand} apart from every other value, as a code for 'unknown' would.",
        code="sentinel",
        places=joined(places),
        stand=agreeing(places, "stands", "stand"),
    )


def _decision(preview: Preview, found: _Found, action: Message, importance: float) -> Decision:
    rows = {column.name: _rows_with(preview, column, values) for column, values in found.items()}
    return Decision(
        kind="sentinel",
        columns=list(rows),
        text=_seen(preview, found),
        action=action,
        value=next(iter(found.values()))[0],
        importance=importance,
        picture=_rows_picture(rows),
    )


def _sure_decision(preview: Preview, found: _Found) -> Decision:
    action = Message(
        "Those cells were read as missing. If they hold real values, pass {remedy}.",
        code="sentinel_read",
        remedy=Option("kinds", {column.name: _own_kind(column) for column in found}),
    )
    return _decision(preview, found, action, SENTINEL.usual_code_importance())


def _own_kind(column: Column) -> str:
    return "datetime" if column.kind == "datetime" else "numeric"


def _doubtful_decision(preview: Preview, found: _Found) -> Decision:
    column, (value, *_) = next(iter(found.items()))
    action = Message(
        "Those cells were left as they are. If they hold no measurement, make them missing (in a file, with "
        "{remedy}), or a flag of their own: they distort every mean and slope.",
        code="sentinel_left",
        remedy=Option("missing", [value_text(column, value, ALL_DIGITS).replace("−", "-")], of="read"),
    )
    has_code = any(is_usual_code(value) for values in found.values() for value in values)
    importance = SENTINEL.usual_code_importance if has_code else SENTINEL.importance
    return replace(
        _decision(preview, found, action, importance()), left_as_is=[column.name for column in found]
    )


def _marked_decision(rows: Mapping[str, float]) -> Decision:
    return Decision(
        kind="sentinel",
        columns=list(rows),
        text=Message(
            "A mark for 'unknown', such as '?', is a level of {places}.",
            code="sentinel_level",
            places=joined([f"{name} ({counted(count, 'row')})" for name, count in rows.items()]),
        ),
        action=Message(
            "It was left as a level of its own, so those rows stay in. Do not read it as an answer.",
            code="sentinel_level_left",
        ),
        value=sum(rows.values()),
        importance=SENTINEL.mark_importance(),
        picture=_rows_picture(rows),
    )


def _rows_picture(rows: Mapping[str, float]) -> Picture:
    return Picture("bars", "rows that hold it", list(rows)[:_MOST_BARS], list(rows.values())[:_MOST_BARS])
