"""From rows of text to a typed table, with a record of every cell that changed."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import polars as pl

from covary._io.byte_source import Table
from covary._io.layout.cells import Row, is_marker
from covary._io.layout.footer import find_footer
from covary._io.layout.header import Header
from covary._io.layout.names import unique_names
from covary._io.layout.totals import doubt_inner_totals
from covary._io.log import Gap, Merge, ReadLog, excerpt
from covary._io.options import ReadOptions
from covary._io.values.column import Column
from covary._io.values.conventions import agree_on_day_first, agree_on_decimal
from covary._io.values.dates import Dates
from covary._io.values.levels import Text
from covary._io.values.missing import without_numbers, without_texts
from covary._io.values.numbers import Numbers
from covary._io.values.passes import settle
from covary._io.values.rows import LINE, Rows, key, swept
from covary.errors import CovaryError
from covary.messages import listed

_SAMPLE_ROWS = 200
_SAMPLE_CELLS = 20_000


def _sample(header: Header, place: int) -> Counter[str]:
    """The first cells of a column, as they were written."""
    length = max(10, min(_SAMPLE_ROWS, _SAMPLE_CELLS // len(header.names)))
    return Counter(
        row.cells[place] for row in header.body[:length] if place < len(row.cells) and row.cells[place]
    )


def build_table(rows: Rows, header: Header, options: ReadOptions, reading: ReadLog) -> tuple[Table, ReadLog]:
    rows, header = _trimmed(rows, header, options, reading)
    names = _column_names(rows, header, reading)
    options.check_text_columns(names.values())
    rows = Rows(without_texts(rows.table, options.missing_spellings()))
    columns = [
        _column(name, names[name], header, options, reading)
        for name in names
        if rows.schema[name] == pl.String and names[name] not in options.text_columns()
    ]
    settle(columns, rows)
    decimal = agree_on_decimal(columns, reading)
    day_first = agree_on_day_first(columns)
    settle(columns, rows)
    for column in columns:
        _record(column, reading)
    _record_symbols(columns, reading)
    _record_day_counts(names, header, reading)
    decided = replace(
        reading, header=header.row.line if header.row else None, decimal=decimal, day_first=day_first
    )
    return _typed(rows, names, columns, options), decided


def _trimmed(rows: Rows, header: Header, options: ReadOptions, reading: ReadLog) -> tuple[Rows, Header]:
    """Drop all that is not a row of the table."""
    end = header.end or (options.last_line and options.last_line + 1)
    if end:
        rows = rows.before(end)
    if header.end:
        reading.doubts.append(f"Left out another table, from line {end} on. To read it, set header={end}.")
    rows, tail = swept(rows, header, reading)
    body = [
        row for row in header.body if not row.is_blank() and not (header.row and _is_copy(row, header.row))
    ]
    if body and options.last_line is None and (end := find_footer(tail, body, header.shape, reading)):
        rows, body = rows.before(end), [row for row in body if row.line < end]
    doubt_inner_totals(body, header.shape, reading)
    return rows, replace(header, body=body)


def _is_copy(row: Row, header: Row) -> bool:
    return len(header.cells) > 1 and row.cells == header.cells


def _column_names(rows: Rows, header: Header, reading: ReadLog) -> dict[str, str]:
    """A unique name for each column's key. Columns with neither a name nor a value are dropped."""
    written = {key(place): name for place, name in enumerate(header.names)}
    first_cells = _first_cells(rows, [name for name in rows.schema if not written.get(name)])
    for name, (line, cell) in first_cells.items():
        if name not in written:
            raise CovaryError(
                f"Line {line} has more cells than the {len(written)} of the header, from "
                f"{excerpt([cell], 30)!r} on. Quote any value that holds the separator, or set separator= "
                "or header=."
            )
    kept = [name for name in written if written[name] or name in first_cells]
    names = dict(zip(kept, unique_names([written[name] for name in kept]), strict=True))
    if header.row and (renamed := [names[name] for name in kept if names[name] != written[name]]):
        reading.remarks.append(f"Columns with a blank or repeated name are called {listed(renamed)}.")
    return names


def _first_cells(rows: Rows, columns: Sequence[str]) -> dict[str, tuple[int, str]]:
    """The line and the text of each column's first cell that is not blank."""
    found: dict[str, tuple[int, str]] = {}
    for batch in rows.batches(columns) if columns else []:
        for name in columns:
            cells = batch[name]
            is_filled = cells.str.strip_chars() != "" if cells.dtype == pl.String else cells.is_not_null()
            if name not in found and is_filled.any():
                place = is_filled.arg_true()[0]
                found[name] = batch[LINE][place], str(cells[place])
        if len(found) == len(columns):
            break
    return found


def _column(place: str, name: str, header: Header, options: ReadOptions, reading: ReadLog) -> Column:
    spellings = options.missing_spellings()
    seen = Counter(
        {cell: n for cell, n in _sample(header, int(place)).items() if cell.strip() not in spellings}
    )
    # The true numbers of a sheet or of JSON have points, whatever its text cells have.
    if reading.format != "text" and "." in (cells := "".join(seen)) and "," not in cells:
        options = replace(options, decimal=".")
    return Column(place, name, seen, options)


def _typed(rows: Rows, names: dict[str, str], columns: Sequence[Column], options: ReadOptions) -> Table:
    parsers = {column.key: column.parser for column in columns}
    done = {column.key: column.tally.values for column in columns if column.tally.values is not None}
    table = rows.table.with_columns(
        done[key] if key in done else (parsers.get(key) or Text()).parse(pl.col(key)).alias(key)
        for key in names
        if rows.schema[key] == pl.String
    )
    if isinstance(table, pl.DataFrame):  # Much quicker than an expression for each of many columns.
        table = pl.DataFrame({name: table[key] for key, name in names.items()})
    else:
        table = table.select(pl.col(key).alias(name) for key, name in names.items())
    return without_numbers(table, options.missing_spellings())


def _record(column: Column, reading: ReadLog) -> None:
    name, tally, parser = column.name, column.tally, column.parser
    for cell, count in tally.misfits.items():
        if cell.strip():
            reading.gaps.append(
                Gap(name, cell.strip(), count, tally.lines[cell], not is_marker(cell.strip()))
            )
    if isinstance(parser, Text):
        reading.merges.extend(Merge(name, cell, level, column.seen[cell]) for cell, level in parser.merges)
    if column.why_text not in (None, "codes"):
        reading.remarks.append(f"Column {name!r} is text: {column.why_text}.")
    if isinstance(parser, Dates) and any("%y" in spelling for spelling in parser.formats):
        reading.remarks.append(f"In {name!r}, two-digit years are read as 1950 to 2049.")


def _record_symbols(columns: Sequence[Column], reading: ReadLog) -> None:
    names: dict[str, list[str]] = {}
    for column in columns:
        if isinstance(column.parser, Numbers) and column.parser.symbols:
            names.setdefault(listed(sorted(column.parser.symbols)), []).append(column.name)
    reading.remarks.extend(
        f"Read {listed(names[symbol], 5)} as numbers, without {symbol}." for symbol in names
    )


def _record_day_counts(names: dict[str, str], header: Header, reading: ReadLog) -> None:
    for place, name in names.items():
        if re.search(r"(\b|_)date(\b|_)", name, re.IGNORECASE):
            cells = _sample(header, int(place))
            if cells and all(re.fullmatch(r"[2-5][0-9]{4}([.,][0-9]+)?", cell) for cell in cells):
                reading.remarks.append(
                    f"Column {name!r} is read as numbers. They may be a spreadsheet's dates."
                )
