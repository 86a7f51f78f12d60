"""Drop all that is not a row of the table: empty rows, comments, repeats of the header and the footer."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import TypeAlias

import polars as pl

from covary._io.cells.row import Row
from covary._io.layout.footer import find_footer
from covary._io.layout.header import Header
from covary._io.layout.totals import warn_of_subtotals
from covary._io.log import MOST_LINES, LeftOutLines, ReadLog
from covary._io.options import ReadOptions
from covary._io.values.raw_table import LINE, RawTable, as_row, column_key
from covary.messages import Message, Option

RowPattern: TypeAlias = dict[str, Callable[[], pl.Expr]]
"""By column, a condition that a row must meet. Each is built only if needed, as there may be many columns."""

_LAST_ROWS = 200
"""A footer is looked for among this many rows."""


def trim(raw: RawTable, header: Header, options: ReadOptions, log: ReadLog) -> tuple[RawTable, Header]:
    """The table's own rows, and the header with only those among its `first_rows`."""
    if header.next_table_line:
        raw = raw.before(header.next_table_line)
        log.warnings.append(
            Message(
                "Left out another table, from line {line} on. To read it, set {remedy}.",
                code="table_left_out",
                line=header.next_table_line,
                remedy=Option("header", header.next_table_line),
            )
        )
    elif options.last_line:
        raw = raw.before(options.last_line + 1)

    raw, last_rows = _drop_filler(raw, header, log)
    first_rows = [row for row in header.first_rows if not row.is_blank() and not _repeats_header(row, header)]

    if first_rows and options.last_line is None:
        footer_line = find_footer(last_rows, first_rows, header.shape, log)
        if footer_line:
            raw = raw.before(footer_line)
            first_rows = [row for row in first_rows if row.line < footer_line]
    warn_of_subtotals(first_rows, header.shape, log)
    return raw, replace(header, first_rows=first_rows)


def _repeats_header(row: Row, header: Header) -> bool:
    return header.row is not None and len(row.cells) > 1 and row.cells == header.row.cells


def _drop_filler(raw: RawTable, header: Header, log: ReadLog) -> tuple[RawTable, Iterator[Row]]:
    """In one pass, the rows that are not filler, and the last of them from the end upwards."""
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
        tail = pl.concat([tail, batch.tail(_LAST_ROWS)]) if tail.width else batch
        tail = tail.tail(_LAST_ROWS)
    last_rows = (as_row(tail.row(index)) for index in reversed(range(len(tail))))

    if len(header.names) == 1:  # An empty line is a missing value, except at the end.
        return raw.before(tail[LINE][-1] + 1 if len(tail) else 0), last_rows

    reasons = [reason for reason in patterns if counts[reason]]
    log.left_out.extend(LeftOutLines(reason, counts[reason], lines[reason]) for reason in reasons)
    if reasons and raw.in_memory:
        return RawTable(batch), last_rows  # The one batch is the whole table, and is already filtered.
    for reason in reasons:
        raw = raw.where(~_matches(patterns[reason]))
    return raw, last_rows


def _filler_patterns(schema: dict[str, pl.DataType], header: Header) -> dict[str, RowPattern]:
    """Each reason to leave out a row, with the pattern of such rows."""
    empty: RowPattern = {key: partial(_is_blank, key, dtype) for key, dtype in schema.items()}
    patterns = {"empty": empty}

    if header.row:
        names = {column_key(index): header.row.cell(index) for index in header.row.filled}
        keys = [key for key in names if key in schema]
        if len(keys) > 1 and all(schema[key] == pl.String for key in keys):
            patterns["the header again"] = {key: partial(_is_name, key, names[key]) for key in keys}

    first_key = column_key(0)
    last_key = column_key(len(schema) - 1)
    if header.has_comments and schema[first_key] == pl.String:
        patterns["comments"] = {last_key: empty[last_key], first_key: partial(_is_comment, first_key)}
    return patterns


def _is_name(key: str, name: str) -> pl.Expr:
    return pl.col(key).str.strip_chars("\ufeff ").eq_missing(name)


def _is_comment(key: str) -> pl.Expr:
    return pl.col(key).str.starts_with("#").fill_null(False)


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
