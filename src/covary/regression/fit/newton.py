"""Maximum likelihood for the logistic and Poisson families, by Newton's method with one pass a step."""

from functools import partial

import numpy as np

from covary._encode.design.matrix import Design, DesignRows
from covary._numeric.arrays import Mask, Matrix, Vector
from covary._numeric.linalg.cholesky import pivoted_cholesky
from covary._summaries.gram import Gram
from covary._summaries.summary import SummaryTuple, Total
from covary.errors import CovaryError
from covary.regression.families import Family
from covary.regression.fit.basis import Basis, Solution
from covary.regression.fit.first_pass import SufficientStats
from covary.regression.fit.separation import examine, one_sided_levels

MOST_PASSES = 200
_NO_GAIN = 1e-12
"""A share of the null deviance that is lost in rounding."""
_NO_INFORMATION = 1e-13
"""A term with less than this share of its information to itself is held still."""
_FREE_STEP = 10.0
_DECIDED = 20.0
"""Where a level with one outcome starts, to spare the steps of one that would take it there."""


def null_model(survey: SufficientStats, intercept: bool) -> tuple[float, float]:
    weight, total = survey.sums[0], survey.sums[survey.design.target]
    return survey.roles.family.null(weight, total, survey.constants, intercept)


def expand(design: Design, family: Family, coefficients: Vector, rows: DesignRows) -> SummaryTuple:
    """The information matrix with the score in the target's place, and the deviance."""
    residual, variance, deviance = family.local(rows.target, rows.linear(coefficients))
    gram = Gram.of(rows.values, rows.codes, design.sizes, rows.weighted(variance), rows.weighted(residual))
    return SummaryTuple((gram, Total(rows.weighted(deviance).sum())))


def not_converged(family: Family) -> CovaryError:
    return CovaryError(
        f"The {family.name} fit did not converge, so it has no estimates. Look for extreme values and for "
        "terms that nearly determine the target, or use penalty='ridge' with a larger alpha."
    )


def maximise(survey: SufficientStats, basis: Basis, linear: Vector, rss: float, tolerance: float) -> Solution:
    """From the least-squares coefficients and their `rss`, until no term's step reaches `tolerance`."""
    design, family = survey.design, survey.roles.family
    intercept = bool(basis.places[0] == 0)
    accepted = np.zeros(len(basis.places))
    accepted[0], null = null_model(survey, intercept)
    trial = _first_guess(survey, basis, accepted, linear, rss)
    # How far a row's predictor typically moves with each coefficient.
    squares = survey.spread[basis.places] if basis.mix is None else 1.0
    reach = np.where(basis.is_numeric, np.sqrt(squares / survey.sums[0]), 1.0)
    noise = _NO_GAIN * max(null, survey.sums[design.target])
    best, last_size, moved = null, np.inf, 0.0
    for _ in range(MOST_PASSES):
        summarise = partial(expand, design, family, basis.spread(trial))
        gram, deviance = basis.fold(survey.source, summarise, "Fitting").parts
        if not deviance.value <= best + 100 * noise:
            trial, moved = accepted + (trial - accepted) / 3, moved / 3
            continue
        matrix = gram.matrix(np.append(basis.places, design.target))
        found = pivoted_cholesky(matrix, _NO_INFORMATION)
        step = -found.residuals[-1, :-1]
        size, gain = np.abs(step * reach).max(), step @ matrix[-1, :-1]
        # Where there is little information Newton's step can be vast, so steps grow only by degrees.
        moved = min(size, max(_FREE_STEP, 2 * moved))
        accepted, best, trial = trial, deviance.value, trial + step * (moved / size if size else 0)
        # A small step that has stopped shrinking is rounding noise.
        converged = size < tolerance or last_size / 4 < size < 1e-6
        if converged and found.independent[:-1].all():
            root = found.first(len(trial)).inverse_root()
            return Solution(basis, trial, root.T @ root, best, matrix[-1, -1], np.zeros(len(trial), bool))
        if converged or (gain < noise and size > last_size / 4):
            return _at_the_limit(survey, basis, trial, matrix, best)
        last_size = size
    raise not_converged(family)


def _at_the_limit(
    survey: SufficientStats, basis: Basis, coefficients: Vector, matrix: Matrix, deviance: float
) -> Solution:
    """The deviance has stopped falling while some coefficients run on: separation, or else failure."""
    free, separated, culprits = examine(survey, basis, coefficients)
    inverse = _inverse_among(matrix[:-1, :-1], free)
    if inverse is None or not separated.any():
        raise not_converged(survey.roles.family)
    return Solution(basis, coefficients, inverse, deviance, matrix[-1, -1], separated, culprits)


def _first_guess(survey: SufficientStats, basis: Basis, null: Vector, linear: Vector, rss: float) -> Vector:
    design, weight = survey.design, survey.sums[0]
    mean = survey.sums[design.target] / weight
    slopes = linear - mean * (basis.places == 0)
    has_intercept, explained = basis.places[0] == 0, (survey.spread[design.target] - rss) / weight
    if survey.roles.family.name == "logistic":
        # Discriminant analysis: the least-squares slopes over the residual variance.
        guess = null + has_intercept * slopes / max(rss / weight, mean * (1 - mean) / 2)
    elif has_intercept and not survey.roles.exposure and explained < mean * mean:
        # Where the means vary mildly, a slope over the mean is near the slope of the log.
        guess = null + slopes / mean
        guess[0] -= np.log1p(explained / mean / mean) / 2
    else:
        gram = basis.fold(survey.source, partial(_log_counts, design, mean / 10), "Fitting")
        guess = -pivoted_cholesky(gram.matrix(np.append(basis.places, design.target))).residuals[-1, :-1]
    sides = one_sided_levels(survey)[basis.places]
    return np.where(sides == 0, guess, _DECIDED * sides)


def _log_counts(design: Design, nudge: float, rows: DesignRows) -> Gram:
    """The step from means that are the counts themselves, nudged off zero."""
    mean = rows.target + nudge
    linear = np.log(mean) - (0 if rows.offset is None else rows.offset)
    return Gram.of(
        rows.values, rows.codes, design.sizes, rows.weighted(mean), rows.weighted(mean * linear - nudge)
    )


def _inverse_among(information: Matrix, free: Mask) -> Matrix | None:
    inverse, among = np.zeros_like(information), np.ix_(free, free)
    if free.any():
        found = pivoted_cholesky(information[among], 0.0)
        if not found.independent.all():
            return None
        root = found.inverse_root()
        inverse[among] = root.T @ root
    return inverse
