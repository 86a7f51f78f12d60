"""An unpenalised model, with its errors, tests and cautions."""

import math
from dataclasses import replace

import numpy as np

from covary._numeric.arrays import Vector
from covary.errors import warn
from covary.messages import Message
from covary.regression.assembly.cautions import error_cautions, estimate_cautions, separation_caution
from covary.regression.assembly.common import plain_model, standardize, term_units
from covary.regression.estimates import Estimates
from covary.regression.families.records import FitSums, GoodnessOfFit
from covary.regression.fit.problem import Problem
from covary.regression.fit.unpenalised import UnpenalisedSolution, fit_unpenalised
from covary.regression.inference.collinearity import identities, vif_and_condition
from covary.regression.inference.equations import glm_equations
from covary.regression.inference.sandwich import sampling_variance
from covary.regression.model import Model
from covary.regression.terms import Terms
from covary.regression.variance import SamplingVariance

NO_LIKELIHOOD = Message(
    "There is no AIC: only weights that are counts or precisions have a likelihood.", code="no_aic"
)


def fit(problem: Problem) -> Model:
    """A generalised linear model."""
    specification, terms, stats = problem
    solution = fit_unpenalised(stats, terms)
    variance = sampling_variance(glm_equations(stats, solution), specification.se_kind)
    return unpenalised_model(problem, solution, variance, goodness_of_fit(problem, solution))


def unpenalised_model(
    problem: Problem, solution: UnpenalisedSolution, variance: SamplingVariance, goodness: GoodnessOfFit
) -> Model:
    """For any estimator that has one coefficient for each estimable term."""
    specification, terms, stats = problem
    solved = solution.least_squares
    estimates = _term_estimates(terms, solution, variance)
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
    model = replace(
        with_errors(model, estimates, variance, units),
        vif=vif,
        condition=condition,
        identities=identities(stats, terms, solved),
        separated=[terms.names[index] for index in np.flatnonzero(solved.estimable)[solution.is_separated]],
        _predictor=predictor,
    )

    notes = model.notes
    if model.separated:
        notes.append(separation_caution(model, stats.roles, solution.separation_causes))
        warn(notes[-1])
    notes += estimate_cautions(model, is_exact=solution.dispersion == 0)
    notes += error_cautions(model, variance)
    notes += stats.family.cautions(goodness, specification.se_kind)
    if math.isnan(model.aic):
        notes.append(no_aic_note(problem))
    return model


def no_aic_note(problem: Problem) -> Message:
    return problem.stats.family.no_aic_note() if has_likelihood(problem) else NO_LIKELIHOOD


def with_errors(model: Model, estimates: Estimates, variance: SamplingVariance, units: Vector) -> Model:
    """The model with its errors and tests. `units` turns the terms' `estimates` into the user's units."""
    slopes = [index for span in model._spans.values() for index in span]
    with np.errstate(over="ignore", invalid="ignore"):
        vcov = estimates.vcov * units * units[:, None]
    model = replace(
        model,
        se=estimates.se * units,
        se_kind=variance.kind,
        df_tests=variance.df,
        clusters=variance.n_clusters,
        tests=estimates.joint_tests(model._spans, variance.max_rank),
        _term_df=estimates.df if isinstance(estimates.df, np.ndarray) else None,
        _vcov=vcov,
        _fit_state=model._fit_state and replace(model._fit_state, variance=variance),
    )
    if variance.kind == "classical":
        return model

    (overall,) = estimates.joint_tests({"all": slopes}, variance.max_rank).values()
    return replace(model, model_p=overall.p)


def _term_estimates(terms: Terms, solution: UnpenalisedSolution, variance: SamplingVariance) -> Estimates:
    """From the fitted basis to every term, in the reader's units. An aliased or separated term is NaN."""
    estimable = np.flatnonzero(solution.least_squares.estimable)
    names = [terms.names[index] for index in estimable.tolist()]
    estimates = variance.of(names, solution.term_values, solution.basis.to_terms)
    return estimates.among(terms.names, estimable, ~solution.is_separated)


def goodness_of_fit(problem: Problem, solution: UnpenalisedSolution) -> GoodnessOfFit:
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
    goodness = stats.glm.goodness_of_fit(sums)
    if has_likelihood(problem):
        return goodness
    return replace(goodness, f=math.nan, model_p=math.nan, aic=math.nan)


def has_likelihood(problem: Problem) -> bool:
    """A likelihood takes the weights for precisions or counts. Least squares' is blind to their scale."""
    kind = problem.stats.roles.weights.kind
    if kind.allows_classical_errors and problem.stats.family.is_least_squares:
        return True
    return not kind.needs_robust_errors
