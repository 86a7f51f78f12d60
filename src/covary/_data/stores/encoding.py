"""Dictionary encodings: each row's index among a column's distinct values."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from covary._data.column import MISSING, Level
from covary._numeric.arrays import Array, Integers, Mask
from covary._numeric.sorting import tally

_DENSE_SPAN = 1 << 16  # Integers in a range this narrow are encoded by subtraction, without a sort.
_SPAN_A_ROW = 2  # So are those of a long column, in a range that grows with it.


class Encoding(NamedTuple):
    """A dictionary encoding."""

    codes: Integers
    """Each row's index among the levels, or MISSING."""
    levels: list[Level]
    """The distinct values, in any order."""


def used_labels(codes: Integers, levels: Sequence[Level]) -> Encoding:
    """The same labels without the levels that no row has."""
    is_used = np.zeros(len(levels) + 1, dtype=bool)  # MISSING indexes the spare last entry.
    is_used[codes] = True
    return _only_levels(codes, levels, is_used[:-1])


def without_blanks(labels: Encoding) -> Encoding:
    """Text that is empty or only spaces is missing, as it is in a file."""
    is_filled = [not isinstance(level, str) or bool(level.strip()) for level in labels.levels]
    return labels if all(is_filled) else _only_levels(*labels, np.array(is_filled))


def _only_levels(codes: Integers, levels: Sequence[Level], is_kept: Mask) -> Encoding:
    recoding = np.append(np.where(is_kept, np.cumsum(is_kept) - 1, MISSING), MISSING).astype(np.int32)
    return Encoding(recoding[codes], [levels[index] for index in np.flatnonzero(is_kept).tolist()])


def encode_present(values: Array) -> Encoding:
    if values.dtype.kind == "b":
        return used_labels(values.view(np.uint8), [False, True])
    if values.dtype.kind in "iu" and len(values):
        low, high = int(values.min()), int(values.max())
        if high - low < max(_DENSE_SPAN, _SPAN_A_ROW * len(values)) and high < 2**63:
            offsets = np.subtract(values, low, dtype=np.int64, casting="unsafe")
            return used_labels(offsets, range(low, high + 1))

    codes = np.empty(len(values), np.int32)
    tallied = tally(values, codes) if values.dtype.kind == "f" else None
    if tallied:
        distinct = tallied[0]
    else:
        distinct, codes[:] = np.unique(values, return_inverse=True)

    if values.dtype.kind == "M":
        distinct = distinct.astype("datetime64[us]")
    return Encoding(codes, distinct.tolist())
