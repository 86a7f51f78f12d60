"""covariance: how each pair of columns varies together, in the columns' own units."""

from __future__ import annotations

from functools import partial
from itertools import compress
from typing import Any

import numpy as np

from covary._data.column import Column, Columns, names_of, positive_notes
from covary._data.kinds.rules import Kinds
from covary._engine.choosing import Choice, Names, choose, number_named
from covary._engine.group_results import Grouped
from covary._engine.opening import Data, open_source
from covary._engine.source import Source
from covary._engine.weights import Weights, weights_named
from covary._numeric.arrays import Array
from covary._summaries.cross_product import units_of
from covary._summaries.pair_products import PairProducts
from covary.association import pairwise
from covary.association.complete_products import complete_products, with_values
from covary.association.covariance.result import Covariances
from covary.association.covariance.shrinkage import Shrink, checked_shrink, shrunk
from covary.association.evidence import PairEvidence
from covary.association.pairwise import PairValues, missing_notes, with_against
from covary.association.products import pair_products
from covary.errors import CovaryError, check_choice, check_whole, public
from covary.messages import counted, listed


@public
def covariance(
    data: Data,
    *,
    columns: Names | None = None,
    missing: str = "pairwise",
    ddof: int = 1,
    shrink: bool | float | str | None = None,
    against: str | None = None,
    by: str | None = None,
    weights: str | None = None,
    kinds: Kinds | None = None,
    positive: Any = None,
) -> Any:
    """Find the covariance of every pair of numeric columns.

    Args:
        columns: the columns to use. By default, all that count as numbers.
        missing: "pairwise", "complete" or "raise".
        ddof: the sums of products are divided by n − ddof. Probabilities as weights ignore it.
        shrink: True or "ledoit-wolf" pulls the matrix toward a multiple of the identity, as far as Ledoit
            and Wolf's rule says; a number from 0 to 1 sets how far. "diagonal" keeps the variances and
            shrinks the correlations, which suits unlike units. Shrinking uses complete rows.
        against: the covariance of each column with this one only. The arrays are then vectors.
        by: give a result for each level of this column, in `.groups`.
        weights: a column of counts or probabilities.
        kinds: kinds that override the inferred ones.
        positive: from a two-valued column to the level that counts as 1, or that level of `against`.

    Example:
        >>> import covary as cv
        >>> cv.covariance({"x": [1, 2, 3], "y": [2, 6, 4]}).matrix.tolist()
        [[1.0, 1.0], [1.0, 4.0]]
    """
    check_choice("missing", missing, pairwise.MISSING_RULES)
    check_whole("ddof", ddof)
    shrinking = checked_shrink(shrink)
    source = open_source(data, kinds).with_positive(positive, against)
    row_weights = weights_named(source, weights)
    target = None if against is None else number_named(source, against)
    if shrinking and target:
        raise CovaryError("shrink= needs the whole matrix. Leave out against=.")
    groups = None if by is None else source.category(by)
    roles = names_of([*row_weights.columns, *filter(None, [target, groups])])
    choice = choose(source, columns, numeric=True, besides=roles)
    if shrinking and columns is None:
        choice = with_values(choice)
    if not target:
        pairwise.check_square_fits(len(choice.columns), 8)
    elif others := tuple(column for column in choice.columns if column.name != target.name):
        choice = Choice(others, choice.skipped)
    ddof = int(ddof) if row_weights.are_counts else 0
    result_for = partial(_covariances, choice, target, missing, ddof, row_weights, shrinking)
    return result_for(source) if groups is None else Grouped.over(source, groups, result_for, choice.skipped)


def _covariances(
    choice: Choice,
    target: Column | None,
    missing: str,
    ddof: int,
    weights: Weights,
    shrinking: Shrink | None,
    source: Source,
) -> Covariances:
    columns, used = choice.columns, with_against(choice.columns, target)
    if shrinking:
        complete = complete_products(source, columns, least=0, weights=weights)
        products, missing = PairProducts.of_complete(complete), "raise" if missing == "raise" else "complete"
    else:
        products = pair_products(source, columns, target, missing=missing, weights=weights)
    notes = missing_notes(used, products.n_missing, missing)
    scaled, n = products.products / np.where(products.n > ddof, products.n - ddof, np.nan), products.counts()
    unit, shrinkage = units_of(columns), 0.0
    if shrinking and complete.n > ddof:
        scaled, unit, shrinkage = shrunk(source, columns, weights, complete, scaled, shrinking)
        notes.append(shrinking.note(shrinkage))
    if target:
        scaled, n = scaled[:, 0], n[:, 0]
    matrix = _in_own_units(scaled, unit, target)
    return Covariances(
        columns=names_of(columns),
        against=target.name if target else None,
        matrix=matrix,
        n=pairwise.as_counts(n) if weights.are_counts else n,
        ddof=ddof,
        shrinkage=shrinkage,
        skipped=choice.skipped,
        notes=[
            *notes,
            *_undefined_notes(columns, matrix, scaled, ddof),
            *positive_notes(used),
            *weights.notes(),
        ],
        _scaled=scaled,
        _evidence=PairEvidence(source, used, missing, weights, PairValues(matrix, n, working=products)),
        _library=source.library,
    )


def _in_own_units(scaled: Array, unit: Array, target: Column | None) -> Array:
    if (unit == 1).all() and (not target or target.unit == 1):
        return scaled
    powers = np.frexp(unit)[1] - 1
    with np.errstate(over="ignore"):
        return np.ldexp(scaled, powers + (np.frexp(target.unit)[1] - 1 if target else powers[:, None]))


def _undefined_notes(columns: Columns, matrix: Array, scaled: Array, ddof: int) -> list[str]:
    if np.isfinite(matrix).all() and matrix is scaled:
        return []

    def named(cells: Array) -> str:
        # A column with too few values spoils all its pairs, and is then the only one to name.
        if cells.ndim == 2 and cells.diagonal().any():
            own = cells.diagonal()
            cells = own | (cells & ~own & ~own[:, None]).any(axis=1)
        return listed(compress(names_of(columns), np.ravel(cells.reshape(len(columns), -1).any(axis=1))))

    notes = []
    if (undefined := np.isnan(matrix)).any():
        notes.append(f"NaN in pairs with {named(undefined)}: fewer than {counted(ddof + 1, 'shared row')}.")
    if (lost := np.isinf(matrix) | ((matrix == 0) & (scaled != 0))).any():
        notes.append(f"Covariances of {named(lost)} are beyond the range of a float. Change their units.")
    return notes
