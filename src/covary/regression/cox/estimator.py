"""Fit a Cox model, and read one back from its file."""

import math
from collections.abc import Iterator
from dataclasses import fields, replace

import numpy as np

from covary._display.blocks import p_value
from covary._io.typed_json import decode, require
from covary._numeric.arrays import Integers
from covary._numeric.inference import adjusted, chi2_p
from covary.errors import CovaryError
from covary.lifetimes.columns import event_note
from covary.messages import Call, Message, Option
from covary.regression.assembly.unpenalised import has_likelihood, unpenalised_model
from covary.regression.cox import schema
from covary.regression.cox.baseline import Baseline
from covary.regression.cox.cohort import Cohort, open_cohort
from covary.regression.cox.concordance import concordance
from covary.regression.cox.fitting import CoxSolution, fit_cox
from covary.regression.cox.model import CoxModel
from covary.regression.cox.predictor import CoxPredictor
from covary.regression.cox.proportionality import proportionality_tests
from covary.regression.cox.residuals import (
    Martingales,
    ScoreResiduals,
    cox_equations,
    robust_covariance,
)
from covary.regression.estimates import JointTest
from covary.regression.families.records import GoodnessOfFit
from covary.regression.fit.basis import choose_basis
from covary.regression.fit.least_squares import LeastSquares
from covary.regression.fit.problem import Problem
from covary.regression.fit.unpenalised import checked_least_squares
from covary.regression.inference.sandwich import sampling_variance
from covary.regression.model import Model
from covary.regression.results.predictor import Predictor
from covary.regression.terms import lay_out_terms
from covary.regression.variance import SamplingVariance

_ALPHA = 0.05
_FEW_EVENTS_PER_TERM = 5


def fit(problem: Problem) -> CoxModel:
    specification, terms, stats = problem = _with_intercept(problem)
    event = stats.roles.event
    if event is None:
        raise CovaryError(
            "A Cox model needs to know which times ended. Name that column in {option}.",
            code="option_needs_another",
            option=Option("event"),
        )

    solved = checked_least_squares(stats, terms)
    _check_has_slopes(problem, solved)
    basis, _, inverse = choose_basis(solved)
    cohort = open_cohort(stats.source, basis)
    solution = fit_cox(stats, cohort, solved, inverse)

    scores = None
    variance = SamplingVariance(kind="classical", vcov=solution.bread, df=math.inf)
    design_effect = 1.0
    if specification.se_kind != "classical":
        scores = ScoreResiduals.of(cohort, solution.embedded, np.ones(len(cohort.times.times)))
        variance = sampling_variance(
            cox_equations(stats, cohort, scores, solution.bread), specification.se_kind
        )
        design_effect = _design_effect(problem, cohort, Martingales(solution.embedded, scores.hazards))

    model = _without_intercept(unpenalised_model(problem, solution, variance, _goodness(problem, solution)))
    baseline = Baseline.of(cohort, solution.embedded, design_effect)
    agreement, exactness = concordance(stats, cohort, solution.embedded)
    tests = proportionality_tests(stats, cohort, solution, features=_slopes(problem, solved), scores=scores)
    return model._as(
        CoxModel,
        event=event.name,
        events=float(
            cohort.times.events.sum() if stats.roles.weights.are_counts else cohort.times.steps.sum()
        ),
        concordance=agreement,
        proportionality=tests,
        horizon=baseline.last_time,
        exactness=exactness,
        notes=[event_note(event), *model.notes, *_cautions(cohort, tests)],
        _predictor=_predictor(model._predictor, baseline, baseline.last_time, gives_share=False),
    )


def restore(model: Model, content: dict[str, object]) -> CoxModel:
    saved = decode(schema.Cox, content)
    require(len(saved.moments) == len(model._predictor.coefficients), "its baseline does not match its terms")
    baseline = Baseline(
        times=saved.times, hazard=saved.hazard, se=saved.se, moments=saved.moments, last_time=saved.last_time
    )
    tests = {name: JointTest(test.statistic, test.df, test.p) for name, test in saved.proportionality.items()}
    return model._as(
        CoxModel,
        event=saved.event,
        events=saved.events,
        concordance=saved.concordance,
        horizon=saved.horizon,
        proportionality=tests,
        _predictor=_predictor(model._predictor, baseline, saved.horizon, gives_share=saved.gives_share),
    )


def _predictor(plain: Predictor, baseline: Baseline, horizon: float, *, gives_share: bool) -> CoxPredictor:
    shared = {field.name: getattr(plain, field.name) for field in fields(Predictor)}
    return CoxPredictor(**shared, curve=baseline, horizon=horizon, gives_share=gives_share)


def _with_intercept(problem: Problem) -> Problem:
    """The baseline is one whether it is asked for or not, so every category needs a reference."""
    specification, terms, stats = problem
    if terms.has_intercept:
        return problem
    terms = lay_out_terms(
        stats.design,
        stats.level_sizes,
        intercept=True,
        chosen_reference=specification.reference,
        keeps_every_level=False,
    )
    return Problem(replace(specification, terms=terms), terms, stats)


def _without_intercept(model: Model) -> Model:
    return replace(
        model,
        terms=model.terms[1:],
        estimate=model.estimate[1:],
        se=model.se[1:],
        standardized=model.standardized[1:],
        _vcov=model.vcov[1:, 1:],
        _term_df=None if model._term_df is None else model._term_df[1:],
        _spans={name: range(span.start - 1, span.stop - 1) for name, span in model._spans.items()},
    )


def _check_has_slopes(problem: Problem, solved: LeastSquares) -> None:
    if not solved.estimable[1:].any():
        raise CovaryError(
            "A Cox model of {column!r} needs a feature that varies. For the curve alone, use {remedy}.",
            code="no_terms",
            column=problem.specification.target.name,
            remedy=Call("survival", "covary survival"),
        )


def _slopes(problem: Problem, solved: LeastSquares) -> dict[str, Integers]:
    """Each feature's indices among the slopes that were fitted."""
    indices = np.cumsum(solved.estimable) - 2  # From 0, and without the intercept.
    return {name: indices[span][solved.estimable[span]] for name, span in problem.terms.spans.items()}


def _design_effect(problem: Problem, cohort: Cohort, martingales: Martingales) -> float:
    """How much more the summed residuals vary than those of independent rows would."""
    roles = problem.stats.roles
    if not (roles.clusters or roles.strata):
        return 1.0
    variance = robust_covariance(problem.stats, cohort, martingales, 1).vcov[0, 0]
    return max(float(variance / cohort.times.squared_weights.sum()), 1.0)


def _goodness(problem: Problem, solution: CoxSolution) -> GoodnessOfFit:
    goodness = GoodnessOfFit(
        r2=math.nan,
        deviance=solution.deviance,
        null_deviance=solution.null_deviance,
        df_residual=solution.df_residual,
    )
    if not has_likelihood(problem):
        return goodness
    n_slopes = len(solution.information)
    model_p = float(chi2_p(solution.null_deviance - solution.deviance, n_slopes))
    return replace(goodness, model_p=model_p, aic=solution.deviance + 2 * n_slopes)


def _cautions(cohort: Cohort, tests: dict[str, JointTest]) -> Iterator[Message]:
    p = adjusted(np.array([test.p for test in tests.values()]))
    names = list(tests)
    changing = [names[index] for index in np.argsort(p) if p[index] < _ALPHA]
    if changing:
        yield Message(
            "The hazards are not proportional: the ratio for {columns:listed} changes with time (p {p}, "
            "allowing for the number of columns). Read it as an average over time, and see {remedy}.",
            code="not_proportional",
            columns=changing,
            p=p_value(np.nanmin(p)).text,
            remedy=Call(".plot('hazards')", "the curves of covary survival --by"),
        )

    n_events = int(cohort.times.steps.sum())
    n_slopes = len(cohort.basis.coordinates) - 1
    if n_events < _FEW_EVENTS_PER_TERM * n_slopes:
        yield Message(
            "With {events:counted event} for {terms:counted term}, ratios tend to be too far from 1 and "
            "intervals too narrow. Name fewer features.",
            code="few_events",
            events=n_events,
            terms=n_slopes,
        )
