"""A generalised linear model, derived from its link and variance function."""

import math
from abc import ABC, abstractmethod
from typing import ClassVar

import numpy as np

from covary._display.blocks import Block, Formula
from covary._numeric.arrays import Array, Vector
from covary._numeric.inference import chi2_p, f_p
from covary.regression.families.base import Family
from covary.regression.families.records import (
    FitSums,
    GoodnessOfFit,
    LinearFit,
    NullFit,
    RowFit,
    TargetTotals,
)


class Glm(Family, ABC):
    """A subclass gives `name`, `link`, `support`, `estimates_dispersion`, `variance` and `unit_deviance`.

    All else follows from those, and is overridden only for speed, for precision or for better words.
    """

    estimates_dispersion: ClassVar[bool]
    """Whether Var(y) = φ V(μ) has a free φ, and so t tests. Otherwise φ is 1, with z tests."""

    is_canonical: ClassVar[bool] = False
    """Whether μ′ = V(μ). The score is then the residual, and the expected information is the Hessian."""
    takes_penalty = True

    # The likelihood

    @abstractmethod
    def variance(self, mean: Array) -> Array:
        """The variance function V(μ)."""

    @abstractmethod
    def unit_deviance(self, target: Vector, mean: Array) -> Array:
        """Twice the log-likelihood that each row loses against a perfect fit, at a dispersion of 1."""

    def evaluate(self, target: Vector, linear: Array) -> RowFit:
        mean = self.link.mean(linear.clip(-self.link.limit, self.link.limit))
        # A trial step may leave the range of the mean. Its deviance is then NaN, and the step is refused.
        with np.errstate(all="ignore"):
            score, weight = self.score_and_weight(target, mean)
            return RowFit(target - mean, score, weight, self.unit_deviance(target, mean))

    def score_and_weight(self, target: Vector, mean: Array) -> tuple[Array, Array]:
        """As in RowFit."""
        if self.is_canonical:
            return target - mean, self.variance(mean)
        slope = self.link.slope(mean)
        factor = slope / self.variance(mean)
        return (target - mean) * factor, slope * factor

    def score(self, target: Vector, linear: Array) -> Array:
        if self.is_canonical:
            return target - self.link.mean(linear)
        return self.evaluate(target, linear).score

    def null_fit(self, totals: TargetTotals, has_intercept: bool) -> NullFit | None:
        """The model without features in closed form, or None to have it fitted from the rows."""
        return None

    def log_likelihood(self, fit: FitSums) -> float:
        """At the estimates. NaN, and so no AIC, unless a family gives it."""
        return math.nan

    def deviance_scale(self, totals: TargetTotals) -> float:
        """The size of the parts that cancel in the deviance, which sets its rounding error."""
        return float(totals.total * (totals.mean / self.variance(np.array(totals.mean))))

    # Starting values

    def starting_change(self, fit: LinearFit) -> Vector | None:
        """What to add to the null model's coefficients, or None to take a step from `starting_mean`."""
        return None

    def starting_mean(self, target: Vector, overall_mean: float) -> Vector:
        """A mean for each row that is near its target, and inside the link's range."""
        return (target + overall_mean) / 2

    # Inference

    def dispersion(self, pearson: float, df_residual: float) -> float:
        """The φ that errors use: Pearson's estimate, or else 1."""
        return pearson / df_residual if self.estimates_dispersion else 1.0

    def df_tests(self, df_residual: float) -> float:
        return df_residual if self.estimates_dispersion else math.inf

    def goodness_of_fit(self, fit: FitSums) -> GoodnessOfFit:
        """With the likelihood-ratio test against no features, as an F test if φ is estimated."""
        explained = fit.null_deviance - fit.deviance
        dispersion = float(fit.pearson / fit.df_residual) if fit.df_residual else math.nan
        if self.estimates_dispersion:
            f = _f_statistic(explained, fit.df_model, dispersion)
            model_p = f_p(f, fit.df_model, fit.df_residual)
        else:
            f = math.nan
            model_p = chi2_p(explained, fit.df_model)

        n_parameters = fit.rank + self.estimates_dispersion
        return GoodnessOfFit(
            r2=fit.r2,
            deviance=float(fit.deviance),
            null_deviance=float(fit.null_deviance),
            df_residual=fit.df_residual,
            f=f,
            model_p=float(model_p),
            aic=float(2 * n_parameters - 2 * self.log_likelihood(fit)),
            dispersion=dispersion,
        )

    # Words

    def working(self) -> list[Block]:
        """How `.explain()` states the model."""
        link = self.link.name
        return [Formula(f"{link}(mean of y) = Σ b x", rf"\text{{{link}}}(E[y]) = \sum b_j x_j")]


def _f_statistic(explained: float, df_model: int, dispersion: float) -> float:
    if not df_model:
        return math.nan
    mean_square = float(max(explained, 0) / df_model)
    return mean_square / dispersion if dispersion else mean_square * math.inf
