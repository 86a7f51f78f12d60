"""Vega-Lite charts that several results share. Users' text goes in as values, never as field names."""

from collections.abc import Sequence

import numpy as np

from covary._display.result import Spec
from covary._numeric.arrays import Integers, Matrix, Vector

BLUE = "#3b76b5"
ORANGE = "#d9822b"
MOST_HEAT_COLUMNS = 120


def clustered_order(closeness: Matrix) -> Integers:
    """An order that puts related columns side by side: average linkage on 1 − |value|."""
    from scipy.cluster.hierarchy import leaves_list, linkage

    if len(closeness) < 2:
        return np.arange(len(closeness))
    links = np.abs(np.nan_to_num(closeness))
    links = np.maximum(links, links.T)[np.triu_indices(len(links), 1)]
    return leaves_list(linkage(links.max() - links, "average"))


def heat_map(names: Sequence[str], matrix: Matrix, measure: str, *, signed: bool, limit: float = 1) -> Spec:
    """A clustered heat map. A very wide one shows the columns with the strongest links, and says so."""
    sizes = np.abs(np.nan_to_num(matrix))
    np.fill_diagonal(sizes, 0)
    shown = np.sort(np.argsort(-sizes.max(axis=1), kind="stable")[:MOST_HEAT_COLUMNS])
    shown = shown[clustered_order(matrix[np.ix_(shown, shown)])]
    order = [names[place] for place in shown]
    step = max(9, min(36, 640 // len(order)))
    scale = (
        {"scheme": "blueorange", "domain": [-limit, limit]}
        if signed
        else {"scheme": "blues", "domain": [0, limit]}
    )
    axis = {"type": "nominal", "scale": {"domain": order}, "title": None}
    labels = {"labelFontSize": min(11, step - 1), "labelLimit": 160}
    return {
        "title": f"The {len(order)} most linked of {len(names):,} columns" if len(order) < len(names) else "",
        # One record for each row of the square keeps a wide chart small.
        "data": {"values": [{"a": names[i], "b": order, "value": matrix[i, shown]} for i in shown]},
        "transform": [{"flatten": ["b", "value"]}],
        "mark": "rect",
        "width": {"step": step},
        "height": {"step": step},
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
        "data": {"values": [{"column": names[place], "value": values[place]} for place in order]},
        "mark": {"type": "bar", "color": BLUE, "tooltip": True},
        "width": 360,
        "encoding": {
            "y": {"field": "column", "type": "nominal", "sort": None, "title": None},
            "x": {"field": "value", "type": "quantitative", "title": measure},
        },
    }
