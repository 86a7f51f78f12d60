"""What the heat map and its pair view draw from: strengths and tables of counts, never rows."""

from __future__ import annotations

import math
from itertools import pairwise
from typing import TYPE_CHECKING, Any

import numpy as np

from covary._data.column import Column, names_of
from covary._display.blocks import p_value
from covary._display.charts import clustered_order
from covary._display.text import clipped, printable
from covary._numeric.arrays import Array, Integers, Matrix
from covary._summaries.counts import PairCounts
from covary.analysis.study import Study, short_labels
from covary.report.privacy import FEWEST_FOR_PICTURES, FEWEST_IN_GROUP

if TYPE_CHECKING:
    from covary.analysis.analyze import Analysis

_MOST_COLUMNS = 1000
_MOST_DETAILED = 4000
_MOST_BINS = 10
_MOST_ORDERED_LEVELS = 16
_LONGEST_LABEL = 40
_MOST_LISTED = 8
_MEASURES = ("pearson", "spearman", "eta", "cramers_v")


def pair_data(analysis: Analysis) -> dict[str, Any] | None:
    study, found = analysis._study, analysis.associations
    columns = _clustered(study)
    if len(columns) < 2:
        return None
    places = study.places(columns)
    strengths = np.nan_to_num(found.matrix[np.ix_(places, places)], nan=-0.01)
    target = columns.index(study.target) if study.target in columns else None
    first, second = _detailed(strengths, target)
    axes, counts = _tables(study, columns, first, second)
    at = places[first], places[second]
    return {
        "names": [printable(column.name) for column in columns],
        "total": len(study.columns),
        "target": target,
        # The lower triangle, row by row, in hundredths. An undefined strength is -1.
        "strengths": _hundredths(strengths[np.tril_indices(len(columns), -1)]),
        "strongest": _strongest(strengths, first, second),
        "opening": _opening(analysis, columns),
        "axes": axes,
        "sampled": 0 if study.sample is study.source else study.sample.rows,
        "details": {
            "first": first.tolist(),
            "second": second.tolist(),
            "n": found.n[at].tolist(),
            "p": [None if math.isnan(p) else p_value(p).text for p in found.p_adjusted[at].tolist()],
            **{name: _hundredths(getattr(found, name)[at]) for name in _MEASURES},
            "counts": counts,
        },
    }


def _clustered(study: Study) -> list[Column]:
    """The columns with the strongest links, related ones side by side."""
    strengths = study.among(study.associations.matrix, study.columns)
    np.fill_diagonal(strengths, 0)
    best = strengths.max(axis=1, initial=0)
    best[[column is study.target for column in study.columns]] = np.inf
    kept = np.sort(np.argsort(-best, kind="stable")[:_MOST_COLUMNS])
    return [study.columns[place] for place in kept[clustered_order(strengths[np.ix_(kept, kept)])]]


def _detailed(strengths: Matrix, target: int | None) -> tuple[Integers, Integers]:
    """The target's pairs and each column's best one, then the strongest of the rest."""
    worth = np.where(np.eye(len(strengths)), -1, strengths)
    worth[np.arange(len(worth)), worth.argmax(axis=1)] += 2
    if target is not None:
        worth[target] += 2
    first, second = np.tril_indices(len(worth), -1)
    kept = np.sort(np.argsort(-np.maximum(worth, worth.T)[first, second], kind="stable")[:_MOST_DETAILED])
    return first[kept], second[kept]


def _strongest(strengths: Matrix, first: Integers, second: Integers) -> list[list[int]]:
    best = np.argsort(-strengths[first, second], kind="stable")[:_MOST_LISTED]
    return [[int(first[k]), int(second[k])] for k in best if strengths[first[k], second[k]] > 0]


def _opening(analysis: Analysis, columns: list[Column]) -> list[int] | None:
    """The pair to show first: the target and its best driver that is not a leak."""
    names, ranking = names_of(columns), analysis.drivers
    sound = [name for name in ranking.columns if name not in ranking.marks] if ranking else []
    return [names.index(str(analysis.target)), names.index(sound[0])] if sound and sound[0] in names else None


def _hundredths(values: Array) -> list[int | None]:
    return np.ma.array(np.rint(100 * np.nan_to_num(values)).astype(int), mask=np.isnan(values)).tolist()


def _tables(
    study: Study, columns: list[Column], first: Integers, second: Integers
) -> tuple[list[dict[str, Any]], list[list[int]]]:
    """Each column's axis, and each pair's counts row by row. A tiny table gets neither."""
    if study.sample.rows < FEWEST_FOR_PICTURES:
        return [], []
    axes, codes = zip(*(_axis(study, column) for column in columns), strict=True)
    sizes = np.array([len(axis["labels"]) + 1 for axis in axes])
    tables = PairCounts.dense(np.array(codes), sizes, first.copy(), second.copy(), None)
    counts, starts = tables.counts.astype(int), tables.starts.tolist()
    spans = zip(pairwise(starts), sizes[second].tolist(), strict=True)
    return list(axes), [counts[a:b].reshape(-1, width)[1:, 1:].ravel().tolist() for (a, b), width in spans]


def _axis(study: Study, column: Column) -> tuple[dict[str, Any], Array]:
    """A few labelled groups, and each sampled row's group from 1. Rare ones are pooled, and gaps are 0."""
    coding = study.binned(column, min(max(round(math.sqrt(study.seen[column.name].n) / 3), 3), _MOST_BINS))
    codes = coding.codes(study.sample.whole()) + 1
    counts = np.bincount(codes, minlength=coding.size + 1)[1:]
    kept = np.argsort(-counts, kind="stable")[: _MOST_ORDERED_LEVELS if column.has_numbers else _MOST_BINS]
    kept = kept[counts[kept] >= FEWEST_IN_GROUP]
    kept = np.sort(kept) if column.has_numbers else kept
    rest = counts.sum() - counts[kept].sum()
    # Pooled levels that outnumber the named ones would hide them.
    is_pooled = bool(FEWEST_IN_GROUP <= rest <= counts.sum() / 2)
    groups = np.full(coding.size + 1, is_pooled * (len(kept) + 1), np.uint16)
    groups[0], groups[kept + 1] = 0, np.arange(1, len(kept) + 1)
    labels = [printable(clipped(label, _LONGEST_LABEL)) for label in short_labels(coding, kept)]
    axis = {
        "labels": labels + ["(other)"] * is_pooled,
        "binned": coding.is_binned,
        "ordered": column.has_numbers,
        "partial": bool(rest and not is_pooled),
    }
    return axis, groups[codes]
