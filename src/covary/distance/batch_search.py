"""Search a stream, a Spark table or a long table for a few queries, as a summary that merges."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from covary._data.column import Column, names_of
from covary._data.table import Batch, Table
from covary._display.blocks import Block
from covary._engine.memory import MemorySource
from covary._engine.opening import Data, need_memory
from covary._engine.source import Source
from covary._numeric.arrays import Array, Integers, Matrix, Vector
from covary._numeric.memory import check_fits
from covary.distance.fitting.metric import FittedMetric
from covary.distance.inputs.encoding import BlockEncoder
from covary.distance.inputs.facts import InputFacts
from covary.distance.inputs.item_lists import column_values, find_item_column, item_space, open_other_items
from covary.distance.inputs.opening import LONG_TABLE_ROWS
from covary.distance.inputs.second_table import open_second_table
from covary.distance.inputs.tables import fit_encoding, fit_in_batches
from covary.distance.items.reading import ItemRecords
from covary.distance.options import DistanceOptions
from covary.distance.spaces.dense import QUERIES_WORTH_A_TREE, DenseSpace
from covary.distance.spaces.space import MetricSpace
from covary.errors import CovaryError
from covary.messages import Call, Message, Option

NEAREST_WITH_QUERIES = Call("nearest(data, queries)", "covary nearest --queries")

_BYTES_PER_MATCH = 100
"""A match is held in its summary, joined to the other's, and then sorted."""
_LOWER_K_OR_WITHIN = Message(
    "Lower {k} or {within}.", code="use_option", k=Option("k", bare=True), within=Option("within", bare=True)
)
_PASS_QUERIES = Message(
    "Pass the records to look up, as in {call}, or load a sample.",
    code="use_option",
    call=NEAREST_WITH_QUERIES,
)


@dataclass(frozen=True, eq=False, kw_only=True)
class Matches:
    """Pairs of a query and a row, in order of query, distance and row. Rows count from the first searched."""

    queries: Integers
    distances: Vector
    rows: Integers
    keys: Array
    n_searched: int
    k: int | None
    """How many to keep for each query, or None to keep all."""

    @classmethod
    def empty(cls, k: int | None) -> Matches:
        indices = np.empty(0, np.int64)
        keys = np.empty(0, object)
        return cls(queries=indices, distances=np.empty(0), rows=indices, keys=keys, n_searched=0, k=k)

    def merge(self, other: Matches) -> Matches:
        """Engines merge in the rows' order, which numbers rows even on Spark."""
        n_matches = len(self.rows) + len(other.rows)
        check_fits(_BYTES_PER_MATCH * n_matches, "The matches so far", _LOWER_K_OR_WITHIN)
        queries = np.concatenate([self.queries, other.queries])
        distances = np.concatenate([self.distances, other.distances])
        rows = np.concatenate([self.rows, other.rows + self.n_searched])
        keys = np.concatenate([self.keys, other.keys])

        kept = np.lexsort([rows, distances, queries])
        if self.k is not None:
            sorted_queries = queries[kept]
            ranks = np.arange(len(kept)) - sorted_queries.searchsorted(sorted_queries)
            kept = kept[ranks < self.k]
        return Matches(
            queries=queries[kept],
            distances=distances[kept],
            rows=rows[kept],
            keys=keys[kept],
            n_searched=self.n_searched + other.n_searched,
            k=self.k,
        )


class BatchSearchOutcome(NamedTuple):
    matches: Matches
    space: MetricSpace | None
    """It measures single pairs, if the rows are in memory."""
    facts: InputFacts


def is_searched_in_batches(source: Source, queries: Data, options: DistanceOptions) -> bool:
    """For a few queries, laying out a long table as a whole would cost more than searching it."""
    if not source.in_memory:
        return True
    if queries is None or source.rows <= LONG_TABLE_ROWS or options.axis == "columns":
        return False
    if find_item_column(source, options):
        return False
    return open_second_table(queries, source).rows < QUERIES_WORTH_A_TREE


def search_in_batches(
    source: Source, queries: Data, options: DistanceOptions, *, k: int, within: float | None
) -> BatchSearchOutcome:
    """Each query's k nearest rows or, given `within`, every row at most that far from it."""
    if options.axis == "columns":
        need_memory(source, "Comparing columns", _PASS_QUERIES)
    if queries is None:
        need_memory(source, "Comparing every row with every other", _PASS_QUERIES)

    columns: Sequence[Column]
    name = find_item_column(source, options)
    if name and source.storage(name) == "text":
        columns = [Column(name, "text", "text")]
        facts = InputFacts(columns=[name], library=source.library)
        space_of = partial(_text_space, name, open_other_items(queries, name), replace(options, kinds=None))
    else:
        encoding = fit_encoding(source, open_second_table(queries, source), options)
        columns = encoding.encoder.columns
        facts = encoding.facts
        metric = fit_in_batches(source, encoding, options)
        space_of = partial(_dense_space, metric, encoding.encoder, encoding.other_block)

    if options.key is not None and options.key not in names_of(columns):
        columns = [*columns, Column(options.key, "identifier", source.storage(options.key))]
    matches = source.fold(_BatchSearch(space_of, k, within, options.key), columns, label="Finding neighbours")
    space = _RowByRowSpace(source.table, space_of) if isinstance(source, MemorySource) else None
    return BatchSearchOutcome(matches, space, facts)


def read_keys(table: Table, name: str, rows: Integers) -> Array:
    """The key column's values in these rows, as Python objects."""
    if table.store(name).storage == "unsupported":
        raise CovaryError(
            "Column {column!r} holds lists or bytes, so it cannot be the key. "
            "Use a column of text or numbers.",
            code="wrong_type",
            column=name,
        )
    return np.array(column_values(table, name, rows), dtype=object)


@dataclass(frozen=True)
class _BatchSearch:
    space_of: Callable[[Batch], MetricSpace]
    """The space of a batch's rows, with the queries as its `other`."""
    k: int
    within: float | None
    key: str | None

    def __call__(self, batch: Batch) -> Matches:
        k = self.k if self.within is None else None
        if not batch.rows:
            return Matches.empty(k)

        space = self.space_of(batch)
        if self.within is None:
            rows, distances = space.nearest(min(self.k, batch.rows))
            queries = np.arange(len(rows)).repeat(rows.shape[1])
            rows = rows.ravel()
            distances = distances.ravel()
        else:
            pairs, distances = space.pairs_within(self.within)
            by_query = np.argsort(pairs[:, 0], kind="stable")
            queries = pairs[by_query, 0]
            rows = pairs[by_query, 1]
            distances = distances[by_query]

        if self.key is None:
            keys = np.full(len(rows), None)
        else:
            keys = read_keys(batch.table, self.key, batch.start + rows)
        return Matches(queries=queries, distances=distances, rows=rows, keys=keys, n_searched=batch.rows, k=k)


def _dense_space(
    metric: FittedMetric, encoder: BlockEncoder, queries: Matrix | None, batch: Batch
) -> MetricSpace:
    return DenseSpace(metric, encoder.block(batch), queries)


def _text_space(name: str, queries: ItemRecords, options: DistanceOptions, batch: Batch) -> MetricSpace:
    texts = column_values(batch.table, name, slice(batch.start, batch.stop))
    space, _ = item_space(texts, queries, options)
    return space


class _RowByRowSpace(MetricSpace):
    """Measures single pairs of a table that was searched in batches."""

    def __init__(self, table: Table, space_of: Callable[[Batch], MetricSpace]) -> None:
        self._table = table
        self._space_of = space_of
        self.n_records = table.rows
        self.n_other = self._space_of_row(0).n_other
        self.is_self_join = False

    def _space_of_row(self, row: int) -> MetricSpace:
        return self._space_of(self._table.batch(row, row + 1))

    def distance(self, row: int, other_row: int) -> float:
        return self._space_of_row(row).distance(0, other_row)

    def working(self, row: int, other_row: int, names: tuple[str, str]) -> list[Block]:
        return self._space_of_row(row).working(0, other_row, names)
