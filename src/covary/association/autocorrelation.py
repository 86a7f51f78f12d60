"""autocorrelate: how a series follows its own past, and the periods that this suggests."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from statistics import NormalDist
from typing import Any, ClassVar

import numpy as np

from covary._data.column import positive_notes
from covary._data.kinds import Kinds
from covary._display.blocks import Block, Formula, Grid, Heading, fixed, number, p_value, shortened
from covary._display.charts import BLUE, ORANGE
from covary._display.result import Result, Spec, Working
from covary._engine.choosing import number_named
from covary._engine.opening import Data, need_memory, open_source
from covary._numeric.arrays import Integers, Vector
from covary._numeric.inference import chi2_p
from covary._numeric.periods import periods_of
from covary._numeric.series import Series, autocorrelations, bartlett_errors, partial_autocorrelations
from covary.association.timeline import Timeline, timeline
from covary.errors import CovaryError, check_between, check_whole, counted, listed, public

MOST_PARTIAL_LAGS = 20_000
"""The partial autocorrelations take time in the square of the lags."""
_MOST_DRAWN = 2000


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


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class Autocorrelations(Result):
    """`.acf` and `.pairs` start at lag 0; `.pacf`, `.bartlett` and `.p` start at lag 1."""

    column: str
    time: str | None
    step: str
    n: int
    acf: Vector
    pacf: Vector
    pairs: Integers
    confidence: float
    _series: Series
    _periods: list[int] | None

    _derived: ClassVar[tuple[str, ...]] = ("lags", "band", "bartlett", "p", "periods")

    @property
    def lags(self) -> Integers:
        return np.arange(len(self.acf))

    @property
    def band(self) -> float:
        """Independent values give autocorrelations within ± this, as often as `confidence` says."""
        rows = (self.pairs + self.lags)[1:][self.pairs[1:] > 0]
        return self._critical() / math.sqrt(rows.mean()) if len(rows) else math.nan

    @cached_property
    def bartlett(self) -> Vector:
        """A band for each lag that allows for the autocorrelation at the shorter lags."""
        return self._critical() * bartlett_errors(self.acf, self.pairs)

    @cached_property
    def p(self) -> Vector:
        """Ljung and Box's test that there is no autocorrelation up to each lag."""
        pairs, rows = self.pairs[1:], (self.pairs + self.lags)[1:]
        terms = rows * (rows + 2.0) * self.acf[1:] ** 2 / np.maximum(pairs, 1)
        return chi2_p(np.cumsum(np.where(pairs > 0, terms, 0)), np.cumsum(pairs > 0))

    @cached_property
    def periods(self) -> list[int]:
        """The lengths of the cycles within the lags, in steps, strongest first."""
        found = periods_of(self._series) if self._periods is None else self._periods
        return [period for period in found if period < len(self.acf)]

    def explain(self) -> Working:
        """The working for lag 1, and how to read the result."""
        steps: list[Block] = [Heading(f"Autocorrelation of x = {self.column} at lag 1")]
        if np.isnan(self.acf[1]):
            return Working([*steps, "It is undefined.", *self.notes])
        series = self._series
        now, then = series.deviations[:-1], series.deviations[1:]
        shared = (
            np.ones(len(now), bool) if series.present is None else series.present[:-1] & series.present[1:]
        )
        rows = [
            [t, (a := float(now[t]) * series.unit), (b := float(then[t]) * series.unit), a * b]
            for t in np.flatnonzero(shared)[:12].tolist()
        ]
        variance = float(series.deviations @ series.deviations) / self.n * series.unit * series.unit
        lagged = float(now @ then) / int(self.pairs[1] + 1) * series.unit * series.unit
        return Working(
            [
                *steps,
                Formula(
                    "r(k) = c(k) ÷ c(0), where c(k) = Σ(x[t] − x̄)(x[t + k] − x̄) ÷ (pairs + k)",
                    r"r_k = c_k / c_0, \quad c_k = \frac{\sum (x_t - \bar x)(x_{t+k} - \bar x)}{m_k + k}",
                ),
                f"The mean of the {self.n:,} values is x̄ = {number(series.mean, 7)}. "
                f"Of the {counted(self.pairs[1], 'pair')} one step apart, the first are:",
                Grid(["t", "x[t] − x̄", "x[t + 1] − x̄", "product"], rows, digits=7),
                f"So r(1) = {number(lagged, 7)} ÷ {number(variance, 7)} = {self.acf[1]:.15g}.",
                f"Independent values stay within ±{self.band:.3f} at {self.confidence:.0%} of the lags. "
                "A slow decline from near 1 shows a trend, and a hill shows a period. The partial "
                "autocorrelation is what a lag adds once the shorter lags are held fixed.",
            ]
        )

    def _critical(self) -> float:
        return -NormalDist().inv_cdf((1 - self.confidence) / 2)

    def _blocks(self) -> Sequence[Block]:
        band = self.band
        rows = [
            [lag, fixed(r, 3, signed=True), fixed(part, 3, signed=True), "*" * (abs(r) > band)]
            for lag, (r, part) in enumerate(zip(self.acf[1:].tolist(), self.pacf.tolist(), strict=True), 1)
        ]
        periods = ", ".join(f"{period:,}" for period in self.periods)
        return [
            Heading(
                f"Autocorrelation of {self.column}, on {counted(self.n, 'value')} in steps of {self.step}"
            ),
            Grid(["lag", "acf", "pacf", ""], shortened(rows, 40)),
            f"* is beyond ±{band:.3f}, the {100 * self.confidence:g}% band for independent values. "
            f"Ljung-Box p over all the lags: {p_value(self.p[-1]).text}.",
            f"Periods in steps, strongest first: {periods}." if periods else "No period stands out.",
        ]

    def _tidy(self) -> Mapping[str, Any]:
        later = {name: np.append(np.nan, getattr(self, name)) for name in ("pacf", "bartlett", "p")}
        return {"lag": self.lags, "acf": self.acf, **later, "pairs": self.pairs}

    def _charts(self) -> Mapping[str, Callable[[], Spec]]:
        acf = partial(self._stems, self.acf[1:], "autocorrelation", self.periods)
        pacf = partial(self._stems, self.pacf, "partial autocorrelation", [])
        return {"both": lambda: {"vconcat": [acf(), pacf()]}, "acf": acf, "pacf": pacf}

    def _stems(self, values: Vector, measure: str, periods: list[int]) -> Spec:
        stride = -(-len(values) // _MOST_DRAWN)
        lags = sorted({*range(1, len(values) + 1, stride), *periods})
        stems = [{"lag": lag, "r": values[lag - 1], "period": lag in periods} for lag in lags]
        height = {"type": "quantitative", "title": measure, "scale": {"domain": [-1, 1]}}
        band = {
            "data": {"values": [{"r": -self.band, "high": self.band}]},
            "mark": {"type": "rect", "color": "gray", "opacity": 0.2},
            "encoding": {"y": {"field": "r", **height}, "y2": {"field": "high"}},
        }
        rules = {
            "data": {"values": stems},
            "mark": {"type": "rule", "strokeWidth": min(max(300 / len(lags), 1), 4), "tooltip": True},
            "encoding": {
                "x": {"field": "lag", "type": "quantitative", "title": f"lag, in steps of {self.step}"},
                "y": {"field": "r", **height},
                "y2": {"datum": 0},
                "color": {"condition": {"test": "datum.period", "value": ORANGE}, "value": BLUE},
            },
        }
        title = self.column + (f", one lag in {stride:,}" if stride > 1 else "")
        return {"title": title, "width": 520, "height": 180, "layer": [band, rules]}
