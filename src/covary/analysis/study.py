"""What all the detectors share: each column is sorted, encoded and paired once."""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from covary._data.column import Column
from covary._encode.codings import Coding
from covary._engine.memory import MemorySource
from covary._engine.source import Source
from covary._numeric.arrays import Array, Integers, Matrix, Vector
from covary._summaries.distribution import Distribution
from covary.analysis.structure.record import Structure
from covary.analysis.structure.stated import Stated
from covary.analysis.thresholds.study import ALPHA, BINS, STUDY
from covary.association.strength.result import Associations
from covary.describe.profile_result import Profile
from covary.selection.ranking_result import Ranking


@dataclass(frozen=True, eq=False, kw_only=True)
class Study:
    """A table with its profile, the association of every pair of columns, and a sample of its rows."""

    source: Source
    """The rows as `structure` says to read them."""
    rows: MemorySource
    """All of them, or a bounded sample of a stream's."""
    sample: MemorySource
    """The rows on which searches pick their candidates."""
    stated: Stated
    structure: Structure
    time_order: Integers | None
    """The sampled rows' indices from the earliest to the latest. None if the table has no time."""
    design_effects: Matrix | None
    """Of each pair, in the order of the associations' arrays. None if the rows are independent."""
    described: dict[str, Column]
    """Every column under study, with identifiers and constants."""
    target: Column | None
    profile: Profile
    associations: Associations
    drivers: Ranking | None
    distributions: dict[str, Distribution]
    """Of each column that was paired."""
    _codings: dict[str, Coding] = field(default_factory=dict)
    _sampled_numbers: dict[str, Vector] = field(default_factory=dict)

    # Sets of columns.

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
        """Those that may explain the target: not the groups, the weights, the event or the exposure."""
        others = [column for column in self.columns if column is not self.target]
        return [column for column in others if column.name not in self.structure.not_features]

    @cached_property
    def quantities(self) -> list[Column]:
        """The numbers, other than flags and dates, that have enough values to show a shape."""
        numbers = [column for column in self.columns if column.kind in ("discrete", "continuous")]
        return [column for column in numbers if self.distribution(column).n >= STUDY.fewest_for_shape]

    @cached_property
    def real_drivers(self) -> list[Column]:
        """The columns whose link with the target beats chance, best first."""
        if self.drivers is None:
            return []
        is_real = (self.drivers.p_adjusted < ALPHA) & (self.drivers.scores > 0)
        return [self.described[self.drivers.columns[index]] for index in np.flatnonzero(is_real).tolist()]

    def of_kind(self, kind: str) -> list[Column]:
        return [column for column in self.described.values() if column.kind == kind]

    # Rows.

    @property
    def is_sampled(self) -> bool:
        return self.sample is not self.source

    def sample_clause(self, rows: MemorySource) -> str:
        """Words to follow a number that rests on these rows. There are none if that is every row."""
        return "" if rows is self.source else f", in a sample of {rows.rows:,} rows"

    def numbers(self, column: Column) -> Vector:
        """A column's numbers in the sample, in its unit."""
        if column.name not in self._sampled_numbers:
            self._sampled_numbers[column.name] = self.sample.whole().numbers(column) / column.unit
        return self._sampled_numbers[column.name]

    def block(self, columns: Iterable[Column]) -> Matrix:
        """The same for several, as columns × rows."""
        return np.array([self.numbers(column) for column in columns]).reshape(-1, self.sample.rows)

    @cached_property
    def group_codes(self) -> Integers | None:
        """Each sampled row's group, negative where it has none. None if the rows are not in groups."""
        groups = self.structure.groups
        return self.sample.whole().codes(self.source.category(groups.name)) if groups else None

    def design_effect(self, x: Column, y: Column) -> float:
        """How many times the groups or the order in time inflate the variance of a link, in the sample."""
        return 1.0 if self.design_effects is None else self._entry(self.design_effects, x, y)

    # One column.

    def distribution(self, column: Column) -> Distribution:
        return self.distributions[column.name]

    def coverage(self, column: Column) -> float:
        """The share of the rows that have a value."""
        return self.distribution(column).n / self.source.rows

    def mean(self, column: Column) -> float:
        return self.distribution(column).moments.mean

    def is_thin(self, column: Column) -> bool:
        """Whether it is a category with so few rows to a level that it mostly names them."""
        if column.kind != "nominal":
            return False
        return self.distribution(column).n < STUDY.rows_per_level * len(column.levels)

    def commonest(self, column: Column, most: int) -> Integers:
        """The codes of a category's levels, from the commonest down."""
        distribution = self.distribution(column)
        order = np.argsort(-distribution.counts, kind="stable")[:most]
        return distribution.values[order].astype(np.intp) - column.first_number

    def binned(self, column: Column, bins: int) -> Coding:
        """A category's levels, or bins of nearly equal frequency with round cuts."""
        return Coding.readable(column, self.distribution(column), bins)

    def coding(self, column: Column) -> Coding:
        """The same, with as many bins as can be read at a glance and still be well filled."""
        if column.name not in self._codings:
            self._codings[column.name] = self.binned(column, _bin_count(self.distribution(column)))
        return self._codings[column.name]

    # Two columns. A measure is 0 where it does not apply.

    def strength(self, x: Column, y: Column) -> float:
        return self._entry(self.associations.matrix, x, y)

    def pearson(self, x: Column, y: Column) -> float:
        return self._entry(self.associations.pearson, x, y)

    def best_correlation(self, x: Column, y: Column) -> float:
        """The larger in size of Pearson's and Spearman's."""
        return max(abs(self.pearson(x, y)), abs(self.spearman(x, y)))

    def spearman(self, x: Column, y: Column) -> float:
        return self._entry(self.associations.spearman, x, y)

    def eta(self, x: Column, y: Column) -> float:
        return self._entry(self.associations.eta, x, y)

    def cramers_v(self, x: Column, y: Column) -> float:
        return self._entry(self.associations.cramers_v, x, y)

    def shared_rows(self, x: Column, y: Column) -> float:
        return self._entry(self.associations.n, x, y)

    def relevance(self, column: Column) -> float:
        """Its strength with the target, or 0 without one."""
        return self.strength(column, self.target) if self.target else 0.0

    def _entry(self, measure: Array, x: Column, y: Column) -> float:
        value = float(measure[self._indices[x.name], self._indices[y.name]])
        return 0.0 if math.isnan(value) else value

    # Many pairs at once.

    @cached_property
    def _indices(self) -> dict[str, int]:
        return {name: index for index, name in enumerate(self.associations.columns)}

    def index(self, column: Column) -> int:
        """Where a column is in the associations' arrays."""
        return self._indices[column.name]

    def indices(self, columns: Iterable[Column]) -> Integers:
        return np.array([self._indices[column.name] for column in columns], dtype=np.intp)

    def among(self, measure: Array, columns: Iterable[Column]) -> Matrix:
        """The part of one of the associations' arrays that pairs these columns, with 0 for NaN."""
        indices = self.indices(columns)
        part = measure[np.ix_(indices, indices)]
        return np.where(np.isnan(part), 0, part)

    @cached_property
    def real_strengths(self) -> Matrix:
        """The strength of each link that beats chance, and 0 for the rest."""
        return np.where(self.associations.p_adjusted < ALPHA, self.associations.matrix, 0)

    def strongest_pairs(self, score: Matrix, most: int) -> list[tuple[Column, Column]]:
        """The real links with the highest positive scores."""
        score = np.triu(np.where(self.real_strengths > 0, np.nan_to_num(score), 0), 1)
        first, second = np.nonzero(score > 0)
        order = np.argsort(-score[first, second], kind="stable")[:most]
        return [(self.paired[first[index]], self.paired[second[index]]) for index in order]


def _bin_count(distribution: Distribution) -> int:
    if distribution.distinct <= BINS.most_unbinned:
        return len(distribution.values)
    # The commonest value takes one bin, however many rows it has.
    other_rows = distribution.n - distribution.counts.max(initial=0)
    bins = round(other_rows / math.sqrt(max(distribution.n, 1)) / BINS.rows_per_root) + 1
    return min(max(bins, BINS.fewest), BINS.most)
