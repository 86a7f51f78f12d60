"""Delimited and space-aligned text. Polars parses it; a file that Polars refuses is mended first."""

import re
from collections.abc import Iterator
from dataclasses import replace

import polars as pl

from covary._data.files.cells import HEAD_ROWS, Row, head_length
from covary._data.files.encoding import as_text
from covary._data.files.header import Header, find_header
from covary._data.files.limits import LONGEST_CELL, check_length, check_memory
from covary._data.files.numbers import as_number, decimal_mark
from covary._data.files.options import SPACES, ReadOptions
from covary._data.files.record import Reading
from covary._data.files.records import Splitter, lines_of
from covary._data.files.rows import LINE, Rows, key
from covary._data.files.separator import AlignedSplitter, find_separator
from covary._data.files.source import CHUNK, Source, Table
from covary._data.files.table import build_table, sample_of
from covary.errors import CovaryError

_PLAIN_NUMBER = re.compile(r"-?(0|[1-9][0-9]*)(\.[0-9]+)?([eE][-+]?[0-9]+)?")
_START_LINES = 200
_START_SIZE = 100_000


class Irregular(Exception):
    """The text is not laid out as the parser was told."""


def read_delimited(source: Source, options: ReadOptions, reading: Reading) -> tuple[Table, Reading]:
    """Raises UnicodeDecodeError if the source turns out not to be UTF-8."""
    if source.in_memory:
        check_memory(2 * source.size())
    with as_text(source) as text:
        start = "".join(_first_lines(lines_of(text)))
    separator = options.separator_character() or find_separator(start if start.strip() else "\nx")
    splitter = AlignedSplitter(start) if separator == SPACES else Splitter(separator)
    reading = replace(reading, separator=separator)
    with as_text(source) as text:
        header = find_header(_head(splitter.rows(lines_of(text)), options), options, reading)
    _doubt_last_line(source, splitter, header, options, reading)
    return build_table(_rows(source, splitter, header, options, reading, start), header, options, reading)


def _first_lines(lines: Iterator[str]) -> Iterator[str]:
    size = 0
    for number, line in enumerate(lines):
        if (size > _START_SIZE and number > 2) or (number > _START_LINES and line.strip()[:1] not in "#"):
            return
        size += len(line)
        yield line


def _head(rows: Iterator[Row], options: ReadOptions) -> list[Row]:
    head, filled, width = [], 0, 1
    for row in rows:
        head.append(row)
        width = max(width, len(row.cells))
        filled += any(row.cells) and row.line >= (options.header or 0)
        if filled >= head_length(width) or len(head) > 100 * HEAD_ROWS:
            break
    return head


def _rows(
    source: Source, splitter: Splitter, header: Header, options: ReadOptions, reading: Reading, start: str
) -> Rows:
    """The fastest reading that holds for every row."""
    width = len(header.names)
    if not header.body:
        return Rows(
            pl.DataFrame(schema={LINE: pl.UInt32, **{key(place): pl.String for place in range(width)}})
        )
    first = header.body[0]
    needs_mending = splitter.separator == SPACES or re.search(r'\r(?!\n)|[,;|] +"|^ +"', start, re.MULTILINE)
    if not (needs_mending or header.end or options.last_line):
        floats = _float_columns(header, options)
        for attempt in [floats, set()] if floats else [floats]:
            try:
                return _parsed(source, splitter.separator, first.line, max(width, len(first.cells)), attempt)
            except (pl.exceptions.PolarsError, Irregular):
                _check_utf8(source)
    return _mended(source, splitter, header, options, reading)


def _float_columns(header: Header, options: ReadOptions) -> set[int]:
    """The columns that start as plain decimals. Polars parses these at once, and fails on a surprise."""
    if options.decimal == "," or options.missing is not None or options.text is not None:
        return set()
    samples = {place: sample_of(header, place) for place in range(len(header.names))}
    return {
        place
        for place, cells in samples.items()
        if all(map(_PLAIN_NUMBER.fullmatch, cells)) and decimal_mark(filter(None, map(as_number, cells)))
    }


def _parsed(source: Source, separator: str, first_line: int, width: int, floats: set[int]) -> Rows:
    schema = {key(place): pl.Float64 if place in floats else pl.String for place in range(width)}
    scan = pl.scan_csv(
        source.content(),
        has_header=False,
        separator=separator,
        skip_lines=first_line - 1,
        schema=schema,
        glob=False,
    )
    rows = Rows(_whole(scan.with_row_index(LINE, first_line), source))
    texts = [name for name, dtype in schema.items() if dtype == pl.String]
    may_span_lines, spans_lines = _holds_quotes(source), False
    for batch in rows.batches(list(schema)):
        if floats and batch.select(pl.any_horizontal(pl.col(pl.Float64).is_nan().any())).item():
            raise Irregular  # As text, each NaN is listed with its line.
        _check_cell_sizes(batch, texts)
        if may_span_lines and texts:
            spans_lines |= batch.select(
                pl.any_horizontal(pl.col(texts).str.contains("\n", literal=True).any())
            ).item()
    if not spans_lines:
        return rows
    breaks = pl.sum_horizontal(pl.col(texts).str.count_matches("\n", literal=True))
    return Rows(rows.table.with_columns(pl.col(LINE) + breaks.cum_sum() - breaks))


def _check_cell_sizes(batch: pl.DataFrame, texts: list[str]) -> None:
    if batch.estimated_size() > LONGEST_CELL and texts:
        longest = batch.select(pl.max_horizontal(pl.col(texts).str.len_bytes().max())).item()
        if longest and longest > LONGEST_CELL:
            line = batch.filter(pl.any_horizontal(pl.col(texts).str.len_bytes() == longest))[LINE][0]
            check_length(longest, f"Line {line}")


def _whole(scan: pl.LazyFrame, source: Source) -> Table:
    return scan.collect() if source.in_memory else scan


def _holds_quotes(source: Source) -> bool:
    return any(b'"' in chunk for chunk in source.chunks())


def _check_utf8(source: Source) -> None:
    with as_text(source) as text:
        while text.read(CHUNK):
            pass


def _mended(
    source: Source, splitter: Splitter, header: Header, options: ReadOptions, reading: Reading
) -> Rows:
    """Write the rows again as regular CSV, each with its line, and one more column for any surplus cells."""
    width, copy = len(header.names), source.emptied()
    last = header.end - 1 if header.end else options.last_line
    shortest = None
    with as_text(source) as text:
        for line, record in splitter.records(lines_of(text)):
            if last and line > last:
                break
            if line >= header.body[0].line:
                cells = splitter.split(record)
                if splitter.separator == SPACES and not shortest and width / 2 < len(cells) < width:
                    shortest = None if splitter.cuts_by_position else line
                surplus = " ".join(cells[width:])
                padded = [*cells[:width], *[""] * (width - len(cells)), surplus]
                copy.file.write(f"{line},{','.join(map(_quoted, padded))}\n".encode())
    if shortest and shortest < header.body[-1].line:
        raise CovaryError(
            f"Line {shortest} has fewer values than the {width} columns, and spaces cannot show which are "
            "missing. Write NA in each gap, or save the file with commas."
        )
    schema = {LINE: pl.UInt32, **{key(place): pl.String for place in range(width + 1)}}
    return Rows(_whole(pl.scan_csv(copy.content(), has_header=False, schema=schema), source))


def _quoted(cell: str) -> str:
    return '"' + cell.replace('"', '""') + '"' if cell else ""


def _doubt_last_line(
    source: Source, splitter: Splitter, header: Header, options: ReadOptions, reading: Reading
) -> None:
    """A last line that is short and has no line end may have been cut off."""
    source.file.seek(max(source.size() - CHUNK, 0))
    last = re.split(b"[\r\n]", source.file.read()[-CHUNK:].rpartition(b"\n")[2])[-1].decode(errors="replace")
    row, widths = Row(0, splitter.split(last)), {len(row.cells) for row in header.body[:-1] if row.filled()}
    is_short = len(widths) == 1 and len(row.cells) < min(widths) and '"' not in last
    if is_short and options.last_line is None and (header.shape.values(row) or len(row.cells) > 1):
        reading.doubts.append(
            f"The last line stops after {len(row.cells)} of {min(widths)} cells, so the file may be truncated "
            f"and the value {row.cells[-1]!r} cut short. Save or download it again."
        )
