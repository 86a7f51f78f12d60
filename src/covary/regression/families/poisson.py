"""The Poisson family: counts, or amounts with zeros, with a log link."""

import math
from typing import NamedTuple

import numpy as np

from covary._display.blocks import Block, Formula, number
from covary._encode.design.rows import DesignRows
from covary._numeric.arrays import Array, Vector
from covary.messages import Message, Option
from covary.regression.families.glm import Glm
from covary.regression.families.links import EXP_LIMIT, Log
from covary.regression.families.records import (
    FitSums,
    GoodnessOfFit,
    LinearFit,
    NullFit,
    RowFit,
    Support,
    TargetTotals,
)

_BADLY_OVERDISPERSED = 2.0


class _Sums(NamedTuple):
    exposure: float
    count_log_rate: float
    """Σ y log(y ÷ exposure)."""
    saturated_log_likelihood: float
    fractional_parts: float


class Poisson(Glm):
    name = "poisson"
    link = Log()
    support = Support(lambda target: target < 0, excluded="negative")
    estimates_dispersion = False
    is_canonical = True
    takes_absorb = True
    takes_random = True
    boundaries = (0,)
    takes_exposure = True
    default_se = "hc1"  # Real counts nearly always vary more than Poisson's.

    def variance(self, mean: Array) -> Array:
        return mean

    def unit_deviance(self, target: Vector, mean: Array) -> Array:
        return 2 * (target * (_log_count(target) - np.log(mean)) - (target - mean))

    def evaluate(self, target: Vector, linear: Array) -> RowFit:
        """With the linear predictor for log μ, which spares a log and holds where μ underflows."""
        linear = np.minimum(linear, EXP_LIMIT)
        mean = np.exp(np.maximum(linear, -EXP_LIMIT))
        residual = target - mean
        deviance = 2 * (target * (_log_count(target) - linear) - residual)
        return RowFit(residual, score=residual, weight=mean, deviance=deviance)

    def row_sums(self, rows: DesignRows) -> Vector:
        """In the order of `_Sums`."""
        from scipy.special import gammaln

        count = rows.target
        offset = np.zeros(rows.count) if rows.offset is None else rows.offset
        count_log_count = count * _log_count(count)
        parts = [
            np.exp(offset),
            count_log_count - count * offset,
            count_log_count - count - gammaln(count + 1),
            count - np.floor(count),
        ]
        return rows.weighted(np.array(parts)).sum(axis=1)

    def null_fit(self, totals: TargetTotals, has_intercept: bool) -> NullFit | None:
        sums = _Sums(*totals.family_sums)
        count = totals.total
        rate = count / sums.exposure if has_intercept else 1.0
        deviance = 2 * (sums.count_log_rate - count * math.log(rate) - count + rate * sums.exposure)
        return NullFit(math.log(rate), deviance)

    def log_likelihood(self, fit: FitSums) -> float:
        """NaN for a target that is not whole, which has no Poisson likelihood."""
        sums = _Sums(*fit.family_sums)
        if sums.fractional_parts:
            return math.nan
        return sums.saturated_log_likelihood - fit.deviance / 2

    def starting_change(self, fit: LinearFit) -> Vector | None:
        """Where the means vary mildly, a slope over the mean is near the slope of the log."""
        if not fit.has_intercept or fit.has_exposure or fit.explained_variance >= fit.mean * fit.mean:
            return None
        change = fit.slopes / fit.mean
        change[0] -= np.log1p(fit.explained_variance / fit.mean / fit.mean) / 2
        return change

    def starting_mean(self, target: Vector, overall_mean: float) -> Vector:
        """The counts themselves, nudged off zero."""
        return target + overall_mean / 10

    @property
    def ratio_of(self) -> str:
        return "rate"

    def working(self) -> list[Block]:
        latex = r"E[y] = \text{exposure} \cdot e^{\sum b_j x_j}"
        return [Formula("mean of y = exposure · exp(Σ b x)", latex)]

    def cautions(self, goodness: GoodnessOfFit, se_kind: str) -> list[Message]:
        if not goodness.is_overdispersed:
            return []
        if se_kind == "classical":
            consequence = Message(
                "so these errors are too small. Leave {option} out for robust ones, or use {negbin}.",
                code="overdispersed",
                option=Option("se", bare=True),
                negbin=Option("family", "negbin"),
            )
        elif goodness.dispersion > _BADLY_OVERDISPERSED and math.isfinite(goodness.aic):
            # Without a likelihood the target or the weights have units, and so has the dispersion.
            consequence = Message(
                "which the errors allow for, but the deviance and AIC do not. {negbin} models that spread.",
                code="overdispersed",
                negbin=Option("family", "negbin"),
            )
        else:
            return []

        overdispersed = Message(
            "Overdispersed: the counts vary {factor} times as much as Poisson assumes, {consequence}",
            code="overdispersed",
            factor=number(goodness.dispersion, 2),
            consequence=consequence,
        )
        return [overdispersed]

    def no_aic_note(self) -> Message:
        return Message(
            "There is no AIC: a Poisson target that is not whole has no likelihood.", code="no_aic"
        )


def _log_count(count: Vector) -> Vector:
    """0 for a count of 0, by which it is always multiplied."""
    return np.log(count + (count == 0))
