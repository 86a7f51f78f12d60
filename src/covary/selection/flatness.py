"""Columns that hardly vary, by rules that units cannot change."""

from __future__ import annotations

from functools import reduce

import numpy as np

from covary._data.column import Column, Columns
from covary._display.blocks import number, percent
from covary._encode.scales.statistics import ranges, spreads
from covary._engine.memory import MemorySource
from covary._engine.source import Source
from covary._numeric import threads
from covary._summaries.distribution import Distribution
from covary.selection.closeness import Relevance

DOMINANT = 0.99


def flat(
    source: Source, columns: Columns, min_variance: float | None, relevance: Relevance
) -> dict[str, str]:
    """From each constant or near-constant column to the reason."""
    reasons = {c.name: "constant" if c.levels else "without values" for c in columns if c.kind == "constant"}
    if not (varying := [column for column in columns if column.name not in reasons]) or min_variance == 0:
        return reasons
    if min_variance is None:
        return reasons | _dominated(source, varying, relevance)
    return reasons | _below_variance(source, varying, min_variance)


def _dominated(source: Source, columns: Columns, relevance: Relevance) -> dict[str, str]:
    """Columns in which one value has nearly every row. A rare flag that tells about the target stays."""
    doubtful = _may_be_dominated(source, columns) if isinstance(source, MemorySource) else columns
    if not doubtful:
        return {}
    shares = source.each_distribution(doubtful, lambda _, seen: _top_share(seen))
    found = {column: share for column, share in zip(doubtful, shares, strict=True) if share >= DOMINANT}
    return {
        column.name: f"near-constant: one value has {percent(share).text} of its rows"
        for (column, share), strength in zip(found.items(), relevance.of(list(found)), strict=True)
        if not strength
    }


def _top_share(seen: Distribution) -> float:
    return float(seen.counts.max() / seen.n) if seen.n else 1.0


def _may_be_dominated(source: MemorySource, columns: Columns) -> list[Column]:
    """Spare a sort: the first rows often hold more changes of value than a dominated column could."""
    rare = (1 - DOMINANT) * source.rows
    stop = min(int(8 * rare) + 2, source.rows)

    def changes(span: tuple[int, int]) -> np.ndarray:
        block = source.table.batch(*span).block(columns)
        return ((block[:, 1:] > block[:, :-1]) | (block[:, 1:] < block[:, :-1])).sum(axis=1)

    # Each rare value makes at most two changes.
    threads.in_threads(source.table.recoding, [column for column in columns if column.labelled])
    counts = reduce(np.add, threads.in_threads(changes, threads.spans(stop, 2048)))
    return [column for column, count in zip(columns, counts, strict=True) if count <= 2 * rare + 1]


def _below_variance(source: Source, columns: Columns, least: float) -> dict[str, str]:
    """Columns whose variance after min-max scaling is below `least`."""
    unordered = [column for column in columns if not column.has_numbers]
    numbers = [column for column in columns if column.has_numbers]
    variances = (
        dict(zip(unordered, source.each_distribution(unordered, _impurity), strict=True)) if unordered else {}
    )
    if numbers:
        seen, ends = spreads(source, numbers), ranges(source, numbers)
        span = np.where(ends.low < ends.high, ends.high / seen.unit - ends.low / seen.unit, np.inf)
        variances |= zip(numbers, ((seen.sd(0) / span) ** 2).tolist(), strict=True)
    return {
        column.name: f"near-constant: its min-max scaled variance is {number(variance, 3)}, below {least:g}"
        for column in columns
        if (variance := variances[column]) < least * (1 - 1e-12)
    }


def _impurity(_: Column, seen: Distribution) -> float:
    """Half the chance that two rows differ. For two levels it is the variance of a 0/1 flag."""
    shares = seen.counts / max(seen.n, 1)
    return float(1 - shares @ shares) / 2
