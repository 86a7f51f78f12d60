"""Generalised least squares at one covariance of the group effects, and the derivatives of its likelihood.

With Var(b) = σ²Ψ and V = I + ZΨZᵀ, the criterion is the deviance with β and σ² profiled out:

    REML   log|V| + log|XᵀV⁻¹X| + (n − p) log(rᵀV⁻¹r)
    ML     log|V| + n log(rᵀV⁻¹r)

Derivatives are with respect to the entries of Ψ (Harville 1977), of which V is a linear function.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from covary._numeric.arrays import Array, Matrix, Vector
from covary.regression.mixed import stacked
from covary.regression.mixed.products import GroupProducts


@dataclass(frozen=True, eq=False)
class Gls:
    """Arrays that have a value for each group hold the groups on their last axis."""

    products: GroupProducts
    factor: Matrix
    """Any square Λ with Ψ = ΛΛᵀ."""
    is_restricted: bool = True
    """Whether the criterion is REML."""

    def at(self, factor: Matrix) -> Gls:
        return Gls(self.products, factor, self.is_restricted)

    # The fit

    @cached_property
    def root_times_factor(self) -> Array:
        return self.factor.T @ self.products.root

    @cached_property
    def _cholesky(self) -> Array:
        """Of I + RΨRᵀ, which is V on the span of a group's Z. Elsewhere V is the identity."""
        return stacked.cholesky(
            stacked.plus_identity(stacked.squared(stacked.transposed(self.root_times_factor)))
        )

    @cached_property
    def whitened(self) -> Array:
        """V^(−1/2) times X and y, on the span of each group's Z."""
        return stacked.solve_lower(self._cholesky, self.products.between)

    @cached_property
    def whitened_root(self) -> Array:
        """V^(−1/2) Z there."""
        return stacked.solve_lower(self._cholesky, self.products.root)

    @cached_property
    def cross_products(self) -> Matrix:
        """[X y]ᵀ V⁻¹ [X y]."""
        return self.products.within + stacked.summed_squares(self.whitened)

    @cached_property
    def inverse_root(self) -> Matrix:
        """The lower triangle T with TᵀT = (XᵀV⁻¹X)⁻¹. NaN if rounding has left no such matrix."""
        from scipy.linalg.lapack import dpotrf, dtrtri

        lower, failed = dpotrf(self.cross_products[:-1, :-1], lower=1)
        return np.full(lower.shape, np.nan) if failed else dtrtri(lower, lower=1)[0]

    @property
    def bread(self) -> Matrix:
        """(XᵀV⁻¹X)⁻¹."""
        return self.inverse_root.T @ self.inverse_root

    @cached_property
    def coefficients(self) -> Vector:
        return self.inverse_root.T @ (self.inverse_root @ self.cross_products[-1, :-1])

    @cached_property
    def rss(self) -> float:
        """rᵀV⁻¹r."""
        return float(self.cross_products[-1, -1] - self.coefficients @ self.cross_products[-1, :-1])

    @property
    def df(self) -> float:
        """What `rss` is divided by to estimate σ²."""
        return self.products.n - self.is_restricted * len(self.inverse_root)

    @cached_property
    def deviance(self) -> float:
        """Up to a constant. Infinite where it cannot be worked out."""
        if not (self.rss > 0 and self._cholesky.diagonal().all()):
            return math.inf
        log_determinant = 2 * np.log(self._cholesky.diagonal()).sum()
        if self.is_restricted:
            log_determinant -= 2 * np.log(self.inverse_root.diagonal()).sum()
        return float(log_determinant + self.df * math.log(self.rss))

    # Each group's part in the derivatives

    @cached_property
    def z_z(self) -> Array:
        """ZᵀV⁻¹Z."""
        return stacked.squared(self.whitened_root)

    @cached_property
    def z_columns(self) -> Array:
        """ZᵀV⁻¹[X y]."""
        return stacked.product(stacked.transposed(self.whitened_root), self.whitened)

    @cached_property
    def z_x(self) -> Array:
        """ZᵀV⁻¹X, in the combinations of X that are orthonormal under V⁻¹."""
        return self.inverse_root @ self.z_columns[:, :-1]

    @cached_property
    def z_residual(self) -> Array:
        """ZᵀV⁻¹r."""
        return np.append(-self.coefficients, 1.0) @ self.z_columns

    @cached_property
    def z_z_explained(self) -> Array:
        """The part of `z_z` that goes to estimating β."""
        return stacked.squared(stacked.transposed(self.z_x))

    @cached_property
    def _residual_squares(self) -> Array:
        """ZᵀV⁻¹r times its transpose, over σ²."""
        return self.z_residual[:, None] * self.z_residual * (self.df / self.rss)

    @cached_property
    def _x_x_sums(self) -> Array:
        n_effects, n_terms, n_groups = self.z_x.shape
        flat = self.z_x.reshape(-1, n_groups)
        return (flat @ flat.T).reshape(n_effects, n_terms, n_effects, n_terms)

    # Derivatives. Each takes symmetric changes in Ψ, as changes × effects × effects.

    @cached_property
    def gradient(self) -> Matrix:
        """The deviance moves by the trace of this times a change in Ψ."""
        terms = self.z_z - self._residual_squares
        if self.is_restricted:
            terms -= self.z_z_explained
        return terms.sum(axis=-1)

    def vcov_changes(self, changes: Array) -> Array:
        """How (XᵀV⁻¹X)⁻¹ moves, in the orthonormal combinations."""
        return np.tensordot(changes, self._x_x_sums, axes=([1, 2], [0, 2]))

    def coefficient_changes(self, changes: Array) -> Matrix:
        """Minus how β moves, in the orthonormal combinations."""
        return np.einsum("kab,apb->kp", changes, self.z_x @ self.z_residual.T)

    def log_rss_changes(self, changes: Array) -> Vector:
        return -np.tensordot(changes, self._residual_squares.sum(axis=-1)) / self.df

    def expected_hessian(self, changes: Array) -> Matrix:
        """Of the deviance at a known σ²: tr(P V′ P V′)."""
        if not self.is_restricted:
            return self._traces(changes, self.z_z)
        vcov_changes = self.vcov_changes(changes).reshape(len(changes), -1)
        return self._traces(changes, self.z_z - 2 * self.z_z_explained) + vcov_changes @ vcov_changes.T

    @property
    def variance_information(self) -> float:
        """That for a lone random intercept's variance."""
        return self.expected_hessian(np.ones((1, 1, 1))).item()

    def hessian(self, changes: Array) -> Matrix:
        in_coefficients = self.coefficient_changes(changes)
        in_log_rss = self.log_rss_changes(changes)
        return (
            2 * self._traces(changes, self._residual_squares)
            - 2 * self.df / self.rss * (in_coefficients @ in_coefficients.T)
            - self.df * np.outer(in_log_rss, in_log_rss)
            - self.expected_hessian(changes)
        )

    def _traces(self, changes: Array, other: Array) -> Matrix:
        """Σ tr(E ZᵀV⁻¹Z F other) over the groups, for each pair of changes E and F."""
        sums = np.tensordot(self.z_z, other, axes=(2, 2))
        return np.einsum("kacd,lcd->kl", np.einsum("kab,bcda->kacd", changes, sums), changes)
