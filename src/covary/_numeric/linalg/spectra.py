"""Rank, definiteness and repair of matrices, judged so that units cannot change the answer."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from covary._numeric.arrays import Mask, Matrix, Vector
from covary._numeric.linalg.cholesky import LinearDependency

EPSILON = float(np.finfo(np.float64).eps)
_BALANCING_ROUNDS = 12
_MOST_FOR_DIRECT_EIGENVALUES = 400
_MOST_REPAIR_ROUNDS = 200
_LEAST_REPAIRED = 1e-8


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
    identities: list[LinearDependency]

    @classmethod
    def of(cls, columns: Matrix, noise: Vector) -> OrthonormalBasis:
        """`noise` is the length of each column's rounding error."""
        length, width = columns.shape
        vectors, combinations = np.zeros((min(length, width), length)), np.zeros((min(length, width), width))
        kept, identities, rank = np.zeros(width, bool), [], 0
        for place, rest in enumerate(np.array(columns.T, order="C")):
            along = np.zeros(rank)
            for _ in range(2):  # The second round removes the rounding of the first.
                along += (step := vectors[:rank] @ rest)
                rest -= step @ vectors[:rank]
            coefficients = along @ combinations[:rank, :place]
            parts = np.abs(coefficients) * noise[:place]
            size, error = float(np.linalg.norm(rest)), parts.sum() + noise[place]
            if size > error and rank < length:
                vectors[rank], combinations[rank, : place + 1] = (
                    rest / size,
                    np.append(-coefficients, 1) / size,
                )
                kept[place], rank = True, rank + 1
            else:
                others = np.flatnonzero(parts > 1e-9 * error)
                identities.append(LinearDependency(place, others, coefficients[others]))
        return cls(kept, vectors[:rank].T, combinations[:rank].T, identities)


def triangle_of(rows: Matrix) -> Matrix:
    """The R of a QR factorisation."""
    return np.asarray(np.linalg.qr(rows, mode="r"))


def power_of_two(sizes: Vector) -> Vector:
    """Near each size, and 1 for a zero. Dividing by it rounds nothing."""
    return np.ldexp(1.0, np.frexp(sizes)[1].clip(-1000, 1000))


def symmetric_scales(matrix: Matrix) -> Vector:
    """Dividing both rows and columns by these takes the units out of a symmetric matrix."""
    scales = power_of_two(np.sqrt(np.abs(matrix.diagonal())))
    for _ in range(_BALANCING_ROUNDS):
        largest = np.abs(matrix / scales / scales[:, None]).max(axis=1)
        if ((largest == 0) | ((largest > 1 / 16) & (largest < 16))).all():
            break
        scales = scales * power_of_two(np.sqrt(largest))
    return scales


def balanced_eigenvalues(matrix: Matrix) -> Vector:
    """Rising, of a symmetric matrix without its units. They have the signs of its own eigenvalues."""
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
    """An eigenvalue within `rounding` of the largest counts as zero."""
    zero = rounding * np.abs(eigenvalues).max()
    positive, negative = np.count_nonzero(eigenvalues > zero), np.count_nonzero(eigenvalues < -zero)
    if positive and negative:
        return "indefinite"
    is_full = positive + negative == len(eigenvalues)
    return f"{'negative' if negative else 'positive'} {'definite' if is_full else 'semi-definite'}"


def graded_svd(matrix: Matrix, *, vectors: bool = False) -> tuple[Vector, Matrix]:
    """Singular values, falling, and right vectors. Jacobi's method copes with vastly unlike units."""
    from scipy.linalg.lapack import dgejsv

    if len(matrix) < matrix.shape[1]:
        values, right, _, scale, *_ = dgejsv(
            matrix.T, joba=2, jobu=0 if vectors else 3, jobv=3, jobr=0, jobp=0
        )
    else:
        values, _, right, scale, *_ = dgejsv(matrix, joba=2, jobu=3, jobv=0 if vectors else 3, jobr=0, jobp=0)
    return values * (scale[0] / scale[1]), right


def nearest_correlation(matrix: Matrix) -> Matrix:
    """The nearest definite matrix with ones on its diagonal, by Higham's alternating projections."""
    correction = np.zeros_like(matrix)
    for _ in range(_MOST_REPAIR_ROUNDS):
        values, vectors = np.linalg.eigh(shifted := matrix - correction)
        definite = (vectors * np.maximum(values, _LEAST_REPAIRED)) @ vectors.T
        correction, matrix = definite - shifted, definite.copy()
        np.fill_diagonal(matrix, 1)
        if np.abs(definite.diagonal() - 1).max() < 1e-9:
            break
    sizes = np.sqrt(definite.diagonal())
    return (definite + definite.T) / 2 / (sizes * sizes[:, None])


def leading_signs(vectors: Matrix) -> Vector:
    """The signs that make each vector's largest entry positive. Of entries that tie, the first decides."""
    sizes = np.abs(vectors)
    leading = (sizes >= sizes.max(axis=0) * (1 - 1e-6)).argmax(axis=0)
    return np.where(vectors[leading, np.arange(vectors.shape[1])] < 0, -1.0, 1.0)
