"""Search a stream or a Spark table for a few queries, as a summary that merges."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from covary._data.column import Column
from covary._data.table import Batch, Table
from covary._engine.opening import Data, need_memory
from covary._engine.source import Source
from covary._numeric.arrays import Array, Integers, Matrix, Vector
from covary._numeric.memory import check_fits
from covary.distance import inputs, tables
from covary.distance.dense import DenseSpace
from covary.distance.encoding import Encoding
from covary.distance.items import column_values
from covary.distance.metrics import Options
from covary.distance.ruler import Ruler
from covary.distance.space import About, Space
from covary.errors import CovaryError

UNNUMBERED = -1


@dataclass(frozen=True, eq=False)
class Matches:
    """Pairs of a query and a row, in order of query, distance, and row or else key."""

    queries: Integers
    distances: Vector
    rows: Integers
    keys: Array
    searched: int
    k: int | None

    def merge(self, other: Matches) -> Matches:
        mine, theirs = ((part.queries, part.distances, part.rows, part.keys) for part in (self, other))
        check_fits(100 * (len(self.rows) + len(other.rows)), "The matches so far", "Lower k or within.")
        queries, distances, rows, keys = map(np.concatenate, zip(mine, theirs, strict=True))
        ties = np.argsort(_key_order(keys)) if (rows == UNNUMBERED).any() else rows
        kept = np.lexsort([ties, distances, queries])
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


def _key_order(keys: Array) -> Integers:
    present = np.not_equal(keys, np.array(None))
    return np.append(
        np.flatnonzero(present)[np.argsort(keys[present], kind="stable")], np.flatnonzero(~present)
    )


@dataclass(frozen=True)
class _BatchSearch:
    space_of: Callable[[Batch, Integers], Space]
    """The space of a batch's rows in a given order, with the queries as its `other`."""
    k: int
    within: float | None
    key: str | None

    def __call__(self, batch: Batch) -> Matches:
        order: Integers = np.arange(batch.rows)
        none = np.empty(0, np.int64)
        if not batch.rows:
            return Matches(
                none, np.empty(0), none, np.empty(0, object), 0, self.k if self.within is None else None
            )
        if batch.first_row is None:
            if self.key is None:
                raise CovaryError(
                    "This table's rows have no numbers. Name a column that identifies them, as in key='id'."
                )
            order = _key_order(keys_of(batch.table, self.key, batch.start + order))
        space = self.space_of(batch, order)
        if self.within is None:
            places, distances = space.nearest(min(self.k, batch.rows))
            queries, places = np.arange(len(places)).repeat(places.shape[1]), order[places.ravel()]
        else:
            pairs, distances = space.within(self.within)
            by_query = np.argsort(pairs[:, 0], kind="stable")
            queries, places, distances = pairs[by_query, 0], order[pairs[by_query, 1]], distances[by_query]
        rows = np.full(len(places), UNNUMBERED) if batch.first_row is None else batch.first_row + places
        keys = (
            np.full(len(places), None)
            if self.key is None
            else keys_of(batch.table, self.key, batch.start + places)
        )
        return Matches(
            queries, distances.ravel(), rows, keys, batch.rows, self.k if self.within is None else None
        )


def _dense(ruler: Ruler, encoding: Encoding, queries: Matrix | None, batch: Batch, order: Integers) -> Space:
    return DenseSpace(ruler, encoding.block(batch).take(order, axis=1), queries)


def _texts(name: str, queries: Any, options: Options, batch: Batch, order: Integers) -> Space:
    return inputs.item_space(column_values(batch.table, name, batch.start + order), queries, options)[0]


def search_in_batches(
    source: Source, queries: Data, k: int, within: float | None, options: Options
) -> tuple[Matches, About]:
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
    if (found.rows == UNNUMBERED).any():
        about.notes.append(
            "This table's rows have no numbers, so each is given as -1. Use .keys; ties go to the lower key."
        )
    return found, about
