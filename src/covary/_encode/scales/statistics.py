"""The statistics that scales are fitted to, for many columns at once and in few passes."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial, reduce
from typing import NamedTuple, TypeVar

import numpy as np

from covary._data.column import Column, Columns
from covary._data.slabs import SLAB_CELLS
from covary._engine.memory import MemorySource
from covary._engine.source import Source
from covary._numeric import threads
from covary._numeric.arrays import Mask, Vector
from covary._numeric.quickselect import quantiles
from covary._summaries.distribution import Distribution
from covary._summaries.spreads import Ranges, Spreads

_QUARTILES = (0.25, 0.5, 0.75)
_COLUMNS_A_CELL = 64
"""Slabs are read where they lie, so in sizing a batch this many columns count as one."""

# A sum of squares is trusted if it is clear of underflow, of overflow, and of the rounding of the mean.
_LEAST_SQUARES = 1e-200
_MOST_SQUARES = 1e200
_LEAST_RELATIVE_VARIANCE = 1e-24


@dataclass(frozen=True, eq=False)
class Quartiles:
    n: Vector
    q1: Vector
    median: Vector
    q3: Vector
    rank_error: Vector


class ColumnShapes(NamedTuple):
    ranges: Ranges
    spreads: Spreads
    quartiles: Quartiles


AnyStatistics = TypeVar("AnyStatistics", Ranges, Spreads, Quartiles)
SlabSummary = TypeVar("SlabSummary", Ranges, Spreads)


def ranges(source: Source, columns: Columns) -> Ranges:
    """Each column's ends, in one pass."""
    return _fold_slabs(Ranges, source, columns)


def spreads(source: Source, columns: Columns) -> Spreads:
    """Each column's mean and spread, in one pass. Extreme or nearly constant ones take a careful second."""
    summary = _fold_slabs(Spreads, source, columns)
    with np.errstate(over="ignore", invalid="ignore"):
        least = _LEAST_SQUARES + _LEAST_RELATIVE_VARIANCE * summary.n * summary.origin**2
        is_trusted = (summary.squares > least) & (summary.squares < _MOST_SQUARES)
    if is_trusted.all():
        return summary

    untrusted = np.flatnonzero(~is_trusted).tolist()
    fields = np.array(_fields(summary))
    fields.T[untrusted] = source.each_distribution([columns[index] for index in untrusted], _spread_fields)
    return Spreads(*fields)


def quartiles(source: Source, columns: Columns) -> Quartiles:
    """Each column's quartiles. In memory they come from quickselect, which spares a sort."""
    if not isinstance(source, MemorySource):
        return shapes(source, columns).quartiles

    def quartile_fields(_: int, values: Vector) -> tuple[float, ...]:
        n, (q1, median, q3) = quantiles(values, _QUARTILES)
        return n, q1, median, q3, 0.0

    return Quartiles(*np.array(source.each_column(columns, quartile_fields, label="Finding quartiles")).T)


def shapes(source: Source, columns: Columns) -> ColumnShapes:
    """All three. Beyond memory, they come from the one pass that finds the distributions."""
    if isinstance(source, MemorySource):
        return ColumnShapes(ranges(source, columns), spreads(source, columns), quartiles(source, columns))

    def all_fields(column: Column, distribution: Distribution) -> list[tuple[float, ...]]:
        return [
            (distribution.low, distribution.high),
            _spread_fields(column, distribution),
            (distribution.n, *distribution.quantiles(_QUARTILES), distribution.rank_error),
        ]

    by_column = source.each_distribution(columns, all_fields)
    ends, sums, middles = (np.array(part).T for part in zip(*by_column, strict=True))
    return ColumnShapes(Ranges(*ends), Spreads(*sums), Quartiles(*middles))


def select_columns(statistics: AnyStatistics, keep: Mask) -> AnyStatistics:
    """The same statistics, of the columns to keep."""
    return type(statistics)(*(values[keep] for values in _fields(statistics)))


def _fields(statistics: Ranges | Spreads | Quartiles) -> list[Vector]:
    return list(vars(statistics).values())


def _spread_fields(_: Column, distribution: Distribution) -> tuple[float, ...]:
    """One column's entry in each field of Spreads."""
    moments = distribution.moments
    return moments.n, moments.origin, moments.offset, moments.m2, moments.unit


def _fold_slabs(summary: type[SlabSummary], source: Source, columns: Columns) -> SlabSummary:
    if (
        not isinstance(source, MemorySource)
        or source.rows * len(columns) <= SLAB_CELLS
        or source.table.is_strided(columns)
    ):
        return source.fold(partial(summary.of, columns), columns, width=1 + len(columns) // _COLUMNS_A_CELL)

    # Threads take turns at the GIL between slabs, so each gets a few columns in long runs.
    batches = [source.table.batch(*span) for span in threads.spans(source.rows, SLAB_CELLS)]

    def summarise(span: tuple[int, int]) -> list[Vector]:
        parts = [summary.of(columns[slice(*span)], batch) for batch in batches]
        return _fields(reduce(summary.merge, parts))

    column_spans = threads.spans(len(columns), max(SLAB_CELLS // source.rows, 1))
    return summary(*np.concatenate(threads.in_threads(summarise, column_spans, label="Reading"), axis=1))
