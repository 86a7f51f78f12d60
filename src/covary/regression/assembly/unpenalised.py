"""An unpenalised model, with its errors, tests and cautions."""

import math
from dataclasses import replace

import numpy as np

from covary.errors import warn
from covary.messages import Message
from covary.regression.assembly.cautions import error_cautions, estimate_cautions, separation_caution
from covary.regression.assembly.common import plain_model, standardize, term_units
from covary.regression.estimates import Estimates
from covary.regression.families.records import FitSums, GoodnessOfFit
from covary.regression.fit.problem import Problem
from covary.regression.fit.unpenalised import UnpenalisedSolution
from covary.regression.inference.collinearity import identities, vif_and_condition
from covary.regression.inference.sandwich import SamplingVariance, sampling_variance
from covary.regression.model import Model
from covary.regression.terms import Terms

_NO_LIKELIHOOD = Message("There is no AIC: sampling weights have no likelihood.", code="no_aic")


def unpenalised_model(problem: Problem, solution: UnpenalisedSolution) -> Model:
    specification, terms, stats = problem
    solved = solution.least_squares
    variance = sampling_variance(stats, solution, specification.se_kind)
    estimates = _term_estimates(terms, solution, variance)
    goodness = _goodness_of_fit(problem, solution)
    units = term_units(stats, terms)
    vif, condition = vif_and_condition(stats, terms, solved)

    model = plain_model(
        problem,
        solution,
        goodness,
        estimate=estimates.values * units + 0.0,  # Adding 0 turns −0 into 0.
        standardized=standardize(stats, terms, estimates.values),
    )
    predictor = replace(
        model._predictor,
        vcov=None if solution.is_separated.any() else variance.vcov,
        dispersion=solution.dispersion,
        df=variance.df,
    )
    max_rank = variance.n_clusters - 1 if variance.n_clusters else math.inf
    model = replace(
        model,
        se=estimates.se * units,
        df_tests=variance.df,
        clusters=variance.n_clusters,
        tests=estimates.joint_tests(terms.spans, max_rank),
        vif=vif,
        condition=condition,
        identities=identities(stats, terms, solved),
        separated=[terms.names[index] for index in np.flatnonzero(solved.estimable)[solution.is_separated]],
        _predictor=predictor,
    )

    notes = model.notes
    if model.separated:
        notes.append(separation_caution(model, solution.separation_causes))
        warn(notes[-1])
    notes += estimate_cautions(model, is_exact=solution.dispersion == 0)
    notes += error_cautions(model, variance, specification.roles.cluster)
    notes += stats.family.cautions(goodness, specification.se_kind)
    if math.isnan(model.aic):
        notes.append(stats.family.no_aic_note() if _has_likelihood(problem) else _NO_LIKELIHOOD)
    return model


def _term_estimates(terms: Terms, solution: UnpenalisedSolution, variance: SamplingVariance) -> Estimates:
    """From the fitted basis to every term, in the reader's units. An aliased or separated term is NaN."""
    estimable = np.flatnonzero(solution.least_squares.estimable)
    names = [terms.names[index] for index in estimable.tolist()]
    in_basis = Estimates(names, solution.coefficients, variance.vcov, variance.df)
    estimates = replace(in_basis.mapped(solution.basis.to_terms, names), values=solution.term_values)

    n_terms = len(terms.names)
    is_finite = ~solution.is_separated
    if len(estimable) == n_terms and is_finite.all():
        return estimates

    known = estimable[is_finite]
    values = np.full(n_terms, np.nan)
    values[known] = estimates.values[is_finite]
    vcov = np.full((n_terms, n_terms), np.nan)
    vcov[np.ix_(known, known)] = estimates.vcov[np.ix_(is_finite, is_finite)]
    return Estimates(terms.names, values, vcov, variance.df)


def _goodness_of_fit(problem: Problem, solution: UnpenalisedSolution) -> GoodnessOfFit:
    stats = problem.stats
    sums = FitSums(
        n=stats.n,
        rank=len(solution.coefficients),
        has_intercept=problem.terms.has_intercept,
        deviance=solution.deviance,
        null_deviance=solution.null_deviance,
        pearson=solution.pearson,
        family_sums=stats.family_sums,
        unit=stats.reader.target_unit,
        weights_are_counts=stats.roles.weights.are_counts,
    )
    goodness = stats.family.goodness_of_fit(sums)
    if _has_likelihood(problem):
        return goodness
    return replace(goodness, f=math.nan, model_p=math.nan, aic=math.nan)


def _has_likelihood(problem: Problem) -> bool:
    """A likelihood takes the weights for precisions or counts."""
    return not problem.stats.roles.weights.kind.needs_robust_errors
