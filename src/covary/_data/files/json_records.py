"""JSON records and JSON Lines."""

import json
import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import polars as pl

from covary._data.files.encoding import as_text
from covary._data.files.grid import read_grid
from covary._data.files.limits import check_columns, check_memory
from covary._data.files.options import ReadOptions
from covary._data.files.record import Reading
from covary._data.files.source import Source, Table
from covary.errors import CovaryError, listed

_SPACE = re.compile(r"\s*")
_BYTES_PER_CHARACTER = 12


def is_json(start: str) -> bool:
    return re.match(r'\s*(\{\s*["}]|\[\s*[{\[\]])', start) is not None


def read_json(source: Source, options: ReadOptions, reading: Reading) -> tuple[Table, Reading]:
    """A 'line' of the result is the number of a record."""
    check_memory(source.size() * _BYTES_PER_CHARACTER)
    with as_text(source) as text:
        documents = list(_documents(text.read()))
    records = documents if len(documents) > 1 else _records(documents[0], reading)
    reading = replace(reading, format="JSON Lines" if len(documents) > 1 else "JSON")
    are_lists = all(isinstance(record, list) for record in records)
    if not are_lists and not all(isinstance(record, dict) for record in records):
        raise CovaryError("The JSON is not a table. Give a list of records, or one record on each line.")
    flat = [dict(_flattened(dict(enumerate(record)) if are_lists else record)) for record in records]
    names = list(dict.fromkeys(name for record in flat for name in record))
    if not names:
        raise CovaryError("The JSON is empty: it holds no records. Check the export that made it.")
    check_columns(len(names))
    check_memory(len(names) * len(flat) * 16)
    grid = pl.DataFrame(
        [pl.Series(str(place), [r.get(name) for r in flat], pl.String) for place, name in enumerate(names)]
    )
    if are_lists:
        return read_grid(grid, options, reading)
    return read_grid(
        grid, replace(options, last_line=options.last_line or len(flat)), reading, [n.strip() for n in names]
    )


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


def _records(document: Any, reading: Reading) -> list[Any]:
    """The records of a list, of columns, or of an answer that wraps one list."""
    if isinstance(document, list):
        return document
    names, rows = document.get("columns"), document.get("data")
    if isinstance(names, list) and isinstance(rows, list) and all(isinstance(row, list) for row in rows):
        return [dict(zip(map(str, names), row, strict=False)) for row in rows]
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


def _flattened(record: dict[Any, Any], prefix: str = "") -> Iterator[tuple[str, str | None]]:
    for name, value in record.items():
        if isinstance(value, dict) and value:
            yield from _flattened(value, f"{prefix}{name}.")
        elif isinstance(value, str):
            # JSON can spell half of a character, which no text can hold.
            yield f"{prefix}{name}", value if value.isascii() else value.encode(errors="replace").decode()
        else:
            yield f"{prefix}{name}", None if value is None else json.dumps(value, ensure_ascii=False)
