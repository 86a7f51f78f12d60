"""JSON records and JSON Lines."""

import contextlib
import itertools
import json
import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import polars as pl

from covary._io.byte_source import ByteSource, Table
from covary._io.formats.encoding import as_text
from covary._io.formats.grid import read_grid
from covary._io.layout.names import unique_names
from covary._io.limits import check_columns, check_memory
from covary._io.log import ReadLog
from covary._io.options import ReadOptions
from covary._io.values.rows import key
from covary.errors import CovaryError
from covary.messages import listed

_SPACE = re.compile(r"\s*")
_BYTES_PER_CHARACTER = 12
_DEEPEST = 20
_DTYPES = {str: pl.String, int: pl.Int64, float: pl.Float64, bool: pl.Boolean}


def is_json(start: str) -> bool:
    return re.match(r'\s*(\{\s*["}]|\[\s*[{\[\]])', start) is not None


def read_json(source: ByteSource, options: ReadOptions, reading: ReadLog) -> tuple[Table, ReadLog]:
    """A 'line' of the result is the number of a record."""
    check_memory(source.size() * _BYTES_PER_CHARACTER)
    with as_text(source) as text:
        documents = list(_documents(text.read()))
    records = documents if len(documents) > 1 else _records(documents[0], reading)
    reading = replace(reading, format="JSON Lines" if len(documents) > 1 else "JSON")
    are_lists = all(isinstance(record, list) for record in records)
    if not are_lists and not all(isinstance(record, dict) for record in records):
        raise CovaryError("The JSON is not a table. Give a list of records, or one record on each line.")
    names: list[str] = []
    columns = {}
    for name, values in _columns([dict(enumerate(row)) for row in records] if are_lists else records):
        columns[key(len(names))] = _as_text(values)
        names.append(_whole(name).strip())
    if not names:
        raise CovaryError("The JSON is empty: it holds no records. Check the export that made it.")
    if are_lists:
        return read_grid(pl.DataFrame(columns), options, reading)
    options = replace(options, last_line=options.last_line or len(records))
    return read_grid(pl.DataFrame(columns), options, reading, names)


def _documents(text: str) -> Iterator[Any]:
    decoder, place = json.JSONDecoder(), 0
    try:
        while (place := _SPACE.match(text, place).end()) < len(text):  # type: ignore[union-attr]
            document, place = decoder.raw_decode(text, place)
            yield document
    except (ValueError, RecursionError) as error:
        raise CovaryError(
            f"The JSON is truncated or malformed: {error}. Mend it or export it again."
        ) from error


def _records(document: Any, reading: ReadLog) -> list[Any]:
    """The records of a list, of columns, or of an answer that wraps one list."""
    if isinstance(document, list):
        return document
    names, rows = document.get("columns"), document.get("data")
    if isinstance(names, list) and isinstance(rows, list) and all(isinstance(row, list) for row in rows):
        blanks = [""] * (max(map(len, rows), default=0) - len(names))
        names = unique_names([*map(str, names), *blanks])
        return [dict(zip(names, row, strict=False)) for row in rows]
    lists = [
        name
        for name, part in document.items()
        if isinstance(part, list) and part and isinstance(part[0], dict)
    ]
    if len(lists) > 1:
        raise CovaryError(f"The JSON holds several tables: {listed(lists)}. Save one of them alone.")
    if lists:
        if len(document) > 1:
            reading.remarks.append(f"Read the records under {lists[0]!r}, and nothing beside them.")
        return document[lists[0]]
    parts = list(document.values())
    if parts and all(isinstance(part, list) and len(part) == len(parts[0]) for part in parts):
        return [dict(zip(document, row, strict=True)) for row in zip(*parts, strict=True)]
    if parts and all(isinstance(part, dict) for part in parts):
        if all(name.isdecimal() for name in document) or not all(name.isdecimal() for name in parts[0]):
            return [{"": label, **record} for label, record in document.items()]
        labels = dict.fromkeys(label for part in parts for label in part)
        return [{name: part.get(label) for name, part in document.items()} for label in labels]
    return [document]


def _columns(records: list[dict[Any, Any]], prefix: str = "") -> Iterator[tuple[str, list[Any]]]:
    """Each column's name and values. Those of a nested object are named as in address.city."""
    names = dict.fromkeys(itertools.chain.from_iterable(records))
    check_columns(len(names))
    check_memory(len(names) * len(records) * 16)
    for name in names:
        values = list(map(dict.get, records, itertools.repeat(name)))
        if dict in set(map(type, values)):
            nested = [value if isinstance(value, dict) else {} for value in values]
            if any(nested) and prefix.count(".") < _DEEPEST:
                yield from _columns(nested, f"{prefix}{name}.")
                values = [None if isinstance(value, dict) else value for value in values]
                if values.count(None) == len(values):
                    continue
        yield f"{prefix}{name}", values


def _as_text(values: list[Any]) -> pl.Series:
    types = set(map(type, values)) - {type(None)}
    if len(types) == 1 and (dtype := _DTYPES.get(types.pop())):
        with contextlib.suppress(OverflowError, TypeError, UnicodeError):  # A value that Polars cannot hold.
            return pl.Series(values, dtype=dtype).cast(pl.String)
    return pl.Series([None if value is None else _spelled(value) for value in values], dtype=pl.String)


def _spelled(value: Any) -> str:
    if type(value) in (int, float):
        return repr(value)
    return _whole(value if isinstance(value, str) else json.dumps(value, ensure_ascii=False))


def _whole(text: str) -> str:
    """JSON can spell half of a character, which no text can hold."""
    return text.encode(errors="replace").decode()
