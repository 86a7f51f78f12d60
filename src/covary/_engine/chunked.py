"""What streams and Spark share: a table that is only ever seen one chunk of rows at a time."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial, reduce
from typing import Any, Generic

import polars as pl

from covary._data.column import Column, Columns, Level, Storage, names_of
from covary._data.frames import as_table
from covary._data.kinds import identifiers
from covary._data.kinds.head import first_labels
from covary._data.kinds.rules import Declared, Kinds, LabelFacts, NumberFacts, goes_by_label
from covary._data.table import Batch
from covary._data.transformation import Transformation
from covary._engine.column_summaries import ColumnSummaries, look_at, sketches_of
from covary._engine.deriving import composed
from covary._engine.filling import transform_table
from covary._engine.memory import MemorySource, batch_rows
from covary._engine.source import NO_ROWS, S, Source, T
from covary._numeric import threads
from covary._summaries.distinct import DISTINCT_ERROR
from covary._summaries.distribution import Distribution
from covary.errors import CovaryError

Chunk = Callable[[pl.DataFrame, int | None], S]
"""Summarises a chunk, given the number of its first row where that is known."""

MOST_CHUNK_ROWS = 1 << 17
_CHUNK_CELLS = 1 << 22
_SURVEY_WIDTH = 256  # Wider tables are surveyed in parts, which bounds the sketches held at once.


def chunk_rows(columns: int) -> int:
    return min(max(_CHUNK_CELLS >> (columns - 1).bit_length(), 1 << 12), MOST_CHUNK_ROWS)


@dataclass(frozen=True)
class Counted(Generic[S]):
    rows: int
    summary: S

    def merge(self, other: Counted[S]) -> Counted[S]:
        return Counted(self.rows + other.rows, self.summary.merge(other.summary))


class ChunkedSource(Source):
    """An engine supplies the methods that raise NotImplementedError."""

    def __init__(self, storages: Mapping[str, Storage], library: str, kinds: Kinds | None = None) -> None:
        self._storages = storages
        self._head: Batch | None = None
        self.survey = ColumnSummaries()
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
        if self.survey.rows is None:
            self._record_rows(self._count_rows())
        return self.survey.rows or 0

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
        return self.pass_over(partial(fold_chunk, summarise, size), names_of(columns), label)

    def pass_over(self, summarise: Chunk[S], names: Iterable[str], label: str) -> S:
        def counted(chunk: pl.DataFrame, first_row: int | None) -> Counted[S]:
            return Counted(len(chunk), summarise(chunk, first_row))

        total = self._reduce(counted, list(dict.fromkeys(names)) or self.names[:1], label)
        if total is None:
            raise CovaryError(NO_ROWS)
        self._record_rows(total.rows)
        return total.summary

    def anticipate(self, names: Iterable[str]) -> None:
        self.survey.anticipated |= dict.fromkeys(
            name for name in names if self.storage(name) != "unsupported"
        )

    def each_distribution(
        self, columns: Columns, use: Callable[[Column, Distribution], T], *, weights: Column | None = None
    ) -> list[T]:
        if weights is None:
            labelled = [column.name for column in columns if column.labelled]
            self._survey([column.name for column in columns if not column.labelled], labelled)
            return [use(column, self.survey.distribution(column)) for column in columns]
        used = []
        for start, stop in threads.spans(len(columns), _SURVEY_WIDTH):
            part = columns[start:stop]
            summarise = partial(sketches_of, columns=part, weights=weights)
            sketches = self.fold(summarise, [*part, weights], label="Surveying columns", width=1).parts
            used += [
                use(column, sketch.distribution()) for column, sketch in zip(part, sketches, strict=True)
            ]
        return used

    def sample(self, rows: int) -> MemorySource:
        from covary._engine.sampling import sample_of

        return sample_of(self, rows)

    def split(self, by: Column) -> dict[Level, Source]:
        from covary._engine.grouping import groups_of

        return dict(groups_of(self, by))

    def each_group(self, by: Column, work: Callable[[Source], T]) -> dict[Level, T]:
        from covary._engine.grouping import groups_of, in_step

        return in_step(groups_of(self, by), work)

    def _derive(self, transformation: Transformation) -> Source:
        return _Derived(self, transformation)

    def _survey(self, numbers: Sequence[str], labels: Sequence[str]) -> None:
        wanted = self._unseen(numbers, labels)
        if wanted:
            expected, self.survey.anticipated = self.survey.anticipated, {}
            by_label = [
                name for name in expected if goes_by_label(self.storage(name), self.declared.get(name))
            ]
            by_number = [name for name in expected if name not in by_label]
            wanted = self._unseen([*numbers, *by_number], [*labels, *by_label])
        for start, stop in threads.spans(len(wanted), _SURVEY_WIDTH):
            part = wanted[start:stop]
            self._gather(
                [Column(name, "continuous", self.storage(name)) for name, is_label in part if not is_label],
                [name for name, is_label in part if is_label],
            )

    def _unseen(self, numbers: Sequence[str], labels: Sequence[str]) -> list[tuple[str, bool]]:
        unseen = [(name, False) for name in numbers if name not in self.survey.numbers]
        return list(
            dict.fromkeys(unseen + [(name, True) for name in labels if name not in self.survey.labels])
        )

    def _gather(self, numbers: Columns, labels: Sequence[str]) -> None:
        summarise = partial(survey_chunk, numbers, labels)
        seen = self.pass_over(summarise, [*names_of(numbers), *labels], "Surveying columns")
        self.survey.record(names_of(numbers), labels, seen)

    def _number_facts(self, column: Column, seen: Distribution) -> NumberFacts:
        facts = super()._number_facts(column, seen)
        if not (seen.rank_error and seen.whole) or column.storage == "datetime":
            return facts
        # Whether these are identifiers can turn on a few repeats, which an estimate cannot see.
        ends = (seen.distinct * (1 - DISTINCT_ERROR), min(seen.distinct * (1 + DISTINCT_ERROR), seen.n))
        verdicts = {identifiers.is_numeric_identifier(column.name, seen.values, seen.n, end) for end in ends}
        return facts if len(verdicts) == 1 else replace(facts, distinct=self._count_distinct(column.name))

    def label_facts(self, names: Sequence[str]) -> list[LabelFacts]:
        self._survey([], names)

        def facts(name: str) -> LabelFacts:
            seen = self.survey.labels[name]
            examples = first_labels(self.head(), name) if 2 * seen.distinct > seen.present else []
            levels = partial(self.survey.levels, name)
            return LabelFacts(seen.present, seen.distinct, examples, levels, is_estimate=seen.counts is None)

        return [facts(name) for name in names]

    def _label_column(
        self, name: str, facts: LabelFacts, kind: Declared | None, may_identify: bool
    ) -> Column:
        if facts.is_estimate:
            # With too many levels to hold it is a key, so it gets the kind that a unique column would.
            facts = replace(facts, distinct=facts.present)
        return super()._label_column(name, facts, kind, may_identify)

    def _record_rows(self, rows: int) -> None:
        if rows == 0:
            raise CovaryError(NO_ROWS)
        if self.survey.rows not in (None, rows):
            raise CovaryError(
                f"The table had {self.survey.rows:,} rows when first read, and now has {rows:,}. It is "
                "read more than once, so write it to a file that nothing else changes, and use that."
            )
        self.survey.rows = rows


class _Derived(ChunkedSource):
    """A source whose chunks are another's, transformed as they are read."""

    def __init__(self, parent: ChunkedSource, transformation: Transformation) -> None:
        self._parent = parent
        self._transformation = transformation
        self._new = {output.name: output.storage for output in transformation.outputs}
        storages = {name: self._new.get(name) or parent.storage(name) for name in transformation.names}
        super().__init__(storages, parent.library)

    def transform(self, transformation: Transformation) -> Any:
        return self._parent.transform(composed(self._transformation, transformation))

    def _read_head(self) -> pl.DataFrame:
        return transform_chunk(self._transformation, self._parent.head().table.native)

    def _count_rows(self) -> int:
        return self._parent.rows

    def _count_distinct(self, name: str) -> float:
        return self.survey.numbers[name].distinct

    def _reduce(self, summarise: Chunk[S], names: Sequence[str], label: str) -> S | None:
        if self._new.keys().isdisjoint(names):
            return self._parent._reduce(summarise, names, label)

        transformation = replace(self._transformation, names=names)
        read = [*names_of(transformation.columns), *transformation.passed_through]

        def transformed(chunk: pl.DataFrame, first_row: int | None) -> S:
            return summarise(transform_chunk(transformation, chunk), first_row)

        return self._parent._reduce(transformed, list(dict.fromkeys(read)) or self._parent.names[:1], label)


def fold_chunk(summarise: Callable[[Batch], S], size: int, chunk: pl.DataFrame, first_row: int | None) -> S:
    table = as_table(chunk.rechunk())
    summaries = (
        summarise(Batch(table, start, stop, None if first_row is None else first_row + start))
        for start, stop in threads.spans(len(chunk), size)
    )
    return merged(summaries)


def survey_chunk(numbers: Columns, labels: Sequence[str], chunk: pl.DataFrame, first_row: int | None) -> Any:
    return fold_chunk(partial(look_at, numbers=numbers, labels=labels), len(chunk), chunk, first_row)


def transform_chunk(transformation: Transformation, chunk: pl.DataFrame) -> pl.DataFrame:
    def fill(batch: Batch, matrix: Any) -> None:
        transformation.fill(replace(batch, first_row=None), matrix)

    # The engine already has a chunk on each core. Parts of one batch each keep this in its own thread.
    size = batch_rows(max(len(transformation.columns), len(transformation.outputs)))
    parts = (chunk.slice(start, size).rechunk() for start in range(0, max(len(chunk), 1), size))
    in_one_batch = replace(transformation, fill=fill, reads="columns")
    return pl.concat([transform_table(as_table(part), in_one_batch) for part in parts])


def merged(summaries: Iterable[Any]) -> Any:
    """The summaries merged in order, passing over any None. It is None if there are no others."""
    present = (summary for summary in summaries if summary is not None)
    return reduce(lambda total, part: total.merge(part), present, next(present, None))
