"""Find where the totals and footnotes below a table start."""

import re
from collections.abc import Iterable, Sequence

from covary._io.cells.classify import cell_type
from covary._io.cells.row import Row
from covary._io.layout.shape import Shape
from covary._io.layout.totals import is_total, may_be_total, warn_of_kept_total
from covary._io.log import ReadLog

_NOTE_START = re.compile(
    r"(data )?(sources?|notes?|footnotes?|quelle|fuente|fonte|copyright|created|generated|exported)\b"
    r"|last updated?\b|end of\b"
    r"|[©*†#\x1a]"  # A footnote's mark, a comment, or DOS's end of file.
    r"|\(?[0-9a-z]\) "  # (a) Provisional
    r"|\(?[0-9]+ (rows?|records?)\b"
    r"|[-_=`]{3}"  # A rule or a code fence.
    r"|.*:( |$)"  # Any label with a colon.
    r"|(\S+ ){5}",  # A sentence.
    re.IGNORECASE,
)


def find_footer(last_rows: Iterable[Row], first_rows: list[Row], shape: Shape, log: ReadLog) -> int | None:
    """The footer's first line, or None if there is no footer. `last_rows` run from the end upwards."""
    candidates, lines_after_blank = _footer_candidates(last_rows, first_rows[0].line, shape)
    for index, row in enumerate(candidates):
        above = [other for other in first_rows if other.line < row.line]
        if may_be_total(row, shape):
            if is_total(row, above, shape, has_all_rows=first_rows[-1].line >= row.line):
                return _leave_out(candidates[index:], shape, log, is_certain=True)
            warn_of_kept_total(row, above, log)
        elif _is_note(row, above, shape):
            return _leave_out(candidates[index:], shape, log, is_certain=True)
        elif _is_stray_word(row, shape) or (row.line in lines_after_blank and shape.width > 1):
            return _leave_out(candidates[index:], shape, log, is_certain=False)
    return None


def _footer_candidates(last_rows: Iterable[Row], first_line: int, shape: Shape) -> tuple[list[Row], set[int]]:
    """The rows below the last that is surely data, in order, and which of their lines follow a blank one."""
    candidates: list[Row] = []
    lines_after_blank = set()
    for row in last_rows:
        if not row.filled:
            continue
        next_line = row.line + "".join(row.cells).count("\n") + 1
        if candidates and candidates[0].line > next_line:
            lines_after_blank.add(candidates[0].line)
        if row.line <= first_line or not (_is_sparse(row, shape) or may_be_total(row, shape)):
            break
        candidates.insert(0, row)
    return candidates, lines_after_blank


def _leave_out(footer: list[Row], shape: Shape, log: ReadLog, *, is_certain: bool) -> int:
    """Log the footer's rows, and give its first line."""
    totals = [row for row in footer if may_be_total(row, shape)]
    notes = [row for row in footer if row not in totals]
    log.leave_out(totals, "a total", could_be_data=True)
    log.leave_out(notes, "below the table", could_be_data=not is_certain)
    return footer[0].line


def _is_sparse(row: Row, shape: Shape) -> bool:
    """Whether the row is too bare to be surely data."""
    starts_like_note = bool(_NOTE_START.match(row.label()))
    if shape.width == 1:
        return starts_like_note and bool(shape.words(row))
    if len(row.filled) == 1:
        return row.filled[0] in shape.used_columns[:2] or not shape.has_values(row)

    is_label_and_text = len(row.filled) == 2 and shape.width > 2
    if starts_like_note and (is_label_and_text or shape.words(row)):
        return True
    without_first_cell = Row(row.line, ["", *row.cells[1:]])
    if shape.has_numbers(without_first_cell):
        return False
    return is_label_and_text or (starts_like_note and not shape.has_values(row))


def _is_note(row: Row, above: Sequence[Row], shape: Shape) -> bool:
    """Whether the row starts as notes do, and as no other row of its column does."""
    index = row.filled[0]
    if index != shape.used_columns[0] and index not in shape.value_types:
        return False
    if cell_type(row.label()) == "date" or not _NOTE_START.match(row.label()):
        return False
    return not any(_NOTE_START.match(other.cell(index)) for other in above)


def _is_stray_word(row: Row, shape: Shape) -> bool:
    """Whether the row is a word alone, in a first column of numbers or dates."""
    return row.filled == shape.used_columns[:1] and bool(shape.words(row))
