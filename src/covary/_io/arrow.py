"""Arrow's batches as a Polars table, including the types and the category orders that Polars lacks."""

from __future__ import annotations

import importlib.util
import re
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Protocol

import polars as pl

from covary._data.table_types import PolarsTable
from covary._io.spilling import gathered
from covary.errors import CovaryError, cause_of

if TYPE_CHECKING:
    import pyarrow

MOST_DECIMAL_DIGITS = 38
ODD_OFFSET = r"[+-][0-9]{2}:(?!00)[0-9]{2}"
"""A zone such as +05:30. Polars knows only those of whole hours."""


class ArrowStream(Protocol):
    def __arrow_c_stream__(self, requested_schema: object = None) -> object: ...


def has_pyarrow() -> bool:
    return importlib.util.find_spec("pyarrow") is not None


def read_stream(stream: ArrowStream, most_bytes: float) -> PolarsTable:
    """Read the stream once, so that every pass sees the same rows. It is lazy past `most_bytes`."""
    try:
        if not has_pyarrow():
            return pl.DataFrame(stream)
        import pyarrow

        reader = pyarrow.RecordBatchReader.from_stream(stream)
        return from_batches(reader.schema, reader, most_bytes)
    except CovaryError:
        raise
    except (Exception, pl.exceptions.PanicException) as error:  # The stream's maker may raise anything.
        raise CovaryError(
            "Cannot read the {type} as a table: {cause}. Check its query and its connection.",
            code="unreadable_table",
            type=type(stream).__name__,
            cause=cause_of(error),
        ) from error


def from_batches(
    schema: pyarrow.Schema, batches: Iterable[pyarrow.RecordBatch], most_bytes: float
) -> PolarsTable:
    """The batches as one table, with each ordered category of text as an Enum."""
    orders = CategoryOrders()

    def frames() -> Iterator[pl.DataFrame]:
        is_empty = True
        for batch in batches:
            is_empty = False
            orders.learn(batch)
            yield _as_frame(batch)
        if is_empty:
            yield _as_frame(schema.empty_table())

    _check_unique(schema.names)
    return orders.restore(gathered(frames(), most_bytes))


def needs_conversion(arrow_type: pyarrow.DataType) -> bool:
    """Whether Polars cannot be trusted to read this type from a file. It fails on pandas' missing codes."""
    from pyarrow import types

    return types.is_dictionary(arrow_type) or _nearest_type(arrow_type) != arrow_type


class CategoryOrders:
    """The levels of ordered dictionaries, whose order Polars drops."""

    def __init__(self) -> None:
        self._levels: dict[str, dict[str, None]] = {}

    @staticmethod
    def columns(schema: pyarrow.Schema) -> list[str]:
        return [
            field.name
            for field in schema
            if getattr(field.type, "ordered", False) and "string" in str(field.type.value_type)
        ]

    def learn(self, batch: pyarrow.RecordBatch) -> None:
        for name in self.columns(batch.schema):
            levels = batch[name].dictionary.drop_null().to_pylist()
            self._levels.setdefault(name, {}).update(dict.fromkeys(levels))

    def restore(self, table: PolarsTable) -> PolarsTable:
        return table.cast({name: pl.Enum(list(levels)) for name, levels in self._levels.items()})


def _check_unique(names: list[str]) -> None:
    if len(set(names)) < len(names):
        raise CovaryError(
            "More than one column is named {columns:listed}. Give each column its own name.",
            code="repeated_column",
            columns=sorted({name for name in names if names.count(name) > 1}),
        )


def _as_frame(batch: pyarrow.RecordBatch) -> pl.DataFrame:
    columns = zip(batch.schema.names, batch.columns, strict=True)
    return pl.DataFrame([_as_series(array).alias(name) for name, array in columns])


def _as_series(array: pyarrow.Array) -> pl.Series:
    from pyarrow import compute, types

    if types.is_run_end_encoded(array.type):
        return _as_series(compute.run_end_decode(array))
    if types.is_interval(array.type):
        return _as_durations(array)
    return pl.Series(array.cast(_nearest_type(array.type)))


def _nearest_type(arrow_type: pyarrow.DataType) -> pyarrow.DataType:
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
