"""Stores for PyArrow columns. Polars holds most types, and the others are converted first."""

import datetime
from typing import Any

import polars as pl
import pyarrow as pa
import pyarrow.compute as pc

from covary._data.column import MISSING
from covary._data.stores.base import Store, UnsupportedStore, category_store
from covary._data.stores.objects import object_store
from covary._data.stores.polars import polars_store
from covary._numeric.forks import check_polars_usable

_DAYS_A_MONTH = 30  # As SQL counts when it compares intervals.


def arrow_store(array: Any) -> Store:
    check_polars_usable()
    dtype = array.type
    if pa.types.is_run_end_encoded(dtype):
        return arrow_store(pc.run_end_decode(array))
    if pa.types.is_dictionary(dtype):
        return _dictionary_store(array)
    if pa.types.is_nested(dtype):
        return UnsupportedStore(len(array))
    if pa.types.is_interval(dtype):
        return object_store([span and _as_timedelta(span) for span in array.to_pylist()])
    if getattr(dtype, "extension_name", "") == "pandas.period":
        return object_store(array.to_pandas().dt.to_timestamp().tolist())
    if isinstance(dtype, pa.BaseExtensionType) or pa.types.is_decimal256(dtype):
        return object_store(array.to_pylist())
    if pa.types.is_timestamp(dtype) and dtype.tz:
        # Polars knows no zone such as +05:30, and a zone only labels the instants.
        store = polars_store(pl.Series(array.cast(pa.timestamp(dtype.unit))))
        store.zone = dtype.tz
        return store
    return polars_store(pl.Series(array))


def _dictionary_store(array: Any) -> Store:
    """Polars would drop the order of the levels, and take levels that are numbers for quantities."""
    whole = array.combine_chunks() if isinstance(array, pa.ChunkedArray) else array
    codes = whole.indices.cast(pa.int32()).fill_null(MISSING).to_numpy()
    return category_store(codes, whole.dictionary.to_pylist(), is_ordered=array.type.ordered)


def _as_timedelta(interval: Any) -> datetime.timedelta:
    days = interval.months * _DAYS_A_MONTH + interval.days
    return datetime.timedelta(days=days, microseconds=interval.nanoseconds // 1000)
