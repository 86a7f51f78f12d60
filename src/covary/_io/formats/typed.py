"""Parquet and Arrow. They carry their own types, so the options about spelling have nothing to decide."""

import math
import re
from dataclasses import replace
from typing import TYPE_CHECKING

import polars as pl

from covary._data.arrow_types import MOST_DECIMAL_DIGITS, ODD_OFFSET
from covary._data.pandas_metadata import saved_frame
from covary._data.table_types import PolarsTable
from covary._io import arrow
from covary._io.byte_source import ByteSource, refusing_damage
from covary._io.codebook import Codebook
from covary._io.formats.parquet_bytes import check_page_lengths, stored_arrow_schema
from covary._io.log import ReadLog
from covary._io.options import ReadOptions
from covary._io.values.missing import mask_numbers, mask_texts
from covary.errors import CovaryError, cause_of
from covary.messages import Message, Option

if TYPE_CHECKING:
    import pyarrow

_ORDERED_IN_PANDAS_METADATA = b'"ordered": true'
_INT64_ENDS = [-(2**63), 2**63 - 1]


def read_typed(source: ByteSource, options: ReadOptions) -> tuple[PolarsTable, ReadLog]:
    log = ReadLog(source.format)
    with refusing_damage(source.format, pl.exceptions.PolarsError, pl.exceptions.PanicException):
        table = _load_parquet(source) if source.format == "Parquet" else _load_arrow(source)
        if isinstance(table, pl.LazyFrame) and source.in_memory:
            table = table.collect()
        _warn_of_lost_orders(table, source, log)
        table, log = _as_in_pandas(table, source, log)
        return apply_options(_trim_names(table), options), log


def _as_in_pandas(table: PolarsTable, source: ByteSource, log: ReadLog) -> tuple[PolarsTable, ReadLog]:
    """If pandas saved the table, its index is no feature, and its Categoricals of numbers are categories."""
    schema = table.collect_schema()
    numbers = {name for name, dtype in schema.items() if dtype.is_numeric()}
    saved = saved_frame(_pandas_metadata(source), numbers)
    if row_labels := [name for name in saved.row_labels if name in schema]:
        table = table.drop(row_labels)
        log.remarks.append(
            Message("Left out {columns:listed}: pandas' row labels.", code="saved_index", columns=row_labels)
        )
    return table, replace(log, codebook=Codebook(kinds=saved.kinds))


def _pandas_metadata(source: ByteSource) -> str | bytes | None:
    if source.format == "Parquet":
        return pl.read_parquet_metadata(source.for_polars()).get("pandas")
    if not arrow.has_pyarrow():
        return None
    from pyarrow import ipc

    reader = ipc.open_stream if source.format == "Arrow stream" else ipc.open_file
    return (reader(source.rewound()).schema.metadata or {}).get(b"pandas")


def _most_bytes(source: ByteSource) -> float:
    return math.inf if source.in_memory else 0


def _load_arrow(source: ByteSource) -> PolarsTable:
    """Polars believes the lengths in a file, and ends the process if one is huge. PyArrow checks them."""
    is_stream = source.format == "Arrow stream"
    if arrow.has_pyarrow():
        import pyarrow

        with refusing_damage(source.format, pyarrow.ArrowException):
            if is_stream:
                reader = batches = pyarrow.ipc.open_stream(source.rewound())
            else:
                reader = pyarrow.ipc.open_file(source.rewound())
                batches = map(reader.get_batch, range(reader.num_record_batches))
            batches = map(_validated, batches)
            if source.in_memory or is_stream or any(map(arrow.needs_conversion, reader.schema.types)):
                return arrow.from_batches(reader.schema, batches, _most_bytes(source))
            for _ in batches:
                pass

    try:
        if is_stream:
            return pl.read_ipc_stream(source.rewound())
        table = pl.scan_ipc(source.for_polars(), glob=False, hive_partitioning=False)
        return table.collect() if source.in_memory else table
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        raise CovaryError(
            "It is truncated or damaged, or holds a type that only PyArrow can read ({cause}). "
            "Install PyArrow, or save the file again.",
            code="damaged_file",
            cause=cause_of(error),
        ) from error


def _validated(batch: "pyarrow.RecordBatch") -> "pyarrow.RecordBatch":
    batch.validate(full=True)
    return batch


def _load_parquet(source: ByteSource) -> PolarsTable:
    """Polars reads it, unless it holds a type that only PyArrow knows."""
    check_page_lengths(source)
    if re.search(ODD_OFFSET.encode(), stored_arrow_schema(source)):
        return _convert_parquet(source)

    table = _scan_parquet(source)
    schema = table.collect_schema()
    digits = [dtype.precision for dtype in schema.dtypes() if isinstance(dtype, pl.Decimal)]
    if max(digits, default=0) > MOST_DECIMAL_DIGITS:
        return _convert_parquet(source)

    if overflowed := _overflowed_times(table, schema):
        table = _scan_parquet(source, {**schema, **overflowed})
        try:
            table.head(1).collect()
        except pl.exceptions.SchemaError:  # Polars 1 has no choice of unit.
            return _convert_parquet(source)
    if pl.Categorical in schema.dtypes() and arrow.has_pyarrow():
        return _category_orders(source).restore(table)
    return table


def _scan_parquet(source: ByteSource, schema: dict[str, pl.DataType] | None = None) -> pl.LazyFrame:
    return pl.scan_parquet(source.for_polars(), glob=False, hive_partitioning=False, schema=schema)


def _overflowed_times(table: pl.LazyFrame, schema: pl.Schema) -> dict[str, pl.DataType]:
    """Spark's INT96 times are read in nanoseconds, which end at 1677 and 2262. Microseconds hold them all."""
    indices = [
        index
        for index, dtype in enumerate(schema.dtypes())
        if isinstance(dtype, pl.Datetime) and dtype.time_unit == "ns"
    ]
    if not indices:
        return {}
    at_an_end = table.select(pl.nth(indices).to_physical().is_in(_INT64_ENDS).any())
    return {
        column.name: pl.Datetime("us", getattr(schema[column.name], "time_zone", None))
        for column in at_an_end.collect(engine="streaming")
        if column.item()
    }


def _convert_parquet(source: ByteSource) -> PolarsTable:
    if not arrow.has_pyarrow():
        raise CovaryError(
            "It holds a time zone such as +05:30, a time after 2262 or a decimal of over {digits} digits, "
            "which only PyArrow can read. Install PyArrow.",
            code="needs_pyarrow",
            digits=MOST_DECIMAL_DIGITS,
        )
    from pyarrow import parquet

    file = parquet.ParquetFile(source.rewound(), coerce_int96_timestamp_unit="us")
    return arrow.from_batches(file.schema_arrow, file.iter_batches(use_threads=False), _most_bytes(source))


def _category_orders(source: ByteSource) -> arrow.CategoryOrders:
    from pyarrow import parquet

    orders = arrow.CategoryOrders()
    file = parquet.ParquetFile(source.rewound())
    if names := orders.columns(file.schema_arrow):
        for batch in file.iter_batches(columns=names, use_threads=False):
            orders.learn(batch)
    return orders


def _warn_of_lost_orders(table: PolarsTable, source: ByteSource, log: ReadLog) -> None:
    if pl.Categorical not in table.collect_schema().dtypes() or arrow.has_pyarrow():
        return
    if _ORDERED_IN_PANDAS_METADATA in source.last_chunk():
        log.warnings.append(
            Message(
                "The file holds ordered categories, and only PyArrow can read their order. "
                "Install PyArrow, or give the order in {remedy}.",
                code="category_order_lost",
                remedy=Option("kinds"),
            )
        )


def _trim_names(table: PolarsTable) -> PolarsTable:
    """Unless that would make two names the same."""
    names = table.collect_schema().names()
    trimmed = [name.strip() for name in names]
    if trimmed != names and len(set(trimmed)) == len(names):
        return table.rename(str.strip)
    return table


def apply_options(table: PolarsTable, options: ReadOptions) -> PolarsTable:
    """Apply the options that mean something for columns that are already typed."""
    if options.text is not None:
        options.check_text_columns(table.collect_schema().names())
        table = table.cast(dict.fromkeys(options.text_columns(), pl.String))
    if options.last_line is not None:
        table = table.head(options.last_line)
    spellings = options.missing_spellings()
    return mask_numbers(mask_texts(table, spellings), spellings)
