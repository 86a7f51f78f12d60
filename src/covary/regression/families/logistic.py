"""The logistic family: two classes, with a logit link."""

import math

import numpy as np

from covary._data.column import Column
from covary._display.blocks import Block, Formula
from covary._numeric.arrays import Array, Vector
from covary.errors import CovaryError
from covary.messages import Option
from covary.regression.families.glm import Glm
from covary.regression.families.links import EXP_LIMIT, Logit
from covary.regression.families.records import FitSums, LinearFit, NullFit, RowFit, TargetTotals


class Logistic(Glm):
    name = "logistic"
    link = Logit()
    support = None  # Its two classes are read as 0 and 1.
    estimates_dispersion = False
    is_canonical = True
    takes_absorb = True
    takes_random = True
    predicts_class = True
    boundaries = (0, 1)

    def variance(self, mean: Array) -> Array:
        return mean * (1 - mean)

    def unit_deviance(self, target: Vector, mean: Array) -> Array:
        return -2 * np.log(np.where(target, mean, 1 - mean))

    def evaluate(self, target: Vector, linear: Array) -> RowFit:
        """From the odds against each row's own class, which keep their digits where 1 − μ would not."""
        sign = 2 * target - 1
        log_odds_against = -sign * linear
        odds_against = np.exp(log_odds_against.clip(-EXP_LIMIT, EXP_LIMIT))
        p_right = 1 / (1 + odds_against)
        p_wrong = odds_against * p_right

        residual = sign * p_wrong
        deviance = 2 * np.maximum(np.log1p(odds_against), log_odds_against)
        return RowFit(residual, score=residual, weight=p_wrong * p_right, deviance=deviance)

    def null_fit(self, totals: TargetTotals, has_intercept: bool) -> NullFit:
        share = totals.mean if has_intercept else 0.5
        negatives = totals.weight - totals.total
        deviance = -2 * (totals.total * math.log(share) + negatives * math.log1p(-share))
        return NullFit(math.log(share / (1 - share)), deviance)

    def log_likelihood(self, fit: FitSums) -> float:
        return -fit.deviance / 2

    def deviance_scale(self, totals: TargetTotals) -> float:
        return totals.total

    def starting_change(self, fit: LinearFit) -> Vector:
        """Discriminant analysis: the least-squares slopes over the residual variance."""
        if not fit.has_intercept:
            return np.zeros_like(fit.slopes)
        # Near separation the residual variance is tiny, and would throw the start far out.
        least_variance = fit.mean * (1 - fit.mean) / 2
        return fit.slopes / max(fit.residual_variance, least_variance)

    def check_column(self, target: Column) -> None:
        super().check_column(target)
        if len(target.levels) != 2:
            raise CovaryError(
                "A logistic model needs a target of two values, and {column!r} has more. "
                "Make a flag from it, or use {remedy}.",
                code="not_two_classes",
                column=target.name,
                remedy=Option("family", "linear"),
            )

    def working(self) -> list[Block]:
        return [Formula("P(y = 1) = 1 ÷ (1 + exp(−Σ b x))", r"P(y = 1) = \frac{1}{1 + e^{-\sum b_j x_j}}")]
