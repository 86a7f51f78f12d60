"""Whether the rows that are kept are the file's table: there may be others, and far more may be left out."""

import polars as pl

from covary._io.layout.header import Header
from covary._io.layout.tables import DOMINANCE, split_tables
from covary._io.log import EMPTY, LeftOutLines, ReadLog
from covary._io.options import ReadOptions
from covary._io.values.raw_table import LINE, RawTable, as_row
from covary.errors import CovaryError
from covary.messages import Message, Option

_OPENING_LINES = 12
"""Another table's first data is looked for within this many lines of a blank one."""
_FEW_LINES = 10
"""So many may be left out around a table of any size."""


def find_late_table(
    raw: RawTable, filler: list[LeftOutLines], header: Header, options: ReadOptions
) -> int | None:
    """The line of another table's names, from the rows that follow each blank line beyond the head."""
    blank_lines = {line for lines in filler if lines.reason == EMPTY for line in lines.lines}
    following = {line + step for line in blank_lines for step in range(1, _OPENING_LINES)} - blank_lines
    late_lines = [line for line in following if line > header.head_end]
    if not late_lines or (options.header_line and options.last_line):
        return None

    late = raw.where(pl.col(LINE).is_in(late_lines)).frame.lazy().collect(engine="streaming")
    if late.is_empty():
        return None
    rows = [row for row in [*header.top_rows, *header.first_rows, *map(as_row, late.rows())] if row.filled]
    starts = (table.rows[0].line for table in split_tables(rows, blank_lines, header.shape)[1:])
    return next(starts, None)


def check_other_tables(
    kept: RawTable, all_rows: RawTable, header: Header, options: ReadOptions, log: ReadLog
) -> None:
    """Warn of the table below. Refuse to choose, unless the one that is kept dwarfs the others."""
    lines = kept.lines()
    is_unseen = (pl.col(LINE) >= header.next_table_line) & (pl.col(LINE) > header.head_end)
    other_rows = header.other_data_rows + len(all_rows.where(is_unseen).lines())
    if not options.header_line and 0 < len(lines) < DOMINANCE * other_rows:
        raise CovaryError(
            "A second table starts on line {line}. Choose one, with {first} or {second}.",
            code="several_tables",
            line=header.next_table_line,
            first=Option("last_line", lines[-1]),
            second=Option("header", header.next_table_line),
        )
    log.warnings.append(
        Message(
            "Left out another table, from line {line} on. To read it, set {remedy}.",
            code="table_left_out",
            line=header.next_table_line,
            remedy=Option("header", header.next_table_line),
        )
    )


def check_most_is_kept(kept: RawTable, header: Header, options: ReadOptions, log: ReadLog) -> None:
    """Refuse a reading that leaves out more lines that could be data than it keeps."""
    doubtful = [lines for lines in log.left_out if lines.could_be_data]
    count = sum(lines.count for lines in doubtful)
    if count <= _FEW_LINES or (options.header is not None and options.last_line):
        return

    lines = kept.lines()
    if 0 < len(lines) < count:
        raise CovaryError(
            "The table seems to be lines {first} to {last}, but that leaves out {count:counted line} that "
            "could be data, from line {line}. If it is right, set {header} and {last_line}. "
            "If not, set them to the table's true lines.",
            code="most_left_out",
            first=lines[0],
            last=lines[-1],
            count=count,
            line=min(lines.lines[0] for lines in doubtful),
            header=Option("header", header.row.line if header.row else False),
            last_line=Option("last_line", lines[-1]),
        )
