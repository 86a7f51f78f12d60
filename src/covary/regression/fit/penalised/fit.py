"""Fit a model with a ridge, lasso or elastic-net penalty."""

from dataclasses import dataclass, replace

import numpy as np

from covary._numeric import threads
from covary._numeric.arrays import Vector
from covary._numeric.memory import check_fits
from covary.errors import CovaryError
from covary.messages import Option
from covary.regression.fit.basis import CoefficientBasis
from covary.regression.fit.first_pass import SufficientStats, check_size
from covary.regression.fit.likelihood import fit_null
from covary.regression.fit.penalised.cross_validation import CrossValidation, cross_validate
from covary.regression.fit.penalised.groups import FOLDS, deal_groups, one_group
from covary.regression.fit.penalised.objective import Objective, Point
from covary.regression.fit.penalised.quadratic import EXACT, Quadratic
from covary.regression.fit.penalised.scaling import PenaltyScaling
from covary.regression.fit.solution import Solution
from covary.regression.options import Penalty
from covary.regression.terms import Terms

_WIDE_COPIES = 16
"""How many copies of the dense rows a wide fit holds at its peak."""
_MOST_RESAMPLES_A_PASS = 100


@dataclass(frozen=True, eq=False, kw_only=True)
class PenalisedSolution(Solution):
    penalty: Penalty
    alpha: float
    quadratic: Quadratic
    """What the last step minimised."""
    cross_validation: CrossValidation | None
    selection: Vector | None
    """The share of resamples in which each term is not 0."""
    ridge_variances: Vector | None
    """Of the standardised slopes' posterior, for a dispersion and a total weight of 1."""
    held_rows: bool
    """Whether the distinct rows were gathered in memory."""


def fit_penalised(stats: SufficientStats, terms: Terms, penalty: Penalty) -> PenalisedSolution:
    objective = _objective(stats, terms, penalty)
    null, null_deviance = _null_model(stats, terms)

    validation = None
    alpha = penalty.alpha
    if alpha is None:
        validation = cross_validate(objective, null)
        alpha = float(validation.alphas[validation.best])
    point = _final_fit(objective, alpha, null, validation)

    ridge_variances = None
    df_residual = float(stats.n - np.count_nonzero(point.coefficients))
    if penalty.l1_ratio == 0 and alpha > 0:
        ridge_variances = point.quadratic.ridge_variances(alpha)
        effective_slopes = float((1 - alpha * objective.scaling.l2 * ridge_variances).sum())
        df_residual = stats.n - terms.has_intercept - effective_slopes

    return PenalisedSolution(
        basis=CoefficientBasis(objective.groups.reader, terms.coordinates),
        coefficients=point.coefficients,
        deviance=point.losses.deviance,
        null_deviance=null_deviance,
        df_residual=max(df_residual, 1.0),
        pearson=point.pearson,
        penalty=penalty,
        alpha=alpha,
        quadratic=point.quadratic,
        cross_validation=validation,
        selection=_selection(objective, point, alpha, penalty.resamples) if penalty.resamples else None,
        ridge_variances=ridge_variances,
        held_rows=objective.groups.held is not None,
    )


def _objective(stats: SufficientStats, terms: Terms, penalty: Penalty) -> Objective:
    if stats.n_used < len(terms.names):
        cells = _WIDE_COPIES * stats.n_used * stats.design.size
        check_fits(8 * cells, f"A model of {len(terms.names):,} terms", "Name fewer features.")
    else:
        check_size(stats.design)

    reader = stats.reader if terms.has_intercept else stats.reader.without_origins()
    needs_groups = penalty.alpha is None or penalty.resamples > 0
    groups = deal_groups(stats, reader) if needs_groups else one_group(stats, reader)

    units, fewest_folds = ("clusters", 2) if stats.roles.cluster else ("rows", FOLDS)
    if penalty.alpha is None and groups.n_folds < fewest_folds:
        raise CovaryError(
            "Too few {units} to cross-validate. Give {option} a number, or add rows.",
            code="too_few_rows",
            units=units,
            option=Option("alpha", bare=True),
        )
    return Objective(groups, terms.coordinates, PenaltyScaling.of(stats, terms, penalty))


def _null_model(stats: SufficientStats, terms: Terms) -> tuple[Vector, float]:
    """The coefficients to start from, and the deviance without features."""
    coefficients = np.zeros(len(terms.names))
    if stats.glm.is_least_squares:
        mean = 0.0 if terms.has_intercept else stats.means[stats.design.target]
        return coefficients, float(stats.target_squares + stats.weight * mean**2)

    null = fit_null(stats, terms.has_intercept)
    coefficients[0] = null.intercept
    return coefficients, float(null.deviance)


def _final_fit(objective: Objective, alpha: float, null: Vector, validation: CrossValidation | None) -> Point:
    guess = validation.coefficients[validation.best] if validation else null
    if not objective.family.is_least_squares:
        return objective.minimise(objective.evaluate([None], [guess]), [alpha], exact=True)[0]

    # The quadratic is then the whole loss, so the start at 0 gives the answer and its deviance.
    start = validation.start if validation else objective.evaluate([None], [null])[0]
    quadratic = start.quadratic
    (coefficients,) = quadratic.path(np.array([alpha]), guess, EXACT)

    unknowns = quadratic.scaling.unknowns(coefficients)
    gain = 2 * quadratic.negative_gradient @ unknowns - quadratic.quadratic_form(unknowns)
    gain += quadratic.mean_response**2
    rss = max(float(start.losses.deviance - start.losses.weight * gain), 0.0)
    return replace(start, coefficients=coefficients, losses=start.losses._replace(deviance=rss), pearson=rss)


def _selection(objective: Objective, point: Point, alpha: float, resamples: int) -> Vector:
    """Stability selection under the Bayesian bootstrap."""
    n_selected = np.zeros(len(point.coefficients))
    for start, stop in threads.spans(resamples, min(objective.models_a_pass, _MOST_RESAMPLES_A_PASS)):
        subsets = [objective.groups.bootstrap_weights(seed) for seed in range(start, stop)]
        starts = objective.evaluate(subsets, [point.coefficients] * len(subsets))
        for fitted in objective.minimise(starts, [alpha] * len(starts), exact=False):
            n_selected += fitted.coefficients != 0
    return n_selected / resamples
