"""What every model states, with or without a penalty."""

from dataclasses import replace

import numpy as np

from covary._data.column import Level
from covary._encode.design.rows import DesignRows
from covary._numeric.arrays import Array, Vector
from covary._summaries.summary import Total
from covary.errors import CovaryError
from covary.regression.assembly.notes import data_notes
from covary.regression.families.records import GoodnessOfFit
from covary.regression.fit.first_pass import SufficientStats
from covary.regression.fit.problem import Problem
from covary.regression.fit.solution import Solution
from covary.regression.fit.state import FitState
from covary.regression.model import Model
from covary.regression.results.predictor import Predictor
from covary.regression.terms import Terms

RARE_ROWS = 10
_RARE_SHARE = 10
"""A rare level also has under one row in this many, so that a tiny table's levels are not all rare."""
_LARGEST_UNIT = 1e305


def plain_model(
    problem: Problem, solution: Solution, goodness: GoodnessOfFit, *, estimate: Vector, standardized: Vector
) -> Model:
    """A model without errors, tests or a penalty's attributes."""
    specification, terms, stats = problem
    return Model(
        target=specification.target.name,
        family=specification.family.name,
        features=list(terms.spans),
        terms=list(terms.names),
        estimate=estimate,
        se=np.full(len(estimate), np.nan),
        standardized=standardized,
        se_kind=specification.se_kind,
        confidence=specification.options.confidence,
        reference=dict(terms.reference),
        positive=_positive_level(stats),
        log_target=specification.log_target,
        n=stats.n,
        dropped=stats.n_read - stats.n_used,
        gaps=stats.n_missing,
        r2=goodness.r2,
        deviance=goodness.deviance,
        null_deviance=goodness.null_deviance,
        df_residual=goodness.df_residual,
        sigma=goodness.sigma,
        adj_r2=goodness.adj_r2,
        f=goodness.f,
        model_p=goodness.model_p,
        aic=goodness.aic,
        dispersion=goodness.dispersion,
        rare_levels=_rare_levels(stats),
        skipped=dict(specification.skipped),
        notes=[*specification.notes, *data_notes(stats, terms)],
        _library=stats.source.library,
        _spans=terms.spans,
        _predictor=_predictor(stats, solution),
        _specification=specification,
        _fit_state=FitState(stats, terms, solution),
    )


def term_units(stats: SufficientStats, terms: Terms) -> Vector:
    """What turns each coefficient from the reader's units into the user's."""
    with np.errstate(over="ignore"):
        units = stats.reader.target_unit / stats.reader.coordinate_units[terms.coordinates]

    in_range = (units > 1 / _LARGEST_UNIT) & (units < _LARGEST_UNIT)
    if not in_range.all():
        raise CovaryError(
            "The estimate for {term!r} is beyond what a float can hold. Rescale it or the target.",
            code="overflow",
            term=terms.names[int(in_range.argmin())],
        )
    return units


def standardize(stats: SufficientStats, terms: Terms, coefficients: Array) -> Array:
    """From coefficients in the reader's units, with terms on the last axis. The intercept's is NaN."""
    divisor = stats.family.standardizing_squares(stats.target_squares, stats.weight, stats.n)
    sd = np.sqrt(stats.centred_squares[terms.coordinates] / divisor)
    return np.where(terms.coordinates > 0, coefficients * sd, np.nan)


def _positive_level(stats: SufficientStats) -> Level | None:
    target = stats.roles.target
    is_coded = target.kind == "binary" and target.labelled
    return target.levels[1] if is_coded or stats.family.predicts_class else None


def _rare_levels(stats: SufficientStats) -> dict[str, int]:
    rare = {}
    for category in stats.design.categories:
        sizes = stats.level_sizes[stats.design.spans[category]]
        is_rare = (sizes > 0) & (sizes < min(RARE_ROWS, sizes.sum() / _RARE_SHARE))
        for index in np.flatnonzero(is_rare).tolist():
            rare[category.term(category.levels[index])] = int(np.ceil(sizes[index]))
    return rare


def _predictor(stats: SufficientStats, solution: Solution) -> Predictor:
    design = stats.design
    basis = solution.basis
    is_level = np.arange(design.size) > design.target
    predictor = Predictor(
        design=design,
        family=stats.family,
        exposure=stats.roles.exposure,
        layout=stats.source.names,
        by_position=stats.source.library == "numpy",
        unit=basis.reader.unit,
        origin=basis.reader.origin,
        mix=basis.mix,
        coordinates=basis.coordinates,
        coefficients=solution.coefficients,
        is_absent=is_level & (stats.level_counts == 0),
    )
    return _with_smearing(predictor, stats, solution) if stats.roles.log_target else predictor


def _with_smearing(predictor: Predictor, stats: SufficientStats, solution: Solution) -> Predictor:
    """With Duan's factor, which costs a pass."""
    coefficients = solution.basis.embed(solution.coefficients)

    def summarise(rows: DesignRows) -> Total:
        residuals = rows.target - rows.linear_predictor(coefficients)
        factors = np.exp(residuals)
        with np.errstate(over="ignore"):
            return Total(rows.weighted(np.array([factors, factors**2, residuals**2])).sum(axis=1))

    means = solution.basis.fold(stats.source, summarise, "Summing residuals").value / stats.weight
    factor, mean_square, residual_variance = means.tolist()
    # The intercept's own error already allows for the variance of the residuals.
    excess = max(mean_square / factor / factor - 1 - residual_variance, 0.0)
    return replace(predictor, smearing=factor, smearing_variance=excess / stats.n)
