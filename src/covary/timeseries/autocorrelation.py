"""autocorrelate: how a series follows its own past, and the periods that this suggests."""

from __future__ import annotations

import math

import numpy as np

from covary._data.column import positive_notes
from covary._data.kinds.rules import Kinds
from covary._engine.choosing import number_named
from covary._engine.opening import Data, need_memory, open_source
from covary._numeric.arrays import Vector
from covary.errors import CovaryError, check_between, check_whole, public
from covary.messages import counted, listed
from covary.timeseries.periods import periods_of
from covary.timeseries.result import Autocorrelations
from covary.timeseries.series import Series, autocorrelations, partial_autocorrelations
from covary.timeseries.timeline import Timeline, timeline

MOST_PARTIAL_LAGS = 20_000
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
        time: a column of dates or numbers. Rows are then sorted, and a skipped time is a gap.
        step: average the rows within steps of this length: a number (days, for dates), or "second",
            "minute", "hour", "day", "week", "month", "quarter" or "year". By default it is inferred.
        confidence: the coverage of the bands.
        kinds: kinds that override the inferred ones.

    Example:
        >>> import covary as cv
        >>> cv.autocorrelate({"sales": [3, 4, 9, 5] * 10}, "sales").periods
        [4]
    """
    if max_lag is not None:
        check_whole("max_lag", max_lag, 1)
    check_between("confidence", confidence, 0, 1, ends=False)
    if step is not None and time is None:
        raise CovaryError("step= needs time=. Name the column that holds each row's time.")
    source = open_source(data, kinds)
    others = [name for name in source.names if name != time]
    if column is None and len(others) != 1:
        raise CovaryError(f"Name the column that holds the series. The choices are {listed(source.names)}.")
    measured = number_named(source, others[0] if column is None else column)
    if time is None:
        rows = need_memory(source, "A series in the order of its rows", "Name its times with time=.")
        line = Timeline(rows.whole().numbers(measured), "1 row", [])
    else:
        line = timeline(source, measured, number_named(source, time), step)

    series = _series(line.values, measured.name)
    periods = periods_of(series) if max_lag is None else None
    lags = _usual_lags(series, periods or []) if max_lag is None else min(int(max_lag), len(series) - 1)
    pairs = series.pairs(lags)
    acf = autocorrelations(series.deviations, pairs)
    pacf = np.full(lags, np.nan)
    pacf[:MOST_PARTIAL_LAGS] = partial_autocorrelations(acf[: MOST_PARTIAL_LAGS + 1])
    notes = [*line.notes, *_gap_notes(series, len(line.values)), *_undefined_notes(measured.name, acf, pacf)]
    if max_lag is not None and lags < max_lag:
        notes.append(f"The series has {len(series):,} steps, so the lags stop at {lags:,}.")
    return Autocorrelations(
        column=measured.name,
        time=time,
        step=line.step,
        n=series.n,
        acf=acf,
        pacf=pacf,
        pairs=pairs,
        confidence=confidence,
        notes=[*notes, *positive_notes([measured])],
        _series=series,
        _periods=periods,
        _library=source.library,
    )


def _series(values: Vector, name: str) -> Series:
    present = ~np.isnan(values)
    if (n := int(np.count_nonzero(present))) < 2:
        raise CovaryError(
            f"Column {name!r} has {counted(n, 'value')}, and a series needs at least 2. Add rows."
        )
    return Series.of(values[present.argmax() : len(values) - present[::-1].argmax()])


def _usual_lags(series: Series, periods: list[int]) -> int:
    return min(max(int(10 * math.log10(series.n)), 5 * max(periods, default=0) // 4 + 1), len(series) - 1)


def _gap_notes(series: Series, steps: int) -> list[str]:
    if series.n == steps:
        return []
    return [f"No value at {steps - series.n:,} of the {steps:,} steps. Each lag uses the pairs that it has."]


def _undefined_notes(name: str, acf: Vector, pacf: Vector) -> list[str]:
    if np.isnan(acf[0]):
        return [f"NaN for {name!r}: constant."]
    if not np.isnan(pacf[-1]):
        return []
    notes = []
    if len(empty := np.flatnonzero(np.isnan(acf))):
        notes.append(f"NaN at lag {listed(empty.tolist())}: no two values lie so far apart.")
    if len(unknown := np.flatnonzero(np.isnan(pacf))):
        cause = (
            "it is not worked out so far" if unknown[0] == MOST_PARTIAL_LAGS else "there are too many gaps"
        )
        notes.append(f"The partial autocorrelation is NaN from lag {unknown[0] + 1:,}: {cause}.")
    return notes
