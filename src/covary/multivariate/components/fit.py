"""pca: the directions along which the columns vary most."""

from __future__ import annotations

import numbers
from typing import Any

import numpy as np

from covary._data.column import Columns, names_of, positive_notes
from covary._data.kinds.rules import Kinds
from covary._engine.choosing import Choice, Names, choose
from covary._engine.complete_cases import without_mostly_missing
from covary._engine.memory import MemorySource
from covary._engine.opening import Data, open_source
from covary._engine.source import Source
from covary._numeric import threads
from covary._numeric.arrays import Mask, Matrix, Vector
from covary._numeric.linalg.spectra import graded_svd, leading_signs
from covary._summaries.cross_product import units_of
from covary.association.complete_products import (
    Centres,
    centred_root,
    check_complete_rows,
    check_squares,
    cholesky_if_well_conditioned,
    complete_products,
)
from covary.association.pairwise import missing_notes
from covary.errors import CovaryError, check_choice, public
from covary.messages import counted, listed
from covary.multivariate.components.result import Components

_TAME = 1e-7
"""An eigenvalue that is at least this share of the largest keeps nine digits."""
_ALIKE = 1e3
"""Columns whose sizes differ by more than this factor need Jacobi's method, which is slow."""


@public
def pca(
    data: Data,
    *,
    columns: Names | None = None,
    components: float | None = None,
    scale: bool = True,
    kinds: Kinds | None = None,
) -> Components:
    """Find the principal components of the numeric columns, on their complete rows.

    Args:
        columns: the columns to use. By default, all that count as numbers and are not mostly gaps.
        components: how many to keep, or the share of the variance that they must reach. By default, all.
        scale: divide each column by its standard deviation first, so that units do not matter.
        kinds: kinds that override the inferred ones.

    Example:
        >>> import covary as cv
        >>> cv.pca({"x": [1, 2, 3, 4], "y": [1, 3, 2, 4]}).explained.round(6).tolist()
        [0.9, 0.1]
    """
    check_choice("scale", scale, (True, False))
    _check_components(components)
    source = open_source(data, kinds)
    choice = choose(source, columns, numeric=True)
    spread = _spread(source, choice.columns)
    if columns is None and (fuller := without_mostly_missing(choice, spread.gaps, source.rows)) is not choice:
        choice, spread = fuller, _spread(source, fuller.columns)
    check_complete_rows(spread.n, 2, choice.columns, spread.gaps)
    return _components(spread, choice, components, scale, source)


def _spread(source: Source, columns: Columns) -> _Rows | _Products:
    if isinstance(source, MemorySource) and source.rows < len(columns):
        return _Rows(source, columns)
    return _Products(source, columns)


@np.errstate(over="ignore")
def _components(
    spread: _Rows | _Products, choice: Choice, components: Any, scale: bool, source: Source
) -> Components:
    used, unit = choice.columns, spread.centres.unit
    varies, sd = spread.squares > 0, np.sqrt(spread.squares / (spread.n - 1))
    if not varies.any():
        raise CovaryError(f"No column varies on the {counted(spread.n, 'complete row')}. Use other columns.")
    common = 1.0 if scale else unit[varies].max()
    divisor = np.where(varies, sd if scale else common / unit, 1.0)
    sizes, loadings = _axes(spread, varies, divisor, components)
    shares = np.square(sizes / sizes[0]) / np.square(np.sqrt(spread.squares) / divisor / sizes[0]).sum()
    kept = _count(components, shares)
    flat = [column.name for column, has_spread in zip(used, varies, strict=True) if not has_spread]
    return Components(
        columns=names_of(used),
        n=spread.n,
        scale=scale,
        variances=np.square(sizes[:kept] * common) / (spread.n - 1),
        explained=shares[:kept],
        loadings=loadings[:, :kept] * leading_signs(loadings[:, :kept]),
        mean=spread.centres.mean,
        sd=sd * unit,
        skipped=choice.skipped,
        notes=[
            *missing_notes(used, spread.gaps, "complete"),
            *([f"No part in the components for {listed(flat)}: constant."] if flat else []),
            *positive_notes(used),
        ],
        _columns=used,
        _centres=spread.centres,
        _multiplier=varies / divisor if scale else varies * unit,
        _layout=source.names,
        _library=source.library,
    )


class _Products:
    """The usual way: one pass for the cross-products."""

    def __init__(self, source: Source, columns: Columns) -> None:
        self.source, self.columns = source, columns
        self.products = complete_products(source, columns, least=0)
        self.n, self.gaps, self.centres = (
            self.products.rows,
            self.products.n_missing,
            Centres.of(self.products),
        )
        self.squares = self.products.scatter.diagonal()

    def axes(self, varies: Mask, divisor: Vector, components: Any) -> tuple[Vector, Matrix]:
        scatter = self.products.scatter if varies.all() else self.products.scatter[np.ix_(varies, varies)]
        values, vectors = np.linalg.eigh(scatter / divisor / divisor[:, None])
        values, vectors = values[::-1].clip(0), vectors[:, ::-1]
        needed = min(_count(components, values / values.sum(), strict=False), self.n - 1)
        if values[needed - 1] > _TAME * values[0]:
            return np.sqrt(values), vectors
        sizes = np.sqrt(scatter.diagonal()) / divisor
        if sizes.max() < _ALIKE * sizes.min():
            return self._refined(varies, divisor, values, vectors)
        root = cholesky_if_well_conditioned(scatter)
        if root is None:
            root = centred_root(self.source, self.columns, self.centres)[:, varies]
        return graded_svd(root / divisor, vectors=True)

    def _refined(
        self, varies: Mask, divisor: Vector, values: Vector, vectors: Matrix
    ) -> tuple[Vector, Matrix]:
        """The faint axes span the right space, but only the rows can show how it divides among them."""
        strong = np.count_nonzero(values > _TAME * values[0])
        mixes = np.zeros((len(values) - strong, len(varies)))
        mixes[:, varies] = vectors[:, strong:].T / divisor
        root = centred_root(self.source, self.columns, self.centres, mixes)
        _, faint, turn = np.linalg.svd(root, full_matrices=False)
        sizes = np.append(np.sqrt(values[:strong]), faint)
        return sizes, np.hstack([vectors[:, :strong], vectors[:, strong:] @ turn.T])


class _Rows:
    """With more columns than rows, the rows themselves are smaller than their cross-products."""

    def __init__(self, source: MemorySource, columns: Columns) -> None:
        block, unit = source.whole().block(columns), units_of(columns)
        is_gap = np.isnan(block)
        block, self.gaps = block[:, ~is_gap.any(axis=0)] / unit[:, None], is_gap.sum(axis=1)
        self.n = block.shape[1]
        block -= (origin := block[:, :1].sum(axis=1, keepdims=True))
        block -= (offset := block.sum(axis=1, keepdims=True) / max(self.n, 1))
        self.block, self.centres = block, Centres(origin[:, 0], offset[:, 0], unit)
        self.squares = np.einsum("ij,ij->i", block, block)
        check_squares(self.squares, columns)

    def axes(self, varies: Mask, divisor: Vector, components: Any) -> tuple[Vector, Matrix]:
        vectors, sizes, _ = np.linalg.svd(self.block[varies] / divisor[:, None], full_matrices=False)
        return sizes, vectors


def _axes(spread: _Rows | _Products, varies: Mask, divisor: Vector, components: Any) -> tuple[Vector, Matrix]:
    """Singular values and axes. A constant column has an axis of its own, with nothing along it."""
    with threads.serial_blas():
        found, vectors = spread.axes(varies, divisor[varies], components)
    count = min(spread.n, len(varies))
    sizes, axes = np.zeros(count), np.zeros((len(varies), count))
    known = min(count, len(found))
    sizes[:known], axes[varies, :known] = found[:known], vectors[:, :known]
    sizes[spread.n - 1 :] = 0  # Centring takes one dimension from the rows.
    flat = np.flatnonzero(~varies)[: count - known]
    axes[flat, known + np.arange(len(flat))] = 1
    return sizes, axes


def _check_components(components: Any) -> None:
    if components is None:
        return
    is_count = isinstance(components, numbers.Integral) and int(components) >= 1
    is_share = isinstance(components, float | np.floating) and 0 < components <= 1
    if isinstance(components, bool) or not (is_count or is_share):
        raise CovaryError(
            f"components must be a count, or a share of the variance such as 0.9, not {components!r}."
        )


def _count(components: Any, shares: Vector, *, strict: bool = True) -> int:
    if components is None:
        return len(shares)
    if not isinstance(components, numbers.Integral):
        return min(int(shares.cumsum().searchsorted(components * (1 - 1e-12))) + 1, len(shares))
    if strict and int(components) > len(shares):
        raise CovaryError(
            f"components={components} is more than the {len(shares):,} that exist. Ask for fewer."
        )
    return min(int(components), len(shares))
