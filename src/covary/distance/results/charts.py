"""Pictures of distances."""

from typing import NamedTuple

import numpy as np

from covary._display.charts import BLUE, heat_map
from covary._display.result import Spec
from covary._numeric.arrays import Array, Matrix, Vector

_MOST_LABELLED = 60
"""More records than this cannot be named legibly, in a heat map or on a map."""
_MOST_IN_MAP = 1000
_HISTOGRAM_BINS = 40
_CURVE_POINTS = 201
_SIZE = 400


class _Subset(NamedTuple):
    matrix: Matrix
    names: list[str]
    caption: str
    """It says so if some records are left out."""


def _evenly_spaced(matrix: Matrix, labels: list[str] | None, most: int) -> _Subset:
    n_records = len(matrix)
    shown = np.linspace(0, n_records - 1, min(most, n_records)).round().astype(int)
    names = [labels[index] if labels else str(index) for index in shown]
    caption = f"{most:,} evenly spaced records of {n_records:,}" if n_records > most else ""
    return _Subset(matrix[np.ix_(shown, shown)], names, caption)


def _largest_finite(distances: Array) -> float:
    """1 if none is above 0, so that it can be divided by."""
    return float(distances.max(initial=0, where=np.isfinite(distances))) or 1.0


def distance_heat_map(matrix: Matrix, labels: list[str] | None, title: str) -> Spec:
    """A clustered heat map, dark where records are close."""
    subset = _evenly_spaced(matrix, labels, _MOST_LABELLED)
    largest = _largest_finite(subset.matrix)

    # It is clustered by closeness, and shows the distances.
    closeness = np.maximum(1 - subset.matrix / largest, 0)
    spec = heat_map(subset.names, closeness, title, signed=False, limit=largest)
    as_distance = f"isValid(datum.value) ? (1 - datum.value) * {largest!r} : null"
    spec["transform"].append({"calculate": as_distance, "as": "value"})
    spec["encoding"]["color"]["scale"]["reverse"] = True
    return spec | {"title": subset.caption}


def scaling_map(matrix: Matrix, labels: list[str] | None) -> Spec:
    """The flat picture that keeps the distances best."""
    subset = _evenly_spaced(matrix, labels, _MOST_IN_MAP)
    points, share = _classical_scaling(subset.matrix)

    remarks = [subset.caption] if subset.caption else []
    if np.isnan(subset.matrix).any():
        remarks.append("NaN is drawn as the largest distance")
    limit = np.abs(points).max()
    axis = {"type": "quantitative", "title": None, "scale": {"domain": [-limit, limit]}}
    values = [
        {"record": name, "x": point[-1], "y": point[-2]}
        for name, point in zip(subset.names, points, strict=True)
    ]
    shows_labels = labels and len(values) <= _MOST_LABELLED
    return {
        "title": {"text": f"Two axes hold {share:.0%} of the spread", "subtitle": "; ".join(remarks)},
        "data": {"values": values},
        "mark": {"type": "text" if shows_labels else "circle", "color": BLUE},
        "width": _SIZE,
        "height": _SIZE,
        "encoding": {
            "x": {"field": "x", **axis},
            "y": {"field": "y", **axis},
            "text": {"field": "record", "type": "nominal"},
            "tooltip": {"field": "record", "type": "nominal"},
        },
    }


def _classical_scaling(matrix: Matrix) -> tuple[Matrix, float]:
    """Torgerson's coordinates, the widest axis last, and the share of the spread in the widest two."""
    largest = _largest_finite(matrix)
    squares = np.nan_to_num(matrix / largest, nan=1, posinf=1) ** 2
    double_centred = squares - squares.mean(axis=0) - squares.mean(axis=1)[:, None] + squares.mean()
    eigenvalues, eigenvectors = np.linalg.eigh(-double_centred / 2)
    eigenvalues = eigenvalues.clip(0)

    # A column of zeros gives even a single record two axes.
    points = np.column_stack([np.zeros(len(matrix)), eigenvectors * np.sqrt(eigenvalues) * largest])
    share = eigenvalues[-2:].sum() / eigenvalues.sum() if eigenvalues.any() else 1.0
    return points, share


def histogram(distances: Vector, title: str) -> Spec:
    counts, edges = np.histogram(distances, _HISTOGRAM_BINS, (0, _largest_finite(distances)))
    bars = [
        {"low": low, "high": high, "pairs": count}
        for low, high, count in zip(edges[:-1], edges[1:], counts, strict=True)
    ]
    return {
        "data": {"values": bars},
        "mark": {"type": "bar", "color": BLUE, "tooltip": True},
        "width": _SIZE,
        "encoding": {
            "x": {"field": "low", "type": "quantitative", "bin": "binned", "title": title},
            "x2": {"field": "high"},
            "y": {"field": "pairs", "type": "quantitative"},
        },
    }


def k_distance_curve(distances: Vector, title: str) -> Spec:
    """The distances in order. Its knee parts ordinary records from isolated ones."""
    finite = distances[np.isfinite(distances)]
    values = []
    if len(finite):
        shares = np.linspace(0, 1, _CURVE_POINTS)
        points = zip(shares, np.quantile(finite, shares), strict=True)
        values = [{"share": share, "distance": distance} for share, distance in points]
    return {
        "data": {"values": values},
        "mark": {"type": "line", "color": BLUE, "tooltip": True},
        "width": _SIZE,
        "encoding": {
            "x": {
                "field": "share",
                "type": "quantitative",
                "title": "Share of queries",
                "axis": {"format": "%"},
            },
            "y": {"field": "distance", "type": "quantitative", "title": title},
        },
    }
