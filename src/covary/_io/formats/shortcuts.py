"""The columns that Polars can parse as numbers at once, with the same result as by way of text."""

import itertools
import re
from collections.abc import Iterator

import numpy as np
import polars as pl

from covary._io.byte_source import CHUNK, ByteSource
from covary._io.layout.header import Header
from covary._io.layout.splitting import Splitter
from covary._io.options import ReadOptions
from covary._io.values.numbers import as_number
from covary._io.values.rows import key

Types = dict[str, type[pl.DataType]]

_PLAIN_NUMBERS = re.compile(r"(?:\n|-?+(?:[1-9][0-9]{0,17}+|0)(?:[.,][0-9]++)?+(?:[eE][-+]?+[0-9]++)?+\n)*+")
_LAST_LINES = 5
_SMALL_FILE = 1_000_000


def shortcuts(
    source: ByteSource, separator: str, header: Header, options: ReadOptions
) -> Iterator[tuple[Types, str | None]]:
    """Types to try, with their decimal mark. Polars fails on a surprise, so each is safer than the last."""
    plain = (
        _plain_columns(source, separator, header) if options.missing is None and options.text is None else {}
    )
    floats = {
        mark: {name: pl.Float64 for name, cells in plain.items() if _uses(mark, cells, options)}
        for mark in ".,"
        if mark != separator
    }
    decimal = max(floats, key=lambda mark: len(floats[mark]))
    wholes = {name: pl.Int64 for name, cells in plain.items() if not any(mark in cells for mark in ".,eE")}
    # The search for zeros reads the whole file, which in a large one pays only if it spares many casts.
    pays = len(wholes) > (len(header.names) / 3 if source.size() > _SMALL_FILE else 0)
    if pays and not _has_leading_zeros(source, separator):
        yield {**floats[decimal], **wholes}, decimal if floats[decimal] else None
    if floats[decimal]:
        yield {**floats[decimal]}, decimal
    yield {}, None


def _plain_columns(source: ByteSource, separator: str, header: Header) -> dict[str, str]:
    """The first and last cells, one to a line, of each column in which they are all plain numbers."""
    last = source.last_lines(_LAST_LINES) if source.size() > CHUNK else []
    rows = [*(row.cells for row in header.body), *map(Splitter(separator).split, last)]
    columns = itertools.islice(itertools.zip_longest(*rows, fillvalue=""), len(header.names))
    joined = {key(place): "\n".join(cells) + "\n" for place, cells in enumerate(columns)}
    return {
        name: cells for name, cells in joined.items() if cells.strip() and _PLAIN_NUMBERS.fullmatch(cells)
    }


def _uses(mark: str, cells: str, options: ReadOptions) -> bool:
    if mark not in cells or ("," if mark == "." else ".") in cells:
        return False
    if options.decimal:
        return options.decimal == mark
    return any(number.decimals == mark for number in map(as_number, cells.split()) if number)


def _has_leading_zeros(source: ByteSource, separator: str) -> bool:
    """Whether any cell may start like 007, which Polars would read as 7."""
    carried = b""
    for chunk in source.chunks():
        codes = np.frombuffer(carried + chunk, np.uint8)
        before, carried = codes[:-2], chunk[-2:]
        starts_cell = (before <= ord('"')) | (before == ord(separator))  # Also line ends, tabs and spaces.
        if (starts_cell & (codes[1:-1] == ord("0")) & (codes[2:] - np.uint8(ord("0")) < 10)).any():
            return True
    return False
