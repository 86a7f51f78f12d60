"""Find where the totals and footnotes below a table start.

A row that fits the table's shape and types never starts a footer by its words alone. Words decide only for
one that does not fit, or that is a lone label and so shows no shape.
"""

import re
from collections.abc import Iterable, Sequence

from covary._io.cells.row import Row
from covary._io.layout.shape import Shape
from covary._io.layout.totals import is_total, may_be_total, warn_of_kept_total
from covary._io.log import ReadLog, cell_excerpt
from covary.messages import Message, Option

LAST_ROWS = 200
"""A footer is looked for among this many rows."""

_NOTE = re.compile(
    r"(data )?(sources?|(foot)?notes?|quelle|fuente|fonte|created|last updated?) ?(:|$)"
    r"|[©*†#\x1a]|\(?[0-9a-z]\) "  # A footnote's mark, a comment, or DOS's end of file.
    r"|[-_=`]{3}"  # A rule or a code fence.
    r"|.*:$"  # A heading.
    r"|(\S+ ){4}.*\.$",  # A sentence.
    re.IGNORECASE | re.DOTALL,
)
_PROSE = re.compile(rf"{_NOTE.pattern}|.*: |(\S+ ){{3}}", _NOTE.flags)
"""What most notes look like, but so may the title of a film."""


def find_footer(last_rows: Iterable[Row], first_rows: list[Row], shape: Shape, log: ReadLog) -> int | None:
    """The footer's first line, or None if there is no footer. `last_rows` run from the end upwards."""
    tail, lines_after_blank = _rows_below_data(last_rows, first_rows[0].line, shape)
    for index, row in enumerate(tail):
        is_apart = row.line in lines_after_blank and shape.width > 1
        if may_be_total(row, shape):
            above = _above(row, first_rows)
            if not is_total(row, above, shape, has_all_rows=first_rows[-1].line >= row.line):
                warn_of_kept_total(row, above, log)
                continue
            is_apart = True
        elif not _starts_footer(row, first_rows, shape, is_apart=is_apart):
            continue

        footer = tail[index:]
        if _is_mostly_notes(footer, shape, is_apart=is_apart):
            _leave_out(footer, shape, log, is_apart=is_apart)
            return row.line

    if tail and shape.width > 1:
        _warn_of_kept_note(tail[-1], first_rows, log)
    return None


def _rows_below_data(last_rows: Iterable[Row], first_line: int, shape: Shape) -> tuple[list[Row], set[int]]:
    """The rows below the last that is surely data, in order, and which of their lines follow a blank one."""
    tail: list[Row] = []
    lines_after_blank = set()
    for row in last_rows:
        if not row.filled:
            continue
        next_line = row.line + "".join(row.cells).count("\n") + 1
        if tail and tail[0].line > next_line:
            lines_after_blank.add(tail[0].line)
        if row.line <= first_line or (shape.holds_data(row) and not may_be_total(row, shape)):
            break
        tail.insert(0, row)
    return tail, lines_after_blank


def _above(row: Row, first_rows: Sequence[Row]) -> list[Row]:
    return [other for other in first_rows if other.line < row.line]


def _starts_footer(row: Row, first_rows: Sequence[Row], shape: Shape, *, is_apart: bool) -> bool:
    """After a blank line, any row that does not fit. Otherwise a note, if no row above looks like one."""
    if is_apart:
        return not shape.fits(row) or bool(_NOTE.match(row.label()))
    return _is_note(row, shape) and not any(_is_note(other, shape) for other in _above(row, first_rows))


def _is_note(row: Row, shape: Shape) -> bool:
    if shape.fits(row) or shape.holds_data(row):
        return False
    if shape.width == 1:
        return bool(_PROSE.match(row.label()))
    is_loose_text = shape.is_short(row) and (len(row.filled) == 1 or bool(shape.words(row)))
    return (
        bool(_NOTE.match(row.label()))
        or (is_loose_text and " " in row.label())
        or (shape.has_foreign_key(row) and not shape.has_values(row) and not shape.has_labels(row))
    )


def _is_mostly_notes(rows: list[Row], shape: Shape, *, is_apart: bool) -> bool:
    """A row that fits the table counts double against, so that a heading over data is no footer."""
    others = [row for row in rows if not _suits_footer(row, shape, is_apart=is_apart)]
    return len(rows) - len(others) >= len(others) + sum(map(shape.fits, others))


def _suits_footer(row: Row, shape: Shape, *, is_apart: bool) -> bool:
    if may_be_total(row, shape):
        return True
    if shape.fits(row):
        return any(map(_NOTE.match, row.texts()))
    return is_apart or _is_note(row, shape) or bool(_PROSE.match(row.label()))


def _leave_out(footer: list[Row], shape: Shape, log: ReadLog, *, is_apart: bool) -> None:
    totals = [row for row in footer if may_be_total(row, shape)]
    others = [row for row in footer if row not in totals]
    notes = [
        row for row in others if _is_surely_note(row, shape, is_apart=is_apart, is_alone=len(footer) == 1)
    ]
    log.leave_out(totals, "a total", could_be_data=True)
    log.leave_out(notes, "below the table", could_be_data=False)
    log.leave_out([row for row in others if row not in notes], "below the table", could_be_data=True)


def _is_surely_note(row: Row, shape: Shape, *, is_apart: bool, is_alone: bool) -> bool:
    """Loose prose is enough for a row that breaks the table's shape or types, unless it is the only one."""
    is_faulty = shape.count_faults(row) > 0
    wording = _PROSE if is_faulty and (is_apart or not is_alone) else _NOTE
    return (is_apart or is_faulty) and any(map(wording.match, row.texts()))


def _warn_of_kept_note(row: Row, first_rows: Sequence[Row], log: ReadLog) -> None:
    """Name a last row that is one cell of prose, where no other row is as bare."""
    is_bare_prose = len(row.filled) == 1 and _PROSE.match(row.label())
    if is_bare_prose and all(len(other.filled) > 1 for other in _above(row, first_rows)):
        log.warnings.append(
            Message(
                "Line {line} holds only {value}, and is kept as a row. If it is a note, set {remedy}.",
                code="note_kept",
                line=row.line,
                value=cell_excerpt(row.label()),
                remedy=Option("last_line", row.line - 1),
            )
        )
