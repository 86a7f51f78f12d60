"""What a pass over a large table learns about each column. It is kept for later statistics."""

from __future__ import annotations

from collections.abc import Callable, Container, Sequence
from dataclasses import dataclass, field
from functools import partial

import numpy as np
import polars as pl

from covary._data.column import Column, Columns, Level, Storage, names_of
from covary._data.frames import as_table
from covary._data.kinds.facts import LabelFacts
from covary._data.stores.base import joined_in_runs
from covary._data.table import Batch
from covary._numeric import threads
from covary._summaries.distribution import Distribution
from covary._summaries.labels import LabelCounts
from covary._summaries.sketch import MOST_EXACT, Sketch
from covary._summaries.summary import SummaryTuple
from covary.errors import CovaryError

MOST_COLUMNS_A_PASS = 256
"""Wider tables are summarised in parts, which bounds the sketches held at once."""
_SAMPLED_LABELS = 256


@dataclass(frozen=True)
class Request:
    """The columns to summarise in one pass, as numbers or as labels."""

    numbers: Columns
    labels: Sequence[str]
    are_groups: bool = False
    """Whether the labels name groups of rows, and so may be far more."""

    @property
    def names(self) -> list[str]:
        return [*names_of(self.numbers), *self.labels]

    def summarise(self, chunk: pl.DataFrame, first_row: int | None) -> SummaryTuple:
        """A sketch for each of `numbers`, and then a summary for each of `labels`."""
        chunk = chunk.rechunk()
        sketches = sketches_of(Batch(as_table(chunk), 0, len(chunk), first_row), self.numbers)
        labels = [_LabelSummary.of(chunk.get_column(name), self.are_groups) for name in self.labels]
        return SummaryTuple((*sketches.parts, *labels))


@dataclass
class ColumnSummaries:
    """Shared by all the copies of a source, whatever kinds they declare."""

    rows: int | None = None
    numbers: dict[str, Distribution] = field(default_factory=dict)
    labels: dict[str, _LabelSummary] = field(default_factory=dict)
    anticipated: dict[str, None] = field(default_factory=dict)
    """The columns that the next pass should summarise too, as an ordered set."""

    def without(self, names: Container[str]) -> ColumnSummaries:
        """What still holds for the same rows once these columns are replaced."""
        return ColumnSummaries(
            self.rows,
            {name: summary for name, summary in self.numbers.items() if name not in names},
            {name: summary for name, summary in self.labels.items() if name not in names},
        )

    def has_all(self, numbers: Sequence[str], labels: Sequence[str]) -> bool:
        return self.numbers.keys() >= set(numbers) and self.labels.keys() >= set(labels)

    def requests(
        self, numbers: Sequence[str], labels: Sequence[str], storage: Callable[[str], Storage]
    ) -> list[Request]:
        """The passes that would summarise those of these columns that are not yet held."""
        new_numbers = [name for name in dict.fromkeys(numbers) if name not in self.numbers]
        new_labels = [name for name in dict.fromkeys(labels) if name not in self.labels]
        columns = [Column(name, "continuous", storage(name)) for name in new_numbers]

        requests = []
        for start, stop in threads.spans(len(columns) + len(new_labels), MOST_COLUMNS_A_PASS):
            among_labels = slice(max(start - len(columns), 0), max(stop - len(columns), 0))
            requests.append(Request(columns[start:stop], new_labels[among_labels]))
        return requests

    def record(self, request: Request, summary: SummaryTuple) -> None:
        n_numbers = len(request.numbers)
        for column, sketch in zip(request.numbers, summary.parts[:n_numbers], strict=True):
            self.numbers[column.name] = sketch.distribution()
        self.labels.update(zip(request.labels, summary.parts[n_numbers:], strict=True))

    def distribution(self, column: Column) -> Distribution:
        if not column.labelled:
            return self.numbers[column.name]
        counts = self._level_counts(column.name)
        missing = self.labels[column.name].counts.missing
        return Distribution.of_levels(column, counts, list(counts.values()), missing)

    def label_facts(self, name: str) -> LabelFacts:
        summary = self.labels[name]
        levels = summary.counts.counts
        return LabelFacts(
            present=summary.counts.present,
            distinct=summary.counts.distinct,
            examples=joined_in_runs(summary.sample.values() if levels is None else levels),
            levels=partial(self._level_counts, name),
            sample_size=len(summary.sample) if levels is None else None,
        )

    def _level_counts(self, name: str) -> dict[Level, float]:
        labels = self.labels[name].counts
        if labels.counts is None:
            raise CovaryError(
                "Column {column!r} has about {distinct:,} distinct values, and a category that is not in "
                "memory may have {limit:,}. Group its values first, or leave it out.",
                code="too_many_levels",
                column=name,
                distinct=labels.distinct,
                limit=labels.limit,
            )
        return labels.counts


def sketches_of(batch: Batch, columns: Columns, weights: Column | None = None) -> SummaryTuple:
    row_weights = None if weights is None else batch.numbers(weights)

    def sketch(column: Column) -> Sketch:
        distribution = Distribution.of_column(batch, column, row_weights)
        return Sketch.of(distribution, max(MOST_EXACT, len(column.levels)))

    return SummaryTuple(tuple(map(sketch, columns)))


@dataclass(frozen=True)
class _LabelSummary:
    counts: LabelCounts
    sample: dict[int, Level]
    """The labels of least hash (a bottom-k sample, the same in any order), for when they are too many."""

    @classmethod
    def of(cls, series: pl.Series, are_groups: bool = False) -> _LabelSummary:
        counts = LabelCounts.of(series, are_groups=are_groups)
        labels = counts.tallies[0].to_series()
        if labels.dtype != pl.String:
            return cls(counts, {})

        hashes = labels.hash(seed=0).to_numpy()
        if len(labels) > _SAMPLED_LABELS:
            least = np.argpartition(hashes, _SAMPLED_LABELS)[:_SAMPLED_LABELS]
            labels = labels.gather(least)
            hashes = hashes[least]
        return cls(counts, dict(zip(hashes.tolist(), labels.to_list(), strict=True)))

    def merge(self, other: _LabelSummary) -> _LabelSummary:
        both = self.sample | other.sample
        sample = {key: both[key] for key in sorted(both)[:_SAMPLED_LABELS]}
        return _LabelSummary(self.counts.merge(other.counts), sample)
