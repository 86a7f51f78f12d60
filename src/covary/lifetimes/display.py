"""The working and the chart of Kaplan-Meier curves."""

from collections.abc import Mapping

import numpy as np

from covary._display.blocks import Block, Formula, Grid, shortened
from covary._display.charts import BLUE
from covary._display.result import Spec
from covary._numeric.arrays import Vector
from covary.lifetimes.curve import SurvivalCurve
from covary.lifetimes.life_table import evenly_falling_steps

_DIGITS = 7
_MOST_STEPS_SHOWN = 12
_MOST_STEPS_DRAWN = 400
_MOST_CURVES = 10
_MOST_BANDS = 4
_GREENWOOD = Formula(
    "se(t) = S(t) · √Σ d ÷ (n (n − d))",
    r"\mathrm{se}(t) = S(t) \sqrt{\sum_{t_j \le t} \frac{d_j}{n_j (n_j - d_j)}}",
)
_ROBUST = (
    "Here n and d sum the weights, scaled to a mean of 1. The variance sums the squares of each row's "
    "influence on S(t)."
)


def curve_working(curve: SurvivalCurve, events: Vector, *, is_robust: bool) -> list[Block]:
    columns = [curve.times, curve.at_risk, events, 1 - events / curve.at_risk, curve.estimate, curve.se]
    rows = np.transpose(columns)[events > 0].tolist()
    return [
        "At each time, d of the n rows that are still followed end. A row that is still waiting when last "
        "seen counts in n up to then, and never in d.",
        Formula("S(t) = Π (1 − d ÷ n), over the times up to t", r"S(t) = \prod_{t_j \le t} (1 - d_j / n_j)"),
        _ROBUST if is_robust else _GREENWOOD,
        Grid(["t", "n", "d", "1 − d ÷ n", "S(t)", "se"], shortened(rows, _MOST_STEPS_SHOWN), digits=_DIGITS),
        "The median is the first time at which S(t) falls to one half. Intervals are made for log(−log S), "
        "so they stay between 0 and 1, and the median's is where they cross one half.",
    ]


def survival_chart(curves: Mapping[str, SurvivalCurve], *, time: str, by: str | None) -> Spec:
    """Steps with their bands. Of many groups it shows the largest, and says so."""
    largest = set(sorted(curves, key=lambda name: -curves[name].at_risk[0])[:_MOST_CURVES])
    points = []
    for name, curve in curves.items():
        if name in largest:
            points += step_points(
                name, curve.times, share=curve.estimate, low=curve.ci_low, high=curve.ci_high
            )

    title = f"The {len(largest)} largest of {len(curves):,} groups" if len(largest) < len(curves) else ""
    return step_chart(points, time=time, legend=by, has_band=len(largest) <= _MOST_BANDS) | {"title": title}


def step_points(group: str, times: Vector, **lines: Vector) -> list[Spec]:
    """The corners of the line `share`, and of any band from `low` to `high`. All start from 1 at time 0."""
    steps = evenly_falling_steps(lines["share"], _MOST_STEPS_DRAWN)
    corners = np.nan_to_num([times, *lines.values()]).T[steps].tolist()
    start = [0, *[1] * len(lines)]
    return [{"group": group, **dict(zip(["time", *lines], row, strict=True))} for row in [start, *corners]]


def step_chart(points: list[Spec], *, time: str, legend: str | None, has_band: bool) -> Spec:
    color: Spec = {"value": BLUE}
    if legend is not None:
        order = list(dict.fromkeys(point["group"] for point in points))
        color = {"field": "group", "type": "nominal", "title": legend, "sort": order}
        color["legend"] = {"symbolOpacity": 1}
    share = {
        "type": "quantitative",
        "title": "share not yet ended",
        "scale": {"domain": [0, 1]},
        "axis": {"format": "%"},
    }
    band = {
        "mark": {"type": "area", "interpolate": "step-after", "opacity": 0.15},
        "encoding": {"y": {"field": "low", **share}, "y2": {"field": "high"}},
    }
    line = {
        "mark": {"type": "line", "interpolate": "step-after", "tooltip": True},
        "encoding": {"y": {"field": "share", **share}},
    }
    return {
        "width": 480,
        "height": 280,
        "data": {"values": points},
        "encoding": {"x": {"field": "time", "type": "quantitative", "title": time}, "color": color},
        "layer": [band, line] if has_band else [line],
    }
