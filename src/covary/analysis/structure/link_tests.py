"""Tests of the link between two columns that hold when rows come in groups or in order of time.

The rows' degrees of freedom are split into Fisher's error strata: between groups, between the halves of a
series, between its quarters, and so on. If two columns are unrelated, their correlation has the variance
Σ share of x × share of y ÷ degrees of freedom, over the strata. That gives Dutilleul's modified t test.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from covary._data.column import Column, Columns, names_of
from covary._numeric.arrays import Integers, Mask, Matrix, Vector
from covary._numeric.inference import correlation_p
from covary.analysis.structure.dependence import mid_ranks
from covary.analysis.structure.preview import Preview
from covary.analysis.structure.record import Structure
from covary.analysis.structure.series import time_codes
from covary.analysis.thresholds.structure import LINKS

_ROUNDING = 1e-9


class LinkTests(NamedTuple):
    """Each is columns × columns."""

    p: Matrix
    """0 where the usual test stands."""
    design_effects: Matrix
    """How many times the variance of a link exceeds that of independent rows."""


@dataclass(frozen=True)
class _Layout:
    """Sampled rows, sorted by group and then by time."""

    rows: Integers
    groups: Integers
    periods: Integers | None
    """A panel's times, which its groups share."""
    is_timed: bool

    @classmethod
    def of(cls, preview: Preview, structure: Structure) -> _Layout:
        count = preview.sample.rows
        groups: Integers = np.zeros(count, np.intp)
        if structure.groups:
            groups = preview.codes(preview.source.category(structure.groups.name))
            groups = np.where(groups < 0, groups.max() + 1 + np.arange(count), groups)
        times = time_codes(preview, structure.time) if structure.time else np.arange(count)
        rows = np.lexsort((times, groups))
        is_panel = structure.groups and structure.time
        return cls(rows, groups[rows], times[rows] if is_panel else None, structure.time is not None)

    def changes(self, values: Vector) -> Vector:
        """From the row before in time, or without time from the group's mean. NaN where there is none."""
        if self.is_timed:
            is_first = np.diff(self.groups, prepend=-1) != 0
            return np.where(is_first, np.nan, np.diff(values, prepend=np.nan))
        counts = np.bincount(self.groups, ~np.isnan(values))
        means = np.bincount(self.groups, np.nan_to_num(values)) / np.maximum(counts, 1)
        return np.where(counts[self.groups] > 1, np.round(values - means[self.groups], 12), np.nan)

    def strata(self, scores: Matrix) -> Iterator[tuple[Vector, int]]:
        """Each stratum's sums of squares and degrees of freedom. A score has mean 0 and length 1."""
        if self.periods is not None:
            _, periods, counts = np.unique(self.periods, return_inverse=True, return_counts=True)
            means = np.array([np.bincount(periods, score) for score in scores]) / counts
            yield means**2 @ counts, len(counts) - 1
            scores = scores - means[:, periods]

        sums = scores
        sizes = np.ones(len(self.rows))
        groups = self.groups
        squares = np.einsum("ij,ij->i", sums, sums)
        while len(sizes) > 1:
            starts = self._coarser(groups)
            df = len(sizes) - len(starts)
            sums = np.add.reduceat(sums, starts, axis=1)
            sizes = np.add.reduceat(sizes, starts)
            groups = groups[starts]
            between = sums**2 @ (1 / sizes)
            yield np.maximum(squares - between, 0), df
            squares = between

    def _coarser(self, groups: Integers) -> Integers:
        """Where the next blocks start: pairs of neighbours in time, then whole groups, then all the rows."""
        firsts = np.flatnonzero(np.diff(groups, prepend=-1))
        if len(firsts) == len(groups):
            return firsts[:1]
        if not self.is_timed:
            return firsts
        positions = np.arange(len(groups)) - np.repeat(firsts, np.diff(firsts, append=len(groups)))
        return np.flatnonzero(positions % 2 == 0)


def dependent_link_tests(preview: Preview, structure: Structure, columns: Columns) -> LinkTests | None:
    """Test each pair in levels and in changes, on the sample. None if the rows are independent."""
    if not (structure.groups or structure.time):
        return None
    layout = _Layout.of(preview, structure)
    shapes = np.full(len(columns), LINKS.shapes if len(columns) <= LINKS.most_shaped else 1)
    values = [[part[layout.rows] for part in _as_numbers(preview, column)] for column in columns]

    column_names = np.array(names_of(columns))
    p, variances = _test(layout, values, shapes)
    if time := structure.time:
        if structure.groups:
            # The periods' own means are the link with time. A spread that grows over time is none.
            is_time = column_names == time.name
            with_time = _pairs_with(is_time)
            plain_p, plain_variances = _test(
                replace(layout, periods=None), values, np.where(is_time, shapes, 1)
            )
            p[with_time] = plain_p[with_time]
            variances[with_time] = plain_variances[with_time]
        else:
            drifts = np.isin(column_names, [*time.drifting, *filter(None, [time.name])])
            p[np.outer(drifts, drifts) & (variances > 1 / LINKS.fewest_effective)] = 1

    changes = [[layout.changes(part) for part in parts] for parts in values]
    p_of_changes, _ = _test(layout, changes, shapes)
    p = np.minimum(2 * np.minimum(p, p_of_changes), 1)

    design_effects = np.maximum(variances * (len(layout.rows) - 1), 1)
    if structure.groups:  # That the groups differ is no link to doubt.
        design_effects[_pairs_with(column_names == structure.groups.name)] = 1
    p[design_effects < LINKS.least_design_effect] = 0
    return LinkTests(p, design_effects)


def _pairs_with(is_chosen: Mask) -> Mask:
    return is_chosen[:, None] | is_chosen


def _as_numbers(preview: Preview, column: Column) -> list[Vector]:
    """A column's own numbers, or an indicator for each of a few pools of a category's levels."""
    if column.has_numbers:
        return [preview.numbers(column)]
    codes = preview.codes(column)
    by_frequency = np.argsort(np.argsort(-np.bincount(codes + 1, minlength=2)[1:], kind="stable"))
    pools = by_frequency[codes] % LINKS.pools
    return [np.where(codes < 0, np.nan, pools == pool) for pool in range(int(pools.max()) + 1)]


def _test(layout: _Layout, values: list[list[Vector]], shapes: Integers) -> tuple[Matrix, Matrix]:
    """For each pair of columns, the weighted Bonferroni p-value of its scores, and their largest variance."""
    by_column = [list(_scores(parts, count)) for parts, count in zip(values, shapes.tolist(), strict=True)]
    starts = np.cumsum([0, *map(len, by_column[:-1])])
    scores = np.array([score for column in by_column for score, _ in column])
    penalties = np.array([penalty for column in by_column for _, penalty in column])

    is_present = ~np.isnan(scores)
    scores[~is_present] = 0
    variances = sum(np.outer(shares, shares) / df for shares, df in layout.strata(scores) if df > 0)
    variances = np.maximum(variances * _overlap(is_present), 1 / len(layout.rows))
    p = np.nan_to_num(correlation_p(np.clip(scores @ scores.T, -1, 1), 1 / variances - 1), nan=1)

    def by_pair(reduce: np.ufunc, matrix: Matrix) -> Matrix:
        return reduce.reduceat(reduce.reduceat(matrix, starts, axis=0), starts, axis=1)

    return by_pair(np.minimum, p * np.outer(penalties, penalties)), by_pair(np.maximum, variances)


def _overlap(is_present: Matrix) -> Matrix | float:
    """How many times more rows two scores share than they would if their missing values were unrelated."""
    if is_present.all():
        return 1.0
    indicators = is_present.astype(np.float32)
    counts = np.maximum(is_present.sum(axis=1), 1)
    return np.maximum((indicators @ indicators.T) * is_present.shape[1] / np.outer(counts, counts), 1)


def _scores(parts: list[Vector], shapes: int) -> Iterator[tuple[Vector, float]]:
    """Indicators, or Legendre's polynomials of a number's ranks, each with its Bonferroni penalty."""
    if len(parts) > 1:
        yield from ((_normalised(part), len(parts)) for part in parts)
        return

    ranks = mid_ranks(parts[0])
    if shapes == 1 or np.isin(ranks[~np.isnan(ranks)], [np.fmin.reduce(ranks), np.fmax.reduce(ranks)]).all():
        yield _normalised(ranks), 1
        return
    line, *curves = np.polynomial.legendre.legvander(2 * ranks - 1, shapes).T[1:]
    yield _normalised(line), 1 / LINKS.share_of_line
    yield from ((_normalised(curve), len(curves) / (1 - LINKS.share_of_line)) for curve in curves)


def _normalised(values: Vector) -> Vector:
    present = values[~np.isnan(values)]
    if not len(present) or np.ptp(present) < _ROUNDING:
        return np.zeros(len(values))
    return (values - present.mean()) / (present.std() * np.sqrt(len(present)))
