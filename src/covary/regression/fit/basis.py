"""The well-conditioned coordinates that later passes work in, and the way back to the user's terms."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from covary._encode.design.rows import DesignRows
from covary._engine.source import S, Source
from covary._numeric.arrays import Array, Integers, Mask, Matrix, Vector
from covary._numeric.linalg.cholesky import pivoted_cholesky
from covary.regression.fit.least_squares import LeastSquares
from covary.regression.fit.reading import DesignReader


@dataclass(frozen=True, eq=False)
class CoefficientBasis:
    """Numeric terms are centred. Collinear ones also give way to orthonormal combinations of all terms."""

    reader: DesignReader
    coordinates: Integers
    """Those that have a coefficient."""
    mix: Matrix | None = None
    """Numeric terms × coordinates: the combination that stands in for each."""

    @property
    def has_intercept(self) -> bool:
        return bool(len(self.coordinates) and self.coordinates[0] == 0)

    @property
    def is_numeric(self) -> Mask:
        return (self.coordinates > 0) & (self.coordinates < self.reader.design.target)

    def fold(self, source: Source, summarise: Callable[[DesignRows], S], label: str) -> S:
        return self.reader.fold(source, lambda rows: summarise(rows.mixed(self.mix)), label)

    def embed(self, values: Array) -> Array:
        """A vector or a square matrix over the coefficients, as one over all coordinates."""
        return self.reader.design.embed(self.coordinates, values)

    def to_terms(self, coefficients: Array) -> Array:
        """Coefficients (on the first axis) of the plain terms, in the reader's units, with origins at 0."""
        return plain_coefficients(coefficients, self.coordinates, self.reader.origin, self.mix)


def plain_coefficients(
    coefficients: Array, coordinates: Integers, origin: Vector, mix: Matrix | None
) -> Array:
    """Undo the mixing and the centring. `origin` has each numeric term's, and then the target's."""
    is_numeric = (coordinates > 0) & (coordinates < len(origin))
    numeric_indices = coordinates[is_numeric] - 1

    plain = coefficients.copy()
    if mix is not None:
        plain[is_numeric] = 0
        plain += mix[numeric_indices][:, coordinates].T @ coefficients[is_numeric]
    if len(coordinates) and coordinates[0] == 0:
        plain[0] -= origin[numeric_indices] @ plain[is_numeric]
    return plain


class LeastSquaresInBasis(NamedTuple):
    basis: CoefficientBasis
    coefficients: Vector
    inverse: Matrix
    """Of the cross-products."""


def choose_basis(solved: LeastSquares) -> LeastSquaresInBasis:
    plain = CoefficientBasis(solved.reader, solved.coordinates[:-1][solved.estimable])
    is_numeric = plain.is_numeric
    if not (is_numeric.any() and solved.is_collinear):
        return LeastSquaresInBasis(plain, solved.coefficients, solved.inverse)

    # The root's rows are orthonormal combinations. This rotation of them is also orthogonal to every dummy.
    design = solved.reader.design
    rotation, triangle = np.linalg.qr(solved.inverse_root[:, is_numeric])
    mix = np.zeros((design.n_numeric, design.size))
    mix[np.ix_(plain.coordinates[is_numeric] - 1, plain.coordinates)] = rotation.T @ solved.inverse_root

    inverse = np.eye(len(is_numeric))
    coefficients = solved.coefficients
    coefficients[is_numeric] = np.linalg.solve(triangle.T, coefficients[is_numeric])
    if not is_numeric.all():
        dummies = np.flatnonzero(solved.estimable)[~is_numeric]
        root = pivoted_cholesky(solved.products[np.ix_(dummies, dummies)], 0.0).inverse_root()
        inverse[np.ix_(~is_numeric, ~is_numeric)] = root.T @ root
        coefficients[~is_numeric] = root.T @ (root @ solved.products[dummies, -1])
    return LeastSquaresInBasis(CoefficientBasis(solved.reader, plain.coordinates, mix), coefficients, inverse)
