"""Stores for pandas columns."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from covary._data.column import Storage
from covary._data.stores.base import (
    ArrayStore,
    LabelStore,
    Store,
    UnsupportedStore,
    category_store,
)
from covary._data.stores.encoding import Encoding, without_blanks
from covary._data.stores.objects import array_store, decoded_store, zone_name
from covary._numeric.arrays import Integers


def column_arrays(frame: Any) -> Iterable[Any]:
    """Each column's values. Making a Series of each takes longer than most statistics of a small table."""
    if hasattr(frame, "_iter_column_arrays"):
        return frame._iter_column_arrays()
    return (series for _, series in frame.items())


def shares_edits() -> bool:
    """Before version 3, writing to a column changes every frame that shares it."""
    import pandas

    return int(pandas.__version__.partition(".")[0]) < 3


def pandas_store(values: Any) -> Store:
    """For a Series, an Index, or the array inside one."""
    if type(values) is np.ndarray and values.dtype.kind != "O":
        return array_store(values)

    import pandas

    series = pandas.Series(values, dtype=values.dtype, copy=False)
    dtype = series.dtype
    if isinstance(dtype, np.dtype) and dtype.kind != "O":
        return array_store(series.to_numpy())
    if dtype.name == "category":
        codes = series.cat.codes.to_numpy()
        return category_store(codes, dtype.categories.tolist(), is_ordered=dtype.ordered)
    if isinstance(dtype, pandas.SparseDtype):
        return pandas_store(series.sparse.to_dense())
    if dtype.name in ("str", "string"):
        return PandasText(series)
    if hasattr(dtype, "pyarrow_dtype"):
        from covary._data.stores.arrow import arrow_store

        return arrow_store(series.array.__arrow_array__())
    if dtype.name.startswith("period"):
        return ArrayStore(series.dt.to_timestamp().to_numpy())
    if dtype.kind == "M":
        store = ArrayStore(series.dt.tz_convert(None).to_numpy())
        store.zone = zone_name(dtype.tz)
        return store
    if dtype.kind in "fiub" and hasattr(dtype, "numpy_dtype"):
        return _nullable_store(series)

    try:
        codes, distinct = series.factorize()
    except TypeError:
        return UnsupportedStore(len(series))
    return decoded_store(codes, distinct.tolist())


def _nullable_store(series: Any) -> Store:
    """For Float64, Int64, boolean and the like, which hold a mask beside their values."""
    dtype = series.dtype.numpy_dtype
    if dtype.kind == "f":
        return ArrayStore(series.to_numpy(dtype, na_value=np.nan))
    missing = series.isna().to_numpy()
    return ArrayStore(series.to_numpy(dtype, na_value=0), missing if missing.any() else None)


class PandasText(Store):
    """Strings, which are encoded only if their labels are asked for."""

    storage: Storage = "text"

    def __init__(self, series: Any) -> None:
        self.series = series

    def __len__(self) -> int:
        return len(self.series)

    def take(self, rows: Integers | slice) -> Store:
        if self.is_encoded:
            return LabelStore(self.labels.codes[rows], self.labels.levels)
        return PandasText(self.series.iloc[rows])

    def _encode(self) -> Encoding:
        codes, distinct = self.series.array.factorize()
        return without_blanks(Encoding(codes.astype(np.int32), distinct.tolist()))
