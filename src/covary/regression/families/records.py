"""What a fit tells a family, and what the family answers."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from covary._numeric.arrays import Array, Mask, Vector
from covary._numeric.inference import chi2_p
from covary.messages import Message, Option

_OVERDISPERSED = 1.5
_BEYOND_CHANCE = 0.05


class Support(NamedTuple):
    """The values that a family's target may take."""

    excludes: Callable[[Vector], Mask]
    """Marks the others. It must not mark NaN."""
    excluded: str
    """Completes 'The target cannot be ...'."""
    remedy: Option | Message = Option("family", "linear")
    """Completes 'Use ...'."""


class RowFit(NamedTuple):
    """Each row's part in the likelihood, before its own weight and the dispersion."""

    residual: Array
    """y − μ."""
    score: Array
    """The derivative of the log-likelihood in the linear predictor: (y − μ) μ′ ÷ V(μ)."""
    weight: Array
    """The working weight, which is the expected information: μ′² ÷ V(μ)."""
    deviance: Array


class TargetTotals(NamedTuple):
    """What the first pass finds of the target."""

    weight: float
    total: float
    """The weighted sum."""
    family_sums: Vector
    """The total of `Family.row_sums`."""

    @property
    def mean(self) -> float:
        return self.total / self.weight


class NullFit(NamedTuple):
    """The model without features."""

    intercept: float
    deviance: float


@dataclass(frozen=True, eq=False, kw_only=True)
class LinearFit:
    """The least-squares fit of the target, which the first pass gives at no cost."""

    slopes: Vector
    """The coefficients, with the target's mean taken from the intercept, which is first if there is one."""
    mean: float
    explained_variance: float
    residual_variance: float
    has_intercept: bool
    has_exposure: bool


@dataclass(frozen=True, eq=False, kw_only=True)
class FitSums:
    """An unpenalised fit, as far as its statistics need it. The sums are of the target ÷ `unit`."""

    n: float
    rank: int
    has_intercept: bool
    deviance: float
    null_deviance: float
    pearson: float
    family_sums: Vector
    unit: float
    weights_are_counts: bool

    @property
    def df_residual(self) -> float:
        return self.n - self.rank

    @property
    def df_model(self) -> int:
        return self.rank - self.has_intercept

    @property
    def r2(self) -> float:
        if self.df_model and self.null_deviance > 0:
            return float(max(1 - self.deviance / self.null_deviance, 0.0))
        return 0.0


@dataclass(frozen=True, kw_only=True)
class GoodnessOfFit:
    """A model's attributes of these names, in the user's units. What does not apply is NaN."""

    r2: float
    deviance: float
    null_deviance: float
    df_residual: float
    sigma: float = math.nan
    adj_r2: float = math.nan
    f: float = math.nan
    model_p: float = math.nan
    aic: float = math.nan
    dispersion: float = math.nan

    @property
    def is_overdispersed(self) -> bool:
        """Whether Pearson's χ² is well above its degrees of freedom, and by more than chance."""
        if not self.dispersion > _OVERDISPERSED:
            return False
        return bool(chi2_p(self.dispersion * self.df_residual, self.df_residual) < _BEYOND_CHANCE)
