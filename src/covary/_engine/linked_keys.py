"""A name never outweighs a real link: a column named like a key is used if it goes with the target."""

from dataclasses import replace
from functools import partial

import numpy as np

from covary._data.column import Column, Columns
from covary._data.table import Batch
from covary._engine.source import Source
from covary._numeric.arrays import Integers, Matrix, Vector
from covary._summaries.summary import Total

_BINS = 6
_ALPHA = 1e-3
_LEAST_STRENGTH = 0.1
"""On many rows, a true key that drifts a little with the target is still a key."""


def with_linked_keys(source: Source, columns: Columns, target: Column) -> tuple[Column, ...]:
    """The columns, where an identifier by name alone is continuous if it is linked with the target."""
    keys = [column for column in columns if column.by_name and column.name != target.name]
    if not keys or target.kind in ("constant", "text", "identifier"):
        return tuple(columns)

    binned = [target, *keys]
    cuts = [
        distribution.quantiles(np.arange(1, _BINS) / _BINS) for distribution in source.distributions(binned)
    ]
    tables = source.fold(partial(_cross_tabulate, binned, cuts), binned, label="Checking keys").value
    linked = {key for key, table in zip(keys, tables, strict=True) if _is_linked(table)}
    return tuple(
        replace(column, kind="continuous", by_name=False) if column in linked else column
        for column in columns
    )


def _cross_tabulate(columns: Columns, cuts: list[Vector], batch: Batch) -> Total:
    """For each column after the first, the counts of the first's bins by its own."""
    target, *keys = (_bins(batch, column, own_cuts) for column, own_cuts in zip(columns, cuts, strict=True))
    tables = np.zeros((len(keys), len(columns[0].levels) or _BINS, _BINS))
    for table, key in zip(tables, keys, strict=True):
        is_complete = (target >= 0) & (key >= 0)
        np.add.at(table, (target[is_complete], key[is_complete]), 1)
    return Total(tables)


def _bins(batch: Batch, column: Column, cuts: Vector) -> Integers:
    """Negative where missing."""
    if column.levels:
        return batch.codes(column)
    values = batch.numbers(column)
    return np.where(np.isnan(values), -1, cuts.searchsorted(values))


def _is_linked(table: Matrix) -> bool:
    """By Mantel's test for a trend, or by Pearson's chi-squared for any other shape."""
    from scipy.special import chdtrc

    table = table[table.any(axis=1)][:, table.any(axis=0)]
    if min(table.shape) < 2:
        return False

    n = table.sum()
    expected = np.outer(table.sum(axis=1), table.sum(axis=0)) / n
    covariance = np.cov(np.indices(table.shape).reshape(2, -1), aweights=table.ravel())
    trend = n * covariance[0, 1] ** 2 / covariance.diagonal().prod()
    pearson = ((table - expected) ** 2 / expected).sum()

    tests = [(trend, 1), (pearson, (len(table) - 1) * (table.shape[1] - 1))]
    return any(chdtrc(df, chi2) < _ALPHA and chi2 - df > n * _LEAST_STRENGTH**2 for chi2, df in tests)
