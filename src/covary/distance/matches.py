"""Search a stream or a Spark table for a few queries, as a summary that merges."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from covary._data.column import Column
from covary._data.table import Batch, Table
from covary._display.blocks import Block
from covary._engine.memory import MemorySource
from covary._engine.opening import Data, need_memory
from covary._engine.source import Source
from covary._numeric.arrays import Array, Integers, Matrix, Vector
from covary._numeric.memory import check_fits
from covary.distance import inputs, tables
from covary.distance.dense import QUERIES_WORTH_A_TREE, DenseSpace
from covary.distance.encoding import Encoding
from covary.distance.items import column_values
from covary.distance.metrics import Options
from covary.distance.ruler import FittedMetric
from covary.distance.space import About, Space
from covary.errors import CovaryError


@dataclass(frozen=True, eq=False)
class Matches:
    """Pairs of a query and a row, in order of query, distance and row. Rows count from the first searched."""

    queries: Integers
    distances: Vector
    rows: Integers
    keys: Array
    searched: int
    k: int | None

    def merge(self, other: Matches) -> Matches:
        """Engines merge in the rows' order, which numbers rows even on Spark."""
        check_fits(100 * (len(self.rows) + len(other.rows)), "The matches so far", "Lower k or within.")
        mine = self.queries, self.distances, self.rows, self.keys
        theirs = other.queries, other.distances, other.rows + self.searched, other.keys
        queries, distances, rows, keys = map(np.concatenate, zip(mine, theirs, strict=True))
        kept = np.lexsort([rows, distances, queries])
        if self.k is not None:
            in_order = queries[kept]
            kept = kept[np.arange(len(kept)) - in_order.searchsorted(in_order) < self.k]
        return Matches(
            queries[kept], distances[kept], rows[kept], keys[kept], self.searched + other.searched, self.k
        )


def keys_of(table: Table, name: str, rows: Integers) -> Array:
    if table.store(name).storage == "unsupported":
        raise CovaryError(
            f"Column {name!r} holds lists or bytes, so it cannot be the key. Use a column of text or numbers."
        )
    return np.array(column_values(table, name, rows), dtype=object)


@dataclass(frozen=True)
class _BatchSearch:
    space_of: Callable[[Batch], Space]
    """The space of a batch's rows, with the queries as its `other`."""
    k: int
    within: float | None
    key: str | None

    def __call__(self, batch: Batch) -> Matches:
        k, none = self.k if self.within is None else None, np.empty(0, np.int64)
        if not batch.rows:
            return Matches(none, np.empty(0), none, np.empty(0, object), 0, k)
        if self.within is None:
            rows, distances = self.space_of(batch).nearest(min(self.k, batch.rows))
            queries, rows = np.arange(len(rows)).repeat(rows.shape[1]), rows.ravel()
        else:
            pairs, distances = self.space_of(batch).within(self.within)
            by_query = np.argsort(pairs[:, 0], kind="stable")
            queries, rows, distances = pairs[by_query, 0], pairs[by_query, 1], distances[by_query]
        keys = (
            np.full(len(rows), None)
            if self.key is None
            else keys_of(batch.table, self.key, batch.start + rows)
        )
        return Matches(queries, distances.ravel(), rows, keys, batch.rows, k)


def _dense(ruler: FittedMetric, encoding: Encoding, queries: Matrix | None, batch: Batch) -> Space:
    return DenseSpace(ruler, encoding.block(batch), queries)


def _texts(name: str, queries: Any, options: Options, batch: Batch) -> Space:
    texts = column_values(batch.table, name, slice(batch.start, batch.stop))
    return inputs.item_space(texts, queries, options)[0]


class _RowByRow(Space):
    """Measures single pairs of a table that was searched in batches."""

    def __init__(self, table: Table, space_of: Callable[[Batch], Space]) -> None:
        self._table, self._space_of = table, space_of
        self.rows, self.other_rows, self.own = table.rows, self._of_row(0).other_rows, False

    def _of_row(self, row: int) -> Space:
        return self._space_of(self._table.batch(row, row + 1))

    def distance(self, row: int, other_row: int) -> float:
        return self._of_row(row).distance(0, other_row)

    def working(self, row: int, other_row: int, names: tuple[str, str]) -> list[Block]:
        return self._of_row(row).working(0, other_row, names)


def goes_in_batches(source: Source, queries: Data, options: Options) -> bool:
    """For a few queries, laying out a long table as a whole would cost more than searching it."""
    if not source.in_memory:
        return True
    if queries is None or source.rows <= inputs.LONG or options.axis == "columns":
        return False
    is_dense = not inputs.item_column(source, options)
    return is_dense and inputs.other_table(queries, source).rows < QUERIES_WORTH_A_TREE


def search_in_batches(
    source: Source, queries: Data, k: int, within: float | None, options: Options
) -> tuple[Matches, Space | None, About]:
    if queries is None or options.axis == "columns":
        job = "Comparing every row with every other" if options.axis == "rows" else "Comparing columns"
        need_memory(
            source, job, "Pass the records to look up, as in nearest(data, queries), or load a sample."
        )
    columns: Sequence[Column]
    if (name := inputs.item_column(source, options)) and source.storage(name) == "text":
        columns, about = [Column(name, "text", "text")], About([name], library=source.library)
        space_of = partial(_texts, name, inputs.other_items(queries, name), replace(options, kinds=None))
    else:
        reading = tables.read_tables(source, inputs.other_table(queries, source), options)
        columns, about = reading.encoding.columns, reading.about
        ruler = tables.learn_ruler(
            tables.fold_blocks(source, reading), reading.other, reading.features, options, about
        )
        space_of = partial(_dense, ruler, reading.encoding, reading.other)
    if options.key is not None and options.key not in (column.name for column in columns):
        columns = [*columns, Column(options.key, "identifier", source.storage(options.key))]
    found = source.fold(_BatchSearch(space_of, k, within, options.key), columns, label="Finding neighbours")
    return found, _RowByRow(source.table, space_of) if isinstance(source, MemorySource) else None, about
