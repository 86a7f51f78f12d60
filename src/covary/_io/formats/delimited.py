"""Delimited and space-aligned text. Polars parses it; a file that Polars would misread is mended first."""

import re
from collections.abc import Iterator
from dataclasses import replace

import polars as pl

from covary._data.table_types import PolarsTable
from covary._io.byte_source import ByteSource
from covary._io.cells.classify import cell_type
from covary._io.cells.row import Row
from covary._io.formats.encoding import as_text
from covary._io.formats.parsing import ParsedText, parse_directly, parse_mended
from covary._io.layout.aligned import AlignedSplitter, arrange_top
from covary._io.layout.footer import LAST_ROWS
from covary._io.layout.head import take_head
from covary._io.layout.header import Header, find_header
from covary._io.layout.separator import QUOTED, find_separator
from covary._io.layout.splitting import Splitter, bounded_lines
from covary._io.limits import check_memory
from covary._io.log import ReadLog
from covary._io.options import SPACES, ReadOptions
from covary._io.values.raw_table import RawTable, text_schema
from covary._io.values.table import build_table
from covary.messages import Cell, Message

# How much of the file's start decides its separator and its quoting.
_FEWEST_START_LINES = 3
_MOST_START_LINES = 200
_MOST_START_CHARACTERS = 100_000

_CELL_TEXT = r'[^",;|\t\r\n]'
_BACKSLASH_ESCAPE = re.compile(rf'\\"{_CELL_TEXT}')
# Polars would misread old Mac line ends, and a quote within a cell or after a space.
_OLD_MAC_LINE_END = re.compile(r"\r(?!\n)")
_QUOTED_NA = re.compile(rb'NA"(?<="NA")')  # Polars does not tell it from a bare one.
_BARE_NA = re.compile(rb"NA(?<![^\s,;|]NA)(?![^\s,;|])")
_STRAY_QUOTE = re.compile(rf'"(?<={_CELL_TEXT}"){_CELL_TEXT}')


def read_delimited(source: ByteSource, options: ReadOptions, log: ReadLog) -> tuple[PolarsTable, ReadLog]:
    """Read UTF-8 text."""
    if source.in_memory:
        check_memory(2 * source.size())  # The bytes, and the table made from them.
    with as_text(source) as text:
        start = "".join(_start_lines(bounded_lines(text)))
    splitter = _choose_splitter(start, options)
    log = replace(log, separator=splitter.separator)

    with as_text(source) as text:
        head = take_head(splitter.rows(bounded_lines(text)), options)
    if isinstance(splitter, AlignedSplitter) and not options.header:
        head = arrange_top(head, splitter.lines)
    header = find_header(head, options, log)
    if options.last_line is None:
        _warn_if_truncated(source, splitter, header, log)

    last_rows = (Row(0, splitter.split(line)) for line in source.last_lines(LAST_ROWS))
    header = replace(header, short_rows=list(filter(header.shape.is_short, last_rows)))

    raw, decimal = _parse_body(source, start, splitter, header, options)
    return build_table(raw, header, options, replace(log, decimal=decimal))


def _start_lines(lines: Iterator[str]) -> Iterator[str]:
    """The first lines. A run of comments and blank lines does not end them."""
    characters = 0
    for index, line in enumerate(lines):
        if characters > _MOST_START_CHARACTERS and index >= _FEWEST_START_LINES:
            return
        if index > _MOST_START_LINES and line.strip()[:1] not in ("", "#"):
            return
        characters += len(line)
        yield line


def _choose_splitter(start: str, options: ReadOptions) -> Splitter:
    separator = options.separator_character() or find_separator(start)
    if separator == SPACES:
        return AlignedSplitter(start)
    return Splitter(separator, has_backslash_escapes=bool(_BACKSLASH_ESCAPE.search(start)))


def _parse_body(
    source: ByteSource, start: str, splitter: Splitter, header: Header, options: ReadOptions
) -> ParsedText:
    """Parse the rows straight from the file where that is safe, and otherwise from a mended copy."""
    if not header.first_rows:
        return ParsedText(RawTable(pl.DataFrame(schema=text_schema(len(header.names)))))

    separator = splitter.separator
    opening_quote = re.compile(rb'"(?<![^\s%s]")' % re.escape(separator).encode())
    has_stray_quotes = bool(_STRAY_QUOTE.search(start))
    text_columns = [index for index in range(len(header.names)) if index not in header.shape.value_types]
    has_bare_na = text_columns and _quotes_all_text(start, separator) and _holds(source, _BARE_NA)
    bare_na = text_columns if has_bare_na else []
    needs_mending = (
        separator == SPACES
        or options.last_line
        or _OLD_MAC_LINE_END.search(start)
        or (has_stray_quotes and (splitter.has_backslash_escapes or _holds(source, opening_quote)))
        or (bare_na and _holds(source, _QUOTED_NA))
    )
    if not needs_mending:
        quote = None if has_stray_quotes else '"'
        if parsed := parse_directly(source, separator, header, options, quote=quote, bare_na=bare_na):
            return parsed
    return ParsedText(parse_mended(source, splitter, header, options, bare_na=bare_na))


def _quotes_all_text(start: str, separator: str) -> bool:
    """Whether the file quotes its names and all its text, as R does, so that a bare NA is no text."""
    if not start.startswith('"'):
        return False
    lines = QUOTED.sub("", start).splitlines()
    cells = {cell.strip() for line in lines for cell in line.split(separator)} - {"TRUE", "FALSE"}
    return all(cell_type(cell) != "word" for cell in cells)


def _holds(source: ByteSource, pattern: re.Pattern[bytes]) -> bool:
    return any(map(pattern.search, source.whole_line_chunks()))


def _warn_if_truncated(source: ByteSource, splitter: Splitter, header: Header, log: ReadLog) -> None:
    """A last line that is short and has no line end may have been cut off."""
    last_line = "".join(source.last_lines(1))
    if not last_line or '"' in last_line:
        return
    widths = {len(row.cells) for row in header.first_rows[:-1] if not row.is_blank()}
    if len(widths) != 1:
        return

    (width,) = widths
    cells = splitter.split(last_line)
    if len(cells) < width and (len(cells) > 1 or header.shape.has_values(Row(0, cells))):
        log.warnings.append(
            Message(
                "The last line stops after {count} of {width} cells, so the file may be truncated and the "
                "value {value} cut short. Save or download it again.",
                code="truncated_file",
                count=len(cells),
                width=width,
                value=Cell(cells[-1]),
            )
        )
