"""The target's raw mean in each bin of a column, or in each cell of two."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from covary._data.column import Column
from covary._display.notation import Notation, level_text, numbers, shares
from covary._encode.bins import bin_codes
from covary._encode.codings import Coding
from covary._numeric.arrays import Integers, Matrix, Vector
from covary.analysis.effects import Effect, Outcome
from covary.analysis.model.fit import ModelFit
from covary.analysis.model.response import Response
from covary.analysis.model.rows import ModelRows
from covary.analysis.study import Study
from covary.gam.data.features import Feature
from covary.messages import counted
from covary.report.plots import Scale, number_tick, share_tick
from covary.report.privacy import Privacy

_DAYS_OF_YEAR = 366
_HOURS = 24
_MOST_SEASONS = 12


@dataclass(frozen=True, eq=False, kw_only=True)
class PlotBins:
    """A column's bins or levels, or those of a date's cycle. One more, the last, holds missing values."""

    name: str
    column: Column
    starts: list[str]
    ranges: list[str]
    codes: Integers
    """For each of the model's rows."""
    is_ordered: bool
    is_numeric: bool
    """Whether it can lie along an axis, with only some of its labels."""

    @property
    def size(self) -> int:
        return len(self.starts) + 1

    @classmethod
    def of(cls, coding: Coding, rows: ModelRows) -> PlotBins:
        column = coding.column
        codes = coding.codes(rows.source.whole())
        return cls(
            name=column.name,
            column=column,
            starts=coding.starts(),
            ranges=coding.ranges(),
            codes=np.where(codes < 0, coding.size, codes),
            is_ordered=column.has_numbers,
            is_numeric=not column.labelled,
        )

    @classmethod
    def of_cycle(cls, feature: Feature, values: Matrix, most: int = _HOURS) -> PlotBins:
        """`values` are the additive model's columns × rows."""
        positions = feature.of(values)
        is_missing = np.isnan(positions)
        points = np.unique(positions[~is_missing])
        if feature.cycle == "season":
            points = np.linspace(1, _DAYS_OF_YEAR, min(most, _MOST_SEASONS), endpoint=False).round()
        elif not feature.has_labels and len(points) > most:
            points = points[:: -(-len(points) // most)]

        starts = ranges = [level_text(feature.shown(point)) for point in points.tolist()]
        if not np.isin(positions[~is_missing], points).all():
            ranges = Notation().ranges(points[1:].tolist(), whole=True)
        if feature.cycle == "season":
            ranges = [f"day {text}" if text[0].isdigit() else text for text in ranges]
        return cls(
            name=feature.name,
            column=feature.column,
            starts=starts,
            ranges=ranges,
            codes=np.where(is_missing, len(points), bin_codes(positions, points[1:])),
            is_ordered=True,
            is_numeric=not feature.has_labels,
        )


@dataclass(frozen=True, eq=False)
class Means:
    n: Vector
    means: Matrix
    """Series × bins. There is a series for each class of a target that has more than two."""
    remark: str = ""
    """What it rests on, if that is not every row."""


@dataclass(frozen=True, eq=False, kw_only=True)
class AveragedTarget:
    """What is averaged: the target with its weights, or its rate or hazard."""

    study: Study
    privacy: Privacy
    rows: ModelRows
    response: Response
    outcome: Outcome
    effects: Mapping[str, Effect]

    @classmethod
    def of(
        cls, study: Study, privacy: Privacy, fit: ModelFit, effects: Sequence[Effect]
    ) -> AveragedTarget | None:
        """None if there is no target, or none of its values may be shown."""
        target = study.target
        if target is None or privacy.is_key(target.name):
            return None
        rows = fit.rows or ModelRows.of(study, target)
        response = fit.response or Response.of(study, rows, target)
        if not response.n:
            return None
        return cls(
            study=study,
            privacy=privacy,
            rows=rows,
            response=response,
            outcome=Outcome.of(study, target),
            effects={effect.column: effect for effect in effects},
        )

    @property
    def has_classes(self) -> bool:
        """Whether there are more than two, so that each has a series."""
        return self.outcome.column.kind == "nominal"

    @property
    def measure(self) -> str:
        """Such as "mean price"."""
        name = self.response.name if self.response.is_derived else self.outcome.series()[0]
        return self.privacy.text(name, [self.outcome.column.name])

    @cached_property
    def values(self) -> Matrix:
        """Series × the model's rows. A row that lacks the target has 0, and no weight."""
        if self.response.is_derived:
            return self.response.values[None]
        outcome = self.outcome
        values = outcome.values(self.rows.source.whole()) + outcome.centres
        unit = outcome.column.unit if outcome.classes is None else 1
        return np.where(self.response.weights > 0, values.T * unit, 0)

    @cached_property
    def overall(self) -> Vector:
        weights = self.response.weights
        if self._is_plain and self.outcome.classes is None:
            return np.array([self.study.mean(self.outcome.column)])
        return self.values @ (weights / weights.sum())

    def in_bins(self, bins: PlotBins) -> Means:
        """Of a large table, the study already has the means of every row."""
        effect = self.effects.get(bins.name)
        if not (effect and self._is_plain and self.rows.is_sampled):
            return self.in_groups(bins.codes, bins.size)
        codes = [*effect._codes, -1]
        n = np.zeros(bins.size)
        n[codes] = [*effect.n, effect.gap_n]
        means = np.full((len(effect.series), bins.size), np.nan)
        means[:, codes] = np.vstack([effect.means, effect.gap_means]).T
        return Means(n, means)

    def in_groups(self, codes: Integers, size: int) -> Means:
        n = np.bincount(codes, self.response.weights > 0, size).astype(np.float64)
        remark = f"From a sample of {counted(len(self.rows), 'row')}." if self.rows.is_sampled else ""
        return Means(n, self.averaged(self.values, codes, size), remark)

    def averaged(self, values: Matrix, codes: Integers, size: int) -> Matrix:
        """The weighted mean of each series of values in each group. NaN where it has no rows."""
        weights = self.response.weights
        totals = np.bincount(codes, weights, size)
        row_shares = weights / np.where(totals > 0, totals, 1)[codes]
        means = [np.bincount(codes, row_shares * series, size) for series in values]
        return np.where(totals > 0, means, np.nan)

    def texts(self, means: Sequence[float] | Vector) -> list[str]:
        if self.outcome.classes is not None:
            return shares(means)
        if self.response.is_derived:
            return numbers(means)
        return self.outcome.column.notation.texts(means)

    def ticks(self, scale: Scale) -> list[str]:
        column = self.outcome.column
        if self.outcome.classes is not None:
            return scale.ticks(share_tick)
        if not self.response.is_derived and (column.storage == "datetime" or column.span):
            return column.notation.texts(scale.tick_values())
        return scale.ticks(number_tick)

    @property
    def _is_plain(self) -> bool:
        return not (self.response.is_derived or self.study.structure.weights)
