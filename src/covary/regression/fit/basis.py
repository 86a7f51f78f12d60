"""The coordinates that later passes work in, and the way back from them to the user's terms."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from covary._encode.design.matrix import DesignRows
from covary._engine.source import S, Source
from covary._numeric.arrays import Array, Integers, Matrix, Vector
from covary._numeric.linalg.cholesky import pivoted_cholesky
from covary.regression.fit.least_squares import LeastSquares
from covary.regression.fit.reading import Reader


@dataclass(frozen=True, eq=False)
class Basis:
    """Numeric terms are centred. Collinear ones also give way to orthonormal combinations of all terms."""

    reader: Reader
    places: Integers
    """The coordinates that have a coefficient."""
    mix: Matrix | None = None
    """Numeric terms × coordinates: the combination that takes each one's place."""

    def fold(self, source: Source, summarise: Callable[[DesignRows], S], label: str) -> S:
        return self.reader.fold(source, lambda rows: summarise(rows.mixed(self.mix)), label)

    @property
    def is_numeric(self) -> Array:
        return (self.places > 0) & (self.places < self.reader.design.target)

    def spread(self, values: Array) -> Array:
        return self.reader.design.embed(self.places, values)

    def unmixed(self, coefficients: Array) -> Array:
        """Coefficients (terms first) of the plain terms, in the reader's units and with origins at 0."""
        numeric = self.is_numeric
        own, result = self.places[numeric] - 1, coefficients.copy()
        if self.mix is not None:
            result[numeric] = 0
            result += self.mix[own][:, self.places].T @ coefficients[numeric]
        if len(self.places) and self.places[0] == 0:
            result[0] -= self.reader.origin[own] @ result[numeric]
        return result


def choose_basis(solved: LeastSquares) -> tuple[Basis, Vector, Matrix]:
    """The basis, with the least-squares coefficients and the inverse of the cross-products in it."""
    basis = Basis(solved.reader, solved.places[:-1][solved.estimable])
    numeric, design = basis.is_numeric, solved.reader.design
    if not (numeric.any() and solved.is_collinear):
        return basis, solved.coefficients, solved.inverse
    # The root's rows are orthonormal combinations. This rotation of them is also orthogonal to every dummy.
    rotation, triangle = np.linalg.qr(solved.root[:, numeric])
    mix = np.zeros((design.width, design.size))
    mix[np.ix_(basis.places[numeric] - 1, basis.places)] = rotation.T @ solved.root
    inverse, coefficients = np.eye(len(numeric)), solved.coefficients
    coefficients[numeric] = np.linalg.solve(triangle.T, coefficients[numeric])
    if not numeric.all():
        dummies = np.flatnonzero(solved.estimable)[~numeric]
        root = pivoted_cholesky(solved.products[np.ix_(dummies, dummies)], 0.0).inverse_root()
        inverse[np.ix_(~numeric, ~numeric)] = root.T @ root
        coefficients[~numeric] = root.T @ (root @ solved.products[dummies, -1])
    return Basis(solved.reader, basis.places, mix), coefficients, inverse


@dataclass(frozen=True, eq=False)
class Solution:
    """A fit in a basis."""

    basis: Basis
    coefficients: Vector
    inverse: Matrix
    """Of the information matrix, without the dispersion."""
    deviance: float
    pearson: float
    """The sum of squared residuals over their variances."""
    separated: Array
    """Which terms have no finite estimate."""
    culprits: tuple[str, ...] = ()
    """The columns or levels that separate the target on their own."""
