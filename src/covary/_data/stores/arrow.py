"""Stores for PyArrow columns. Polars holds most of them."""

from typing import Any

import pyarrow as pa

from covary._data.arrow_types import as_series
from covary._data.column import MISSING
from covary._data.stores.base import Store, UnsupportedStore, category_store
from covary._data.stores.objects import object_store
from covary._data.stores.polars import polars_store
from covary._numeric.forks import check_polars_usable


def arrow_store(array: Any) -> Store:
    check_polars_usable()
    dtype = array.type
    if pa.types.is_dictionary(dtype):
        return _dictionary_store(array)
    if pa.types.is_nested(dtype) and not pa.types.is_run_end_encoded(dtype):
        return UnsupportedStore(len(array))
    if getattr(dtype, "extension_name", "") == "pandas.period":
        return object_store(array.to_pandas().dt.to_timestamp().tolist())
    if isinstance(dtype, pa.BaseExtensionType) or pa.types.is_decimal256(dtype):
        return object_store(array.to_pylist())

    store = polars_store(as_series(array))
    store.zone = getattr(dtype, "tz", None)
    return store


def _dictionary_store(array: Any) -> Store:
    """Polars would drop the order of the levels, and take levels that are numbers for quantities."""
    whole = array.combine_chunks() if isinstance(array, pa.ChunkedArray) else array
    codes = whole.indices.cast(pa.int32()).fill_null(MISSING).to_numpy()
    return category_store(codes, whole.dictionary.to_pylist(), is_ordered=array.type.ordered)
