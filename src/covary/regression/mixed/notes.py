"""What a reader must know before trusting a mixed model."""

from collections.abc import Iterator
from itertools import compress

import numpy as np

from covary._display.blocks import number, percent
from covary.messages import Message, Option
from covary.regression.assembly.common import term_units
from covary.regression.fit.problem import Problem
from covary.regression.mixed.contextual import differing_slopes
from covary.regression.mixed.solution import MixedSolution
from covary.regression.mixed.variance import neglected_vcov
from covary.regression.variance import quadratic_forms

_FEW_GROUPS = 5
_MOST_CONTRASTED = 3
_FAR_FROM_ZERO = 5
"""In sds of a slope's column."""
_OVERDISPERSED = 1.5
_MUCH_NEGLECTED = 0.1
"""As a share of a variance."""


def mixed_notes(problem: Problem, solution: MixedSolution, overdispersion: float) -> Iterator[Message]:
    """`overdispersion` is what the groups' intervals have been widened for."""
    fit = solution.fit
    group = fit.design.group.name
    yield from _boundary_notes(problem, solution)
    if fit.gls.products.n_groups < _FEW_GROUPS:
        yield Message(
            "With only {count} groups their sd is rough, and so is all that compares them. "
            "If just these matter, make {column!r} a feature.",
            code="few_groups",
            count=fit.gls.products.n_groups,
            column=group,
        )
    if fit.rank and overdispersion > _OVERDISPERSED:
        yield Message(
            "Within a group, the rows vary {factor} times as much as the model assumes. The errors and the "
            "groups' intervals allow for that, but the groups' sd and the ICC are too large.",
            code="overdispersed",
            factor=number(overdispersion, 2),
        )
    if problem.specification.se_kind == "classical" and len(fit.covariance) > 1:
        yield from _small_error_notes(problem, solution)
    yield from _far_intercept_notes(problem, solution)
    yield from _contextual_notes(problem, solution)


def _boundary_notes(problem: Problem, solution: MixedSolution) -> Iterator[Message]:
    fit = solution.fit
    n_effects = len(fit.covariance)
    if not fit.rank:
        yield Message(
            "The group variance is 0: the groups of {column!r} differ no more than chance would make them, "
            "so the estimates are those of {plain} without groups.",
            code="no_group_variance",
            column=fit.design.group.name,
            plain="least squares" if problem.stats.family.is_least_squares else "the same model",
        )
    elif fit.rank < n_effects:
        yield Message(
            "The fit is on a boundary (singular): {symptom}, as the rows cannot show them varying apart. "
            "The coefficients hold, but fewer slopes in {option} may fit as well.",
            code="singular_fit",
            symptom="the groups' effects have a correlation of ±1"
            if fit.rank == 1
            else "one of the groups' effects follows from the others",
            option=Option("random_slopes", bare=True),
        )


def _small_error_notes(problem: Problem, solution: MixedSolution) -> Iterator[Message]:
    fit = solution.fit
    gradients = solution.basis.to_terms(np.eye(len(fit.bread)))
    shares = quadratic_forms(gradients, neglected_vcov(fit)) / quadratic_forms(
        gradients, fit.dispersion * fit.bread
    )
    is_affected = (shares > _MUCH_NEGLECTED) & (solution.basis.coordinates > 0)
    if is_affected.any():
        names = compress(problem.terms.names, solution.least_squares.estimable)
        yield Message(
            "The errors of {terms:listed} should be up to {share} larger: they take the groups' sds and "
            "correlations as known, and {count} groups leave those rough. {remedy} does not.",
            code="small_errors",
            terms=list(compress(names, is_affected)),
            share=percent(np.sqrt(1 + shares[is_affected].max()) - 1).text,
            count=fit.gls.products.n_groups,
            remedy=Option("se", "hc3"),
        )


def _far_intercept_notes(problem: Problem, solution: MixedSolution) -> Iterator[Message]:
    _, terms, stats = problem
    indices = solution.fit.design.effect_terms
    coordinates = terms.coordinates[indices]
    sds = np.sqrt(stats.centred_squares[coordinates] / stats.weight)
    is_far = (np.abs(stats.means[coordinates]) > _FAR_FROM_ZERO * sds) & (coordinates < stats.design.target)
    if solution.fit.rank and is_far.any():
        yield Message(
            "The groups' intercepts are at a value of 0 in {columns:listed}, far from the rows, so their sd "
            "and order say little. Subtract a typical value first.",
            code="far_intercepts",
            columns=[terms.names[index] for index in indices[is_far].tolist()],
        )


def _contextual_notes(problem: Problem, solution: MixedSolution) -> Iterator[Message]:
    _, terms, stats = problem
    group = solution.fit.design.group.name
    estimable = np.flatnonzero(solution.least_squares.estimable)
    units = term_units(stats, terms)
    ratio_of = stats.family.ratio_of

    for slopes in differing_slopes(solution.fit)[:_MOST_CONTRASTED]:
        index = estimable[slopes.coefficient]
        yield Message(
            "The slope of {term!r} is {within} within the groups of {column!r} and {between} between them"
            "{scale}, and the estimate blends the two. For the first alone, use {remedy}; for both, add each "
            "group's mean of it as a feature.",
            code="within_between",
            term=terms.names[index],
            within=number(slopes.within * units[index], 3),
            between=number(slopes.between * units[index], 3),
            scale=f", in log {ratio_of}" if ratio_of else "",
            column=group,
            remedy=Option("absorb", group),
        )
