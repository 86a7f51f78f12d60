"""From rows of text to a typed table, with a log of every cell that changed."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from datetime import date

import polars as pl

from covary._data.table_types import PolarsTable
from covary._data.written import is_twin, twin_of
from covary._io.cells.classify import is_missing_marker
from covary._io.layout.header import Header
from covary._io.layout.names import unique_names
from covary._io.log import MergedLevel, MissingCells, ReadLog, cell_excerpt
from covary._io.options import SPACES, ReadOptions
from covary._io.values.census import CellCensus, take_census
from covary._io.values.conventions import settle_day_first, settle_decimal
from covary._io.values.dates import TWO_DIGIT_YEARS, DateParser
from covary._io.values.inference import ColumnInference
from covary._io.values.levels import TextParser
from covary._io.values.missing import mask_numbers, mask_texts
from covary._io.values.numbers import ARE_CODES, NumberParser
from covary._io.values.passes import settle_types
from covary._io.values.raw_table import LINE, RawTable, column_key
from covary._io.values.trimming import trim
from covary.errors import CovaryError
from covary.messages import Message, Option

# The first guess at each column's type is made from its commonest cells. A wide table can afford fewer.
_FEWEST_CELLS_OF_COLUMN = 10
_MOST_CELLS_OF_COLUMN = 100
_MOST_CELLS_OF_TABLE = 20_000

_DATE_IN_NAME = re.compile(r"(?i:(?<![a-z])(dates?|dob|datum|fecha)(?![a-z]))|[a-z]Date|^[Dd]ate[A-Z]")
_SERIAL_DATE = re.compile(r"[2-5][0-9]{4}([.,][0-9]+)?")
"""A spreadsheet's count of days, for a date from 1954 to 2064."""
_CLASHES = ("mixed_units", "mixed_day_orders")
"""The reasons to stay text that are faults of the file, and so raise a warning."""


def build_table(
    raw: RawTable, header: Header, options: ReadOptions, log: ReadLog
) -> tuple[PolarsTable, ReadLog]:
    """Trim, name and type the rows. The log comes back with the last of its decisions."""
    raw, header = trim(raw, header, options, log)
    names = _column_names(raw, header, log)
    options.check_text_columns(names.values())
    log = replace(log, names=names)
    if options.untyped:
        return raw.frame, log
    raw = RawTable(mask_texts(raw.frame, options.missing_spellings()))

    keys = [
        key for key, name in names.items() if raw.schema[key] == pl.String and not options.keeps_text(name)
    ]
    columns = [_start_inference(key, census, options, log) for key, census in take_census(raw, keys).items()]
    settle_types(columns, raw)
    decimal = settle_decimal(columns, log)
    day_first = settle_day_first(columns)
    settle_types(columns, raw)

    for column in columns:
        _log_column(column, log)
    _log_symbols(columns, log)
    _log_serial_dates(names, header, log)
    header_line = header.row.line if header.row else None
    log = replace(log, header=header_line, decimal=decimal, day_first=day_first)
    if options.keeps_written:
        raw, names = _with_twins(raw, names)
    return mask_numbers(_parse_columns(raw, names, columns), options.missing_spellings()), log


def _with_twins(raw: RawTable, names: dict[str, str]) -> tuple[RawTable, dict[str, str]]:
    texts = [key for key in names if raw.schema[key] == pl.String]
    frame = raw.frame.with_columns(pl.col(key).alias(twin_of(key)) for key in texts)
    return RawTable(frame), names | {twin_of(key): twin_of(names[key]) for key in texts}


def _column_names(raw: RawTable, header: Header, log: ReadLog) -> dict[str, str]:
    """A unique name for each column's key. Columns with neither a name nor a value are dropped."""
    written = {column_key(index): name for index, name in enumerate(header.names)}
    if log.separator == SPACES:
        written[column_key(len(written))] = ""  # Remarks may follow the last value.
    first_cells = _first_filled_cells(raw, [key for key in raw.schema if not written.get(key)])
    for key, (line, cell) in first_cells.items():
        if key not in written:
            raise CovaryError(
                "Line {line} has more cells than the {width} of the header, from {value} on. "
                "Quote any value that holds the separator, or set {separator} or {header}.",
                code="too_many_cells",
                line=line,
                width=len(header.names),
                value=cell_excerpt(cell),
                separator=Option("separator"),
                header=Option("header"),
            )

    keys = [key for key in written if written[key] or key in first_cells]
    names = dict(zip(keys, unique_names([written[key] for key in keys]), strict=True))
    renamed = [name for key, name in names.items() if name != written[key]]
    if header.row and renamed:
        log.remarks.append(
            Message(
                "Columns with a blank or repeated name are called {columns:listed}.",
                code="columns_renamed",
                columns=renamed,
            )
        )
    return names


def _first_filled_cells(raw: RawTable, keys: Sequence[str]) -> dict[str, tuple[int, str]]:
    """The line and the text of each column's first cell that is not blank."""
    if not keys:
        return {}
    first_cells: dict[str, tuple[int, str]] = {}
    for batch in raw.batches(keys):
        for key in keys:
            if key in first_cells:
                continue
            cells = batch[key]
            is_filled = cells.str.strip_chars() != "" if cells.dtype == pl.String else cells.is_not_null()
            if is_filled.any():
                index = is_filled.arg_true()[0]
                first_cells[key] = batch[LINE][index], str(cells[index])
        if len(first_cells) == len(keys):
            break
    return first_cells


def _start_inference(key: str, census: CellCensus, options: ReadOptions, log: ReadLog) -> ColumnInference:
    size = max(_FEWEST_CELLS_OF_COLUMN, _MOST_CELLS_OF_TABLE // len(log.names))
    evidence = Counter(dict(census.counts.most_common(min(size, _MOST_CELLS_OF_COLUMN))))

    decimal = options.decimal
    if log.format != "text":
        # The true numbers of a sheet or of JSON have points, whatever its text cells have.
        characters = "".join(evidence)
        if "." in characters and "," not in characters:
            decimal = "."
    return ColumnInference(
        key=key,
        name=log.names[key],
        census=census,
        evidence=evidence,
        decimal=decimal,
        day_first=options.day_first,
        was_numbers=options.learnt_storage(log.names[key]) in ("float", "integer"),
        is_unused=options.learnt is not None and log.names[key] not in options.learnt,
    )


def _parse_columns(raw: RawTable, names: dict[str, str], columns: Sequence[ColumnInference]) -> PolarsTable:
    """The typed columns under their names. One that the last pass has parsed is not parsed again."""
    parsers = {column.key: column.parser for column in columns}
    already_parsed = {
        column.key: column.tally.values for column in columns if column.tally.values is not None
    }

    def parsed(key: str) -> pl.Series | pl.Expr:
        if key in already_parsed:
            return already_parsed[key]
        parser = parsers.get(key) or TextParser()
        return parser.parse(pl.col(key)).alias(key)

    texts = [key for key in names if raw.schema[key] == pl.String and not is_twin(key)]
    table = raw.frame.with_columns(map(parsed, texts))
    if isinstance(table, pl.DataFrame):  # Much quicker than an expression for each of many columns.
        return pl.DataFrame({name: table[key] for key, name in names.items()})
    return table.select(pl.col(key).alias(name) for key, name in names.items())


def _log_column(column: ColumnInference, log: ReadLog) -> None:
    for cell, count in column.tally.misfits.items():
        if value := cell.strip():
            lines = column.tally.misfit_lines[cell]
            could_be_data = not is_missing_marker(value)
            log.missing_values.append(
                MissingCells(column.name, value, count, lines, could_be_data=could_be_data)
            )

    if isinstance(column.parser, TextParser):
        for spelling, level in column.parser.merges:
            log.merges.append(MergedLevel(column.name, spelling, level, count=column.evidence[spelling]))

    if column.why_text and column.why_text is not ARE_CODES:
        notes = log.warnings if column.why_text.code in _CLASHES else log.remarks
        notes.append(
            Message(
                "Column {column!r} is text: {reason}.",
                code="kept_as_text",
                column=column.name,
                reason=column.why_text,
            )
        )
    if isinstance(column.parser, DateParser) and column.parser.has_two_digit_years:
        _log_century(column, log)


def _log_century(column: ColumnInference, log: ReadLog) -> None:
    note = Message(
        "In {column!r}, two-digit years are read as {first} to {last}.",
        code="two_digit_years",
        column=column.name,
        first=TWO_DIGIT_YEARS[0],
        last=TWO_DIGIT_YEARS[-1],
    )
    if column.tally.last_year <= date.today().year:
        log.remarks.append(note)
        return
    log.warnings.append(
        Message(
            "{note} That puts some in the future. If they are in the past, as births are, "
            "save the file with four-digit years.",
            code="two_digit_years",
            note=note,
        )
    )


def _log_symbols(columns: Sequence[ColumnInference], log: ReadLog) -> None:
    names_by_symbols: dict[frozenset[str], list[str]] = {}
    for column in columns:
        if isinstance(column.parser, NumberParser) and column.parser.symbols:
            names_by_symbols.setdefault(column.parser.symbols, []).append(column.name)
    for symbols, names in names_by_symbols.items():
        log.remarks.append(
            Message(
                "Read {columns:listed 5} as numbers, without {symbols:listed}.",
                code="symbols_dropped",
                columns=names,
                symbols=sorted(symbols),
            )
        )


def _log_serial_dates(names: dict[str, str], header: Header, log: ReadLog) -> None:
    for key, name in names.items():
        if not _DATE_IN_NAME.search(name):
            continue
        cells = [row.cell(int(key)) for row in header.first_rows]
        cells = [cell for cell in cells if cell and not is_missing_marker(cell)]
        if cells and all(map(_SERIAL_DATE.fullmatch, cells)):
            log.warnings.append(
                Message(
                    "Column {column!r} is read as numbers, but looks like dates that a spreadsheet wrote as "
                    "counts of days. Format it as dates there, and save the file again.",
                    code="serial_dates",
                    column=name,
                )
            )
