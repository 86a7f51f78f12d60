"""One column's sorted distinct values and their counts: the source of quantiles, bins and ranks."""

from __future__ import annotations

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from covary._data.column import UNSEEN, Column, Level
from covary._data.kinds.rules import unit_for
from covary._data.table import Batch
from covary._numeric import sorting
from covary._numeric.arrays import Integers, Vector
from covary._numeric.jit import kernel
from covary._numeric.once import once
from covary._summaries.moments import Moments

_THIS_AND_NEXT = np.array([[0.0], [1.0]])
_ROUNDING = 1e-12
"""A share this near to a cumulative probability, relatively, counts as equal to it."""


@dataclass(frozen=True, eq=False)
class Distribution:
    values: Vector
    """Rising, and as `Batch.numbers` gives them: a labelled column's count from its `first_number`."""
    counts: Vector
    missing: float
    distinct: float
    whole: bool
    """Whether every value is a whole number."""
    moments: Moments
    rank_error: float = 0.0
    """Above 0 for a sketch: the most by which a cumulative share can be off. The ends stay exact."""

    @classmethod
    def of(cls, values: Vector, weights: Vector | None = None) -> Distribution:
        """The exact distribution of values with NaN for missing. Rows of weight 0 are left out."""
        ordered, counts, uncounted_missing = _sort(values, weights)
        has_counts = counts is not None
        if counts is None:
            counts = np.empty(len(ordered))
        distinct, missing, whole = _collapse_runs(ordered, counts, has_counts)

        ordered = _head(ordered, distinct)
        counts = _head(counts, distinct)
        unit = unit_for(max(-ordered[0], ordered[-1])) if distinct else 1.0
        return cls(
            values=ordered,
            counts=counts,
            missing=missing + uncounted_missing,
            distinct=distinct,
            whole=whole,
            moments=Moments.of(ordered, counts, unit),
        )

    @classmethod
    def of_column(cls, batch: Batch, column: Column, weights: Vector | None = None) -> Distribution:
        if not column.labelled:
            return cls.of(batch.numbers(column), weights)
        # Shifted by one, the code of a missing value is counted first.
        tally = np.bincount(batch.codes(column) + 1, weights, len(column.levels) + 1)
        return cls._of_tally(column, tally[1:].astype(np.float64), float(tally[0]))

    @classmethod
    def of_levels(
        cls, column: Column, levels: Collection[Level], counts: Sequence[float] | Integers, missing: float
    ) -> Distribution:
        """A labelled column's distribution, from the counts of its levels in any order."""
        shift = -UNSEEN  # Labels that are not among the column's levels are counted first, and dropped.
        tally = np.bincount(column.indices_of(levels) + shift, counts, len(column.levels) + shift)
        return cls._of_tally(column, tally[shift:].astype(np.float64), float(missing))

    @classmethod
    def _of_tally(cls, column: Column, tally: Vector, missing: float) -> Distribution:
        (codes,) = tally.nonzero()
        values = (codes + column.first_number).astype(np.float64)
        counts = tally[codes]
        moments = Moments.of(values, counts, unit=1.0)
        return cls(values, counts, missing, distinct=len(values), whole=True, moments=moments)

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

        ends = self.cumulative[1:-1]
        total = self.cumulative[-1]
        # Halving first keeps the sum or difference of two huge values finite.
        if not sample:
            # A share that falls between two values gives their midpoint.
            lower = self.values[ends.searchsorted(shares * total * (1 - _ROUNDING))]
            upper = self.values[ends.searchsorted(shares * total * (1 + _ROUNDING), "right")]
            return lower / 2 + upper / 2
        fraction, row = np.modf(shares * (total - 1))
        lower, upper = self.values[ends.searchsorted(row + _THIS_AND_NEXT, "right")]
        return lower + 2 * fraction * (upper / 2 - lower / 2)


class _Sorted(NamedTuple):
    values: Vector
    counts: Vector | None
    """None if each value is one row."""
    uncounted_missing: float
    """The missing values that are not among `values` as NaN."""


def _sort(values: Vector, weights: Vector | None) -> _Sorted:
    if weights is not None:
        rows = np.flatnonzero(weights)
        rows = rows[np.argsort(values[rows], kind="stable")]
        return _Sorted(values[rows], weights[rows], 0.0)
    if tally := sorting.tally(values):
        distinct, counts = tally
        return _Sorted(distinct, counts.astype(np.float64), float(len(values) - counts.sum()))
    ordered = sorting.sorted_present(values)
    return _Sorted(ordered, None, float(len(values) - len(ordered)))


def _head(array: Vector, length: int) -> Vector:
    """A short head is copied, so that it does not keep the long array alive."""
    head = array[:length]
    return head.copy() if 2 * length < len(array) else head


@kernel
def _collapse_runs(ordered: Vector, counts: Vector, has_counts: bool) -> tuple[int, float, bool]:
    """Move each run of equal values to the front, as one value and its count. NaN sorts last.

    Returns the number of runs, the count of missing values, and whether all values are whole.
    """
    distinct = 0
    missing = run_count = 0.0
    whole = True
    previous = np.nan
    for row in range(len(ordered)):
        value = ordered[row]
        count = counts[row] if has_counts else 1.0
        if value != value:
            missing += count
            continue
        is_new = value != previous
        run_count = count if is_new else run_count + count
        distinct += is_new
        last = np.uint64(distinct - 1)  # An unsigned index spares the check for a negative one.
        ordered[last] = value + 0.0  # −0 becomes 0.
        counts[last] = run_count
        whole &= value == np.floor(value)
        previous = value
    return distinct, missing, whole


@kernel
def _accumulate(counts: Vector, cumulative: Vector) -> None:
    total = cumulative[0] = 0.0
    for index in range(len(counts)):
        total += counts[index]
        cumulative[index + 1] = total
