"""Constant and near-constant columns, by rules that units cannot change."""

from __future__ import annotations

from functools import reduce

import numpy as np

from covary._data.column import Column, Columns
from covary._display.blocks import number, percent
from covary._encode.scales.statistics import ranges, spreads
from covary._engine.memory import MemorySource
from covary._engine.source import Source
from covary._numeric import threads
from covary._numeric.arrays import Integers
from covary._summaries.distribution import Distribution
from covary.selection.relevance import Relevance

_DOMINANT_SHARE = 0.99
"""A column is near-constant when one value has this share of the rows that are present."""
_SCREENED_PER_RARE_ROW = 8
"""The screen reads this many rows for each that a near-constant column may spare: four times its limit."""
_SCREEN_BATCH_ROWS = 2048
_ROUNDING = 1e-12


def drop_low_variance(
    source: Source, columns: Columns, relevance: Relevance, min_variance: float | None
) -> dict[str, str]:
    """From each constant or near-constant column's name to the reason."""
    reasons = {
        column.name: "constant" if column.levels else "without values"
        for column in columns
        if column.kind == "constant"
    }
    varying = [column for column in columns if column.name not in reasons]
    if not varying or min_variance == 0:
        return reasons
    if min_variance is None:
        return reasons | _drop_dominated(source, varying, relevance)
    return reasons | _drop_below_variance(source, varying, min_variance)


def _drop_dominated(source: Source, columns: Columns, relevance: Relevance) -> dict[str, str]:
    """Columns in which one value has nearly every row. A rare flag that tells about the target stays."""
    suspects = _screen_dominated(source, columns) if isinstance(source, MemorySource) else columns
    if not suspects:
        return {}

    shares = zip(suspects, source.each_distribution(suspects, _modal_share), strict=True)
    dominated = {column: share for column, share in shares if share >= _DOMINANT_SHARE}
    strengths = relevance.strengths(list(dominated))
    return {
        column.name: f"near-constant: one value has {percent(share).text} of its rows"
        for (column, share), strength in zip(dominated.items(), strengths, strict=True)
        if not strength
    }


def _modal_share(_: Column, distribution: Distribution) -> float:
    return float(distribution.counts.max() / distribution.n) if distribution.n else 1.0


def _screen_dominated(source: MemorySource, columns: Columns) -> list[Column]:
    """The columns that one value may dominate. In most, the first rows change too often, sparing a sort."""
    rare_rows = (1 - _DOMINANT_SHARE) * source.rows
    most_changes = 2 * rare_rows + 1  # Each rare value makes at most two.
    screened_rows = min(int(_SCREENED_PER_RARE_ROW * rare_rows) + 2, source.rows)

    def count_changes(span: tuple[int, int]) -> Integers:
        block = source.table.batch(*span).block(columns)
        # Unlike !=, these are false beside a missing value.
        rises = block[:, 1:] > block[:, :-1]
        falls = block[:, 1:] < block[:, :-1]
        return (rises | falls).sum(axis=1)

    threads.in_threads(source.table.recoding, [column for column in columns if column.labelled])
    spans = threads.spans(screened_rows, _SCREEN_BATCH_ROWS)
    changes = reduce(np.add, threads.in_threads(count_changes, spans))
    return [column for column, count in zip(columns, changes, strict=True) if count <= most_changes]


def _drop_below_variance(source: Source, columns: Columns, least: float) -> dict[str, str]:
    variances = _scaled_variances(source, columns)
    reasons = {}
    for column in columns:
        if variances[column] < least * (1 - _ROUNDING):
            shown = number(variances[column], 3)
            reasons[column.name] = f"near-constant: its min-max scaled variance is {shown}, below {least:g}"
    return reasons


def _scaled_variances(source: Source, columns: Columns) -> dict[Column, float]:
    """Each column's population variance after min-max scaling, or its like for an unordered category."""
    variances: dict[Column, float] = {}
    if unordered := [column for column in columns if not column.has_numbers]:
        variances |= zip(unordered, source.each_distribution(unordered, _half_gini_impurity), strict=True)
    if ordered := [column for column in columns if column.has_numbers]:
        spread = spreads(source, ordered)
        ends = ranges(source, ordered)
        span = np.where(ends.low < ends.high, ends.high / spread.unit - ends.low / spread.unit, np.inf)
        variances |= zip(ordered, ((spread.sd(0) / span) ** 2).tolist(), strict=True)
    return variances


def _half_gini_impurity(_: Column, distribution: Distribution) -> float:
    """Half the chance that two rows differ. For two levels it is the variance of a 0/1 flag."""
    shares = distribution.counts / max(distribution.n, 1)
    return float(1 - shares @ shares) / 2
