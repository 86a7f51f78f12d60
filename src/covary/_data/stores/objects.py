"""Stores for lists and for arrays of Python objects, typed by what they hold."""

import datetime
import decimal
import numbers
from collections.abc import Sequence
from typing import Any

import numpy as np

from covary._data.column import MISSING
from covary._data.stores.base import ArrayStore, LabelStore, Store, UnsupportedStore
from covary._numeric.arrays import Array, Integers

_NESTED = list | tuple | set | frozenset | dict | bytes | complex | np.ndarray


def array_store(values: Array) -> Store:
    if isinstance(values, np.ma.MaskedArray):
        if values.dtype.kind in "fiub":
            return ArrayStore(values.data, np.ma.getmaskarray(values))
        return object_store(values.tolist())
    if values.dtype.kind in "fiubmM":
        return ArrayStore(values)
    return object_store(values.tolist()) if values.dtype.kind in "OUT" else UnsupportedStore(len(values))


def object_store(values: Sequence[Any]) -> Store:
    types = set(map(type, values))
    if any(issubclass(kind, _NESTED) for kind in types):
        return UnsupportedStore(len(values))
    if types <= {int, float}:
        try:
            return ArrayStore(np.array(values, dtype=np.int64 if types == {int} else np.float64))
        except OverflowError:
            pass
    places: dict[Any, int] = {}
    try:
        codes = np.array([places.setdefault(value, len(places)) for value in values], dtype=np.int32)
    except TypeError:
        return UnsupportedStore(len(values))
    return decoded_store(codes, list(places))


def decoded_store(codes: Integers, distinct: list[Any]) -> Store:
    """The store for rows that point at distinct objects of any types."""
    if all(type(value) is str for value in distinct) and distinct:
        return LabelStore(codes, distinct)
    if any(isinstance(value, _NESTED) for value in distinct):
        return UnsupportedStore(len(codes))
    is_gap = np.array([*map(_is_gap, distinct), True])
    present = [value for value, gap in zip(distinct, is_gap, strict=False) if not gap]
    places = np.where(is_gap, MISSING, np.cumsum(~is_gap) - 1)[codes]
    typed = _typed(present)
    if typed is None:
        levels: dict[str, int] = {}
        merged = np.array([*(levels.setdefault(str(value), len(levels)) for value in present), MISSING])
        return LabelStore(merged[places], list(levels))
    if typed.dtype.kind in "fmM":
        return ArrayStore(
            np.append(typed, np.array(["nan" if typed.dtype.kind == "f" else "NaT"], typed.dtype))[places]
        )
    return ArrayStore(typed[places], places < 0 if (places < 0).any() else None)


def _is_gap(value: Any) -> bool:
    # pandas' NA refuses to be compared, and NaN and NaT differ from themselves.
    return value is None or type(value).__name__ == "NAType" or bool(value != value)


def _typed(values: list[Any]) -> Array | None:
    """The values as a typed array, or None if they can only be labels."""

    def all_are(*types: type) -> bool:
        return all(isinstance(value, types) for value in values)

    if not values:
        return np.empty(0)
    if all_are(bool, np.bool_):
        return np.array(values, dtype=bool)
    if all_are(datetime.timedelta, np.timedelta64):
        return np.array(values, dtype="timedelta64[us]")
    if all_are(datetime.date, np.datetime64):
        return np.array([_in_utc(value) for value in values], dtype="datetime64[us]")
    if all_are(numbers.Integral) and max(map(abs, values)) < 2**63:
        return np.array(values, dtype=np.int64)
    if all_are(numbers.Real, decimal.Decimal, np.bool_):
        try:
            return np.array(values, dtype=np.float64)
        except OverflowError:
            return None
    return None


def _in_utc(moment: Any) -> Any:
    return moment.astimezone(datetime.UTC).replace(tzinfo=None) if getattr(moment, "tzinfo", None) else moment
