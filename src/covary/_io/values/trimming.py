"""Drop all that is not a row of the table: empty rows, comments, repeats of the header, and what follows."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import NamedTuple, TypeAlias

import polars as pl

from covary._io.cells.row import Row
from covary._io.layout.footer import LAST_ROWS, find_footer
from covary._io.layout.header import Header
from covary._io.layout.totals import warn_of_subtotals
from covary._io.log import EMPTY, MOST_LINES, LeftOutLines, ReadLog
from covary._io.options import ReadOptions
from covary._io.values.extent import check_most_is_kept, check_other_tables, find_late_table
from covary._io.values.raw_table import LINE, RawTable, as_row, column_key

RowPattern: TypeAlias = dict[str, Callable[[], pl.Expr]]
"""By column, a condition that a row must meet. Each is built only if needed, as there may be many columns."""


class _Body(NamedTuple):
    """The rows without filler, the last few of them, and the filler by reason."""

    rows: RawTable
    tail: pl.DataFrame
    filler: list[LeftOutLines]


def trim(raw: RawTable, header: Header, options: ReadOptions, log: ReadLog) -> tuple[RawTable, Header]:
    """The table's own rows, and the header with only those among its `first_rows`."""
    if options.last_line:
        raw = raw.before(options.last_line + 1)
    all_rows = raw
    body = _drop_filler(raw, header)
    if not header.next_table_line:
        header = replace(header, next_table_line=find_late_table(raw, body.filler, header, options))
    if header.next_table_line:
        body = _drop_filler(raw.before(header.next_table_line), header)
    raw = body.rows
    log.left_out.extend(body.filler)

    first_rows = [row for row in header.first_rows if not row.is_blank() and not _repeats_header(row, header)]
    if first_rows and options.last_line is None:
        footer_line = find_footer(_upwards(body.tail, header), first_rows, header.shape, log)
        if footer_line:
            raw = raw.before(footer_line)
            first_rows = [row for row in first_rows if row.line < footer_line]

    if header.next_table_line:
        check_other_tables(raw, all_rows, header, options, log)
    check_most_is_kept(raw, header, options, log)
    warn_of_subtotals(first_rows, header.shape, log)
    return raw, replace(header, first_rows=first_rows)


def _upwards(tail: pl.DataFrame, header: Header) -> Iterator[Row]:
    """The last rows from the end upwards, each with only the cells that it was written with."""
    short_rows = [*filter(header.shape.is_short, header.first_rows), *header.short_rows]
    written = {tuple(row.texts()): row.cells for row in short_rows}
    for index in reversed(range(len(tail))):
        row = as_row(tail.row(index))
        yield Row(row.line, written.get(tuple(row.texts()), row.cells))


def _repeats_header(row: Row, header: Header) -> bool:
    return header.row is not None and len(row.cells) > 1 and row.cells == header.row.cells


def _drop_filler(raw: RawTable, header: Header) -> _Body:
    """Find the filler, and the last of the other rows, in one pass."""
    patterns = _filler_patterns(raw.schema, header)
    counts: Counter[str] = Counter()
    lines: dict[str, list[int]] = {reason: [] for reason in patterns}
    tail = pl.DataFrame()
    for batch in raw.batches(list(raw.schema)):
        for reason, pattern in patterns.items():
            matches = _matching_lines(batch, pattern)
            if len(matches):
                counts[reason] += len(matches)
                lines[reason] += matches.head(MOST_LINES - len(lines[reason])).to_list()
                batch = batch.filter(~pl.col(LINE).is_in(matches.implode()))
        tail = pl.concat([tail, batch.tail(LAST_ROWS)]) if tail.width else batch
        tail = tail.tail(LAST_ROWS)

    if len(header.names) == 1:  # An empty line is a missing value, except at the end.
        return _Body(raw.before(tail[LINE][-1] + 1 if len(tail) else 0), tail, filler=[])

    filler = [LeftOutLines(reason, counts[reason], lines[reason]) for reason in patterns if counts[reason]]
    if filler and raw.in_memory:
        return _Body(RawTable(batch), tail, filler)  # The one batch is the whole table, already filtered.
    for left_out in filler:
        raw = raw.where(~_matches(patterns[left_out.reason]))
    return _Body(raw, tail, filler)


def _filler_patterns(schema: dict[str, pl.DataType], header: Header) -> dict[str, RowPattern]:
    """Each reason to leave out a row, with the pattern of such rows."""
    empty: RowPattern = {key: partial(_is_blank, key, dtype) for key, dtype in schema.items()}
    patterns = {EMPTY: empty}

    if header.row:
        names = {column_key(index): header.row.cell(index) for index in header.row.filled}
        keys = [key for key in names if key in schema]
        if len(keys) > 1 and all(schema[key] == pl.String for key in keys):
            patterns["the header again"] = {key: partial(_is_name, key, names[key]) for key in keys}

    first_key = column_key(0)
    last_key = column_key(len(schema) - 1)
    if header.has_comments() and schema[first_key] == pl.String:
        is_comment = partial(_is_comment, first_key, is_alone=empty.get(column_key(1), empty[first_key]))
        patterns["comments"] = {last_key: empty[last_key], first_key: is_comment}
    return patterns


def _is_name(key: str, name: str) -> pl.Expr:
    return pl.col(key).str.strip_chars("\ufeff ").eq_missing(name)


def _is_comment(key: str, *, is_alone: Callable[[], pl.Expr]) -> pl.Expr:
    """With more cells beside it, a label such as #1 starts a row."""
    cells = pl.col(key)
    return (cells.str.starts_with("# ") | (cells.str.starts_with("#") & is_alone())).fill_null(False)


def _is_blank(key: str, dtype: pl.DataType) -> pl.Expr:
    if dtype == pl.String:
        return (pl.col(key).str.strip_chars() == "").fill_null(True)
    return pl.col(key).is_null()


def _matches(pattern: RowPattern) -> pl.Expr:
    return pl.all_horizontal(condition() for condition in pattern.values())


def _matching_lines(batch: pl.DataFrame, pattern: RowPattern) -> pl.Series:
    """The fullest column is tried first, and usually leaves no row to try further."""

    def emptiness(key: str) -> tuple[int, bool]:
        cells = batch[key]
        return cells.null_count(), not cells.dtype.is_numeric()

    fullest = min(pattern, key=emptiness)
    is_candidate = batch.select(pattern[fullest]()).to_series()
    if not is_candidate.any():
        return batch[LINE].clear()
    return batch.filter(is_candidate).filter(_matches(pattern))[LINE]
