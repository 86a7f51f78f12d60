"""Which columns the earlier ones determine, and how, from their cross-products."""

from dataclasses import dataclass, replace

import numpy as np

from covary._numeric.arrays import Integers, Mask, Matrix, Vector

DEPENDENCE_TOLERANCE = 1e-10
"""A column is dependent when the earlier ones leave at most this share of its sum of squares."""


@dataclass(frozen=True, eq=False)
class LinearDependency:
    """Column `dependent` equals `coefficients` times the columns `others`.

    From a centred matrix it holds up to a constant, and a constant column has no others.
    """

    dependent: int
    others: Integers
    coefficients: Vector

    @property
    def members(self) -> list[int]:
        """All the columns that take part, the dependent one last."""
        return [*self.others.tolist(), self.dependent]

    def constant(self, means: Vector) -> float:
        """What centring took away. It is 0 where it is only the rounding of the other parts."""
        parts = np.append(-self.coefficients * means[self.others], means[self.dependent])
        return float(parts.sum()) if abs(parts.sum()) > 1e-9 * np.abs(parts).sum() else 0.0

    def in_units(self, unit: Vector) -> "LinearDependency":
        """Of the columns themselves, where this holds for each divided by its unit."""
        return replace(self, coefficients=self.coefficients * (unit[self.dependent] / unit[self.others]))

    def with_terms(self, kept: Mask) -> "LinearDependency":
        """The same dependency with only some of `others`."""
        return replace(self, others=self.others[kept], coefficients=self.coefficients[kept])


@dataclass(frozen=True, eq=False)
class PivotedCholesky:
    """Each column regressed on the independent columns before it."""

    independent: Mask
    residuals: Matrix
    """Row j combines the columns into column j's residual: 1 at j, and minus each coefficient before it."""
    unexplained: Vector
    """Each residual's sum of squares."""
    total: Vector
    """Each column's own sum of squares."""

    def dependencies(self) -> list[LinearDependency]:
        """One for each dependent column, without the parts that are too small to be more than rounding."""
        found, size = [], np.sqrt(self.total)
        for place in np.flatnonzero(~self.independent).tolist():
            coefficients = -self.residuals[place, :place]
            others = np.flatnonzero(np.abs(coefficients) * size[:place] > 1e-7 * size[place])
            found.append(LinearDependency(place, others, coefficients[others]))
        return found

    def inverse_root(self) -> Matrix:
        """The lower triangle R for which RᵀR inverts the independent columns' cross-products."""
        kept = self.independent
        rows = self.residuals if kept.all() else self.residuals[kept][:, kept]
        return rows / np.sqrt(self.unexplained[kept])[:, None]

    def first(self, count: int) -> "PivotedCholesky":
        return PivotedCholesky(
            self.independent[:count],
            self.residuals[:count, :count],
            self.unexplained[:count],
            self.total[:count],
        )


def pivoted_cholesky(products: Matrix, tolerance: float = DEPENDENCE_TOLERANCE) -> PivotedCholesky:
    """Work through a scatter, covariance or correlation matrix in order, so the later column gives way.

    A constant column, whose entries are 0 or NaN, is dependent.
    """
    from scipy.linalg.lapack import dtrtri

    varies = products.diagonal() > 0
    if not varies.all():
        products = np.where(varies[:, None] & varies, products, 0.0)
    total = products.diagonal()
    size = np.sqrt(np.where(varies, total, 1.0))
    scaled = products / size / size[:, None]
    kept, factor = _factor(scaled, tolerance)
    inverse = dtrtri(factor, lower=1)[0] if len(factor) else factor
    if kept.all():
        residuals, left = factor.diagonal()[:, None] * inverse, factor.diagonal() ** 2
    else:
        earlier = np.flatnonzero(kept) < np.arange(len(kept))[:, None]
        along = np.where(earlier, scaled[:, kept] @ inverse.T, 0.0)
        residuals = np.zeros_like(scaled)
        residuals[:, kept] = -along @ inverse
        np.fill_diagonal(residuals, 1.0)
        left = np.maximum(1 - (along**2).sum(axis=1), 0.0)
        left[kept] = factor.diagonal() ** 2
    return PivotedCholesky(kept, residuals * size[:, None] / size, left * total, total)


def are_independent(products: Matrix) -> bool:
    """Whether `eliminate` would find no identity, at a third of its cost."""
    from scipy.linalg.lapack import dpotrf

    factor, failed = dpotrf(products.T, lower=1, clean=0)
    return not failed and bool((factor.diagonal() ** 2 > DEPENDENCE_TOLERANCE * products.diagonal()).all())


def _factor(matrix: Matrix, tolerance: float) -> tuple[Mask, Matrix]:
    """The independent columns and their Cholesky factor. A matrix that has others is done by halves."""
    from scipy.linalg import lapack, solve_triangular

    factor, failed = lapack.dpotrf(matrix, lower=1)
    if not failed and (factor.diagonal() ** 2 > tolerance).all():
        return np.ones(len(matrix), bool), factor
    if len(matrix) == 1:
        return np.zeros(1, bool), np.empty((0, 0))
    half = len(matrix) // 2
    early, top = _factor(matrix[:half, :half], tolerance)
    across = matrix[:half, half:][early]
    if early.any():
        across = solve_triangular(top, across, lower=True, check_finite=False)
    late, bottom = _factor(matrix[half:, half:] - across.T @ across, tolerance)
    factor, split = np.zeros((len(top) + len(bottom),) * 2), len(top)
    factor[:split, :split], factor[split:, :split], factor[split:, split:] = top, across.T[late], bottom
    return np.concatenate([early, late]), factor
