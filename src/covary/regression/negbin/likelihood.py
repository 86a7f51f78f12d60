"""The negative binomial's likelihood in its coefficients and log θ together.

By Stirling's formula, a row's log-likelihood is Poisson's saturated one, less half the deviance, plus a part
that depends on the count and θ alone. None of these cancels as θ grows, where log-gammas would.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from covary._encode.design.matrix import Design
from covary._encode.design.rows import DesignRows
from covary._numeric.arrays import Mask, Matrix, Vector
from covary._numeric.linalg.cholesky import CholeskyFactor
from covary._summaries.distribution import Distribution
from covary._summaries.gram import Gram
from covary._summaries.summary import SummaryTuple, Total
from covary.regression.families.negbin import NegativeBinomial, bounded_mean
from covary.regression.fit.likelihood import GlmLikelihood
from covary.regression.fit.newton import Evaluation
from covary.regression.fit.search import DesignLikelihood

_NEGLIGIBLE_EXCESS = 1e-4
"""Variance beyond Poisson's, as a share of it. Below this, θ is lost in rounding and changes nothing."""
_TRIAL_THETAS = (0.1, 0.5, 2.0, 10.0, 50.0, 500.0)
_SERIES_FROM = 20.0
_STIRLING = {1: 1 / 12, 3: -1 / 360, 5: 1 / 1260, 7: -1 / 1680, 9: 1 / 1188}
"""The coefficient of each power of 1 ÷ x in the remainder of Stirling's formula."""


@dataclass(frozen=True, eq=False)
class NegbinLikelihood(DesignLikelihood):
    """The last coefficient is log θ.

    Its deviance is minus twice the log-likelihood, measured from that of the saturated Poisson model.
    """

    @property
    def n_others(self) -> int:
        return 1

    def evaluate(self, coefficients: Vector) -> Evaluation:
        design = self.stats.design
        theta = math.exp(coefficients[-1])
        summarise = partial(
            _newton_sums, design, NegativeBinomial(theta), self.basis.embed(coefficients[:-1])
        )
        gram, by_term, totals = self.basis.fold(self.stats.source, summarise, "Fitting").parts
        log_likelihood, slope, curvature = totals.value

        # The target's row and column hold the gradient, and then give way to log θ's.
        information = gram.matrix(np.append(self.basis.coordinates, design.target))
        gradient = np.append(information[-1, :-1], theta * slope)
        information[-1, :-1] = information[:-1, -1] = by_term.value[self.basis.coordinates]
        information[-1, -1] = -theta * (theta * curvature + slope)
        if np.isfinite(information).all():
            information[-1, -1] = max(information[-1, -1], _least_information(information, gradient))
        return Evaluation(-2 * log_likelihood, gradient, information)

    def doubts(self, coefficients: Vector) -> Callable[[DesignRows], Mask]:
        return GlmLikelihood(self.stats, self.basis).doubts(coefficients[:-1])

    def products_in_doubt(self, coefficients: Vector) -> Matrix:
        products = np.eye(len(coefficients))
        products[:-1, :-1] = GlmLikelihood(self.stats, self.basis).products_in_doubt(coefficients[:-1])
        return products

    def starting_theta(self, poisson_coefficients: Vector) -> float:
        """One from which the likelihood leads away from Poisson's, or infinity if there is none."""
        coefficients = self.basis.embed(poisson_coefficients)
        fold = partial(self.basis.fold, self.stats.source, label="Measuring dispersion")

        excess, means, squared_means = fold(partial(_moment_sums, coefficients)).value
        if excess > _NEGLIGIBLE_EXCESS * means:
            return float(squared_means / excess)

        # A few large counts that Poisson's fit passes through can hide the excess of all the others.
        gains = fold(partial(_gains_over_poisson, coefficients)).value
        return _TRIAL_THETAS[gains.argmax()] if gains.max() > 0 else math.inf


def _least_information(information: Matrix, gradient: Vector) -> float:
    """What limits the step in log θ to 1. Far from the maximum, the likelihood is not concave in it."""
    factor = CholeskyFactor.of(information[:-1, :-1])
    across = factor.whitened(information[-1, :-1])
    profile_gradient = gradient[-1] - across @ factor.whitened(gradient[:-1])
    return float(across @ across + abs(profile_gradient))


def _newton_sums(
    design: Design, family: NegativeBinomial, coefficients: Vector, rows: DesignRows
) -> SummaryTuple:
    """The terms' information and gradient; theirs with log θ; the log-likelihood and its derivatives in θ."""
    theta = family.theta
    count = rows.target
    mean = bounded_mean(rows.linear_predictor(coefficients))
    relative = (count - mean) / (mean + theta)
    curvature = theta * (count + theta) * mean / (mean + theta) ** 2
    gram = Gram.of(
        rows.values, rows.codes, design.n_levels, rows.weighted(curvature), rows.weighted(theta * relative)
    )

    across = rows.weighted_sum(rows.weighted(-theta * relative * mean / (mean + theta)), design.size)

    log_shifted = family.log_shifted(count, mean)
    by_row = (
        theta * log_shifted - family.count_term(count, mean),
        log_shifted - relative,
        relative * relative / (count + theta),
    )
    totals = np.array([rows.weighted(values).sum() for values in by_row])
    totals += _count_part(Distribution.of(count, rows.weights), theta)
    return SummaryTuple((gram, Total(across), Total(totals)))


def _moment_sums(coefficients: Vector, rows: DesignRows) -> Total:
    mean = bounded_mean(rows.linear_predictor(coefficients))
    excess = (rows.target - mean) ** 2 - rows.target
    return Total(rows.weighted(np.array([excess, mean, mean * mean])).sum(axis=1))


def _gains_over_poisson(coefficients: Vector, rows: DesignRows) -> Total:
    """In log-likelihood, for each trial θ."""
    count = rows.target
    mean = bounded_mean(rows.linear_predictor(coefficients))
    counts = Distribution.of(count, rows.weights)

    gains = []
    for theta in _TRIAL_THETAS:
        by_row = (count + theta) * NegativeBinomial(theta).log_shifted(count, mean) - (count - mean)
        gains.append(rows.weighted(by_row).sum() + _count_part(counts, theta)[0])
    return Total(np.array(gains))


def _count_part(counts: Distribution, theta: float) -> Vector:
    """The part of the log-likelihood that is free of the means, and its two derivatives in θ."""
    count = counts.values
    shifted = count + theta
    leading = np.array([-np.log1p(count / theta), count / theta / shifted, shifted**-2.0 - theta**-2.0]) / 2
    remainders = _stirling_remainder(np.append(shifted, theta))
    return (leading + remainders[:, :-1] - remainders[:, -1:]) @ counts.counts


def _stirling_remainder(x: Vector) -> Matrix:
    """log Γ(x) − (x − ½) log x + x − ½ log 2π, and its first two derivatives."""
    from scipy.special import digamma, gammaln, zeta

    powers = np.array(list(_STIRLING))
    terms = np.array(list(_STIRLING.values()))[:, None] / np.maximum(x, _SERIES_FROM) ** powers[:, None]
    remainder = np.array([terms.sum(axis=0), -powers @ terms / x, powers * (powers + 1) @ terms / x / x])

    is_small = x < _SERIES_FROM
    small = x[is_small]
    log = np.log(small)
    remainder[:, is_small] = [
        gammaln(small) - (small - 0.5) * log + small - math.log(2 * math.pi) / 2,
        digamma(small) - log + 0.5 / small,
        zeta(2, small) - 1 / small - 0.5 / small**2,
    ]
    return remainder
