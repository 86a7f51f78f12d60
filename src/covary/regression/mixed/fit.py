"""What both ways of fitting a mixed model find, and what both must check first."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from covary._numeric.arrays import Array, Matrix, Vector
from covary._numeric.inference import chi2_p
from covary.regression.fit.problem import Problem
from covary.regression.mixed import refusals
from covary.regression.mixed.design import MixedDesign, slope_spans
from covary.regression.mixed.gls import Gls
from covary.regression.mixed.products import GroupProducts, WorkingRows

_ALL_EXPLAINED = 1e-9
"""The share of the information on the groups' intercepts that rounding can leave."""


class SdError(NamedTuple):
    """The error of the groups' sd, as its regression on the coefficients' errors."""

    slopes: Vector
    variance: float
    """What they leave."""


@dataclass(frozen=True, eq=False, kw_only=True)
class MixedFit:
    """It is in the design's bases and the reader's units, and has the free coefficients only."""

    design: MixedDesign
    coefficients: Vector
    bread: Matrix
    """Their covariance, at a dispersion of 1."""
    dispersion: float
    effects: Matrix
    """Effects × the groups that have rows."""
    gls: Gls
    """For a logistic or Poisson model, it is of the linear model that IRLS works with at the estimates."""
    working_rows: WorkingRows
    """The rows of that model."""
    group_means: Matrix
    """Of X, under weights that do not depend on the groups' effects."""
    covariance_errors: Array
    """Independent changes in Ψ, each of one standard error."""
    row_variance: float
    """Of a typical row about its group, on the scale of the linear predictor."""
    deviance: float
    likelihood_gain: float
    """Twice the log-likelihood that the groups add, by maximum likelihood."""
    test_statistic: float
    """The same by the criterion that was maximised."""
    overdispersion: float = 1.0
    """How many times as much as the family assumes the rows vary within their groups."""
    group_influence: Matrix | None = None
    """Coefficients × every group: how far each group moves them, where `gls` only approximates that."""
    sd_error: SdError | None = None
    """Where the mean of the target depends on the sd. It is over all the basis's coefficients."""

    @property
    def covariance(self) -> Matrix:
        """Of a group's effects."""
        return self.dispersion * self.gls.factor @ self.gls.factor.T

    @property
    def rank(self) -> int:
        """Of that covariance. It is short of full on a boundary."""
        return int(np.linalg.matrix_rank(self.gls.factor))

    @property
    def n_covariances(self) -> int:
        n_effects = len(self.gls.factor)
        return n_effects * (n_effects + 1) // 2

    @property
    def group_variance(self) -> float:
        """Of zᵀb, averaged over the rows (Johnson 2014). Z is orthonormal, so that is the trace."""
        return float(self.covariance.trace())

    @property
    def icc(self) -> float:
        return self.group_variance / (self.group_variance + self.row_variance)

    def p_of_groups(self, overdispersion: float) -> float:
        """The likelihood-ratio test that the groups do not differ.

        No variance is below 0, so the statistic is an even mixture of two χ². With slopes that is a bound.
        """
        if not self.rank:
            return 1.0
        statistic = self.test_statistic / overdispersion
        tails = [chi2_p(statistic, df) for df in (self.n_covariances - 1, self.n_covariances) if df]
        return math.fsum(tails) / 2


def check_groups(problem: Problem, design: MixedDesign, products: GroupProducts) -> None:
    """Refuse groups whose variance the rows cannot tell."""
    group = design.group.name
    if products.n_groups < 2:
        raise refusals.one_group(group)
    if products.n_groups <= products.n_effects:
        raise refusals.too_few_groups(group, products.n_groups, products.n_effects)

    varies = products.root.diagonal().max(axis=0)[1:] > 0
    for name, span in slope_spans(problem).items():
        if not varies[np.isin(design.effect_terms, span)].all():
            raise refusals.constant_slope(name, group)
    if not _shows_rows_variance(design, products):
        raise refusals.too_few_repeats(group, products.n_effects)

    no_effects = Gls(products, np.zeros((products.n_effects,) * 2))
    information = no_effects.z_z.sum(axis=-1)
    left = information - no_effects.z_z_explained.sum(axis=-1)
    if (left.diagonal() <= _ALL_EXPLAINED * information.diagonal()).any():
        raise refusals.groups_are_fitted(group)


def _shows_rows_variance(design: MixedDesign, products: GroupProducts) -> bool:
    """A count's own variance is known, so one for each group will do. One yes or no will not."""
    family = design.family
    if family.estimates_dispersion:
        return products.within_df > 0
    return 1 not in family.boundaries or products.sizes.max() > 1
