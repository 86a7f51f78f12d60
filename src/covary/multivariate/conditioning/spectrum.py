"""A matrix's singular values, rank and inverse: by LAPACK alone, or after equilibration where that fails."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from covary._numeric.arrays import Matrix, Vector
from covary._numeric.linalg import spectra
from covary._numeric.linalg.cholesky import LinearDependency

_WELL_CONDITIONED = 1e6
"""Up to this condition number, LAPACK's plain routines keep ten digits of the smallest singular value."""
_NEAR_UNDERFLOW = 1e-290
_EVEN_SCALES = 4
"""Rows and columns whose sizes are within this factor gain nothing from Jacobi's method."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Spectrum:
    singular_values: Vector
    """Falling, with exact zeros beyond the rank."""
    condition: float
    condition_frobenius: float
    eigenvalues: Vector | None
    """Falling. Only a symmetric matrix has them here."""
    inverse: Callable[[], Matrix]
    determinant: Callable[[], float]
    log_determinant: float
    """Of its absolute value."""
    dependencies: list[LinearDependency] = field(default_factory=list)


def is_square(matrix: Matrix) -> bool:
    return matrix.shape[0] == matrix.shape[1]


def spectrum_of(matrix: Matrix) -> Spectrum:
    symmetric = _is_symmetric(matrix)
    spectrum = spectrum_if_well_conditioned(matrix, symmetric=symmetric)
    return spectrum or _equilibrated_spectrum(matrix, symmetric=symmetric, rows=len(matrix), scale_rows=True)


def spectrum_if_well_conditioned(matrix: Matrix, *, symmetric: bool) -> Spectrum | None:
    """By LAPACK's plain routines, or None unless the columns are clearly independent."""
    if len(matrix) < matrix.shape[1]:
        return None
    if symmetric:
        eigenvalues = np.asarray(np.linalg.eigvalsh(matrix))[::-1]
        singular_values = -np.sort(-np.abs(eigenvalues))
    else:
        eigenvalues = None
        singular_values = np.linalg.svdvals(matrix)
    if not singular_values[-1] > max(singular_values[0] / _WELL_CONDITIONED, _NEAR_UNDERFLOW):
        return None

    condition, condition_frobenius = _condition_numbers(singular_values)
    return Spectrum(
        singular_values=singular_values,
        condition=condition,
        condition_frobenius=condition_frobenius,
        eigenvalues=eigenvalues,
        inverse=lambda: np.asarray(np.linalg.inv(matrix)),
        determinant=lambda: np.linalg.det(matrix),
        log_determinant=float(np.log(singular_values).sum()),
    )


def gram_spectrum(root: Matrix, ridge: float, rows: int) -> Spectrum:
    """The spectrum of RᵀR + ridge · I, without forming it: that would square the condition number."""
    width = root.shape[1]
    root = np.vstack([root, np.zeros((max(width - len(root), 0), width))])
    if ridge:
        root = spectra.triangle_of(np.vstack([root, math.sqrt(ridge) * np.eye(width)]))

    # A triangle's last rows may be only rounding, which must not be scaled up.
    of_root = spectrum_if_well_conditioned(root, symmetric=False) or _equilibrated_spectrum(
        root, symmetric=False, rows=rows, scale_rows=False
    )

    def inverse() -> Matrix:
        inverse_root = of_root.inverse()
        return inverse_root @ inverse_root.T

    with np.errstate(over="ignore"):
        squares = of_root.singular_values**2
    relative = of_root.singular_values / (of_root.singular_values[0] or 1)
    condition, condition_frobenius = _condition_numbers(relative**2)
    return Spectrum(
        singular_values=squares,
        condition=condition,
        condition_frobenius=condition_frobenius,
        eigenvalues=squares,
        inverse=inverse,
        determinant=lambda: np.square(of_root.determinant()),
        log_determinant=2 * of_root.log_determinant,
        dependencies=of_root.dependencies,
    )


def _is_symmetric(matrix: Matrix) -> bool:
    """Up to rounding."""
    if not is_square(matrix):
        return False
    if (matrix == matrix.T).all():
        return True
    roots = np.sqrt(np.abs(matrix.diagonal()))
    sizes = np.maximum(np.abs(matrix), roots * roots[:, None])
    asymmetry = np.abs(matrix / 2 - matrix.T / 2)
    return bool((asymmetry <= spectra.rounding_share(len(matrix)) * sizes).all())


def _condition_numbers(singular_values: Vector) -> tuple[float, float]:
    """In the 2-norm, and in the Frobenius norm."""
    largest, least = singular_values[[0, -1]].tolist()
    if not least:
        return math.inf, math.inf
    condition = largest / least
    relative_norm = math.hypot(*singular_values / largest)
    relative_inverse_norm = math.hypot(*least / singular_values)
    return condition, condition * relative_norm * relative_inverse_norm


@np.errstate(over="ignore")
def _equilibrated_spectrum(matrix: Matrix, *, symmetric: bool, rows: int, scale_rows: bool) -> Spectrum:
    """Judge the rank with the units of the rows and columns taken out, so that they cannot change it.

    `rows` is how many were summed into each entry, which sets the rounding to allow for.
    """
    if len(matrix) > matrix.shape[1]:
        matrix = spectra.triangle_of(matrix)
        scale_rows = False
    row_scales, column_scales = _equilibrating_scales(matrix, symmetric=symmetric, scale_rows=scale_rows)
    balanced = matrix / column_scales / row_scales[:, None]
    noise = spectra.rounding_share(matrix.shape[1], rows) * np.linalg.norm(balanced, axis=0)
    basis = spectra.OrthonormalBasis.of(balanced, noise)

    singular_values = np.zeros(len(matrix))
    if basis.rank:
        full_rank_part = matrix
        if basis.rank < len(matrix):
            full_rank_part = _independent_part(balanced, basis, row_scales) * column_scales
        is_even = all(scales.max() <= _EVEN_SCALES * scales.min() for scales in (row_scales, column_scales))
        singular_values[: basis.rank] = _singular_values(full_rank_part, is_even)

    sign = 0.0
    log_determinant = -math.inf
    if basis.rank == matrix.shape[1]:
        sign, log_determinant = np.linalg.slogdet(balanced)
        log_determinant += np.log(column_scales).sum() + np.log(row_scales).sum()

    condition, condition_frobenius = _condition_numbers(singular_values)
    return Spectrum(
        singular_values=singular_values,
        condition=condition,
        condition_frobenius=condition_frobenius,
        eigenvalues=_signed_eigenvalues(matrix, singular_values, basis.rank) if symmetric else None,
        inverse=lambda: np.linalg.inv(balanced) / column_scales[:, None] / row_scales,
        determinant=lambda: sign * np.exp(log_determinant),
        log_determinant=float(log_determinant),
        dependencies=[dependency.in_units(column_scales) for dependency in basis.dependencies],
    )


def _equilibrating_scales(matrix: Matrix, *, symmetric: bool, scale_rows: bool) -> tuple[Vector, Vector]:
    """The powers of two by which to divide the rows, and the columns."""
    if symmetric:
        scales = spectra.symmetric_scales(matrix)
        return scales, scales
    column_scales = spectra.power_of_two(np.abs(matrix).max(axis=0))
    if not scale_rows:
        return np.ones(len(matrix)), column_scales
    return spectra.power_of_two(np.abs(matrix / column_scales).max(axis=1)), column_scales


def _independent_part(balanced: Matrix, basis: spectra.OrthonormalBasis, row_scales: Vector) -> Matrix:
    """The matrix rebuilt in as many rows as its rank, so a large column's rounding hides no small one."""
    coordinates = basis.vectors.T @ balanced
    for dependency in basis.dependencies:
        earlier_vectors = np.count_nonzero(basis.kept[: dependency.dependent])
        coordinates[earlier_vectors:, dependency.dependent] = 0
    return spectra.triangle_of(basis.vectors * row_scales[:, None]) @ coordinates


def _singular_values(matrix: Matrix, is_even: bool) -> Vector:
    """Jacobi's method is slow, and gains digits only where rows or columns differ in size."""
    singular_values = np.linalg.svdvals(matrix)
    if not (is_even or singular_values[-1] > singular_values[0] / _WELL_CONDITIONED):
        singular_values, _ = spectra.graded_svd(matrix)
    return singular_values


def _signed_eigenvalues(matrix: Matrix, singular_values: Vector, rank: int) -> Vector:
    """A symmetric matrix's falling eigenvalues, which are its singular values with signs.

    The balanced matrix says how many are negative, and the plain eigenvalues say which.
    """
    balanced = _by_falling_size(spectra.balanced_eigenvalues(matrix))[:rank]
    negative = np.count_nonzero(balanced < 0)
    rough = _by_falling_size(np.asarray(np.linalg.eigvalsh(matrix)))[:rank] / (singular_values[0] or 1)

    eigenvalues = singular_values.copy()
    eigenvalues[np.argsort(rough, kind="stable")[:negative]] *= -1
    return -np.sort(-eigenvalues) + 0.0  # Adding 0 turns −0 into 0.


def _by_falling_size(values: Vector) -> Vector:
    return values[np.argsort(-np.abs(values))]
