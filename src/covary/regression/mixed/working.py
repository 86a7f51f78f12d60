"""The working of a mixed model, with the user's own numbers."""

import numpy as np

from covary._display.blocks import Block, Formula, Grid
from covary._display.result import Working
from covary.regression.display.normal_equations import DIGITS, figure
from covary.regression.display.tables import coefficient_grid
from covary.regression.fit.state import FitState
from covary.regression.mixed.display import mixed_heading, variation_grid
from covary.regression.mixed.fit import MixedFit
from covary.regression.mixed.solution import MixedSolution
from covary.regression.results.numbers import ModelResults

_GROUPS_SHOWN = 6
_LINEAR = Formula(
    "y = Σ b x + Σ u z + e, where a group's effects u and a row's error e are normal",
    r"y = \sum b_j x_j + \sum u_k z_k + e, \quad u \sim N(0, \Psi), \quad e \sim N(0, \sigma^2)",
)
_GLS = Formula(
    "b = (XᵀV⁻¹X)⁻¹ XᵀV⁻¹y, where V = ZΨZᵀ + σ²I",
    r"b = (X^T V^{-1} X)^{-1} X^T V^{-1} y, \quad V = Z \Psi Z^T + \sigma^2 I",
)
_MARGINAL = Formula(
    "likelihood = Π over groups of ∫ P(its rows | Σ b x + u) · normal(u; 0, sd²) du",
    r"L = \prod_g \int \prod_{i \in g} P\left(y_i \mid \sum b_j x_{ij} + u\right) N(u; 0, \tau^2) \, du",
)


def mixed_working(model: ModelResults, state: FitState) -> Working:
    assert isinstance(state.solution, MixedSolution)
    fit = state.solution.fit
    unit = state.stats.reader.target_unit
    return Working(
        [
            mixed_heading(model),
            *_method(model, fit),
            variation_grid(model),
            _icc(model, fit, unit),
            *_shrinkage(model, fit, unit),
            _errors(model),
            coefficient_grid(model, as_ratios=False),
            "How to read it: a coefficient compares rows whose groups have the same effects, with the other "
            "terms held fixed. That is an association, and shows no cause.",
        ]
    )


def _method(model: ModelResults, fit: MixedFit) -> list[Block]:
    rise = f"Twice the log-likelihood is {figure(fit.test_statistic)} higher than with no group variance, at:"
    if model._family.is_least_squares:
        return [
            _LINEAR,
            "The z are 1 and any terms whose slopes vary. Given the variances, b is by generalised least "
            "squares:",
            _GLS,
            f"No formula gives the variances. A search maximises their restricted likelihood (REML). {rise}",
        ]
    return [
        *fit.design.family.working(),
        "Each group adds its own effect u to Σ b x. It is unknown, so the likelihood averages over it:",
        _MARGINAL,
        f"Adaptive quadrature works out each integral, and Newton's method finds the maximum. {rise}",
    ]


def _icc(model: ModelResults, fit: MixedFit, unit: float) -> str:
    between = figure(float(fit.group_variance) * unit * unit)
    within = figure(float(fit.row_variance) * unit * unit)
    ratio = f"ICC = between ÷ (between + within) = {between} ÷ ({between} + {within}) = {figure(model.icc)}"
    if not model._family.is_least_squares:
        return f"{ratio}, where within is the family's own variance in log {model._family.ratio_of}."
    if len(model.group_sd) > 1:
        return f"{ratio}, where between is the variance of Σ u z, averaged over the rows."
    return ratio


def _shrinkage(model: ModelResults, fit: MixedFit, unit: float) -> list[Block]:
    """From the smallest group to the largest. With slopes, no one factor shrinks an effect."""
    effects = model.group_effects
    if effects is None or effects.slopes or not fit.rank:
        return []

    weights = fit.gls.products.weights
    own_variances = fit.dispersion / weights
    kept = fit.group_variance / (fit.group_variance + own_variances)
    columns = [effects.n, effects.estimate / kept, np.sqrt(own_variances) * unit, kept, effects.estimate]
    shown = np.linspace(0, len(weights) - 1, min(len(weights), _GROUPS_SHOWN)).round().astype(int)
    rows = [
        [str(effects.groups[index]), *(values[index] for values in columns)]
        for index in np.argsort(weights, kind="stable")[shown]
    ]
    return [
        "A group's own estimate is the mean of what the features leave in its rows. Its effect keeps the "
        "share sd² ÷ (sd² + se²) of that. From the group that says least to the one that says most:",
        Grid([effects.column, "n", "own estimate", "se", "share kept", "effect"], rows, DIGITS),
    ]


def _errors(model: ModelResults) -> str:
    if model.clusters:
        return f"The errors come from how much each of {model.clusters:,} clusters moves the estimates:"
    return (
        "The errors rest on estimated variances, so each test has Satterthwaite's df = 2v² ÷ Var(v), where v "
        "is its se². A term that is constant within groups has about as many as there are groups:"
    )
