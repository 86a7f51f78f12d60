"""The engine for a table that fits in memory: batches are folded in threads."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import reduce
from typing import Any

import numpy as np

from covary._data.column import Column, Columns, Level, Storage
from covary._data.kinds.declared import Kinds
from covary._data.kinds.facts import LabelFacts
from covary._data.kinds.identifiers import UNIQUE_SHARE
from covary._data.table import Batch, Table
from covary._data.transformation import Transformation
from covary._engine.batching import batch_rows, batches_of, encode_labels
from covary._engine.filling import derive_table, transform_table
from covary._engine.source import HEAD_ROWS, S, Source, T
from covary._engine.subsets import group_rows, sampled_rows
from covary._numeric import progress, threads
from covary._numeric.arrays import Integers, Vector
from covary._summaries.distribution import Distribution
from covary._summaries.sketch import MOST_EXACT, Sketch

_SORT_STEPS = 8  # The work of sorting a value, in steps of plain arithmetic.
_ROWS_WORTH_THREADS = 1 << 13
_COLUMNS_A_CACHE_LINE = 8
_CELLS_IN_CACHE = 1 << 16
_MOST_CACHED_VALUES = 1 << 12
_ROWS_A_CACHED_VALUE = 8
_SPARE_ROWS = 4 * HEAD_ROWS
_MOST_COPIED_CELLS = 1 << 24
"""Converted and sorted columns come to four copies of a table. A larger one does that work again instead."""


class MemorySource(Source):
    in_memory = True

    def __init__(self, table: Table, kinds: Kinds | None = None) -> None:
        self.table = table
        self._caches_all = False
        self._distributions: dict[str | Column, Distribution] = {}
        self._sketched: dict[str | Column, Distribution] = {}
        super().__init__(table.names, table.library, kinds)
        self.adopt_saved_kinds(table.kinds)

    @property
    def rows(self) -> int:
        return self.table.rows

    def storage(self, name: str) -> Storage:
        return self.table.storage(name)

    def head(self) -> Batch:
        return self.table.batch(0, HEAD_ROWS)

    def whole(self) -> Batch:
        """All the rows at once, for statistics that need them so."""
        return self.table.batch()

    def fold(
        self, summarise: Callable[[Batch], S], columns: Columns, *, label: str = "Reading", width: int = 0
    ) -> S:
        size = batch_rows(width or len(columns))
        if self.rows <= size:
            return summarise(self.whole())

        encode_labels(self.table, columns)
        batches = batches_of(self.table, size)
        summaries = progress.track(threads.each(summarise, batches), label, len(batches))
        return reduce(lambda total, part: total.merge(part), summaries)

    def each_column(self, columns: Columns, use: Callable[[int, Vector], T], *, label: str) -> list[T]:
        """Apply `use` to each column's index and all its numbers, in threads."""
        whole = self.whole()
        is_strided = self.table.is_strided(columns)

        def use_span(span: tuple[int, int]) -> list[T]:
            start, stop = span
            block = whole.block(columns[start:stop]) if is_strided else [whole.numbers(columns[start])]
            return [use(index, values) for index, values in enumerate(block, start)]

        spans = threads.spans(len(columns), self._columns_in_copy(len(columns)) if is_strided else 1)
        by_span = threads.in_threads(use_span, spans, work=self._sorting_work(len(columns)), label=label)
        return [result for results in by_span for result in results]

    def _columns_in_copy(self, n_columns: int) -> int:
        """Neighbours in a row-major array share cache lines, so a few are copied out together."""
        keeping_threads_busy = min(n_columns // (2 * threads.thread_count()), _COLUMNS_A_CACHE_LINE)
        fitting_in_cache = _CELLS_IN_CACHE // max(self.rows, 1)
        return max(keeping_threads_busy, fitting_in_cache, 1)

    def _sorting_work(self, n_columns: int) -> int:
        """Short columns are mostly Python's work, which threads cannot share."""
        return _SORT_STEPS * self.rows * n_columns if self.rows > _ROWS_WORTH_THREADS else 0

    def each_distribution(
        self, columns: Columns, use: Callable[[Column, Distribution], T], *, weights: Column | None = None
    ) -> list[T]:
        row_weights = None if weights is None else self.whole().numbers(weights)
        cache = self._distributions if weights is None else {}
        most_cached = min(_MOST_CACHED_VALUES, self.rows / _ROWS_A_CACHED_VALUE)
        to_sort = [column for column in columns if not column.labelled and _cache_key(column) not in cache]
        others = [column for column in columns if column.labelled or _cache_key(column) in cache]

        def cache_and_use(column: Column, distribution: Distribution) -> T:
            if self._caches_all or distribution.distinct <= most_cached:
                cache[_cache_key(column)] = distribution
            return use(column, distribution)

        def by_sorting(index: int, values: Vector) -> T:
            return cache_and_use(to_sort[index], Distribution.of(values, row_weights))

        def without_sorting(column: Column) -> T:
            distribution = cache.get(_cache_key(column)) or self._count_levels(column, row_weights)
            return cache_and_use(column, distribution)

        results = self.each_column(to_sort, by_sorting, label="Sorting columns")
        n_labelled = sum(column.labelled for column in others)
        results += threads.in_threads(without_sorting, others, work=self._sorting_work(n_labelled))
        by_column = dict(zip([*to_sort, *others], results, strict=True))
        return [by_column[column] for column in columns]

    def _count_levels(self, column: Column, row_weights: Vector | None) -> Distribution:
        if row_weights is not None:
            return Distribution.of_column(self.whole(), column, row_weights)
        store = self.table.store(column.name)
        counts = store.level_counts()
        return Distribution.of_levels(column, store.levels(), counts, self.rows - int(counts.sum()))

    def bounded_distributions(self, columns: Columns, *, weights: Column | None = None) -> list[Distribution]:
        if self._can_keep_copies:
            return self.distributions(columns, weights=weights)
        if weights:
            return self.each_distribution(columns, _sketched, weights=weights)
        new = [column for column in columns if _cache_key(column) not in self._sketched]
        self._sketched.update(zip(map(_cache_key, new), self.each_distribution(new, _sketched), strict=True))
        return [self._sketched[_cache_key(column)] for column in columns]

    @property
    def _can_keep_copies(self) -> bool:
        return self.rows * len(self.names) <= _MOST_COPIED_CELLS

    def sharing(self) -> MemorySource:
        """The same rows for many statistics. Unless they are too many, each column is sorted only once."""
        shared = self.with_kinds({})
        shared._distributions = dict(self._distributions)
        shared._sketched = dict(self._sketched)
        if self._can_keep_copies:
            shared.table = self.table.converted()
            shared._caches_all = True
        return shared

    def take(self, rows: Integers | slice) -> MemorySource:
        subset = MemorySource(self.table.take(rows))
        subset.adopt_kinds(self)
        return subset

    def draw_sample(self, rows: int) -> Table:
        return self.table.take(sampled_rows(self.rows, rows))

    def split(self, by: Column) -> dict[Level, Source]:
        members = group_rows(self.whole(), by)
        # Each column is put in order once, while it is in cache, and a group is then a span of it.
        ordered = self.take(np.concatenate(list(members.values())))

        groups: dict[Level, Source] = {}
        start = 0
        for level, rows in members.items():
            groups[level] = ordered.take(slice(start, start + len(rows)))
            start += len(rows)
        return groups

    def transform(self, transformation: Transformation) -> Any:
        return transform_table(self.table, transformation)

    def _derive(self, transformation: Transformation) -> MemorySource:
        return MemorySource(derive_table(self.table, transformation))

    def label_facts(self, names: Sequence[str]) -> list[LabelFacts]:
        def facts_of(name: str) -> LabelFacts:
            store = self.table.store(name)
            present, distinct = store.count_labels()
            return LabelFacts(present, distinct, store.joined_levels(), store.levels)

        return threads.in_threads(facts_of, names, work=self._sorting_work(len(names)))

    def repeats_often(self, column: Column) -> bool:
        """It reads half as many rows again as an identifier could have repeats."""
        most_repeats = (1 - UNIQUE_SHARE) * self.rows
        first_rows = self.table.batch(0, int(1.5 * most_repeats) + _SPARE_ROWS)
        distribution = Distribution.of(first_rows.numbers(column))
        return distribution.n - distribution.distinct > most_repeats

    def ceiling(self, column: Column) -> float:
        view = self.table.store(column.name).view()
        return float(np.fmax.reduce(self.whole().numbers(column) if view is None else view))


def sample_of(source: Source, rows: int) -> MemorySource:
    """A seeded sample of at most this many rows, with the same kinds. A result of it must say so."""
    if isinstance(source, MemorySource) and rows >= source.rows:
        return source
    sample = MemorySource(source.draw_sample(rows))
    sample.adopt_kinds(source)
    return sample


def _sketched(column: Column, exact: Distribution) -> Distribution:
    if column.labelled or exact.distinct <= MOST_EXACT:
        return exact
    return replace(Sketch.of(exact).distribution(), distinct=exact.distinct)


def _cache_key(column: Column) -> str | Column:
    """A column's numbers are the same whatever its kind, but its codes depend on its levels."""
    return column if column.labelled else column.name
