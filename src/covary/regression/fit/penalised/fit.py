"""Fit a model with a penalty."""

import math
from dataclasses import replace

import numpy as np

from covary._numeric import threads
from covary._numeric.arrays import Matrix, Vector
from covary._numeric.inference import critical_value
from covary._numeric.memory import check_fits
from covary.errors import CovaryError
from covary.regression import common_facts as common
from covary.regression.fit.basis import Basis, Solution
from covary.regression.fit.first_pass import SufficientStats, check_size
from covary.regression.fit.newton import null_model
from covary.regression.fit.penalised.groups import FOLDS, group_rows
from covary.regression.fit.penalised.objective import Objective, Point
from covary.regression.fit.penalised.paths import Validated, cross_validate
from covary.regression.fit.penalised.quadratic import EXACT, Scaling
from covary.regression.inference.diagnostics import Evidence
from covary.regression.model import Model
from covary.regression.options import Options, Penalty
from covary.regression.records import Path, Posterior
from covary.regression.terms import Terms

_WIDE_COPIES = 16


def fit_penalised(survey: SufficientStats, terms: Terms, options: Options, skipped: dict[str, str]) -> Model:
    penalty, n, unit = options.penalty, common.sample_size(survey, options), float(survey.reader.unit[-1])
    assert penalty is not None
    objective = _objective(survey, terms, options, penalty)
    null, null_deviance = _null(survey, len(terms.names), options.intercept)
    validated = cross_validate(objective, null) if penalty.alpha is None else None
    alpha = float(validated.alphas[validated.best]) if validated else penalty.alpha or 0.0
    point = _final(objective, alpha, null, validated)
    basis, units = Basis(objective.groups.reader, terms.places), common.term_units(survey, terms)
    estimate = _in_units(basis, point.coefficients, units)
    df, posterior = float(n - np.count_nonzero(point.coefficients)), None
    if penalty.l1_ratio == 0 and alpha > 0:
        df, posterior = _posterior(objective, point, alpha, n, estimate, units, options.confidence)
    solution = Solution(
        basis, point.coefficients, np.empty((0, 0)), point.deviance, math.nan, np.zeros(len(null), bool)
    )
    return Model(
        **common.common_facts(survey, terms, options),
        estimate=estimate,
        se=np.full(len(estimate), np.nan),
        standardized=common.standardised(survey, terms, point.coefficients, n),
        r2=1 - point.deviance / null_deviance,
        deviance=point.deviance * unit * unit,
        null_deviance=null_deviance * unit * unit,
        df_residual=max(df, 1.0),
        penalty=penalty.name,
        alpha=alpha,
        l1_ratio=penalty.l1_ratio,
        path=_path(survey, terms, basis, validated, n) if validated else None,
        selection=_selection(objective, point, alpha, penalty.resamples) if penalty.resamples else None,
        posterior=posterior,
        skipped=skipped,
        notes=[*common.common_notes(survey, terms, options), *_notes(objective, validated)],
        _predictor=common.predictor(survey, basis, point.coefficients),
        _evidence=Evidence(survey, terms, options, solution, quadratic=point.quadratic),
    )


def _in_units(basis: Basis, coefficients: Matrix, units: Vector) -> Matrix:
    plain = basis.unmixed(coefficients.T).T
    plain[..., 0] += basis.reader.origin[-1]
    return plain * units


def _path(survey: SufficientStats, terms: Terms, basis: Basis, validated: Validated, n: float) -> Path:
    estimates = _in_units(basis, validated.coefficients, common.term_units(survey, terms))
    unit = survey.reader.unit[-1]
    with np.errstate(over="ignore"):
        losses = validated.loss * unit * unit, validated.loss_se * unit * unit
    return Path(
        validated.alphas, estimates, common.standardised(survey, terms, validated.coefficients, n), *losses
    )


def _objective(survey: SufficientStats, terms: Terms, options: Options, penalty: Penalty) -> Objective:
    if survey.rows < len(terms.names):
        cells = _WIDE_COPIES * survey.rows * survey.design.size
        check_fits(8 * cells, f"A model of {len(terms.names):,} terms", "Name fewer features.")
    else:
        check_size(survey.design)
    reader = survey.reader if options.intercept else replace(survey.reader, origin=0 * survey.reader.origin)
    groups = group_rows(
        survey, reader, options.repeats_rows, dealt=penalty.alpha is None or penalty.resamples > 0
    )
    if penalty.alpha is None and groups.folds < (2 if survey.roles.cluster else FOLDS):
        raise CovaryError(
            f"Too few {'clusters' if survey.roles.cluster else 'rows'} to cross-validate. Give "
            "alpha a number, or add rows."
        )
    return Objective(groups, terms.places, Scaling.of(survey, terms, options.intercept, penalty))


def _null(survey: SufficientStats, terms: int, intercept: bool) -> tuple[Vector, float]:
    """The coefficients to start from, and the deviance without features."""
    coefficients, target, weight = np.zeros(terms), survey.design.target, survey.sums[0]
    if survey.roles.family.name != "linear":
        coefficients[0], deviance = null_model(survey, intercept)
        return coefficients, float(deviance)
    mean = 0.0 if intercept else survey.sums[target] / weight + survey.reader.origin[-1]
    return coefficients, float(survey.spread[target] + weight * mean**2)


def _final(objective: Objective, alpha: float, null: Vector, validated: Validated | None) -> Point:
    near = validated.coefficients[validated.best] if validated else null
    if objective.family.name != "linear":
        return objective.minimise(objective.evaluate([None], [near]), [alpha], exact=True)[0]
    # The linear family's quadratic is its whole loss, so the start at 0 gives the answer and its deviance.
    start = validated.start if validated else objective.evaluate([None], [null])[0]
    quadratic = start.quadratic
    (best,) = quadratic.path(np.array([alpha]), near, EXACT)
    unknowns = quadratic.scaling.unknowns(best)
    gain = 2 * quadratic.slope @ unknowns - quadratic.rise(unknowns) + quadratic.level**2
    return replace(start, coefficients=best, deviance=max(float(start.deviance - start.weight * gain), 0.0))


def _selection(objective: Objective, point: Point, alpha: float, resamples: int) -> Vector:
    kept = np.zeros(len(point.coefficients))
    for begin, end in threads.spans(resamples, min(objective.models_a_pass, 100)):
        subsets = [objective.groups.resample(seed) for seed in range(begin, end)]
        starts = objective.evaluate(subsets, [point.coefficients] * len(subsets))
        for fitted in objective.minimise(starts, [alpha] * len(starts), exact=False):
            kept += fitted.coefficients != 0
    return kept / resamples


def _posterior(
    objective: Objective,
    point: Point,
    alpha: float,
    n: float,
    estimate: Vector,
    units: Vector,
    confidence: float,
) -> tuple[float, Posterior]:
    """The residual degrees of freedom, and the normal posterior of the slopes."""
    scaling, is_linear = objective.scaling, objective.family.name == "linear"
    variances = point.quadratic.ridge_variances(alpha)
    df = n - scaling.intercept - float((1 - alpha * scaling.l2 * variances).sum())
    noise = (point.deviance / max(df, 1.0) if is_linear else 1.0) / point.weight
    prior, sd = np.full((2, len(estimate)), np.nan)
    per_sd = np.where(scaling.per_sd > 0, scaling.per_sd, np.nan) * units[scaling.intercept :]
    prior[scaling.intercept :] = np.sqrt(noise / (alpha * scaling.l2)) * per_sd
    sd[scaling.intercept :] = np.sqrt(noise * np.maximum(variances, 0)) * per_sd
    reach = critical_value(confidence) * sd
    return df, Posterior(prior, sd, estimate - reach, estimate + reach)


def _notes(objective: Objective, validated: Validated | None) -> list[str]:
    notes, groups = [], objective.groups
    if validated and validated.best == len(validated.alphas) - 1 > 0:
        notes.append("The least alpha that was tried is best, so these rows need little or no penalty.")
    if validated and validated.best == 0:
        notes.append("The largest alpha is best: on held-out rows, no feature improves the predictions.")
    if groups.held and not groups.survey.source.in_memory:
        notes.append(
            "The distinct complete rows were few, so they were brought together in memory for the fit."
        )
    return notes
