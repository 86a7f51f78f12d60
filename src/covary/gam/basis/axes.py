"""A feature's cells: knots with straight lines between them, or levels, and one more for missing values."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from covary._numeric.arrays import Integers, Matrix, Vector, read_only
from covary._numeric.jit import kernel
from covary._summaries.distribution import Distribution
from covary.gam.data.features import Feature
from covary.gam.data.rows import AdditiveRows

MOST_VALUES = 32
"""A number with no more distinct values than this has a knot at each, so that it can act as a code."""

_TAIL = 0.01
_FEWEST_IN_TAIL = 2
_FENCE = 3.0  # In widths of the range between the tails.


class Strip(NamedTuple):
    """Two neighbouring columns of a design: each row has `lower` in its `cell`, and `upper` in the next."""

    cell: Integers
    lower: Vector
    upper: Vector


@dataclass(frozen=True, eq=False)
class Axis:
    feature: Feature
    knots: Vector
    """Rising values. For a nominal feature, the codes of the levels that have a cell."""
    has_missing: bool
    has_every_value: bool = False
    """Whether each knot is a value that repeats, and so may have an effect of its own."""
    fences: tuple[float, float] = (-np.inf, np.inf)
    """A value beyond these is too wild to set a slope."""

    @property
    def size(self) -> int:
        return len(self.knots) + self.has_missing

    @property
    def leaves_out_levels(self) -> bool:
        return self.feature.is_nominal and len(self.knots) < len(self.feature.column.levels)

    def locate(self, values: Matrix, out: Strip | None = None) -> Strip:
        """The hat basis. A value beyond the knots counts as the nearest; one that has no cell is all 0."""
        column = read_only(self.feature.of(values))
        strip = out or Strip(np.empty(len(column), np.uint32), *np.empty((2, len(column))))
        strip.cell.fill(0)
        _locate(column, read_only(self.knots), self.has_missing, self.feature.is_nominal, *strip)
        return strip

    def masses(self, rows: AdditiveRows) -> Vector:
        """The weight of the rows in each cell."""
        cell, lower, upper = self.locate(rows.values)
        mass = rows.mass
        masses = np.bincount(cell, lower * mass, self.size).astype(np.float64)
        masses[1:] += np.bincount(cell, upper * mass, self.size)[:-1]
        return masses

    def thinned(self, most: int, rows: AdditiveRows) -> Axis:
        """With at most this many of its knots, or of its most frequent levels."""
        count = len(self.knots)
        if count <= most:
            return self
        masses = self.masses(rows)[:count]
        kept: Integers
        if self.feature.is_nominal:
            kept = np.sort(np.argsort(-masses, kind="stable")[:most])
        else:
            position = unit_range(np.cumsum(masses) - masses / 2) + np.linspace(0, 1, count)
            kept = _evenly_spread(position, most)
        return replace(self, knots=self.knots[kept], has_every_value=False)


def axis_of(feature: Feature, rows: AdditiveRows, *, knots: int, levels: int) -> Axis:
    """A feature's axis, with at most about this many knots or levels."""
    distribution = Distribution.of(feature.of(rows.values))
    has_missing = distribution.missing > 0
    if feature.is_nominal:
        codes = np.arange(max(len(feature.column.levels), 1), dtype=np.float64)
        return Axis(feature, codes, has_missing).thinned(levels, rows)
    if not distribution.n:
        return Axis(feature, np.zeros(1), has_missing)

    fences = fences_of(distribution)
    repeats = distribution.distinct <= min(MOST_VALUES, levels, rows.count.sum() / 2)
    if repeats or distribution.distinct <= knots:
        return Axis(feature, distribution.values, has_missing, bool(repeats), fences)
    return Axis(feature, _spread_knots(distribution, knots, fences), has_missing, fences=fences)


def fences_of(distribution: Distribution) -> tuple[float, float]:
    """Limits far outside all but the last hundredth of the distinct values at each end."""
    values = distribution.values
    tail = max(int(_TAIL * len(values)), _FEWEST_IN_TAIL)
    if len(values) <= 4 * tail:
        return -np.inf, np.inf
    low = float(values[tail])
    high = float(values[-1 - tail])
    reach = _FENCE * (high - low)
    return low - reach, high + reach


def _spread_knots(distribution: Distribution, count: int, fences: tuple[float, float]) -> Vector:
    """Halfway between quantiles and equal steps, so that crowds and long tails both get some."""
    values = distribution.values
    tame = np.flatnonzero((values >= fences[0]) & (values <= fences[1]))
    ranks = (distribution.cumulative[:-1] + distribution.counts / 2)[tame]
    steps = np.diff(unit_range(values[tame]), prepend=0)
    position = unit_range(ranks) + np.cumsum(np.minimum(steps, 1 / count))  # No knot is spent on a void.
    chosen = position.searchsorted(np.linspace(0, position[-1], count))
    return np.unique([values[0], *values[tame[chosen]], values[-1]])


def _evenly_spread(position: Vector, count: int) -> Integers:
    """This many different indices, with the first and last, near to equal steps in a rising position."""
    nearest = np.interp(np.linspace(0, position[-1], count), position, np.arange(len(position))).round()
    ranks = np.arange(count)
    return (np.minimum(np.maximum.accumulate(nearest - ranks), len(position) - count) + ranks).astype(np.intp)


def unit_range(rising: Vector) -> Vector:
    """Rescaled to run from 0 to 1. Halving first keeps the difference of two huge values finite."""
    halves = rising / 2 - rising[0] / 2
    return halves / halves[-1] if halves[-1] else halves


@kernel
def _locate(
    values: Vector,
    knots: Vector,
    has_missing: bool,
    is_nominal: bool,
    cell: Integers,
    lower: Vector,
    upper: Vector,
) -> None:
    last = len(knots) - 1
    length = len(knots)
    while length > 1:  # A binary search without branches, one step for all the rows at a time.
        half = np.uint32(length // 2)
        for row in range(len(values)):
            cell[row] += half * np.uint32(values[row] >= knots[cell[row] + half])
        length -= length // 2

    for row in range(len(values)):
        value = values[row]
        below = knots[cell[row]]
        width = knots[min(cell[row] + 1, last)] / 2 - below / 2
        share = max((value / 2 - below / 2) / width, 0.0) if width > 0 else 0.0
        lower[row] = 1 - share
        upper[row] = share
        if not np.isfinite(value) or (is_nominal and value != below):
            is_missing = has_missing and np.isnan(value)
            cell[row] = last + is_missing
            lower[row] = is_missing
            upper[row] = 0.0
