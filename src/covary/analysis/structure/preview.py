"""What the rules read: each column's whole distribution, and a sample of the rows."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from covary._data.column import Column, Level, names_of
from covary._data.kinds.declared import Kinds
from covary._data.transformation import Transformation
from covary._encode.ranks import Ranked
from covary._engine.memory import MemorySource, sample_of
from covary._engine.source import Source
from covary._engine.subsets import sampled_rows
from covary._numeric.arrays import Integers, Vector
from covary._summaries.distribution import Distribution
from covary.analysis.structure.keys import is_calendar_time
from covary.analysis.structure.names import is_age, is_time
from covary.analysis.structure.record import Structure
from covary.analysis.structure.stated import Stated
from covary.analysis.thresholds.study import STUDY
from covary.gam.data.rows import hash_rows, read_values


@dataclass(frozen=True, eq=False)
class Preview:
    source: Source
    rows: MemorySource
    """All the rows, or a bounded sample of a stream's."""
    stated: Stated
    _distributions: dict[Column, Distribution] = field(default_factory=dict)
    _numbers: dict[str, Vector] = field(default_factory=dict)
    _ranks: dict[str, Vector] = field(default_factory=dict)
    _codes: dict[str, Integers] = field(default_factory=dict)

    @classmethod
    def of(cls, source: Source, stated: Stated) -> Preview:
        """A stream that fits in the sample is read no more, and so is studied exactly as in memory."""
        if isinstance(source, MemorySource):
            shared = source.sharing()
            shared.describe(name for name in source.names if name not in stated.exclude)
            return cls(shared, shared, stated)
        studied = [name for name in source.names if name not in stated.exclude]
        source.anticipate(studied)
        _, drawn = source.sharing_a_pass(
            lambda whole: whole.describe(studied),
            lambda whole: whole.draw_sample(_rows_brought_in(source)),
        )
        rows = MemorySource(drawn)
        rows.adopt_kinds(source)
        if rows.rows < source.rows:
            return cls(source, rows, stated)
        return cls.of(_standing_for(source, rows), stated)

    # The same table, read in another way.

    def transformed(self, transformation: Transformation) -> Preview:
        return self._changed(lambda source: source.with_columns(transformation))

    def with_kinds(self, kinds: Kinds) -> Preview:
        return self._changed(lambda source: source.with_kinds(kinds))

    def with_positive(self, positive: Any, default: str | None = None) -> Preview:
        if positive is None:
            return self
        return self._changed(lambda source: source.with_positive(positive, default))

    def repeated(self, counts: str) -> Preview:
        """Each row as many times as this column says. All the rows must be at hand."""
        times = self.rows.whole().numbers(self.source.named(counts)).astype(np.intp)
        return self._changed(lambda _: self.rows.take(np.repeat(np.arange(len(times)), times)))

    def _changed(self, change: Callable[[Source], Source]) -> Preview:
        source = _standing_for(self.source, change(self.source))
        if isinstance(source, MemorySource):
            return Preview.of(source, self.stated)

        source.anticipate(self.names)
        source.describe(self.names)
        rows = change(self.rows)
        assert isinstance(rows, MemorySource)
        rows.adopt_kinds(source)
        return Preview(source, rows, self.stated)

    # Columns.

    @cached_property
    def names(self) -> list[str]:
        return [name for name in self.source.names if name not in self.stated.exclude]

    @cached_property
    def target(self) -> Column | None:
        return None if self.stated.target is None else self.source.named(self.stated.target)

    @cached_property
    def others(self) -> list[Column]:
        """Every column but the target, constants and free text."""
        columns = self.source.describe(name for name in self.names if name != self.stated.target)
        return [column for column in columns if column.kind not in ("constant", "text")]

    @cached_property
    def varying(self) -> list[Column]:
        """The same without identifiers."""
        return [column for column in self.others if column.kind != "identifier"]

    @cached_property
    def calendar_times(self) -> list[Column]:
        """Those that hold dates or years."""
        return [column for column in self.varying if is_calendar_time(column, self.distribution(column))]

    @cached_property
    def possible_periods(self) -> list[Column]:
        """Those that may say when each of a unit's rows was measured, the dates and years first."""
        named = [column for column in self.varying if is_time(column.name) or is_age(column.name)]
        return [
            column
            for column in dict.fromkeys([*self.calendar_times, *named])
            if column.name not in self.stated.keep
        ]

    def free(self, structure: Structure) -> list[Column]:
        """Those of `varying` that have no role yet."""
        taken = {*self.stated.spoken_for, *structure.not_features}
        if structure.time:
            taken.update(filter(None, [structure.time.name, structure.time.within]))
        return [column for column in self.varying if column.name not in taken]

    def distribution(self, column: Column) -> Distribution:
        if column not in self._distributions:
            # The rules will ask for most of the others, and together they are sorted in threads.
            wanted = list(dict.fromkeys([column, *self.varying]))
            self._distributions.update(zip(wanted, self.source.bounded_distributions(wanted), strict=True))
        return self._distributions[column]

    # The sample.

    @cached_property
    def sample(self) -> MemorySource:
        """The same rows in memory as from a stream. Up to the pool's size, also the same in any order."""
        size = min(STUDY.sample_rows, max(STUDY.sample_cells // len(self.names), STUDY.fewest_sampled))
        pool = _rows_brought_in(self.source)
        if self.rows.rows > pool:
            return self.rows.take(sampled_rows(self.rows.rows, pool)[sampled_rows(pool, min(size, pool))])
        hashed = [*self.varying, *filter(None, [self.target])]
        if self.rows.rows <= size or self.source.rows > pool or not hashed:
            return sample_of(self.rows, size)

        # Even steps along a hash of the values keep identical rows in proportion.
        order = np.argsort(hash_rows(list(read_values(self.rows.whole(), hashed)), names_of(hashed)))
        return self.rows.take(np.sort(order[np.arange(size) * len(order) // size]))

    def numbers(self, column: Column) -> Vector:
        """In the column's unit, with NaN where missing."""
        if column.name not in self._numbers:
            self._numbers[column.name] = self.sample.whole().numbers(column) / column.unit
        return self._numbers[column.name]

    def codes(self, column: Column) -> Integers:
        """Each row's index among the column's sorted values, negative where missing."""
        if column.name not in self._codes:
            if column.labelled:
                self._codes[column.name] = self.sample.whole().codes(column)
            else:
                self._codes[column.name] = Ranked.of(self.numbers(column)).codes
        return self._codes[column.name]

    def levels(self, column: Column) -> tuple[Level, ...]:
        """In the order of `codes`. A column's own order of the numbers 1 and 2 puts the 1 last."""
        return column.levels if column.labelled else tuple(np.sort(np.array(column.levels)).tolist())

    def ranks(self, column: Column) -> Vector:
        """Mid-ranks, which keep a long tail from deciding anything. With no order, the commonest class."""
        if column.name not in self._ranks:
            codes = self.codes(column)
            counts = np.bincount(codes + 1, minlength=2)[1:]
            scores = counts.cumsum() - counts / 2 if column.has_numbers else counts == counts.max()
            self._ranks[column.name] = np.where(codes < 0, np.nan, scores[codes])
        return self._ranks[column.name]

    def outcomes(self, besides: Iterable[Column] = ()) -> list[Column]:
        """What shows whether rows are alike: the target, or without one the first few measurements."""
        if self.target:
            return [self.target]
        measures = [column for column in self.varying if column.kind in ("continuous", "discrete")]
        measures.sort(key=lambda column: column.kind != "continuous")
        return [column for column in measures if column not in besides][: STUDY.most_outcomes]


def _standing_for(original: Source, source: Source) -> Source:
    """The source, with what is known of where the original came from."""
    source.library = original.library
    source.origin = original.origin
    source.labels = original.labels
    source.notes = original.notes
    return source


def _rows_brought_in(source: Source) -> int:
    return min(STUDY.stream_rows, max(STUDY.stream_cells // len(source.names), STUDY.fewest_sampled))
