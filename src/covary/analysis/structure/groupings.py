"""The columns that group the rows, told apart from ordinary categories and from measurements that repeat."""

from __future__ import annotations

import re
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from covary._data.column import Column
from covary._data.kinds.identifiers import is_named_as_label, is_named_as_measure
from covary._numeric.arrays import Integers, Vector
from covary.analysis.structure import names
from covary.analysis.structure.dependence import (
    OneWay,
    are_equal,
    is_bell_shaped,
    is_constant_within,
    size_met_by_a_row,
)
from covary.analysis.structure.keys import (
    combined_codes,
    count_distinct,
    is_calendar_time,
    is_numbered_in_blocks,
)
from covary.analysis.structure.preview import Preview
from covary.analysis.thresholds.structure import GROUPS

_NUMBER = re.compile("[0-9]+")


@dataclass(frozen=True, eq=False)
class Grouping:
    """The evidence that one column's values name groups."""

    preview: Preview
    column: Column

    @property
    def codes(self) -> Integers:
        return self.preview.codes(self.column)

    @cached_property
    def sizes(self) -> Vector:
        return self.preview.distribution(self.column).counts

    @cached_property
    def count(self) -> int:
        return round(self.preview.distribution(self.column).distinct)

    @cached_property
    def anova(self) -> OneWay | None:
        """Of the target's ranks. Without a target, of the measurement that varies within groups least."""
        outcomes = self.preview.outcomes([self.column])
        if self.preview.target is None:
            outcomes = [column for column in outcomes if column not in self.attributes]
        anovas = [
            OneWay.of(self.codes, self._beyond_period(self.preview.ranks(column))) for column in outcomes
        ]
        return min(anovas, key=lambda anova: (anova.p, -anova.icc), default=None)

    def _beyond_period(self, values: Vector) -> Vector:
        """Less each period's mean, as growth that all share would hide how the groups differ."""
        if self.period is None:
            return values
        periods = self.preview.codes(self.period)
        by_period = OneWay.of(periods, values)
        means = np.full(periods.max() + 2, np.nan)
        means[by_period.codes] = by_period.means
        return values - means[periods]

    @property
    def icc(self) -> float:
        return self.anova.icc if self.anova else 0.0

    @property
    def design_effect(self) -> float:
        return 1 + (size_met_by_a_row(self.sizes) - 1) * self.icc

    @property
    def are_rows_alike(self) -> bool:
        is_real = self.anova is not None and self.anova.p < GROUPS.alpha
        return is_real and self.icc >= GROUPS.least_icc and self.design_effect >= GROUPS.least_design_effect

    @cached_property
    def attributes(self) -> list[Column]:
        """The other columns that have one value in each group, but for other names of the same groups."""
        return [
            other
            for other in self.preview.varying
            if other is not self.column and self.preview.distribution(other).distinct <= self.count
            if is_constant_within(self.codes, self.preview.numbers(other))
            if not (self.preview.distribution(other).distinct == self.count and _is_label(other))
        ]

    @cached_property
    def period(self) -> Column | None:
        """A time that never repeats within a group, though by chance it often would."""
        times = (other for other in self.preview.possible_periods if other is not self.column)
        return next(filter(self._is_crossed_once, times), None)

    def _is_calendar_time(self, other: Column) -> bool:
        return is_calendar_time(other, self.preview.distribution(other))

    def _is_crossed_once(self, other: Column) -> bool:
        is_known = (self.codes >= 0) & (self.preview.codes(other) >= 0)
        groups = self.codes[is_known]
        times = self.preview.codes(other)[is_known]
        if len(times) < GROUPS.least_coverage * len(is_known):
            return False

        sizes = np.bincount(groups)
        shares = np.bincount(times) / len(times)
        by_chance = float(sizes @ (sizes - 1)) / 2 * float(shares @ shares)
        repeats = len(times) - count_distinct(combined_codes([groups, times]))
        allowed = GROUPS.most_repeats * min(by_chance, len(times))
        return by_chance >= GROUPS.fewest_chance_repeats and repeats <= allowed

    # The verdict.

    def is_real(self) -> bool:
        if not self._has_shape() or self._is_plain_category():
            return False
        return self._are_labels_groups() if self.column.storage == "text" else self._are_numbers_groups()

    def _has_shape(self) -> bool:
        """Enough groups, of more than one row, with no one of them holding much of the table."""
        column = self.column
        if column.kind == "binary" or names.is_time(column.name) or names.is_calendar(column.name):
            return False
        distribution = self.preview.distribution(column)
        if not distribution.whole or distribution.low < 0 or self._is_calendar_time(column):
            return False
        is_full = distribution.n >= GROUPS.least_coverage * self.preview.source.rows
        worth = distribution.n / size_met_by_a_row(self.sizes)
        repeats = distribution.n >= GROUPS.least_size * self.count
        return is_full and repeats and self.count >= GROUPS.fewest_named and worth >= GROUPS.fewest_worth

    def _is_plain_category(self) -> bool:
        """A few large groups are best given an effect each, unless some column describes whole groups."""
        is_few = self.count < GROUPS.fewest_large and self.sizes.mean() >= GROUPS.large_size
        return is_few and not (
            names.is_individual(self.column.name) or are_equal(self.sizes) or self.period or self.attributes
        )

    def _are_labels_groups(self) -> bool:
        is_named = names.is_unit(self.column.name) or self._are_numbered_labels()
        if is_named and self._is_plainly_a_unit():
            return True
        if not self.are_rows_alike:
            return False
        if is_named or self.period:
            return self.count >= GROUPS.fewest or bool(self.period and self._is_calendar_time(self.period))
        return self._are_many() and (self._has_own_measures() or are_equal(self.sizes))

    def _is_plainly_a_unit(self) -> bool:
        """Of a column that is named as one: it is a being, forms a panel or design, or has measures."""
        if self.period or names.is_individual(self.column.name):
            return True
        if are_equal(self.sizes) and (self.are_rows_alike or self.sizes.mean() < GROUPS.small_size):
            return True
        differ = self.anova is not None and self.anova.p < GROUPS.lax_alpha
        return differ and self.count >= GROUPS.fewest and self._has_own_measures()

    def _are_numbered_labels(self) -> bool:
        """Such as 'S01' to 'S40', or 'a' to 'x'."""
        labels = [str(level) for level in self.column.levels[: GROUPS.most_labels_read]]
        are_letters = all(len(label) == 1 for label in labels) and self.count >= GROUPS.fewest_large
        are_numbered = len({_NUMBER.sub("#", label) for label in labels}) == 1 and not _is_range(labels[0])
        return are_letters or (are_numbered and self.count >= GROUPS.fewest)

    def _are_many(self) -> bool:
        return self.count >= GROUPS.fewest_unnamed and self.sizes.mean() >= GROUPS.least_unnamed_size

    def _has_own_measures(self) -> bool:
        measures = [column for column in self.attributes if column.is_measure]
        return any(self.preview.distribution(column).distinct >= GROUPS.fewest_named for column in measures)

    def _are_numbers_groups(self) -> bool:
        name = self.column.name
        if self.column.kind == "ordinal" or is_named_as_measure(name):
            return False
        if is_numbered_in_blocks(self.column, self.preview.distribution(self.column)) and self.are_rows_alike:
            return True
        if names.is_unit(name):
            if self._is_plainly_a_unit():
                return True
            is_arbitrary = self._is_rough(GROUPS.least_named_roughness) and not is_bell_shaped(self.sizes)
            is_unit = is_named_as_label(name) or (self.count >= GROUPS.fewest and is_arbitrary)
            return is_unit and self.are_rows_alike

        if not self._are_many() or not self.are_rows_alike:
            return False
        if self.period:
            return self._is_rough(GROUPS.least_named_roughness) and (
                are_equal(self.sizes) or self._is_numbering()
            )
        is_likely = are_equal(self.sizes) or self._has_own_measures()
        is_rough = self._is_rough(GROUPS.least_named_roughness if is_likely else GROUPS.least_roughness)
        return is_rough and self._is_numbering() and not is_bell_shaped(self.sizes)

    def _is_rough(self, bar: float) -> bool:
        """Whether the target jumps about from one number to the next, as it would not along a quantity."""
        anova = self.anova
        return anova is not None and anova.roughness >= bar and anova.p_of_neighbours < GROUPS.alpha

    def _is_numbering(self) -> bool:
        distribution = self.preview.distribution(self.column)
        return self.count >= GROUPS.numbering_share * (distribution.high - distribution.low + 1)


def _is_range(label: str) -> bool:
    """Such as '20-29', or a date."""
    return len(_NUMBER.findall(label)) > 1


def _is_label(column: Column) -> bool:
    return column.storage == "text" or names.is_category(column.name)
