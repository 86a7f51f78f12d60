"""Sums of columns within levels that may far outnumber a batch's rows, and the way back to the rows."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from covary._numeric.arrays import Integers, Matrix, read_only
from covary._numeric.jit import kernel

_ROWS_A_LEVEL = 4
"""A merge copies the table to add rows to it, so it waits for this many."""


class _Rows(NamedTuple):
    codes: Integers
    values: Matrix


@dataclass(frozen=True, eq=False)
class LevelTotals:
    """Rows wait until they outnumber the levels, as a table for each batch would cost batches × levels."""

    n_levels: int
    table: Matrix | None
    waiting: tuple[_Rows, ...]

    @classmethod
    def of(cls, n_levels: int, codes: Integers, values: Matrix) -> LevelTotals:
        """`codes` is absorbed columns × rows, and `values`, which are already weighted, columns × rows."""
        return cls(n_levels, None, (_Rows(codes, values),))._settled(n_levels)

    def merge(self, other: LevelTotals) -> LevelTotals:
        if self.table is None or other.table is None:
            table = other.table if self.table is None else self.table
        else:
            table = self.table + other.table
        merged = LevelTotals(self.n_levels, table, self.waiting + other.waiting)
        return merged._settled(_ROWS_A_LEVEL * self.n_levels)

    def sums(self) -> Matrix:
        """Columns × levels."""
        if self.table is None:
            table = np.zeros((len(self.waiting[0].values), self.n_levels))
        else:
            table = self.table.copy()
        for codes, values in self.waiting:
            _add_by_level(read_only(codes), read_only(values), table)
        return table

    def _settled(self, least_rows: int) -> LevelTotals:
        if sum(rows.codes.shape[1] for rows in self.waiting) < least_rows:
            return self
        return LevelTotals(self.n_levels, self.sums(), ())


def subtract_effects(codes: Integers, effects: Matrix, values: Matrix) -> None:
    """From each row of `values` (columns × rows), take the `effects` (columns × levels) of its levels."""
    _subtract_by_level(read_only(codes), read_only(effects), values)


@kernel
def _add_by_level(codes: Integers, values: Matrix, table: Matrix) -> None:
    for levels in codes:
        for column in range(len(values)):
            sums = table[column]
            addends = values[column]
            for row in range(len(levels)):
                sums[np.uint32(levels[row])] += addends[row]


@kernel
def _subtract_by_level(codes: Integers, effects: Matrix, values: Matrix) -> None:
    for levels in codes:
        for column in range(len(values)):
            by_level = effects[column]
            remainders = values[column]
            for row in range(len(levels)):
                remainders[row] -= by_level[np.uint32(levels[row])]
