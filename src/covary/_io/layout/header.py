"""Find the column names and the first row of data among a file's first rows."""

import itertools
from dataclasses import dataclass

from covary._io.cells.row import Row
from covary._io.layout.header_rows import header_rows, is_decoration, starts_with_names
from covary._io.layout.names import main_names_row, written_names
from covary._io.layout.shape import Shape
from covary._io.layout.tables import choose_table
from covary._io.layout.titles import count_titles
from covary._io.limits import check_columns
from covary._io.log import ReadLog
from covary._io.options import ReadOptions
from covary.errors import CovaryError
from covary.messages import Message, Option


@dataclass(frozen=True, kw_only=True)
class Header:
    """A table's names, and what its first rows show."""

    row: Row | None
    """The row of the names, if the file has one."""
    names: list[str]
    """As written, so they may be blank or repeated."""
    first_rows: list[Row]
    """The rows of the file's head that are below the header."""
    shape: Shape
    next_table_line: int | None = None
    has_comments: bool = False


def find_header(head: list[Row], options: ReadOptions, log: ReadLog) -> Header:
    """Choose the table among a file's first rows, and part its titles, its header and its data."""
    if options.last_line is not None:
        head = [row for row in head if row.line <= options.last_line]
    filled_rows = _filled_rows(head, options.header_line)
    table, next_table_line = choose_table(filled_rows, head, options.header_line)
    shape = Shape.of(table)

    if not options.header_line:
        table = table[count_titles(table, shape) :]
    titles = [row for row in filled_rows if row.line < table[0].line]
    could_be_data = not options.header_line and any(map(shape.has_numbers, titles))
    log.leave_out(titles, "above the table", could_be_data=could_be_data)

    block = _choose_header_rows(table, shape, options, log)
    first_line = block[-1].line + 1 if block else table[0].line
    first_rows = [row for row in head if row.line >= first_line]
    if next_table_line:
        first_rows = [row for row in first_rows if row.line < next_table_line]

    if block:
        names_row = main_names_row(block)
        extra_rows = [row for row in block if row is not names_row]
        log.leave_out(extra_rows, "part of the header", could_be_data=not all(map(is_decoration, extra_rows)))
        names = written_names(block, titles, first_rows, log)
    else:
        names_row = None
        names = [""] * max(len(row.cells) for row in first_rows)
    return Header(
        row=names_row,
        names=names,
        first_rows=first_rows,
        shape=shape,
        next_table_line=next_table_line,
        has_comments=bool(titles) and titles[0].is_comment(),
    )


def _filled_rows(head: list[Row], header_line: int | None) -> list[Row]:
    rows = [row for row in head if not row.is_blank()]
    if not rows:
        raise CovaryError(
            "The file is empty, apart from spaces and separators. Check the export that made it.",
            code="empty_file",
        )
    if header_line and all(row.line != header_line for row in rows):
        raise CovaryError(
            "{option} names a line that is empty or past the end. Lines count from 1.",
            code="no_such_line",
            option=Option("header", header_line),
        )
    check_columns(max(len(row.cells) for row in rows))
    return rows


def _choose_header_rows(table: list[Row], shape: Shape, options: ReadOptions, log: ReadLog) -> list[Row]:
    """The rows of the header: none if the table has no names."""
    if options.header is False:
        return []
    if options.header is not None:
        first, *further = header_rows(table, shape)
        return [first, *itertools.takewhile(is_decoration, further)]
    if starts_with_names(table, shape):
        return header_rows(table, shape)

    log.remarks.append(
        Message(
            "Line {line} looks like data, so the columns are numbered. If it holds the names, set {remedy}.",
            code="no_header",
            line=table[0].line,
            remedy=Option("header", table[0].line),
        )
    )
    return []
