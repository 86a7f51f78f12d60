"""Chained equations: a Gibbs sampler that redraws each column's missing values from all the others.

Each step is a Bayesian linear regression, whose cross-products are updated from the redrawn rows alone.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from covary._numeric.arrays import Array, Integers, Matrix, Vector
from covary._numeric.linalg.cholesky import invert_triangle

_BURN_IN = 8
_SWEEPS_BETWEEN = 3
"""So that one imputation all but forgets the last."""
_RIDGE = 1.0
"""One made-up row at 0 for each standardised predictor. It matters only where rows are few."""
_DONORS = 5
"""A row takes the value of one of this many donors with the nearest predictions."""
_RESIDUAL_BANDS = 5
_LEAST_ROWS_A_BAND = 50
"""A row takes its residual from among rows with like predictions, so an uneven spread is kept."""
_LEAST_CHANCE = 1e-3
_POOL_ROWS = 20_000
"""Residuals and donors come from a fresh sample of this many observed rows, not from them all."""
_DONORS_A_MISSING_ROW = 4


@dataclass(frozen=True, eq=False, kw_only=True)
class Incomplete:
    """A column with missing values, as a span of the incomplete predictors."""

    span: slice
    observed: Integers
    missing: Integers
    uses_donors: bool
    """Whether a missing value must be one that some row has. Otherwise any number may be drawn."""
    codes: Integers | None = None
    """For a category: each row's level. The span has a dummy for each level, and sums to 1."""


class _Regression(NamedTuple):
    pool: Integers
    """Observed rows: all, or a sample."""
    fitted: Matrix
    """Of the pool, by least squares. This and the next are rows × the span's columns."""
    drawn: Matrix
    """Of the missing rows, with coefficients drawn from their posterior."""
    residual_scale: Vector
    """What turns the fitted residuals into draws of the errors."""


class Chain:
    """The predictors are the `incomplete` ones, which it changes, and then the `complete`, with ones first.

    Both are rows × predictors.
    """

    def __init__(
        self, incomplete: Matrix, complete: Matrix, columns: Sequence[Incomplete], rng: np.random.Generator
    ) -> None:
        self._incomplete = incomplete
        self._complete = complete
        self._columns = columns
        self._rng = rng
        for column in columns:
            donors = rng.choice(column.observed, len(column.missing))
            incomplete[column.missing, column.span] = incomplete[donors, column.span]

        across = incomplete.T @ complete
        self._products = np.block([[incomplete.T @ incomplete, across], [across.T, complete.T @ complete]])
        self._ridge = np.where(np.arange(len(self._products)) == incomplete.shape[1], 0.0, _RIDGE)
        self._residual_df: dict[Incomplete, float] = {}

    def imputations(self, count: int) -> Iterator[list[Array]]:
        """Each gives, for every column, its missing rows' donors, or else their values."""
        for sweep in range(1, _BURN_IN + _SWEEPS_BETWEEN * (count - 1) + 1):
            draws = [self._redraw(column) for column in self._columns]
            if sweep >= _BURN_IN and (sweep - _BURN_IN) % _SWEEPS_BETWEEN == 0:
                yield draws

    def _redraw(self, column: Incomplete) -> Array:
        rows = np.hstack([part.take(column.missing, axis=0) for part in (self._incomplete, self._complete)])
        observed_products = self._products[column.span] - rows[:, column.span].T @ rows
        regression = self._regress(column, rows, observed_products)

        draws: Array
        if column.uses_donors:
            draws = regression.pool[self._choose_donors(column, regression)]
            rows[:, column.span] = self._incomplete[draws, column.span]
        else:
            draws = self._draw_values(column, regression)
            rows[:, column.span.start] = draws

        self._incomplete[column.missing, column.span] = rows[:, column.span]
        changed = observed_products + rows[:, column.span].T @ rows
        self._products[column.span] = changed
        self._products[:, column.span] = changed.T
        return draws

    def _regress(self, column: Incomplete, missing_rows: Matrix, products: Matrix) -> _Regression:
        """`products` are those of the span's columns with all the others, over the observed rows."""
        from scipy.linalg.blas import dtrsm

        factor = self._factor_of_others(column, missing_rows)
        with_others = products.T.copy(order="F")
        with_others[column.span] = 0
        projected = dtrsm(1.0, factor, with_others, lower=1)

        rss = np.maximum(products[:, column.span].diagonal() - (projected**2).sum(axis=0), 0)
        inflation = 1 / self._rng.chisquare(self._df(column, factor), len(rss))
        noise = self._rng.standard_normal(projected.shape) * np.sqrt(rss * inflation)
        noise[column.span] = 0

        estimated = dtrsm(1.0, factor, projected, lower=1, trans_a=1)
        drawn = dtrsm(1.0, factor, projected + noise, lower=1, trans_a=1)
        return _Regression(
            *self._fitted_pool(column, estimated),
            drawn=missing_rows @ drawn,
            residual_scale=np.sqrt(len(column.observed) * inflation),
        )

    def _fitted_pool(self, column: Incomplete, coefficients: Matrix) -> tuple[Integers, Matrix]:
        """The rows that lend their residuals or their values, and their predictions."""
        of_incomplete, of_complete = np.split(coefficients, [self._incomplete.shape[1]])

        def predicted(rows: Integers | slice) -> Matrix:
            return self._incomplete[rows] @ of_incomplete + self._complete[rows] @ of_complete

        size = max(_POOL_ROWS, _DONORS_A_MISSING_ROW * len(column.missing) if column.uses_donors else 0)
        if len(column.observed) <= 2 * size:
            return column.observed, predicted(slice(None)).take(column.observed, axis=0)
        pool = np.sort(self._rng.choice(column.observed, size, replace=False, shuffle=False))
        return pool, predicted(pool)

    def _factor_of_others(self, column: Incomplete, missing_rows: Matrix) -> Matrix:
        """The Cholesky factor of the coefficients' precision, in the lower triangle.

        The span keeps its place, with nothing but the ridge, which spares a copy of the rest.
        """
        from scipy.linalg.blas import dsyrk
        from scipy.linalg.lapack import dpotrf

        precision = dsyrk(-1.0, missing_rows.T, beta=1.0, c=self._products.T, lower=1)
        precision[column.span] = 0
        precision[:, column.span] = 0
        np.einsum("ii->i", precision)[:] += self._ridge
        factor, failed = dpotrf(precision, lower=1, overwrite_a=1, clean=0)
        assert not failed  # The ridge sees to it.
        return factor

    def _df(self, column: Incomplete, factor: Matrix) -> float:
        """The observed rows less the trace of the hat matrix. Redrawing hardly moves it, so it is kept."""
        if column not in self._residual_df:
            root = invert_triangle(np.tril(factor))
            df_used = len(root) - np.sum(root**2, axis=0) @ self._ridge
            self._residual_df[column] = max(len(column.observed) - df_used, 1.0)
        return self._residual_df[column]

    def _draw_values(self, column: Incomplete, regression: _Regression) -> Vector:
        """The prediction plus a like row's residual. Unlike a donor's value, it can go beyond those seen."""
        fitted = regression.fitted[:, 0]
        drawn = regression.drawn[:, 0]
        n_bands = int(np.clip(len(fitted) // _LEAST_ROWS_A_BAND, 1, _RESIDUAL_BANDS))
        ends = np.arange(n_bands + 1) * len(fitted) // n_bands
        order = np.argsort(fitted)

        sizes = np.diff(ends)
        residuals = (self._incomplete[regression.pool, column.span.start] - fitted).take(order)
        # A band's mean residual is chance, which every imputation would share and none would show.
        band_means = np.add.reduceat(residuals, ends[:-1]) / sizes

        bands = fitted[order[ends[1:-1]]].searchsorted(drawn)
        donors = ends[bands] + (self._rng.random(len(drawn)) * sizes[bands]).astype(np.intp)
        return drawn + regression.residual_scale[0] * (residuals[donors] - band_means[bands])

    def _choose_donors(self, column: Incomplete, regression: _Regression) -> Integers:
        """Indices among the pool. A category is matched level by level, against those left."""
        fitted = regression.fitted
        drawn = regression.drawn
        if column.codes is None:
            return self._match(fitted[:, 0], drawn[:, 0])

        codes = column.codes[regression.pool]
        donor_chances = _chances_among_the_rest(fitted)
        chances = _chances_among_the_rest(drawn)
        donors = np.empty(len(drawn), np.intp)
        left = np.arange(len(fitted))
        waiting = np.arange(len(drawn))
        for level in range(fitted.shape[1] - 1):
            donors[waiting] = left[self._match(donor_chances[left, level], chances[waiting, level])]
            waiting = waiting[codes[donors[waiting]] > level]
            left = left[codes[left] > level]
            if not len(waiting):
                break
        return donors

    def _match(self, donor_scores: Vector, scores: Vector) -> Integers:
        """Predictive mean matching. Donors that tie are all as likely, however many they are."""
        order = np.argsort(donor_scores)
        ranked = donor_scores[order]
        n_donors = min(_DONORS, len(ranked))

        above = ranked.searchsorted(scores).clip(max=len(ranked) - 1)
        below = (above - 1).clip(min=0)
        nearest = np.where(scores - ranked[below] < ranked[above] - scores, below, above)
        first = (nearest - n_donors // 2).clip(0, len(ranked) - n_donors)
        starts = ranked.searchsorted(ranked[nearest])
        stops = ranked.searchsorted(ranked[nearest], "right")

        is_few = stops - starts < n_donors
        starts = np.where(is_few, first, starts)
        sizes = np.where(is_few, n_donors, stops - starts)
        return order[starts + (self._rng.random(len(scores)) * sizes).astype(np.intp)]


def _chances_among_the_rest(predictions: Matrix) -> Matrix:
    """A score for each level against the later ones. The first is its plain prediction."""
    rest = np.cumsum(predictions[:, ::-1].clip(min=_LEAST_CHANCE), axis=1)[:, ::-1]
    rest[:, 0] = 1
    return predictions / rest
