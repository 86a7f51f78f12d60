"""How many rows weighted pairs of columns really have, and how many equal rows those are worth."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from covary._data.column import Column, Columns
from covary._data.table import Batch
from covary._engine.source import Source
from covary._engine.weights import Weights
from covary._numeric.arrays import Array, Matrix, Vector
from covary._summaries.summary import Total
from covary.association.pair_values import with_against


class RowCounts(NamedTuple):
    """Each is a square of all pairs, or a vector against one column."""

    rows: Array
    """Those with a weight above 0."""
    effective: Array
    """The equally weighted rows that would give as precise an estimate. It is never more than `rows`."""


@dataclass(frozen=True, eq=False)
class _Reader:
    columns: Columns
    required: Columns
    one_against: bool
    weights: Weights
    largest_weight: float
    centres: Vector | None
    scales: Vector | None


def count_rows(
    source: Source,
    columns: Columns,
    against: Column | None,
    weights: Weights,
    *,
    required: Columns = (),
    pearson: Array | None = None,
) -> RowCounts:
    """Kish's (Σw)² ÷ Σw² on each pair's rows, which must also have the `required` columns.

    With Pearson's r, it is lowered to where the usual variance of r equals the sandwich estimate. That
    matters where the heavy rows are also the far ones.
    """
    assert weights.column is not None
    used = with_against(columns, against)
    centres = scales = None
    if pearson is not None:
        moments = [each.moments for each in source.distributions(used, weights=weights.column)]
        centres = np.array([each.mean for each in moments])
        scales = np.array([each.sd(ddof=0) or 1.0 for each in moments])

    largest = source.distributions(weights.columns)[0].high
    reader = _Reader(used, required, against is not None, weights, largest, centres, scales)
    sums = source.fold(
        partial(_summarise, reader), (*used, *required, weights.column), label="Counting rows"
    ).value
    rows, total, squares, *powers = sums[..., 0] if against else sums

    with np.errstate(divide="ignore", invalid="ignore"):
        effective = np.nan_to_num(total**2 / squares)
        if pearson is not None:
            effective = np.fmin(effective, _worth_for_pearson(pearson, total, powers))
    return RowCounts(np.rint(rows).astype(np.int64), np.minimum(effective, rows))


def _worth_for_pearson(r: Array, total: Array, powers: list[Array]) -> Array:
    """A row's influence on r is uv − r(u² + v²) ÷ 2, for standardised values u and v."""
    both, cubes, fourths = powers
    variance = (both * (1 + r * r / 2) - r * cubes + r * r / 4 * fourths) / total**2
    return np.where(variance > 0, (1 - r * r) ** 2 / variance, np.nan)


def _summarise(reader: _Reader, batch: Batch) -> Total:
    weights = batch.numbers(reader.weights.columns[0]) / reader.largest_weight
    if reader.required:
        weights = np.where(np.isnan(batch.block(reader.required)).any(axis=0), 0.0, weights)
    block = batch.block(reader.columns)
    present = np.isfinite(block).astype(float)

    def products(left: Matrix, right: Matrix, factor: Array) -> Matrix:
        if reader.one_against:
            return (left[:-1] * factor) @ right[-1:].T
        return (left * factor) @ right.T

    squared = weights * weights
    sums = [products(present, present, factor) for factor in (weights > 0, weights, squared)]
    if reader.centres is not None and reader.scales is not None:
        values = np.nan_to_num((block - reader.centres[:, None]) / reader.scales[:, None])
        squares = values * values
        sums.append(products(squares, squares, squared))
        for left, right in [(squares * values, values), (squares * squares, present)]:
            sums.append(products(left, right, squared) + products(right, left, squared))
    return Total(np.array(sums))
