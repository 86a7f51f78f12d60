"""canonical: the mixes of two sets of columns that correlate most."""

from __future__ import annotations

import numpy as np

from covary._data.column import Columns, names_of, positive_notes
from covary._data.kinds.rules import Kinds
from covary._engine.choosing import Names, choose
from covary._engine.opening import Data, open_source
from covary._numeric import threads
from covary._numeric.arrays import Matrix, Vector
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
from covary.messages import counted, listed
from covary.multivariate.canonical.result import Canonical


@public
def canonical(data: Data, left: Names, right: Names, *, kinds: Kinds | None = None) -> Canonical:
    """Find the mixes of two sets of columns that correlate most, on their complete rows.

    Args:
        left: one set of numeric columns.
        right: the other set.
        kinds: kinds that override the inferred ones.

    Example:
        >>> import covary as cv
        >>> table = {"a": [1, 2, 3, 4, 5], "b": [2, 1, 4, 3, 7], "c": [1, 3, 2, 5, 4]}
        >>> cv.canonical(table, ["a", "b"], ["c"]).correlations.round(3).tolist()
        [0.975]
    """
    source = open_source(data, kinds)
    if left is None or right is None:
        raise CovaryError("Name the columns of both sets, as in canonical(data, ['a', 'b'], ['c', 'd']).")
    first, second = (choose(source, names, numeric=True).columns for names in (left, right))
    if both := [name for name in names_of(first) if name in names_of(second)]:
        raise CovaryError(f"Column {listed(both)} is in both sets, so it would match itself. Put it in one.")
    products = complete_products(source, (*first, *second), least=3)
    with threads.serial_blas():
        if (root := cholesky_if_well_conditioned(products.scatter)) is None:
            varies = products.scatter.diagonal() > 0
            root = centred_root(source, (*first, *second), Centres.of(products)) * varies
        return _from_root(root, products, first, second, source.library)


@np.errstate(over="ignore")
def _from_root(
    root: Matrix, products: CrossProduct, left: Columns, right: Columns, library: str
) -> Canonical:
    """The correlations are the cosines of the angles between the spaces that the two sets span."""
    used, cut, squares = (*left, *right), len(left), products.scatter.diagonal()
    noise = rounding_of(squares, products.origin, products.n)
    a, b = _basis(root[:, :cut], noise[:cut], left), _basis(root[:, cut:], noise[cut:], right)
    ranks = a.vectors.shape[1], b.vectors.shape[1]
    if products.rows <= sum(ranks):
        raise CovaryError(
            f"With {counted(products.rows, 'complete row')} and {len(used):,} columns, the sets can match "
            "perfectly by chance. Use more rows than columns."
        )
    turn_a, correlations, turn_b = np.linalg.svd(a.vectors.T @ b.vectors, full_matrices=False)
    loadings = np.vstack([root[:, :cut].T @ a.vectors @ turn_a, root[:, cut:].T @ b.vectors @ turn_b.T])
    loadings /= np.sqrt(np.where(squares > 0, squares, np.inf))[:, None]
    signs = leading_signs(loadings[:cut])
    weights = np.vstack([a.combinations @ turn_a, b.combinations @ turn_b.T]) * signs
    weights = weights * np.sqrt(products.n - 1) / products.unit[:, None]
    notes = [*missing_notes(used, products.n_missing, "complete"), *positive_notes(used)]
    if idle := [column.name for column, kept in zip(used, [*a.kept, *b.kept], strict=True) if not kept]:
        notes.append(f"No weight for {listed(idle)}: constant, or determined by its set's earlier columns.")
    return Canonical(
        left=names_of(left),
        right=names_of(right),
        n=products.rows,
        correlations=correlations.clip(max=1),
        left_weights=weights[:cut],
        right_weights=weights[cut:],
        left_loadings=loadings[:cut] * signs,
        right_loadings=loadings[cut:] * signs,
        notes=notes,
        _ranks=ranks,
        _library=library,
    )


def _basis(root: Matrix, noise: Vector, columns: Columns) -> OrthonormalBasis:
    basis = OrthonormalBasis.of(root, noise)
    if not basis.kept.any():
        raise CovaryError(
            f"Nothing varies in {listed(names_of(columns))} on the complete rows. Use other columns."
        )
    return basis
