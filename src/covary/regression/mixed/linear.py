"""Fit a linear mixed model by REML."""

from dataclasses import replace

import numpy as np

from covary._numeric.memory import check_fits
from covary.regression.fit.problem import Problem
from covary.regression.fit.unpenalised import UnpenalisedSolution
from covary.regression.mixed import refusals
from covary.regression.mixed.design import MixedDesign
from covary.regression.mixed.fit import MixedFit, check_groups
from covary.regression.mixed.gls import Gls
from covary.regression.mixed.products import linear_products, residual_rows
from covary.regression.mixed.reml import covariance_errors, fit_reml, minimise

_ROUNDING = 1e-26
"""Residuals with under this share of the target's squares are only the rounding of its values."""
_TABLES_HELD = 16
"""How many tables of groups × effects × terms a fit holds at its peak."""


def fit_linear(problem: Problem, design: MixedDesign, plain: UnpenalisedSolution) -> MixedFit:
    stats = problem.stats
    check_fits(
        _TABLES_HELD * 8 * design.n_groups * len(design.random) * design.fixed.size,
        f"A mixed model of {design.n_groups:,} groups",
        "Name fewer features or slopes, or fit a sample of the groups.",
    )
    products = linear_products(stats.source, design, plain.coefficients)
    check_groups(problem, design, products)
    squares_about_zero = stats.target_squares + stats.weight * stats.means[stats.design.target] ** 2
    if products.within_rss <= _ROUNDING * squares_about_zero:
        raise refusals.nothing_varies_within(stats.roles.target.name, design.group.name)

    gls = fit_reml(products)
    dispersion = gls.rss / gls.df
    return MixedFit(
        design=design,
        coefficients=products.start + gls.coefficients,
        bread=gls.bread,
        dispersion=dispersion,
        effects=gls.factor @ gls.factor.T @ gls.z_residual,
        gls=gls,
        working_rows=residual_rows(design, products.start),
        group_means=products.means,
        covariance_errors=covariance_errors(gls),
        row_variance=dispersion * stats.n / stats.weight,
        deviance=gls.rss,
        # REML's likelihood cannot compare models that have different features, as an AIC must.
        likelihood_gain=_gain(minimise(replace(gls, is_restricted=False))),
        test_statistic=_gain(gls),
    )


def _gain(gls: Gls) -> float:
    return max(gls.at(np.zeros_like(gls.factor)).deviance - gls.deviance, 0.0)
