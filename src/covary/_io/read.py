"""From a path to a table, whatever the format."""

import os
from dataclasses import replace

import polars as pl

from covary._io.byte_source import ByteSource, Place, Table, opened
from covary._io.documents import check_is_path
from covary._io.formats.typed import read_typed
from covary._io.log import ReadLog
from covary._io.options import AUTOMATIC, ReadOptions
from covary._numeric.forks import check_polars_usable
from covary.errors import CovaryError

_START = 4096


def read_table(path: Place, options: ReadOptions = AUTOMATIC) -> tuple[pl.DataFrame, ReadLog]:
    """The whole table, and how it was read. The path '-' is standard input."""
    table, reading = _table(path, options, in_memory=True)
    return table if isinstance(table, pl.DataFrame) else table.collect(), reading


def scan_table(path: Place, options: ReadOptions = AUTOMATIC) -> tuple[pl.LazyFrame, ReadLog]:
    """The same values as `read_table` gives. Text, Parquet and Arrow are never held whole in memory."""
    table, reading = _table(path, options, in_memory=False)
    return table.lazy(), reading


def _table(path: Place, options: ReadOptions, *, in_memory: bool) -> tuple[Table, ReadLog]:
    check_is_path(path)
    check_polars_usable()
    name = "standard input" if path == "-" else repr(os.fspath(path))
    try:
        with opened(path, options.sheet, in_memory=in_memory) as source:
            return _by_format(source, options)
    except CovaryError as error:
        raise CovaryError(f"Cannot read {name}. {error}") from error.__cause__
    except OSError as error:
        raise CovaryError(f"Cannot read {name}: {error.strerror or error}. Check the file.") from error


def _by_format(source: ByteSource, options: ReadOptions) -> tuple[Table, ReadLog]:
    """Each format's libraries are imported only when a file calls for them."""
    if source.format in ("Excel", "ODS"):
        from covary._io.formats.sheets import read_workbook

        return read_workbook(source, options, ReadLog(source.format, decimal="."))
    if options.sheet not in (None, source.member):
        raise CovaryError(f"It is not a workbook, so it has no sheet {options.sheet!r}. Leave out sheet=.")
    if source.format.startswith(("Parquet", "Arrow")):
        return read_typed(source, options)
    return _text_file(source, options)


def _text_file(source: ByteSource, options: ReadOptions) -> tuple[Table, ReadLog]:
    from covary._io.formats.delimited import read_delimited
    from covary._io.formats.encoding import as_text, as_utf8, check_is_text, detected_encoding
    from covary._io.formats.json_records import is_json, read_json

    encoding = (options.encoding or detected_encoding(source)).lower()
    source, reading = as_utf8(source, encoding), ReadLog(encoding=encoding, sheet=source.member)
    with as_text(source) as text:
        start = text.read(_START)
    check_is_text(start)
    if is_json(start) and options.separator is None:
        return read_json(source, options, replace(reading, decimal="."))
    return read_delimited(source, options, reading)
