"""Parquet and Arrow. They carry their own types, so the options about spelling have nothing to decide."""

import importlib.util
from collections.abc import Iterable
from typing import Any

import polars as pl

from covary._io.byte_source import ByteSource, Table, refusing_damage
from covary._io.log import ReadLog
from covary._io.options import ReadOptions
from covary._io.values.missing import without_numbers, without_texts


def read_typed(source: ByteSource, options: ReadOptions) -> tuple[Table, ReadLog]:
    reading = ReadLog(source.format)
    with refusing_damage(source.format, pl.exceptions.PolarsError, pl.exceptions.PanicException):
        return _adjusted(_with_orders(_opened(source), source, reading), options), reading


def _opened(source: ByteSource) -> Table:
    if source.format == "Arrow stream":
        return pl.read_ipc_stream(source.rewound())
    scan = pl.scan_parquet if source.format == "Parquet" else pl.scan_ipc
    table = scan(source.content(), glob=False, hive_partitioning=False)
    return table.collect() if source.in_memory else table


def _with_orders(table: Table, source: ByteSource, reading: ReadLog) -> Table:
    """Polars drops the order of ordered categories, which only PyArrow can read."""
    if pl.Categorical not in table.collect_schema().dtypes():
        return table
    if importlib.util.find_spec("pyarrow") is None:
        if b'"ordered": true' in source.last_chunk():  # As pandas notes it.
            reading.doubts.append(
                "The file holds ordered categories, and only PyArrow can read their order. "
                "Install PyArrow, or give the order in kinds=."
            )
        return table
    orders: dict[str, dict[str, None]] = {}
    for batch in _arrow_batches(source):
        for name in _ordered(batch.schema):
            orders.setdefault(name, {}).update(dict.fromkeys(batch[name].dictionary.drop_null().to_pylist()))
    return table.cast({name: pl.Enum(list(levels)) for name, levels in orders.items()})


def _arrow_batches(source: ByteSource) -> Iterable[Any]:
    if source.format == "Parquet":
        from pyarrow import parquet

        file = parquet.ParquetFile(source.rewound())
        names = _ordered(file.schema_arrow)
        return file.iter_batches(columns=names, use_threads=False) if names else []
    from pyarrow import ipc

    if source.format == "Arrow stream":
        return ipc.open_stream(source.rewound())
    file = ipc.open_file(source.rewound())
    return map(file.get_batch, range(file.num_record_batches)) if _ordered(file.schema) else []


def _ordered(schema: Any) -> list[str]:
    return [
        field.name
        for field in schema
        if getattr(field.type, "ordered", False) and "string" in str(field.type.value_type)
    ]


def _adjusted(table: Table, options: ReadOptions) -> Table:
    names = table.collect_schema().names()
    trimmed = [name.strip() for name in names]
    if trimmed != names and len(set(trimmed)) == len(names):
        table, names = table.rename(str.strip), trimmed
    options.check_text_columns(names)
    if options.text is not None:
        table = table.cast(dict.fromkeys(options.text_columns(), pl.String))
    if options.last_line is not None:
        table = table.head(options.last_line)
    return without_numbers(without_texts(table, options.missing_spellings()), options.missing_spellings())
