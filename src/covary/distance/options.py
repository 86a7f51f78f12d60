"""The keywords that `distances`, `nearest` and `similarity` share."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from covary._data.column import Level
from covary._data.kinds.declared import Kinds
from covary._engine.choosing import Names
from covary.distance.metrics import METRICS, MINKOWSKI_ORDERS
from covary.errors import CovaryError, check_between, check_choice
from covary.messages import Option

FeatureWeights: TypeAlias = Mapping[str, float] | Collection[float]
"""A weight for some of the columns by name, or one for each in order."""
PositiveLevels: TypeAlias = Mapping[str, Level]


@dataclass(slots=True, kw_only=True)
class DistanceOptions:
    """Checked against each other when made. Column names are checked when the table is opened."""

    metric: str
    p: float | None = None
    columns: Names | None = None
    exclude: Names | None = None
    kinds: Kinds | None = None
    weights: FeatureWeights | None = None
    normalize: str | None = None
    positive: PositiveLevels | None = None
    axis: str = "rows"
    shingles: int | None = None
    key: str | None = None

    def __post_init__(self) -> None:
        check_choice("metric", self.metric, METRICS)
        check_choice("axis", self.axis, ("rows", "columns"))
        if self.exclude is not None:
            is_several = isinstance(self.exclude, Iterable) and not isinstance(self.exclude, str)
            self.exclude = [str(name) for name in self.exclude] if is_several else [str(self.exclude)]

        if self.p is not None:
            self._check_order()
        if self.normalize is not None and self.metric in ("nominal", "jaccard", "ordinal"):
            raise CovaryError(
                "{metric} ignores units, so it takes no {option}. Drop it.",
                code="option_does_not_apply",
                metric=Option("metric", self.metric),
                option=Option("normalize"),
            )
        if self.weights is not None and self.metric == "mahalanobis":
            raise CovaryError(
                "{metric} undoes any scaling of columns, so it takes no {option}. Drop them.",
                code="option_does_not_apply",
                metric=Option("metric", self.metric),
                option=Option("weights", bare=True),
            )

    def _check_order(self) -> None:
        if self.metric != "minkowski":
            raise CovaryError(
                "{option} is the order of {minkowski}, and this is {metric!r}. Drop {option}, or use that.",
                code="option_does_not_apply",
                option=Option("p", bare=True),
                minkowski=Option("metric", "minkowski"),
                metric=self.metric,
            )
        check_between("p", self.p, 1, np.inf)

    @property
    def order(self) -> float:
        """Minkowski's p. It is 2 for a metric of another family."""
        return MINKOWSKI_ORDERS.get(self.metric, 2.0) if self.p is None else float(self.p)

    @property
    def excluded(self) -> list[str]:
        """The names in `exclude`, each of which may be in either table."""
        return list(self.exclude or ())

    def refuse(self, keywords: Iterable[str], subject: str) -> None:
        """Raise if one of these options was given."""
        for keyword in keywords:
            if getattr(self, keyword) is not None:
                raise CovaryError(
                    "{option} does not apply to {subject}. Drop it.",
                    code="option_does_not_apply",
                    option=Option(keyword),
                    subject=subject,
                )
