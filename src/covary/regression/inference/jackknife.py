"""The cluster jackknife, with Satterthwaite's degrees of freedom. Nothing is refitted.

Leaving a cluster out moves the coefficients by (H − H_g)⁻¹ s_g, where H is the information, and H_g and s_g
are the cluster's information and score. That is exact for least squares, and one Newton step otherwise.
The degrees of freedom are Hansen's, but allow for a shared effect in each cluster, as Imbens and Kolesár do.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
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
    shared: Matrix
    """Clusters × directions: how each one's shared effect moves its score, in sds of a row's own error."""

    @classmethod
    def of(cls, information: Array, is_identified: Mask) -> Jackknife:
        """From each cluster's information. A parameter that is not identified is held still."""
        total = information.sum(axis=0)[np.ix_(is_identified, is_identified)]
        scale = np.sqrt(total.diagonal())
        values, vectors = np.linalg.eigh(total / scale / scale[:, None])
        has_information = values > len(values) * np.finfo(float).eps

        root = np.zeros((len(is_identified), has_information.sum()))
        root[is_identified] = vectors[:, has_information] / np.sqrt(values[has_information]) / scale[:, None]
        return cls(root, root.T @ information @ root, shared=np.zeros((len(information), root.shape[1])))

    def with_shared_effects(self, information: Array, scores: Matrix, dispersion: float) -> Jackknife:
        """Their variance is estimated from the clusters' summed residuals. The intercept must be first."""
        sizes = information[:, 0, 0]
        has_size = sizes > 0
        excess = scores[has_size, 0] ** 2 / sizes[has_size] / dispersion - 1
        relative_variance = max(excess.sum() / sizes.sum(), 0.0)
        return replace(self, shared=np.sqrt(relative_variance) * information[:, 0] @ self.root)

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
        """Of each row's combination. It is from 1 to the number of clusters less 1."""
        directions = gradients @ self.root
        sizes = np.abs(directions).max(axis=1, keepdims=True, initial=0)
        directions /= np.where(sizes > 0, sizes, 1)  # Their fourth powers must not overflow.
        df: list[float] = []
        size = max(len(self.root), 1)  # Blocks of this many directions are no larger than the information.
        for start in range(0, len(directions), size):
            inflated = self._inflation @ directions[start : start + size].T
            overlap = self.information @ inflated
            df += map(self._df_along, np.moveaxis(inflated, -1, 0).copy(), np.moveaxis(overlap, -1, 0).copy())
        return np.clip(df, 1, max(len(self.information) - 1, 1))

    def _df_along(self, inflated: Matrix, overlap: Matrix) -> float:
        """The variance estimate is a quadratic form in normal errors, with the matrix diag(own) + LRᵀ."""
        effects = np.vecdot(inflated, self.shared)
        own = np.vecdot(inflated, overlap) + effects**2

        spread = effects[:, None] * self.shared
        left = np.hstack([overlap, spread])
        right = np.hstack([overlap @ self._shared_products - overlap - spread, -overlap])
        diagonal = np.vecdot(left, right)
        products = right.T @ left if len(left) > left.shape[1] else left @ right.T

        trace = own.sum() + diagonal.sum()
        trace_of_square = own @ own + 2 * own @ diagonal + (products * products.T).sum()
        return trace**2 / trace_of_square if trace_of_square > 0 else len(own) - 1.0

    @cached_property
    def _shared_products(self) -> Matrix:
        return self.shared.T @ self.shared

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
