"""A column's distribution in bounded memory: exact while it has few values, and then within a known error."""

from __future__ import annotations

from dataclasses import dataclass
from functools import reduce

import numpy as np

from covary._numeric.arrays import Vector, read_only
from covary._numeric.jit import kernel
from covary._summaries.distinct import DistinctCounter
from covary._summaries.distribution import Distribution
from covary._summaries.moments import Moments

MOST_EXACT = 1 << 14
"""A column with no more distinct values than this is counted exactly."""
_BUCKETS = 1 << 12
_EXACT_ENDS = 64  # Sentinels and the worst outliers sit at the ends, so those keep their own counts.


@dataclass(frozen=True, eq=False)
class _Run:
    """Rising values of the column, each standing for some rows."""

    values: Vector
    counts: Vector
    total: float
    error: float = 0.0
    """The most by which the count of rows below any limit can be off."""

    def merge(self, other: _Run) -> _Run:
        values, counts = np.empty((2, len(self.values) + len(other.values)))
        a, a_counts, b, b_counts = map(read_only, (self.values, self.counts, other.values, other.counts))
        length = _interleave(a, a_counts, b, b_counts, values, counts)
        return _Run(values[:length], counts[:length], self.total + other.total, self.error + other.error)

    def compacted(self) -> _Run:
        # Any two neighbouring buckets outweigh one step, which bounds their number.
        values, counts = np.empty((2, 2 * (_BUCKETS + _EXACT_ENDS + 2)))
        step = self.total / _BUCKETS
        length, error = _compact(read_only(self.values), read_only(self.counts), step, values, counts)
        return _Run(values[:length].copy(), counts[:length].copy(), self.total, self.error + error)


@dataclass(frozen=True, eq=False)
class Sketch:
    """Nothing here is random, so the error is a certain bound and every run gives the same answer."""

    runs: tuple[_Run, ...]
    """Each is at least twice as heavy as the next, so a row is compacted only about log(batches) times."""
    counter: DistinctCounter
    """Has seen every value that compaction dropped."""
    most_distinct: float
    """The batches' distinct counts added up, which no estimate should pass."""
    missing: float
    whole: bool
    moments: Moments
    most: float

    @classmethod
    def of(cls, seen: Distribution, most: float = MOST_EXACT) -> Sketch:
        """From an exact distribution. It stays exact up to `most` distinct values."""
        runs, counter = _stacked([_Run(seen.values, seen.counts, seen.n)], DistinctCounter(), most)
        return cls(runs, counter, seen.distinct, seen.missing, seen.whole, seen.moments, most)

    def merge(self, other: Sketch) -> Sketch:
        runs, counter = _stacked([*self.runs, *other.runs], self.counter.merge(other.counter), self.most)
        most_distinct, missing = self.most_distinct + other.most_distinct, self.missing + other.missing
        moments, whole = self.moments.merge(other.moments), self.whole and other.whole
        return Sketch(runs, counter, most_distinct, missing, whole, moments, self.most)

    def distribution(self) -> Distribution:
        run = reduce(_Run.merge, reversed(self.runs))
        distinct, rank_error = len(run.values), 0.0
        if run.error:
            estimate = self.counter.with_numbers(run.values).estimate()
            distinct = round(min(max(estimate, distinct), self.most_distinct))
            rank_error = run.error / run.total
        values, counts = run.values.copy(), run.counts.copy()
        return Distribution(values, counts, self.missing, distinct, self.whole, self.moments, rank_error)


def _stacked(
    runs: list[_Run], counter: DistinctCounter, most: float
) -> tuple[tuple[_Run, ...], DistinctCounter]:
    stack: list[_Run] = []
    for run in sorted(runs, key=lambda run: -run.total):
        while stack and stack[-1].total < 2 * run.total:
            run = stack.pop().merge(run)
        if len(run.values) > most:
            counter, run = counter.with_numbers(run.values), run.compacted()
        if run.total or not stack:
            stack.append(run)
    return tuple(stack), counter


@kernel
def _interleave(
    a: Vector, a_counts: Vector, b: Vector, b_counts: Vector, values: Vector, counts: Vector
) -> int:
    i = j = length = 0
    while i < len(a) or j < len(b):
        left, right = a[i] if i < len(a) else np.inf, b[j] if j < len(b) else np.inf
        from_a, from_b = left <= right, right <= left
        values[length] = min(left, right)
        counts[length] = (a_counts[i] if from_a else 0.0) + (b_counts[j] if from_b else 0.0)
        i, j, length = i + from_a, j + from_b, length + 1
    return length


@kernel
def _compact(
    values: Vector, counts: Vector, step: float, kept: Vector, kept_counts: Vector
) -> tuple[int, float]:
    """Give each bucket's rows to its median value. A value heavier than a step stays alone."""
    start, length, error = 0, 0, 0.0
    while start < len(values):
        stop, weight = start + 1, counts[start]
        while start >= _EXACT_ENDS and stop < len(values) - _EXACT_ENDS and weight + counts[stop] <= step:
            weight += counts[stop]
            stop += 1
        middle, before = start, 0.0
        while middle + 1 < stop and 2 * (before + counts[middle]) < weight:
            before += counts[middle]
            middle += 1
        kept[length], kept_counts[length] = values[middle], weight
        error = max(error, before, weight - before - counts[middle])
        start, length = stop, length + 1
    return length, error
