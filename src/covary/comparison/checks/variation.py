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
from covary.comparison.checks.sample import CheckedSample
from covary.comparison.fit.estimation import Estimation
from covary.comparison.records import group_names
from covary.messages import Cell, Message

_ALPHA = 0.01
"""For all the columns and groups together."""
_FEWEST_IN_CELL = 15
"""Rows or, under clusters, clusters."""
_LEAST_SPREAD = 0.25
"""The local differences must span this share of the overall one."""
_MOST_CELLS = 1 << 16
_MOST_NOTES = 3
_MOST_LEVERAGE = 0.99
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


def variation_notes(estimation: Estimation, sample: CheckedSample) -> list[Message]:
    """The strongest few, and at most one for each column."""
    if not (estimation.solution.adjusted.rss and sample.rows.count):
        return []
    found = []
    for strata in _each_strata(estimation, sample):
        if strata.size * len(estimation.groups) <= _MOST_CELLS:
            found += sorted(_tested(estimation, sample, strata))[:1]
    return [note for _, note in sorted(found)[:_MOST_NOTES]]


def _each_strata(estimation: Estimation, sample: CheckedSample) -> Iterator[_Strata]:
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


def _tested(
    estimation: Estimation, sample: CheckedSample, strata: _Strata
) -> Iterator[tuple[float, Message]]:
    find_local = _local_slopes if estimation.question.is_slope else _local_differences
    departures, variances, sizes = find_local(estimation, sample, strata)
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


def _local_differences(estimation: Estimation, sample: CheckedSample, strata: _Strata) -> tuple[Matrix, ...]:
    """Strata × contrasts: the local difference less the overall one, its variance, and its smaller side."""
    n_groups = len(estimation.groups)
    cells = strata.codes.astype(np.intp) * n_groups + sample.groups
    n_cells = strata.size * n_groups
    weights = _totals(cells, sample.weights, n_cells)
    means = np.bincount(cells, sample.weights * sample.residuals, n_cells) / weights
    squares, sizes = _sandwich(estimation, sample, cells, sample.residuals - means.take(cells), n_cells)
    if estimation.question.is_share:
        squares += (weights / np.maximum(sizes, 1)) ** 2  # As if each cell had one more surprise.

    means, variances, sizes = np.reshape([means, squares / weights / weights, sizes], (3, -1, n_groups))
    departures = means[:, 1:] - means[:, :1]
    return departures, variances[:, 1:] + variances[:, :1], np.minimum(sizes[:, 1:], sizes[:, :1])


def _local_slopes(estimation: Estimation, sample: CheckedSample, strata: _Strata) -> tuple[Matrix, ...]:
    """The same for a slope: that of the residuals on `by` in each stratum, with its HC3 variance."""
    cells = strata.codes.astype(np.intp)
    weights = _totals(cells, sample.weights, strata.size)

    def centred(values: Vector) -> Vector:
        return values - (np.bincount(cells, sample.weights * values, strata.size) / weights).take(cells)

    x = centred(sample.rows.values[estimation.groups.row])
    residuals = centred(sample.residuals)
    scatter = _totals(cells, sample.weights * x * x, strata.size)
    slopes = np.bincount(cells, sample.weights * x * residuals, strata.size) / scatter

    own_weights = 1.0 if estimation.question.roles.weights.are_counts else sample.weights
    influence = x / scatter.take(cells)
    leverage = np.minimum(own_weights * x * influence, _MOST_LEVERAGE)
    influence /= 1 - leverage

    # A far row drags its stratum's slope and hides its own residual, so the overall slope's are tried too.
    overall, sizes = _sandwich(estimation, sample, cells, influence * residuals, strata.size)
    residuals -= slopes.take(cells) * x
    local, _ = _sandwich(estimation, sample, cells, influence * residuals, strata.size)
    return slopes[:, None], np.maximum(overall, local)[:, None], sizes[:, None] / 2


def _totals(cells: Integers, values: Vector, n_cells: int) -> Vector:
    """Never 0, so that they can divide."""
    return np.maximum(np.bincount(cells, values, n_cells), np.finfo(float).tiny)


def _sandwich(
    estimation: Estimation, sample: CheckedSample, cells: Integers, influence: Vector, n_cells: int
) -> tuple[Array, Array]:
    """For each cell, the summed squares of its independent units' weighted influence, and their number."""
    scores: Array = sample.weights * influence
    if sample.rows.clusters is not None:
        keys, members = np.unique(
            sample.rows.clusters.astype(np.int64) * n_cells + cells, return_inverse=True
        )
        cells = keys % n_cells
        scores = np.bincount(members, scores)
    elif estimation.question.roles.weights.are_counts:
        return np.bincount(cells, scores * influence, n_cells), np.bincount(cells, sample.weights, n_cells)
    return np.bincount(cells, scores**2, n_cells), np.bincount(cells, minlength=n_cells)


def _note(estimation: Estimation, level: Level, strata: _Strata, usable: Integers, local: Vector) -> Message:
    question = estimation.question
    scale, unit = (100, " percentage points") if question.is_share else (1, "")
    least, greatest = numbers([scale * local.min(), scale * local.max()], digits=2)
    return Message(
        "The {figure} for {level} is an average, and varies with {column!r}: from about {least} where "
        "{where_least}, to {greatest} where {where_greatest}.",
        code="varying_difference",
        figure="slope" if question.is_slope else "difference",
        level=repr(level) if question.is_slope else group_names(level),
        column=strata.column,
        least=least + unit,
        where_least=strata.where(usable[local.argmin()]),
        greatest=greatest,
        where_greatest=strata.where(usable[local.argmax()]),
    )
