"""From a path to a table, whatever the format.

`formats` turns a file into rows of text, `layout` finds the table among them, and `values` types its columns.
All three judge single cells with `cells`, and write what they decide to one ReadLog.
"""

import os
from contextlib import ExitStack
from dataclasses import replace

import polars as pl

from covary._data.table_types import PolarsTable
from covary._io.byte_source import STANDARD_INPUT, ByteSource, open_bytes
from covary._io.formats.typed import read_typed
from covary._io.formats.unpacking import unpack
from covary._io.inputs import record_input
from covary._io.log import ReadLog
from covary._io.options import AUTOMATIC, ReadOptions
from covary._numeric.forks import check_polars_usable
from covary.errors import CovaryError, check_is_path
from covary.messages import Option

_SNIFFED_CHARACTERS = 4096


def read_table(
    path: str | os.PathLike[str], options: ReadOptions = AUTOMATIC
) -> tuple[pl.DataFrame, ReadLog]:
    """The whole table, and how it was read. The path '-' is standard input."""
    table, log = _read_path(path, options, in_memory=True)
    if isinstance(table, pl.LazyFrame):
        table = table.collect()
    log.codebook.attach(table)
    return table, log


def scan_table(
    path: str | os.PathLike[str], options: ReadOptions = AUTOMATIC
) -> tuple[pl.LazyFrame, ReadLog]:
    """The same values as `read_table` gives. Text, Parquet and Arrow are never held whole in memory."""
    table, log = _read_path(path, options, in_memory=False)
    return table.lazy(), log


def _read_path(
    path: str | os.PathLike[str], options: ReadOptions, *, in_memory: bool
) -> tuple[PolarsTable, ReadLog]:
    """Read the file, and name it in any error, which keeps its code and fields."""
    check_is_path(path)
    check_polars_usable()
    record_input(path)
    file = "standard input" if path == STANDARD_INPUT else repr(os.fspath(path))
    try:
        with ExitStack() as exit_stack:
            source = open_bytes(path, exit_stack, in_memory=in_memory)
            return _read_by_format(unpack(source, options.sheet), options)
    except CovaryError as error:
        fields = {**error.fields, "file": file, "fault": error.message}
        raise CovaryError("Cannot read {file}. {fault}", code=error.code, **fields) from error.__cause__
    except OSError as error:
        raise CovaryError(
            "Cannot read {file}: {cause}. Check the file.",
            code="unreadable_file",
            file=file,
            cause=error.strerror or str(error),
        ) from error


def _read_by_format(source: ByteSource, options: ReadOptions) -> tuple[PolarsTable, ReadLog]:
    """Each format's libraries are imported only when a file calls for them."""
    if source.format in ("Excel", "ODS"):
        from covary._io.formats.sheets import read_workbook

        return read_workbook(source, options, ReadLog(source.format, decimal="."))
    if source.format == "SQLite":
        from covary._io.formats.sqlite import read_sqlite

        return read_sqlite(source, options)
    if options.sheet not in (None, source.member):
        raise CovaryError(
            "It is not a workbook, so it has no sheet {sheet!r}. Leave out {option}.",
            code="option_does_not_apply",
            sheet=options.sheet,
            option=Option("sheet"),
        )
    if source.format.startswith(("Parquet", "Arrow")):
        return read_typed(source, options)
    if source.format.startswith(("SPSS", "Stata", "SAS")):
        from covary._io.formats.statistical import read_statistical

        return read_statistical(source, options)
    return _read_text(source, options)


def _read_text(source: ByteSource, options: ReadOptions) -> tuple[PolarsTable, ReadLog]:
    from covary._io.formats.delimited import read_delimited
    from covary._io.formats.encoding import as_text, as_utf8, check_is_text
    from covary._io.formats.json_records import is_json, read_json

    source, log = as_utf8(source, options.encoding)

    with as_text(source) as text:
        start = text.read(_SNIFFED_CHARACTERS)
    check_is_text(start)
    if is_json(start) and options.separator is None:
        return read_json(source, options, replace(log, decimal="."))
    return read_delimited(source, options, log)
