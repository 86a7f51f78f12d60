"""What `autocorrelate` returns."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, ClassVar

import numpy as np

from covary._display.blocks import Block, Formula, Grid, Heading, fixed, number, p_value, shortened
from covary._display.charts import BLUE, ORANGE
from covary._display.result import Result, Spec, Working
from covary._numeric.arrays import Integers, Vector
from covary._numeric.inference import chi2_p, critical_value
from covary.messages import counted
from covary.timeseries.periods import periods_of
from covary.timeseries.series import Series, bartlett_errors

_MOST_DRAWN = 2000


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
        return critical_value(self.confidence) / math.sqrt(rows.mean()) if len(rows) else math.nan

    @cached_property
    def bartlett(self) -> Vector:
        """A band for each lag that allows for the autocorrelation at the shorter lags."""
        return critical_value(self.confidence) * bartlett_errors(self.acf, self.pairs)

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
