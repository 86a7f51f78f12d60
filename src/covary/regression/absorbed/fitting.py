"""Fit the slopes and the absorbed effects of a linear, logistic or Poisson model."""

from dataclasses import replace
from functools import partial

import numpy as np

from covary._numeric.arrays import Integers
from covary._numeric.linalg.cholesky import pivoted_cholesky
from covary.errors import CovaryError
from covary.regression.absorbed.census import LevelCensus, take_census
from covary.regression.absorbed.irls import maximise, starting_response
from covary.regression.absorbed.solution import WithinFit
from covary.regression.absorbed.within import Within, demean
from covary.regression.fit.first_pass import SufficientStats

_EXACT = 1e-13
"""Under this share of the target's variation within the levels, the residuals are rounding."""


def fit_within(stats: SufficientStats, coordinates: Integers) -> WithinFit:
    """For these coordinates of the design, which leave out the intercept."""
    census = take_census(stats)
    if stats.family.is_least_squares:
        return least_squares(stats, census, demean(stats, census, coordinates))

    response = partial(starting_response, stats.glm, census.peeling, stats.target_totals.mean)
    first_step = least_squares(stats, census, demean(stats, census, coordinates, response))
    return maximise(replace(first_step, within_deviance=np.nan))


def least_squares(stats: SufficientStats, census: LevelCensus, within: Within) -> WithinFit:
    """The demeaned target on the demeaned terms, which gives the slopes of the fit with dummies."""
    cholesky = pivoted_cholesky(within.products)
    aliasing = cholesky.first(len(within.products) - 1)
    _check_rows(census, int(aliasing.independent.sum()))

    squares = within.products[-1, -1]
    rss = cholesky.unexplained[-1] if aliasing.independent.any() else squares
    if rss <= _EXACT * squares:
        rss = 0.0
    effects = within.projection.effects.copy()
    effects[-1] *= -1
    return WithinFit(
        stats=stats,
        census=census,
        projection=replace(within.projection, effects=effects),
        solver=within.solver,
        slopes=-cholesky.residuals[-1, :-1],
        information=within.products[:-1, :-1],
        aliasing=aliasing,
        is_estimable=aliasing.independent,
        is_separated=np.zeros(len(aliasing.independent), bool),
        deviance=rss,
        pearson=rss,
        within_deviance=squares,
    )


def _check_rows(census: LevelCensus, n_terms: int) -> None:
    if census.n <= census.df_used + n_terms:
        raise CovaryError(
            "Too few rows: the {rows:counted row} that can be compared within {columns:listed} cannot give "
            "{effects:counted effect}, {terms:counted slope} and their errors. "
            "Absorb wider groups, name fewer features, or add rows.",
            code="too_few_rows",
            rows=census.n,
            columns=census.levels.names,
            effects=census.df_used,
            terms=n_terms,
        )
