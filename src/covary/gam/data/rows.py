"""A table's rows as plain arrays, and a hash of each that follows only its values."""

from __future__ import annotations

import zlib
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from covary._data.column import MISSING, UNSEEN, Columns
from covary._data.table import Batch
from covary._numeric.arrays import Array, Integers, Matrix, Vector

UNSEEN_VALUE = -np.inf
"""Stands for a label that is not among its column's levels. A table may hold no infinity of its own."""

BUCKETS = 256
"""Robust errors sum the scores within this many buckets of rows, however many rows or clusters there are."""

_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)
_HALF_WORD = np.uint64(32)


@dataclass(frozen=True, eq=False, kw_only=True)
class AdditiveRows:
    values: Matrix
    """Columns × rows, from `read_values`."""
    target: Vector
    """A number, or a class's code."""
    weight: Vector
    count: Vector
    """How many identical observations the row stands for."""
    key: Array
    group: Integers
    """Rows of one group may depend on each other. Without clusters, it is a bucket of unrelated rows."""
    offset: Vector
    """Added to the linear predictor. It is 0 unless other classes compete for the row."""

    def __len__(self) -> int:
        return len(self.target)

    @property
    def mass(self) -> Vector:
        return self.weight * self.count

    def take(self, indices: Integers) -> AdditiveRows:
        return AdditiveRows(**{name: array.take(indices, axis=-1) for name, array in vars(self).items()})

    @staticmethod
    def joined(parts: Sequence[AdditiveRows]) -> AdditiveRows:
        names = vars(parts[0])
        return AdditiveRows(
            **{name: np.concatenate([vars(part)[name] for part in parts], axis=-1) for name in names}
        )


def read_values(batch: Batch, columns: Columns) -> Matrix:
    """Columns × rows of numbers or level codes, with NaN where missing and UNSEEN_VALUE for a new label."""
    values = batch.block(columns)
    for row, column in zip(values, columns, strict=True):
        if column.labelled:
            codes = batch.codes(column)
            row[:] = codes
            row[codes == MISSING] = np.nan
            row[codes == UNSEEN] = UNSEEN_VALUE
    return values


def hash_rows(values: Sequence[Vector], names: Sequence[str]) -> Array:
    """A 64-bit key for each row, which is the same in any order of the rows or of the named columns."""
    keys = np.zeros(len(values[0]), np.uint64)
    for column, name in zip(values, names, strict=True):
        canonical = column + 0.0  # −0 becomes 0.
        canonical[np.isnan(column)] = np.nan
        bits = canonical.view(np.uint64)
        bits += np.uint64(zlib.crc32(name.encode(errors="replace")))
        keys += _scramble(_scramble(bits))
    return _scramble(keys)


def _scramble(bits: Array) -> Array:
    """Multiply and xor-shift, in place."""
    bits *= _MULTIPLIER
    bits ^= bits >> _HALF_WORD
    return bits
