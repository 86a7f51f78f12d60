"""Find where the totals and footnotes below a table start."""

import re
from collections.abc import Iterable, Sequence

from covary._io.layout.cells import Row, kind_of
from covary._io.layout.shape import Shape
from covary._io.layout.totals import doubt_total, is_total, may_be_total
from covary._io.log import ReadLog

_NOTE = re.compile(
    r"(data )?(sources?|notes?|footnotes?|quelle|fuente|fonte|copyright|created|generated|exported)\b|"
    r"last updated?\b|end of\b|[©*†#\x1a]|\(?[0-9a-z]\) |\(?[0-9]+ (rows?|records?)\b|[-_=`]{3}|"
    r".*:( |$)|(\S+ ){5}",
    re.IGNORECASE,
)


def find_footer(tail: Iterable[Row], body: list[Row], shape: Shape, reading: ReadLog) -> int | None:
    """The footer's first line. `tail` is the last rows, from the end, and `body` the first."""
    run: list[Row] = []
    after_blank = set()
    for row in (row for row in tail if row.filled):
        if run and run[0].line > row.line + "".join(row.cells).count("\n") + 1:
            after_blank.add(run[0].line)
        if row.line <= body[0].line or not (_is_sparse(row, shape) or may_be_total(row, shape)):
            break
        run.insert(0, row)
    for place, row in enumerate(run):
        above = [other for other in body if other.line < row.line]
        if may_be_total(row, shape):
            is_sure = is_footer = is_total(row, above, shape, is_whole=body[-1].line >= row.line)
            if not is_footer:
                doubt_total(row, above, reading)
        else:
            is_sure = _is_note(row, above, shape)
            is_footer = (
                is_sure or _is_misplaced(row, shape) or (row.line in after_blank and len(shape.used) > 1)
            )
        if is_footer:
            totals = [later for later in run[place:] if may_be_total(later, shape)]
            notes = [later for later in run[place:] if later not in totals]
            reading.leave_out(totals, "a total", could_be_data=True)
            reading.leave_out(notes, "below the table", could_be_data=not is_sure)
            return row.line
    return None


def _is_sparse(row: Row, shape: Shape) -> bool:
    """Whether the row is too bare to be surely data."""
    filled, label = row.filled, row.texts()[0]
    if len(shape.used) == 1:
        return bool(shape.words(row) and _NOTE.match(label))
    if len(filled) == 1:
        return filled[0] in shape.used[:2] or not shape.values(row)
    if len(filled) == 2 and len(shape.used) > 2 and _NOTE.match(label):
        return True
    if _NOTE.match(label) and shape.words(row):
        return True
    if shape.has_numbers(Row(row.line, ["", *row.cells[1:]])):
        return False
    return (len(filled) == 2 and len(shape.used) > 2) or bool(_NOTE.match(label) and not shape.values(row))


def _is_note(row: Row, above: Sequence[Row], shape: Shape) -> bool:
    """Whether the row starts as notes do, and as no other row of its column does."""
    place = row.filled[0]
    is_first_or_out_of_kind = place == shape.used[0] or place in shape.kinds
    is_like_note = (
        is_first_or_out_of_kind and kind_of(row.cell(place)) != "date" and _NOTE.match(row.cell(place))
    )
    return bool(is_like_note) and not any(_NOTE.match(other.cell(place)) for other in above)


def _is_misplaced(row: Row, shape: Shape) -> bool:
    """A word alone in a first column of numbers or dates."""
    return row.filled == shape.used[:1] and bool(shape.words(row))
