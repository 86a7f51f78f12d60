"""Stores for lists and for arrays of Python objects, typed by what they hold."""

import datetime
import decimal
import numbers
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from itertools import compress
from typing import Any

import numpy as np

from covary._data.column import MISSING
from covary._data.stores.base import ArrayStore, ConvertedStore, LabelStore, Store, UnsupportedStore
from covary._numeric.arrays import Array, Integers

_NESTED = list | tuple | set | frozenset | dict | bytes | complex | np.ndarray
_DAY = datetime.timedelta(days=1)
_MOST_DAYS = 10**8
_LARGEST_FLOAT = int(np.finfo(np.float64).max)


def array_store(values: Array) -> Store:
    """The store for a flat NumPy array of any type."""
    if isinstance(values, np.ma.MaskedArray):
        if values.dtype.kind in "fiub":
            return ArrayStore(values.data, np.ma.getmaskarray(values))
        return object_store(values.tolist())
    if values.dtype.kind in "fiubmM":
        return ArrayStore(values)
    return object_store(values.tolist()) if values.dtype.kind in "OUT" else UnsupportedStore(len(values))


def object_store(values: Sequence[Any]) -> Store:
    """The store for Python objects: numbers or dates if all are, and otherwise labels."""
    types = set(map(type, values))
    if any(issubclass(value_type, _NESTED) for value_type in types):
        return UnsupportedStore(len(values))
    if types <= {int, float}:
        with suppress(OverflowError):
            return ArrayStore(np.array(values, dtype=np.int64 if types == {int} else np.float64))

    indices: dict[Any, int] = {}
    try:
        codes = np.array([indices.setdefault(value, len(indices)) for value in values], dtype=np.int32)
    except TypeError:
        return UnsupportedStore(len(values))
    return decoded_store(codes, list(indices))


def decoded_store(codes: Integers, distinct: list[Any]) -> Store:
    """The store for rows that point at distinct objects of any types."""
    if all(type(value) is str for value in distinct) and distinct:
        return LabelStore(codes, distinct)
    if any(isinstance(value, _NESTED) for value in distinct):
        return UnsupportedStore(len(codes))

    is_missing = np.array([*map(_is_missing, distinct), True])  # MISSING indexes the last entry.
    present = list(compress(distinct, ~is_missing))
    codes = np.where(is_missing, MISSING, np.cumsum(~is_missing) - 1)[codes]

    typed = _as_typed_array(present)
    if typed is None:
        return _text_store(codes, present)
    if typed.dtype.kind == "O":
        floats = np.array([*typed, np.nan], np.float64)[codes]
        return ConvertedStore("integer", floats, partial(LabelStore, codes, typed.tolist()))
    if typed.dtype.kind in "fmM":
        null = np.array(["nan" if typed.dtype.kind == "f" else "NaT"], typed.dtype)
        store = ArrayStore(np.append(typed, null)[codes])
        store.zone = _shared_zone(present) if store.storage == "datetime" else None
        if present and all(isinstance(value, datetime.time) for value in present):
            store.span = "time of day"
        return store
    missing = codes == MISSING
    return ArrayStore(typed[codes], missing if missing.any() else None)


def _text_store(codes: Integers, distinct: list[Any]) -> Store:
    """Objects that print alike are one level."""
    indices: dict[str, int] = {}
    recoding = np.array([*(indices.setdefault(str(value), len(indices)) for value in distinct), MISSING])
    return LabelStore(recoding[codes], list(indices))


def _is_missing(value: Any) -> bool:
    # pandas' NA refuses to be compared, and NaN and NaT differ from themselves.
    return value is None or type(value).__name__ == "NAType" or bool(value != value)


def _as_typed_array(values: list[Any]) -> Array | None:
    """The values as a typed array, or None if they can only be labels. Wide integers stay objects."""

    def all_are(*types: type) -> bool:
        return all(isinstance(value, types) for value in values)

    if not values:
        return np.empty(0)
    if all_are(bool, np.bool_):
        return np.array(values, dtype=bool)
    if all_are(datetime.timedelta, datetime.time, np.timedelta64):
        return _as_durations(values)
    if all_are(datetime.date, np.datetime64):
        return np.array([_in_utc(value) for value in values], dtype="datetime64[us]")
    if all(map(_is_integer, values)):
        integers = list(map(int, values))
        largest = max(map(abs, integers))
        if largest <= _LARGEST_FLOAT:
            return np.array(integers, dtype=np.int64 if largest < 2**63 else object)
    if all_are(numbers.Real, decimal.Decimal, np.bool_):
        with suppress(OverflowError):
            return np.array(values, dtype=np.float64)
    return None


def _is_integer(value: Any) -> bool:
    if isinstance(value, decimal.Decimal):
        return value.as_tuple().exponent == 0
    return isinstance(value, numbers.Integral)


def _as_durations(values: list[Any]) -> Array:
    """A time of day counts from midnight. NumPy would wrap a span round that is too long for microseconds."""
    spans = [_since_midnight(value) if isinstance(value, datetime.time) else value for value in values]
    is_too_long = any(isinstance(span, datetime.timedelta) and abs(span.days) > _MOST_DAYS for span in spans)
    return np.array([span / _DAY for span in spans]) if is_too_long else np.array(spans, "timedelta64[us]")


def _since_midnight(time: datetime.time) -> datetime.timedelta:
    return datetime.datetime.combine(datetime.date.min, time, tzinfo=None) - datetime.datetime.min


def _in_utc(moment: Any) -> Any:
    if getattr(moment, "tzinfo", None) is None:
        return moment
    # In NumPy, as the last moment of 9999 in one zone is past Python's range in UTC.
    return np.datetime64(moment.replace(tzinfo=None), "us") - np.timedelta64(moment.utcoffset(), "us")


def _shared_zone(moments: list[Any]) -> str | None:
    names = {zone_name(getattr(moment, "tzinfo", None)) for moment in moments}
    return names.pop() if len(names) == 1 else "UTC"


def zone_name(zone: datetime.tzinfo | None) -> str | None:
    """As Arrow writes it: 'Asia/Tokyo' or '+05:30'. A zone with neither a name nor one offset is 'UTC'."""
    if zone is None:
        return None
    if name := getattr(zone, "key", None) or getattr(zone, "zone", None):
        return str(name)
    return datetime.time(tzinfo=zone).isoformat()[-6:] if zone.utcoffset(None) else "UTC"
