"""Histograms, bars of levels and box plots, drawn from a profile's summaries."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING

from covary._display.charts import BLUE, ORANGE
from covary._display.result import Spec

if TYPE_CHECKING:
    from covary.describe.column_profile import ColumnProfile

_SIZE = {"width": 220, "height": 120}
_MILLISECONDS_A_DAY = 86_400_000


def _axis(profile: ColumnProfile) -> tuple[float, Spec]:
    """What to multiply a column's numbers by, and the axis that shows them."""
    if profile.kind == "datetime":
        return _MILLISECONDS_A_DAY, {"type": "temporal", "scale": {"type": "utc"}, "title": None}
    return 1, {"type": "quantitative", "scale": {"zero": False}, "title": None}


def distribution_chart(profile: ColumnProfile) -> Spec:
    """A histogram of a measure, or bars for a category's commonest levels."""
    count = {"field": "count", "type": "quantitative", "title": None}
    chart = {"title": profile.name, "mark": {"type": "bar", "color": BLUE, "tooltip": True}, **_SIZE}
    if profile.histogram is None:
        levels = [{"level": str(level), "count": rows} for level, rows in profile.top]
        level = {"field": "level", "type": "nominal", "sort": None, "title": None}
        return {**chart, "data": {"values": levels}, "encoding": {"y": level, "x": count}}
    factor, axis = _axis(profile)
    edges, counts = profile.histogram.edges * factor, profile.histogram.counts
    bars = [{"from": a, "to": b, "count": c} for a, b, c in zip(edges[:-1], edges[1:], counts, strict=True)]
    encoding = {"x": {"field": "from", **axis}, "x2": {"field": "to"}, "y": count, "y2": {"datum": 0}}
    return {**chart, "data": {"values": bars}, "encoding": encoding}


def box_plot(profiles: Mapping[str, ColumnProfile], title: str) -> Spec:
    """One box for each labelled profile of a column. Crosses mark the least and greatest values."""
    factor, axis = _axis(next(iter(profiles.values())))
    boxes = [
        {
            "group": label,
            **{name: factor * one.numeric(name) for name in ("min", "q1", "median", "q3", "max")},
            **{name: factor * end for name, end in zip(("low", "high"), one.whiskers, strict=True)},
        }
        for label, one in profiles.items()
    ]

    def layer(mark: Spec, start: str, stop: str | None = None) -> Spec:
        return {
            "mark": mark,
            "encoding": {"x": {"field": start, **axis}, **({"x2": {"field": stop}} if stop else {})},
        }

    extreme = {"type": "point", "shape": "cross", "size": 20, "filled": True, "color": ORANGE}
    return {
        "title": title,
        "width": _SIZE["width"],
        "data": {"values": boxes},
        "encoding": {"y": {"field": "group", "type": "nominal", "sort": None, "title": None}},
        "layer": [
            layer({"type": "rule", "color": BLUE}, "low", "high"),
            layer({"type": "bar", "color": BLUE, "size": 12, "tooltip": {"content": "data"}}, "q1", "q3"),
            layer({"type": "tick", "color": "white", "size": 12, "opacity": 1}, "median"),
            layer(extreme, "min"),
            layer(extreme, "max"),
        ],
    }


def gallery(charts: list[Spec], most: int = 60) -> Spec:
    title = f"The first {most} of {len(charts):,} columns" if len(charts) > most else ""
    return {"title": title, "concat": charts[:most], "columns": 3}
