"""The engine for a table that fits in memory: batches are folded in threads."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import reduce

import numpy as np

from covary._data.column import Column, Columns, Level, Storage
from covary._data.kinds import Kinds, LabelFacts
from covary._data.table import Batch, Table
from covary._engine.head import first_labels
from covary._engine.source import HEAD_ROWS, S, Source, T
from covary._numeric import progress, threads
from covary._numeric.arrays import Integers
from covary._summaries.distribution import Distribution

_BATCH_CELLS = 1 << 18
_SORT_STEPS = 8
_SMALL_DISTRIBUTION = 1 << 12


def batch_rows(width: int) -> int:
    """Enough rows to fill a core's cache, and to outweigh merging a width × width summary."""
    return min(max(_BATCH_CELLS // max(width, 1), 2048), 1 << 16)


class MemorySource(Source):
    in_memory = True

    def __init__(self, table: Table, kinds: Kinds | None = None) -> None:
        self.table = table
        self.keeps_distributions = False
        """Set where several statistics will share each column's sort."""
        self._distributions: dict[str | Column, Distribution] = {}
        super().__init__(table.names, table.library, kinds)

    @property
    def rows(self) -> int:
        return self.table.rows

    def storage(self, name: str) -> Storage:
        return self.table.store(name).storage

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
        batches = self.batches(width or len(columns))
        if len(batches) == 1:
            return summarise(batches[0])
        # Labels are encoded for a whole column, so two batches must not both start on that.
        threads.in_threads(self.table.recoding, [column for column in columns if column.labelled])
        summaries = progress.track(threads.each(summarise, batches), label, len(batches))
        return reduce(lambda total, part: total.merge(part), summaries)

    def each_distribution(
        self, columns: Columns, use: Callable[[Column, Distribution], T], *, weights: Column | None = None
    ) -> list[T]:
        rows = self.whole()
        row_weights = None if weights is None else rows.numbers(weights)

        def used(column: Column) -> T:
            if row_weights is not None:
                return use(column, Distribution.of_column(rows, column, row_weights))
            key = column if column.labelled else column.name
            distribution = self._distributions.get(key) or Distribution.of_column(rows, column)
            if self.keeps_distributions or distribution.distinct <= min(_SMALL_DISTRIBUTION, self.rows / 8):
                self._distributions[key] = distribution
            return use(column, distribution)

        work = _SORT_STEPS * self.rows * len(columns) if self.rows > 4096 else 0
        return threads.in_threads(used, columns, work=work, label="Sorting columns")

    def take(self, rows: Integers) -> MemorySource:
        subset = MemorySource(self.table.take(rows))
        subset.adopt_kinds(self)
        return subset

    def sample(self, rows: int) -> MemorySource:
        if rows >= self.rows:
            return self
        return self.take(np.sort(np.random.default_rng(0).choice(self.rows, rows, replace=False)))

    def split(self, by: Column) -> dict[Level, Source]:
        levels = [*by.levels, None]
        codes = (self.whole().codes(by) % len(levels)).astype(np.min_scalar_type(len(levels)))
        ends = np.cumsum(np.bincount(codes, minlength=len(levels)))
        members = np.split(np.argsort(codes, kind="stable"), ends[:-1])
        return {level: self.take(rows) for level, rows in zip(levels, members, strict=True) if len(rows)}

    def _label_facts(self, names: Sequence[str]) -> list[LabelFacts]:
        def facts(name: str) -> LabelFacts:
            store = self.table.store(name)
            present, distinct = store.count_labels()
            examples = first_labels(self.head(), name) if 2 * distinct > present else []
            return LabelFacts(present, distinct, examples, lambda: store.labels[1])

        return threads.in_threads(facts, names, work=_SORT_STEPS * self.rows * len(names))
