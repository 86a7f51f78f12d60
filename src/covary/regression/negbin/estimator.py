"""Fit Poisson's model, and from there the coefficients and theta together. Errors take theta as known."""

import math
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from covary._io.typed_json import decode
from covary.regression.assembly.unpenalised import goodness_of_fit, unpenalised_model
from covary.regression.families.base import Family
from covary.regression.families.negbin import NegativeBinomial
from covary.regression.families.poisson import Poisson
from covary.regression.fit.first_pass import SufficientStats
from covary.regression.fit.likelihood import GlmLikelihood, deviance_noise, fit_null
from covary.regression.fit.problem import Problem
from covary.regression.fit.reading import DesignReader
from covary.regression.fit.search import find_maximum, inverse_among
from covary.regression.fit.unpenalised import UnpenalisedSolution, fit_unpenalised
from covary.regression.inference.equations import glm_equations
from covary.regression.inference.sandwich import sampling_variance
from covary.regression.model import Model
from covary.regression.negbin import schema
from covary.regression.negbin.likelihood import NegbinLikelihood
from covary.regression.results.numbers import Section
from covary.regression.variance import SamplingVariance

_TOLERANCE = 1e-5
"""The last step is taken, which leaves ten digits, and the errors come from a pass after it."""


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class NegbinModel(Model):
    def _saved_section(self) -> Section:
        return Section("negbin", schema.Shape(theta=self.theta))


@dataclass(frozen=True)
class _Fit:
    theta: float
    solution: UnpenalisedSolution
    """Of the generalised linear model at that theta."""
    loss: float
    """As `NegbinLikelihood` measures the deviance."""


def fit(problem: Problem) -> Model:
    found = _maximum_likelihood(problem)
    solution = found.solution
    stats = _with_family(problem.stats, NegativeBinomial(found.theta))
    problem = problem._replace(stats=stats)

    # The family's likelihood is Poisson's at this deviance, and does not count theta.
    goodness = goodness_of_fit(problem, solution)
    goodness = replace(goodness, aic=goodness.aic + found.loss - solution.deviance + 2)
    variance = _variance(problem, found)
    return unpenalised_model(problem, solution, variance, goodness)._as(NegbinModel, theta=found.theta)


def restore(model: Model, content: object) -> Model:
    theta = decode(schema.Shape, content).theta
    predictor = replace(model._predictor, family=NegativeBinomial(theta))
    return model._as(NegbinModel, theta=theta, _predictor=predictor)


def _variance(problem: Problem, found: _Fit) -> SamplingVariance:
    """Without overdispersion it is Poisson's in every way. Otherwise robust errors have t tests."""
    specification = problem.specification
    equations = glm_equations(problem.stats, found.solution)
    if math.isinf(found.theta):
        return sampling_variance(equations, specification.options.se or Poisson.default_se)
    return sampling_variance(equations.with_robust_t(specification.se_kind), specification.se_kind)


def _maximum_likelihood(problem: Problem) -> _Fit:
    fit_poisson = partial(fit_unpenalised, _with_family(problem.stats, Poisson()), problem.terms)
    poisson = fit_poisson(is_start=True)
    likelihood = NegbinLikelihood(problem.stats, poisson.basis)
    theta = likelihood.starting_theta(poisson.coefficients)
    if math.isinf(theta):
        poisson = fit_poisson()
        return _Fit(theta, poisson, poisson.deviance)

    start = np.append(poisson.coefficients, math.log(theta))
    noise = deviance_noise(_with_family(problem.stats, NegativeBinomial(theta)), problem.stats.weight)
    maximum = find_maximum(
        likelihood, start, fallback=start, fallback_deviance=math.inf, noise=noise, tolerance=_TOLERANCE
    )

    family = NegativeBinomial(math.exp(maximum.coefficients[-1]))
    stats = _with_family(problem.stats, family)
    basis = maximum.likelihood.basis
    basis = replace(basis, reader=_reading_for(basis.reader, family))
    coefficients = maximum.coefficients[:-1]
    expected = GlmLikelihood(stats, basis).evaluate_expected(coefficients)
    solution = replace(
        poisson,
        basis=basis,
        coefficients=coefficients,
        deviance=expected.deviance,
        null_deviance=fit_null(stats, basis.has_intercept).deviance,
        pearson=expected.pearson,
        bread=inverse_among(expected.information, maximum.separation.is_identified[:-1], family.name),
        is_separated=maximum.separation.is_separated[:-1],
    )
    return _Fit(family.theta, solution, maximum.evaluation.deviance)


def _with_family(stats: SufficientStats, family: Family) -> SufficientStats:
    return replace(stats, reader=_reading_for(stats.reader, family))


def _reading_for(reader: DesignReader, family: Family) -> DesignReader:
    return replace(reader, roles=replace(reader.roles, family=family))
