"""What streams and Spark share: a table that is only ever seen one chunk of rows at a time."""

from __future__ import annotations

import copy
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Generic

import polars as pl

from covary._data.column import Column, Columns, Level, Storage, names_of
from covary._data.frames import as_table
from covary._data.kinds.declared import Kinds, is_labelled
from covary._data.kinds.facts import LabelFacts, NumberFacts
from covary._data.table import Batch, Table
from covary._data.transformation import Transformation
from covary._engine.batching import batch_rows
from covary._engine.chunks import Chunk, Pass, fold_chunk, transform_chunk
from covary._engine.column_summaries import MOST_COLUMNS_A_PASS, ColumnSummaries, Request, sketches_of
from covary._engine.deriving import composed
from covary._engine.grouping import GroupPasses
from covary._engine.sampling import draw_sample
from covary._engine.shared_pass import run_sharing_a_pass
from covary._engine.source import NO_ROWS, S, Source, T
from covary._numeric import threads
from covary._summaries.distinct import DISTINCT_ERROR
from covary._summaries.distribution import Distribution
from covary.errors import CovaryError

MOST_CHUNK_ROWS = 1 << 17
_FEWEST_CHUNK_ROWS = 1 << 12
_CHUNK_CELLS = 1 << 22


def chunk_rows(columns: int) -> int:
    """A power of two that bounds a chunk's memory."""
    return min(max(_CHUNK_CELLS >> (columns - 1).bit_length(), _FEWEST_CHUNK_ROWS), MOST_CHUNK_ROWS)


class ChunkedSource(Source):
    """An engine supplies `transform` and the methods that raise NotImplementedError."""

    def __init__(self, storages: Mapping[str, Storage], library: str, kinds: Kinds | None = None) -> None:
        self._storages = storages
        self._head: Batch | None = None
        self._summaries = ColumnSummaries()
        super().__init__(list(storages), library, kinds)

    def _read_head(self) -> pl.DataFrame:
        raise NotImplementedError

    def _count_rows(self) -> int:
        raise NotImplementedError

    def _count_distinct(self, name: str) -> float:
        raise NotImplementedError

    def _reduce(self, summarise: Chunk[S], names: Sequence[str], label: str) -> S | None:
        """One pass: summarise each chunk of these columns that has rows, and merge in the rows' order."""
        raise NotImplementedError

    @property
    def rows(self) -> int:
        return self._summaries.rows or self._record_rows(self._count_rows())

    def storage(self, name: str) -> Storage:
        return self._storages[name]

    def head(self) -> Batch:
        if self._head is None:
            frame = self._read_head()
            if frame.is_empty():
                raise CovaryError(NO_ROWS)
            self._head = as_table(frame.rechunk()).batch()
        return self._head

    def fold(
        self, summarise: Callable[[Batch], S], columns: Columns, *, label: str = "Reading", width: int = 0
    ) -> S:
        size = batch_rows(width or len(columns))
        return self._pass_over(partial(fold_chunk, summarise, size), names_of(columns), label)

    def _pass_over(self, summarise: Chunk[S], names: Iterable[str], label: str) -> S:
        """`_reduce`, with a check that the table has the rows that it had before."""

        def count_and_summarise(chunk: pl.DataFrame, first_row: int | None) -> _Counted[S]:
            return _Counted(len(chunk), summarise(chunk, first_row))

        total = self._reduce(count_and_summarise, self._to_read(names), label)
        if total is None:
            raise CovaryError(NO_ROWS)
        self._record_rows(total.rows)
        return total.summary

    def sharing_a_pass(self, *jobs: Callable[[Source], Any]) -> list[Any]:
        def run(job: Callable[[Source], Any], pass_over: Pass) -> Any:
            diverted = copy.copy(self)
            diverted._pass_over = pass_over  # type: ignore[method-assign]
            return job(diverted)

        return run_sharing_a_pass(self._pass_over, [partial(run, job) for job in jobs])

    def _to_read(self, names: Iterable[str]) -> list[str]:
        """Each name once, and at least one, as a chunk without columns has no rows."""
        return list(dict.fromkeys(names)) or self.names[:1]

    def _record_rows(self, rows: int) -> int:
        if rows == 0:
            raise CovaryError(NO_ROWS)
        if self._summaries.rows not in (None, rows):
            raise CovaryError(
                "The table had {before:,} rows when first read, and now has {rows:,}. It is read more than "
                "once, so write it to a file that nothing else changes, and use that.",
                code="table_changed",
                before=self._summaries.rows,
                rows=rows,
            )
        self._summaries.rows = rows
        return rows

    def anticipate(self, names: Iterable[str]) -> None:
        supported = (name for name in names if self.storage(name) != "unsupported")
        self._summaries.anticipated |= dict.fromkeys(supported)

    def each_distribution(
        self, columns: Columns, use: Callable[[Column, Distribution], T], *, weights: Column | None = None
    ) -> list[T]:
        if weights is None:
            self.prefetch(
                numbers=[column.name for column in columns if not column.labelled],
                labels=[column.name for column in columns if column.labelled],
            )
            return [use(column, self._summaries.distribution(column)) for column in columns]

        results = []
        for start, stop in threads.spans(len(columns), MOST_COLUMNS_A_PASS):
            part = columns[start:stop]
            summarise = partial(sketches_of, columns=part, weights=weights)
            sketches = self.fold(summarise, [*part, weights], label="Surveying columns", width=1).parts
            for column, sketch in zip(part, sketches, strict=True):
                results.append(use(column, sketch.distribution()))
        return results

    def prefetch(self, numbers: Sequence[str], labels: Sequence[str]) -> None:
        if self._summaries.has_all(numbers, labels):
            return

        numbers = list(numbers)
        labels = list(labels)
        for name in self._summaries.anticipated:
            if is_labelled(self.storage(name), self.declared.get(name)):
                labels.append(name)
            else:
                numbers.append(name)
        self._summaries.anticipated = {}

        for request in self._summaries.requests(numbers, labels, self.storage):
            self._gather(request)

    def _gather(self, request: Request) -> None:
        self._summaries.record(
            request, self._pass_over(request.summarise, request.names, "Surveying columns")
        )

    def _number_facts(self, column: Column, distribution: Distribution) -> NumberFacts:
        facts = super()._number_facts(column, distribution)
        if not distribution.rank_error:
            return facts
        count_distinct = partial(self._count_distinct, column.name)
        return replace(facts, distinct_error=DISTINCT_ERROR, count_distinct=count_distinct)

    def category(self, name: object) -> Column:
        """One with more levels than the first look keeps takes a pass of its own."""
        try:
            return super().category(name)
        except CovaryError as error:
            if error.code != "too_many_levels":
                raise
        self._gather(Request([], [self.name(name)], are_groups=True))
        return super().category(name)

    def label_facts(self, names: Sequence[str]) -> list[LabelFacts]:
        self.prefetch([], names)
        return [self._summaries.label_facts(name) for name in names]

    def draw_sample(self, rows: int) -> Table:
        return draw_sample(self._pass_over, self.names, total=self.rows, rows=rows)

    def split(self, by: Column) -> dict[Level, Source]:
        return self._groups(self._passes_by(by))

    def each_group(self, by: Column, work: Callable[[Source], T]) -> dict[Level, T]:
        passes = self._passes_by(by)
        groups = self._groups(passes)
        return passes.run_in_step(lambda level: work(groups[level]))

    def _passes_by(self, by: Column) -> GroupPasses:
        (distribution,) = self.distributions([by])
        return GroupPasses(self._pass_over, by, distribution)

    def _groups(self, passes: GroupPasses) -> dict[Level, Source]:
        return {level: _Group(self, passes, level) for level in passes.summaries}

    def _derive(self, transformation: Transformation) -> Source:
        return _Derived(self, transformation)


@dataclass(frozen=True)
class _Counted(Generic[S]):
    rows: int
    summary: S

    def merge(self, other: _Counted[S]) -> _Counted[S]:
        return _Counted(self.rows + other.rows, self.summary.merge(other.summary))


class _Group(ChunkedSource):
    """The rows of another source that share a level."""

    def __init__(self, whole: ChunkedSource, passes: GroupPasses, level: Level) -> None:
        super().__init__(whole._storages, whole.library)
        self._passes = passes
        self._level = level
        self._summaries = passes.summaries[level]
        self._catalog = whole._catalog.for_group(whole, self.names)

    def _read_head(self) -> pl.DataFrame:
        return self._passes.head(self._level, self.names)

    def _reduce(self, summarise: Chunk[S], names: Sequence[str], label: str) -> S | None:
        return self._passes.reduce(self._level, summarise, names, label)

    def _gather(self, request: Request) -> None:
        self._passes.gather(request)


class _Derived(ChunkedSource):
    """Another source's chunks, transformed in each pass that reads a new column."""

    def __init__(self, parent: ChunkedSource, transformation: Transformation) -> None:
        self._parent = parent
        self._transformation = transformation
        self._new = {output.name: output.storage for output in transformation.outputs}
        storages = {name: self._new.get(name) or parent.storage(name) for name in transformation.names}
        super().__init__(storages, parent.library)
        self._summaries = parent._summaries.without(self._new)

    def transform(self, transformation: Transformation) -> Any:
        return self._parent.transform(composed(self._transformation, transformation))

    def _read_head(self) -> pl.DataFrame:
        return transform_chunk(self._transformation, self._parent.head().table.native)

    def _count_rows(self) -> int:
        return self._parent.rows

    def _count_distinct(self, name: str) -> float:
        """The engine cannot see a new column, so its estimate stands."""
        if name not in self._new:
            self._parent.prefetch([name], [])
            return self._parent._count_distinct(name)
        return self._summaries.numbers[name].distinct

    def _reduce(self, summarise: Chunk[S], names: Sequence[str], label: str) -> S | None:
        if self._new.keys().isdisjoint(names):
            return self._parent._reduce(summarise, names, label)

        transformation = replace(self._transformation, names=names)
        inputs = [*names_of(transformation.columns), *transformation.passed_through]

        def transform_and_summarise(chunk: pl.DataFrame, first_row: int | None) -> S:
            return summarise(transform_chunk(transformation, chunk), first_row)

        return self._parent._reduce(transform_and_summarise, self._parent._to_read(inputs), label)
