"""What `autocorrelate` returns."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, ClassVar

import numpy as np

from covary._display.blocks import Block, Grid, Heading, fixed, p_value, shortened
from covary._display.result import Result, Spec, Working
from covary._numeric.arrays import Integers, Vector
from covary._numeric.inference import chi2_p, critical_value
from covary.messages import counted
from covary.timeseries.display import correlogram, lag_one_working
from covary.timeseries.periods.detection import detect_periods
from covary.timeseries.series import CenteredSeries, bartlett_errors, effective_lengths

_MOST_LAGS_SHOWN = 40


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class Autocorrelations(Result):
    """How a series follows its own past, at each lag.

    Attributes:
        column: the series.
        time: the column of times, or None if the rows were taken in order.
        step: the length of one lag in words, such as "1 week".
        n: the steps that have a value.
        acf: the autocorrelations, from lag 0.
        pacf: the partial autocorrelations, from lag 1.
        pairs: the pairs of values at each lag, from lag 0.
        confidence: the coverage of the bands.
        lags: 0, 1, 2 and so on, as long as `acf`.
        band: independent values give autocorrelations within ± this, as often as `confidence` says.
        bartlett: from lag 1, a band that allows for the autocorrelation at the shorter lags.
        p: from lag 1, Ljung and Box's test that there is no autocorrelation up to that lag.
        periods: the lengths of the cycles within the lags, in steps, strongest first.
    """

    column: str
    time: str | None
    step: str
    n: int
    acf: Vector
    pacf: Vector
    pairs: Integers
    confidence: float
    _series: CenteredSeries
    _periods: list[int] | None
    """None if they were not needed to choose the lags, and so are still to be found."""

    _derived: ClassVar[tuple[str, ...]] = ("lags", "band", "bartlett", "p", "periods")

    @property
    def lags(self) -> Integers:
        return np.arange(len(self.acf))

    @property
    def band(self) -> float:
        lengths = effective_lengths(self.pairs)[1:][self.pairs[1:] > 0]
        if not len(lengths):
            return math.nan
        return critical_value(self.confidence) / math.sqrt(lengths.mean())

    @cached_property
    def bartlett(self) -> Vector:
        return critical_value(self.confidence) * bartlett_errors(self.acf, self.pairs)

    @cached_property
    def p(self) -> Vector:
        pairs = self.pairs[1:]
        n = effective_lengths(self.pairs)[1:]
        terms = n * (n + 2.0) * self.acf[1:] ** 2 / np.maximum(pairs, 1)
        statistics = np.cumsum(np.where(pairs > 0, terms, 0))
        return chi2_p(statistics, np.cumsum(pairs > 0))

    @cached_property
    def periods(self) -> list[int]:
        periods = detect_periods(self._series) if self._periods is None else self._periods
        return [period for period in periods if period < len(self.acf)]

    def explain(self) -> Working:
        """The working for lag 1, and how to read the result."""
        heading = Heading(f"Autocorrelation of x = {self.column} at lag 1")
        if np.isnan(self.acf[1]):
            return Working([heading, "It is undefined.", *self.notes])

        working = lag_one_working(self._series, pairs=int(self.pairs[1]), autocorrelation=self.acf[1])
        interpretation = (
            f"Independent values stay within ±{self.band:.3f} at {self.confidence:.0%} of the lags. "
            "A slow decline from near 1 shows a trend, and a hill shows a period. The partial "
            "autocorrelation is what a lag adds once the shorter lags are held fixed."
        )
        return Working([heading, *working, interpretation])

    def _blocks(self) -> Sequence[Block]:
        band = self.band
        by_lag = enumerate(zip(self.acf[1:].tolist(), self.pacf.tolist(), strict=True), start=1)
        rows = [
            [lag, fixed(acf, 3, signed=True), fixed(pacf, 3, signed=True), "*" if abs(acf) > band else ""]
            for lag, (acf, pacf) in by_lag
        ]
        periods = ", ".join(f"{period:,}" for period in self.periods)
        return [
            Heading(
                f"Autocorrelation of {self.column}, on {counted(self.n, 'value')} in steps of {self.step}"
            ),
            Grid(["lag", "acf", "pacf", ""], shortened(rows, _MOST_LAGS_SHOWN)),
            f"* is beyond ±{band:.3f}, the {100 * self.confidence:g}% band for independent values. "
            f"Ljung-Box p over all the lags: {p_value(self.p[-1]).text}.",
            f"Periods in steps, strongest first: {periods}." if periods else "No period stands out.",
        ]

    def _tidy(self) -> Mapping[str, Any]:
        from_lag_one = {"pacf": self.pacf, "bartlett": self.bartlett, "p": self.p}
        padded = {name: np.append(np.nan, values) for name, values in from_lag_one.items()}
        return {"lag": self.lags, "acf": self.acf, **padded, "pairs": self.pairs}

    def _charts(self) -> Mapping[str, Callable[[], Spec]]:
        draw = partial(correlogram, column=self.column, step=self.step, band=self.band)
        acf = partial(draw, self.acf[1:], measure="autocorrelation", periods=self.periods)
        pacf = partial(draw, self.pacf, measure="partial autocorrelation")
        return {"both": lambda: {"vconcat": [acf(), pacf()]}, "acf": acf, "pacf": pacf}
