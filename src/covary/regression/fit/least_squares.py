"""Solve the normal equations, with twice the precision wherever their conditioning calls for it."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from covary._encode.design.rows import DesignRows
from covary._numeric.arrays import Integers, Mask, Matrix, Vector
from covary._numeric.linalg.cholesky import PivotedCholesky, pivoted_cholesky
from covary._numeric.linalg.double_double import precise_pivoted_cholesky
from covary._summaries.gram import PreciseGram
from covary.regression.fit.first_pass import SufficientStats
from covary.regression.fit.reading import DesignReader
from covary.regression.terms import Terms

_SAFE_GROWTH = 1e5
"""Rounding errors may grow by this factor, which leaves 11 digits."""
_SLIGHT_GROWTH = 100
"""The same where a second pass is all but free."""
_CHEAP_OPERATIONS = 1e6
_MANY_TERMS = 1000
_FAR_FROM_ZERO = 1e3
"""In sds. Values about such an origin lie within a factor of two of it, so subtracting it is exact."""


@dataclass(frozen=True, eq=False)
class LeastSquares:
    """Everything is in the reader's units and from its origins, and the target comes last."""

    reader: DesignReader
    coordinates: Integers
    products: Matrix
    cholesky: PivotedCholesky
    intercept: float
    """For origins of 0. It is worked out at the solver's precision, as its parts may cancel."""

    @property
    def estimable(self) -> Mask:
        return self.cholesky.independent[:-1]

    @property
    def coefficients(self) -> Vector:
        """Of the estimable terms."""
        return -self.cholesky.residuals[-1, :-1][self.estimable]

    @property
    def rss(self) -> float:
        """Exactly 0 where the residuals are no more than the rounding of the inputs."""
        return float(self.cholesky.unexplained[-1]) if self.cholesky.independent[-1] else 0.0

    @cached_property
    def inverse_root(self) -> Matrix:
        return self.cholesky.first(len(self.estimable)).inverse_root()

    @cached_property
    def inverse(self) -> Matrix:
        """Of the estimable terms' cross-products."""
        return self.inverse_root.T @ self.inverse_root

    @cached_property
    def error_growth(self) -> float:
        """About the factor by which the overlap of the terms magnifies rounding errors."""
        return float((self.inverse.diagonal() * self.cholesky.total[:-1][self.estimable] - 1).sum())

    @property
    def is_collinear(self) -> bool:
        return self.error_growth > _SAFE_GROWTH


def is_pass_cheap(stats: SufficientStats, terms: Terms) -> bool:
    return stats.n_used * len(terms.names) ** 2 <= _CHEAP_OPERATIONS


def solve_least_squares(stats: SufficientStats, terms: Terms) -> LeastSquares:
    """By Cholesky's method, and if that would lose too many digits, again in double-double arithmetic."""
    if terms.has_intercept:
        reader = stats.reader
        products = stats.products
    else:
        reader = stats.reader.without_origins()
        products = stats.products_about_zero()
    coordinates = np.append(terms.coordinates, stats.design.target)
    products = products.take(coordinates, axis=0).take(coordinates, axis=1)

    cholesky = pivoted_cholesky(products)
    order: Integers = np.arange(len(coordinates))
    if not cholesky.independent[:-1].all():
        order = _finest_first(terms)
        cholesky = pivoted_cholesky(products[np.ix_(order, order)]).reordered(np.argsort(order))
    intercept = _intercept(cholesky, reader.coordinate_origins[coordinates])
    solved = LeastSquares(reader, coordinates, products, cholesky, intercept)

    # For other families this fit only finds the aliased terms and a start.
    is_final = stats.family.is_least_squares
    is_free = is_final and stats.source.in_memory and is_pass_cheap(stats, terms)
    if _is_accurate(solved, is_final, _SLIGHT_GROWTH if is_free else _SAFE_GROWTH):
        return solved
    return _solve_precisely(stats, solved, terms.has_intercept, order)


def _finest_first(terms: Terms) -> Integers:
    """An order of elimination in which a column that a category determines gives way, and no level does.

    Otherwise a school's size, beside the schools, would get an estimate that depends on the reference.
    """
    n_dummies = np.zeros(len(terms.names) + 1)
    for category in terms.design.categories:
        span = terms.spans[category.name]
        n_dummies[span] = len(span) if len(span) > 1 else 0
    if terms.has_intercept:
        n_dummies[0] = np.inf
    return np.argsort(-n_dummies, kind="stable")


def _intercept(cholesky: PivotedCholesky, origins: Vector) -> float:
    return -(cholesky.residuals[:, 0] - cholesky.residuals @ origins)[-1]


def _is_accurate(solved: LeastSquares, is_final: bool, most_growth: float) -> bool:
    cholesky = solved.cholesky
    may_be_aliased = ~solved.estimable & (cholesky.total[:-1] > 0)
    if len(may_be_aliased) > _MANY_TERMS:
        # Nested categories are common and their identities are exact, while a second look costs terms³.
        is_numeric = solved.coordinates[:-1] < solved.coordinates[-1]
        may_be_aliased &= is_numeric

    rss_cancels = is_final and cholesky.residuals[-1] ** 2 @ cholesky.total > most_growth * solved.rss
    return not (may_be_aliased.any() or rss_cancels or solved.error_growth > most_growth)


def _solve_precisely(
    stats: SufficientStats, rough: LeastSquares, has_intercept: bool, order: Integers
) -> LeastSquares:
    reader = rough.reader
    coordinates = rough.coordinates
    n_levels = stats.design.n_levels

    sd = np.sqrt(stats.centred_squares[1 : stats.design.target + 1] / stats.weight)
    is_far = np.abs(reader.origin) > _FAR_FROM_ZERO * sd
    exact_reader = replace(reader, origin=np.where(is_far, reader.origin, 0.0))
    exact_origins = exact_reader.coordinate_origins[coordinates]

    def summarise(rows: DesignRows) -> PreciseGram:
        return PreciseGram.of(rows.values, rows.codes, n_levels, rows.weights)

    gram = exact_reader.fold(stats.source, summarise, "Refining")
    high = gram.high.matrix(coordinates)
    low = gram.low.matrix(coordinates)
    magnitude = np.sqrt(high.diagonal()) + np.abs(exact_origins) * np.sqrt(stats.weight)
    variation = stats.centred_squares[coordinates] if has_intercept else high.diagonal()
    block = np.ix_(order, order)
    cholesky = precise_pivoted_cholesky(high[block], low[block], magnitude[order], variation[order])
    cholesky = cholesky.reordered(np.argsort(order))
    intercept = _intercept(cholesky, exact_origins)

    if has_intercept:
        # Back to the origins that later passes use.
        shift = reader.coordinate_origins[coordinates] - exact_origins
        cholesky.residuals[:, 0] += cholesky.residuals @ shift
        cholesky = replace(cholesky, total=stats.squares[coordinates])
    return replace(rough, cholesky=cholesky, intercept=intercept)
