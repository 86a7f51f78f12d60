"""Rank, definiteness and repair of matrices, judged so that units cannot change the answer."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial

import numpy as np

from covary._numeric.arrays import Mask, Matrix, Vector
from covary._numeric.linalg.cholesky import LinearDependency

EPSILON = float(np.finfo(np.float64).eps)
_MOST_EXPONENT = 1000
"""Of a scale, so that it and its reciprocal are both normal floats."""
_NEGLIGIBLE_TERM = 1e-9
"""A term that brings less than this share of a dependency's rounding error is no part of it."""
_BALANCING_ROUNDS = 12
_BALANCED_WITHIN = 16
_MOST_FOR_DIRECT_EIGENVALUES = 400
_MOST_REPAIR_ROUNDS = 200
_REPAIR_TOLERANCE = 1e-9
_LEAST_REPAIRED_EIGENVALUE = 1e-8
_TIED_ENTRIES = 1e-6

# The job codes of LAPACK's dgejsv, as SciPy numbers them.
_SCALED_BOTH_WAYS = 2
_WITH_VECTORS = 0
_WITHOUT_VECTORS = 3


def rounding_share(size: int, rows: float = 0) -> float:
    """The relative error of a matrix of this size whose entries are sums over so many rows."""
    return 4 * EPSILON * max(size, rows**0.5)


@dataclass(frozen=True, eq=False)
class OrthonormalBasis:
    """Orthonormal vectors that span some columns. A column that earlier ones determine adds none."""

    kept: Mask
    vectors: Matrix
    combinations: Matrix
    """The columns times this give `vectors`."""
    dependencies: list[LinearDependency]

    @classmethod
    def of(cls, columns: Matrix, noise: Vector) -> OrthonormalBasis:
        """By Gram-Schmidt with reorthogonalisation. `noise` is the length of each column's rounding error."""
        rows, width = columns.shape
        vectors = np.zeros((min(rows, width), rows))
        combinations = np.zeros((min(rows, width), width))
        kept = np.zeros(width, bool)
        dependencies = []
        rank = 0

        for column, residual in enumerate(np.array(columns.T, order="C")):
            projection = np.zeros(rank)
            for _ in range(2):  # The second round removes the rounding of the first.
                step = vectors[:rank] @ residual
                projection += step
                residual -= step @ vectors[:rank]

            coefficients = projection @ combinations[:rank, :column]
            inherited_noise = np.abs(coefficients) * noise[:column]
            error = inherited_noise.sum() + noise[column]
            length = float(np.linalg.norm(residual))
            if length > error and rank < rows:
                vectors[rank] = residual / length
                combinations[rank, : column + 1] = np.append(-coefficients, 1) / length
                kept[column] = True
                rank += 1
            else:
                others = np.flatnonzero(inherited_noise > _NEGLIGIBLE_TERM * error)
                dependencies.append(LinearDependency(column, others, coefficients[others]))
        return cls(kept, vectors[:rank].T, combinations[:rank].T, dependencies)

    @property
    def rank(self) -> int:
        return int(self.vectors.shape[1])


def triangle_of(rows: Matrix) -> Matrix:
    """The R of a QR factorisation."""
    return np.asarray(np.linalg.qr(rows, mode="r"))


def power_of_two(sizes: Vector) -> Vector:
    """A power of two near each size, and 1 for a zero. Dividing by it rounds nothing."""
    _, exponents = np.frexp(sizes)
    return np.ldexp(1.0, exponents.clip(-_MOST_EXPONENT, _MOST_EXPONENT))


def symmetric_scales(matrix: Matrix) -> Vector:
    """Ruiz's equilibration: dividing both rows and columns by these takes the units out of the matrix."""
    scales = power_of_two(np.sqrt(np.abs(matrix.diagonal())))
    for _ in range(_BALANCING_ROUNDS):
        largest = np.abs(matrix / scales / scales[:, None]).max(axis=1)
        is_balanced = (largest > 1 / _BALANCED_WITHIN) & (largest < _BALANCED_WITHIN)
        if (is_balanced | (largest == 0)).all():
            break
        scales = scales * power_of_two(np.sqrt(largest))
    return scales


def balanced_eigenvalues(matrix: Matrix) -> Vector:
    """The rising eigenvalues of a symmetric matrix without its units. By Sylvester's law, signs are kept."""
    scales = symmetric_scales(matrix)
    return np.asarray(np.linalg.eigvalsh(matrix / scales / scales[:, None]))


def largest_eigenvalue(matrix: Matrix) -> float:
    """Of a positive semi-definite matrix. A large one takes Lanczos iteration, to six digits."""
    if len(matrix) <= _MOST_FOR_DIRECT_EIGENVALUES:
        return float(np.linalg.eigvalsh(matrix)[-1])
    from scipy.sparse.linalg import eigsh

    start = np.random.default_rng(0).normal(size=len(matrix))
    return float(eigsh(matrix, 1, v0=start, tol=1e-6, return_eigenvectors=False)[0])


def definiteness(eigenvalues: Vector, rounding: float = 0.0) -> str:
    """Such as 'positive semi-definite'. An eigenvalue within `rounding` times the largest counts as zero."""
    zero = rounding * np.abs(eigenvalues).max()
    positive = np.count_nonzero(eigenvalues > zero)
    negative = np.count_nonzero(eigenvalues < -zero)
    if positive and negative:
        return "indefinite"

    sign = "negative" if negative else "positive"
    is_full_rank = positive + negative == len(eigenvalues)
    return f"{sign} definite" if is_full_rank else f"{sign} semi-definite"


def graded_svd(matrix: Matrix, *, vectors: bool = False) -> tuple[Vector, Matrix]:
    """The falling singular values and the right vectors, by Jacobi's method, which copes with any units."""
    from scipy.linalg.lapack import dgejsv

    jacobi = partial(dgejsv, joba=_SCALED_BOTH_WAYS, jobr=0, jobp=0)
    job = _WITH_VECTORS if vectors else _WITHOUT_VECTORS
    if len(matrix) < matrix.shape[1]:
        # It takes only a tall matrix, and the transpose's left vectors are our right ones.
        values, right, _, scale, *_ = jacobi(matrix.T, jobu=job, jobv=_WITHOUT_VECTORS)
    else:
        values, _, right, scale, *_ = jacobi(matrix, jobu=_WITHOUT_VECTORS, jobv=job)
    return values * (scale[0] / scale[1]), right


def nearest_correlation(matrix: Matrix) -> Matrix:
    """The nearest definite matrix with ones on its diagonal, by Higham's alternating projections."""
    correction = np.zeros_like(matrix)
    for _ in range(_MOST_REPAIR_ROUNDS):
        corrected = matrix - correction
        eigenvalues, eigenvectors = np.linalg.eigh(corrected)
        definite = (eigenvectors * np.maximum(eigenvalues, _LEAST_REPAIRED_EIGENVALUE)) @ eigenvectors.T
        correction = definite - corrected
        matrix = definite.copy()
        np.fill_diagonal(matrix, 1)
        if np.abs(definite.diagonal() - 1).max() < _REPAIR_TOLERANCE:
            break

    sd = np.sqrt(definite.diagonal())
    return (definite + definite.T) / 2 / (sd * sd[:, None])


def leading_signs(vectors: Matrix) -> Vector:
    """The signs that make each vector's largest entry positive. Of entries that tie, the first decides."""
    sizes = np.abs(vectors)
    leading = (sizes >= sizes.max(axis=0) * (1 - _TIED_ENTRIES)).argmax(axis=0)
    return np.where(vectors[leading, np.arange(vectors.shape[1])] < 0, -1.0, 1.0)
