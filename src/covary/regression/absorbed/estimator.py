"""The estimator for `absorb=`: from a problem to a model, and from a saved section back to one."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from covary._io.typed_json import decode
from covary._numeric.inference import f_p
from covary.errors import CovaryError, warn
from covary.messages import Option
from covary.multivariate.collinearity import Collinearity
from covary.regression.absorbed import notes, saving, schema
from covary.regression.absorbed.bias import correct_bias
from covary.regression.absorbed.errors import classical_variance, dispersion_of, slope_variance
from covary.regression.absorbed.fitting import fit_within
from covary.regression.absorbed.levels.leverage import LevelVariance
from covary.regression.absorbed.model import AbsorbedModel
from covary.regression.absorbed.predictor import AbsorbedPredictor, EffectUncertainty
from covary.regression.absorbed.solution import AbsorbedSolution, WithinFit
from covary.regression.assembly.cautions import error_cautions, estimate_cautions, separation_caution
from covary.regression.assembly.common import plain_model, standardize, term_units
from covary.regression.assembly.unpenalised import has_likelihood, no_aic_note, with_errors
from covary.regression.families.records import FitSums, GoodnessOfFit
from covary.regression.fit.likelihood import fit_null
from covary.regression.fit.problem import Problem
from covary.regression.inference.collinearity import vif_by_feature
from covary.regression.model import Model
from covary.regression.terms import Terms
from covary.regression.variance import SamplingVariance

_MOST_KEPT_NUMBERS = 250_000
"""Of the matrices that the intervals of predictions need when several columns are absorbed."""


def fit(problem: Problem) -> Model:
    specification, with_intercept, stats = problem
    _check_roles(problem)
    terms = _without_intercept(with_intercept)
    within = fit_within(stats, terms.coordinates)

    problem = Problem(specification, terms, stats)
    correction = correct_bias(within, specification.se_kind)
    if correction is None:
        return _assemble(problem, within, slope_variance(within, specification.se_kind))

    variance = correction.variance or slope_variance(correction.fit, specification.se_kind)
    model = _assemble(problem, correction.fit, variance)
    model.notes.append(notes.correction_note(correction, terms.names))
    if not correction.is_sufficient:
        warn(model.notes[-1])
    if not correction.is_applied:
        return model

    # In an average of probabilities, the biases of the plain fit's slopes and effects nearly cancel.
    return replace(model, _means=_assemble(problem, within, classical_variance(within)))


def restore(model: Model, section: Mapping[str, object]) -> Model:
    saved = decode(schema.Absorbed, section)
    predictor = saving.from_schema(model._predictor, saved)
    return model._as(AbsorbedModel, absorbed=saved.names, within_r2=saved.within_r2, _predictor=predictor)


def _check_roles(problem: Problem) -> None:
    """An absorbed column may still be part of an interaction."""
    for name in problem.specification.roles.absorb:
        if name in problem.terms.spans:
            raise CovaryError(
                "{column!r} is both absorbed and a feature. Absorbing already holds it fixed, so take it out "
                "of the features, or out of {option} to see its terms.",
                code="two_roles",
                column=name,
                option=Option("absorb", bare=True),
            )


def _without_intercept(terms: Terms) -> Terms:
    """The levels' effects stand in for it."""
    spans = {name: range(span.start - 1, span.stop - 1) for name, span in terms.spans.items()}
    return replace(terms, names=terms.names[1:], coordinates=terms.coordinates[1:], spans=spans)


def _assemble(problem: Problem, within: WithinFit, variance: SamplingVariance) -> AbsorbedModel:
    specification, terms, stats = problem
    is_linear = stats.family.is_least_squares
    solution = AbsorbedSolution.of(
        within, stats.target_squares if is_linear else fit_null(stats, True).deviance
    )
    indices = np.flatnonzero(within.is_estimable)
    estimates = variance.of([terms.names[index] for index in indices], within.slopes[indices], np.copy)
    estimates = estimates.among(terms.names, indices, ~within.is_separated[indices])

    units = term_units(stats, terms)
    goodness = _goodness_of_fit(problem, solution)
    model = plain_model(
        problem,
        solution,
        goodness,
        estimate=estimates.values * units + 0.0,  # Adding 0 turns −0 into 0.
        standardized=standardize(stats, terms, estimates.values),
    )
    model = with_errors(model, estimates, variance, units)
    (overall,) = estimates.joint_tests({"all": range(len(terms.names))}, variance.max_rank).values()
    vif, condition = _overlap(terms, within)

    predictor = replace(
        model._predictor,
        vcov=None if within.is_separated.any() else variance.vcov,
        dispersion=dispersion_of(within),
        df=variance.df,
    )
    absorbed = model._as(
        AbsorbedModel,
        absorbed=list(specification.roles.absorb),
        within_r2=within.r2,
        n=within.census.n,
        dropped=stats.n_read - within.census.n_kept_rows,
        model_p=goodness.model_p if is_linear and variance.kind == "classical" else overall.p,
        vif=vif,
        condition=condition,
        identities=notes.identities(within, terms.names),
        separated=[terms.names[index] for index in np.flatnonzero(within.is_separated)],
        _predictor=AbsorbedPredictor.around(predictor, solution.effects, _uncertainty(within)),
    )
    _add_notes(absorbed, problem, within, variance, goodness)
    return absorbed


def _add_notes(
    model: Model, problem: Problem, within: WithinFit, variance: SamplingVariance, goodness: GoodnessOfFit
) -> None:
    model.notes.extend(notes.level_notes(within, problem.specification.absorbed_by_default))
    if model.separated:
        model.notes.append(
            separation_caution(
                model, problem.stats.roles, tuple(model.separated) if len(model.separated) == 1 else ()
            )
        )
        warn(model.notes[-1])
    model.notes.extend(estimate_cautions(model, is_exact=dispersion_of(within) == 0))
    model.notes.extend(error_cautions(model, variance))
    model.notes.extend(notes.error_notes(within, variance.kind, goodness))
    if math.isnan(model.aic):
        model.notes.append(no_aic_note(problem))


def _goodness_of_fit(problem: Problem, solution: AbsorbedSolution) -> GoodnessOfFit:
    """As for the fit with dummies, on all the complete rows. But F tests the features alone."""
    stats = problem.stats
    within = solution.fit
    n_slopes = len(solution.coefficients)
    sums = FitSums(
        n=stats.n,
        rank=within.census.n_parameters + n_slopes,
        has_intercept=True,
        deviance=solution.deviance,
        null_deviance=solution.null_deviance,
        pearson=solution.pearson,
        family_sums=stats.family_sums,
        unit=stats.reader.target_unit,
        weights_are_counts=stats.roles.weights.are_counts,
    )
    goodness = replace(stats.glm.goodness_of_fit(sums), df_residual=solution.df_residual, f=math.nan)
    if not stats.family.is_least_squares:
        goodness = replace(goodness, dispersion=solution.pearson / solution.df_residual)
    if not has_likelihood(problem):
        return replace(goodness, model_p=math.nan, aic=math.nan)
    if not (stats.family.is_least_squares and n_slopes and solution.deviance):
        return replace(goodness, model_p=math.nan)

    f = float((within.within_deviance - within.deviance) / n_slopes / solution.dispersion)
    return replace(goodness, f=f, model_p=float(f_p(f, n_slopes, solution.df_residual)))


def _overlap(terms: Terms, within: WithinFit) -> tuple[dict[str, float], float]:
    """Each feature's VIF and the condition number, among the demeaned terms."""
    kept = within.is_estimable
    if not kept.any():
        return {name: math.inf for name, span in terms.spans.items() if span}, math.nan
    scatter = within.information[np.ix_(kept, kept)]
    overlap = Collinearity.of(scatter, within.bread, scatter.diagonal())
    return vif_by_feature(terms, kept, overlap), overlap.condition_number()


def _uncertainty(within: WithinFit) -> EffectUncertainty | None:
    level_variance = LevelVariance.of(within.solver.cells, _MOST_KEPT_NUMBERS)
    if level_variance is None:
        return None
    return EffectUncertainty(level_variance, within.projection.effects[:-1][within.aliasing.independent])
