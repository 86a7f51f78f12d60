"""The target in each bin of a driver."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from covary._data.column import Column, Columns
from covary._data.table import Batch
from covary._encode.codings import Coding
from covary._engine.source import Source
from covary._numeric.arrays import Integers, Matrix, Vector
from covary._summaries.group_sums import GroupSums
from covary._summaries.summary import SummaryTuple
from covary.analysis.finding import Picture
from covary.analysis.study import Study, short_labels, value_text

MOST_CLASSES = 10
_MOST_LEVELS = 16
_ENOUGH_ROWS = 30


@dataclass(frozen=True, eq=False)
class Effect:
    """The mean of the target, or the share of each of its classes, in each bin or level of a column."""

    column: str
    labels: list[str]
    """Each level or value, or where each bin starts. Of many levels, only the commonest are here."""
    is_binned: bool
    is_ordered: bool
    n: Vector
    series: list[str]
    """What each column of `means` is."""
    are_shares: bool
    means: Matrix
    gap_n: float
    gap_means: Vector
    """The same for the rows that lack the column."""
    explained: float
    """The share of the target's variance between the bins, gaps among them, less what chance gives."""
    alone: float = math.nan
    """The root of the share that the column explains as a model's only feature."""
    adjusted: float = math.nan
    """The same, of what the model's other features leave. NaN for a column that is not in the model."""

    def main_series(self) -> int:
        return int(np.argmax(np.ptp(self.means, axis=0))) if self.are_shares and len(self.means) else 0

    def well_filled(self) -> Integers:
        """The bins with enough rows that their means are not noise. There are two or more, if it has two."""
        return np.flatnonzero(self.n >= min(_ENOUGH_ROWS, np.median(self.n) / 2, np.sort(self.n)[-2:][0]))

    def picture(self) -> Picture:
        series, kept = self.main_series(), self.well_filled().tolist()
        is_line = self.is_ordered and len(kept) > 2
        kept = kept if is_line or len(kept) <= 6 else [*kept[:3], *kept[-3:]]
        labels, values = [self.labels[k] for k in kept], self.means[kept, series].tolist()
        title = f"{self.series[series]} by {self.column}"
        return Picture("line" if is_line else "bars", title, labels, values, self.are_shares)


@dataclass(frozen=True, eq=False)
class Outcome:
    """A column as the numbers to average: its own, or a flag for each of its commonest classes."""

    column: Column
    classes: Integers | None
    centres: Vector

    @classmethod
    def of(cls, study: Study, column: Column) -> Outcome:
        if column.kind == "binary":
            return cls(column, np.array([1]), np.zeros(1))
        if column.has_numbers:
            return cls(column, None, np.array([study.mean(column) / column.unit]))
        classes = study.commonest(column, MOST_CLASSES)
        return cls(column, classes, np.zeros(len(classes)))

    def series(self) -> list[str]:
        if self.classes is None:
            return [f"mean {self.column.name}"]
        return [f"share with {self.column.name} = {self.column.levels[place]}" for place in self.classes]

    def values(self, batch: Batch) -> Matrix:
        """Rows × series, centred, with NaN for gaps."""
        if self.classes is None:
            return (batch.numbers(self.column) / self.column.unit - self.centres[0])[:, None]
        codes = batch.codes(self.column)[:, None]
        return np.where(codes < 0, np.nan, codes == self.classes)

    def text(self, mean: float) -> str:
        return (
            value_text(self.column, mean, 3) if self.classes is None else f"{mean:.{int(0 < mean < 0.05)}%}"
        )


def effects_on(study: Study, outcome: Outcome, columns: Columns, source: Source) -> list[Effect]:
    """In one pass over the source."""
    if not columns:
        return []
    codings = [study.coding(column) for column in columns]
    sums = source.fold(
        partial(_sums, outcome, codings), [outcome.column, *columns], label="Binning", width=1
    ).parts
    return [_effect(outcome, coding, part) for coding, part in zip(codings, sums, strict=True)]


def _sums(outcome: Outcome, codings: Sequence[Coding], batch: Batch) -> SummaryTuple:
    values = outcome.values(batch)
    return SummaryTuple(
        tuple(GroupSums.of(coding.codes(batch) + 1, coding.size + 1, values) for coding in codings)
    )


def _effect(outcome: Outcome, coding: Coding, sums: GroupSums) -> Effect:
    counts = sums.counts[:, 0]
    means = (sums.means() + outcome.centres) * (outcome.column.unit if outcome.classes is None else 1)
    shown = np.flatnonzero(counts[1:])
    is_ordered = coding.column.has_numbers
    if not is_ordered:
        shown = shown[np.argsort(-counts[1:][shown], kind="stable")[:_MOST_LEVELS]]
        shown = shown[np.argsort(-means[1:, 0][shown], kind="stable")]
    return Effect(
        coding.column.name,
        short_labels(coding, shown),
        coding.is_binned,
        is_ordered,
        counts[1:][shown],
        outcome.series(),
        outcome.classes is not None,
        means[1:][shown],
        float(counts[0]),
        means[0],
        _explained(sums),
    )


def _explained(sums: GroupSums) -> float:
    n, groups = sums.counts[:, 0].sum(), np.count_nonzero(sums.counts[:, 0])
    spread = sums.total_squares()
    if n <= groups or not spread.sum() > 0:
        return 0.0
    share = np.nansum(sums.eta() ** 2 * spread) / spread.sum()
    return float(max(1 - (1 - share) * (n - 1) / (n - groups), 0))
