"""The columns that Polars can parse as numbers at once, with the same result as by way of text."""

import itertools
import re
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import polars as pl

from covary._io.byte_source import CHUNK_BYTES, ByteSource
from covary._io.cells.numbers import parse_number
from covary._io.layout.header import Header
from covary._io.layout.splitting import Splitter
from covary._io.options import ReadOptions
from covary._io.values.raw_table import column_key

_PLAIN_NUMBERS = re.compile(r"(?:\n|-?+(?:[1-9][0-9]{0,17}+|0)(?:[.,][0-9]++)?+(?:[eE][-+]?+[0-9]++)?+\n)*+")
"""Lines that are each empty or a number, with no leading zero, and short enough for 64 bits."""
_LAST_LINES = 5

# The search for leading zeros reads the whole file, which in a large one pays only if it spares many casts.
_LARGE_FILE_BYTES = 1_000_000
_LEAST_INTEGER_SHARE = 1 / 3


class NumericGuess(NamedTuple):
    """The types of the numeric columns by key, and the decimal mark of any floats among them."""

    dtypes: dict[str, type[pl.DataType]]
    decimal: str | None


def numeric_guesses(
    source: ByteSource, separator: str, header: Header, options: ReadOptions
) -> Iterator[NumericGuess]:
    """Guesses to try in turn. Polars fails on a surprise, so each is safer than the last."""
    if not options.needs_cells:
        samples = _plain_samples(source, separator, header)
        floats = _guess_floats(samples, separator, options)
        integers = [key for key, cells in samples.items() if not any(mark in cells for mark in ".,eE")]

        least_share = _LEAST_INTEGER_SHARE if source.size() > _LARGE_FILE_BYTES else 0
        if len(integers) / len(header.names) > least_share and not _has_leading_zeros(source, separator):
            yield NumericGuess({**floats.dtypes, **dict.fromkeys(integers, pl.Int64)}, floats.decimal)
        if floats.dtypes:
            yield floats
    yield NumericGuess({}, decimal=None)


def _plain_samples(source: ByteSource, separator: str, header: Header) -> dict[str, str]:
    """The first and last cells, one to a line, of each column in which they are all plain numbers."""
    last_lines = source.last_lines(_LAST_LINES) if source.size() > CHUNK_BYTES else []
    rows = [*(row.cells for row in header.first_rows), *map(Splitter(separator).split, last_lines)]
    columns = itertools.islice(itertools.zip_longest(*rows, fillvalue=""), len(header.names))
    samples = {column_key(index): "\n".join(cells) + "\n" for index, cells in enumerate(columns)}
    return {key: cells for key, cells in samples.items() if cells.strip() and _PLAIN_NUMBERS.fullmatch(cells)}


def _guess_floats(samples: dict[str, str], separator: str, options: ReadOptions) -> NumericGuess:
    """The columns that use the commoner decimal mark, as Polars takes only one."""
    keys_by_mark = {
        mark: [key for key, cells in samples.items() if _has_decimal_mark(cells, mark, options)]
        for mark in ".,"
        if mark != separator
    }
    decimal = max(keys_by_mark, key=lambda mark: len(keys_by_mark[mark]))
    keys = keys_by_mark[decimal]
    return NumericGuess(dict.fromkeys(keys, pl.Float64), decimal if keys else None)


def _has_decimal_mark(cells: str, mark: str, options: ReadOptions) -> bool:
    other_mark = "," if mark == "." else "."
    if mark not in cells or other_mark in cells:
        return False
    if options.decimal:
        return options.decimal == mark
    return any(number.decimal_marks == mark for number in map(parse_number, cells.split()) if number)


def _has_leading_zeros(source: ByteSource, separator: str) -> bool:
    """Whether any cell may start like 007, which Polars would read as 7."""
    overlap = b""
    for chunk in source.chunks():
        codes = np.frombuffer(overlap + chunk, np.uint8)
        overlap = chunk[-2:]
        before = codes[:-2]
        starts_cell = (before <= ord('"')) | (before == ord(separator))  # Also line ends, tabs and spaces.
        # The subtraction wraps around, so only digits are below 10.
        if (starts_cell & (codes[1:-1] == ord("0")) & (codes[2:] - np.uint8(ord("0")) < 10)).any():
            return True
    return False
