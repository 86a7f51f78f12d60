"""Which rows are held out together. Nothing here depends on the order of the rows."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from covary._data.column import Column
from covary._data.kinds.identifiers import FEWEST_ROWS, UNIQUE_SHARE
from covary._engine.source import Source
from covary._numeric.arrays import Integers, Mask, Vector
from covary.gam.data.rows import AdditiveRows, hash_rows

FOLDS = 5
_PERIODS = 30


@dataclass(frozen=True, eq=False)
class FoldGroups:
    """Rows that depend on each other, and so share a fold: clusters, or periods of time."""

    column: Column
    folds: Integers
    """The fold of each group."""
    period_starts: Vector | None = None

    @classmethod
    def of_clusters(cls, source: Source, name: str) -> FoldGroups:
        column = source.category(name)
        shuffled = np.random.default_rng(0).permutation(len(column.levels))
        return cls(column, shuffled % FOLDS)

    @classmethod
    def of_periods(cls, source: Source, column: Column) -> FoldGroups:
        """Each fold is one stretch of time, and the first to be held out is the latest."""
        (distribution,) = source.distributions([column])
        quantiles = distribution.quantiles(np.arange(1, _PERIODS) / _PERIODS)
        starts = np.unique(quantiles[quantiles > distribution.low]) - column.first_number
        latest_first = np.arange(len(starts) + 1)[::-1]
        return cls(column, latest_first * FOLDS // len(latest_first), starts)

    def of(self, values: Vector) -> Integers:
        """Each row's group, from its value in `column`."""
        if self.period_starts is None:
            return values.astype(np.intp)
        return self.period_starts.searchsorted(values, "right")


class FoldSplit(NamedTuple):
    training: AdditiveRows
    held_out: AdditiveRows


def split(rows: AdditiveRows, groups: FoldGroups | None, fold: int) -> FoldSplit:
    """One fold of a table that is all at hand. Without groups it is stratified by the target."""
    if groups is not None:
        held_out = rows.count * (groups.folds[rows.group] == fold)
    elif _repeats_are_copies(rows):
        held_out = rows.count * _dealt(replace(rows, count=np.ones(len(rows))), fold)
    else:
        held_out = _dealt(rows, fold)
    return FoldSplit(_with_counts(rows, rows.count - held_out), _with_counts(rows, held_out))


def in_first_fold(rows: AdditiveRows, groups: FoldGroups | None) -> Mask:
    """The held-out rows of a table that is seen in batches, where identical rows must share a fold."""
    folds = rows.group % FOLDS if groups is None else groups.folds[rows.group]
    return folds == 0


def count_records(rows: AdditiveRows) -> float:
    """The observations, with the copies of a record counted once."""
    return len(rows) if _repeats_are_copies(rows) else float(rows.count.sum())


def _repeats_are_copies(rows: AdditiveRows) -> bool:
    """Whether identical rows are one record entered again, which must not be predicted from itself.

    Where rows agree by chance, as in a table of a few categories, many also agree in all but their target.
    """
    if len(rows) < FEWEST_ROWS or rows.count.max() <= 1:
        return False
    keys = hash_rows(list(rows.values), [str(index) for index in range(len(rows.values))])
    return len(np.unique(keys)) >= UNIQUE_SHARE * len(rows)


def _dealt(rows: AdditiveRows, fold: int) -> Vector:
    """How many of each row's observations the fold gets, when all are dealt out in the target's order."""
    order = np.lexsort((rows.key, rows.target))
    rounds, remainder = np.divmod(np.cumsum(rows.count[order]), FOLDS)
    dealt_so_far = rounds + np.clip(remainder - fold, 0, 1)
    counts = np.empty(len(rows))
    counts[order] = np.diff(dealt_so_far, prepend=0)
    return np.minimum(counts, rows.count)


def _with_counts(rows: AdditiveRows, counts: Vector) -> AdditiveRows:
    return replace(rows, count=counts).take(np.flatnonzero(counts > 0))
