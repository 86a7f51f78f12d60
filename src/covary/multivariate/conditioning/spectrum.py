"""The singular values, rank and inverse of a matrix: quickly where it is tame, and carefully where not."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np

from covary._numeric.arrays import Matrix, Vector
from covary._numeric.linalg import spectra
from covary._numeric.linalg.cholesky import LinearDependency
from covary.multivariate.collinearity import linear_combination

TAME = 1e6
"""Up to this condition number, LAPACK's plain routines keep ten digits of the smallest singular value."""
_EVEN = 4


@dataclass(frozen=True, eq=False)
class Spectrum:
    singular: Vector
    """Falling, with exact zeros beyond the rank."""
    condition: float
    frobenius: float
    """The condition number in the Frobenius norm."""
    eigenvalues: Vector | None
    """Falling. Only a symmetric matrix has them here."""
    inverse: Callable[[], Matrix]
    determinant: Callable[[], float]
    log_determinant: float
    """Of its size."""
    identities: list[LinearDependency] = field(default_factory=list)


@dataclass(frozen=True, repr=False)
class Dependency:
    """The columns times the coefficients add up to zero in every row."""

    columns: list[str]
    coefficients: list[float]
    text: str

    @classmethod
    def of(cls, identity: LinearDependency, names: list[str]) -> Dependency:
        columns = [names[place] for place in (*identity.others, identity.dependent)]
        coefficients = np.append(identity.coefficients, -1.0)
        coefficients *= np.sign(coefficients[0])
        return cls(columns, coefficients.tolist(), f"{linear_combination(columns, coefficients)} = 0")

    def __repr__(self) -> str:
        return self.text


def spectrum_of(matrix: Matrix) -> Spectrum:
    symmetric = _is_symmetric(matrix)
    return tame_spectrum(matrix, symmetric) or _careful_spectrum(matrix, symmetric, len(matrix))


def tame_spectrum(matrix: Matrix, symmetric: bool) -> Spectrum | None:
    """None unless the columns are plainly independent."""
    if len(matrix) < matrix.shape[1]:
        return None
    eigenvalues = np.asarray(np.linalg.eigvalsh(matrix))[::-1] if symmetric else None
    singular = np.linalg.svdvals(matrix) if eigenvalues is None else -np.sort(-np.abs(eigenvalues))
    if not singular[-1] > max(singular[0] / TAME, 1e-290):
        return None
    return Spectrum(
        singular,
        *_conditions(singular),
        eigenvalues,
        lambda: np.asarray(np.linalg.inv(matrix)),
        lambda: np.linalg.det(matrix),
        float(np.log(singular).sum()),
    )


def gram_spectrum(root: Matrix, ridge: float, rows: int) -> Spectrum:
    """Of RᵀR + ridge · I, without forming it: that would square the condition number."""
    width = root.shape[1]
    root = np.vstack([root, np.zeros((max(width - len(root), 0), width))])
    if ridge:
        root = spectra.triangle_of(np.vstack([root, math.sqrt(ridge) * np.eye(width)]))
    # A triangle's last rows may be only rounding, which must not be scaled up.
    plain = tame_spectrum(root, False) or _careful_spectrum(root, False, rows, scale_rows=False)

    def inverse() -> Matrix:
        half = plain.inverse()
        return half @ half.T

    with np.errstate(over="ignore"):
        squares = plain.singular**2
    condition, frobenius = _conditions((plain.singular / (plain.singular[0] or 1)) ** 2)
    return replace(
        plain,
        singular=squares,
        condition=condition,
        frobenius=frobenius,
        eigenvalues=squares,
        inverse=inverse,
        determinant=lambda: np.square(plain.determinant()),
        log_determinant=2 * plain.log_determinant,
    )


def _is_symmetric(matrix: Matrix) -> bool:
    if matrix.shape[0] != matrix.shape[1]:
        return False
    if (matrix == matrix.T).all():
        return True
    roots = np.sqrt(np.abs(matrix.diagonal()))
    sizes = np.maximum(np.abs(matrix), roots * roots[:, None])
    return bool((np.abs(matrix / 2 - matrix.T / 2) <= spectra.rounding_share(len(matrix)) * sizes).all())


def _conditions(singular: Vector) -> tuple[float, float]:
    if not singular[-1]:
        return math.inf, math.inf
    condition = float(singular[0]) / float(singular[-1])
    return condition, condition * math.hypot(*singular / singular[0]) * math.hypot(*singular[-1] / singular)


@np.errstate(over="ignore")
def _careful_spectrum(matrix: Matrix, symmetric: bool, rows: int, *, scale_rows: bool = True) -> Spectrum:
    if len(matrix) > matrix.shape[1]:
        matrix, scale_rows = spectra.triangle_of(matrix), False
    across = (
        spectra.symmetric_scales(matrix) if symmetric else spectra.power_of_two(np.abs(matrix).max(axis=0))
    )
    down = across if symmetric else spectra.power_of_two(np.abs(matrix / across).max(axis=1) * scale_rows)
    balanced = matrix / across / down[:, None]
    noise = spectra.rounding_share(matrix.shape[1], rows) * np.linalg.norm(balanced, axis=0)
    basis = spectra.OrthonormalBasis.of(balanced, noise)
    rank = basis.vectors.shape[1]
    singular = np.zeros(len(matrix))
    if rank:
        # Rebuilt from its independent part, so that the rounding of a large column cannot hide a small one.
        coordinates = basis.vectors.T @ balanced
        for identity in basis.identities:
            coordinates[np.count_nonzero(basis.kept[: identity.dependent]) :, identity.dependent] = 0
        cleaned = spectra.triangle_of(basis.vectors * down[:, None]) @ coordinates * across
        is_even = all(scales.max() <= _EVEN * scales.min() for scales in (across, down))
        singular[:rank] = _singular_values(matrix if rank == len(matrix) else cleaned, is_even)

    sign, size = np.linalg.slogdet(balanced) if rank == matrix.shape[1] else (0.0, -math.inf)
    size += np.log(across).sum() + np.log(down).sum()
    return Spectrum(
        singular,
        *_conditions(singular),
        _signed(matrix, singular, rank) if symmetric else None,
        lambda: np.linalg.inv(balanced) / across[:, None] / down,
        lambda: sign * np.exp(size),
        float(size),
        [identity.in_units(across) for identity in basis.identities],
    )


def _singular_values(matrix: Matrix, is_even: bool) -> Vector:
    """Jacobi's method is slow, and gains digits only where rows or columns differ in size."""
    plain = np.linalg.svdvals(matrix)
    return plain if is_even or plain[-1] > plain[0] / TAME else spectra.graded_svd(matrix)[0]


def _signed(matrix: Matrix, singular: Vector, rank: int) -> Vector:
    """A symmetric matrix's eigenvalues are its singular values with signs, which balancing keeps."""
    balanced, rough = spectra.balanced_eigenvalues(matrix), np.linalg.eigvalsh(matrix)
    negative = np.count_nonzero(balanced[np.argsort(-np.abs(balanced))[:rank]] < 0)
    evidence = (rough[np.argsort(-np.abs(rough))] / (singular[0] or 1))[:rank]
    values = singular.copy()
    values[np.argsort(evidence, kind="stable")[:negative]] *= -1
    return -np.sort(-values) + 0.0
