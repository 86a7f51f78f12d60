"""Fit a model without a penalty: by least squares, or by maximum likelihood from there."""

from dataclasses import dataclass

import numpy as np

from covary._encode.design.rows import DesignRows
from covary._numeric.arrays import Mask, Matrix, Vector
from covary.errors import CovaryError
from covary.regression.fit.basis import choose_basis
from covary.regression.fit.first_pass import SufficientStats
from covary.regression.fit.least_squares import LeastSquares, is_pass_cheap, solve_least_squares
from covary.regression.fit.likelihood import (
    TOLERANCE,
    GlmLikelihood,
    deviance_noise,
    fit_null,
    starting_coefficients,
)
from covary.regression.fit.search import find_maximum
from covary.regression.fit.separation import one_sided_levels, separation_causes
from covary.regression.fit.solution import Solution
from covary.regression.terms import Terms

_FEW_TERMS = 200
"""Up to this many, aliased terms are cheap to find, and so do not count against the rows."""
_TIGHT_TOLERANCE = 1e-13
_ROUGH_TOLERANCE = 1e-3
_DECIDED = 20.0
"""Where a level with one outcome starts, to spare the steps of one that would take it there."""


@dataclass(frozen=True, eq=False, kw_only=True)
class UnpenalisedSolution(Solution):
    """It has coefficients for the estimable terms only."""

    least_squares: LeastSquares
    bread: Matrix
    """The inverse of the information, at a dispersion of 1."""
    is_separated: Mask
    separation_causes: tuple[str, ...] = ()

    def prediction_factors(self, rows: DesignRows) -> Vector:
        return rows.quadratic_form(self.basis.embed(self.bread))

    @property
    def term_values(self) -> Vector:
        """The coefficients of the plain terms, in the reader's units."""
        if not self.basis.reader.roles.family.is_least_squares:
            return self.basis.to_terms(self.coefficients)
        # The solver's own values may have come from twice the precision, and keep more digits.
        values = self.least_squares.coefficients
        if self.basis.has_intercept:
            values[0] = self.least_squares.intercept
        return values


def fit_unpenalised(
    stats: SufficientStats, terms: Terms, *, may_saturate: bool = False, is_start: bool = False
) -> UnpenalisedSolution:
    """`may_saturate` allows as many terms as rows. A fit that only `is_start` for another is left rough."""
    solved = checked_least_squares(stats, terms, may_saturate=may_saturate)
    if not stats.family.is_least_squares:
        tolerance = _TIGHT_TOLERANCE if is_pass_cheap(stats, terms) else TOLERANCE
        return _maximum_likelihood(stats, solved, _ROUGH_TOLERANCE if is_start else tolerance)

    basis, coefficients, inverse = choose_basis(solved)
    return UnpenalisedSolution(
        basis=basis,
        coefficients=coefficients,
        deviance=solved.rss,
        null_deviance=stats.target_squares if terms.has_intercept else solved.products[-1, -1],
        df_residual=stats.n - len(coefficients),
        pearson=solved.rss,
        least_squares=solved,
        bread=inverse,
        is_separated=np.zeros(len(coefficients), bool),
    )


def checked_least_squares(
    stats: SufficientStats, terms: Terms, *, may_saturate: bool = False
) -> LeastSquares:
    """It finds the aliased terms, and refuses too few rows for the rest."""
    if len(terms.names) > _FEW_TERMS:
        check_rows(stats, len(terms.names), may_saturate=may_saturate)
    solved = solve_least_squares(stats, terms)
    check_rows(stats, int(solved.estimable.sum()), may_saturate=may_saturate)
    return solved


def check_rows(stats: SufficientStats, n_terms: int, *, may_saturate: bool = False) -> None:
    if n_terms == 0:
        raise CovaryError(
            "Every term is 0 on the complete rows. Keep the intercept, or name other features.",
            code="no_terms",
        )
    if stats.n + may_saturate <= n_terms:
        raise CovaryError(
            "Too few rows: {rows:counted complete row} cannot give {terms:counted estimate} or more and "
            "their errors. Name fewer features, or add rows.{penalty}",
            code="too_few_rows",
            rows=stats.n,
            terms=n_terms,
            penalty=stats.roles.penalty_remedy,
        )


def _maximum_likelihood(
    stats: SufficientStats, solved: LeastSquares, tolerance: float
) -> UnpenalisedSolution:
    basis, linear_coefficients, _ = choose_basis(solved)
    likelihood = GlmLikelihood(stats, basis)
    null = fit_null(stats, basis.has_intercept)
    null_coefficients = np.zeros(len(basis.coordinates))
    null_coefficients[0] = null.intercept

    start = starting_coefficients(likelihood, null_coefficients, linear_coefficients, solved.rss)
    sides = one_sided_levels(stats)[basis.coordinates]
    maximum = find_maximum(
        likelihood,
        np.where(sides == 0, start, _DECIDED * sides),
        fallback=null_coefficients,
        fallback_deviance=null.deviance,
        noise=deviance_noise(stats, null.deviance),
        tolerance=tolerance,
    )
    if not likelihood.has_exact_hessian:
        maximum = maximum.judged_by(maximum.likelihood.evaluate_expected(maximum.coefficients))

    is_separated = maximum.separation.is_separated
    return UnpenalisedSolution(
        basis=maximum.likelihood.basis,
        coefficients=maximum.coefficients,
        deviance=maximum.evaluation.deviance,
        null_deviance=null.deviance,
        df_residual=stats.n - len(start),
        pearson=maximum.evaluation.pearson,
        least_squares=solved,
        bread=maximum.bread,
        is_separated=is_separated,
        separation_causes=separation_causes(stats) if is_separated.any() else (),
    )
