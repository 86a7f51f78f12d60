"""Parquet and Arrow. They carry their own types, so the options about spelling have nothing to decide."""

from __future__ import annotations

import importlib.util
from collections.abc import Iterable
from typing import TYPE_CHECKING

import polars as pl

from covary._data.table_types import PolarsTable
from covary._io.byte_source import ByteSource, refusing_damage
from covary._io.log import ReadLog
from covary._io.options import ReadOptions
from covary._io.values.missing import mask_numbers, mask_texts
from covary.messages import Message, Option

if TYPE_CHECKING:
    import pyarrow

_ORDERED_IN_PANDAS_METADATA = b'"ordered": true'


def read_typed(source: ByteSource, options: ReadOptions) -> tuple[PolarsTable, ReadLog]:
    log = ReadLog(source.format)
    with refusing_damage(source.format, pl.exceptions.PolarsError, pl.exceptions.PanicException):
        table = _restore_category_orders(_load(source), source, log)
        return _apply_options(_trim_names(table), options), log


def _load(source: ByteSource) -> PolarsTable:
    if source.format == "Arrow stream":
        return pl.read_ipc_stream(source.rewound())
    scan = pl.scan_parquet if source.format == "Parquet" else pl.scan_ipc
    table = scan(source.for_polars(), glob=False, hive_partitioning=False)
    return table.collect() if source.in_memory else table


def _restore_category_orders(table: PolarsTable, source: ByteSource, log: ReadLog) -> PolarsTable:
    """Polars drops the order of ordered categories, which only PyArrow can read."""
    if pl.Categorical not in table.collect_schema().dtypes():
        return table
    if importlib.util.find_spec("pyarrow") is None:
        if _ORDERED_IN_PANDAS_METADATA in source.last_chunk():
            log.warnings.append(
                Message(
                    "The file holds ordered categories, and only PyArrow can read their order. "
                    "Install PyArrow, or give the order in {remedy}.",
                    code="category_order_lost",
                    remedy=Option("kinds"),
                )
            )
        return table

    orders: dict[str, dict[str, None]] = {}
    for batch in _arrow_batches(source):
        for name in _ordered_columns(batch.schema):
            levels = batch[name].dictionary.drop_null().to_pylist()
            orders.setdefault(name, {}).update(dict.fromkeys(levels))
    return table.cast({name: pl.Enum(list(levels)) for name, levels in orders.items()})


def _arrow_batches(source: ByteSource) -> Iterable[pyarrow.RecordBatch]:
    """Batches that hold at least the ordered columns. There may be none if no column is ordered."""
    if source.format == "Parquet":
        from pyarrow import parquet

        file = parquet.ParquetFile(source.rewound())
        names = _ordered_columns(file.schema_arrow)
        return file.iter_batches(columns=names, use_threads=False) if names else []

    from pyarrow import ipc

    if source.format == "Arrow stream":
        return ipc.open_stream(source.rewound())
    file = ipc.open_file(source.rewound())
    return map(file.get_batch, range(file.num_record_batches)) if _ordered_columns(file.schema) else []


def _ordered_columns(schema: pyarrow.Schema) -> list[str]:
    return [
        field.name
        for field in schema
        if getattr(field.type, "ordered", False) and "string" in str(field.type.value_type)
    ]


def _trim_names(table: PolarsTable) -> PolarsTable:
    """Unless that would make two names the same."""
    names = table.collect_schema().names()
    trimmed = [name.strip() for name in names]
    if trimmed != names and len(set(trimmed)) == len(names):
        return table.rename(str.strip)
    return table


def _apply_options(table: PolarsTable, options: ReadOptions) -> PolarsTable:
    if options.text is not None:
        options.check_text_columns(table.collect_schema().names())
        table = table.cast(dict.fromkeys(options.text_columns(), pl.String))
    if options.last_line is not None:
        table = table.head(options.last_line)
    spellings = options.missing_spellings()
    return mask_numbers(mask_texts(table, spellings), spellings)
