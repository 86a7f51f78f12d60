"""Fit a logistic or Poisson model with a random intercept, by maximum likelihood."""

import math
from dataclasses import replace

import numpy as np

from covary._encode.design.rows import DesignRows
from covary._numeric.arrays import Vector
from covary._numeric.linalg.cholesky import CholeskyFactor
from covary.regression.fit.likelihood import GlmLikelihood
from covary.regression.fit.problem import Problem
from covary.regression.fit.unpenalised import UnpenalisedSolution
from covary.regression.mixed import refusals
from covary.regression.mixed.design import MixedDesign
from covary.regression.mixed.fit import MixedFit, SdError, check_groups
from covary.regression.mixed.gls import Gls
from covary.regression.mixed.marginal import maximise_marginal
from covary.regression.mixed.products import GroupProducts, WorkingRows, read_products
from covary.regression.mixed.quadrature import ConditionalModel, Quadrature
from covary.regression.mixed.tilts import TILTS

_LEAST_GAIN = 1e-7
_ROUNDING = 1e-12
"""As a share of the deviance."""
_LEAST_WEIGHT = 1e-12
"""A row that is all but certain and wrong would otherwise have a working target that overflows."""


def fit_generalised(problem: Problem, design: MixedDesign, plain: UnpenalisedSolution) -> MixedFit:
    stats = problem.stats
    if not design.is_free.any():
        raise refusals.wholly_separated(stats.roles.target.name)
    without_groups = _without_groups(problem, design, plain)
    check_groups(problem, design, without_groups.gls.products)

    start = ConditionalModel(
        stats.source, design, TILTS[type(design.family.link)], np.append(without_groups.coefficients, 1.0)
    )
    step_scale = np.append(GlmLikelihood(stats, design.basis).step_scale[design.is_free], 1.0)
    optimum = maximise_marginal(start, step_scale)
    if plain.deviance - optimum.deviance < _LEAST_GAIN + _ROUNDING * plain.deviance:
        return without_groups
    return _with_groups(without_groups, optimum)


def _without_groups(problem: Problem, design: MixedDesign, plain: UnpenalisedSolution) -> MixedFit:
    """The fit on the boundary, where the groups' sd is 0."""
    stats = problem.stats
    coefficients = plain.coefficients[design.is_free]
    working_rows = _working_rows(design, coefficients, np.zeros(design.n_groups))
    products = read_products(stats.source, design, coefficients, working_rows)
    return MixedFit(
        design=design,
        coefficients=coefficients,
        bread=plain.bread[np.ix_(design.is_free, design.is_free)],
        dispersion=1.0,
        effects=np.zeros((1, products.n_groups)),
        gls=Gls(products, np.zeros((1, 1))),
        working_rows=working_rows,
        group_means=products.means,
        covariance_errors=np.zeros((0, 1, 1)),
        row_variance=TILTS[type(design.family.link)].latent_variance(stats.target_totals.mean),
        deviance=plain.deviance,
        likelihood_gain=0.0,
        test_statistic=0.0,
        overdispersion=_overdispersion(products),
    )


def _with_groups(without_groups: MixedFit, optimum: Quadrature) -> MixedFit:
    model = optimum.model
    design = model.design
    scores, information = optimum.derivatives
    factor = CholeskyFactor.of(information, 0.0)
    if not factor.independent.all():
        raise refusals.not_converged()
    inverse = factor.inverse()

    coefficients = model.parameters[:-1]
    working_rows = _working_rows(design, coefficients, optimum.modes.effects)
    products = read_products(model.source, design, coefficients, working_rows)
    gls = Gls(products, np.array([[abs(model.sd)]]))
    sd_information = information[-1]
    gain = without_groups.deviance - optimum.deviance
    return replace(
        without_groups,
        coefficients=coefficients,
        bread=inverse[:-1, :-1],
        effects=optimum.modes.effects[None, products.has_rows],
        gls=gls,
        working_rows=working_rows,
        covariance_errors=np.full((1, 1, 1), np.sqrt(2 / gls.variance_information)),
        deviance=optimum.deviance,
        likelihood_gain=gain,
        test_statistic=gain,
        overdispersion=_overdispersion(products),
        group_influence=inverse[:-1] @ scores.T,
        sd_error=SdError(
            design.padded(-np.sign(model.sd) * sd_information[:-1] / sd_information[-1], 0),
            1 / sd_information[-1],
        ),
    )


def _working_rows(design: MixedDesign, coefficients: Vector, effects: Vector) -> WorkingRows:
    """IRLS's weights and working target, less xᵀb."""
    all_coefficients = design.embed(coefficients)

    def linearised(plain: DesignRows) -> DesignRows:
        rows = plain.mixed(design.basis.mix)
        row_effects = effects[design.group_codes(rows)]
        fit = design.family.evaluate(rows.target, rows.linear_predictor(all_coefficients) + row_effects)
        weights = np.maximum(fit.weight, _LEAST_WEIGHT * np.abs(fit.score))
        rows.values[-1] = row_effects + fit.score / weights
        return replace(rows, weights=rows.weighted(weights))

    return linearised


def _overdispersion(products: GroupProducts) -> float:
    """Pearson's χ² within the groups, over its degrees of freedom. NaN without any."""
    df = products.within_df - products.within_fit.independent[:-1].sum()
    return float(products.within_rss / df) if df > 0 else math.nan
