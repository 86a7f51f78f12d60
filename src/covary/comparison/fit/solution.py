"""The crude and the adjusted least-squares fits."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from covary._numeric.arrays import Mask, Matrix, Vector
from covary._numeric.linalg.cholesky import PivotedCholesky, pivoted_cholesky
from covary.comparison.fit.products import CrossProducts
from covary.errors import CovaryError
from covary.regression.absorbed.solution import inverse_of

_EXACT = 1e-13
"""Under this share of the target's variation, the residuals are rounding."""


@dataclass(frozen=True, eq=False)
class LeastSquaresFit:
    """Of the last column of some cross-products on the others. An aliased term has a coefficient of 0."""

    aliasing: PivotedCholesky
    coefficients: Vector
    bread: Matrix
    """The inverse of the terms' cross-products, with 0 for the aliased ones."""
    rss: float

    @classmethod
    def of(cls, products: Matrix) -> LeastSquaresFit:
        cholesky = pivoted_cholesky(products)
        aliasing = cholesky.first(len(products) - 1)
        fitted = np.ix_(aliasing.independent, aliasing.independent)
        bread = np.zeros_like(products[:-1, :-1])
        bread[fitted] = inverse_of(products[fitted])

        rss = float(cholesky.unexplained[-1])
        is_exact = rss <= _EXACT * products[-1, -1]
        return cls(aliasing, -cholesky.residuals[-1, :-1], bread, 0.0 if is_exact else rss)

    @property
    def rank(self) -> int:
        return int(self.aliasing.independent.sum())

    @cached_property
    def is_estimable(self) -> Mask:
        """A term that takes part in any dependency has no coefficient of its own."""
        is_estimable = self.aliasing.independent.copy()
        for dependency in self.aliasing.dependencies():
            is_estimable[dependency.others] = False
        return is_estimable


@dataclass(frozen=True, eq=False)
class CrudeAndAdjusted:
    products: CrossProducts
    crude: LeastSquaresFit
    """Over the group's terms alone."""
    adjusted: LeastSquaresFit
    df: float
    """Of the adjusted fit's residuals."""

    @classmethod
    def of(cls, products: CrossProducts) -> CrudeAndAdjusted:
        first = products.by.start
        adjusted = LeastSquaresFit.of(products.within)
        df = products.df_within - adjusted.rank
        if df <= 0:
            raise CovaryError(
                "Too few rows: {rows:counted complete row} cannot give {terms:counted estimate} and their "
                "errors. Hold fewer columns fixed, pool groups, or add rows.",
                code="too_few_rows",
                rows=products.n_within,
                terms=products.n_within - df,
            )
        return cls(products, LeastSquaresFit.of(products.scatter[first:, first:]), adjusted, df)

    @property
    def differences(self) -> Vector:
        """The adjusted ones, whether or not they are estimable."""
        return self.adjusted.coefficients[self.products.by]

    @property
    def is_estimable(self) -> Mask:
        """Of each adjusted difference."""
        return self.adjusted.is_estimable[self.products.by]

    @property
    def df_crude(self) -> float:
        return self.products.stats.n - self.crude.rank - 1
