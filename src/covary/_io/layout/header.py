"""Find the column names and the first row of data among a file's first rows."""

import itertools
from dataclasses import dataclass, field

from covary._io.cells.row import Row
from covary._io.layout.header_rows import header_rows, is_decoration, starts_with_names
from covary._io.layout.names import main_names_row, written_names
from covary._io.layout.shape import Shape
from covary._io.layout.tables import Block, dominant_table, split_tables
from covary._io.layout.titles import count_titles
from covary._io.limits import check_columns
from covary._io.log import ReadLog
from covary._io.options import ReadOptions
from covary.errors import CovaryError
from covary.messages import Message, Option

_FEWEST_COMMENTED_NAMES = 3
"""A sentence often holds one comma."""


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
    top_rows: list[Row] = field(default_factory=list)
    """The titles, and the rows of the header."""
    next_table_line: int | None = None
    other_data_rows: int = 0
    """How many the other tables have within the head."""
    head_end: int = 0
    """The head's last line."""
    short_rows: list[Row] = field(default_factory=list)
    """Those of the file's last lines that have too few cells, which parsing hides by padding them."""

    def has_comments(self) -> bool:
        return any(row.is_comment() and row is not self.row for row in self.top_rows[:1])


def find_header(head: list[Row], options: ReadOptions, log: ReadLog) -> Header:
    """Choose the table among a file's first rows, and part its titles, its header and its data."""
    if options.last_line is not None:
        head = [row for row in head if row.line <= options.last_line]
    filled_rows = _filled_rows(head, options.header_line)
    tables = _find_tables(filled_rows, head, options)
    chosen = tables[0] if options.header_line else dominant_table(tables)
    table = chosen.rows
    later_starts = (other.rows[0].line for other in tables if other.rows[0].line > table[0].line)
    next_table_line = min(later_starts, default=None)
    shape = Shape.of(table)

    if not options.header_line:
        table = table[count_titles(table, shape) :]
    titles = [row for row in filled_rows if row.line < table[0].line]
    doubtful = [] if options.header_line else list(filter(shape.has_numbers, titles))
    log.leave_out([row for row in titles if row not in doubtful], "above the table", could_be_data=False)
    log.leave_out(doubtful, "above the table", could_be_data=True)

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
        if options.header is None:
            _warn_of_commented_names(titles, names_row, shape, log)
    else:
        names_row = None
        names = [""] * max(len(row.cells) for row in first_rows)
    return Header(
        row=names_row,
        names=names,
        first_rows=first_rows,
        shape=shape,
        top_rows=[*titles, *block],
        next_table_line=next_table_line,
        other_data_rows=sum(other.data_rows for other in tables if other is not chosen),
        head_end=head[-1].line,
    )


def _find_tables(filled_rows: list[Row], head: list[Row], options: ReadOptions) -> list[Block]:
    """The tables from any given header on. Between a given header and last line, there is only one."""
    rows = [row for row in filled_rows if row.line >= (options.header_line or 0)]
    blank_lines = {row.line for row in head if row.is_blank()}
    if not blank_lines or (options.header_line and options.last_line):
        return [Block(rows)]
    return split_tables(rows, blank_lines, Shape.of(rows))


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


def _warn_of_commented_names(titles: list[Row], names_row: Row, shape: Shape, log: ReadLog) -> None:
    """In a table of text alone, nothing tells a first row of data from names that replace a comment's."""
    if shape.value_types or names_row.is_comment() or shape.width < _FEWEST_COMMENTED_NAMES:
        return
    rivals = [row for row in titles if row.is_comment() and len(row.filled) == shape.width]
    if rivals:
        log.warnings.append(
            Message(
                "Line {line} is read as the names, but the comment on line {comment} has a cell for each "
                "column too. If that holds the names, set {remedy}.",
                code="commented_names",
                line=names_row.line,
                comment=rivals[-1].line,
                remedy=Option("header", rivals[-1].line),
            )
        )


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
