"""The co-moments of a source's columns, which covariance and Pearson's correlation share."""

from functools import partial
from itertools import compress
from typing import Any

import numpy as np

from covary._data.column import Column, Columns, names_of
from covary._data.kinds.rules import overflows
from covary._data.table import Batch
from covary._engine.source import Source
from covary._engine.weights import Weights
from covary._numeric.arrays import Array, Vector
from covary._summaries.cross_product import CrossProduct, units_of
from covary._summaries.pair_products import PairProducts
from covary.association.pair_values import PairValues, with_against
from covary.association.pairwise import missing_notes
from covary.errors import CovaryError

UNWEIGHTED = Weights()


def pair_products(
    source: Source,
    columns: Columns,
    against: Column | None = None,
    *,
    missing: str = "pairwise",
    weights: Weights = UNWEIGHTED,
) -> PairProducts:
    """Of every pair, or of each column with `against` as the one right column, in one pass."""
    used = with_against(columns, against)
    one_against = against is not None
    complete_only = missing == "complete"
    summarise = partial(batch_products, used, units_of(used), one_against, complete_only, weights)
    width = (len(used) + 1) // 2  # Batches of twice the usual length halve the cost of merging.
    with np.errstate(over="ignore", invalid="ignore"):
        summary = source.fold(summarise, (*used, *weights.columns), label="Multiplying columns", width=width)

    products = PairProducts.of_complete(summary) if isinstance(summary, CrossProduct) else summary
    check_squares(products.left.squares, columns)
    if against:
        check_squares(products.right.squares, [against])
    return products


def pearson(
    source: Source,
    columns: Columns,
    against: Column | None = None,
    *,
    missing: str = "pairwise",
    weights: Weights = UNWEIGHTED,
) -> PairValues:
    """Pearson's r of every pair, or of each column with `against`."""
    products = pair_products(source, columns, against, missing=missing, weights=weights)
    r = products.correlation()
    n = products.counts()
    if against:
        r = r[:, 0]
        n = n[:, 0]
    notes = missing_notes(with_against(columns, against), products.n_missing, missing)
    return PairValues(r, n, notes, products=products)


def batch_products(
    columns: Columns, unit: Vector, one_against: bool, complete_only: bool, weights: Weights, batch: Batch
) -> Any:
    """A CrossProduct for all pairs on complete rows, and PairProducts otherwise."""
    with np.errstate(over="ignore", invalid="ignore"):
        block = batch.block(columns)
        row_weights = weights.of(batch)
        if not one_against:
            summary = CrossProduct if complete_only else PairProducts
            return summary.of(block, unit, row_weights)
        if complete_only:
            is_incomplete = np.isnan(block).any(axis=0)
            row_weights = np.where(is_incomplete, 0.0, 1.0 if row_weights is None else row_weights)
        return PairProducts.against_last(block, unit, row_weights)


def check_squares(squares: Array, columns: Columns) -> None:
    """Refuse sums of squares that overflowed. `squares` has a row, or a value, for each column."""
    is_too_large = overflows(squares)
    if is_too_large.any():
        by_column = is_too_large.reshape(len(columns), -1).any(axis=1)
        raise CovaryError(
            "The values of {columns:listed} span too many orders of magnitude to square. "
            "Replace the huge values, which may stand for missing values.",
            code="overflow",
            columns=list(compress(names_of(columns), np.ravel(by_column))),
        )
