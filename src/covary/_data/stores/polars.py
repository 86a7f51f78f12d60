"""Stores for Polars columns, and so for PyArrow's and for files."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cache
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from covary._data.column import MISSING, Level, Storage
from covary._data.spellings import FLOAT_DIGITS, Spelling, spelling_of
from covary._data.stores.base import (
    LEVELS_A_RUN,
    ArrayStore,
    LabelStore,
    Store,
    UnsupportedStore,
)
from covary._data.stores.encoding import Encoding, used_labels, without_blanks
from covary._data.stores.objects import object_store
from covary._numeric.arrays import Integers, Vector
from covary._numeric.forks import check_polars_usable
from covary._numeric.once import once

_NANOSECONDS_A_DAY = 86_400e9
_MANY_LEVELS = 1000
_ROWS_WORTH_FILLING = 1 << 14
_VIEWABLE = {pl.Float64, pl.Float32, pl.Int64, pl.Int32, pl.Int16, pl.Int8, pl.UInt8}


def storage_of(dtype: pl.DataType) -> Storage:
    if isinstance(dtype, pl.Decimal) and dtype.scale == 0:  # How a database holds a long key.
        return "integer"
    return _storage_of_class(dtype.base_type())


@cache
def _storage_of_class(dtype: Any) -> Storage:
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
    dtype = series.dtype
    if type(dtype) in _VIEWABLE and series.n_chunks() == 1 and not series.null_count():
        return ArrayStore(series.to_numpy())

    storage = storage_of(dtype)
    if storage == "unsupported":
        return object_store(series.to_list()) if dtype == pl.Object else UnsupportedStore(len(series))

    check_polars_usable()
    series = series.alias("")  # Polars would read a name such as ^a$ as a pattern.
    return PolarsText(series) if storage == "text" else PolarsNumbers(series, storage)


class _SeriesStore(Store):
    def __init__(self, series: pl.Series) -> None:
        self._series = series

    def __len__(self) -> int:
        return len(self._series)

    @property
    def series(self) -> pl.Series:
        """Checked at each use, because a result can carry its stores into a forked child."""
        check_polars_usable()
        return self._series


class PolarsNumbers(_SeriesStore):
    """Numbers or dates that cannot be seen as one NumPy array: they have nulls, chunks or another type."""

    def __init__(self, series: pl.Series, storage: Storage) -> None:
        super().__init__(series)
        self.storage = storage
        if isinstance(series.dtype, pl.Duration | pl.Time):
            self.span = "duration" if series.dtype == pl.Duration else "time of day"
        self.zone = getattr(series.dtype, "time_zone", None)

    def numbers(self, start: int, stop: int) -> Vector:
        part = self.series.slice(start, stop - start)
        dtype = part.dtype
        if isinstance(dtype, pl.Time):
            return part.to_physical().cast(pl.Float64).to_numpy() / _NANOSECONDS_A_DAY
        if dtype.is_temporal():
            return ArrayStore(part.to_numpy()).numbers(0, len(part))

        if not isinstance(dtype, pl.Float64):
            part = part.cast(pl.Float64)
        if len(part) > _ROWS_WORTH_FILLING and part.null_count():
            part = part.fill_null(np.nan)  # to_numpy does this too, but slowly.
        return part.to_numpy()

    def take(self, rows: Integers | slice) -> Store:
        return polars_store(self.series[rows])

    def _encode(self) -> Encoding:
        series = self.series
        if self.storage == "float":
            return ArrayStore(self.numbers(0, len(self))).labels
        if series.dtype in (pl.Decimal, pl.Int128, pl.UInt128):  # NumPy has no integers this wide.
            digits = PolarsText(series.cast(pl.String)).labels
            return Encoding(digits.codes, [int(str(level)) for level in digits.levels])
        if self.storage == "datetime" or not series.null_count():
            return ArrayStore(series.to_numpy()).labels
        filled = series.fill_null(False if self.storage == "boolean" else 0)
        return ArrayStore(filled.to_numpy(), series.is_null().to_numpy()).labels


class _Tally(NamedTuple):
    levels: pl.Series
    counts: pl.Series


class _Listing(NamedTuple):
    """A tally with its levels as strings, in the order of their codes."""

    levels: list[Level]
    series: pl.Series
    counts: Integers


class PolarsText(_SeriesStore):
    """Strings or categories. They are counted, listed and encoded in turn, each only if it is asked for."""

    storage: Storage = "text"

    def __init__(self, series: pl.Series) -> None:
        super().__init__(series)
        self.is_category = series.dtype != pl.String
        if isinstance(series.dtype, pl.Enum):
            self.order = tuple(series.dtype.categories)

    def take(self, rows: Integers | slice) -> Store:
        if self.is_encoded:
            return LabelStore(self.labels.codes[rows], self.labels.levels, self.order)
        return PolarsText(self.series[rows])

    @once
    def _tally(self) -> _Tally:
        present = self.series.drop_nulls() if self.series.null_count() else self.series
        return _Tally(*without_blank_labels(present.value_counts()).get_columns())

    def _beside_plain_numbers(self) -> tuple[bool, list[str]]:
        first = self.series.first()
        if isinstance(first, str) and first.strip() and spelling_of(first) is Spelling.WORD:
            return False, [first]  # As in most text. No other label can change the answer.

        texts = self.series.cast(pl.String)
        has_leading_zero = texts.str.starts_with("0") & ~texts.str.starts_with("0.")
        may_be_code = has_leading_zero | (texts.str.len_bytes() > FLOAT_DIGITS)
        is_plain = texts.cast(pl.Float64, strict=False).is_finite().fill_null(False) & ~may_be_code
        others = texts.filter(~is_plain).drop_nulls().unique()
        return is_plain.any(), list(filter(str.strip, others.to_list()))

    def count_labels(self) -> tuple[int, int]:
        return int(self._tally.counts.sum()), len(self._tally.levels)

    def joined_levels(self) -> Iterator[str]:
        check_polars_usable()
        levels = self._tally.levels.cast(pl.String)
        for start in range(0, len(levels), LEVELS_A_RUN):
            yield levels.slice(start, LEVELS_A_RUN).str.join(" ").item()

    @once
    def _listing(self) -> _Listing:
        levels = self._tally.levels.cast(pl.String)
        counts = self._tally.counts.to_numpy()
        if len(levels) > _MANY_LEVELS:  # They are about to be sorted, which Polars does faster than Python.
            order = levels.arg_sort()
            levels = levels.gather(order)
            counts = counts[order.to_numpy()]
        return _Listing(levels.to_list(), levels, counts)

    def levels(self) -> list[Level]:
        return self._listing.levels

    def level_counts(self) -> Integers:
        return self._listing.counts

    def _encode(self) -> Encoding:
        if self.order:
            return without_blanks(used_labels(_codes(self.series), self.order))
        enum = self.series.cast(pl.String).cast(pl.Enum(self._listing.series), strict=False)
        return Encoding(_codes(enum), self.levels())


def without_blank_labels(tally: pl.DataFrame) -> pl.DataFrame:
    """A table whose first column is text, without the rows where that is empty or only spaces."""
    is_filled = tally.to_series().cast(pl.String).str.strip_chars_start() != ""
    return tally if is_filled.all() else tally.filter(is_filled)


def _codes(enum: pl.Series) -> Integers:
    codes = enum.to_physical().cast(pl.Int32)
    return (codes.fill_null(MISSING) if codes.null_count() else codes).to_numpy()
