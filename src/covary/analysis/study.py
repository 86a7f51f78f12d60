"""What all the findings share: each column is sorted, encoded and paired once."""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from covary._data.column import Column, shown_value
from covary._display.blocks import cell_text, minus
from covary._encode.bins import frequency_cuts
from covary._encode.codings import Coding
from covary._engine.memory import MemorySource
from covary._engine.source import Source
from covary._numeric.arrays import Integers, Matrix, Vector
from covary._summaries.distribution import Distribution
from covary.analysis.finding import Picture
from covary.association.strength.associate import Associations
from covary.describe.profiles import Profile
from covary.selection.ranking import Ranking

ALPHA = 0.01
"""A link counts as real when its p-value, adjusted for all the tests, is below this."""
_ROWS_A_LEVEL = 4
_ENOUGH_FOR_A_SHAPE = 20
_SAMPLE_ROWS = 20_000
_SAMPLE_CELLS = 4_000_000
_STREAM_ROWS = 200_000
_STREAM_CELLS = 8_000_000


@dataclass(frozen=True, eq=False)
class Study:
    source: Source
    described: dict[str, Column]
    """Every column under study, with identifiers and constants."""
    target: Column | None
    profile: Profile
    associations: Associations
    drivers: Ranking | None
    seen: dict[str, Distribution]
    """The distribution of each column that was paired."""
    _codings: dict[str, Coding] = field(default_factory=dict)
    _sampled: dict[str, Vector] = field(default_factory=dict)

    @cached_property
    def paired(self) -> list[Column]:
        """In the order of the associations' arrays."""
        return [self.described[name] for name in self.associations.columns]

    @cached_property
    def columns(self) -> list[Column]:
        """Those that can be related to others, the target among them."""
        return [column for column in self.paired if column.kind != "constant"]

    @cached_property
    def features(self) -> list[Column]:
        return [column for column in self.columns if column is not self.target]

    @cached_property
    def quantities(self) -> list[Column]:
        """The numbers, other than flags and dates, that have enough values to show a shape."""
        columns = [column for column in self.columns if column.kind in ("discrete", "continuous")]
        return [column for column in columns if self.seen[column.name].n >= _ENOUGH_FOR_A_SHAPE]

    @cached_property
    def rows(self) -> MemorySource:
        """All the rows, or a bounded sample of a stream's."""
        if isinstance(self.source, MemorySource):
            return self.source
        return self.source.sample(min(_STREAM_ROWS, max(_STREAM_CELLS // len(self.source.names), 2000)))

    @cached_property
    def sample(self) -> MemorySource:
        """The rows on which searches pick their candidates."""
        return self.rows.sample(min(_SAMPLE_ROWS, max(_SAMPLE_CELLS // len(self.described), 2000)))

    def numbers(self, column: Column) -> Vector:
        """A column's numbers in the sample, in its unit."""
        if column.name not in self._sampled:
            self._sampled[column.name] = self.sample.whole().numbers(column) / column.unit
        return self._sampled[column.name]

    def block(self, columns: Iterable[Column]) -> Matrix:
        return np.array([self.numbers(column) for column in columns]).reshape(-1, self.sample.rows)

    @cached_property
    def _places(self) -> dict[str, int]:
        return {name: place for place, name in enumerate(self.associations.columns)}

    def places(self, columns: Iterable[Column]) -> Integers:
        return np.array([self._places[column.name] for column in columns], dtype=np.intp)

    def among(self, measure: Matrix, columns: Iterable[Column]) -> Matrix:
        """The part of one of the associations' arrays that pairs these columns, with 0 for NaN."""
        places = self.places(columns)
        part = measure[np.ix_(places, places)]
        return np.where(np.isnan(part), 0, part)

    def pair(self, measure: str, a: Column, b: Column) -> float:
        """One of the associations' measures, or 0 where it does not apply."""
        value = float(getattr(self.associations, measure)[self._places[a.name], self._places[b.name]])
        return 0.0 if math.isnan(value) else value

    def with_target(self, column: Column) -> float:
        return self.pair("matrix", column, self.target) if self.target else 0.0

    @cached_property
    def real_strengths(self) -> Matrix:
        """The strength of each real link, and 0 for the rest."""
        return np.where(self.associations.p_adjusted < ALPHA, self.associations.matrix, 0)

    @cached_property
    def real_drivers(self) -> list[Column]:
        """Best first."""
        if self.drivers is None:
            return []
        is_real = (self.drivers.p_adjusted < ALPHA) & (self.drivers.scores > 0)
        return [
            self.described[name] for name, real in zip(self.drivers.columns, is_real, strict=True) if real
        ]

    def strongest_pairs(self, score: Matrix, most: int) -> list[tuple[Column, Column]]:
        """The real links with the highest positive scores."""
        score = np.triu(np.where(self.real_strengths > 0, np.nan_to_num(score), 0), 1)
        first, second = np.nonzero(score > 0)
        order = np.argsort(-score[first, second], kind="stable")[:most]
        return [(self.paired[first[k]], self.paired[second[k]]) for k in order]

    def coverage(self, column: Column) -> float:
        return self.seen[column.name].n / self.source.rows

    def is_thin(self, column: Column) -> bool:
        """A category with so few rows to a level that it mostly names them."""
        return column.kind == "nominal" and self.seen[column.name].n < _ROWS_A_LEVEL * len(column.levels)

    def mean(self, column: Column) -> float:
        return self.seen[column.name].moments.mean

    def commonest(self, column: Column, most: int) -> Integers:
        """The codes of a category's levels, from the commonest down."""
        seen = self.seen[column.name]
        return (
            seen.values[np.argsort(-seen.counts, kind="stable")[:most]].astype(np.intp) - column.first_number
        )

    def binned(self, column: Column, bins: int) -> Coding:
        """A category's levels, or bins of equal frequency."""
        seen = self.seen[column.name]
        return Coding(column) if column.labelled else Coding.at_cuts(column, seen, frequency_cuts(seen, bins))

    def coding(self, column: Column) -> Coding:
        """With as many bins as can be read at a glance and still be well filled."""
        if column.name not in self._codings:
            seen = self.seen[column.name]
            others = seen.n - seen.counts.max(initial=0)
            bins = min(max(round(others / math.sqrt(max(seen.n, 1)) / 2.5) + 1, 4), 16)
            self._codings[column.name] = self.binned(
                column, len(seen.values) if seen.distinct <= 12 else bins
            )
        return self._codings[column.name]

    def histogram(self, column: Column) -> Picture:
        bars = self.profile[column.name].histogram
        if bars is None:
            top = self.profile[column.name].top[:6]
            return Picture(
                "bars", f"rows by {column.name}", [str(level) for level, _ in top], [n for _, n in top]
            )
        labels = [value_text(column, edge) for edge in bars.edges[:-1].tolist()]
        return Picture("columns", f"rows by {column.name}", labels, bars.counts.tolist())

    def basis(self, rows: MemorySource) -> str:
        """Words for a number that does not rest on every row."""
        return "" if rows is self.source else f", in a sample of {rows.rows:,} rows"


def value_text(column: Column, value: float, digits: int = 4) -> str:
    shown = shown_value(column, value)
    is_date = column.storage == "datetime" and shown != value
    return f"{shown:%Y-%m-%d}" if is_date else minus(cell_text(shown, digits))


def short_labels(coding: Coding, codes: Iterable[int]) -> list[str]:
    """Each code's level or value, or where its bin starts. Rounded, so only for pictures and sentences."""
    if coding.cuts is None:
        return [cell_text(coding.column.levels[code], 15) for code in codes]
    for digits in (3, 5, 8):
        labels = [value_text(coding.column, start, digits) for start in (coding.low, *coding.cuts.tolist())]
        if len(set(labels)) == len(labels):
            break
    else:
        labels = coding.labels()
    return [labels[code] for code in codes]
