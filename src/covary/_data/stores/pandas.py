"""Stores for pandas columns."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from covary._data.column import Level, Storage
from covary._data.stores.base import (
    ArrayStore,
    Encoding,
    LabelStore,
    Store,
    UnsupportedStore,
    whole_if_possible,
)
from covary._data.stores.objects import array_store, decoded_store
from covary._numeric.arrays import Integers


def column_arrays(frame: Any) -> Iterable[Any]:
    """Each column's values. Making a Series of each takes longer than most statistics of a small table."""
    if hasattr(frame, "_iter_column_arrays"):
        return frame._iter_column_arrays()
    return (series for _, series in frame.items())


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
        levels = [_as_level(level) for level in dtype.categories.tolist()]
        return LabelStore(series.cat.codes.to_numpy(), levels, tuple(levels) if dtype.ordered else ())
    if dtype.name in ("str", "string"):
        return PandasText(series)
    if hasattr(dtype, "pyarrow_dtype"):
        from covary._data.stores.polars import arrow_store

        return arrow_store(series.array.__arrow_array__())
    if dtype.name.startswith("period"):
        return ArrayStore(series.dt.to_timestamp().to_numpy())
    if dtype.kind == "M":
        return ArrayStore(series.dt.tz_convert(None).to_numpy())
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


def _as_level(category: Any) -> Level:
    return whole_if_possible(category) if isinstance(category, str | int | float) else str(category)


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
        return Encoding(codes.astype(np.int32), distinct.tolist())
