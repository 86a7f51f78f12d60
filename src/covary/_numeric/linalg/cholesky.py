"""A rank-revealing Cholesky factorisation: which columns the earlier ones determine, and how."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from covary._numeric.arrays import Integers, Mask, Matrix, Vector

DEPENDENCE_TOLERANCE = 1e-10
"""A column is dependent when the earlier ones leave at most this share of its sum of squares."""
_NEGLIGIBLE_TERM = 1e-7
"""A term shorter than this share of the dependent column is only rounding."""
_NEGLIGIBLE_CONSTANT = 1e-9
"""A constant below this share of the terms' means is only their rounding."""
_SMALL_TRIANGLE = 64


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
        """The intercept that centring took away."""
        terms = np.append(-self.coefficients * means[self.others], means[self.dependent])
        constant = float(terms.sum())
        return constant if abs(constant) > _NEGLIGIBLE_CONSTANT * np.abs(terms).sum() else 0.0

    def in_units(self, unit: Vector) -> LinearDependency:
        """The dependency among the columns themselves, where this one is among each divided by its unit."""
        return replace(self, coefficients=self.coefficients * (unit[self.dependent] / unit[self.others]))

    def with_terms(self, kept: Mask) -> LinearDependency:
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
    """Each column's sum of squares."""

    def dependencies(self) -> list[LinearDependency]:
        """One for each dependent column, without the terms that are only rounding."""
        lengths = np.sqrt(self.total)
        dependencies = []
        for column in np.flatnonzero(~self.independent).tolist():
            coefficients = -self.residuals[column]
            coefficients[column] = 0
            term_lengths = np.abs(coefficients) * lengths
            others = np.flatnonzero(term_lengths > _NEGLIGIBLE_TERM * lengths[column])
            dependencies.append(LinearDependency(column, others, coefficients[others]))
        return dependencies

    def inverse_root(self) -> Matrix:
        """The lower triangle R for which RᵀR inverts the independent columns' cross-products."""
        kept = self.independent
        residuals = self.residuals if kept.all() else self.residuals[kept][:, kept]
        return residuals / np.sqrt(self.unexplained[kept])[:, None]

    def reordered(self, indices: Integers) -> PivotedCholesky:
        """The same elimination, listed in another order. Its roots are then triangles only once reordered."""
        return PivotedCholesky(
            independent=self.independent[indices],
            residuals=self.residuals[np.ix_(indices, indices)],
            unexplained=self.unexplained[indices],
            total=self.total[indices],
        )

    def first(self, count: int) -> PivotedCholesky:
        """The factorisation of the leading columns alone."""
        return PivotedCholesky(
            independent=self.independent[:count],
            residuals=self.residuals[:count, :count],
            unexplained=self.unexplained[:count],
            total=self.total[:count],
        )


@dataclass(frozen=True, eq=False)
class CholeskyFactor:
    """Solves equations among the independent columns, at a third of the cost of a `PivotedCholesky`."""

    independent: Mask
    lower: Matrix
    """The factor of the independent columns, each scaled to a length of 1."""
    lengths: Vector
    """Of those columns."""

    @classmethod
    def of(cls, products: Matrix, tolerance: float = DEPENDENCE_TOLERANCE) -> CholeskyFactor:
        """The columns that give way are those of `pivoted_cholesky`."""
        scaled, lengths = _with_unit_diagonal(products)
        independent, lower = _factor_independent(scaled, tolerance)
        return cls(independent, lower, lengths[independent])

    def whitened(self, right_side: Vector) -> Vector:
        """Its squares sum to the quadratic form of the right side in the inverse."""
        return self._substituted(right_side[self.independent] / self.lengths, is_transposed=False)

    def solve(self, right_side: Vector) -> Vector:
        """With 0 for whatever the equations do not determine."""
        solution = np.zeros(len(right_side))
        scaled = self._substituted(self.whitened(right_side), is_transposed=True)
        solution[self.independent] = scaled / self.lengths
        return solution

    def inverse(self) -> Matrix:
        """Of the independent columns' cross-products."""
        root = invert_triangle(self.lower.copy(order="F"))
        root /= self.lengths
        return root.T @ root

    def _substituted(self, right_side: Vector, *, is_transposed: bool) -> Vector:
        from scipy.linalg.blas import dtrsv

        return dtrsv(self.lower, right_side, lower=1, trans=is_transposed) if len(right_side) else right_side


def pivoted_cholesky(products: Matrix, tolerance: float = DEPENDENCE_TOLERANCE) -> PivotedCholesky:
    """Factor a scatter, covariance or correlation matrix, skipping each pivot that is too small.

    The columns keep their order, so of a dependent set it is the last that gives way. A constant column,
    whose entries are 0 or NaN, is dependent.
    """
    scaled, lengths = _with_unit_diagonal(products)
    total = np.fmax(products.diagonal(), 0)
    independent, factor = _factor_independent(scaled, tolerance)
    inverse = invert_triangle(factor.copy(order="F"))
    if independent.all():
        residuals = np.multiply(inverse, factor.diagonal()[:, None], out=inverse)
        unexplained_share = factor.diagonal() ** 2
    else:
        is_earlier = np.flatnonzero(independent) < np.arange(len(independent))[:, None]
        projections = np.where(is_earlier, scaled[:, independent] @ inverse.T, 0.0)
        residuals = np.zeros_like(scaled)
        residuals[:, independent] = -projections @ inverse
        np.fill_diagonal(residuals, 1.0)
        unexplained_share = np.maximum(1 - (projections**2).sum(axis=1), 0.0)
        unexplained_share[independent] = factor.diagonal() ** 2

    residuals *= lengths[:, None]
    residuals /= lengths
    return PivotedCholesky(independent, residuals, unexplained=unexplained_share * total, total=total)


def _with_unit_diagonal(products: Matrix) -> tuple[Matrix, Vector]:
    """The products of the columns scaled to a length of 1, and their lengths. A constant's become 0."""
    varies = products.diagonal() > 0
    if not varies.all():
        products = np.where(varies[:, None] & varies, products, 0.0)
    lengths = np.sqrt(np.where(varies, products.diagonal(), 1.0))
    scaled = products / lengths
    scaled /= lengths[:, None]
    return scaled, lengths


def inverse_root(matrix: Matrix) -> Matrix | None:
    """The inverse of the lower Cholesky factor, in the matrix's own memory, or None if there is none."""
    from scipy.linalg.lapack import dpotrf

    if not matrix.size:
        return matrix
    factor, failed = dpotrf(matrix.T, lower=1, overwrite_a=1)
    return None if failed else invert_triangle(factor)


def invert_triangle(lower: Matrix) -> Matrix:
    """Invert a lower triangle in place, by halves: at a few hundred columns, twice as fast as LAPACK's."""
    from scipy.linalg.blas import dtrmm
    from scipy.linalg.lapack import dtrtri

    if len(lower) > _SMALL_TRIANGLE:
        half = len(lower) // 2
        coupling = dtrmm(-1.0, invert_triangle(lower[:half, :half]), lower[half:, :half], side=1, lower=1)
        bottom = invert_triangle(lower[half:, half:])
        lower[half:, :half] = dtrmm(1.0, bottom, coupling, lower=1, overwrite_b=1)
    elif lower.size:
        lower[:] = dtrtri(lower, lower=1)[0]
    return lower


def are_independent(products: Matrix) -> bool:
    """Whether `pivoted_cholesky` would find no dependency, at a third of its cost."""
    from scipy.linalg.lapack import dpotrf

    factor, failed = dpotrf(products.T, lower=1, clean=0)
    return not failed and bool((factor.diagonal() ** 2 > DEPENDENCE_TOLERANCE * products.diagonal()).all())


def _factor_independent(matrix: Matrix, tolerance: float) -> tuple[Mask, Matrix]:
    """The independent columns and their Cholesky factor.

    A singular matrix is split in two: its first half, and the Schur complement of that half.
    """
    from scipy.linalg import lapack, solve_triangular

    factor, failed = lapack.dpotrf(matrix.T, lower=1)
    if not failed and (factor.diagonal() ** 2 > tolerance).all():
        return np.ones(len(matrix), bool), factor
    if len(matrix) == 1:
        return np.zeros(1, bool), np.empty((0, 0))

    half = len(matrix) // 2
    top_independent, top = _factor_independent(matrix[:half, :half], tolerance)
    coupling = matrix[:half, half:][top_independent]
    if top_independent.any():
        coupling = solve_triangular(top, coupling, lower=True, check_finite=False)
    complement = matrix[half:, half:] - coupling.T @ coupling
    bottom_independent, bottom = _factor_independent(complement, tolerance)

    split = len(top)
    rank = split + len(bottom)
    factor = np.zeros((rank, rank), order="F")
    factor[:split, :split] = top
    factor[split:, :split] = coupling.T[bottom_independent]
    factor[split:, split:] = bottom
    return np.concatenate([top_independent, bottom_independent]), factor
