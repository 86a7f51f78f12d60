"""The cluster jackknife, with the degrees of freedom of Hansen (2025). Nothing is refitted.

Leaving a cluster out moves the coefficients by (H − H_g)⁻¹ s_g, where H is the information, and H_g and s_g
are the cluster's information and score. That is exact for least squares, and one Newton step otherwise.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from covary._numeric.arrays import Array, Mask, Matrix, Vector

_LEAST_SHARE_LEFT = 1e-8
"""Where the other clusters hold less than this share of the information, one cluster holds it all."""
_MOST_UNCHECKED_SHARE = 0.25
"""If more of an estimate's variance rests on one cluster alone, the others cannot tell its error."""


@dataclass(frozen=True, eq=False)
class Jackknife:
    """It works in coordinates where the total information is the identity."""

    root: Matrix
    """Parameters × directions. Its product with its transpose is the inverse of the information."""
    information: Array
    """Clusters × directions × directions."""

    @classmethod
    def of(cls, information: Array, is_identified: Mask) -> Jackknife:
        """From each cluster's information. A parameter that is not identified is held still."""
        total = information.sum(axis=0)[np.ix_(is_identified, is_identified)]
        scale = np.sqrt(total.diagonal())
        values, vectors = np.linalg.eigh(total / scale / scale[:, None])
        has_information = values > len(values) * np.finfo(float).eps

        root = np.zeros((len(is_identified), has_information.sum()))
        root[is_identified] = vectors[:, has_information] / np.sqrt(values[has_information]) / scale[:, None]
        return cls(root, root.T @ information @ root)

    def effective_clusters(self, gradients: Matrix) -> Vector:
        """For each combination, how many equal clusters would spread its leverage as widely (Kish)."""
        directions = gradients @ self.root
        leverage = np.einsum("gij,ji->gi", directions @ self.information, directions.T)
        return leverage.sum(axis=0) ** 2 / np.maximum((leverage**2).sum(axis=0), np.finfo(float).tiny)

    def vcov(self, scores: Matrix, dispersion: float) -> Matrix:
        """The sum of squared moves. Where one cluster has all the information, the model's stands in."""
        moves = (self._inflation @ (scores @ self.root)[:, :, None])[:, :, 0]
        stand_ins = np.sqrt(dispersion) * self._unchecked[0]
        in_parameters = np.vstack([moves, stand_ins]) @ self.root.T
        return in_parameters.T @ in_parameters

    def is_unknown(self, gradients: Matrix) -> Mask:
        """Marks the combinations that rest on one cluster, as the effect of treating just one does."""
        directions = gradients @ self.root
        unchecked, owners = self._unchecked
        shares = np.zeros((len(self.information), len(gradients)))
        np.add.at(shares, owners, (unchecked @ directions.T) ** 2)
        return shares.max(axis=0) > _MOST_UNCHECKED_SHARE * np.vecdot(directions, directions)

    def df(self, gradients: Matrix) -> Vector:
        """Satterthwaite's, for independent errors of equal variance. It is from 1 to the clusters less 1."""
        df = np.array([self._df_along(direction) for direction in gradients @ self.root])
        return np.clip(df, 1, max(len(self.information) - 1, 1))

    def _df_along(self, direction: Vector) -> float:
        """The variance estimate is a quadratic form in normal errors, with the matrix diag(own) − VVᵀ."""
        inflated = self._inflation @ direction
        shared = (self.information @ inflated[:, :, None])[:, :, 0]
        own = np.vecdot(inflated, shared)
        lengths = np.vecdot(shared, shared)

        products = shared.T @ shared if len(shared) > len(direction) else shared @ shared.T
        trace = own.sum() - lengths.sum()
        trace_of_square = own @ own - 2 * own @ lengths + (products**2).sum()
        return trace**2 / trace_of_square if trace_of_square > 0 else len(own) - 1.0

    @cached_property
    def _spectra(self) -> tuple[Matrix, Array]:
        """For each cluster, the share of the information that the others hold along each of its axes."""
        shares, axes = np.linalg.eigh(self.information)
        return 1 - shares, axes

    @cached_property
    def _inflation(self) -> Array:
        """The pseudo-inverse of the information without each cluster."""
        left, axes = self._spectra
        inverse = np.divide(1, left, out=np.zeros_like(left), where=left > _LEAST_SHARE_LEFT)
        return (axes * inverse[:, None]) @ axes.transpose(0, 2, 1)

    @cached_property
    def _unchecked(self) -> tuple[Matrix, Array]:
        """The directions in which only one cluster has information, and that cluster for each."""
        left, axes = self._spectra
        owners, indices = np.nonzero(left <= _LEAST_SHARE_LEFT)
        return axes[owners, :, indices], owners
