"""The target in each bin of a driver."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from covary._data.column import Column, Columns
from covary._data.table import Batch
from covary._display.blocks import percent
from covary._encode.codings import Coding
from covary._engine.source import Source
from covary._numeric.arrays import Integers, Matrix, Vector
from covary._summaries.group_sums import GroupSums
from covary._summaries.summary import SummaryTuple
from covary.analysis.pictures import MOST_BARS
from covary.analysis.study import Study
from covary.analysis.thresholds.study import BINS, FEWEST_QUOTED, STUDY
from covary.analysis.wording import short_labels, value_text
from covary.report.picture import Picture


@dataclass(frozen=True, eq=False)
class Effect:
    """The mean of the target, or the share of each of its classes, in each bin or level of a column.

    Attributes:
        column: the column's name.
        labels: each level or value, or where each bin starts. Of many levels, the highest and lowest.
        is_binned: whether the labels are the starts of bins.
        is_ordered: whether the labels have an order. If not, they go by falling mean.
        n: the rows in each bin.
        series: what each column of `means` is.
        are_shares: whether the means are shares of classes.
        means: bins × series.
        gap_n: the rows in which the column is missing.
        gap_means: the means in those rows.
        explained: the share of the target's variance that lies between the bins, less what chance gives.
            Missing values count as a bin.
        alone: the root of the share that the column explains as a model's only feature.
        adjusted: the same, of what the model's other features leave. NaN if it is not in the model.
    """

    column: str
    labels: list[str]
    is_binned: bool
    is_ordered: bool
    n: Vector
    series: list[str]
    are_shares: bool
    means: Matrix
    gap_n: float
    gap_means: Vector
    explained: float
    _codes: Integers
    _ranges: list[str]
    _response: Column
    alone: float = math.nan
    adjusted: float = math.nan

    def main_series(self) -> int:
        """The index of the series that differs most between the bins."""
        if not self.are_shares or len(self.means) == 0:
            return 0
        return int(np.argmax(np.ptp(self.means, axis=0)))

    def well_filled(self) -> Integers:
        """The bins with enough rows that their means are not noise. There are two or more, if it has two."""
        second_fullest = np.sort(self.n)[-2:][0]
        return np.flatnonzero(self.n >= min(BINS.well_filled, np.median(self.n) / 2, second_fullest))

    def contrast(self, outcome: Outcome) -> str:
        """Words for the well-filled bins with the lowest and highest means, unless few rows fill them."""
        series = self.main_series()
        filled = self.well_filled()
        if self.n[filled].min() < FEWEST_QUOTED:
            return ""
        means = self.means[filled, series]
        return (
            f"the {self.series[series]} is {outcome.text(means.min())} where {self.column} is "
            f"{self._ranges[filled[means.argmin()]]}, and {outcome.text(means.max())} where it is "
            f"{self._ranges[filled[means.argmax()]]}"
        )

    def picture(self) -> Picture:
        """The main series in the well-filled bins: a line, or bars for the highest and lowest levels."""
        series = self.main_series()
        bins = self.well_filled().tolist()
        is_line = self.is_ordered and len(bins) > 2
        if not is_line and len(bins) > MOST_BARS:
            each_end = MOST_BARS // 2
            bins = [*bins[:each_end], *bins[-each_end:]]

        return Picture(
            shape="line" if is_line else "bars",
            title=f"{self.series[series]} by {self.column}",
            labels=[self.labels[index] for index in bins],
            values=self.means[bins, series].tolist(),
            are_shares=self.are_shares,
        )._in_units_of(self._response)


@dataclass(frozen=True, eq=False)
class Outcome:
    """A column as the numbers to average: its own, or a flag for each of its commonest classes."""

    column: Column
    classes: Integers | None
    centres: Vector

    @classmethod
    def of(cls, study: Study, column: Column) -> Outcome:
        if column.kind == "binary":
            return cls(column, classes=np.array([1]), centres=np.zeros(1))
        if column.has_numbers:
            return cls(column, classes=None, centres=np.array([study.mean(column) / column.unit]))
        classes = study.commonest(column, BINS.most_classes)
        return cls(column, classes=classes, centres=np.zeros(len(classes)))

    def series(self) -> list[str]:
        if self.classes is None:
            return [f"mean {self.column.name}"]
        return [f"share with {self.column.name} = {self.column.levels[code]}" for code in self.classes]

    def values(self, batch: Batch) -> Matrix:
        """Rows × series, centred, with NaN for missing values."""
        if self.classes is None:
            return (batch.numbers(self.column) / self.column.unit - self.centres[0])[:, None]
        codes = batch.codes(self.column)[:, None]
        return np.where(codes < 0, np.nan, codes == self.classes)

    def text(self, mean: float) -> str:
        if self.classes is None:
            return value_text(self.column, mean, 3)
        return percent(mean).text


def driver_effects(study: Study) -> dict[str, Effect]:
    """The effect of each of the best drivers on the target, by name."""
    if study.target is None or study.drivers is None:
        return {}
    best = [study.described[name] for name in study.drivers.columns[: STUDY.most_effects]]
    return {effect.column: effect for effect in effects_on(study, study.target, best, study.source)}


def effects_on(study: Study, response: Column, columns: Columns, source: Source) -> list[Effect]:
    """The effect of each column on the response, in one pass over the source."""
    if not columns:
        return []
    outcome = Outcome.of(study, response)
    codings = [study.coding(column) for column in columns]
    summarise = partial(_sum_by_bin, outcome, codings)
    parts = source.fold(summarise, [response, *columns], label="Binning", width=1).parts
    return [_effect(outcome, coding, sums) for coding, sums in zip(codings, parts, strict=True)]


def _sum_by_bin(outcome: Outcome, codings: Sequence[Coding], batch: Batch) -> SummaryTuple:
    """Group 0 holds the rows in which the column is missing."""
    values = outcome.values(batch)
    return SummaryTuple(
        tuple(GroupSums.of(coding.codes(batch) + 1, coding.size + 1, values) for coding in codings)
    )


def _effect(outcome: Outcome, coding: Coding, sums: GroupSums) -> Effect:
    are_shares = outcome.classes is not None
    unit = 1 if are_shares else outcome.column.unit
    group_means = (sums.means() + outcome.centres) * unit
    means = group_means[1:]
    counts = sums.counts[1:, 0]

    shown: Integers = np.flatnonzero(counts)
    if not coding.column.has_numbers:
        shown = extreme_levels(shown, counts, means[:, 0])

    ranges = coding.ranges()
    return Effect(
        column=coding.column.name,
        labels=short_labels(coding, shown),
        is_binned=coding.is_binned,
        is_ordered=coding.column.has_numbers,
        n=counts[shown],
        series=outcome.series(),
        are_shares=are_shares,
        means=means[shown],
        gap_n=float(sums.counts[0, 0]),
        gap_means=group_means[0],
        _codes=shown,
        _response=outcome.column,
        _ranges=[ranges[code] for code in shown],
        explained=_adjusted_eta_squared(sums),
    )


def extreme_levels(codes: Integers, counts: Vector, means: Vector) -> Integers:
    """The codes by falling mean. Of many, those at each end among the well-filled, or else the fullest."""
    most = BINS.most_levels
    if len(codes) > most:
        codes = codes[counts[codes] >= min(BINS.well_filled, np.sort(counts[codes])[-most])]
    codes = codes[np.argsort(-means[codes], kind="stable")]
    return codes if len(codes) <= most else np.concatenate([codes[: most // 2], codes[-most // 2 :]])


def _adjusted_eta_squared(sums: GroupSums) -> float:
    """Kelley's epsilon squared, pooled over the series."""
    n = sums.counts[:, 0].sum()
    groups = np.count_nonzero(sums.counts[:, 0])
    squares = sums.total_squares()
    if n <= groups or not squares.sum() > 0:
        return 0.0
    eta_squared = np.nansum(sums.eta() ** 2 * squares) / squares.sum()
    return float(max(1 - (1 - eta_squared) * (n - 1) / (n - groups), 0))
