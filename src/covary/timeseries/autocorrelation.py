"""autocorrelate: how a series follows its own past, and the periods that this suggests."""

from __future__ import annotations

import math
from collections.abc import Iterator

import numpy as np

from covary._data.column import Column, positive_notes
from covary._data.kinds.declared import Kinds
from covary._engine.choosing import number_named
from covary._engine.opening import Data, need_memory, open_source
from covary._engine.source import Source
from covary._numeric.arrays import Vector
from covary.errors import CovaryError, check_between, check_whole, public
from covary.messages import Message, Option
from covary.timeseries.periods.detection import detect_periods
from covary.timeseries.result import Autocorrelations
from covary.timeseries.series import CenteredSeries, autocorrelations, partial_autocorrelations
from covary.timeseries.timeline import EvenSeries, resample

_MOST_PARTIAL_LAGS = 20_000
"""The partial autocorrelations take time in the square of the lags."""


@public
def autocorrelate(
    data: Data,
    column: str | None = None,
    *,
    max_lag: int | None = None,
    time: str | None = None,
    step: float | str | None = None,
    confidence: float = 0.95,
    kinds: Kinds | None = None,
) -> Autocorrelations:
    """Correlate a series with its own past, and find its periods.

    Args:
        column: the series. It may be left out if the table has no other column but `time`.
        max_lag: the longest lag, in steps. By default 10 · log10(n), or enough to show every period.
        time: a column of dates or numbers. Rows are then sorted, and a skipped time is a missing value.
        step: average the rows within steps of this length: a number (days, for dates), or "second",
            "minute", "hour", "day", "week", "month", "quarter" or "year". By default it is inferred.
        confidence: the coverage of the bands.
        kinds: kinds that override the inferred ones.

    Returns:
        `Autocorrelations`: the ACF and the partial ACF by lag, with their bands, Ljung-Box tests and periods.

    Example:
        >>> import covary as cv
        >>> cv.autocorrelate({"sales": [3, 4, 9, 5] * 10}, "sales").periods
        [4]
    """
    if max_lag is not None:
        check_whole("max_lag", max_lag, 1)
    check_between("confidence", confidence, 0, 1, ends=False)
    if step is not None and time is None:
        raise CovaryError(
            "{option} needs {remedy}. Name the column that holds each row's time.",
            code="option_needs_another",
            option=Option("step"),
            remedy=Option("time"),
        )

    source = open_source(data, kinds)
    measure = _series_column(source, column, time)
    if time is None:
        timeline = _in_row_order(source, measure)
    else:
        timeline = resample(source, measure, number_named(source, time), step)
    series = CenteredSeries.of(_trim_missing_ends(timeline.values, measure.name))

    periods = None
    if max_lag is None:
        periods = detect_periods(series)
        max_lag = _default_max_lag(series, periods)
    last_lag = min(int(max_lag), len(series) - 1)
    pairs = series.pairs(last_lag)
    acf = autocorrelations(series.deviations, pairs)
    pacf = np.full(last_lag, np.nan)
    pacf[:_MOST_PARTIAL_LAGS] = partial_autocorrelations(acf[: _MOST_PARTIAL_LAGS + 1])

    notes = [
        *timeline.notes,
        *_missing_notes(series, len(timeline.values)),
        *_undefined_notes(measure.name, acf, pacf),
        *_short_series_notes(series, max_lag),
        *positive_notes([measure]),
    ]
    return Autocorrelations(
        column=measure.name,
        time=time,
        step=timeline.step,
        n=series.n,
        acf=acf,
        pacf=pacf,
        pairs=pairs,
        confidence=confidence,
        notes=notes,
        _series=series,
        _periods=periods,
        _library=source.library,
    )


def _series_column(source: Source, column: str | None, time: str | None) -> Column:
    if column is not None:
        return number_named(source, column)
    candidates = [name for name in source.names if name != time]
    if len(candidates) != 1:
        raise CovaryError(
            "Name the column that holds the series. The choices are {columns:listed}.",
            code="option_required",
            columns=source.names,
        )
    return number_named(source, candidates[0])


def _in_row_order(source: Source, column: Column) -> EvenSeries:
    remedy = Message("Name its times with {option}.", code="option_required", option=Option("time"))
    in_memory = need_memory(source, "A series in the order of its rows", remedy)
    return EvenSeries(in_memory.whole().numbers(column), step="1 row")


def _trim_missing_ends(values: Vector, name: str) -> Vector:
    present = ~np.isnan(values)
    count = int(np.count_nonzero(present))
    if count < 2:
        raise CovaryError(
            "Column {column!r} has {count:counted value}, and a series needs at least 2. Add rows.",
            code="too_few_values",
            column=name,
            count=count,
        )
    start, stop = present.argmax(), len(values) - present[::-1].argmax()
    return values[start:stop]


def _default_max_lag(series: CenteredSeries, periods: list[int]) -> int:
    """R's 10 · log10(n), or a quarter more than the longest period, so that its whole hill shows."""
    conventional = int(10 * math.log10(series.n))
    past_longest_period = 5 * max(periods, default=0) // 4 + 1
    return min(max(conventional, past_longest_period), len(series) - 1)


def _missing_notes(series: CenteredSeries, steps: int) -> Iterator[Message]:
    if series.n < steps:
        yield Message(
            "No value at {count:,} of the {steps:,} steps. Each lag uses the pairs that it has.",
            code="missing_steps",
            count=steps - series.n,
            steps=steps,
        )


def _undefined_notes(name: str, acf: Vector, pacf: Vector) -> Iterator[Message]:
    if np.isnan(acf[0]):
        yield Message("NaN for {column!r}: constant.", code="constant_column", column=name)
        return
    if not np.isnan(pacf[-1]):
        return

    if lags := np.flatnonzero(np.isnan(acf)).tolist():
        yield Message("NaN at lag {lags:listed}: no two values lie so far apart.", code="no_pairs", lags=lags)

    first_lag = int(np.isnan(pacf).argmax()) + 1
    is_past_limit = first_lag > _MOST_PARTIAL_LAGS
    yield Message(
        "The partial autocorrelation is NaN from lag {lag:,}: {cause}.",
        code="undefined_pacf",
        lag=first_lag,
        cause="it is not worked out so far" if is_past_limit else "there are too many missing values",
    )


def _short_series_notes(series: CenteredSeries, max_lag: int) -> Iterator[Message]:
    if max_lag >= len(series):
        yield Message(
            "The series has {steps:,} steps, so the lags stop at {lag:,}.",
            code="short_series",
            steps=len(series),
            lag=len(series) - 1,
        )
