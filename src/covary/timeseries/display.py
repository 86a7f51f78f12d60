"""The working and the chart of a series' autocorrelations."""

import math
from collections.abc import Sequence

import numpy as np

from covary._display.blocks import Block, Formula, Grid, number
from covary._display.charts import BLUE, ORANGE
from covary._display.result import Spec
from covary._numeric.arrays import Vector
from covary.messages import counted
from covary.timeseries.series import CenteredSeries

_DIGITS = 7
_MOST_PAIRS_SHOWN = 12
_MOST_STEMS = 2000
_INK_WIDTH = 300
"""The pixels that a chart's stems share."""
_THINNEST_STEM = 1
_THICKEST_STEM = 4


def lag_one_working(series: CenteredSeries, *, pairs: int, autocorrelation: float) -> list[Block]:
    unit = series.unit
    earlier = series.deviations[:-1]
    later = series.deviations[1:]
    variance = float(series.deviations @ series.deviations) / series.n * unit * unit
    covariance = float(earlier @ later) / (pairs + 1) * unit * unit
    return [
        Formula(
            "r(k) = c(k) ÷ c(0), where c(k) = Σ(x[t] − x̄)(x[t + k] − x̄) ÷ (pairs + k)",
            r"r_k = c_k / c_0, \quad c_k = \frac{\sum (x_t - \bar x)(x_{t+k} - \bar x)}{m_k + k}",
        ),
        f"The mean of the {series.n:,} values is x̄ = {number(series.mean, _DIGITS)}. "
        f"Of the {counted(pairs, 'pair')} one step apart, the first are:",
        _first_pairs(series),
        f"So r(1) = {number(covariance, _DIGITS)} ÷ {number(variance, _DIGITS)} = {autocorrelation:.15g}.",
    ]


def _first_pairs(series: CenteredSeries) -> Grid:
    present = np.ones(len(series), bool) if series.present is None else series.present
    rows = []
    for t in np.flatnonzero(present[:-1] & present[1:])[:_MOST_PAIRS_SHOWN].tolist():
        earlier = float(series.deviations[t]) * series.unit
        later = float(series.deviations[t + 1]) * series.unit
        rows.append([t, earlier, later, earlier * later])
    return Grid(["t", "x[t] − x̄", "x[t + 1] − x̄", "product"], rows, digits=_DIGITS)


def correlogram(
    values: Vector, *, measure: str, column: str, step: str, band: float, periods: Sequence[int] = ()
) -> Spec:
    """A stem for each lag from 1, over the band. A long chart is thinned, but keeps its periods."""
    stride = math.ceil(len(values) / _MOST_STEMS)
    lags = sorted({*range(1, len(values) + 1, stride), *periods})
    height = {"field": "r", "type": "quantitative", "title": measure, "scale": {"domain": [-1, 1]}}
    band_layer = {
        "data": {"values": [{"r": -band, "high": band}]},
        "mark": {"type": "rect", "color": "gray", "opacity": 0.2},
        "encoding": {"y": height, "y2": {"field": "high"}},
    }

    stem_width = min(max(_INK_WIDTH / len(lags), _THINNEST_STEM), _THICKEST_STEM)
    stem_layer = {
        "data": {"values": [{"lag": lag, "r": values[lag - 1], "period": lag in periods} for lag in lags]},
        "mark": {"type": "rule", "strokeWidth": stem_width, "tooltip": True},
        "encoding": {
            "x": {"field": "lag", "type": "quantitative", "title": f"lag, in steps of {step}"},
            "y": height,
            "y2": {"datum": 0},
            "color": {"condition": {"test": "datum.period", "value": ORANGE}, "value": BLUE},
        },
    }
    title = f"{column}, one lag in {stride:,}" if stride > 1 else column
    return {"title": title, "width": 520, "height": 180, "layer": [band_layer, stem_layer]}
