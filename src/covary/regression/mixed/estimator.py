"""Fit a mixed model, and read one back from its file."""

import math
from dataclasses import replace

import numpy as np

from covary._io.typed_json import decode
from covary._numeric.arrays import Matrix
from covary._numeric.inference import chi2_p, f_p
from covary.regression.assembly.common import term_units
from covary.regression.assembly.unpenalised import unpenalised_model
from covary.regression.estimates import Estimates, JointTest
from covary.regression.fit.problem import Problem
from covary.regression.fit.unpenalised import fit_unpenalised
from covary.regression.mixed import refusals, schema
from covary.regression.mixed.design import MixedDesign, mixed_design
from covary.regression.mixed.effects import ShrunkenEffects, shrunken_effects
from covary.regression.mixed.generalised import fit_generalised
from covary.regression.mixed.linear import fit_linear
from covary.regression.mixed.model import EffectTerms, with_groups, with_saved_groups
from covary.regression.mixed.notes import mixed_notes
from covary.regression.mixed.satterthwaite import Satterthwaite
from covary.regression.mixed.solution import MixedSolution
from covary.regression.mixed.variance import (
    allowing_for_few_groups,
    clustered_variance,
    model_variance,
    satterthwaite,
)
from covary.regression.model import Model
from covary.regression.terms import INTERCEPT


def fit(problem: Problem) -> Model:
    specification, terms, stats = problem
    refusals.check_options(problem)
    plain = fit_unpenalised(stats, terms)
    design = mixed_design(problem, plain)
    fitted = (fit_linear if stats.family.is_least_squares else fit_generalised)(problem, design, plain)

    is_classical = specification.se_kind == "classical"
    degrees = satterthwaite(fitted)
    variance = model_variance(fitted, degrees) if is_classical else clustered_variance(problem, fitted)
    if is_classical and specification.options.se is None and not stats.family.is_least_squares:
        variance = allowing_for_few_groups(variance, fitted)
    is_overdispersed = fitted.overdispersion > 1 and not (is_classical or stats.family.predicts_class)
    overdispersion = fitted.overdispersion if is_overdispersed else 1.0
    effects = shrunken_effects(fitted, variance.vcov, overdispersion)

    solution = MixedSolution.of(fitted, plain, effects)
    model = unpenalised_model(problem, solution, variance, solution.goodness(problem))
    if is_classical:
        model = _with_joint_tests(model, solution, variance.vcov, degrees)
    model = replace(
        _with_full_smearing(model, solution, effects),
        icc=fitted.icc,
        group_p=fitted.p_of_groups(overdispersion),
        notes=[*model.notes, *mixed_notes(problem, solution, overdispersion)],
    )
    return with_groups(model, effects, _effect_terms(problem, design), fitted.sd_error)


def restore(model: Model, content: dict[str, object]) -> Model:
    return with_saved_groups(model, decode(schema.Groups, content))


def _with_joint_tests(model: Model, solution: MixedSolution, vcov: Matrix, degrees: Satterthwaite) -> Model:
    """Wald's F for each feature and for all, on Satterthwaite's df for several terms."""
    gradients = np.zeros((len(model.terms), len(solution.coefficients)))
    gradients[solution.least_squares.estimable] = solution.basis.to_terms(np.eye(len(solution.coefficients)))
    is_known = np.isfinite(model.estimate)

    def with_df(test: JointTest, weights: Matrix) -> JointTest:
        if math.isnan(test.statistic):
            return test
        df = degrees.joint_df(weights)
        p = chi2_p(test.statistic * test.df, test.df) if math.isinf(df) else f_p(test.statistic, test.df, df)
        return replace(test, p=float(p))

    tests = {
        name: with_df(test, gradients[model._spans[name]][is_known[model._spans[name]]])
        if test.df > 1
        else test
        for name, test in model.tests.items()
    }

    # All the slopes span the same space in the basis, where they are well conditioned.
    slopes = np.flatnonzero(~solution.is_separated & (solution.basis.coordinates > 0))
    in_basis = Estimates([], solution.coefficients, vcov)
    (overall,) = in_basis.joint_tests({"all": slopes.tolist()}).values()
    overall = with_df(
        overall, np.eye(len(vcov))[slopes] / in_basis.se[slopes, None]
    )  # So that no units matter.
    f = overall.statistic if model._family.is_least_squares else math.nan
    return replace(model, tests=tests, f=f, model_p=overall.p)


def _with_full_smearing(model: Model, solution: MixedSolution, effects: ShrunkenEffects) -> Model:
    """Residuals within groups lack the variance that the shrunken effects took from them."""
    predictor = model._predictor
    if predictor.smearing is None:
        return model
    products = solution.fit.gls.products
    squares = np.einsum("kag,abg,kbg->", products.root, effects.variances[:, :, :-1], products.root)
    lost = squares / products.weights.sum() * predictor.unit[-1] ** 2
    return replace(model, _predictor=replace(predictor, smearing=predictor.smearing * math.exp(lost / 2)))


def _effect_terms(problem: Problem, design: MixedDesign) -> EffectTerms:
    _, terms, stats = problem
    slopes = design.effect_terms
    combinations = design.random[:, np.append(0, terms.coordinates[slopes])].T
    combinations[0] -= design.random @ design.basis.reader.coordinate_origins
    return EffectTerms(
        names=[INTERCEPT, *(terms.names[index] for index in slopes.tolist())],
        combinations=combinations,
        units=np.append(stats.reader.target_unit, term_units(stats, terms)[slopes]),
    )
