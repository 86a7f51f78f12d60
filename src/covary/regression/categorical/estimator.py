"""Fit an ordinal or a multinomial model, and gather its numbers and notes."""

import math
from collections.abc import Iterator
from dataclasses import replace
from itertools import compress

import numpy as np

from covary._numeric.arrays import Integers, Matrix
from covary._numeric.inference import chi2_p
from covary.errors import CovaryError, warn
from covary.messages import Cell, Message, Option
from covary.regression.assembly.cautions import error_cautions, estimate_cautions, separation_caution
from covary.regression.assembly.common import plain_model, standardize, term_units
from covary.regression.assembly.unpenalised import NO_LIKELIHOOD, has_likelihood, with_errors
from covary.regression.categorical.fit import ClassFit, L, fit_classes
from covary.regression.categorical.model import MultinomialModel, OrdinalModel
from covary.regression.categorical.multinomial import MultinomialLikelihood
from covary.regression.categorical.ordinal import OrdinalLikelihood
from covary.regression.categorical.predictor import ClassPredictor
from covary.regression.categorical.proportional_odds import check_proportional_odds
from covary.regression.estimates import Estimates
from covary.regression.families.records import GoodnessOfFit
from covary.regression.fit.basis import CoefficientBasis
from covary.regression.fit.first_pass import SufficientStats
from covary.regression.fit.problem import Problem
from covary.regression.fit.solution import Solution
from covary.regression.fit.state import FitState
from covary.regression.inference.collinearity import identities, vif_and_condition
from covary.regression.model import Model
from covary.regression.terms import Terms, reference_index


def fit(problem: Problem) -> Model:
    if problem.specification.family.has_reference_class:
        return _fit_multinomial(problem)
    return _fit_ordinal(problem)


def restore(model: Model, content: object) -> Model:
    kind = MultinomialModel if model._family.has_reference_class else OrdinalModel
    return kind._restored(model, content)


def _fit_ordinal(problem: Problem) -> Model:
    specification, terms, _ = problem
    if not terms.has_intercept:
        raise CovaryError(
            "An ordinal model has thresholds in place of an intercept, and cannot do without them. "
            "Leave {option} out, and any '- 1' of a formula.",
            code="option_does_not_apply",
            option=Option("intercept", bare=True),
        )
    fitted = fit_classes(problem, OrdinalLikelihood)
    estimates = fitted.estimates(terms)

    n_terms = len(terms.names)
    spans = {name: range(span.start - 1, span.stop - 1) for name, span in terms.spans.items()}
    slopes = replace(terms, names=terms.names[1:], coordinates=terms.coordinates[1:], spans=spans)
    model = _class_model(
        problem, fitted, slopes, _select(estimates, np.arange(1, n_terms)), np.arange(1, n_terms)
    )

    thresholds = _select(estimates, np.append(0, np.arange(n_terms, len(estimates.values))))
    check = check_proportional_odds(fitted.maximum, terms, fitted.estimable, specification.se_kind)
    return model._as(
        OrdinalModel,
        thresholds=thresholds.values,
        threshold_se=thresholds.se,
        proportional_odds=check.tests,
        notes=[*model.notes, *check.notes],
    )


def _fit_multinomial(problem: Problem) -> Model:
    specification, terms, _ = problem
    target = specification.target

    def likelihood(
        stats: SufficientStats, basis: CoefficientBasis, class_sums: Matrix
    ) -> MultinomialLikelihood:
        reference = reference_index(target.name, target.levels, class_sums[:, 0], specification.reference)
        return MultinomialLikelihood(stats, basis, class_sums, reference)

    fitted = fit_classes(problem, likelihood)
    logits = fitted.maximum.likelihood.logits
    reference = {target.name: target.levels[logits.reference]}

    # A term's classes are listed together, so that each feature's terms are too.
    n_logits = len(logits.others)
    by_class = replace(
        terms,
        names=[f"{target.levels[other]}: {name}" for name in terms.names for other in logits.others],
        coordinates=terms.coordinates.repeat(n_logits),
        spans={
            name: range(span.start * n_logits, span.stop * n_logits) for name, span in terms.spans.items()
        },
        reference=terms.reference | reference,
    )
    order = np.arange(len(by_class.names)).reshape(n_logits, -1).T.ravel()
    estimates = _select(fitted.estimates(terms), order)

    # A refit keeps the reference class, so that its estimates mean the same.
    problem = problem._replace(
        specification=replace(specification, reference={**specification.reference, **reference})
    )
    owners = np.arange(len(terms.names)).repeat(n_logits)
    model = _class_model(problem, fitted, by_class, estimates, owners)
    return model._as(MultinomialModel, notes=[*model.notes, *_empty_cell_notes(fitted.maximum.likelihood)])


def _empty_cell_notes(likelihood: MultinomialLikelihood) -> Iterator[Message]:
    """The commonest cause of separation among many classes."""
    stats = likelihood.stats
    is_empty = (likelihood.class_sums == 0) & (stats.level_counts > 0)
    cells = [
        f"{stats.roles.target.levels[row]}: {stats.design.names[column]}"
        for row, column in np.argwhere(is_empty)
    ]
    if cells:
        yield Message(
            "No row has this class at this level: {cells:listed 6}.",
            code="empty_cells",
            cells=[Cell(cell) for cell in cells],
        )


def _select(estimates: Estimates, indices: Integers) -> Estimates:
    df = estimates.df[indices] if isinstance(estimates.df, np.ndarray) else estimates.df
    names = [estimates.names[index] for index in indices]
    return Estimates(names, estimates.values[indices], estimates.vcov[np.ix_(indices, indices)], df)


def _class_model(
    problem: Problem, fitted: ClassFit[L], listed: Terms, estimates: Estimates, owners: Integers
) -> Model:
    """A model of the `listed` terms. `owners` has the index of each among the problem's own terms."""
    specification, terms, stats = problem
    variance = fitted.variance
    likelihood = fitted.maximum.likelihood
    is_separated = fitted.maximum.separation.is_separated.any()
    units = term_units(stats, listed)
    model = plain_model(
        Problem(specification, listed, stats),
        fitted.solution,
        _goodness_of_fit(problem, fitted.solution, len(likelihood.class_weights)),
        estimate=estimates.values * units + 0.0,  # Adding 0 turns −0 into 0.
        standardized=standardize(stats, listed, estimates.values),
    )

    classes = list(specification.target.levels)
    predictor = replace(model._predictor, vcov=None if is_separated else variance.vcov, df=variance.df)
    vif, condition = vif_and_condition(stats, terms, fitted.least_squares)
    equations = identities(stats, terms, fitted.least_squares)
    aliased = {
        name: equations[terms.names[owner]]
        for name, owner in zip(listed.names, owners, strict=True)
        if terms.names[owner] in equations
    }
    unknown = compress(listed.names, np.isnan(estimates.values))
    model = replace(
        with_errors(model, estimates, variance, units),
        classes=classes,
        vif=vif,
        condition=condition,
        identities=aliased,
        separated=[name for name in unknown if name not in aliased],
        _predictor=ClassPredictor.of(predictor, classes, likelihood.logits),
        _fit_state=FitState(stats, terms, fitted.solution, variance),
    )

    notes = model.notes
    if model.separated:
        notes.append(separation_caution(model, stats.roles, likelihood.separation_causes()))
        warn(notes[-1])
    # Aliasing and VIFs are facts of the design, whatever the number of classes.
    tests = {
        name: replace(test, df=math.ceil(test.df / likelihood.n_equations))
        for name, test in model.tests.items()
    }
    notes += estimate_cautions(replace(model, identities=equations, tests=tests), is_exact=False)
    notes += error_cautions(model, variance)
    if not has_likelihood(problem):
        notes.append(NO_LIKELIHOOD)
    return model


def _goodness_of_fit(problem: Problem, solution: Solution, n_classes: int) -> GoodnessOfFit:
    """With McFadden's R², and the likelihood-ratio test against no features."""
    n_parameters = len(solution.coefficients)
    n_slopes = n_parameters - problem.terms.has_intercept * (n_classes - 1)
    explained = max(solution.null_deviance - solution.deviance, 0.0) if n_slopes else 0.0
    goodness = GoodnessOfFit(
        r2=explained / solution.null_deviance,
        deviance=solution.deviance,
        null_deviance=solution.null_deviance,
        df_residual=solution.df_residual,
    )
    if not has_likelihood(problem):
        return goodness
    return replace(
        goodness, model_p=float(chi2_p(explained, n_slopes)), aic=solution.deviance + 2 * n_parameters
    )
