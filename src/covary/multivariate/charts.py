"""The Vega-Lite charts of loadings, of shares of variance, and of what a ridge does."""

from collections.abc import Mapping, Sequence

from covary._display.charts import BLUE, ORANGE
from covary._display.result import Spec
from covary._numeric.arrays import Matrix, Vector

_WIDTH = 440


def loading_bars(names: Sequence[str], panels: Sequence[str], loadings: Matrix) -> Spec:
    """A panel of bars for each of the first columns of `loadings`, which lie from −1 to 1."""
    bars = [
        {"column": name, "panel": panel, "value": loadings[row, index]}
        for index, panel in enumerate(panels)
        for row, name in enumerate(names)
    ]
    return {
        "data": {"values": bars},
        "mark": {"type": "bar", "tooltip": True},
        "width": 130,
        "encoding": {
            "y": {"field": "column", "type": "nominal", "sort": list(names), "title": None},
            "x": {"field": "value", "type": "quantitative", "title": "loading", "scale": {"domain": [-1, 1]}},
            "column": {"field": "panel", "type": "nominal", "title": None},
            "color": {"condition": {"test": "datum.value > 0", "value": ORANGE}, "value": BLUE},
        },
    }


def scree_plot(components: Sequence[str], explained: Vector, cumulative: Vector) -> Spec:
    """A bar for each named component's share of the variance, under a line for their running total."""
    points = [
        {"component": name, "explained": explained[index], "cumulative": cumulative[index]}
        for index, name in enumerate(components)
    ]
    share_axis = {
        "type": "quantitative",
        "title": "share of variance: own and cumulative",
        "axis": {"format": "%"},
    }
    bars = {"type": "bar", "color": BLUE, "tooltip": True}
    line = {"type": "line", "color": ORANGE, "point": {"color": ORANGE}, "tooltip": True}
    return {
        "data": {"values": points},
        "width": _WIDTH,
        "encoding": {"x": {"field": "component", "type": "ordinal", "sort": None, "title": None}},
        "layer": [
            {"mark": bars, "encoding": {"y": {"field": "explained", **share_axis}}},
            {"mark": line, "encoding": {"y": {"field": "cumulative", **share_axis}}},
        ],
    }


def ridge_trace(points: Sequence[Mapping[str, float]]) -> Spec:
    """Each point's "condition" and "distortion" against its "ridge", on log scales."""
    return {
        "data": {"values": points},
        "vconcat": [
            _ridge_panel("condition", "condition number", BLUE),
            _ridge_panel("distortion", "distortion, ‖ridge · I‖ ÷ ‖matrix‖", ORANGE),
        ],
    }


def _ridge_panel(field: str, title: str, colour: str) -> Spec:
    log_axis = {"type": "quantitative", "scale": {"type": "log"}, "axis": {"format": "~e", "tickCount": 6}}
    return {
        "width": _WIDTH,
        "height": 160,
        "mark": {"type": "line", "color": colour, "tooltip": True},
        "encoding": {"x": {"field": "ridge", **log_axis}, "y": {"field": field, "title": title, **log_axis}},
    }
