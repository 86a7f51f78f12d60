"""What a pass over a large table learns about each column. It is kept for later statistics."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field

from covary._data.column import Column, Columns, Level
from covary._data.table import Batch
from covary._summaries.distribution import Distribution
from covary._summaries.labels import MOST_LEVELS, LabelCounts
from covary._summaries.sketch import MOST_EXACT, Sketch
from covary._summaries.summary import SummaryTuple
from covary.errors import CovaryError


@dataclass
class ColumnSummaries:
    """Shared by all the copies of a source, whatever kinds they declare."""

    rows: int | None = None
    numbers: dict[str, Distribution] = field(default_factory=dict)
    labels: dict[str, LabelCounts] = field(default_factory=dict)
    anticipated: dict[str, None] = field(default_factory=dict)

    def record(self, numbers: Sequence[str], labels: Sequence[str], seen: SummaryTuple) -> None:
        sketches, counts = seen.parts[: len(numbers)], seen.parts[len(numbers) :]
        self.numbers |= {name: sketch.distribution() for name, sketch in zip(numbers, sketches, strict=True)}
        self.labels |= dict(zip(labels, counts, strict=True))

    def levels(self, name: str) -> dict[Level, float]:
        counts = self.labels[name].counts
        if counts is None:
            raise CovaryError(
                f"Column {name!r} has about {self.labels[name].distinct:,} distinct values, and a category "
                f"that is not in memory may have {MOST_LEVELS:,}. Group its values first, or leave it out."
            )
        return counts

    def distribution(self, column: Column) -> Distribution:
        if not column.labelled:
            return self.numbers[column.name]
        counts = self.levels(column.name)
        return Distribution.of_levels(column, counts, list(counts.values()), self.labels[column.name].missing)


def look_at(batch: Batch, numbers: Columns, labels: Sequence[str]) -> SummaryTuple:
    frame = batch.table.native
    counts = (LabelCounts.of(frame.get_column(name).slice(batch.start, batch.rows)) for name in labels)
    return SummaryTuple((*sketches_of(batch, numbers).parts, *counts))


def sketches_of(batch: Batch, columns: Columns, weights: Column | None = None) -> SummaryTuple:
    row_weights = None if weights is None else batch.numbers(weights)
    return SummaryTuple(
        tuple(
            Sketch.of(Distribution.of_column(batch, column, row_weights), max(MOST_EXACT, len(column.levels)))
            for column in columns
        )
    )
