"""Have Polars parse the rows below the header, straight from the file or from a mended copy."""

import itertools
import math
from collections import Counter
from typing import NamedTuple

import polars as pl

from covary._io.byte_source import ByteSource
from covary._io.cells.classify import cell_type
from covary._io.cells.row import Row
from covary._io.formats.encoding import as_text, check_utf8
from covary._io.formats.numeric_columns import numeric_guesses
from covary._io.layout.header import Header
from covary._io.layout.splitting import Splitter, bounded_lines
from covary._io.limits import LONGEST_CELL, cell_too_long
from covary._io.options import SPACES, ReadOptions
from covary._io.values.raw_table import LINE, RawTable, column_key, text_schema
from covary.errors import CovaryError

BARE_NA = "NA"
"""A missing value, where it stands without quotes in a file that quotes all its text, as R does."""


class ParsedText(NamedTuple):
    raw: RawTable
    decimal: str | None = None
    """The decimal mark of any columns that are already floats."""


def parse_directly(
    source: ByteSource,
    separator: str,
    header: Header,
    options: ReadOptions,
    *,
    quote: str | None,
    bare_na: list[int],
) -> ParsedText | None:
    """Parse the file as it stands. None if it needs mending. NA is missing in the columns `bare_na`."""
    first_row = header.first_rows[0]
    width = max(len(header.names), len(first_row.cells))
    texts = {column_key(index): pl.String for index in range(width)}
    for dtypes, decimal in numeric_guesses(source, separator, header, options):
        try:
            scan = pl.scan_csv(
                source.for_polars(),
                has_header=False,
                separator=separator,
                quote_char=quote,
                skip_lines=first_row.line - 1,
                schema={**texts, **dtypes},
                null_values={column_key(index): BARE_NA for index in bare_na} or None,
                decimal_comma=decimal == ",",
                glob=False,
            )
            raw = _as_raw_table(scan.with_row_index(LINE, first_row.line), source)
            if verified := _verify(raw, source, first_row.line, decimal):
                return ParsedText(verified, decimal)
        except (pl.exceptions.PolarsError, pl.exceptions.PanicException):
            check_utf8(source)
    return None


def _as_raw_table(scan: pl.LazyFrame, source: ByteSource) -> RawTable:
    return RawTable(scan.collect() if source.in_memory else scan)


def _verify(raw: RawTable, source: ByteSource, first_line: int, decimal: str | None) -> RawTable | None:
    """The rows with their true lines, or None if Polars took more for floats than it should."""
    has_quotes = False
    has_long_lines = False
    for chunk in source.chunks():
        has_quotes = has_quotes or b'"' in chunk
        has_long_lines = has_long_lines or b"\n" not in chunk
    # Under a decimal comma Polars reads 1.250 as 1.25, so every point must turn up in a text column.
    points = _count_points(source, first_line) if decimal == "," else 0

    counts = _count_surprises(raw, line_breaks=has_quotes, points=points > 0)
    if counts["nans"] or counts["points"] != points:
        return None  # By way of text, each NaN is also listed with its line.
    if counts["line_breaks"]:
        breaks = pl.sum_horizontal(pl.col(pl.String).str.count_matches("\n", literal=True))
        raw = RawTable(raw.frame.with_columns(pl.col(LINE) + breaks.cum_sum() - breaks))
    if source.size() > LONGEST_CELL and (has_long_lines or counts["line_breaks"]):
        _check_cell_lengths(raw)
    return raw


def _count_points(source: ByteSource, first_line: int) -> int:
    above = sum(line.count(b".") for line in itertools.islice(source.rewound(), first_line - 1))
    return sum(chunk.count(b".") for chunk in source.chunks() if b"." in chunk) - above


def _count_surprises(raw: RawTable, *, line_breaks: bool, points: bool) -> Counter[str]:
    """Count the batches with "nans" and, if asked, those with "line_breaks" and the "points" in text."""
    texts = pl.col(pl.String)
    measures = {}
    if line_breaks:
        measures["line_breaks"] = pl.any_horizontal(False, texts.str.contains("\n", literal=True).any())
    if points:
        measures["points"] = pl.sum_horizontal(0, texts.str.count_matches(".", literal=True).sum())

    counts: Counter[str] = Counter()
    float_keys = [key for key, dtype in raw.schema.items() if dtype.is_float()]
    for batch in raw.batches(list(raw.schema)):
        counts["nans"] += any(math.isnan(batch[key].sum()) for key in float_keys)
        if measures:
            counts.update(batch.select(**measures).row(0, named=True))
    return counts


def _check_cell_lengths(raw: RawTable) -> None:
    too_long = raw.where(pl.any_horizontal(False, pl.col(pl.String).str.len_chars() > LONGEST_CELL))
    lines = too_long.lines()
    if len(lines):
        raise cell_too_long(lines[0])


def parse_mended(
    source: ByteSource, splitter: Splitter, header: Header, options: ReadOptions, *, bare_na: list[int]
) -> RawTable:
    """Write the rows again as regular CSV, each with its line, a column for remarks and one for surplus."""
    width = len(header.names)
    first_line = header.first_rows[0].line
    splits_on_words = splitter.separator == SPACES and not splitter.cuts_by_position

    copy = source.empty_copy()
    with as_text(source) as text:
        for line, record in splitter.records(bounded_lines(text)):
            if line < first_line:
                continue
            if options.last_line and line > options.last_line:
                break

            cells = splitter.split(record)
            if bare_na and BARE_NA in record:
                _blank_bare_na(cells, splitter.split(record.replace(f'"{BARE_NA}"', '"quoted"')), bare_na)
            if splits_on_words and len(cells) < width and line < (header.next_table_line or math.inf):
                _check_short_row(Row(line, cells), header)
            if len(cells) > width:
                cells[width:] = _last_two_cells(Row(line, cells), splitter, header)
            cells += [""] * (width + 2 - len(cells))

            if '"' in record:
                cells = [cell.replace('"', '""') for cell in cells]
            quoted = '","'.join(cells)
            copy.file.write(f'{line},"{quoted}"\n'.encode())

    scan = pl.scan_csv(copy.for_polars(), has_header=False, schema=text_schema(width + 2), null_values="")
    return _as_raw_table(scan, source)


def _blank_bare_na(cells: list[str], unquoted: list[str], columns: list[int]) -> None:
    for index in columns:
        if unquoted[index : index + 1] == [BARE_NA]:
            cells[index] = ""


def _last_two_cells(row: Row, splitter: Splitter, header: Header) -> list[str]:
    """The cells beyond the names, as a remark or else as surplus.

    Between spaces, words that follow a whole row of values are a remark on it, such as 'Provisional'.
    """
    width = len(header.names)
    rest = " ".join(row.cells[width:])
    follows_values = cell_type(row.cell(width - 1)) != "word" and not header.shape.words(row)
    is_remark = splitter.separator == SPACES and follows_values and cell_type(row.cell(width)) == "word"
    return [rest, ""] if is_remark else ["", rest]


def _check_short_row(row: Row, header: Header) -> None:
    """Refuse a short row of data between spaces, whose values could belong to any of the columns."""
    if len(row.cells) > 1 and len(header.shape.values(row)) > len(header.shape.value_types) / 2:
        raise CovaryError(
            "Line {line} has fewer values than the {width} columns, and spaces cannot show which are "
            "missing. Write NA for each missing value, or save the file with commas.",
            code="too_few_cells",
            line=row.line,
            width=len(header.names),
        )
