"""JSON documents, and the JSON Lines that Polars cannot parse, such as those that hold NaN."""

import contextlib
import itertools
import json
import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, TypeAlias

import polars as pl

from covary._data.table_types import PolarsTable
from covary._io.byte_source import ByteSource
from covary._io.formats.encoding import as_text
from covary._io.formats.grid import read_grid
from covary._io.formats.json_lines import parse_json_lines
from covary._io.formats.named import read_named
from covary._io.layout.names import unique_names
from covary._io.limits import check_columns, check_memory
from covary._io.log import ReadLog
from covary._io.options import ReadOptions
from covary._io.values.raw_table import column_key
from covary.errors import CovaryError
from covary.messages import Message

Json: TypeAlias = Any
"""Whatever the json module parses."""

_JSON_START = re.compile(r'\s*(\{\s*["}]|\[\s*[{\[\]])')
_NOT_SPACE = re.compile(r"\S")
_DTYPES = {str: pl.String, int: pl.Int64, float: pl.Float64, bool: pl.Boolean}
_DEEPEST_NESTING = 20
# Rough sizes in memory: of Python's objects for each byte of the file, and of a cell of the table.
_OBJECT_GROWTH = 12
_BYTES_PER_CELL = 16


def is_json(start: str) -> bool:
    return _JSON_START.match(start) is not None


def read_json(source: ByteSource, options: ReadOptions, log: ReadLog) -> tuple[PolarsTable, ReadLog]:
    """Read records that are all objects or all lists. A 'line' in the log is the number of a record."""
    check_memory(source.size())
    if members := parse_json_lines(source):
        cells = pl.DataFrame({column_key(index): member for index, member in enumerate(members)})
        names = [member.name.strip() for member in members]
        return read_named(cells, names, options, replace(log, format="JSON Lines"))

    check_memory(source.size() * _OBJECT_GROWTH)
    with as_text(source) as text:
        documents = list(_parse_documents(text.read()))
    if len(documents) > 1:
        records = documents
        log = replace(log, format="JSON Lines")
    else:
        records = _find_records(documents[0], log)
        log = replace(log, format="JSON")

    if all(isinstance(record, list) for record in records):
        grid, _ = _as_grid([dict(enumerate(record)) for record in records])
        return read_grid(grid, options, log)
    if not all(isinstance(record, dict) for record in records):
        raise CovaryError(
            "The JSON is not a table. Give a list of records, or one record on each line.", code="not_a_table"
        )
    grid, names = _as_grid(records)
    return read_named(grid, names, options, log)


def _parse_documents(text: str) -> Iterator[Json]:
    decoder = json.JSONDecoder()
    offset = 0
    try:
        while start := _NOT_SPACE.search(text, offset):
            document, offset = decoder.raw_decode(text, start.start())
            yield document
    except (ValueError, RecursionError) as error:
        raise CovaryError(
            "The JSON is truncated or malformed: {cause}. Mend it or export it again.",
            code="damaged_file",
            cause=str(error),
        ) from error


def _find_records(document: Json, log: ReadLog) -> list[Json]:
    """The records of a list, of an answer that wraps one list, or of any of pandas' orientations."""
    if isinstance(document, list):
        return document
    names = document.get("columns")
    rows = document.get("data")
    if isinstance(names, list) and isinstance(rows, list) and all(isinstance(row, list) for row in rows):
        return _name_rows(rows, names)
    if wrapped := _wrapped_records(document, log):
        return wrapped

    members = list(document.values())
    if members and all(isinstance(member, list) and len(member) == len(members[0]) for member in members):
        return [dict(zip(document, row, strict=True)) for row in zip(*members, strict=True)]
    if members and all(isinstance(member, dict) for member in members):
        return _labelled_records(document)
    return [document]


def _name_rows(rows: list[list[Json]], written_names: list[Json]) -> list[Json]:
    unnamed_count = max(map(len, rows), default=0) - len(written_names)
    names = unique_names([*map(str, written_names), *itertools.repeat("", unnamed_count)])
    return [dict(zip(names, row, strict=False)) for row in rows]


def _wrapped_records(document: dict[str, Json], log: ReadLog) -> list[Json] | None:
    """The one member that is a list of objects, if there is one."""
    keys = [
        key
        for key, member in document.items()
        if isinstance(member, list) and member and isinstance(member[0], dict)
    ]
    if not keys:
        return None
    if len(keys) > 1:
        raise CovaryError(
            "The JSON holds several tables: {keys:listed}. Save one of them alone.",
            code="several_tables",
            keys=keys,
        )
    if len(document) > 1:
        log.remarks.append(
            Message(
                "Read the records under {key!r}, and nothing beside them.", code="json_member", key=keys[0]
            )
        )
    return document[keys[0]]


def _labelled_records(document: dict[str, dict[str, Json]]) -> list[Json]:
    """An object of objects holds rows by their labels, unless only its inner keys are row numbers."""
    first_member = next(iter(document.values()))
    holds_columns = all(map(str.isdecimal, first_member)) and not all(map(str.isdecimal, document))
    if not holds_columns:
        return [{"": label, **record} for label, record in document.items()]
    labels = dict.fromkeys(label for column in document.values() for label in column)
    return [{name: column.get(label) for name, column in document.items()} for label in labels]


def _as_grid(records: list[dict[Json, Json]]) -> tuple[pl.DataFrame, list[str]]:
    """The records as columns of text, and the columns' names."""
    names = []
    columns = {}
    for index, (name, values) in enumerate(_flatten(records)):
        names.append(_without_surrogates(name).strip())
        columns[column_key(index)] = _text_series(values)
    if not names:
        raise CovaryError(
            "The JSON is empty: it holds no records. Check the export that made it.", code="empty_file"
        )
    return pl.DataFrame(columns), names


def _flatten(records: list[dict[Json, Json]], prefix: str = "") -> Iterator[tuple[str, list[Json]]]:
    """Each column's name and values. Those of a nested object are named as in address.city."""
    names = dict.fromkeys(itertools.chain.from_iterable(records))
    check_columns(len(names))
    check_memory(len(names) * len(records) * _BYTES_PER_CELL)
    for name in names:
        values = list(map(dict.get, records, itertools.repeat(name)))
        if dict in set(map(type, values)):
            nested = [value if isinstance(value, dict) else {} for value in values]
            if any(nested) and prefix.count(".") < _DEEPEST_NESTING:
                yield from _flatten(nested, f"{prefix}{name}.")
                values = [None if isinstance(value, dict) else value for value in values]
                if values.count(None) == len(values):
                    continue
        yield f"{prefix}{name}", values


def _text_series(values: list[Json]) -> pl.Series:
    types = set(map(type, values)) - {type(None)}
    dtype = _DTYPES.get(types.pop()) if len(types) == 1 else None
    if dtype:
        with contextlib.suppress(OverflowError, TypeError, UnicodeError):  # A value that Polars cannot hold.
            return pl.Series(values, dtype=dtype).cast(pl.String)
    return pl.Series([None if value is None else _value_text(value) for value in values], dtype=pl.String)


def _value_text(value: Json) -> str:
    if type(value) in (int, float):
        return repr(value)
    return _without_surrogates(value if isinstance(value, str) else json.dumps(value, ensure_ascii=False))


def _without_surrogates(text: str) -> str:
    """JSON can spell half of a character, which no text can hold."""
    return text.encode(errors="replace").decode()
