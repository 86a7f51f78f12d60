"""The small records that a Model holds or hands out."""

from dataclasses import dataclass

from covary._numeric.arrays import Matrix, Vector


@dataclass(frozen=True)
class Term:
    """One row of a model's table."""

    term: str
    estimate: float
    se: float
    p: float
    ci_low: float
    ci_high: float
    standardized: float
    ratio: float
    """The odds ratio or rate ratio; for a logged target, the factor on the target."""
    ratio_low: float
    ratio_high: float


@dataclass(frozen=True)
class JointTest:
    """Wald's test that all of a column's terms are 0."""

    statistic: float
    """F, or chi-squared divided by `df` where the terms have z tests."""
    df: int
    p: float


@dataclass(frozen=True, eq=False)
class Path:
    """A penalised model at each alpha, from the largest down."""

    alphas: Vector
    estimates: Matrix
    """Alphas × terms."""
    standardized: Matrix
    loss: Vector
    """The mean squared error, or mean deviance, on held-out rows."""
    loss_se: Vector


@dataclass(frozen=True, eq=False)
class Posterior:
    """Ridge read as a Bayesian model: each slope has a normal prior around 0."""

    prior_sd: Vector
    sd: Vector
    low: Vector
    high: Vector
