"""A table or a view of a SQLite file, which is opened read-only."""

import math
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import TypeAlias

import polars as pl

from covary._data.table_types import PolarsTable
from covary._io.byte_source import ByteSource, refusing_damage
from covary._io.formats.named import read_named
from covary._io.log import ReadLog
from covary._io.options import ReadOptions
from covary._io.spilling import gathered
from covary._io.values.raw_table import column_key
from covary.errors import CovaryError, suggestion
from covary.messages import Option

Value: TypeAlias = int | float | str | bytes | None

_BATCH_CELLS = 500_000
_JOURNAL_MODE = slice(18, 20)
_NO_WRITE_AHEAD_LOG = b"\x01\x01"
_TABLE_NAMES = r"""
    SELECT name FROM sqlite_master WHERE type IN ('table', 'view') AND name NOT LIKE 'sqlite\_%' ESCAPE '\'
"""


def read_sqlite(source: ByteSource, options: ReadOptions) -> tuple[PolarsTable, ReadLog]:
    """SQLite has no dates, and lets any column hold any type, so text is typed as a CSV's is."""
    # SQLite reports a record whose length is absurd as a lack of memory. A real lack is refused sooner.
    with refusing_damage("SQLite", sqlite3.Error, MemoryError), closing(_connect(source)) as connection:
        connection.execute("PRAGMA trusted_schema = OFF")
        tables = [name for (name,) in connection.execute(_TABLE_NAMES)]
        table = _choose_table(tables, None if options.sheet == source.member else options.sheet)

        quoted = table.replace('"', '""')
        cursor = connection.execute(f'SELECT * FROM "{quoted}"')
        names = [name.strip() for name, *_ in cursor.description]
        cells = gathered(_batches(cursor, len(names)), math.inf if source.in_memory else 0)

    cells = cells.cast({pl.Null: pl.String})
    return read_named(cells, names, options, replace(ReadLog("SQLite", decimal="."), sheet=table))


def _connect(source: ByteSource) -> sqlite3.Connection:
    if source.path:
        return sqlite3.connect(f"{Path(source.path).as_uri()}?mode=ro", uri=True)
    content = bytearray(source.rewound().read())
    content[_JOURNAL_MODE] = _NO_WRITE_AHEAD_LOG  # A database in memory cannot have one.
    connection = sqlite3.connect(":memory:")
    connection.deserialize(content)
    return connection


def _choose_table(tables: list[str], wanted: str | int | None) -> str:
    if not tables:
        raise CovaryError("The database holds no table. Check the export that made it.", code="empty_file")
    if wanted is None and len(tables) > 1:
        raise CovaryError(
            "The database holds {tables:listed}. Choose one with {remedy}.",
            code="several_tables",
            tables=tables,
            remedy=Option("sheet"),
        )
    if wanted is None:
        return tables[0]
    if str(wanted) in tables:
        return str(wanted)
    raise CovaryError(
        "The database has no table {sheet!r}. {suggestion}",
        code="unknown_sheet",
        sheet=wanted,
        suggestion=suggestion(wanted, tables),
    )


def _batches(cursor: sqlite3.Cursor, width: int) -> Iterator[pl.DataFrame]:
    """At least one, even if there are no rows."""
    size = max(_BATCH_CELLS // width, 1)
    while True:
        rows = cursor.fetchmany(size)
        columns = zip(*rows, strict=True) if rows else [()] * width
        yield pl.DataFrame({column_key(index): _as_series(values) for index, values in enumerate(columns)})
        if len(rows) < size:
            return


def _as_series(values: Sequence[Value]) -> pl.Series:
    types = set(map(type, values)) - {type(None)}
    if types == {int, float}:
        return pl.Series(values, dtype=pl.Float64)
    if len(types) > 1 or bytes in types:
        values = list(map(_as_text, values))
    return pl.Series(values)


def _as_text(value: Value) -> str | None:
    if isinstance(value, bytes):
        return f"x'{value.hex()}'"
    return None if value is None else str(value)
