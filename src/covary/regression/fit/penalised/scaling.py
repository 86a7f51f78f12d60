"""The scale on which a penalty acts."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from covary._numeric.arrays import Vector
from covary.errors import CovaryError
from covary.messages import Option
from covary.regression.fit.first_pass import SufficientStats
from covary.regression.options import Penalty
from covary.regression.terms import Terms


@dataclass(frozen=True, eq=False, kw_only=True)
class PenaltyScaling:
    """The solver's unknowns are the slopes times their terms' sds, whether or not the penalty is on those."""

    has_intercept: bool
    sd: Vector
    per_sd: Vector
    """0 for a constant term, which takes no part."""
    l1: Vector
    l2: Vector
    """Each unknown's penalties at an alpha of 1."""
    typical_size: float
    """Of the unknowns."""

    @classmethod
    def of(cls, stats: SufficientStats, terms: Terms, penalty: Penalty) -> PenaltyScaling:
        slopes = terms.coordinates[terms.has_intercept :]
        sd = np.sqrt(stats.centred_squares[slopes] / stats.weight)
        if not terms.has_intercept:
            # A constant term then does take part.
            sd = np.where(sd > 0, sd, np.abs(stats.means[slopes]))
        per_sd = 1 / np.where(sd > 0, sd, np.inf)

        factor = np.ones(len(sd))
        if not penalty.standardize:
            _check_plain_units(stats)
            factor = np.where(sd > 0, per_sd, 1.0)

        if stats.family.is_least_squares:
            typical_size = float(np.sqrt(stats.target_squares / stats.weight))
        else:
            typical_size = stats.family.link.typical_size(stats.target_totals.mean)
        return cls(
            has_intercept=terms.has_intercept,
            sd=sd,
            per_sd=per_sd,
            l1=penalty.l1_ratio * factor / stats.reader.target_unit,
            l2=(1 - penalty.l1_ratio) * factor**2,
            typical_size=typical_size,
        )

    @property
    def slopes(self) -> slice:
        """The terms other than the intercept."""
        return slice(int(self.has_intercept), None)

    def unknowns(self, coefficients: Vector) -> Vector:
        return coefficients[self.slopes] * self.sd

    def penalty(self, coefficients: Vector) -> float:
        """At an alpha of 1."""
        unknowns = self.unknowns(coefficients)
        return float(self.l1 @ np.abs(unknowns) + self.l2 @ unknowns**2 / 2)


def _check_plain_units(stats: SufficientStats) -> None:
    if (stats.reader.unit[:-1] != 1).any():
        raise CovaryError(
            "Some columns' units are too extreme to penalise as they are. Use {remedy}.",
            code="extreme_units",
            remedy=Option("standardize", True),
        )
