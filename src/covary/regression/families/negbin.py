"""The negative binomial family (NB2): counts whose variance is mean + mean² ÷ theta, with a log link."""

import math
from dataclasses import dataclass

import numpy as np

from covary._display.blocks import Block, Formula, number
from covary._numeric.arrays import Array, Vector
from covary.messages import Message, Option
from covary.regression.families.links import EXP_LIMIT
from covary.regression.families.poisson import Poisson
from covary.regression.families.records import GoodnessOfFit, NullFit, RowFit, Support, TargetTotals


@dataclass(frozen=True)
class NegativeBinomial(Poisson):
    """A generalised linear model at one theta, which the `negbin` estimator finds."""

    theta: float = 1.0
    """If it is infinite, the family is Poisson's."""

    name = "negbin"
    support = Support(
        lambda target: (target < 0) | (np.floor(target) < target),
        excluded="negative or fractional",
        remedy=Message(
            "{amounts} for amounts, or {signed} if some are negative",
            code="family",
            amounts=Option("family", "poisson"),
            signed=Option("family", "linear"),
        ),
    )
    estimator = "negbin"
    default_se = "hc3"  # With skewed counts, HC1 is too small below a few hundred rows.
    is_canonical = False
    takes_penalty = False
    takes_absorb = False
    takes_random = False

    def variance(self, mean: Array) -> Array:
        return mean + mean * mean / self.theta

    def unit_deviance(self, target: Vector, mean: Array) -> Array:
        """As two logs of ratios, neither of which grows with the count or with theta."""
        if math.isinf(self.theta):
            return super().unit_deviance(target, mean)
        return 2 * (self.count_term(target, mean) - self.theta * self.log_shifted(target, mean))

    def count_term(self, target: Vector, mean: Array) -> Array:
        """y log(y (μ + θ) ÷ (μ (y + θ))), which is 0 for a count of 0."""
        smaller = np.minimum(np.maximum(target, 1) * (mean + self.theta), mean * (target + self.theta))
        return target * _log_ratio(self.theta * (target - mean), smaller)

    def log_shifted(self, target: Vector, mean: Array) -> Array:
        """log((y + θ) ÷ (μ + θ))."""
        return _log_ratio(target - mean, np.minimum(target, mean) + self.theta)

    def evaluate(self, target: Vector, linear: Array) -> RowFit:
        mean = bounded_mean(linear)
        shrinkage = 1 / (1 + mean / self.theta)
        residual = target - mean
        return RowFit(residual, residual * shrinkage, mean * shrinkage, self.unit_deviance(target, mean))

    def score(self, target: Vector, linear: Array) -> Array:
        mean = bounded_mean(linear)
        return (target - mean) / (1 + mean / self.theta)

    def null_fit(self, totals: TargetTotals, has_intercept: bool) -> NullFit | None:
        return super().null_fit(totals, has_intercept) if math.isinf(self.theta) else None

    @property
    def title(self) -> str:
        return "Negative binomial"

    def working(self) -> list[Block]:
        variance = Formula(
            "variance of y = mean + mean² ÷ theta", r"\text{Var}(y) = E[y] + \frac{E[y]^2}{\theta}"
        )
        if math.isinf(self.theta):
            return [
                *super().working(),
                variance,
                "The likelihood keeps rising with theta, so it is infinite.",
            ]
        return [*super().working(), variance, f"The likelihood is greatest at theta = {number(self.theta)}."]

    def cautions(self, goodness: GoodnessOfFit, se_kind: str) -> list[Message]:
        if math.isfinite(self.theta):
            return []
        no_overdispersion = Message(
            "The counts vary no more than Poisson assumes, so theta has no bound: this is Poisson's fit.",
            code="no_overdispersion",
        )
        return [no_overdispersion]


def bounded_mean(linear: Array) -> Array:
    return np.exp(linear.clip(-EXP_LIMIT, EXP_LIMIT))


def _log_ratio(difference: Array, smaller: Array) -> Array:
    """log(a ÷ b) from a − b and the smaller of the two, with all its digits however near or far they are."""
    return np.copysign(np.log1p(np.abs(difference) / smaller), difference)
