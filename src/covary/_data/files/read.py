"""From a path to a table, whatever the format."""

import os
from dataclasses import replace

import polars as pl

from covary._data.files.missing import without_numbers, without_texts
from covary._data.files.options import AUTOMATIC, ReadOptions
from covary._data.files.record import Reading
from covary._data.files.source import Place, Source, Table, damaged, opened
from covary.errors import CovaryError, unknown_column

_START = 4096


def read_table(path: Place, options: ReadOptions = AUTOMATIC) -> tuple[pl.DataFrame, Reading]:
    """The whole table, and how it was read. The path '-' is standard input."""
    table, reading = _table(path, options, in_memory=True)
    return table if isinstance(table, pl.DataFrame) else table.collect(), reading


def scan_table(path: Place, options: ReadOptions = AUTOMATIC) -> tuple[pl.LazyFrame, Reading]:
    """The same values as `read_table` gives. Text, Parquet and Arrow are never held whole in memory."""
    table, reading = _table(path, options, in_memory=False)
    return table.lazy(), reading


def _table(path: Place, options: ReadOptions, *, in_memory: bool) -> tuple[Table, Reading]:
    if not isinstance(path, str | os.PathLike):
        raise CovaryError(f"A file is named by its path, not by a value of type {type(path).__name__}.")
    name = "standard input" if path == "-" else repr(os.fspath(path))
    try:
        with opened(path, options.sheet, in_memory=in_memory) as source:
            return _by_format(source, options)
    except CovaryError as error:
        raise CovaryError(f"Cannot read {name}. {error}") from error.__cause__
    except OSError as error:
        raise CovaryError(f"Cannot read {name}: {error.strerror or error}. Check the file.") from error


def _by_format(source: Source, options: ReadOptions) -> tuple[Table, Reading]:
    if source.format in ("Excel", "ODS"):
        from covary._data.files.sheets import read_workbook

        return read_workbook(source, options, Reading(source.format, decimal="."))
    if options.sheet not in (None, source.member):
        raise CovaryError(f"It is not a workbook, so it has no sheet {options.sheet!r}. Leave out sheet=.")
    if source.format.startswith(("Parquet", "Arrow")):
        return _typed_file(source, options), Reading(source.format)
    return _text_file(source, options)


def _adjusted(table: Table, options: ReadOptions) -> Table:
    """Parquet and Arrow carry their own types, so the options about spelling have nothing to decide."""
    names = table.collect_schema().names()
    if len({name.strip() for name in names}) == len(names):
        table = table.rename(str.strip)
    for name in options.text_columns():
        if name not in table.collect_schema():
            raise unknown_column(name, table.collect_schema().names(), "the file")
    table = table.cast(dict.fromkeys(options.text_columns(), pl.String))
    if options.last_line is not None:
        table = table.head(options.last_line)
    return without_numbers(without_texts(table, options.missing_spellings()), options.missing_spellings())


def _typed_file(source: Source, options: ReadOptions) -> Table:
    try:
        if source.format == "Arrow stream":
            return _adjusted(pl.read_ipc_stream(source.rewound()), options)
        scan = (pl.scan_parquet if source.format == "Parquet" else pl.scan_ipc)(
            source.content(), glob=False, hive_partitioning=False
        )
        return _adjusted(scan.collect() if source.in_memory else scan, options)
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        raise damaged(source.format, error) from error


def _text_file(source: Source, options: ReadOptions) -> tuple[Table, Reading]:
    from covary._data.files.encoding import as_utf8, detected_encoding

    if options.encoding is None:
        try:
            return _utf8_file(source, options, Reading(encoding="utf-8", sheet=source.member))
        except UnicodeDecodeError:
            pass  # Polars parses only UTF-8, so anything else is converted first.
    encoding = options.encoding or detected_encoding(source)
    return _utf8_file(
        as_utf8(source, encoding), options, Reading(encoding=encoding.lower(), sheet=source.member)
    )


def _utf8_file(source: Source, options: ReadOptions, reading: Reading) -> tuple[Table, Reading]:
    from covary._data.files.delimited import read_delimited
    from covary._data.files.encoding import as_text, check_is_text
    from covary._data.files.json_records import is_json, read_json

    with as_text(source) as text:
        start = text.read(_START)
    check_is_text(start)
    if is_json(start) and options.separator is None:
        return read_json(source, options, replace(reading, decimal="."))
    return read_delimited(source, options, reading)
