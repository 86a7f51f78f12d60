"""canonical: the weighted sums of two sets of columns that correlate most."""

from __future__ import annotations

import numpy as np

from covary._data.column import Columns, names_of, positive_notes
from covary._data.kinds.declared import Kinds
from covary._engine.choosing import Names, choose
from covary._engine.opening import Data, open_source
from covary._engine.source import Source
from covary._numeric.arrays import Matrix, Vector
from covary._numeric.blas import serial_blas
from covary._numeric.linalg.spectra import OrthonormalBasis, leading_signs
from covary._summaries.cross_product import CrossProduct
from covary.association.complete_products import (
    Centres,
    centred_root,
    cholesky_if_well_conditioned,
    complete_products,
    rounding_of,
)
from covary.association.pairwise import missing_notes
from covary.errors import CovaryError, public
from covary.messages import Call, Message
from covary.multivariate.canonical.result import Canonical

_FEWEST_ROWS = 3


@public
def canonical(data: Data, left: Names, right: Names, *, kinds: Kinds | None = None) -> Canonical:
    """Find the mixes of two sets of columns that correlate most, on their complete rows.

    Args:
        data: the table.
        left: one set of numeric columns.
        right: the other set.
        kinds: kinds that override the inferred ones.

    Returns:
        The canonical correlations, with each pair's weights, loadings and Wilks' test.

    Example:
        >>> import covary as cv
        >>> table = {"a": [1, 2, 3, 4, 5], "b": [2, 1, 4, 3, 7], "c": [1, 3, 2, 5, 4]}
        >>> cv.canonical(table, ["a", "b"], ["c"]).correlations.round(3).tolist()
        [0.975]
    """
    source = open_source(data, kinds)
    left_columns, right_columns = _choose_sets(source, left, right)
    columns = (*left_columns, *right_columns)
    products = complete_products(source, columns, least=_FEWEST_ROWS)

    with serial_blas():
        root = cholesky_if_well_conditioned(products.scatter)
        if root is None:
            varies = products.scatter.diagonal() > 0
            root = centred_root(source, columns, Centres.of(products)) * varies
        return _canonical_of(root, products, left_columns, right_columns, library=source.library)


def _choose_sets(source: Source, left: Names | None, right: Names | None) -> tuple[Columns, Columns]:
    if left is None or right is None:
        raise CovaryError(
            "Name the columns of both sets, as in {example}.",
            code="columns_required",
            example=Call("canonical(data, ['a', 'b'], ['c', 'd'])", "--left a,b --right c,d"),
        )
    left_columns = choose(source, left, numeric=True).columns
    right_columns = choose(source, right, numeric=True).columns

    right_names = names_of(right_columns)
    if shared := [name for name in names_of(left_columns) if name in right_names]:
        raise CovaryError(
            "Column {columns:listed} is in both sets, so it would match itself. Put it in one.",
            code="column_in_both_sets",
            columns=shared,
        )
    return left_columns, right_columns


@np.errstate(over="ignore")
def _canonical_of(
    root: Matrix, products: CrossProduct, left: Columns, right: Columns, *, library: str
) -> Canonical:
    """Björck and Golub's method: the correlations are the cosines of the angles between the sets' spans."""
    columns = (*left, *right)
    split = len(left)
    squares = products.scatter.diagonal()
    noise = rounding_of(squares, products.origin, products.n)

    left_root = root[:, :split]
    right_root = root[:, split:]
    left_basis = _basis_of(left_root, noise[:split], left)
    right_basis = _basis_of(right_root, noise[split:], right)
    if products.rows <= left_basis.rank + right_basis.rank:
        raise CovaryError(
            "With {rows:counted complete row} and {width:,} columns, the sets can match perfectly by chance. "
            "Use more rows than columns.",
            code="too_few_rows",
            rows=products.rows,
            width=len(columns),
        )

    u, correlations, vt = np.linalg.svd(left_basis.vectors.T @ right_basis.vectors, full_matrices=False)
    loadings = np.vstack([left_root.T @ left_basis.vectors @ u, right_root.T @ right_basis.vectors @ vt.T])
    loadings /= np.sqrt(np.where(squares > 0, squares, np.inf))[:, None]
    signs = leading_signs(loadings[:split])
    weights = np.vstack([left_basis.combinations @ u, right_basis.combinations @ vt.T]) * signs
    weights = weights * np.sqrt(products.n - 1) / products.unit[:, None]

    has_weight = [*left_basis.kept, *right_basis.kept]
    return Canonical(
        left=names_of(left),
        right=names_of(right),
        n=products.rows,
        correlations=correlations.clip(max=1),
        left_weights=weights[:split],
        right_weights=weights[split:],
        left_loadings=loadings[:split] * signs,
        right_loadings=loadings[split:] * signs,
        notes=_notes(columns, products, has_weight),
        _ranks=(left_basis.rank, right_basis.rank),
        _library=library,
    )


def _basis_of(root: Matrix, noise: Vector, columns: Columns) -> OrthonormalBasis:
    basis = OrthonormalBasis.of(root, noise)
    if not basis.rank:
        raise CovaryError(
            "Nothing varies in {columns:listed} on the complete rows. Use other columns.",
            code="nothing_varies",
            columns=names_of(columns),
        )
    return basis


def _notes(columns: Columns, products: CrossProduct, has_weight: list[bool]) -> list[str]:
    notes = [*missing_notes(columns, products.n_missing, "complete"), *positive_notes(columns)]
    if dependent := [column.name for column, kept in zip(columns, has_weight, strict=True) if not kept]:
        notes.append(
            Message(
                "No weight for {columns:listed}: constant, or determined by its set's earlier columns.",
                code="dependent_columns",
                columns=dependent,
            )
        )
    return notes
