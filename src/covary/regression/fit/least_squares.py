"""Solve the normal equations, with twice the precision wherever their conditioning calls for it."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from covary._encode.design.matrix import DesignRows
from covary._numeric.arrays import Integers, Mask, Matrix, Vector
from covary._numeric.linalg.cholesky import PivotedCholesky, pivoted_cholesky
from covary._numeric.linalg.double_double import precise_pivoted_cholesky
from covary._summaries.gram import PreciseGram
from covary.regression.fit.first_pass import SufficientStats
from covary.regression.fit.reading import Reader
from covary.regression.terms import Terms

_SAFE_GROWTH = 1e5
"""Rounding errors may grow by this factor, which leaves 11 digits."""
_SLIGHT_GROWTH = 100
"""The same where a second pass is all but free."""
_CHEAP_STEPS = 1e6
_MANY_TERMS = 1000
_FAR_FROM_ZERO = 1e3


@dataclass(frozen=True, eq=False)
class LeastSquares:
    """Everything is in the reader's units and from its origins, and the target comes last."""

    reader: Reader
    places: Integers
    products: Matrix
    elimination: PivotedCholesky
    constants: Vector
    """The intercept of each column's residual when every origin is 0."""

    @property
    def estimable(self) -> Mask:
        return self.elimination.independent[:-1]

    @property
    def coefficients(self) -> Vector:
        """Of the estimable terms."""
        return -self.elimination.residuals[-1, :-1][self.estimable]

    @property
    def rss(self) -> float:
        """Exactly 0 where the residuals are no more than the rounding of the inputs."""
        return float(self.elimination.unexplained[-1]) if self.elimination.independent[-1] else 0.0

    @cached_property
    def root(self) -> Matrix:
        return self.elimination.first(len(self.estimable)).inverse_root()

    @cached_property
    def inverse(self) -> Matrix:
        return self.root.T @ self.root

    @cached_property
    def growth(self) -> float:
        """About the factor by which the overlap of the terms magnifies rounding errors."""
        return float((self.inverse.diagonal() * self.elimination.total[:-1][self.estimable] - 1).sum())

    @property
    def is_collinear(self) -> bool:
        return self.growth > _SAFE_GROWTH


def is_small(survey: SufficientStats, terms: Terms) -> bool:
    """Whether another pass costs next to nothing."""
    return survey.rows * len(terms.names) ** 2 <= _CHEAP_STEPS


def solve(survey: SufficientStats, terms: Terms, intercept: bool) -> LeastSquares:
    reader, products = (survey.reader, survey.products) if intercept else survey.unshifted()
    places = np.append(terms.places, survey.design.target)
    products = products.take(places, axis=0).take(places, axis=1)
    found = pivoted_cholesky(products)
    constants = found.residuals[:, 0] - found.residuals @ survey.by_coordinate(reader.origin, 0.0)[places]
    solved = LeastSquares(reader, places, products, found, constants)
    is_linear = survey.roles.family.name == "linear"
    is_free = is_linear and survey.source.in_memory and is_small(survey, terms)
    if _is_safe(solved, is_linear, _SLIGHT_GROWTH if is_free else _SAFE_GROWTH):
        return solved
    return LeastSquares(reader, places, products, *_precisely(survey, reader, places, intercept))


def _is_safe(solved: LeastSquares, is_linear: bool, growth: float) -> bool:
    found = solved.elimination
    doubtful = ~solved.estimable & (found.total[:-1] > 0)
    if len(doubtful) > _MANY_TERMS:
        # Nested categories are common and their identities are exact, while a second look costs terms³.
        doubtful &= solved.places[:-1] < solved.places[-1]
    cancels = is_linear and found.residuals[-1] ** 2 @ found.total > growth * solved.rss
    return not (doubtful.any() or cancels or solved.growth > growth)


def _precisely(
    survey: SufficientStats, reader: Reader, places: Integers, intercept: bool
) -> tuple[PivotedCholesky, Vector]:
    sizes, weight = survey.design.sizes, survey.sums[0]
    # Subtracting an origin is exact only for values within a factor of two of it.
    sd = np.sqrt(survey.spread[1 : len(reader.origin) + 1] / weight)
    exact = replace(reader, origin=np.where(np.abs(reader.origin) > _FAR_FROM_ZERO * sd, reader.origin, 0.0))

    def summarise(rows: DesignRows) -> PreciseGram:
        return PreciseGram.of(rows.values, rows.codes, sizes, rows.weights)

    gram = exact.fold(survey.source, summarise, "Refining")
    high, low = gram.high.matrix(places), gram.low.matrix(places)
    used, wanted = (survey.by_coordinate(one.origin, 0.0)[places] for one in (exact, reader))
    magnitude = np.sqrt(high.diagonal()) + np.abs(used) * np.sqrt(weight)
    found = precise_pivoted_cholesky(
        high, low, magnitude, survey.spread[places] if intercept else high.diagonal()
    )
    constants = found.residuals[:, 0] - found.residuals @ used
    if intercept:
        found.residuals[:, 0] += found.residuals @ (wanted - used)
        found = replace(found, total=survey.squares[places])
    return found, constants
