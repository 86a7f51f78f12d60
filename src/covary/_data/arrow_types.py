"""An Arrow array as a Polars series, including the types that Polars lacks."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

import polars as pl

if TYPE_CHECKING:
    import pyarrow

MOST_DECIMAL_DIGITS = 38
ODD_OFFSET = r"[+-][0-9]{2}:(?!00)[0-9]{2}"
"""A zone such as +05:30. Polars knows only those of whole hours."""


def as_series(array: pyarrow.Array) -> pl.Series:
    from pyarrow import compute, types

    if types.is_run_end_encoded(array.type):
        return as_series(compute.run_end_decode(array))
    if types.is_interval(array.type):
        return _as_durations(array)
    return pl.Series(array.cast(nearest_type(array.type)))


def nearest_type(arrow_type: pyarrow.DataType) -> pyarrow.DataType:
    """The type that holds the same values in Polars. A decimal of too many digits becomes a float."""
    import pyarrow

    if pyarrow.types.is_timestamp(arrow_type) and re.fullmatch(ODD_OFFSET, arrow_type.tz or ""):
        return pyarrow.timestamp(arrow_type.unit, "UTC")
    if not pyarrow.types.is_decimal(arrow_type):
        return arrow_type
    if arrow_type.precision > MOST_DECIMAL_DIGITS:
        return pyarrow.float64()
    return pyarrow.decimal128(arrow_type.precision, arrow_type.scale)


def _as_durations(intervals: pyarrow.Array) -> pl.Series:
    """A month counts as 30 days, as it does when databases compare intervals."""
    from datetime import timedelta

    durations = [
        span and timedelta(days=30 * span.months + span.days, microseconds=span.nanoseconds // 1000)
        for span in intervals.to_pylist()
    ]
    return pl.Series(durations, dtype=pl.Duration("us"))
