"""The metrics by name, and the options that choose one."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from covary._data.kinds.rules import Kinds
from covary._engine.choosing import Names
from covary.errors import CovaryError, check_between, check_choice

ORDERS = {"manhattan": 1.0, "euclidean": 2.0, "chebyshev": np.inf, "minkowski": 2.0}
"""The Minkowski family, whose distances are in the columns' own units."""
MEANS = ("gower", "nominal", "jaccard", "ordinal")
"""Each is a mean of parts from 0 to 1."""
ANGLES = ("cosine", "correlation")
METRICS = (*MEANS, *ORDERS, *ANGLES, "mahalanobis")
FOR_SETS = ("jaccard", "cosine")


@dataclass(slots=True)
class Options:
    """The keywords that `distances`, `nearest` and `similarity` share, checked against each other."""

    metric: str
    p: float | None = None
    columns: Names | None = None
    kinds: Kinds | None = None
    weights: Any = None
    normalize: str | None = None
    positive: Any = None
    axis: str = "rows"
    shingles: int | None = None
    key: str | None = None

    def __post_init__(self) -> None:
        check_choice("metric", self.metric, METRICS)
        check_choice("axis", self.axis, ("rows", "columns"))
        if self.p is not None:
            if self.metric != "minkowski":
                raise CovaryError(
                    f"p is the order of metric='minkowski', and this is {self.metric!r}. Drop p, or use that."
                )
            check_between("p", self.p, 1, np.inf)
        if self.normalize is not None and self.metric in ("nominal", "jaccard", "ordinal"):
            raise CovaryError(f"metric={self.metric!r} ignores units, so it takes no normalize=. Drop it.")
        if self.weights is not None and self.metric == "mahalanobis":
            raise CovaryError(
                "metric='mahalanobis' undoes any scaling of columns, so it takes no weights. Drop them."
            )

    @property
    def order(self) -> float:
        return ORDERS.get(self.metric, 2.0) if self.p is None else float(self.p)

    @property
    def parts(self) -> str:
        """What records are compared on."""
        return "columns" if self.axis == "rows" else "rows"

    def refuse(self, names: tuple[str, ...], subject: str) -> None:
        for name in names:
            if getattr(self, name) is not None:
                raise CovaryError(f"{name}= does not apply to {subject}. Drop it.")


def similarity_of(distance: Any, metric: str) -> Any:
    return 1 - distance if metric in MEANS or metric in ANGLES else 1 / (1 + distance)


def title(metric: str, p: float | None) -> str:
    return metric.capitalize() + (f" (p = {p:g})" if metric == "minkowski" else "")


def why_undefined(metric: str) -> str:
    """What makes a distance NaN."""
    return {
        "gower": "the two have no column that both fill, shared absences apart",
        "cosine": "the two have no column that both fill, or one is missing, empty or all zeros",
        "correlation": "one of the two does not vary over the columns that both fill",
        "jaccard": "one of the two is missing, or they have no column that both fill",
    }.get(metric, "the two have no column that both fill")


def similarity_formula(metric: str) -> str:
    return "1 − distance" if metric in MEANS or metric in ANGLES else "1 ÷ (1 + distance)"
