"""Fit a logistic model given the count of events in each level of the largest column (Chamberlain 1980).

The slopes are then consistent however few rows a level has. The other columns' levels are parameters.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from covary._encode.design.rows import DesignRows
from covary._numeric.arrays import Matrix, Vector
from covary._numeric.memory import memory_limit
from covary._summaries.summary import Total
from covary.regression.absorbed.errors import estimating_equations, leading
from covary.regression.absorbed.solution import WithinFit
from covary.regression.absorbed.spanning import directions_beyond
from covary.regression.absorbed.strata import ConditionalLikelihood, Strata
from covary.regression.fit.newton import maximise
from covary.regression.inference.equations import EstimatingEquations, RowScores, ScaledRows
from covary.regression.inference.sandwich import sampling_variance
from covary.regression.variance import SamplingVariance

_TOLERANCE = 1e-9
_ROUNDING = 1e-12
_COPIES_HELD = 10
"""With room to spare. Rows that would not fit so often are left where they are."""


class ConditionalFit(NamedTuple):
    change: Vector
    """To the estimable slopes."""
    variance: SamplingVariance


def fit_conditionally(fit: WithinFit, se_kind: str) -> ConditionalFit | None:
    """It brings the kept rows into memory. None if they are weighted or too many, or it finds no maximum."""
    census = fit.census
    weights = fit.stats.roles.weights
    if weights.column and not weights.are_counts:
        return None
    directions = directions_beyond(fit, np.arange(len(census.levels.columns)) == 0)
    if directions is None:
        return None
    width = len(fit.bread) + len(directions)
    if _COPIES_HELD * 8 * census.n * (width + 1) > memory_limit():
        return None

    equations = estimating_equations(fit, directions)
    rows = _gathered(equations, census.levels.names[0])
    if rows is None:
        return None
    codes = rows.role_codes[census.levels.names[0]]
    strata = Strata(np.flatnonzero(np.diff(codes, prepend=-1, append=-1)), rows.target)
    if not strata.is_affordable(width):
        return None

    assert rows.offset is not None
    likelihood = ConditionalLikelihood(strata, np.ascontiguousarray(rows.values[:-1].T), rows.offset)
    no_slopes = np.append(-fit.slopes[fit.is_estimable], np.zeros(len(directions)))
    null_deviance = likelihood.evaluate(no_slopes).deviance
    optimum = maximise(
        likelihood,
        no_slopes * len(strata.sizes) / rows.count,  # Maximum likelihood overshoots by about one row a level.
        fallback=no_slopes,
        fallback_deviance=null_deviance,
        noise=_ROUNDING * max(null_deviance, rows.count),
        tolerance=_TOLERANCE,
    )
    if optimum.inverse_information is None:
        return None

    _, chances = likelihood.evaluate_rows(optimum.coefficients)
    variance = _variance(equations, se_kind, _scored(rows, strata, chances), optimum.inverse_information)
    return ConditionalFit(optimum.coefficients[: len(fit.bread)], leading(variance, len(fit.bread)))


def _gathered(equations: EstimatingEquations, name: str) -> DesignRows | None:
    """The parameters' values, with the present fit as an offset, in the order of this column's levels.

    A row is repeated as often as its weight says. None if a weight is not whole.
    """
    parts = equations.summarise(partial(_with_log_odds, equations.row_scores), "Gathering rows").value
    rows = DesignRows(
        values=np.hstack([part.values for part in parts]),
        codes=np.empty((0, sum(part.count for part in parts)), np.int32),
        n_numeric=parts[0].n_numeric,
        offset=np.concatenate([part.offset for part in parts]),
        role_codes={
            role: np.concatenate([part.role_codes[role] for part in parts]) for role in parts[0].role_codes
        },
    )
    order = np.argsort(rows.role_codes[name], kind="stable")
    if parts[0].weights is None:
        return rows.take(order)
    repeats = np.concatenate([part.weights for part in parts])[order]
    return None if (repeats % 1).any() else rows.take(np.repeat(order, repeats.astype(int)))


def _with_log_odds(row_scores: RowScores, rows: DesignRows) -> Total:
    scored, _ = row_scores.scores(rows)
    return Total([replace(rows, values=scored.values, n_numeric=scored.n_numeric, offset=scored.offset)])


@dataclass(frozen=True, eq=False)
class _ConditionalScores:
    """`RowScores` for the one batch that holds all the rows."""

    rows: DesignRows
    residuals: Vector
    weights: Vector

    def scores(self, rows: DesignRows) -> ScaledRows:
        return ScaledRows(rows, self.residuals)

    def information(self, rows: DesignRows) -> Sequence[ScaledRows]:
        return [ScaledRows(rows, self.weights)]


def _scored(rows: DesignRows, strata: Strata, chances: Vector) -> _ConditionalScores:
    """With the terms centred in each level, and Hájek's approximation to the information."""
    variances = np.maximum(chances * (1 - chances), np.finfo(float).tiny)
    level_variances = strata.sums(variances)
    centred = rows.values.copy()
    for term in centred[:-1]:
        term -= np.repeat(strata.sums(term * variances) / level_variances, strata.sizes)
    weights = variances * np.repeat(strata.sizes / (strata.sizes - 1), strata.sizes)
    return _ConditionalScores(replace(rows, values=centred), rows.target - chances, weights)


def _variance(
    equations: EstimatingEquations, se_kind: str, scores: _ConditionalScores, bread: Matrix
) -> SamplingVariance:
    """A row has no leverage of its own here, so HC3 without clusters gives way to HC1."""
    if se_kind == "hc3" and not equations.stats.roles.clusters:
        se_kind = "hc1"
    conditional = replace(
        equations, fold=lambda summarise, _: summarise(scores.rows), row_scores=scores, bread=bread
    )
    return sampling_variance(conditional, se_kind)
