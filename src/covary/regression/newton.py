"""Maximum likelihood for the logistic and Poisson families, by Newton's method with one pass a step."""

from functools import partial

import numpy as np

from covary._encode.design import Design, Rows
from covary._numeric.arrays import Flags, Matrix, Vector
from covary._numeric.identities import eliminate
from covary._summaries.gram import Gram
from covary._summaries.summary import Together, Total
from covary.errors import CovaryError
from covary.regression.basis import Basis, Solution
from covary.regression.families import Family
from covary.regression.separation import examine, one_sided_levels
from covary.regression.survey import Survey

MOST_PASSES = 120
_NO_GAIN = 1e-12
"""A share of the null deviance that is lost in rounding."""
_DECIDED = 20.0
"""Where a level with one outcome starts, to spare the steps of one that would take it there."""


def null_model(survey: Survey, intercept: bool) -> tuple[float, float]:
    weight, total = survey.sums[0], survey.sums[survey.design.target]
    return survey.roles.family.null(weight, total, survey.constants, intercept)


def expand(design: Design, family: Family, coefficients: Vector, rows: Rows) -> Together:
    """The information matrix with the score in the target's place, and the deviance."""
    residual, variance, deviance = family.local(rows.target, rows.linear(coefficients))
    gram = Gram.of(rows.values, rows.codes, design.sizes, rows.weighted(variance), rows.weighted(residual))
    return Together((gram, Total(rows.weighted(deviance).sum())))


def not_converged(family: Family) -> CovaryError:
    return CovaryError(
        f"The {family.name} fit did not converge, so it has no estimates. Look for extreme values and for "
        "terms that nearly determine the target, or use penalty='ridge' with a larger alpha."
    )


def maximise(survey: Survey, basis: Basis, linear: Vector, inverse: Matrix, tolerance: float) -> Solution:
    """`linear` and `inverse` are of the least-squares fit. It stops once no term's step reaches `tolerance`."""
    design, family = survey.design, survey.roles.family
    intercept = bool(basis.places[0] == 0)
    accepted = np.zeros(len(basis.places))
    accepted[0], null = null_model(survey, intercept)
    trial = _first_guess(survey, basis, accepted, linear, inverse)
    # How far a row's predictor typically moves with each coefficient.
    squares = survey.spread[basis.places] if basis.mix is None else 1.0
    reach = np.where(basis.is_numeric, np.sqrt(squares / survey.sums[0]), 1.0)
    best, last_size, noise = null, np.inf, _NO_GAIN * max(null, survey.sums[design.target])
    for _ in range(MOST_PASSES):
        gram, total = basis.fold(
            survey.source, partial(expand, design, family, basis.spread(trial)), "Fitting"
        ).parts
        if not total.value <= best + 100 * noise:
            trial = (trial + accepted) / 2
            continue
        matrix = gram.matrix(np.append(basis.places, design.target))
        found = eliminate(matrix)
        step, free = -found.residuals[-1, :-1], found.independent[:-1]
        size, gain = np.abs(step * reach).max(), step @ matrix[-1, :-1]
        accepted, best, trial = trial, total.value, trial + step
        converged = size < tolerance or last_size / 4 < size < 1e-6
        if converged or (gain < noise and size > last_size / 4):
            break
        last_size = size
    else:
        raise not_converged(family)
    if converged and free.all():
        root = found.first(len(free)).inverse_root()
        return Solution(basis, trial, root.T @ root, best, matrix[-1, -1], ~free)
    free, separated, culprits = examine(survey, basis, trial)
    inverse = _inverse_among(matrix[:-1, :-1], free)
    if inverse is None or not separated.any():
        raise not_converged(family)
    return Solution(basis, trial, inverse, best, matrix[-1, -1], separated, culprits)


def _first_guess(survey: Survey, basis: Basis, null: Vector, linear: Vector, inverse: Matrix) -> Vector:
    design, weight = survey.design, survey.sums[0]
    mean = survey.sums[design.target] / weight
    if survey.roles.family.name == "poisson":
        gram = basis.fold(survey.source, partial(_log_counts, design, mean / 10), "Fitting")
        guess = -eliminate(gram.matrix(np.append(basis.places, design.target))).residuals[-1, :-1]
    elif basis.places[0] == 0:
        # Discriminant analysis: the least-squares slopes over the residual variance.
        slopes = linear - mean * (basis.places == 0)
        explained = slopes @ np.linalg.solve(inverse, slopes) / weight
        guess = null + slopes / max(mean * (1 - mean) - explained, mean * (1 - mean) / 2)
    else:
        guess = null
    sides = one_sided_levels(survey)[basis.places]
    return np.where(sides == 0, guess, _DECIDED * sides)


def _log_counts(design: Design, nudge: float, rows: Rows) -> Gram:
    """The step from means that are the counts themselves, nudged off zero."""
    mean = rows.target + nudge
    linear = np.log(mean) - (0 if rows.offset is None else rows.offset)
    return Gram.of(
        rows.values, rows.codes, design.sizes, rows.weighted(mean), rows.weighted(mean * linear - nudge)
    )


def _inverse_among(information: Matrix, free: Flags) -> Matrix | None:
    inverse, among = np.zeros_like(information), np.ix_(free, free)
    if free.any():
        found = eliminate(information[among], 0.0)
        if not found.independent.all():
            return None
        root = found.inverse_root()
        inverse[among] = root.T @ root
    return inverse
