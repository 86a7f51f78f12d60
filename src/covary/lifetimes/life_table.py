"""How many rows leave at each distinct time, and how many of them by the event. It merges."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from covary._numeric.arrays import Integers, Mask, Matrix, Vector
from covary._numeric.memory import check_fits
from covary._summaries.summary import halving

_SAME_TIME = 1e-9
"""Times that differ by less than this share of their size are tied: 0.3 − 0.1 is not quite 0.2."""
_SAMPLED_COUNTS = 6
_BYTES_PER_ENTRY = 200
"""For an entry, the copies made in merging it, and its point on a curve."""


@dataclass(frozen=True, eq=False)
class LifeTable:
    """An entry for each group and distinct time, in order of group and then of time."""

    times: Vector
    groups: Integers
    counts: Matrix
    """Two rows: the exits, whether by the event or by censoring, and the events.

    More may follow, such as those of `weighted_counts`.
    """

    @classmethod
    def of(cls, times: Vector, groups: Integers, counts: Matrix) -> LifeTable:
        """From entries in any order, which may repeat."""
        if groups.any() or (times[1:] < times[:-1]).any():
            order = np.argsort(times)
            order = order[np.argsort(groups[order], kind="stable")]
            times = times[order]
            groups = groups[order]
            counts = counts.take(order, axis=1)
        return cls(times, groups, counts)._pooled(np.diff(times) == 0)

    @property
    def exits(self) -> Vector:
        return self.counts[0]

    @property
    def events(self) -> Vector:
        return self.counts[1]

    @property
    def is_sampled(self) -> bool:
        """Whether its rows have weights that are not counts, and so need robust errors."""
        return len(self.counts) == _SAMPLED_COUNTS

    @property
    def row_counts(self) -> Matrix:
        """The exits and the events, in rows."""
        return self.counts[4:] if self.is_sampled else self.counts[:2]

    @property
    def squared_weights(self) -> tuple[Vector, Vector]:
        """Summed over the events, and over the censored rows, of a table that `is_sampled`."""
        return self.counts[3], self.counts[2] - self.counts[3]

    def with_weights_divided(self, divisor: float) -> LifeTable:
        divisors = np.repeat([divisor, divisor * divisor, 1], 2)
        return LifeTable(self.times, self.groups, self.counts / divisors[:, None])

    @cached_property
    def at_risk(self) -> Vector:
        """Those who had not left before each time, in a table of one group."""
        return np.cumsum(self.exits[::-1])[::-1]

    @cached_property
    def survival(self) -> Vector:
        """Kaplan and Meier's product-limit estimate just after each time, in a table of one group."""
        return np.cumprod(1 - self.events / self.at_risk, dtype=np.float64)

    def ungrouped(self) -> LifeTable:
        if not self.groups.any():
            return self
        return LifeTable.of(self.times, np.zeros_like(self.groups), self.counts)

    def by_group(self) -> dict[int, LifeTable]:
        """A table for each group that has rows."""
        groups, starts = np.unique(self.groups, return_index=True)
        spans = map(slice, starts, [*starts[1:], None])
        return {
            group: LifeTable(self.times[span], self.groups[span], self.counts[:, span])
            for group, span in zip(groups.tolist(), spans, strict=True)
        }

    def with_near_ties_joined(self) -> LifeTable:
        """Times that differ only by rounding become the least of them."""
        distinct = self.ungrouped().times
        is_tied = ties_with_previous(distinct)
        if not is_tied.any():
            return self

        kept = distinct[np.append(True, ~is_tied)]
        times = kept[kept.searchsorted(self.times, side="right") - 1]
        return LifeTable(times, self.groups, self.counts)._pooled(np.diff(times) == 0)

    def _pooled(self, repeats_time: Mask) -> LifeTable:
        """Add each entry that repeats the time and the group before it to that one."""
        if not repeats_time.any():
            return self
        starts = np.flatnonzero(np.append(True, ~repeats_time | (np.diff(self.groups) != 0)))
        counts = np.add.reduceat(self.counts, starts, axis=1)
        return LifeTable(self.times[starts], self.groups[starts], counts)


@dataclass(frozen=True, eq=False)
class LifeTables:
    """The summary that a pass folds."""

    parts: tuple[LifeTable, ...]
    """They add up to the whole. Each is under half the one before, so merging is cheap."""

    @classmethod
    def of(cls, times: Vector, counts: Matrix, groups: Integers | None = None) -> LifeTables:
        groups = np.zeros(len(times), np.int32) if groups is None else groups
        return cls((LifeTable.of(times, groups, counts),))

    def merge(self, other: LifeTables) -> LifeTables:
        return LifeTables(halving(self.parts + other.parts, lambda part: len(part.times), _added))

    def total(self) -> LifeTable:
        return self.parts[0] if len(self.parts) == 1 else _added(self.parts)


def weighted_counts(counts: Matrix, weights: Vector, *, are_counts: bool) -> Matrix:
    """Exits and events times the weights. Unless those are counts, then times their squares, and plain."""
    weighted = counts * weights
    if are_counts:
        return weighted
    with np.errstate(over="ignore"):  # The caller checks the mean weight.
        return np.vstack([weighted, weighted * weights, counts])


def ties_with_previous(times: Vector) -> Mask:
    """For each but the first of some rising times, whether it is the one before, up to rounding."""
    sizes = np.minimum(times[1:], times[-1] - times[0])
    return np.diff(times) <= _SAME_TIME * sizes


def evenly_falling_steps(survival: Vector, most: int) -> Integers:
    """The indices of the last step and of about `most` others, between which the curve falls equally."""
    if len(survival) <= most:
        return np.arange(len(survival))
    levels = np.linspace(survival[0], survival[-1], most)
    return np.unique(np.append((-survival).searchsorted(-levels), len(survival) - 1))


def _added(parts: Sequence[LifeTable]) -> LifeTable:
    n_entries = sum(len(part.times) for part in parts)
    remedy = "Round the times, as to whole days."
    check_fits(_BYTES_PER_ENTRY * n_entries, f"A table of {n_entries:,} distinct times", remedy)
    return LifeTable.of(
        times=np.concatenate([part.times for part in parts]),
        groups=np.concatenate([part.groups for part in parts]),
        counts=np.concatenate([part.counts for part in parts], axis=1),
    )
