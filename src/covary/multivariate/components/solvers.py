"""The singular values and principal axes of the centred complete rows: from their scatter, or directly."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from covary._data.column import Columns
from covary._engine.memory import MemorySource
from covary._engine.source import Source
from covary._numeric.arrays import Integers, Mask, Matrix, Vector
from covary._numeric.blas import serial_blas
from covary._numeric.linalg.spectra import graded_svd
from covary._summaries.cross_product import units_of
from covary.association.complete_products import (
    Centres,
    centred_root,
    cholesky_if_well_conditioned,
    complete_products,
)
from covary.association.products import check_squares
from covary.multivariate.components.truncation import count_components

_ACCURATE_SHARE = 1e-7
"""An eigenvalue that is at least this share of the largest keeps nine digits."""
_MOST_SCALE_RATIO = 1e3
"""Columns whose sizes differ by more than this factor need Jacobi's method, which is slow."""


class Axes(NamedTuple):
    singular_values: Vector
    """Falling."""
    vectors: Matrix
    """Columns × axes."""


class Solver:
    """The complete rows of some columns, centred, with each column in its unit."""

    n: int
    n_missing: Integers
    centres: Centres
    squares: Vector
    """Each column's sum of squares about its mean."""

    def axes(self, divisor: Vector, components: float | None) -> Axes:
        """The axes once each column is divided by its divisor. The leading `components` are accurate.

        A constant column has an axis of its own, with nothing along it.
        """
        varies = self.squares > 0
        with serial_blas():
            solved = self._varying_axes(varies, divisor[varies], components)

        count = min(self.n, len(varies))
        known = min(count, len(solved.singular_values))
        singular_values = np.zeros(count)
        singular_values[:known] = solved.singular_values[:known]
        singular_values[self.n - 1 :] = 0  # Centring takes one dimension from the rows.

        vectors = np.zeros((len(varies), count))
        vectors[varies, :known] = solved.vectors[:, :known]
        constants = np.flatnonzero(~varies)[: count - known]
        vectors[constants, known + np.arange(len(constants))] = 1
        return Axes(singular_values, vectors)

    def _varying_axes(self, varies: Mask, divisor: Vector, components: float | None) -> Axes:
        raise NotImplementedError


def solver_for(source: Source, columns: Columns) -> Solver:
    """With more columns than rows, the rows themselves are smaller than their scatter matrix."""
    if isinstance(source, MemorySource) and source.rows < len(columns):
        return _RowSolver(source, columns)
    return _ScatterSolver(source, columns)


class _ScatterSolver(Solver):
    """Eigendecomposition of the scatter matrix. It takes one pass, and a second if digits were lost."""

    def __init__(self, source: Source, columns: Columns) -> None:
        products = complete_products(source, columns, least=0)
        self.source = source
        self.columns = columns
        self.scatter = products.scatter
        self.n = products.rows
        self.n_missing = products.n_missing
        self.centres = Centres.of(products)
        self.squares = products.scatter.diagonal()

    def _varying_axes(self, varies: Mask, divisor: Vector, components: float | None) -> Axes:
        scatter = self.scatter if varies.all() else self.scatter[np.ix_(varies, varies)]
        eigenvalues, eigenvectors = np.linalg.eigh(scatter / divisor / divisor[:, None])
        eigenvalues = eigenvalues[::-1].clip(0)
        axes = Axes(np.sqrt(eigenvalues), eigenvectors[:, ::-1])

        accurate = int(np.count_nonzero(eigenvalues > _ACCURATE_SHARE * eigenvalues[0]))
        needed = min(count_components(components, eigenvalues / eigenvalues.sum()), self.n - 1)
        if accurate >= needed:
            return axes

        lengths = np.sqrt(scatter.diagonal()) / divisor
        if lengths.max() < _MOST_SCALE_RATIO * lengths.min():
            return self._refined(axes, accurate, varies, divisor)

        root = cholesky_if_well_conditioned(scatter)
        if root is None:
            root = centred_root(self.source, self.columns, self.centres)[:, varies]
        return Axes(*graded_svd(root / divisor, vectors=True))

    def _refined(self, axes: Axes, accurate: int, varies: Mask, divisor: Vector) -> Axes:
        """Rayleigh-Ritz on the faint axes: they span the right space, but only the rows can divide it."""
        faint = axes.vectors[:, accurate:]
        combinations = np.zeros((faint.shape[1], len(varies)))
        combinations[:, varies] = faint.T / divisor
        root = centred_root(self.source, self.columns, self.centres, combinations)
        _, faint_values, rotation = np.linalg.svd(root, full_matrices=False)
        return Axes(
            np.append(axes.singular_values[:accurate], faint_values),
            np.hstack([axes.vectors[:, :accurate], faint @ rotation.T]),
        )


class _RowSolver(Solver):
    """Singular value decomposition of the centred rows."""

    def __init__(self, source: MemorySource, columns: Columns) -> None:
        unit = units_of(columns)
        block = source.whole().block(columns)
        is_missing = np.isnan(block)
        block = block[:, ~is_missing.any(axis=0)] / unit[:, None]
        self.n = block.shape[1]
        self.n_missing = is_missing.sum(axis=1)

        # The first row goes first, so that a constant becomes exactly 0. The sum allows for having no rows.
        origin = block[:, :1].sum(axis=1)
        block -= origin[:, None]
        offset = block.sum(axis=1) / max(self.n, 1)
        block -= offset[:, None]

        self.deviations = block
        self.centres = Centres(origin, offset, unit)
        self.squares = np.einsum("ij,ij->i", block, block)
        check_squares(self.squares, columns)

    def _varying_axes(self, varies: Mask, divisor: Vector, components: float | None) -> Axes:
        scaled = self.deviations[varies] / divisor[:, None]
        vectors, singular_values, _ = np.linalg.svd(scaled, full_matrices=False)
        return Axes(singular_values, vectors)
