"""The metrics by name, and what a result says of each."""

from typing import TypeVar

import numpy as np

from covary._numeric.arrays import Array

MINKOWSKI_ORDERS = {"manhattan": 1.0, "euclidean": 2.0, "chebyshev": np.inf, "minkowski": 2.0}
"""The Minkowski family, whose distances are in the columns' own units, with each one's default p."""
MEAN_METRICS = ("gower", "nominal", "jaccard", "ordinal")
"""Each is a mean of parts from 0 to 1."""
ANGULAR_METRICS = ("cosine", "correlation")
METRICS = (*MEAN_METRICS, *MINKOWSKI_ORDERS, *ANGULAR_METRICS, "mahalanobis")
SET_METRICS = ("jaccard", "cosine")
"""These also compare texts, sets and sparse matrices."""
CATEGORY_METRICS = ("gower", "nominal")
"""These match a category's labels. The others count a two-valued column as 0 and 1."""

_BOUNDED_METRICS = (*MEAN_METRICS, *ANGULAR_METRICS)
_WHY_UNDEFINED = {
    "gower": "the two have no column that both fill, shared absences apart",
    "cosine": "the two have no column that both fill, or one is missing, empty or all zeros",
    "correlation": "one of the two does not vary over the columns that both fill",
    "jaccard": "one of the two is missing, or they have no column that both fill",
}

D = TypeVar("D", float, Array)


def to_similarity(distance: D, metric: str) -> D:
    return 1 - distance if metric in _BOUNDED_METRICS else 1 / (1 + distance)


def similarity_formula(metric: str) -> str:
    return "1 − distance" if metric in _BOUNDED_METRICS else "1 ÷ (1 + distance)"


def metric_title(metric: str, p: float | None) -> str:
    return f"Minkowski (p = {p:g})" if metric == "minkowski" else metric.capitalize()


def why_undefined(metric: str) -> str:
    """What makes a distance NaN."""
    return _WHY_UNDEFINED.get(metric, "the two have no column that both fill")
