"""The small records that a Model holds or hands out."""

import math
from dataclasses import dataclass

from covary._numeric.arrays import Matrix, Vector


@dataclass(frozen=True)
class Term:
    """One row of a model's table. What does not apply is NaN.

    Attributes:
        term: its name.
        estimate: its coefficient.
        se: the standard error.
        p: the two-sided p-value against 0.
        ci_low: the low end of the confidence interval.
        ci_high: its high end.
        standardized: the change for one sd of the term.
        ratio: the odds ratio or rate ratio; for a logged target, the factor on the target.
        ratio_low: the low end of the ratio's interval.
        ratio_high: its high end.
    """

    term: str
    estimate: float
    se: float = math.nan
    p: float = math.nan
    ci_low: float = math.nan
    ci_high: float = math.nan
    standardized: float = math.nan
    ratio: float = math.nan
    ratio_low: float = math.nan
    ratio_high: float = math.nan


@dataclass(frozen=True, eq=False)
class PenaltyPath:
    """A penalised model at each alpha that cross-validation tried.

    Attributes:
        alphas: from the largest down.
        estimates: alphas × terms.
        standardized: the same for one sd of each term.
        loss: the mean squared error, or mean deviance, on held-out rows.
        loss_se: its standard error over the folds.
    """

    alphas: Vector
    estimates: Matrix
    standardized: Matrix
    loss: Vector
    loss_se: Vector


@dataclass(frozen=True, eq=False)
class Posterior:
    """Ridge read as a Bayesian model: each slope has a normal prior around 0.

    Attributes:
        prior_sd: the sd of each term's prior.
        sd: the sd of its posterior.
        low: the low end of its credible interval.
        high: the high end.
    """

    prior_sd: Vector
    sd: Vector
    low: Vector
    high: Vector
