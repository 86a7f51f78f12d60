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
        inputs = map(read_only, (self.values, self.counts, other.values, other.counts))
        length = _interleave(values, counts, *inputs)
        return _Run(values[:length], counts[:length], self.total + other.total, self.error + other.error)

    def compacted(self) -> _Run:
        # Any two neighbouring buckets outweigh one step, which bounds their number.
        values, counts = np.empty((2, 2 * (_BUCKETS + _EXACT_ENDS + 2)))
        step = self.total / _BUCKETS
        length, error = _compact(read_only(self.values), read_only(self.counts), step, values, counts)
        return _Run(values[:length].copy(), counts[:length].copy(), self.total, self.error + error)


@dataclass(frozen=True, eq=False)
class Sketch:
    """A merge-and-compact quantile summary. Nothing is random, so its error is a certain bound."""

    runs: tuple[_Run, ...]
    """Each is at least twice as heavy as the next, so a row is compacted only about log(batches) times."""
    counter: DistinctCounter
    """Has recorded every value that compaction dropped."""
    most_distinct: float
    """The batches' distinct counts added up, which no estimate should pass."""
    missing: float
    whole: bool
    moments: Moments
    most_exact: float
    """A run with more values than this is compacted."""

    @classmethod
    def of(cls, exact: Distribution, most_exact: float = MOST_EXACT) -> Sketch:
        """The sketch of an exact distribution. It stays exact up to `most_exact` distinct values."""
        runs, counter = _stack([_Run(exact.values, exact.counts, exact.n)], DistinctCounter(), most_exact)
        return cls(
            runs=runs,
            counter=counter,
            most_distinct=exact.distinct,
            missing=exact.missing,
            whole=exact.whole,
            moments=exact.moments,
            most_exact=most_exact,
        )

    def merge(self, other: Sketch) -> Sketch:
        counter = self.counter.merge(other.counter)
        runs, counter = _stack([*self.runs, *other.runs], counter, self.most_exact)
        return Sketch(
            runs=runs,
            counter=counter,
            most_distinct=self.most_distinct + other.most_distinct,
            missing=self.missing + other.missing,
            whole=self.whole and other.whole,
            moments=self.moments.merge(other.moments),
            most_exact=self.most_exact,
        )

    def distribution(self) -> Distribution:
        """What the sketch knows of the column, with its `rank_error`."""
        run = reduce(_Run.merge, reversed(self.runs))
        distinct = len(run.values)
        rank_error = 0.0
        if run.error:
            estimate = self.counter.with_numbers(run.values).estimate()
            distinct = round(min(max(estimate, distinct), self.most_distinct))
            rank_error = run.error / run.total
        return Distribution(
            values=run.values.copy(),
            counts=run.counts.copy(),
            missing=self.missing,
            distinct=distinct,
            whole=self.whole,
            moments=self.moments,
            rank_error=rank_error,
        )


def _stack(
    runs: list[_Run], counter: DistinctCounter, most_exact: float
) -> tuple[tuple[_Run, ...], DistinctCounter]:
    """Merge runs of like weight and compact the long ones. The counter records their values first."""
    stack: list[_Run] = []
    for run in sorted(runs, key=lambda run: -run.total):
        while stack and stack[-1].total < 2 * run.total:
            run = stack.pop().merge(run)
        if len(run.values) > most_exact:
            counter = counter.with_numbers(run.values)
            run = run.compacted()
        if run.total or not stack:
            stack.append(run)
    return tuple(stack), counter


@kernel
def _interleave(
    values: Vector, counts: Vector, a: Vector, a_counts: Vector, b: Vector, b_counts: Vector
) -> int:
    """Merge the rising `a` and `b` into `values` and `counts`, and return how many there are."""
    i = j = length = 0
    while i < len(a) or j < len(b):
        next_a = a[i] if i < len(a) else np.inf
        next_b = b[j] if j < len(b) else np.inf
        takes_a = next_a <= next_b
        takes_b = next_b <= next_a
        count_a = a_counts[i] if takes_a else 0.0
        count_b = b_counts[j] if takes_b else 0.0
        values[length] = min(next_a, next_b)
        counts[length] = count_a + count_b
        i += takes_a
        j += takes_b
        length += 1
    return length


@kernel
def _compact(
    values: Vector, counts: Vector, step: float, kept: Vector, kept_counts: Vector
) -> tuple[int, float]:
    """Give each bucket's rows to its median value. A value heavier than a step stays alone.

    Returns how many values are kept, and the most rows that moved past any limit.
    """
    start = length = 0
    error = 0.0
    while start < len(values):
        stop = start + 1
        weight = counts[start]
        while start >= _EXACT_ENDS and stop < len(values) - _EXACT_ENDS and weight + counts[stop] <= step:
            weight += counts[stop]
            stop += 1

        median = start
        below = 0.0
        while median + 1 < stop and 2 * (below + counts[median]) < weight:
            below += counts[median]
            median += 1

        kept[length] = values[median]
        kept_counts[length] = weight
        error = max(error, below, weight - below - counts[median])
        length += 1
        start = stop
    return length, error
