"""The incidental-parameter bias of a logistic fit: with T rows a level, slopes are about 1 ÷ T too large.

Linear and Poisson fits have none. It is estimated as by Fernández-Val and Weidner (2016), and is left alone
while it is too small to spoil an interval.
"""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from covary._encode.design.rows import DesignRows
from covary._numeric.arrays import Matrix, Vector
from covary._summaries.level_totals import LevelTotals
from covary.regression.absorbed.conditional import fit_conditionally
from covary.regression.absorbed.errors import dispersion_of, estimating_equations
from covary.regression.absorbed.irls import maximise
from covary.regression.absorbed.layout import Levels
from covary.regression.absorbed.solution import WithinFit
from covary.regression.inference.equations import RowScores, precision_weights
from covary.regression.variance import SamplingVariance

HARMLESS = 0.4
"""In standard errors. With this much bias, a 95% interval still covers 93% of the time."""
_NEGLIGIBLE = 0.15
"""The same for what the other columns leave in a conditional fit."""
_SLIGHT = 0.1
"""As a share of the slopes. Below it the analytic correction leaves under 1% of them, for far less work."""


class Correction(NamedTuple):
    fit: WithinFit
    method: str
    """conditional or analytic; or "separated", if the fit had to be left as it was."""
    plain_slopes: Vector
    """Of maximum likelihood."""
    is_sufficient: bool
    """Whether the bias that is left should be harmless."""
    variance: SamplingVariance | None = None
    """The conditional fit's own."""

    @property
    def is_applied(self) -> bool:
        return self.method != "separated"


def correct_bias(fit: WithinFit, se_kind: str) -> Correction | None:
    """None if the fit needs no correction."""
    if not (fit.stats.family.predicts_class and fit.is_estimable.any()):
        return None
    by_column = _bias_by_column(fit)
    bias = by_column.sum(axis=0)
    se = np.sqrt(dispersion_of(fit) * fit.bread.diagonal())
    if (np.abs(bias) <= HARMLESS * se).all():
        return None
    if fit.is_separated.any():
        return Correction(fit, "separated", fit.slopes, is_sufficient=False)
    plain = fit.slopes[fit.is_estimable]

    is_slight = _share(bias, plain, se) < _SLIGHT and _is_sufficient(bias, plain, se)
    conditional = None if is_slight else fit_conditionally(fit, se_kind)
    if conditional:
        bias = by_column[1:].sum(axis=0)
        if (np.abs(bias) <= _NEGLIGIBLE * se).all():
            bias = np.zeros_like(bias)
    slopes = fit.slopes.copy()
    slopes[fit.is_estimable] += conditional.change - bias if conditional else -bias

    return Correction(
        fit=maximise(replace(fit, slopes=slopes), moves_slopes=False),
        method="conditional" if conditional else "analytic",
        plain_slopes=fit.slopes,
        is_sufficient=_is_sufficient(bias, plain, se),
        variance=conditional.variance if conditional else None,
    )


def _share(bias: Vector, slopes: Vector, se: Vector) -> float:
    return float(np.linalg.norm(bias / se) / np.linalg.norm(slopes / se))


def _is_sufficient(bias: Vector, slopes: Vector, se: Vector) -> bool:
    """The analytic correction is right to the first order, so it leaves about its own share of itself."""
    return bool((_share(bias, slopes, se) * np.abs(bias) <= HARMLESS * se).all())


def _bias_by_column(fit: WithinFit) -> Matrix:
    """Absorbed columns × estimable terms. It costs a pass."""
    levels = fit.census.levels
    equations = estimating_equations(fit, np.empty((0, levels.count)))
    summarise = partial(_skewness_sums, equations.row_scores, levels, fit.census.weights_are_counts)
    sums = equations.summarise(summarise, "Measuring bias").sums()

    # The error in each level's effect has a variance, which the link's curvature turns into a drift.
    effect_variances = sums[-1] * fit.solver.inverse_weights**2
    drifts = [sums[:-1, span.start : span.stop] @ effect_variances[span] for span in levels.spans]
    return -np.array(drifts) @ fit.bread / 2


def _skewness_sums(row_scores: RowScores, levels: Levels, are_counts: bool, rows: DesignRows) -> LevelTotals:
    """By level: the demeaned terms times μ″, and then the variance of the score."""
    scored, residual = row_scores.scores(rows)
    mean = rows.target - residual
    variance = rows.weighted(mean * (1 - mean))
    values = scored.values * (variance * (1 - 2 * mean))
    values[-1] = variance * precision_weights(rows, are_counts)
    return LevelTotals.of(levels.count, levels.codes(rows), values)
