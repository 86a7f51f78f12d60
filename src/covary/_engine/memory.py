"""The engine for a table that fits in memory: batches are folded in threads."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import reduce
from itertools import accumulate
from typing import Any

import numpy as np

from covary._data.column import Column, Columns, Level, Storage
from covary._data.kinds.head import first_labels
from covary._data.kinds.identifiers import UNIQUE_SHARE
from covary._data.kinds.rules import Kinds, LabelFacts
from covary._data.table import Batch, Table
from covary._data.transformation import Transformation
from covary._engine.batching import BATCH_CELLS, batch_rows
from covary._engine.filling import derive_table, transform_table
from covary._engine.source import HEAD_ROWS, S, Source, T
from covary._engine.subsets import group_rows, sampled_rows
from covary._numeric import progress, threads
from covary._numeric.arrays import Integers, Vector
from covary._summaries.distribution import Distribution

_SORT_STEPS = 8
_WORTH_THREADS = 1 << 13
_SMALL_DISTRIBUTION = 1 << 12


class MemorySource(Source):
    in_memory = True

    def __init__(self, table: Table, kinds: Kinds | None = None) -> None:
        self.table = table
        self._keeps_all = False
        self._distributions: dict[str | Column, Distribution] = {}
        super().__init__(table.names, table.library, kinds)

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

    def batches(self, width: int) -> list[Batch]:
        return [self.table.batch(*span) for span in threads.spans(max(self.rows, 1), batch_rows(width))]

    def fold(
        self, summarise: Callable[[Batch], S], columns: Columns, *, label: str = "Reading", width: int = 0
    ) -> S:
        if self.rows <= batch_rows(width or len(columns)):
            return summarise(self.whole())
        batches = self.batches(width or len(columns))
        # Labels are encoded for a whole column, so two batches must not both start on that.
        threads.in_threads(self.table.recoding, [column for column in columns if column.labelled])
        summaries = progress.track(threads.each(summarise, batches), label, len(batches))
        return reduce(lambda total, part: total.merge(part), summaries)

    def each_column(self, columns: Columns, use: Callable[[int, Vector], T], *, label: str) -> list[T]:
        """Apply `use` to each column's place and all its numbers, in threads."""
        rows = self.whole()
        # Neighbours in a row-major array share cache lines, so a few are copied out together.
        is_strided = self.table.is_strided(columns)
        few = min(len(columns) // (2 * threads.thread_count()), 8)
        together = max(few, BATCH_CELLS // 4 // max(self.rows, 1), 1) if is_strided else 1

        def used(span: tuple[int, int]) -> list[T]:
            start, stop = span
            block = rows.block(columns[start:stop]) if is_strided else [rows.numbers(columns[start])]
            return [use(place, values) for place, values in enumerate(block, start)]

        spans, work = threads.spans(len(columns), together), self._work(len(columns))
        return [found for part in threads.in_threads(used, spans, work=work, label=label) for found in part]

    def each_distribution(
        self, columns: Columns, use: Callable[[Column, Distribution], T], *, weights: Column | None = None
    ) -> list[T]:
        rows = self.whole()
        row_weights = None if weights is None else rows.numbers(weights)
        kept = self._distributions if weights is None else {}

        def used(column: Column, distribution: Distribution) -> T:
            if self._keeps_all or distribution.distinct <= min(_SMALL_DISTRIBUTION, self.rows / 8):
                kept[_key(column)] = distribution
            return use(column, distribution)

        def from_numbers(place: int, values: Vector) -> T:
            return used(unsorted[place], Distribution.of(values, row_weights))

        def from_codes(column: Column) -> T:
            return used(column, kept.get(_key(column)) or of_labels(column))

        def of_labels(column: Column) -> Distribution:
            if row_weights is not None:
                return Distribution.of_column(rows, column, row_weights)
            store = self.table.store(column.name)
            counts = store.level_counts()
            return Distribution.of_levels(column, store.levels(), counts, self.rows - int(counts.sum()))

        unsorted = [column for column in columns if not column.labelled and _key(column) not in kept]
        others = [column for column in columns if column.labelled or _key(column) in kept]
        found = self.each_column(unsorted, from_numbers, label="Sorting columns")
        found += threads.in_threads(from_codes, others, work=self._work(sum(c.labelled for c in others)))
        by_column = dict(zip([*unsorted, *others], found, strict=True))
        return [by_column[column] for column in columns]

    def _repeats(self, column: Column) -> bool:
        most_repeats = (1 - UNIQUE_SHARE) * self.rows
        first = self.table.batch(0, HEAD_ROWS * 4 + int(1.5 * most_repeats))
        seen = Distribution.of(first.numbers(column))
        return seen.n - seen.distinct > most_repeats

    def _work(self, columns: int) -> int:
        """Short columns are mostly Python's work, which threads cannot share."""
        return _SORT_STEPS * self.rows * columns if self.rows > _WORTH_THREADS else 0

    def sharing(self) -> MemorySource:
        """The same rows for many statistics: each column is converted and sorted once, and kept."""
        shared = self.with_kinds({})
        shared.table, shared._keeps_all, shared._distributions = (
            self.table.converted(),
            True,
            dict(self._distributions),
        )
        return shared

    def take(self, rows: Integers | slice) -> MemorySource:
        subset = MemorySource(self.table.take(rows))
        subset.adopt_kinds(self)
        return subset

    def sample(self, rows: int) -> MemorySource:
        if rows >= self.rows:
            return self
        return self.take(sampled_rows(self.rows, rows))

    def split(self, by: Column) -> dict[Level, Source]:
        groups = group_rows(self.whole(), by)
        # Each column is put in order once, while it is in cache, and a group is then a span of it.
        ordered, ends = (
            self.take(np.concatenate(list(groups.values()))),
            accumulate(map(len, groups.values())),
        )
        return {
            level: ordered.take(slice(end - len(rows), end))
            for (level, rows), end in zip(groups.items(), ends, strict=True)
        }

    def transform(self, transformation: Transformation) -> Any:
        return transform_table(self.table, transformation)

    def _derive(self, transformation: Transformation) -> MemorySource:
        return MemorySource(derive_table(self.table, transformation))

    def label_facts(self, names: Sequence[str]) -> list[LabelFacts]:
        def facts(name: str) -> LabelFacts:
            store = self.table.store(name)
            present, distinct = store.count_labels()
            examples = first_labels(self.head(), name) if 2 * distinct > present else []
            return LabelFacts(present, distinct, examples, store.levels)

        return threads.in_threads(facts, names, work=self._work(len(names)))


def _key(column: Column) -> str | Column:
    """A column's numbers are the same whatever its kind, but its codes depend on its levels."""
    return column if column.labelled else column.name
