"""From rows of text to a typed table, with a record of every cell that changed."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import polars as pl

from covary._data.files.cells import Row, is_marker
from covary._data.files.column import Column
from covary._data.files.conventions import agree_on_day_first, agree_on_decimal
from covary._data.files.dates import Dates
from covary._data.files.footer import find_footer
from covary._data.files.header import Header
from covary._data.files.levels import FORMULA, Text
from covary._data.files.numbers import Numbers, as_number
from covary._data.files.options import ReadOptions
from covary._data.files.passes import settle
from covary._data.files.record import Gap, Merge, Reading, excerpt
from covary._data.files.rows import LINE, Rows, key, swept
from covary._data.files.source import Table
from covary._data.files.totals import doubt_inner_totals
from covary.errors import CovaryError, listed, unknown_column

_SAMPLE_ROWS = 200
_SAMPLE_CELLS = 20_000


def _sample(header: Header, place: int) -> Counter[str]:
    """The first cells of a column, as they were written."""
    length = max(10, min(_SAMPLE_ROWS, _SAMPLE_CELLS // len(header.names)))
    return Counter(
        row.cells[place] for row in header.body[:length] if place < len(row.cells) and row.cells[place]
    )


def build_table(rows: Rows, header: Header, options: ReadOptions, reading: Reading) -> tuple[Table, Reading]:
    rows, header = _trimmed(rows, header, options, reading)
    names = _column_names(rows, header, reading)
    for name in options.text_columns():
        if name not in names.values():
            raise unknown_column(name, list(names.values()), "the file")
    rows = _without_missing(rows, options)
    columns = [
        Column(name, names[name], _evidence(header, int(name), options), options)
        for name in names
        if rows.schema[name] == pl.String and names[name] not in options.text_columns()
    ]
    settle(columns, rows)

    decimal, day_first = (
        agree_on_decimal(columns, reading),
        agree_on_day_first(columns),
    )
    settle(columns, rows)
    for column in columns:
        _record(column, reading)
    _record_symbols(columns, reading)
    _record_day_counts(names, header, reading)
    line = header.row.line if header.row else None
    return _typed(rows, names, columns, options), replace(
        reading, header=line, decimal=decimal, day_first=day_first
    )


def _trimmed(rows: Rows, header: Header, options: ReadOptions, reading: Reading) -> tuple[Rows, Header]:
    """Drop all that is not a row of the table."""
    end = header.end or (options.last_line and options.last_line + 1)
    if end:
        rows = rows.before(end)
    if header.end:
        reading.doubts.append(f"Left out another table, from line {end} on. To read it, set header={end}.")
    sweep = swept(rows, header.row, has_comments=header.has_comments)
    reading.left_out.extend(sweep.left_out)
    rows = sweep.rows
    body = [
        row for row in header.body if not row.is_blank() and not (header.row and _is_copy(row, header.row))
    ]
    if body and options.last_line is None:
        end = find_footer(sweep.tail, body, header.shape, sweep.after_blank, reading)
        if end:
            rows, body = rows.before(end), [row for row in body if row.line < end]
    doubt_inner_totals(body, header.shape, reading)
    return rows, replace(header, body=body)


def _is_copy(row: Row, header: Row) -> bool:
    return len(header.cells) > 1 and row.cells == header.cells


def _column_names(rows: Rows, header: Header, reading: Reading) -> dict[str, str]:
    """A unique name for each column's key. Columns with neither a name nor a value are dropped."""
    written = {key(place): re.sub(f"^'({FORMULA})", r"\1", name) for place, name in enumerate(header.names)}
    first_cells = _first_cells(rows, [name for name in rows.schema if not written.get(name)])
    for name, (line, cell) in first_cells.items():
        if name not in written:
            raise CovaryError(
                f"Line {line} has more cells than the {len(written)} of the header, from {excerpt([cell], 30)!r} "
                "on. Quote any value that holds the separator, or set separator= or header=."
            )
    kept = [name for name in written if written[name] or name in first_cells]
    names, taken, renamed = {}, set(written.values()), []
    suffixes: Counter[str] = Counter()
    for place, name in enumerate(kept, 1):
        wanted = unique = written[name] or f"column_{place}"
        is_first = bool(written[name]) and not suffixes[wanted]
        suffixes[wanted] = max(suffixes[wanted], 1)
        while unique in taken and not is_first:
            suffixes[wanted] += 1
            unique = f"{wanted}_{suffixes[wanted]}"
        taken.add(unique)
        names[name] = unique
        renamed += [unique] * (unique != written[name])
    if renamed and header.row:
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


def _without_missing(rows: Rows, options: ReadOptions) -> Rows:
    if not (spellings := options.missing_spellings()):
        return rows
    cells = pl.col(pl.String)
    return Rows(rows.table.with_columns(pl.when(~cells.str.strip_chars().is_in(spellings)).then(cells)))


def _evidence(header: Header, place: int, options: ReadOptions) -> Counter[str]:
    spellings = options.missing_spellings()
    return Counter({cell: n for cell, n in _sample(header, place).items() if cell.strip() not in spellings})


def _typed(rows: Rows, names: dict[str, str], columns: Sequence[Column], options: ReadOptions) -> Table:
    parsers = {column.key: column.parser for column in columns}
    done = [column.tally.values for column in columns if column.tally.values is not None]
    table = rows.table
    if isinstance(table, pl.DataFrame):
        table = pl.DataFrame({**table.to_dict(), **{values.name: values for values in done}})
    rest = {name for name in names if rows.schema[name] == pl.String} - {values.name for values in done}
    table = table.with_columns((parsers.get(name) or Text()).parse(pl.col(name)).alias(name) for name in rest)
    # missing=-999 also means -999.0.
    if codes := [number.value(".") for number in map(as_number, options.missing_spellings()) if number]:
        numbers = pl.col(pl.Int64, pl.Float64)
        table = table.with_columns(pl.when(~numbers.cast(pl.Float64).is_in(codes)).then(numbers))
    return table.select(pl.col(key).alias(name) for key, name in names.items())


def _record(column: Column, reading: Reading) -> None:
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


def _record_symbols(columns: Sequence[Column], reading: Reading) -> None:
    names: dict[str, list[str]] = {}
    for column in columns:
        if isinstance(column.parser, Numbers) and column.parser.symbols:
            names.setdefault(listed(sorted(column.parser.symbols)), []).append(column.name)
    reading.remarks.extend(
        f"Read {listed(names[symbol], 5)} as numbers, without {symbol}." for symbol in names
    )


def _record_day_counts(names: dict[str, str], header: Header, reading: Reading) -> None:
    for place, name in names.items():
        if re.search(r"(\b|_)date(\b|_)", name, re.IGNORECASE):
            cells = _sample(header, int(place))
            if cells and all(re.fullmatch(r"[2-5][0-9]{4}([.,][0-9]+)?", cell) for cell in cells):
                reading.remarks.append(
                    f"Column {name!r} is read as numbers. They may be a spreadsheet's dates."
                )
