"""Pictures of distances."""

import numpy as np

from covary._display.charts import BLUE, heat_map
from covary._display.result import Spec
from covary._numeric.arrays import Array, Matrix, Vector

_MOST_IN_HEAT_MAP = 60
_MOST_IN_MAP = 1000


def _evenly_spaced(matrix: Matrix, labels: list[str] | None, most: int) -> tuple[Matrix, list[str], str]:
    """At most so many records, their names, and a title that says if some are left out."""
    shown = np.linspace(0, len(matrix) - 1, min(most, len(matrix))).round().astype(int)
    names = [labels[place] if labels else str(place) for place in shown]
    title = f"{most:,} evenly spaced records of {len(matrix):,}" if len(matrix) > most else ""
    return matrix[np.ix_(shown, shown)], names, title


def _largest(distances: Array) -> float:
    return float(distances.max(initial=0, where=np.isfinite(distances))) or 1.0


def heat(matrix: Matrix, labels: list[str] | None, measure: str) -> Spec:
    """A clustered heat map, dark where records are close."""
    matrix, names, title = _evenly_spaced(matrix, labels, _MOST_IN_HEAT_MAP)
    largest = _largest(matrix)
    # It is clustered by closeness, and shows the distances.
    spec = heat_map(names, np.maximum(1 - matrix / largest, 0), measure, signed=False, limit=largest)
    as_distance = f"isValid(datum.value) ? (1 - datum.value) * {largest!r} : null"
    spec["transform"].append({"calculate": as_distance, "as": "value"})
    spec["encoding"]["color"]["scale"]["reverse"] = True
    return spec | {"title": title}


def scaling_map(matrix: Matrix, labels: list[str] | None) -> Spec:
    """Classical multidimensional scaling: the flat picture that keeps the distances best."""
    matrix, names, title = _evenly_spaced(matrix, labels, _MOST_IN_MAP)
    largest = _largest(matrix)
    squares = np.nan_to_num(matrix / largest, nan=1, posinf=1) ** 2
    centred = squares - squares.mean(axis=0) - squares.mean(axis=1)[:, None] + squares.mean()
    values, vectors = np.linalg.eigh(-centred / 2)
    values = values.clip(0)
    points = np.column_stack([np.zeros(len(names)), vectors * np.sqrt(values) * largest])
    kept = f"Two axes hold {values[-2:].sum() / values.sum() if values.any() else 1:.0%} of the spread"
    unknown = "NaN is drawn as the largest distance" if np.isnan(matrix).any() else ""
    axis = {
        "type": "quantitative",
        "title": None,
        "scale": {"domain": np.abs(points).max() * np.array([-1, 1])},
    }
    return {
        "title": {"text": kept, "subtitle": "; ".join(filter(None, [title, unknown]))},
        "data": {
            "values": [
                {"record": name, "x": point[-1], "y": point[-2]}
                for name, point in zip(names, points, strict=True)
            ]
        },
        "mark": {"type": "text" if labels and len(names) <= _MOST_IN_HEAT_MAP else "circle", "color": BLUE},
        "width": 400,
        "height": 400,
        "encoding": {
            "x": {"field": "x", **axis},
            "y": {"field": "y", **axis},
            "text": {"field": "record", "type": "nominal"},
            "tooltip": {"field": "record", "type": "nominal"},
        },
    }


def histogram(distances: Vector, measure: str) -> Spec:
    largest = _largest(distances)
    counts, edges = np.histogram(distances, 40, (0, largest))
    bars = [
        {"low": low, "high": high, "pairs": count}
        for low, high, count in zip(edges, edges[1:], counts, strict=False)
    ]
    return {
        "data": {"values": bars},
        "mark": {"type": "bar", "color": BLUE, "tooltip": True},
        "width": 400,
        "encoding": {
            "x": {"field": "low", "type": "quantitative", "bin": "binned", "title": measure},
            "x2": {"field": "high"},
            "y": {"field": "pairs", "type": "quantitative"},
        },
    }


def rising_curve(distances: Vector, measure: str) -> Spec:
    """The distances in order. Its knee parts ordinary records from isolated ones."""
    shares, finite = np.linspace(0, 1, 201), distances[np.isfinite(distances)]
    points = zip(shares, np.quantile(finite, shares), strict=True) if len(finite) else ()
    return {
        "data": {"values": [{"share": share, "distance": distance} for share, distance in points]},
        "mark": {"type": "line", "color": BLUE, "tooltip": True},
        "width": 400,
        "encoding": {
            "x": {
                "field": "share",
                "type": "quantitative",
                "title": "Share of queries",
                "axis": {"format": "%"},
            },
            "y": {"field": "distance", "type": "quantitative", "title": measure},
        },
    }
