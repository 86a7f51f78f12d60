"""The binomial family: successes out of trials, with a logit link.

It is fitted to each row's share of successes, with the trials for weights.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from covary._data.column import Column
from covary._display.blocks import Block, Formula, number
from covary._encode.design.rows import DesignRows
from covary._numeric.arrays import Array, Vector
from covary.errors import CovaryError
from covary.messages import Message, Option
from covary.regression.families.glm import Glm
from covary.regression.families.links import EXP_LIMIT, Logit
from covary.regression.families.logistic import Logistic
from covary.regression.families.records import (
    FitSums,
    GoodnessOfFit,
    LinearFit,
    NullFit,
    RowFit,
    TargetTotals,
)


class _Sums(NamedTuple):
    share_log_share: float
    """Σ trials · (y log y + (1 − y) log(1 − y))."""
    log_combinations: float
    row_weight: float


class Binomial(Glm):
    name = "binomial"
    link = Logit()
    support = None  # The reader checks the successes against the trials.
    estimates_dispersion = False
    estimator = "binomial"
    is_canonical = True
    boundaries = (0, 1)
    takes_trials = True
    takes_random = True
    default_se = "hc3"  # One row's trials are seldom independent, and rows are often few and unequal.

    def variance(self, mean: Array) -> Array:
        return mean * (1 - mean)

    def unit_deviance(self, target: Vector, mean: Array) -> Array:
        return 2 * (_share_log_share(target) - target * np.log(mean) - (1 - target) * np.log1p(-mean))

    def evaluate(self, target: Vector, linear: Array) -> RowFit:
        """With each probability from its own odds, which keep their digits where 1 − μ would not."""
        odds = np.exp(linear.clip(-EXP_LIMIT, EXP_LIMIT))
        p_failure = 1 / (1 + odds)
        p_success = odds * p_failure
        residual = target * p_failure - (1 - target) * p_success

        loss = np.log1p(np.minimum(odds, 1 / odds)) + np.maximum((1 - target) * linear, -target * linear)
        deviance = 2 * (_share_log_share(target) + loss)
        return RowFit(residual, score=residual, weight=p_success * p_failure, deviance=deviance)

    def row_sums(self, rows: DesignRows) -> Vector:
        """In the order of `_Sums`."""
        from scipy.special import gammaln

        trials = rows.trials
        assert trials is not None
        successes = np.rint(rows.target * trials)
        log_combinations = gammaln(trials + 1) - gammaln(successes + 1) - gammaln(trials - successes + 1)
        by_row = np.array([trials * _share_log_share(rows.target), log_combinations, np.ones(rows.count)])
        return by_row @ (rows.weighted(np.ones(rows.count)) / trials)

    def row_weight(self, totals: TargetTotals) -> float:
        return _Sums(*totals.family_sums).row_weight

    def null_fit(self, totals: TargetTotals, has_intercept: bool) -> NullFit:
        by_trial = Logistic().null_fit(totals, has_intercept)
        return NullFit(by_trial.intercept, by_trial.deviance + 2 * _Sums(*totals.family_sums).share_log_share)

    def log_likelihood(self, fit: FitSums) -> float:
        sums = _Sums(*fit.family_sums)
        return sums.log_combinations + sums.share_log_share - fit.deviance / 2

    def deviance_scale(self, totals: TargetTotals) -> float:
        return totals.total

    def starting_change(self, fit: LinearFit) -> Vector:
        """The logistic family's, had each trial been a row."""
        residual_variance = fit.mean * (1 - fit.mean) - fit.explained_variance
        return Logistic().starting_change(replace(fit, residual_variance=residual_variance))

    def check_column(self, target: Column) -> None:
        if target.labelled:
            raise CovaryError(
                "With {option}, the target counts successes, and {column!r} holds classes. "
                "Name a column of counts, or leave {option} out.",
                code="not_numeric",
                column=target.name,
                option=Option("trials", bare=True),
            )

    def working(self) -> list[Block]:
        latex = r"E\left[\frac{\text{successes}}{\text{trials}}\right] = \frac{1}{1 + e^{-\sum b_j x_j}}"
        return [
            "Here y is a row's share of successes, and it weighs as much as its trials.",
            Formula("mean of y = 1 ÷ (1 + exp(−Σ b x))", latex),
        ]

    def cautions(self, goodness: GoodnessOfFit, se_kind: str) -> list[Message]:
        if not (se_kind == "classical" and goodness.is_overdispersed):
            return []
        overdispersed = Message(
            "The shares vary {factor} times as much as independent trials would, so these errors are too "
            "small. Leave {option} out for robust ones.",
            code="overdispersed",
            factor=number(goodness.dispersion, 2),
            option=Option("se", bare=True),
        )
        return [overdispersed]


def _share_log_share(share: Vector) -> Vector:
    """y log y + (1 − y) log(1 − y), which is 0 at both ends."""
    rest = 1 - share
    return share * np.log(share + (share == 0)) + rest * np.log(rest + (rest == 0))
