"""Vega-Lite charts that several results share. Users' text goes in as values, never as field names."""

from collections.abc import Sequence

import numpy as np

from covary._display.result import Spec
from covary._numeric.arrays import Integers, Matrix, Vector

BLUE = "#3b76b5"
ORANGE = "#d9822b"
GUIDE = {"type": "rule", "color": "gray", "strokeDash": [4, 3]}
MOST_HEAT_COLUMNS = 120

# In pixels.
_HEAT_MAP_SIDE = 640
_SMALLEST_CELL = 9
_LARGEST_CELL = 36
_LARGEST_LABEL = 11


def clustered_order(closeness: Matrix) -> Integers:
    """An order that puts related columns side by side: average linkage on 1 − |value|."""
    from scipy.cluster.hierarchy import leaves_list, linkage

    if len(closeness) < 2:
        return np.arange(len(closeness))
    strengths = np.abs(np.nan_to_num(closeness))
    condensed = np.maximum(strengths, strengths.T)[np.triu_indices(len(strengths), 1)]
    return leaves_list(linkage(condensed.max() - condensed, "average"))


def heat_map(names: Sequence[str], matrix: Matrix, measure: str, *, signed: bool, limit: float = 1) -> Spec:
    """A clustered heat map. A very wide one shows the columns with the strongest links, and says so."""
    shown = _most_linked(matrix)
    shown = shown[clustered_order(matrix[np.ix_(shown, shown)])]
    order = [names[index] for index in shown]

    if signed:
        scale = {"scheme": "blueorange", "domain": [-limit, limit]}
    else:
        scale = {"scheme": "blues", "domain": [0, limit]}
    cell_size = max(_SMALLEST_CELL, min(_LARGEST_CELL, _HEAT_MAP_SIDE // len(order)))
    axis = {"type": "nominal", "scale": {"domain": order}, "title": None}
    labels = {"labelFontSize": min(_LARGEST_LABEL, cell_size - 1), "labelLimit": 160}

    return {
        "title": f"The {len(order)} most linked of {len(names):,} columns" if len(order) < len(names) else "",
        # One record for each row of the square keeps a wide chart small.
        "data": {"values": [{"a": names[row], "b": order, "value": matrix[row, shown]} for row in shown]},
        "transform": [{"flatten": ["b", "value"]}],
        "mark": "rect",
        "width": {"step": cell_size},
        "height": {"step": cell_size},
        "encoding": {
            "x": {"field": "b", **axis, "axis": {**labels, "labelAngle": -60}},
            "y": {"field": "a", **axis, "axis": labels},
            "color": {"field": "value", "type": "quantitative", "scale": scale, "title": measure},
            "tooltip": [
                {"field": "a", "type": "nominal"},
                {"field": "b", "type": "nominal"},
                {"field": "value", "type": "quantitative", "title": measure, "format": ".3~f"},
            ],
        },
    }


def ranked_bars(names: Sequence[str], values: Vector, measure: str, most: int = 40) -> Spec:
    """Bars from the largest absolute value down."""
    order = np.argsort(-np.abs(values), kind="stable")[:most]
    return {
        "title": f"The first {most} of {len(names):,} columns" if len(names) > most else "",
        "data": {"values": [{"column": names[index], "value": values[index]} for index in order]},
        "mark": {"type": "bar", "color": BLUE, "tooltip": True},
        "width": 360,
        "encoding": {
            "y": {"field": "column", "type": "nominal", "sort": None, "title": None},
            "x": {"field": "value", "type": "quantitative", "title": measure},
        },
    }


def interval_bars(
    names: Sequence[str], values: Vector, low: Vector, high: Vector, measure: str, *, with_zero: bool = True
) -> Spec:
    """A dot and an interval for each name, in the order given. `with_zero` draws a line at 0."""
    rows = zip(names, values, low, high, strict=True)
    y = {"field": "name", "type": "nominal", "sort": list(names), "title": None}
    x = {"field": "value", "type": "quantitative", "scale": {"zero": False}, "title": measure}
    bars = {"y": y, "x": x | {"field": "low"}, "x2": {"field": "high"}}
    layers: list[Spec] = [
        {"mark": {"type": "rule", "color": BLUE}, "encoding": bars},
        {
            "mark": {"type": "circle", "color": BLUE, "opacity": 1, "tooltip": True},
            "encoding": {"y": y, "x": x},
        },
    ]
    if with_zero:
        layers.insert(0, {"mark": GUIDE, "encoding": {"x": {"datum": 0}}})
    return {
        "data": {"values": [dict(zip(("name", "value", "low", "high"), row, strict=True)) for row in rows]},
        "width": 360,
        "layer": layers,
    }


def _most_linked(matrix: Matrix) -> Integers:
    """The indices, rising, of the columns whose strongest link with another is greatest."""
    strengths = np.abs(np.nan_to_num(matrix))
    np.fill_diagonal(strengths, 0)
    strongest_first = np.argsort(-strengths.max(axis=1), kind="stable")
    return np.sort(strongest_first[:MOST_HEAT_COLUMNS])
