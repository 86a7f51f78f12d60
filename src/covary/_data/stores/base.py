"""One column's values, whichever library holds them. Nothing is copied until it is asked for."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from covary._data.column import MISSING, Level, Storage
from covary._numeric.arrays import Array, Integers, Vector
from covary._numeric.once import once
from covary._numeric.sorting import tally

_DENSE_SPAN = 1 << 16


class Store:
    storage: Storage
    order: tuple[Level, ...] = ()
    """The order that the library declares, as for an ordered Categorical or an Enum."""

    def __len__(self) -> int:
        raise NotImplementedError

    def view(self) -> Array | None:
        """The numbers as an array, if they can be had without a copy."""
        return None

    def numbers(self, start: int, stop: int) -> Vector:
        """Floats with NaN for gaps. A datetime is in days since 1970."""
        raise NotImplementedError

    def take(self, rows: Integers | slice) -> Store:
        raise NotImplementedError

    def _encode(self) -> tuple[Integers, list[Level]]:
        raise NotImplementedError

    @once
    def labels(self) -> tuple[Integers, list[Level]]:
        """Each row's place among the distinct values (GAP if missing), and those values in any order."""
        return self._encode()

    def count_labels(self) -> tuple[int, int]:
        """How many values are present, and how many are distinct."""
        codes, levels = self.labels
        return int(np.count_nonzero(codes >= 0)), len(levels)

    def levels(self) -> list[Level]:
        """The distinct values, in any order."""
        return self.labels[1]

    def level_counts(self) -> Integers:
        """How many rows each of `levels` has."""
        codes, levels = self.labels
        return np.bincount(np.add(codes, 1, dtype=np.intp), minlength=len(levels) + 1)[1:]


class ArrayStore(Store):
    """A NumPy array of numbers, Booleans, datetimes or durations, with an optional mask of gaps."""

    def __init__(self, values: Array, gaps: Array | None = None) -> None:
        self.values, self.gaps = values, gaps
        self.storage = _STORAGE_OF_DTYPE[values.dtype.kind]

    def __len__(self) -> int:
        return len(self.values)

    def view(self) -> Array | None:
        return self.values if self.gaps is None and self.values.dtype.kind not in "mM" else None

    def numbers(self, start: int, stop: int) -> Vector:
        values = self.values[start:stop]
        if values.dtype.kind == "M":
            values = values - np.datetime64(0, "D")
        if values.dtype.kind == "m":
            values = values / np.timedelta64(1, "D")
        values = np.asarray(values, dtype=np.float64)
        return values if self.gaps is None else np.where(self.gaps[start:stop], np.nan, values)

    def take(self, rows: Integers | slice) -> Store:
        # Many rows of a strided column are found sooner in a plain copy of it.
        is_many = not isinstance(rows, slice) and 4 * len(rows) > len(self)
        values = np.ascontiguousarray(self.values) if is_many else self.values
        return ArrayStore(values[rows], None if self.gaps is None else self.gaps[rows])

    def _encode(self) -> tuple[Integers, list[Level]]:
        values = self.numbers(0, len(self)) if self.storage == "float" else self.values
        gaps = np.isnan(values) if values.dtype.kind in "fM" else self.gaps
        if gaps is None or not gaps.any():
            return _distinct(values)
        codes = np.full(len(values), MISSING, dtype=np.int32)
        codes[~gaps], levels = _distinct(values[~gaps])
        return codes, levels


class HeldStore(Store):
    """Another store's numbers, kept as floats so that many passes convert them once."""

    def __init__(self, storage: Storage, values: Vector, original: Callable[[], Store]) -> None:
        self.storage, self.values, self.original = storage, values, original

    def __len__(self) -> int:
        return len(self.values)

    def view(self) -> Array | None:
        return self.values

    def numbers(self, start: int, stop: int) -> Vector:
        return self.values[start:stop]

    def take(self, rows: Integers | slice) -> Store:
        return HeldStore(self.storage, self.values[rows], partial(taken, self.original, rows))

    def _encode(self) -> tuple[Integers, list[Level]]:
        return self.original().labels


def count_taken(total: int, rows: Integers | slice) -> int:
    return len(range(total)[rows] if isinstance(rows, slice) else rows)


def taken(make: Callable[[], Store], rows: Integers | slice) -> Store:
    return make().take(rows)


class LabelStore(Store):
    """Text or other labels that are already encoded."""

    storage: Storage = "text"

    def __init__(self, codes: Integers, levels: Sequence[Level], order: tuple[Level, ...] = ()) -> None:
        self.codes, self._levels, self.order = codes, levels, order

    def __len__(self) -> int:
        return len(self.codes)

    def take(self, rows: Integers | slice) -> Store:
        return LabelStore(self.codes[rows], self._levels, self.order)

    def _encode(self) -> tuple[Integers, list[Level]]:
        return used_labels(self.codes, self._levels)


class UnsupportedStore(Store):
    """Lists, bytes and the like. They are passed through, and never analysed."""

    storage: Storage = "unsupported"

    def __init__(self, rows: int) -> None:
        self.rows = rows

    def __len__(self) -> int:
        return self.rows

    def take(self, rows: Integers | slice) -> Store:
        return UnsupportedStore(count_taken(self.rows, rows))


_STORAGE_OF_DTYPE: dict[str, Storage] = {
    "f": "float",
    "m": "float",
    "i": "integer",
    "u": "integer",
    "b": "boolean",
    "M": "datetime",
}


def used_labels(codes: Integers, levels: Any) -> tuple[Integers, list[Level]]:
    """The same labels without the levels that no row has."""
    used = np.zeros(len(levels) + 1, dtype=bool)
    used[codes] = True
    places = np.append(np.cumsum(used[:-1]) - 1, MISSING).astype(np.int32)
    return places[codes], [levels[place] for place in np.flatnonzero(used[:-1]).tolist()]


def whole_if_possible(value: Any) -> Any:
    """2.0 and 2 are one level, and it prints as 2."""
    return int(value) if isinstance(value, float) and value.is_integer() and abs(value) < 2**53 else value


def _distinct(values: Array) -> tuple[Integers, list[Level]]:
    if values.dtype.kind == "b":
        return used_labels(values.view(np.uint8), [False, True])
    if values.dtype.kind in "iu" and len(values):
        low, high = int(values.min()), int(values.max())
        if high - low < _DENSE_SPAN and high < 2**63:
            return used_labels(
                np.subtract(values, low, dtype=np.int64, casting="unsafe"), range(low, high + 1)
            )
    codes = np.empty(len(values), np.int32)
    if values.dtype.kind == "f" and (tallied := tally(values, codes)):
        distinct = tallied[0]
    else:
        distinct, codes[:] = np.unique(values, return_inverse=True)
    if values.dtype.kind == "M":
        distinct = distinct.astype("datetime64[us]")
    return codes, [whole_if_possible(value) for value in distinct.tolist()]
