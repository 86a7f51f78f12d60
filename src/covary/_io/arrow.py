"""Arrow's batches as a Polars table, including the types and the category orders that Polars lacks."""

from __future__ import annotations

import importlib.util
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Protocol

import polars as pl

from covary._data.arrow_types import as_series, nearest_type
from covary._data.table_types import PolarsTable
from covary._io.spilling import gathered
from covary.errors import CovaryError, cause_of

if TYPE_CHECKING:
    import pyarrow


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

    return types.is_dictionary(arrow_type) or nearest_type(arrow_type) != arrow_type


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
    return pl.DataFrame([as_series(array).alias(name) for name, array in columns])
