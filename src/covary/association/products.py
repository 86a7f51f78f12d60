"""The co-moments of a source's columns, which covariance and Pearson's correlation share."""

from functools import partial
from itertools import compress
from typing import Any

import numpy as np

from covary._data.column import Column, Columns, names_of
from covary._data.table import Batch
from covary._engine.source import Source
from covary._engine.weights import Weights
from covary._numeric.arrays import Array
from covary._summaries.cross_product import CrossProduct, units_of
from covary._summaries.pair_products import PairProducts
from covary.association.pairwise import PairValues, missing_notes, with_against
from covary.errors import CovaryError
from covary.messages import listed

UNWEIGHTED = Weights()


def pair_products(
    source: Source,
    columns: Columns,
    against: Column | None = None,
    *,
    missing: str = "pairwise",
    weights: Weights = UNWEIGHTED,
) -> PairProducts:
    """Of every pair, or of each column with `against`, in one pass. The second has one right column."""
    used = with_against(columns, against)
    summarise = partial(
        batch_products, used, units_of(used), against is not None, missing == "complete", weights
    )
    with np.errstate(over="ignore", invalid="ignore"):
        width = (len(used) + 1) // 2  # Batches of twice the usual length halve the cost of merging.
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
    products = pair_products(source, columns, against, missing=missing, weights=weights)
    r, n = products.correlation(), products.counts()
    if against:
        r, n = r[:, 0], n[:, 0]
    notes = missing_notes(with_against(columns, against), products.n_missing, missing)
    return PairValues(r, n, notes, working=products)


def batch_products(
    columns: Columns, unit: np.ndarray, one_against: bool, complete: bool, weights: Weights, batch: Batch
) -> Any:
    """A CrossProduct of complete rows for all pairs, and PairProducts otherwise."""
    with np.errstate(over="ignore", invalid="ignore"):
        block, row_weights = batch.block(columns), weights.of(batch)
        if not one_against:
            return (CrossProduct if complete else PairProducts).of(block, unit, row_weights)
        if complete:
            row_weights = np.where(
                np.isnan(block).any(axis=0), 0.0, 1.0 if row_weights is None else row_weights
            )
        return PairProducts.against_last(block, unit, row_weights)


def check_squares(squares: Array, columns: Columns) -> None:
    """`squares` has a row, or a value, for each column."""
    if not np.isfinite(squares).all():
        overflows = (~np.isfinite(squares)).reshape(len(columns), -1).sum(axis=1)
        raise CovaryError(
            f"The values of {listed(compress(names_of(columns), overflows.tolist()))} span too many orders "
            "of magnitude to square. Replace the huge values, which may stand for gaps."
        )
