"""What the heat map and its pair view draw from: strengths and tables of counts, never rows."""

from __future__ import annotations

import math

import numpy as np

from covary._data.column import Column, names_of
from covary._display.blocks import p_value
from covary._display.charts import clustered_order
from covary._display.text import printable
from covary._numeric.arrays import Array, Integers, Matrix
from covary._summaries.counts import PairCounts
from covary._summaries.distribution import Distribution
from covary.analysis.study import Study
from covary.analysis.thresholds.study import BINS
from covary.report.labels import told_apart
from covary.report.privacy import FEWEST_FOR_PICTURES, FEWEST_IN_GROUP, Privacy
from covary.report.records import ChartAxis, PairData
from covary.selection.ranking_result import Ranking

_MOST_COLUMNS = 1000
_MOST_DETAILED = 4000
_MOST_LISTED = 8
_UNDEFINED = -0.01
_PRIORITY = 2
"""Puts a pair ahead of every pair that is chosen by its strength alone."""

_FEWEST_BINS = 3
_MOST_BINS = 10
_ROWS_PER_ROOT = 3
"""A bin holds about this many times the root of the count of rows."""
_MOST_ORDERED_LEVELS = 16
_UNNAMED = 1
"""The group of the levels that an axis does not name."""
_FIRST_NAMED = 2

# In letters.
_LONGEST_LEVEL = 18
_LONGEST_NAME = 26
_LONGEST_CHOICE = 34
_LONGEST_OPTION = 46


def pair_data(
    study: Study, privacy: Privacy, ranking: Ranking | None, columns: list[Column]
) -> PairData | None:
    if len(columns) < 2:
        return None

    associations = study.associations
    indices = study.indices(columns)
    strengths = np.nan_to_num(associations.matrix[np.ix_(indices, indices)], nan=_UNDEFINED)
    target = columns.index(study.target) if study.target in columns else None
    first, second = _detailed_pairs(strengths, target)
    axes, counts = _contingency_tables(study, privacy, columns, first, second)
    detailed = (indices[first], indices[second])
    names = [printable(column.name) for column in columns]
    return {
        "names": names,
        "ticks": told_apart(names, _LONGEST_NAME),
        "options": told_apart(names, _LONGEST_CHOICE),
        "fewest": FEWEST_IN_GROUP,
        "total": len(study.columns),
        "target": target,
        "strengths": _hundredths(strengths[np.tril_indices(len(columns), -1)]),
        "strongest": _strongest_pairs(strengths, first, second),
        "opening": _opening_pair(ranking, names_of(columns)),
        "axes": axes,
        "sampled": study.sample.rows if study.is_sampled else 0,
        "details": {
            "first": first.tolist(),
            "second": second.tolist(),
            "n": associations.n[detailed].tolist(),
            "p": [
                None if math.isnan(p) else p_value(p).text for p in associations.p_adjusted[detailed].tolist()
            ],
            "pearson": _hundredths(associations.pearson[detailed]),
            "spearman": _hundredths(associations.spearman[detailed]),
            "eta": _hundredths(associations.eta[detailed]),
            "cramers_v": _hundredths(associations.cramers_v[detailed]),
            "counts": counts,
        },
    }


def mapped_columns(study: Study) -> list[Column]:
    """The target and the columns with the strongest links, related ones side by side."""
    strengths = study.among(study.associations.matrix, study.columns)
    np.fill_diagonal(strengths, 0)
    best = strengths.max(axis=1, initial=0)
    best[[column is study.target for column in study.columns]] = np.inf
    kept = np.sort(np.argsort(-best, kind="stable")[:_MOST_COLUMNS])
    return [study.columns[index] for index in kept[clustered_order(strengths[np.ix_(kept, kept)])]]


def _detailed_pairs(strengths: Matrix, target: int | None) -> tuple[Integers, Integers]:
    """The target's pairs and each column's best one, then the strongest of the rest."""
    priority = np.where(np.eye(len(strengths)), -1, strengths)
    priority[np.arange(len(priority)), priority.argmax(axis=1)] += _PRIORITY
    if target is not None:
        priority[target] += _PRIORITY

    first, second = np.tril_indices(len(priority), -1)
    of_pairs = np.maximum(priority, priority.T)[first, second]
    kept = np.sort(np.argsort(-of_pairs, kind="stable")[:_MOST_DETAILED])
    return first[kept], second[kept]


def _strongest_pairs(strengths: Matrix, first: Integers, second: Integers) -> list[list[int]]:
    of_pairs = strengths[first, second]
    best = np.argsort(-of_pairs, kind="stable")[:_MOST_LISTED]
    return [[int(first[pair]), int(second[pair])] for pair in best if of_pairs[pair] > 0]


def _opening_pair(ranking: Ranking | None, names: list[str]) -> list[int] | None:
    """The target and its best driver that is not a leak."""
    if ranking is None:
        return None
    best = next((name for name in ranking.columns if name not in ranking.marks), None)
    if best is None or best not in names:
        return None
    return [names.index(ranking.target), names.index(best)]


def _hundredths(values: Array) -> list[int | None]:
    whole = np.rint(100 * np.nan_to_num(values)).astype(int)
    return np.ma.array(whole, mask=np.isnan(values)).tolist()


def _contingency_tables(
    study: Study, privacy: Privacy, columns: list[Column], first: Integers, second: Integers
) -> tuple[list[ChartAxis], list[list[int]]]:
    """Each column's axis, and each pair's counts. A tiny table gets neither."""
    if study.sample.rows < FEWEST_FOR_PICTURES:
        return [], []

    axes, codes = zip(*(_axis(study, privacy, column) for column in columns), strict=True)
    sizes = np.array([len(axis["labels"]) + 1 for axis in axes])
    side = sizes.max() + _UNNAMED  # One shape for all lets them be worked on together.
    dense = PairCounts.dense(np.array(codes), np.full(len(axes), side), first.copy(), second.copy(), None)
    tables = dense.counts.reshape(-1, side, side)[:, _UNNAMED:, _UNNAMED:].astype(int)

    # The totals take the place of the levels that are not named, and count them too.
    tables[:, 0] = tables.sum(axis=1)
    tables[:, :, 0] = tables.sum(axis=2)
    tables[tables < FEWEST_IN_GROUP] = 0
    shapes = zip(tables, sizes[first].tolist(), sizes[second].tolist(), strict=True)
    return list(axes), [table[:height, :width].ravel().tolist() for table, height, width in shapes]


def _axis(study: Study, privacy: Privacy, column: Column) -> tuple[ChartAxis, Array]:
    """A few labelled groups in their own order, and each sampled row's group. It is 0 for a missing value."""
    coding = study.binned(column, _bin_count(study.distribution(column)))
    codes = coding.codes(study.sample.whole()) + 1
    counts = np.bincount(codes, minlength=coding.size + 1)[1:]

    is_withheld = privacy.is_key(column.name)
    most = _MOST_ORDERED_LEVELS if column.has_numbers else _MOST_BINS
    named = np.argsort(-counts, kind="stable")[: 0 if is_withheld else most]
    named = np.sort(named[counts[named] >= FEWEST_IN_GROUP])
    group_of_code = np.full(coding.size + 1, _UNNAMED, np.uint16)
    group_of_code[0] = 0
    group_of_code[named + 1] = _FIRST_NAMED + np.arange(len(named))

    starts = coding.starts()
    ranges = coding.ranges()
    ticks = [printable(starts[code]) for code in named]
    axis = ChartAxis(
        labels=told_apart([printable(ranges[code]) for code in named], _LONGEST_OPTION),
        ticks=ticks if coding.is_binned else told_apart(ticks, _LONGEST_LEVEL),
        binned=coding.is_binned,
        ordered=column.has_numbers,
        withheld=is_withheld,
    )
    return axis, group_of_code[codes]


def _bin_count(distribution: Distribution) -> int:
    if distribution.distinct <= BINS.most_unbinned:
        return len(distribution.values)
    return min(max(round(math.sqrt(distribution.n) / _ROWS_PER_ROOT), _FEWEST_BINS), _MOST_BINS)
