"""Stores for Polars columns, and so for PyArrow's and for files."""

from __future__ import annotations

from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from covary._data.column import GAP, Level, Storage
from covary._data.object_stores import object_store
from covary._data.stores import (
    ArrayStore,
    LabelStore,
    Store,
    UnsupportedStore,
    used_labels,
    whole_if_possible,
)
from covary._numeric.arrays import Array, Integers, Vector

_NANOSECONDS_A_DAY = 86_400e9
_VIEWABLE = (pl.Float64, pl.Float32, pl.Int64, pl.Int32, pl.Int16, pl.Int8, pl.UInt8)


def storage_of(dtype: pl.DataType) -> Storage:
    if dtype.is_float() or dtype.is_decimal() or dtype in (pl.Null, pl.Duration, pl.Time):
        return "float"
    if dtype.is_integer():
        return "integer"
    if dtype == pl.Boolean:
        return "boolean"
    if dtype in (pl.Date, pl.Datetime):
        return "datetime"
    return "text" if dtype in (pl.String, pl.Categorical, pl.Enum) else "unsupported"


def polars_store(series: pl.Series) -> Store:
    # Polars would read a name such as ^a$ as a pattern.
    series, dtype = series.alias(""), series.dtype
    if dtype == pl.Object:
        return object_store(series.to_list())
    storage = storage_of(dtype)
    if storage == "unsupported":
        return UnsupportedStore(len(series))
    return PolarsText(series) if storage == "text" else PolarsNumbers(series, storage)


def arrow_store(array: Any) -> Store:
    if not (getattr(array.type, "ordered", False) and len(array)):
        return polars_store(pl.Series(array))
    # Polars would drop the order of an ordered dictionary.
    whole = array.combine_chunks() if hasattr(array, "chunks") else array
    levels = [whole_if_possible(level) for level in whole.dictionary.to_pylist()]
    codes = pl.Series(whole.indices).cast(pl.Int32).fill_null(GAP).to_numpy()
    order = tuple(level if isinstance(level, str | int | float) else str(level) for level in levels)
    return LabelStore(codes, order, order)


class PolarsNumbers(Store):
    def __init__(self, series: pl.Series, storage: Storage) -> None:
        self.series, self.storage = series, storage

    def __len__(self) -> int:
        return len(self.series)

    @cached_property
    def _view(self) -> Array | None:
        series = self.series
        viewable = series.dtype in _VIEWABLE and series.n_chunks() == 1 and not series.null_count()
        return series.to_numpy() if viewable else None

    def view(self) -> Array | None:
        return self._view

    def numbers(self, start: int, stop: int) -> Vector:
        if self._view is not None:
            return np.asarray(self._view[start:stop], dtype=np.float64)
        part = self.series.slice(start, stop - start)
        if part.dtype == pl.Time:
            return part.to_physical().cast(pl.Float64).to_numpy() / _NANOSECONDS_A_DAY
        if part.dtype.is_temporal():
            return ArrayStore(part.to_numpy()).numbers(0, len(part))
        part = part if part.dtype == pl.Float64 else part.cast(pl.Float64)
        return (part.fill_null(np.nan) if part.null_count() else part).to_numpy()

    def take(self, rows: Integers | slice) -> Store:
        return PolarsNumbers(self.series[rows], self.storage)

    def _encode(self) -> tuple[Integers, list[Level]]:
        series = self.series
        if self.storage == "float" or series.dtype == pl.Int128:
            return ArrayStore(self.numbers(0, len(self))).labels
        if self.storage == "datetime" or not series.null_count():
            return ArrayStore(series.to_numpy()).labels
        filled = series.fill_null(False if self.storage == "boolean" else 0)
        return ArrayStore(filled.to_numpy(), series.is_null().to_numpy()).labels


class PolarsText(Store):
    storage: Storage = "text"

    def __init__(self, series: pl.Series) -> None:
        self.series = series
        if isinstance(series.dtype, pl.Enum):
            self.order = tuple(series.dtype.categories)

    def __len__(self) -> int:
        return len(self.series)

    def take(self, rows: Integers | slice) -> Store:
        if "labels" in vars(self):
            return LabelStore(self.labels[0][rows], self.labels[1], self.order)
        return PolarsText(self.series[rows])

    @cached_property
    def _distinct(self) -> pl.Series:
        return self.series.unique().drop_nulls().cast(pl.String)

    def count_labels(self) -> tuple[int, int]:
        return len(self.series) - self.series.null_count(), len(self._distinct)

    def _encode(self) -> tuple[Integers, list[Level]]:
        if self.order:
            return used_labels(_codes(self.series), self.order)
        levels = self._distinct
        return _codes(self.series.cast(pl.String).cast(pl.Enum(levels))), levels.to_list()


def _codes(enum: pl.Series) -> Integers:
    return enum.to_physical().cast(pl.Int32).fill_null(GAP).to_numpy()
