"""Partial control columns out of a scatter matrix, and correlate what is left."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from covary._numeric.arrays import Matrix, Vector


@dataclass(frozen=True, eq=False)
class ControlFit:
    """Least squares of some columns on the controls, from their centred cross-products alone."""

    lengths: Vector
    """The root of each control's sum of squares."""
    inverse_factor: Matrix
    """The inverse of the Cholesky factor of the controls' correlations."""
    coordinates: Matrix
    """Controls × columns: each column's projection, in an orthonormal basis of the controls."""

    @classmethod
    def of(cls, control_scatter: Matrix, cross_products: Matrix) -> ControlFit:
        """`cross_products` is controls × columns. Dependent controls raise NumPy's LinAlgError."""
        lengths = np.sqrt(control_scatter.diagonal())
        factor = np.linalg.cholesky(control_scatter / lengths[:, None] / lengths)
        inverse_factor = np.linalg.inv(factor)
        return cls(lengths, inverse_factor, inverse_factor @ (cross_products / lengths[:, None]))

    def residual_scatter(self, scatter: Matrix) -> Matrix:
        """The residuals' scatter, from that of the columns: the Schur complement of the controls."""
        return scatter - self.coordinates.T @ self.coordinates

    def coefficients(self) -> Matrix:
        """Controls × columns."""
        return self.inverse_factor.T @ self.coordinates / self.lengths[:, None]

    def total_inflation(self) -> float:
        """The sum of the controls' variance inflation factors, by which the fit magnifies rounding."""
        return float(np.square(self.inverse_factor).sum())


def residual_correlation(scatter: Matrix, noise: Vector) -> Matrix:
    """The correlations of residuals with this scatter. NaN for a column no longer than its `noise`."""
    lengths = np.sqrt(scatter.diagonal().clip(0))
    lengths = np.where(lengths > noise, lengths, np.nan)
    correlation = np.clip(scatter / (lengths * lengths[:, None]), -1, 1)
    np.fill_diagonal(correlation, lengths / lengths)
    return correlation
