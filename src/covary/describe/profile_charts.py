"""Histograms, bars of levels and box plots, drawn from summaries and never from rows."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from covary._data.column import MILLISECONDS_A_DAY, Kind, Level
from covary._display.charts import BLUE, ORANGE
from covary._display.result import Spec
from covary.describe.shape import Histogram

_WIDTH = 220
_HEIGHT = 120
_MOST_IN_GALLERY = 60
_COUNT_AXIS = {"field": "count", "type": "quantitative", "title": None}


class Box(NamedTuple):
    """The five-number summary, and the ends of the whiskers. Dates are in days since 1970."""

    min: float
    q1: float
    median: float
    q3: float
    max: float
    low: float
    high: float


def histogram_chart(histogram: Histogram, title: str, kind: Kind) -> Spec:
    factor, axis = _value_axis(kind)
    edges = histogram.edges * factor
    bins = zip(edges[:-1], edges[1:], histogram.counts, strict=True)
    bars = [{"from": start, "to": stop, "count": count} for start, stop, count in bins]
    encoding = {"x": {"field": "from", **axis}, "x2": {"field": "to"}, "y": _COUNT_AXIS, "y2": {"datum": 0}}
    return _bar_chart(title, bars, encoding)


def levels_chart(counts: Sequence[tuple[Level, float]], title: str) -> Spec:
    bars = [{"level": str(level), "count": count} for level, count in counts]
    return _bar_chart(title, bars, {"y": _label_axis("level"), "x": _COUNT_AXIS})


def box_plot(boxes: Mapping[str, Box], title: str, kind: Kind) -> Spec:
    """One box for each labelled group of a column's rows. Crosses mark the least and greatest values."""
    factor, axis = _value_axis(kind)
    rows = [
        {"group": label, **{name: factor * value for name, value in box._asdict().items()}}
        for label, box in boxes.items()
    ]

    def layer(mark: Spec, start: str, stop: str | None = None) -> Spec:
        encoding = {"x": {"field": start, **axis}}
        if stop:
            encoding["x2"] = {"field": stop}
        return {"mark": mark, "encoding": encoding}

    cross = {"type": "point", "shape": "cross", "size": 20, "filled": True, "color": ORANGE}
    return {
        "title": title,
        "width": _WIDTH,
        "data": {"values": rows},
        "encoding": {"y": _label_axis("group")},
        "layer": [
            layer({"type": "rule", "color": BLUE}, "low", "high"),
            layer({"type": "bar", "color": BLUE, "size": 12, "tooltip": {"content": "data"}}, "q1", "q3"),
            layer({"type": "tick", "color": "white", "size": 12, "opacity": 1}, "median"),
            layer(cross, "min"),
            layer(cross, "max"),
        ],
    }


def gallery(charts: list[Spec]) -> Spec:
    """The columns' charts in a grid, whose title says if some are left out."""
    title = ""
    if len(charts) > _MOST_IN_GALLERY:
        title = f"The first {_MOST_IN_GALLERY} of {len(charts):,} columns"
    return {"title": title, "concat": charts[:_MOST_IN_GALLERY], "columns": 3}


def _bar_chart(title: str, bars: Sequence[Mapping[str, object]], encoding: Spec) -> Spec:
    return {
        "title": title,
        "mark": {"type": "bar", "color": BLUE, "tooltip": True},
        "width": _WIDTH,
        "height": _HEIGHT,
        "data": {"values": bars},
        "encoding": encoding,
    }


def _label_axis(field: str) -> Spec:
    return {"field": field, "type": "nominal", "sort": None, "title": None}


def _value_axis(kind: Kind) -> tuple[float, Spec]:
    """What to multiply a column's numbers by, and the axis that shows them."""
    if kind == "datetime":
        return MILLISECONDS_A_DAY, {"type": "temporal", "scale": {"type": "utc"}, "title": None}
    return 1, {"type": "quantitative", "scale": {"zero": False}, "title": None}
