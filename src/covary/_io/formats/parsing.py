"""Have Polars parse the rows below the header, straight from the file or from a mended copy."""

import itertools
import math
from collections import Counter

import polars as pl

from covary._io.byte_source import ByteSource
from covary._io.formats.encoding import as_text, check_utf8
from covary._io.formats.shortcuts import shortcuts
from covary._io.layout.cells import Row
from covary._io.layout.header import Header
from covary._io.layout.splitting import Splitter, lines_of
from covary._io.limits import LONGEST_CELL, too_long_a_cell
from covary._io.options import SPACES, ReadOptions
from covary._io.values.rows import LINE, Rows, key
from covary.errors import CovaryError


def regular_rows(
    source: ByteSource, separator: str, header: Header, options: ReadOptions, *, quote: str | None
) -> tuple[Rows, str | None] | None:
    """The rows and the decimal mark of any parsed floats, or None if the file needs mending."""
    first = header.body[0]
    texts = {key(place): pl.String for place in range(max(len(header.names), len(first.cells)))}
    for types, decimal in shortcuts(source, separator, header, options):
        try:
            scan = pl.scan_csv(
                source.content(),
                has_header=False,
                separator=separator,
                quote_char=quote,
                skip_lines=first.line - 1,
                schema={**texts, **types},
                decimal_comma=decimal == ",",
                glob=False,
            ).with_row_index(LINE, first.line)
            if rows := _checked(_held(scan, source), source, first.line, decimal):
                return rows, decimal
        except (pl.exceptions.PolarsError, pl.exceptions.PanicException):
            check_utf8(source)
    return None


def _held(scan: pl.LazyFrame, source: ByteSource) -> Rows:
    return Rows(scan.collect() if source.in_memory else scan)


def _checked(rows: Rows, source: ByteSource, first_line: int, decimal: str | None) -> Rows | None:
    """The rows with their true lines, or None if Polars took more for floats than it should."""
    texts = pl.col(pl.String)
    found = {(b'"' in chunk, b"\n" not in chunk) for chunk in source.chunks()}
    has_quotes, has_long_lines = map(any, zip(*found, strict=True))
    facts = (
        {"spans_lines": pl.any_horizontal(False, texts.str.contains("\n", literal=True).any())}
        if has_quotes
        else {}
    )
    # Under a decimal comma Polars reads 1.250 as 1.25, so every point must be found in a text column.
    if points := _points_from(source, first_line) if decimal == "," else 0:
        facts["points"] = pl.sum_horizontal(0, texts.str.count_matches(".", literal=True).sum())
    totals: Counter[str] = Counter()
    floats = [name for name, dtype in rows.schema.items() if dtype.is_float()]
    for batch in rows.batches(list(rows.schema)):
        totals["has_nan"] += any(math.isnan(batch[name].sum()) for name in floats)
        totals.update(batch.select(**facts).row(0, named=True) if facts else {})
    if totals["has_nan"] or totals["points"] != points:
        return None  # By way of text, each NaN is also listed with its line.
    if totals["spans_lines"]:
        breaks = pl.sum_horizontal(texts.str.count_matches("\n", literal=True))
        rows = Rows(rows.table.with_columns(pl.col(LINE) + breaks.cum_sum() - breaks))
    if source.size() > LONGEST_CELL and (has_long_lines or totals["spans_lines"]):
        too_long = rows.where(pl.any_horizontal(False, texts.str.len_chars() > LONGEST_CELL))
        for line in too_long.table.lazy().select(LINE).collect(engine="streaming")[LINE]:
            raise too_long_a_cell(line)
    return rows


def _points_from(source: ByteSource, first_line: int) -> int:
    above = sum(line.count(b".") for line in itertools.islice(source.rewound(), first_line - 1))
    return sum(chunk.count(b".") for chunk in source.chunks() if b"." in chunk) - above


def mended_rows(source: ByteSource, splitter: Splitter, header: Header, options: ReadOptions) -> Rows:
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
