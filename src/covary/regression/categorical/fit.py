"""Maximise the likelihood of a target with several classes, and find the covariance of its parameters."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Generic, TypeVar

import numpy as np

from covary._data.column import Column
from covary._numeric.arrays import Integers, Matrix, Vector
from covary._numeric.memory import check_fits
from covary.errors import CovaryError
from covary.messages import Cell, Option
from covary.regression.categorical.likelihood import ClassLikelihood, sum_by_class
from covary.regression.categorical.scores import LogitScores, estimating_equations
from covary.regression.estimates import Estimates
from covary.regression.fit.basis import CoefficientBasis, choose_basis
from covary.regression.fit.first_pass import MOST_TERMS, SufficientStats
from covary.regression.fit.least_squares import LeastSquares, solve_least_squares
from covary.regression.fit.likelihood import ROUNDING, TOLERANCE
from covary.regression.fit.problem import Problem
from covary.regression.fit.search import Maximum, find_maximum
from covary.regression.fit.unpenalised import UnpenalisedSolution, check_rows
from covary.regression.inference.sandwich import sampling_variance
from covary.regression.terms import Terms
from covary.regression.variance import SamplingVariance

L = TypeVar("L", bound=ClassLikelihood)

_COSTLY_OPERATIONS = 5e7
_COSTLY_TOLERANCE = 1e-5
"""Where a pass is costly. The last step is taken, so the estimates have ten digits, and their errors five."""
_MATRICES_HELD = 18
"""How many parameters × parameters matrices a fit holds at its peak."""


@dataclass(frozen=True, eq=False, kw_only=True)
class ClassSolution(UnpenalisedSolution):
    """Its coefficients are the parameters of the likelihood's `logits`."""

    @property
    def dispersion(self) -> float:
        return 1.0


@dataclass(frozen=True, eq=False)
class ClassFit(Generic[L]):
    least_squares: LeastSquares
    """It says which terms are aliased."""
    maximum: Maximum[L]
    variance: SamplingVariance

    @property
    def estimable(self) -> Integers:
        return np.flatnonzero(self.least_squares.estimable)

    @property
    def solution(self) -> ClassSolution:
        maximum = self.maximum
        likelihood = maximum.likelihood
        return ClassSolution(
            basis=likelihood.basis,
            coefficients=maximum.coefficients,
            deviance=float(maximum.evaluation.deviance),
            null_deviance=likelihood.null_deviance,
            df_residual=likelihood.stats.n - len(maximum.coefficients),
            pearson=math.nan,
            least_squares=self.least_squares,
            bread=maximum.bread,
            is_separated=maximum.separation.is_separated,
        )

    def estimates(self, terms: Terms) -> Estimates:
        """Every term of each equation in turn, and then the other parameters. NaN if aliased or separated."""
        likelihood = self.maximum.likelihood
        names = terms.names * likelihood.n_equations + ["threshold"] * likelihood.n_others
        fitted = np.flatnonzero(likelihood.for_each_coefficient(self.least_squares.estimable))
        values = likelihood.to_terms(self.maximum.coefficients)
        estimates = self.variance.of([names[index] for index in fitted], values, likelihood.to_terms)
        return estimates.among(names, fitted, ~self.maximum.separation.is_separated)


def fit_classes(
    problem: Problem, make_likelihood: Callable[[SufficientStats, CoefficientBasis, Matrix], L]
) -> ClassFit[L]:
    """`make_likelihood` takes the fields of a `ClassLikelihood`."""
    specification, terms, stats = problem
    solved = solve_least_squares(stats, terms)
    basis, _, inverse_products = choose_basis(solved)
    class_sums = sum_by_class(stats, basis)
    _check_no_empty_class(specification.target, class_sums[:, 0])

    likelihood = make_likelihood(stats, basis, class_sums)
    null = likelihood.null_parameters()
    check_rows(stats, len(null))
    _check_size(specification.target, len(null))
    maximum = find_maximum(
        likelihood,
        likelihood.starting_parameters(inverse_products),
        fallback=null,
        fallback_deviance=likelihood.null_deviance,
        noise=ROUNDING * likelihood.null_deviance,
        tolerance=TOLERANCE if stats.n_used * len(null) ** 2 < _COSTLY_OPERATIONS else _COSTLY_TOLERANCE,
    )

    # HC3 inflates a row's whole score by one leverage, which is then the mean over the equations.
    information_scale = 1.0 if stats.roles.clusters else 1 / likelihood.n_equations
    scores = LogitScores(likelihood.logits, maximum.coefficients, information_scale)
    equations = estimating_equations(maximum.likelihood, likelihood.logits, scores, maximum.bread)
    return ClassFit(solved, maximum, sampling_variance(equations, specification.se_kind))


def _check_no_empty_class(target: Column, class_weights: Vector) -> None:
    empty = [Cell(target.levels[index]) for index in np.flatnonzero(class_weights == 0)]
    if empty:
        raise CovaryError(
            "No usable row of {column!r} is in the class {levels:listed 4}, so its odds have no estimate. "
            "Take it out of the column and of any order in {kinds}, or pool it with another.",
            code="empty_class",
            column=target.name,
            levels=empty,
            kinds=Option("kinds"),
        )


def _check_size(target: Column, n_parameters: int) -> None:
    remedy = "Pool the target's classes, or name fewer features."
    if n_parameters > MOST_TERMS:
        raise CovaryError(
            "With the {classes} classes of {column!r} the model would have {count:,} terms, and the limit is "
            "{limit:,}. {remedy}",
            code="too_many_terms",
            classes=len(target.levels),
            column=target.name,
            count=n_parameters,
            limit=MOST_TERMS,
            remedy=remedy,
        )
    check_fits(_MATRICES_HELD * 8 * n_parameters**2, f"A model of {n_parameters:,} terms", remedy)
