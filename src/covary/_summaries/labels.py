"""A column's distinct labels and their counts, for as long as there are few enough to hold."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from covary._data.column import Level
from covary._data.stores.polars import polars_store, without_blank_labels
from covary._summaries.distinct import DistinctCounter

MOST_LEVELS = 250_000
"""Past this many, a streamed column's labels are only counted."""
MOST_GROUPS = 20_000_000
"""The same for a column that is named as groups of rows, such as clusters."""


@dataclass(frozen=True, eq=False)
class LabelCounts:
    present: int
    missing: int
    tallies: tuple[pl.DataFrame, ...]
    """Tables of label and count that add up to the column's. There are none past the limit."""
    counter: DistinctCounter
    """Has recorded every label that is in no tally."""
    are_groups: bool

    @property
    def limit(self) -> int:
        return MOST_GROUPS if self.are_groups else MOST_LEVELS

    @classmethod
    def of(cls, series: pl.Series, *, are_groups: bool = False) -> LabelCounts:
        present = series.alias("label")
        if present.dtype.is_float():
            present = present.drop_nans()
        if present.null_count():
            present = present.drop_nulls()

        labels, counts = present.value_counts(name="count").get_columns()
        if labels.dtype in (pl.Categorical, pl.Enum):
            labels = labels.cast(pl.String)
        tally = pl.DataFrame([labels, counts.cast(pl.Int64)])
        if labels.dtype == pl.String:
            tally = without_blank_labels(tally)
        n_present = int(tally["count"].sum())
        return cls(n_present, len(series) - n_present, (tally,), DistinctCounter(), are_groups)

    def merge(self, other: LabelCounts) -> LabelCounts:
        tallies = (*self.tallies, *other.tallies)
        are_exact = bool(self.tallies and other.tallies)
        # Adding up only once the later tallies outgrow the first keeps the work linear.
        if are_exact and sum(map(len, tallies[1:])) >= len(tallies[0]):
            tallies = (pl.concat(tallies).group_by("label").agg(pl.col("count").sum()),)

        counter = self.counter.merge(other.counter)
        if not are_exact or len(tallies[0]) > self.limit:
            for tally in tallies:
                counter = counter.with_keys(tally["label"].hash(seed=0).to_numpy())
            tallies = ()
        return LabelCounts(
            self.present + other.present, self.missing + other.missing, tallies, counter, self.are_groups
        )

    @cached_property
    def counts(self) -> dict[Level, float] | None:
        """The rows of each label, or None past the limit."""
        if not self.tallies:
            return None
        tally = pl.concat(self.tallies)
        codes, levels = polars_store(tally["label"]).labels
        counts = np.bincount(codes, tally["count"].to_numpy(), len(levels))
        return dict(zip(levels, counts.tolist(), strict=True))

    @property
    def distinct(self) -> int:
        """Exact up to the limit, and then HyperLogLog's estimate, kept within what is possible."""
        if self.counts is not None:
            return len(self.counts)
        estimate = round(self.counter.estimate())
        return min(max(estimate, self.limit + 1), self.present)
