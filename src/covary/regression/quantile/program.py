"""The linear program of a quantile fit, on rows that are in memory."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from covary._encode.design.rows import DesignRows
from covary._numeric.arrays import Matrix, Vector
from covary._numeric.linalg.cholesky import CholeskyFactor
from covary._summaries.gram import Gram
from covary.regression.fit.basis import CoefficientBasis

_NO_PIVOT = 1e-13


def check_loss(residuals: Vector, quantile: float) -> Vector:
    """Koenker and Bassett's: a residual above 0 costs `quantile` for each unit, and one below it the rest."""
    return residuals * (quantile - (residuals < 0))


@dataclass(frozen=True, eq=False)
class Program:
    """Minimise the weighted check loss. A vector has an entry for each row, and then for each pool."""

    basis: CoefficientBasis
    quantile: float
    rows: DesignRows
    pools: Matrix
    """Pools × coordinates. Each is the weighted sum of many rows, which counts as one row at their mean."""

    @classmethod
    def of(cls, basis: CoefficientBasis, quantile: float, rows: DesignRows) -> Program:
        return cls(basis, quantile, rows, np.empty((0, basis.reader.design.size)))

    @cached_property
    def weights(self) -> Vector:
        return np.append(self.rows.weighted(np.ones(self.rows.count)), self.pools[:, 0])

    @cached_property
    def target(self) -> Vector:
        return np.append(self.rows.target, self.pools[:, self.basis.reader.design.target] / self.pools[:, 0])

    @cached_property
    def _pool_means(self) -> Matrix:
        return self.pools[:, self.basis.coordinates] / self.pools[:, :1]

    def fitted(self, coefficients: Vector) -> Vector:
        """Xb."""
        return np.append(self.rows.combine(self.basis.embed(coefficients)), self._pool_means @ coefficients)

    def loss(self, coefficients: Vector) -> float:
        return float(self.weights @ check_loss(self.target - self.fitted(coefficients), self.quantile))

    def transposed(self, vector: Vector) -> Vector:
        """Xᵀv."""
        count = self.rows.count
        sums = self.rows.weighted_sum(vector[:count], self.pools.shape[1])
        return sums[self.basis.coordinates] + vector[count:] @ self._pool_means

    def terms_of(self, index: int) -> Vector:
        """One row of X."""
        if index >= self.rows.count:
            return self._pool_means[index - self.rows.count]
        return self.rows.take(np.array([index])).dense(self.pools.shape[1])[self.basis.coordinates, 0]

    def products(self, weights: Vector) -> Matrix:
        """XᵀWX."""
        rows = self.rows
        gram = Gram.of(rows.values, rows.codes, self.basis.reader.design.n_levels, weights[: rows.count])
        products = gram.matrix(self.basis.coordinates)
        if len(self.pools):
            products += (self._pool_means.T * weights[rows.count :]) @ self._pool_means
        return products

    def factor(self, weights: Vector) -> CholeskyFactor:
        return CholeskyFactor.of(self.products(weights), _NO_PIVOT)
