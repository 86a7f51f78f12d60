"""One column's sorted distinct values and their counts: the source of quantiles, bins and ranks."""

from __future__ import annotations

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from covary._data.column import UNSEEN, Column, Level
from covary._data.kinds.rules import unit_for
from covary._data.table import Batch
from covary._numeric import sorting
from covary._numeric.arrays import Vector
from covary._numeric.jit import kernel
from covary._numeric.once import once
from covary._summaries.moments import Moments

_THIS_AND_NEXT = np.array([[0.0], [1.0]])


@dataclass(frozen=True, eq=False)
class Distribution:
    values: Vector
    """Rising, and as `Batch.numbers` gives them: a labelled column's count from its `first_number`."""
    counts: Vector
    missing: float
    distinct: float
    whole: bool
    moments: Moments
    rank_error: float = 0.0
    """Above 0 for a sketch: the most by which a cumulative share can be off. The ends stay exact."""

    @classmethod
    def of(cls, values: Vector, weights: Vector | None = None) -> Distribution:
        ordered, counts, left_out = _in_order(values, weights)
        is_counted, counts = counts is not None, np.empty(len(ordered)) if counts is None else counts
        distinct, missing, whole = _count_runs(ordered, counts, is_counted)
        ordered, counts = _first(ordered, distinct), _first(counts, distinct)
        unit = unit_for(max(-ordered[0], ordered[-1])) if distinct else 1.0
        return cls(ordered, counts, missing + left_out, distinct, whole, Moments.of(ordered, counts, unit))

    @classmethod
    def of_column(cls, batch: Batch, column: Column, weights: Vector | None = None) -> Distribution:
        if not column.labelled:
            return cls.of(batch.numbers(column), weights)
        tally = np.bincount(batch.codes(column) + 1, weights, len(column.levels) + 1)
        return cls._of_tally(column, tally[1:].astype(np.float64), float(tally[0]))

    @classmethod
    def of_levels(
        cls, column: Column, levels: Collection[Level], counts: Any, missing: float
    ) -> Distribution:
        """Of a labelled column, from the counts of its levels in any order."""
        tally = np.bincount(column.indices_of(levels) - UNSEEN, counts, len(column.levels) - UNSEEN)
        return cls._of_tally(column, tally[-UNSEEN:].astype(np.float64), float(missing))

    @classmethod
    def _of_tally(cls, column: Column, tally: Vector, missing: float) -> Distribution:
        (places,) = tally.nonzero()
        values, counts = (places + column.first_number).astype(np.float64), tally[places]
        return cls(values, counts, missing, len(values), True, Moments.of(values, counts, 1.0))

    @property
    def n(self) -> float:
        return self.moments.n

    @property
    def low(self) -> float:
        return float(self.values[0]) if len(self.values) else math.nan

    @property
    def high(self) -> float:
        return float(self.values[-1]) if len(self.values) else math.nan

    @once
    def cumulative(self) -> Vector:
        """How many rows come before each value, and then the total."""
        cumulative = np.empty(len(self.counts) + 1)
        _accumulate(self.counts, cumulative)
        return cumulative

    def below(self, limits: Vector | Sequence[float] | float, *, or_equal: bool = False) -> Vector:
        """How many rows lie below each limit."""
        return self.cumulative[self.values.searchsorted(limits, "right" if or_equal else "left")]

    def quantiles(self, shares: Vector | Sequence[float], *, sample: bool = True) -> Vector:
        """Linear quantiles (R's type 7). With sample=False the counts are probabilities."""
        shares = np.asarray(shares, dtype=np.float64)
        if not len(self.values):
            return np.full(len(shares), np.nan)
        ends, total = self.cumulative[1:-1], self.cumulative[-1]
        if not sample:
            # A share that falls between two values, up to rounding, gives their midpoint.
            lower = self.values[ends.searchsorted(shares * total * (1 - 1e-12))]
            return lower / 2 + self.values[ends.searchsorted(shares * total * (1 + 1e-12), "right")] / 2
        fraction, row = np.modf(shares * (total - 1))
        lower, upper = self.values[ends.searchsorted(row + _THIS_AND_NEXT, "right")]
        return lower + 2 * fraction * (upper / 2 - lower / 2)


def _in_order(values: Vector, weights: Vector | None) -> tuple[Vector, Vector | None, float]:
    """Sorted values, their counts unless each is one row, and how many gaps are not among them."""
    if weights is not None:
        order = np.flatnonzero(weights)
        order = order[np.argsort(values[order], kind="stable")]
        return values[order], weights[order], 0.0
    if tallied := sorting.tally(values):
        return tallied[0], tallied[1].astype(np.float64), float(len(values) - tallied[1].sum())
    ordered = sorting.sorted_present(values)
    return ordered, None, float(len(values) - len(ordered))


def _first(array: Vector, length: int) -> Vector:
    """A short head is copied, so that it does not keep the long array alive."""
    return array[:length].copy() if 2 * length < len(array) else array[:length]


@kernel
def _count_runs(ordered: Vector, counts: Vector, weighted: bool) -> tuple[int, float, bool]:
    """Move each run of equal values to the front as one value and its count. NaN sorts last."""
    distinct, missing, whole, previous, run = 0, 0.0, True, np.nan, 0.0
    for row in range(len(ordered)):
        value, weight = ordered[row], counts[row] if weighted else 1.0
        if value != value:
            missing += weight
            continue
        is_new = value != previous
        run = weight if is_new else run + weight
        distinct += is_new
        ordered[np.uint64(distinct - 1)], counts[np.uint64(distinct - 1)] = value + 0.0, run
        whole &= value == np.floor(value)
        previous = value
    return distinct, missing, whole


@kernel
def _accumulate(counts: Vector, cumulative: Vector) -> None:
    total = cumulative[0] = 0.0
    for place in range(len(counts)):
        total += counts[place]
        cumulative[place + 1] = total
