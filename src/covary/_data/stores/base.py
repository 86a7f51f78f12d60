"""One column's values, whichever library holds them. Nothing is copied until it is asked for."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import filterfalse, islice
from typing import Any, TypeAlias

import numpy as np

from covary._data.column import EXACT_INTEGERS, MISSING, Level, Span, Storage
from covary._data.spellings import PLAIN_NUMBER, Spelling, number_of, spelling_of
from covary._data.stores.encoding import Encoding, encode_present, used_labels, without_blanks
from covary._numeric.arrays import Array, Integers, Vector
from covary._numeric.once import once

LEVELS_A_RUN = 1 << 12
_STORAGE_OF_DTYPE: dict[str, Storage] = {
    "f": "float",
    "m": "float",
    "i": "integer",
    "u": "integer",
    "b": "boolean",
    "M": "datetime",
}


class Store:
    """A subclass supplies those of the methods that raise NotImplementedError which its storage allows."""

    storage: Storage
    order: tuple[Level, ...] = ()
    """The order that the library declares, as for an ordered Categorical or an Enum."""
    is_category = False
    """Whether the library declares the values to be labels, whatever they spell."""
    span: Span | None = None
    zone: str | None = None

    def __len__(self) -> int:
        raise NotImplementedError

    def view(self) -> Array | None:
        """The numbers as an array, if they can be had without a copy."""
        return None

    def numbers(self, start: int, stop: int) -> Vector:
        """Floats with NaN where missing. A datetime is in days since 1970, and text is what it spells."""
        return self._level_numbers[self.labels.codes[start:stop]]

    @once
    def _level_numbers(self) -> Vector:
        return np.array([*map(number_of, self.labels.levels), np.nan])  # MISSING indexes the last entry.

    @once
    def spelling(self) -> Spelling:
        """All that the labels spell. It stops at the first word, which rules out numbers."""
        has_plain_numbers, others = self._beside_plain_numbers()
        found = Spelling.NUMBER if has_plain_numbers else Spelling.NOTHING
        for spelling in map(spelling_of, others):
            if spelling is Spelling.WORD:
                return spelling
            found |= spelling
        return found

    def _beside_plain_numbers(self) -> tuple[bool, list[str]]:
        """Whether any label is plainly a number, and the others, which need a closer look."""
        levels = self.levels()
        others = list(filterfalse(PLAIN_NUMBER.fullmatch, map(str, levels)))
        return len(others) < len(levels), others

    def take(self, rows: Integers | slice) -> Store:
        raise NotImplementedError

    def _encode(self) -> Encoding:
        raise NotImplementedError

    @once
    def labels(self) -> Encoding:
        return self._encode()

    @property
    def is_encoded(self) -> bool:
        """Whether `labels` has been worked out."""
        return "labels" in vars(self)

    def count_labels(self) -> tuple[int, int]:
        """How many values are present, and how many are distinct."""
        codes, levels = self.labels
        return int(np.count_nonzero(codes >= 0)), len(levels)

    def levels(self) -> list[Level]:
        """The distinct values, in any order."""
        return self.labels.levels

    def joined_levels(self) -> Iterator[str]:
        """`levels` as `joined_in_runs` gives them. Nothing is done until they are read."""
        yield from joined_in_runs(self.levels())

    def level_counts(self) -> Integers:
        """How many rows each of `levels` has."""
        codes, levels = self.labels
        return np.bincount(np.add(codes, 1, dtype=np.intp), minlength=len(levels) + 1)[1:]


StoreMaker: TypeAlias = Callable[[], Store]


class ArrayStore(Store):
    """A NumPy array of numbers, Booleans, datetimes or durations, with an optional mask of missing values."""

    def __init__(self, values: Array, missing: Array | None = None) -> None:
        self.values = values
        self.missing = missing
        self.storage = _STORAGE_OF_DTYPE[values.dtype.kind]
        self.span = "duration" if values.dtype.kind == "m" else None

    def __len__(self) -> int:
        return len(self.values)

    def view(self) -> Array | None:
        return self.values if self.missing is None and self.values.dtype.kind not in "mM" else None

    def numbers(self, start: int, stop: int) -> Vector:
        values = self.values[start:stop]
        if values.dtype.kind == "M":
            values = values - np.datetime64(0, "D")
        if values.dtype.kind == "m":
            values = values / np.timedelta64(1, "D")
        values = np.asarray(values, dtype=np.float64)
        return values if self.missing is None else np.where(self.missing[start:stop], np.nan, values)

    def take(self, rows: Integers | slice) -> Store:
        # Many rows of a strided column are found sooner in a plain copy of it.
        is_many = not isinstance(rows, slice) and 4 * len(rows) > len(self)
        values = np.ascontiguousarray(self.values) if is_many else self.values
        return ArrayStore(values[rows], None if self.missing is None else self.missing[rows])

    def _encode(self) -> Encoding:
        values = self.numbers(0, len(self)) if self.storage == "float" else self.values
        missing = np.isnan(values) if values.dtype.kind in "fM" else self.missing
        if missing is None or not missing.any():
            codes, levels = encode_present(values)
        else:
            codes = np.full(len(values), MISSING, dtype=np.int32)
            codes[~missing], levels = encode_present(values[~missing])
        return Encoding(codes, list(map(whole_if_possible, levels)) if self.storage == "float" else levels)


class ConvertedStore(Store):
    """Another store's numbers, kept as floats. Its labels are still the other's, and so are exact."""

    def __init__(self, storage: Storage, values: Vector, original: StoreMaker) -> None:
        self.storage = storage
        self.values = values
        self.original = original

    def __len__(self) -> int:
        return len(self.values)

    def view(self) -> Array | None:
        return self.values

    def numbers(self, start: int, stop: int) -> Vector:
        return self.values[start:stop]

    def take(self, rows: Integers | slice) -> Store:
        return ConvertedStore(self.storage, self.values[rows], partial(take_from, self.original, rows))

    def _encode(self) -> Encoding:
        return self.original().labels


class LabelStore(Store):
    """Text or other labels that are already encoded."""

    storage: Storage = "text"

    def __init__(self, codes: Integers, levels: Sequence[Level], order: tuple[Level, ...] = ()) -> None:
        self.codes = codes
        self._levels = levels
        self.order = order

    def __len__(self) -> int:
        return len(self.codes)

    def take(self, rows: Integers | slice) -> Store:
        return LabelStore(self.codes[rows], self._levels, self.order)

    def _encode(self) -> Encoding:
        return without_blanks(used_labels(self.codes, self._levels))


def category_store(codes: Integers, categories: Iterable[Any], *, is_ordered: bool) -> Store:
    """For a pandas Categorical or an Arrow dictionary, in which the same category may come twice."""
    indices: dict[Level, int] = {}
    recoding = [
        MISSING if category is None else indices.setdefault(_as_level(category), len(indices))
        for category in categories
    ]
    if len(indices) < len(recoding):
        codes = np.array([*recoding, MISSING], np.int32)[codes]

    store = LabelStore(codes, list(indices), tuple(indices) if is_ordered else ())
    store.is_category = True
    return store


def _as_level(category: Any) -> Level:
    return whole_if_possible(category) if isinstance(category, str | int | float) else str(category)


class UnsupportedStore(Store):
    """Lists, bytes and the like. They are passed through, and never analysed."""

    storage: Storage = "unsupported"

    def __init__(self, rows: int) -> None:
        self.rows = rows

    def __len__(self) -> int:
        return self.rows

    def take(self, rows: Integers | slice) -> Store:
        return UnsupportedStore(count_taken(self.rows, rows))


def count_taken(total: int, rows: Integers | slice) -> int:
    return len(range(total)[rows] if isinstance(rows, slice) else rows)


def take_from(make_store: StoreMaker, rows: Integers | slice) -> Store:
    return make_store().take(rows)


def joined_in_runs(levels: Iterable[Level]) -> Iterator[str]:
    """The levels as text, a run of them at a time with spaces between."""
    texts = map(str, levels)
    while run := list(islice(texts, LEVELS_A_RUN)):
        yield " ".join(run)


def whole_if_possible(value: Any) -> Any:
    """2.0 and 2 are one level, and it prints as 2."""
    if isinstance(value, float) and value.is_integer() and abs(value) < EXACT_INTEGERS:
        return int(value)
    return value
