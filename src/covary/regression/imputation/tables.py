"""Draw the missing values several times, and hand out each completed table."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from covary._data.stores.base import ConvertedStore, Store
from covary._data.table import Batch, Table
from covary._encode.design.features import Feature
from covary._encode.design.matrix import Design
from covary._engine.memory import MemorySource
from covary._numeric import threads
from covary._numeric.arrays import Array, Integers
from covary.errors import CovaryError
from covary.messages import Option
from covary.regression.fit.missing_values import MOST_IMPUTED_LEVELS
from covary.regression.fit.reading import DesignReader
from covary.regression.fit.roles import RoleColumns
from covary.regression.imputation.chain import Chain
from covary.regression.imputation.predictors import ImputedColumn, Predictors, predictors_of

_SEED = 0
_CHAINS = 2
"""Fixed, so that the number of threads cannot change a result."""
_MOST_IMPUTATIONS = 20
_FEWEST_IMPUTATIONS = 5
_ROWS_FITTED = 1_000_000
"""Over all the imputed tables, by default."""
_PRODUCTS_SUMMED = 1_000_000_000
"""The same for rows × columns²."""


@dataclass(frozen=True, eq=False)
class ImputedTables:
    """It holds only what was drawn. A table is put together when it is wanted."""

    source: MemorySource
    rows: Integers
    """Those that lack nothing but features. The draws count rows among these."""
    columns: Sequence[ImputedColumn]
    draws: Sequence[Sequence[Array]]
    """By imputation and column."""

    @property
    def n_imputed(self) -> dict[str, int]:
        return {imputed.column.name: len(imputed.layout.missing) for imputed in self.columns}

    def __iter__(self) -> Iterator[MemorySource]:
        table = self.source.table
        for draws in self.draws:
            makers = {name: partial(table.store, name) for name in table.names}
            for imputed, drawn in zip(self.columns, draws, strict=True):
                makers[imputed.column.name] = partial(self._filled, imputed, drawn)
            completed = MemorySource(Table(makers, table.rows, table.library, table.native))
            completed.adopt_kinds(self.source)
            yield completed

    def _filled(self, imputed: ImputedColumn, drawn: Array) -> Store:
        table = self.source.table
        store = table.store(imputed.column.name)
        missing = self.rows[imputed.layout.missing]
        if imputed.layout.uses_donors:
            origins = np.arange(table.rows)
            origins[missing] = self.rows[drawn]
            return store.take(origins)

        values = store.numbers(0, table.rows).copy()
        values[missing] = imputed.centre + imputed.scale * drawn
        return ConvertedStore(store.storage, values, lambda: store)


def impute(
    source: MemorySource, features: Sequence[Feature], roles: RoleColumns, count: int | None
) -> ImputedTables:
    """`count` seeded imputations of the features, in the rows that have a target and every other role."""
    without_features = Design([])
    reader = DesignReader.from_head(source.head(), without_features, roles)
    is_used = reader.read(source.whole()).is_used
    rows = np.arange(source.rows) if is_used is None else np.flatnonzero(is_used)
    if not len(rows):
        return ImputedTables(source, rows, [], [])

    batch = source.whole() if len(rows) == source.rows else source.table.take(rows).batch()
    _refuse_large_categories(features, batch)
    predictors = predictors_of(batch, features, roles)
    if not predictors.imputed:
        return ImputedTables(source, rows, [], [])

    count = count or _default_count(len(rows), predictors.incomplete.shape[1] + predictors.complete.shape[1])
    shares = [len(range(chain, count, _CHAINS)) for chain in range(_CHAINS)]
    chains = threads.in_threads(partial(_run_chain, predictors), list(enumerate(shares)))
    return ImputedTables(source, rows, predictors.imputed, [draws for chain in chains for draws in chain])


def _default_count(n_rows: int, n_columns: int) -> int:
    """Rubin's intervals hold for any count. Fewer only widen them a little, which spares a long wait."""
    affordable = min(_ROWS_FITTED, _PRODUCTS_SUMMED // n_columns**2) // n_rows
    return min(max(affordable, _FEWEST_IMPUTATIONS), _MOST_IMPUTATIONS)


def _run_chain(predictors: Predictors, job: tuple[int, int]) -> list[list[Array]]:
    number, count = job
    layouts = [imputed.layout for imputed in predictors.imputed]
    rng = np.random.default_rng([_SEED, number])
    chain = Chain(predictors.incomplete.copy(), predictors.complete, layouts, rng)
    return list(chain.imputations(count))


def _refuse_large_categories(features: Sequence[Feature], batch: Batch) -> None:
    for feature in features:
        for column in feature.columns:
            is_large = column.labelled and len(column.levels) > MOST_IMPUTED_LEVELS
            if is_large and not feature.keeps_missing and (batch.codes(column) < 0).any():
                raise CovaryError(
                    "Cannot impute {column!r}: it has {count:,} levels, and the limit is {limit}. "
                    "Give its missing values a level of their own, or use {remedy}.",
                    code="too_many_levels",
                    column=column.name,
                    count=len(column.levels),
                    limit=MOST_IMPUTED_LEVELS,
                    remedy=Option("missing", "complete"),
                )
