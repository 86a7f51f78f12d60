"""Delimited and space-aligned text. Polars parses it; a file that Polars refuses is mended first."""

import re
from collections.abc import Iterator
from dataclasses import replace

import polars as pl

from covary._io.byte_source import ByteSource, Table
from covary._io.formats.encoding import as_text
from covary._io.formats.parsing import mended_rows, regular_rows
from covary._io.layout.aligned import AlignedSplitter, with_prose_joined
from covary._io.layout.cells import HEAD_ROWS, Row, head_length
from covary._io.layout.header import Header, find_header
from covary._io.layout.separator import find_separator
from covary._io.layout.splitting import Splitter, lines_of
from covary._io.limits import check_memory
from covary._io.log import ReadLog
from covary._io.options import SPACES, ReadOptions
from covary._io.values.rows import LINE, Rows, key
from covary._io.values.table import build_table

_START_LINES = 200
_START_SIZE = 100_000
_TEXT = r'[^",;|\t\r\n]'
_ESCAPED = re.compile(rf'\\"{_TEXT}')
# Polars would misread old Mac line ends, and a quote within a cell or after a space.
_OLD_LINE_END = re.compile(r"\r(?!\n)")
_STRAY_QUOTE = re.compile(rf'"(?<={_TEXT}"){_TEXT}')


def read_delimited(source: ByteSource, options: ReadOptions, reading: ReadLog) -> tuple[Table, ReadLog]:
    if source.in_memory:
        check_memory(2 * source.size())
    with as_text(source) as text:
        start = "".join(_first_lines(lines_of(text)))
    separator = options.separator_character() or find_separator(start if start.strip() else "\nx")
    splitter = (
        AlignedSplitter(start)
        if separator == SPACES
        else Splitter(separator, backslashes=bool(_ESCAPED.search(start)))
    )
    reading = replace(reading, separator=separator)
    with as_text(source) as text:
        head = _head(splitter.rows(lines_of(text)), options)
    if separator == SPACES and not options.header:
        head = with_prose_joined(head)
    header = find_header(head, options, reading)
    _doubt_last_line(source, splitter, header, options, reading)
    if not header.body:
        schema = {LINE: pl.UInt32, **{key(place): pl.String for place in range(len(header.names))}}
        return build_table(Rows(pl.DataFrame(schema=schema)), header, options, reading)
    has_strays = bool(_STRAY_QUOTE.search(start))
    is_irregular = separator == SPACES or _OLD_LINE_END.search(start) or header.end or options.last_line
    if is_irregular or (has_strays and (splitter.backslashes or _has_quoted_cell(source, separator))):
        parsed = None
    else:
        parsed = regular_rows(source, separator, header, options, quote=None if has_strays else '"')
    rows, decimal = parsed or (mended_rows(source, splitter, header, options), None)
    return build_table(rows, header, options, replace(reading, decimal=decimal))


def _has_quoted_cell(source: ByteSource, separator: str) -> bool:
    opening = re.compile(rb'"(?<![^\s%s]")' % re.escape(separator).encode())
    return any(map(opening.search, source.whole_line_chunks()))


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


def _doubt_last_line(
    source: ByteSource, splitter: Splitter, header: Header, options: ReadOptions, reading: ReadLog
) -> None:
    """A last line that is short and has no line end may have been cut off."""
    last = "".join(source.last_lines(1))
    if not last:
        return
    row = Row(0, splitter.split(last))
    widths = {len(other.cells) for other in header.body[:-1] if not other.is_blank()}
    is_short = len(widths) == 1 and len(row.cells) < min(widths) and '"' not in last
    if is_short and options.last_line is None and (header.shape.values(row) or len(row.cells) > 1):
        reading.doubts.append(
            f"The last line stops after {len(row.cells)} of {min(widths)} cells, so the file may be "
            f"truncated and the value {row.cells[-1]!r} cut short. Save or download it again."
        )
