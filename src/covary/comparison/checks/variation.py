"""A difference that itself varies with a column that is held fixed (effect modification).

In each level, or each third of a number, the residuals give a local difference. Cochran's Q tests whether
those agree.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from covary._data.column import Level
from covary._display.notation import numbers
from covary._encode.design.features import Category
from covary._numeric.arrays import Array, Integers, Matrix, Vector
from covary._numeric.inference import f_p
from covary.comparison.checks.sample import Sample
from covary.comparison.fit.estimation import Estimation
from covary.messages import Cell, Message

_ALPHA = 0.01
"""For all the columns and groups together."""
_FEWEST_IN_CELL = 15
"""Rows or, under clusters, clusters."""
_LEAST_SPREAD = 0.25
"""The local differences must span this share of the overall one."""
_MOST_CELLS = 1 << 16
_MOST_NOTES = 3
_THIRDS = ("is low", "is middling", "is high")


class _Strata(NamedTuple):
    column: str
    codes: Integers
    levels: tuple[Level, ...] | None
    """None for the thirds of a number."""

    @property
    def size(self) -> int:
        return len(self.levels or _THIRDS)

    def where(self, index: int) -> Message:
        if self.levels is None:
            return Message("{column!r} {third}", code="stratum", column=self.column, third=_THIRDS[index])
        return Message(
            "{column!r} is {level}", code="stratum", column=self.column, level=Cell(self.levels[index])
        )


def variation_notes(estimation: Estimation, sample: Sample) -> list[Message]:
    """The strongest few, and at most one for each column."""
    if not (estimation.solution.adjusted.rss and sample.rows.count):
        return []
    found = []
    for strata in _each_strata(estimation, sample):
        if strata.size * len(estimation.groups) <= _MOST_CELLS:
            found += sorted(_tested(estimation, sample, strata))[:1]
    return [note for _, note in sorted(found)[:_MOST_NOTES]]


def _each_strata(estimation: Estimation, sample: Sample) -> Iterator[_Strata]:
    design = estimation.solution.products.stats.design
    rows = sample.rows
    for feature in estimation.question.given:
        first = design.spans[feature].start
        if isinstance(feature, Category):
            yield _Strata(feature.name, rows.codes[design.categories.index(feature)] - first, feature.levels)
            continue
        values = rows.values[first - 1]
        ordered = np.sort(values)
        low, high = ordered[[len(ordered) // 3, 2 * len(ordered) // 3]]
        # Where most rows share one value, they are the middle.
        is_high = values >= high if high > low else values > high
        yield _Strata(feature.name, (values >= low).astype(np.intp) + is_high, None)
    for column in estimation.question.roles.absorbed:
        yield _Strata(column.name, rows.role_codes[column.name], column.levels)


def _tested(estimation: Estimation, sample: Sample, strata: _Strata) -> Iterator[tuple[float, Message]]:
    departures, variances, sizes = _local_departures(estimation, sample, strata)
    n_tests = len(estimation.question.held) * len(estimation.differences)
    for index, difference in enumerate(estimation.differences.values()):
        usable = np.flatnonzero((sizes[:, index] >= _FEWEST_IN_CELL) & (variances[:, index] > 0))
        if len(usable) < 2:
            continue
        local = departures[usable, index]
        precisions = 1 / variances[usable, index]
        q = precisions @ (local - np.average(local, weights=precisions)) ** 2
        p = float(f_p(q / (len(usable) - 1), len(usable) - 1, sizes[usable, index].min() - 1))

        local = difference.adjusted.estimate + local * estimation.solution.products.unit
        if p * n_tests < _ALPHA and np.ptp(local) > _LEAST_SPREAD * abs(difference.adjusted.estimate):
            yield p, _note(estimation, difference.level, strata, usable, local)


def _local_departures(estimation: Estimation, sample: Sample, strata: _Strata) -> tuple[Matrix, ...]:
    """Strata × contrasts: the local difference less the overall one, its variance, and its smaller side."""
    n_groups = len(estimation.groups)
    cells = strata.codes.astype(np.intp) * n_groups + sample.groups

    def totals(values: Array | None, keys: Integers = cells) -> Array:
        return np.bincount(keys, values, strata.size * n_groups).reshape(-1, n_groups)

    weights = np.maximum(totals(sample.weights), np.finfo(float).tiny)
    means = totals(sample.weights * sample.residuals) / weights
    scores = sample.weights * (sample.residuals - means.take(cells))
    if sample.rows.clusters is not None:
        keys, members = np.unique(
            sample.rows.clusters.astype(np.int64) * means.size + cells, return_inverse=True
        )
        squares = totals(np.bincount(members, scores) ** 2, keys % means.size)
        sizes = totals(None, keys % means.size)
    elif estimation.question.roles.weights.are_counts:
        squares = totals(scores**2 / sample.weights)
        sizes = weights
    else:
        squares = totals(scores**2)
        sizes = totals(None)
    if estimation.question.is_share:
        squares += (weights / np.maximum(sizes, 1)) ** 2  # As if each cell had one more surprise.
    variances = squares / weights / weights

    step = np.ones((strata.size, 1))
    if estimation.question.is_slope:
        step = np.diff(totals(sample.weights * sample.rows.values[estimation.groups.row]) / weights)
        step[step == 0] = np.nan
    departures = (means[:, 1:] - means[:, :1]) / step
    return departures, (variances[:, 1:] + variances[:, :1]) / step**2, np.minimum(sizes[:, 1:], sizes[:, :1])


def _note(estimation: Estimation, level: Level, strata: _Strata, usable: Integers, local: Vector) -> Message:
    question = estimation.question
    scale, unit = (100, " percentage points") if question.is_share else (1, "")
    least, greatest = numbers([scale * local.min(), scale * local.max()], digits=2)
    return Message(
        "The {figure} for {level} varies with {column!r}: from about {least} where {where_least}, to "
        "{greatest} where {where_greatest}. The one figure is an average of these.",
        code="varying_difference",
        figure="slope" if question.is_slope else "difference",
        level=repr(level) if question.is_slope else Cell(level),
        column=strata.column,
        least=least + unit,
        where_least=strata.where(usable[local.argmin()]),
        greatest=greatest,
        where_greatest=strata.where(usable[local.argmax()]),
    )
