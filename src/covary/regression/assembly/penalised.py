"""A penalised model, with its path, selection shares and posterior."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from covary._numeric.arrays import Array, Vector
from covary.messages import Message
from covary.regression.assembly.common import plain_model, standardize, term_units
from covary.regression.estimates import PointwiseEstimates
from covary.regression.families.records import GoodnessOfFit
from covary.regression.fit.basis import CoefficientBasis
from covary.regression.fit.penalised.fit import PenalisedSolution, fit_penalised
from covary.regression.fit.problem import Problem
from covary.regression.model import Model
from covary.regression.results.records import PenaltyPath, Posterior


def fit(problem: Problem) -> Model:
    penalty = problem.specification.options.penalty
    assert penalty is not None
    return penalised_model(problem, fit_penalised(problem.stats, problem.terms, penalty))


def penalised_model(problem: Problem, solution: PenalisedSolution) -> Model:
    _, terms, stats = problem
    units = term_units(stats, terms)
    estimate = _in_user_units(solution.basis, solution.coefficients, units)

    unit = stats.reader.target_unit
    goodness = GoodnessOfFit(
        r2=1 - solution.deviance / solution.null_deviance,
        deviance=solution.deviance * unit * unit,
        null_deviance=solution.null_deviance * unit * unit,
        df_residual=solution.df_residual,
    )
    standardized = standardize(stats, terms, solution.coefficients)
    model = plain_model(problem, solution, goodness, estimate=estimate, standardized=standardized)
    return replace(
        model,
        penalty=solution.penalty.name,
        alpha=solution.alpha,
        l1_ratio=solution.penalty.l1_ratio,
        path=_path(problem, solution, units),
        selection=solution.selection,
        posterior=_posterior(problem, solution, estimate, units),
        notes=[*model.notes, *_notes(problem, solution)],
    )


def _in_user_units(basis: CoefficientBasis, coefficients: Array, units: Vector) -> Array:
    """With terms on the last axis."""
    plain = basis.to_terms(coefficients.T).T
    plain[..., 0] += basis.reader.origin[-1]
    return plain * units


def _path(problem: Problem, solution: PenalisedSolution, units: Vector) -> PenaltyPath | None:
    validation = solution.cross_validation
    if validation is None:
        return None

    unit = problem.stats.reader.target_unit
    with np.errstate(over="ignore"):
        loss = validation.loss * unit * unit
        loss_se = validation.loss_se * unit * unit
    return PenaltyPath(
        alphas=validation.alphas,
        estimates=_in_user_units(solution.basis, validation.coefficients, units),
        standardized=standardize(problem.stats, problem.terms, validation.coefficients),
        loss=loss,
        loss_se=loss_se,
    )


def _posterior(
    problem: Problem, solution: PenalisedSolution, estimate: Vector, units: Vector
) -> Posterior | None:
    """The normal posterior of a ridge fit's slopes, or Laplace's approximation to it."""
    if solution.ridge_variances is None:
        return None

    scaling = solution.quadratic.scaling
    slopes = scaling.slopes
    noise = solution.dispersion / problem.stats.weight
    to_user_units = np.where(scaling.per_sd > 0, scaling.per_sd, np.nan) * units[slopes]

    prior_sd = np.full(len(estimate), np.nan)
    prior_sd[slopes] = np.sqrt(noise / (solution.alpha * scaling.l2)) * to_user_units
    sd = np.full(len(estimate), np.nan)
    sd[slopes] = np.sqrt(noise * np.maximum(solution.ridge_variances, 0)) * to_user_units

    low, high = PointwiseEstimates(estimate, sd).interval(problem.specification.options.confidence)
    return Posterior(prior_sd=prior_sd, sd=sd, low=low, high=high)


def _notes(problem: Problem, solution: PenalisedSolution) -> Iterator[Message]:
    validation = solution.cross_validation
    if validation and validation.best == 0:
        yield Message(
            "The largest alpha is best: on held-out rows, no feature improves the predictions.",
            code="largest_alpha_best",
        )
    elif validation and validation.best == len(validation.alphas) - 1:
        yield Message(
            "The least alpha that was tried is best, so these rows need little or no penalty.",
            code="least_alpha_best",
        )

    if solution.held_rows and not problem.stats.source.in_memory:
        yield Message(
            "The distinct complete rows were few, so they were brought together in memory for the fit.",
            code="gathered_in_memory",
        )
