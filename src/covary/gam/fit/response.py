"""The target as the fit sees it: its link, its scale and its working values."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

import numpy as np

from covary._numeric.arrays import Vector
from covary.gam.data.rows import AdditiveRows
from covary.regression.families.links import Identity, Link, Log, Logit

_LARGEST_LINEAR = 30.0


@dataclass(frozen=True)
class AdditiveFamily:
    """Each link is canonical, so the variance function is the link's slope."""

    name: Literal["linear", "poisson", "logistic"]
    link: Link
    is_linear: bool = False
    has_classes: bool = False

    def standard(self, mean: float, sd: float) -> tuple[float, float]:
        """The origin and the unit in which a target is fitted."""
        if self.is_linear:
            return mean, sd or 1.0
        if self.has_classes:
            return 0.0, 1.0
        return 0.0, mean or 1.0


LINEAR = AdditiveFamily("linear", Identity(), is_linear=True)
POISSON = AdditiveFamily("poisson", Log())
LOGISTIC = AdditiveFamily("logistic", Logit(), has_classes=True)
FAMILIES: dict[str, AdditiveFamily] = {family.name: family for family in (LINEAR, POISSON, LOGISTIC)}


class WorkingValues(NamedTuple):
    """One step of iteratively reweighted least squares (IRLS)."""

    weight: Vector
    residual: Vector
    """On the scale of the link."""

    @property
    def score(self) -> Vector:
        return self.weight * self.residual


@dataclass(frozen=True, kw_only=True)
class WorkingResponse:
    family: AdditiveFamily
    origin: float = 0.0
    unit: float = 1.0
    offset: float = 0.0
    """The linear predictor without any term."""
    limits: tuple[float, float] = (-np.inf, np.inf)
    """A target beyond these is fitted as the nearer one."""
    ceiling: float = np.inf
    """The most that is predicted. Effects that multiply could otherwise run far past anything seen."""
    positive: int | None = None
    """The code of the class whose score this is."""

    @classmethod
    def of(cls, family: AdditiveFamily, rows: AdditiveRows, positive: int | None = None) -> WorkingResponse:
        target = cls(family=family, positive=positive).observed(rows)
        mean = float(np.average(target, weights=rows.mass))
        sd = float(np.sqrt(np.average((target - mean) ** 2, weights=rows.mass)))
        origin, unit = family.standard(mean, sd)

        # Half a row keeps the link finite where a fold has only one class, or only zeros.
        total = rows.mass.sum()
        start = ((mean - origin) / unit * total + 0.5) / (total + 1)
        offset = 0.0 if family.is_linear else float(family.link.linear(np.array(start)))
        response = cls(family=family, origin=origin, unit=unit, offset=offset, positive=positive)
        return response.reaching(float(target.max()))

    def reaching(self, greatest_target: float) -> WorkingResponse:
        return replace(self, ceiling=greatest_target) if self.family.name == "poisson" else self

    def observed(self, rows: AdditiveRows) -> Vector:
        if self.positive is not None:
            return (rows.target == self.positive).astype(np.float64)
        return (np.clip(rows.target, *self.limits) - self.origin) / self.unit

    def scale(self, target_unit: float) -> float:
        """What turns a standardised effect into one that the user reads."""
        return self.unit * target_unit if self.family.is_linear else 1.0

    def mean(self, linear: Vector) -> Vector:
        """The standardised mean, given the sum of the terms."""
        if self.family.is_linear:
            return linear
        return self.family.link.mean(np.clip(linear + self.offset, -_LARGEST_LINEAR, _LARGEST_LINEAR))

    def predicted(self, linear: Vector) -> Vector:
        return np.minimum(self.origin + self.unit * self.mean(linear), self.ceiling)

    def working(self, rows: AdditiveRows, linear: Vector) -> WorkingValues:
        mean = self.mean(linear + rows.offset)
        slope = self.family.link.slope(mean)
        return WorkingValues(rows.mass * slope, (self.observed(rows) - mean) / slope)
