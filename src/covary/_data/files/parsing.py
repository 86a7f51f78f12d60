"""Have Polars parse the rows below the header, straight from the file or from a mended copy."""

import itertools
import re

import polars as pl

from covary._data.files.cells import Row
from covary._data.files.encoding import as_text
from covary._data.files.header import Header
from covary._data.files.limits import LONGEST_CELL, check_length
from covary._data.files.numbers import as_number, decimal_mark
from covary._data.files.options import SPACES, ReadOptions
from covary._data.files.records import Splitter, lines_of
from covary._data.files.rows import LINE, Rows, key
from covary._data.files.source import CHUNK, Source
from covary._data.files.table import sample_of
from covary.errors import CovaryError

_PLAIN_NUMBER = re.compile(r"-?(0|[1-9][0-9]*)([.,][0-9]+)?([eE][-+]?[0-9]+)?")


def regular_rows(
    source: Source, separator: str, header: Header, options: ReadOptions
) -> tuple[Rows, str | None] | None:
    """The rows and the decimal mark of any parsed floats, or None if the file needs mending."""
    decimal, floats = _plain_floats(header, separator, options)
    first = header.body[0]
    for attempt in [floats, set()] if floats else [floats]:
        width = max(len(header.names), len(first.cells))
        scan = pl.scan_csv(
            source.content(),
            has_header=False,
            separator=separator,
            skip_lines=first.line - 1,
            schema={key(place): pl.Float64 if place in attempt else pl.String for place in range(width)},
            decimal_comma=bool(attempt) and decimal == ",",
            glob=False,
        )
        mark = decimal if attempt else None
        try:
            if rows := _checked(
                _held(scan.with_row_index(LINE, first.line), source), source, first.line, mark
            ):
                return rows, mark
        except pl.exceptions.PolarsError:
            _check_utf8(source)
    return None


def _plain_floats(header: Header, separator: str, options: ReadOptions) -> tuple[str, set[int]]:
    """The columns that start as plain decimals. Polars parses these at once, and fails on a surprise."""
    places: dict[str, set[int]] = {".": set(), ",": set()}
    for place in range(len(header.names)) if options.missing is None and options.text is None else ():
        cells = sample_of(header, place)
        marks = [mark for mark in ".," if mark in "".join(cells)]
        if len(marks) == 1 and marks[0] != separator and all(map(_PLAIN_NUMBER.fullmatch, cells)):
            telling = (decimal_mark([number]) for cell in cells if (number := as_number(cell)))
            if options.decimal == marks[0] or (options.decimal is None and any(telling)):
                places[marks[0]].add(place)
    return max(places.items(), key=lambda item: len(item[1]))


def _held(scan: pl.LazyFrame, source: Source) -> Rows:
    return Rows(scan.collect() if source.in_memory else scan)


def _checked(rows: Rows, source: Source, first_line: int, decimal: str | None) -> Rows | None:
    """The rows with their true lines, or None if Polars took more for floats than it should."""
    texts = pl.col(pl.String)
    has_texts = pl.String in rows.schema.values()
    may_span_lines = has_texts and any(b'"' in chunk for chunk in source.chunks())
    # Under a decimal comma Polars reads 1.250 as 1.25, so every point must be found in a text column.
    points = _points_from(source, first_line) if decimal == "," else 0
    spans_lines = False
    for batch in rows.batches(list(rows.schema)):
        if decimal and batch.select(pl.any_horizontal(pl.col(pl.Float64).is_nan().any())).item():
            return None  # As text, each NaN is listed with its line.
        if has_texts:
            _check_cell_sizes(batch, source)
        if has_texts and points:
            points -= batch.select(pl.sum_horizontal(texts.str.count_matches(".", literal=True).sum())).item()
        if may_span_lines and not spans_lines:
            spans_lines = batch.select(pl.any_horizontal(texts.str.contains("\n", literal=True).any())).item()
    if points:
        return None
    breaks = pl.sum_horizontal(texts.str.count_matches("\n", literal=True))
    return Rows(rows.table.with_columns(pl.col(LINE) + breaks.cum_sum() - breaks)) if spans_lines else rows


def _points_from(source: Source, first_line: int) -> int:
    above = sum(line.count(b".") for line in itertools.islice(source.rewound(), first_line - 1))
    return sum(chunk.count(b".") for chunk in source.chunks() if b"." in chunk) - above


def _check_cell_sizes(batch: pl.DataFrame, source: Source) -> None:
    if source.size() > LONGEST_CELL:
        sizes = pl.col(pl.String).str.len_bytes()
        longest = batch.select(pl.max_horizontal(sizes.max())).item() or 0
        if longest > LONGEST_CELL:
            check_length(longest, f"Line {batch.filter(pl.any_horizontal(sizes == longest))[LINE][0]}")


def _check_utf8(source: Source) -> None:
    with as_text(source) as text:
        while text.read(CHUNK):
            pass


def mended_rows(source: Source, splitter: Splitter, header: Header, options: ReadOptions) -> Rows:
    """Write the rows again as regular CSV, each with its line, and one more column for any surplus cells."""
    width, copy = len(header.names), source.emptied()
    first, last = header.body[0].line, header.end - 1 if header.end else options.last_line
    counts_words = splitter.separator == SPACES and not splitter.cuts_by_position
    with as_text(source) as text:
        for line, record in splitter.records(lines_of(text)):
            if last and line > last:
                break
            if line >= first:
                cells = splitter.split(record)
                if len(cells) != width:
                    if counts_words:
                        _check_no_gap(Row(line, cells), header)
                    cells = [*cells[:width], *[""] * (width - len(cells)), " ".join(cells[width:])]
                else:
                    cells.append("")
                if '"' in record:
                    cells = [cell.replace('"', '""') for cell in cells]
                quoted = '","'.join(cells)
                copy.file.write(f'{line},"{quoted}"\n'.encode())
    schema = {LINE: pl.UInt32, **{key(place): pl.String for place in range(width + 1)}}
    return _held(pl.scan_csv(copy.content(), has_header=False, schema=schema, null_values=""), source)


def _check_no_gap(row: Row, header: Header) -> None:
    width = len(header.names)
    if (
        len(row.cells) < width
        and 2 * len(header.shape.values(row)) > len(header.shape.kinds)
        and len(row.cells) > 1
    ):
        raise CovaryError(
            f"Line {row.line} has fewer values than the {width} columns, and spaces cannot show which are "
            "missing. Write NA in each gap, or save the file with commas."
        )
